"""The ONNX graph behind the `ngrams` encoding, and the same sums as a sparse matrix for fitting it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from scipy import sparse

from deadpan.classify.encodings.ngrams import Ngrams

PARTS = {"grams": "gram_ends", "words": "word_ends"}


def count_features(texts: Sequence[str], bits: int) -> sparse.csr_array:
    """How often each text hits each row of the table."""
    blocks = []
    for inputs in Ngrams(bits).encode(texts, [None] * len(texts)):
        counts = []
        for part, part_ends in PARTS.items():
            rows, ends = inputs[part], inputs[part_ends]
            pointers = np.concatenate([[0], (ends + 1) * len(rows)]).astype(np.int32)
            hits = (np.ones(rows.size, dtype=np.float32), rows.T.ravel(), pointers)
            counts.append(sparse.csr_array(hits, shape=(len(ends), 1 << bits)))
            counts[-1].sum_duplicates()
        blocks.append(sum(counts[1:], counts[0]))
    return sparse.vstack(blocks, format="csr")


@dataclass(frozen=True)
class NgramTable:
    """A text's logits are `sum(weights) / sqrt(sum(mass)) + bias`, over the rows that it hits."""

    weights: NDArray[np.float32]
    mass: NDArray[np.int8]
    """From 1 to 127: the square of a feature's inverse document frequency, which gives TF-IDF's length."""
    bias: NDArray[np.float32]

    @property
    def bits(self) -> int:
        return len(self.mass).bit_length() - 1

    def logits(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return self.apply(count_features(texts, self.bits))

    def apply(self, counts: sparse.csr_array) -> NDArray[np.float32]:
        lengths = np.sqrt(counts @ self.mass.astype(np.float32))
        return np.asarray(counts @ self.weights / lengths[:, None] + self.bias, dtype=np.float32)

    def scaled(self, share: float) -> Self:
        return type(self)(self.weights * np.float32(share), self.mass, self.bias * np.float32(share))

    def __add__(self, other: Self) -> Self:
        return type(self)(self.weights + other.weights, self.mass, self.bias + other.bias)

    def with_heads(self, choice: NDArray[np.float32]) -> Self:
        """`choice` has a row for each of its heads, and a column for each new one."""
        return type(self)(self.weights @ choice, self.mass, self.bias @ choice)

    def constants(self) -> list[onnx.TensorProto]:
        """As a graph stores it: one byte a weight, beside the row's mass."""
        scale = (np.maximum(np.abs(self.weights).max(axis=0), 1e-9) / 127).astype(np.float32)
        rows = np.column_stack([np.rint(self.weights / scale), self.mass]).astype(np.int8)
        stored = {"table": rows, "scale": scale, "bias": self.bias.astype(np.float32)}
        return [numpy_helper.from_array(value, name) for name, value in stored.items()]

    @classmethod
    def of(cls, model: onnx.ModelProto) -> Self:
        stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
        return cls(stored["table"][:, :-1] * stored["scale"], stored["table"][:, -1], stored["bias"])


class GraphBuilder:
    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def constant(self, value: Any, dtype: type = np.int64) -> str:
        name = f"c{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value, dtype=dtype), name))
        return name

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        self._nodes.append(helper.make_node(kind, inputs, [f"v{len(self._nodes)}"], **attributes))
        return f"v{len(self._nodes) - 1}"

    def slice(self, value: str, start: int, end: int, axis: int) -> str:
        return self.op("Slice", value, self.constant([start]), self.constant([end]), self.constant([axis]))

    def sum_by_post(self, integers: str, ends: str) -> str:
        """Sums along the last axis but one. Whole numbers add exactly, so a post's sum is the same in any batch."""
        running = self.op("Gather", self.op("CumSum", integers, self.constant(-2)), ends, axis=-2)
        before = self.op("Pad", running, self.constant([1, -1]), "", self.constant([-2]))
        return self.op("Sub", running, before)

    def table_logits(self, table: NgramTable) -> str:
        """The graph offers its table as an output, and the encoding adds up each post's rows of it."""
        self._constants += table.constants()
        total = self.op("Cast", "sums", to=TensorProto.FLOAT)
        heads = len(table.bias)
        length = self.op("Sqrt", self.slice(total, heads, heads + 1, axis=1))
        scaled = self.op("Mul", self.slice(total, 0, heads, axis=1), "scale")
        return self.op("Add", self.op("Div", scaled, length), "bias")

    def save(self, logits: str, path: Path) -> None:
        inputs = [helper.make_tensor_value_info(name, TensorProto.INT32, [None, None]) for name in ("sums", "words")]
        inputs.append(helper.make_tensor_value_info("word_ends", TensorProto.INT64, [None]))
        [table] = (constant for constant in self._constants if constant.name == "table")
        outputs = [
            helper.make_tensor_value_info("logits", TensorProto.FLOAT, [None, None]),
            helper.make_tensor_value_info("table", TensorProto.INT8, table.dims),
        ]
        nodes = [*self._nodes, helper.make_node("Identity", [logits], ["logits"])]
        graph = helper.make_graph(nodes, "ngrams", inputs, outputs, self._constants)
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9), path)
