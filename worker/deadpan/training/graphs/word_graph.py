"""The word network as part of an `ngrams` graph: written into one, and read back out."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, numpy_helper
from scipy.linalg import block_diag

from deadpan.training.graphs.ngram_table import GraphBuilder

UNKNOWN, BOUNDARY = 0, 1
CEILING = 6.0
_FIXED_POINT = 256.0
_ROOT = np.float32(_FIXED_POINT**0.5)

Dense = tuple[NDArray[np.float32], NDArray[np.float32]]
"""A row of weights and a bias for each output."""


@dataclass(frozen=True)
class WordWeights:
    slots: NDArray[np.uint16]
    """For each row of the n-gram table, the vector of the word that hashes there."""
    vectors: NDArray[np.float32]
    window: Dense
    hidden: Dense
    heads: Dense

    def scaled(self, share: float) -> Self:
        return replace(self, heads=(self.heads[0] * np.float32(share), self.heads[1] * np.float32(share)))

    def with_heads(self, choice: NDArray[np.float32]) -> Self:
        """`choice` has a row for each of its heads, and a column for each new one."""
        return replace(self, heads=(choice.T @ self.heads[0], self.heads[1] @ choice))

    def add_to(self, graph: GraphBuilder) -> str:
        """The network over posts laid end to end. Returns its logits."""
        op, constant = graph.op, graph.constant

        def dense(value: str, weight: NDArray[np.float32], bias: NDArray[np.float32]) -> str:
            return op("Gemm", value, constant(weight.T, np.float32), constant(bias, np.float32))

        scale = np.abs(self.vectors).max(axis=0) / 127
        words = op("Gather", "words", constant(0))
        slots = op("Cast", op("Gather", constant(self.slots, np.uint16), words), to=TensorProto.INT32)
        padded = op("Pad", slots, constant([1, 1]), constant(BOUNDARY, np.int32))
        neighbours = [graph.slice(padded, start, end, axis=0) for start, end in ((0, -2), (1, -1), (2, 2**31))]
        windows = op("Concat", *(op("Unsqueeze", part, constant([1])) for part in neighbours), axis=1)
        gathered = op("Gather", constant((self.vectors / scale).round(), np.int8), windows)
        inputs = op("Flatten", op("Cast", gathered, to=TensorProto.FLOAT))
        active = dense(inputs, self.window[0] * np.tile(scale, 3) * _ROOT, self.window[1] * _ROOT)
        active = op("Clip", active, constant(0, np.float32), constant(CEILING * _ROOT, np.float32))
        squares = op("Cast", op("Mul", active, active), to=TensorProto.INT32)
        # The window around a post's closing word reaches into the next post, so it is taken out again.
        sums = op("Sub", graph.sum_by_post(squares, "word_ends"), op("Gather", squares, "word_ends"))
        pooled = op("Div", op("Cast", sums, to=TensorProto.FLOAT), constant(_FIXED_POINT, np.float32))
        pooled = op("Log", op("Add", pooled, constant(1, np.float32)))
        return dense(op("Relu", dense(pooled, *self.hidden)), *self.heads)

    @classmethod
    def of(cls, model: onnx.ModelProto) -> list[Self]:
        """A graph's word networks. One that is only a table has none."""
        stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
        layers = [(stored[n.input[1]].T, stored[n.input[2]]) for n in model.graph.node if n.op_type == "Gemm"]
        every_slots = [values for values in stored.values() if values.dtype == np.uint16]
        every_vectors = [values for name, values in stored.items() if values.dtype == np.int8 and name != "table"]
        networks = []
        for index, (slots, integers) in enumerate(zip(every_slots, every_vectors, strict=True)):
            (weight, bias), hidden, heads = layers[3 * index : 3 * index + 3]
            # The vectors' scale was folded into the window. Any scale will do, and near 1 they train well.
            scale = np.float32(1 / integers.std())
            networks.append(cls(slots, integers * scale, (weight / scale / _ROOT, bias / _ROOT), hidden, heads))
        return networks

    def beside(self, later: Self) -> Self:
        """One network that gives the sum of both. The later one knows every word of this one, in the same slots."""
        known = np.arange(len(later.vectors))
        vectors = np.hstack([self.vectors[np.where(known < len(self.vectors), known, UNKNOWN)], later.vectors])
        by_place = zip(np.hsplit(self.window[0], 3), np.hsplit(later.window[0], 3), strict=True)
        window = np.hstack([block_diag(*blocks) for blocks in by_place]), np.hstack([self.window[1], later.window[1]])
        hidden = block_diag(self.hidden[0], later.hidden[0]), np.hstack([self.hidden[1], later.hidden[1]])
        heads = np.hstack([self.heads[0], later.heads[0]]), self.heads[1] + later.heads[1]
        return type(self)(later.slots, vectors, window, hidden, heads)
