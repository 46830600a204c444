"""A float graph to int8, tuned for one post a run on one core.

onnxruntime's own tools do not recognise current transformers' attention, scale a whole embedding table by one
number, and let a few outlying channels take up the activations' range.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import NodeProto
from onnx.helper import make_node

from deadpan.training.graphs.editor import GraphEditor

# Without VNNI, x86 adds pairs of uint8 x int8 products in 16 bits. 2 x 255 x 64 just fits, so nothing saturates.
WEIGHT_LIMIT = 64
EMBEDDING_LIMIT = 127
SMALLEST_TABLE = 4096
"""Smaller weights, such as a classification head's, stay in float: there is nothing to gain."""
OUTLIER_RATIO = 4.0

_RUNTIME = "com.microsoft"
_Values = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class _Dense:
    """`output = input @ weights + bias`, or self-attention over three such projections side by side."""

    input: str
    weights: tuple[str, ...]
    biases: tuple[str, ...]
    output: str
    transposed: bool = False
    softmax: str | None = None


def quantise(model: onnx.ModelProto, example: _Values, dither: bool = False) -> None:
    """In place. The example shows which channels run large, and whether attention is the plain, unmasked kind.

    `dither` rounds at random. Weights that came from an int8 graph and moved only a little would otherwise all be
    rounded back to where they were.
    """
    graph = GraphEditor(model)
    layers = list(_dense_layers(graph))
    attentions = list(_attention_layers(graph, layers))
    wanted = {layer.input for layer in layers} | {n for a in attentions for n in (a.output, a.softmax) if n}
    seen = graph.observe(wanted, example)
    random = np.random.default_rng(0) if dither else None
    sharers: defaultdict[tuple[str, ...], list[_Dense]] = defaultdict(list)
    for layer in layers + [layer for layer in attentions if _is_plain_attention(graph, layer, seen)]:
        sharers[layer.weights].append(layer)
    for group in sharers.values():
        _quantise_layers(graph, group, seen, random)
    for node in graph.nodes:
        if node.op_type == "Gather":
            _quantise_embedding(graph, node)
        elif node.op_type == "Add" and graph.follow(node, "LayerNormalization") and not _has_weights(graph, node):
            # As a Sum, the residual escapes onnxruntime's SkipLayerNormalization, which is three times slower on CPU.
            node.op_type = "Sum"
    graph.finish()


def _has_weights(graph: GraphEditor, node: NodeProto) -> bool:
    return any(map(graph.stored_name, node.input))


def _dense_layers(graph: GraphEditor) -> Iterator[_Dense]:
    for node in graph.nodes:
        if node.op_type not in ("MatMul", "Gemm") or not (weights := _table(graph, node.input[1])):
            continue
        options = {attribute.name: onnx.helper.get_attribute_value(attribute) for attribute in node.attribute}
        transposed = bool(options.get("transB"))
        last = graph.follow(node, "Add") if node.op_type == "MatMul" else node
        width = graph.shape(weights)[not transposed]
        stored = filter(None, map(graph.stored_name, last.input if last else ()))
        biases = tuple(name for name in stored if graph.shape(name) == (width,))
        plain = options.get("alpha", 1) == options.get("beta", 1) == 1 and not options.get("transA")
        if plain and (biases or len(node.input) == 2):
            yield _Dense(node.input[0], (weights,), biases, (last if last and biases else node).output[0], transposed)


def _attention_layers(graph: GraphEditor, layers: Sequence[_Dense]) -> Iterator[_Dense]:
    """Stretches of the graph with the outline of self-attention."""
    by_output = {layer.output: layer for layer in layers if layer.biases}
    for softmax in graph.nodes:
        if softmax.op_type != "Softmax":
            continue
        scores = graph.maker(softmax.input[0], through=("Add", "Mul", "Div"))
        mixture = graph.follow(softmax, "MatMul")
        end = mixture and graph.follow(mixture, "Transpose", "Reshape")
        if not (scores and scores.op_type == "MatMul" and mixture and end):
            continue
        makers = [
            graph.maker(name, ("Transpose", "Reshape", "Mul", "Div")) for name in (*scores.input, mixture.input[1])
        ]
        parts = [by_output[maker.output[0]] for maker in makers if maker and maker.output[0] in by_output]
        if len(parts) == 3 and len({(part.input, graph.shape(part.weights[0])) for part in parts}) == 1:
            weights, biases = tuple(part.weights[0] for part in parts), tuple(part.biases[0] for part in parts)
            yield _Dense(parts[0].input, weights, biases, end.output[0], softmax=softmax.output[0])


def _is_plain_attention(graph: GraphEditor, layer: _Dense, seen: _Values) -> bool:
    """Work out the textbook formula and compare, which rules out causal masks, position biases and other scales."""
    states, heads = seen[layer.input], seen[layer.softmax or ""].shape[1]
    if states.ndim != 3 or graph.shape(layer.weights[0])[1] % heads:
        return False
    projected = states @ _joined(graph, layer.weights) + _joined(graph, layer.biases)
    queries, keys, values = projected.reshape(*states.shape[:2], 3, heads, -1).transpose(2, 0, 3, 1, 4)
    scores = queries @ keys.swapaxes(2, 3) / math.sqrt(keys.shape[-1])
    shares = np.exp(scores - scores.max(axis=-1, keepdims=True))
    mixed = (shares / shares.sum(axis=-1, keepdims=True) @ values).swapaxes(1, 2).reshape(*states.shape[:2], -1)
    actual = seen[layer.output]
    return mixed.shape == actual.shape and bool(np.abs(mixed - actual).max() <= 1e-3 * np.abs(actual).max())


def _quantise_layers(
    graph: GraphEditor, layers: Sequence[_Dense], seen: _Values, random: np.random.Generator | None
) -> None:
    """The layers all use the same weights."""
    first = layers[0]
    weights = _joined(graph, first.weights).T if first.transposed else _joined(graph, first.weights)
    damping = _damping(np.concatenate([seen[layer.input].reshape(-1, len(weights)) for layer in layers]))
    integers, scales = _to_int8(weights if damping is None else weights / damping[:, None], WEIGHT_LIMIT, 0, random)
    table, scale = graph.store(f"{first.output}.int8", integers), graph.store(f"{first.output}.scale", scales[0])
    for layer in layers:
        name, source, nodes = layer.output, layer.input, []
        bias = graph.store(f"{name}.bias", _joined(graph, layer.biases)) if layer.biases else ""
        if damping is not None:
            source = f"{name}.damped"
            nodes.append(make_node("Mul", [layer.input, graph.store(f"{name}.damping", damping)], [source]))
        if layer.softmax:
            octets, step, zero = f"{name}.uint8", f"{name}.step", f"{name}.zero"
            inputs, heads = [octets, table, bias, step, scale, "", zero], seen[layer.softmax].shape[1]
            nodes.append(make_node("DynamicQuantizeLinear", [source], [octets, step, zero]))
            nodes.append(make_node("QAttention", inputs, [name], domain=_RUNTIME, num_heads=heads))
        else:
            nodes.append(make_node("DynamicQuantizeMatMul", [source, table, scale, "", bias], [name], domain=_RUNTIME))
        graph.replace(name, nodes)


def _damping(activations: NDArray[np.float32]) -> NDArray[np.float32] | None:
    """Factors that shrink outlying channels, which the weights then make up for. None where they would not pay."""
    peaks = np.abs(activations).max(axis=0)
    usual = max(np.quantile(peaks, 0.9), 1e-6)
    if peaks.max() < OUTLIER_RATIO * usual:
        return None
    factors: NDArray[np.float32] = (np.maximum(peaks / usual, 1) ** -0.5).astype(np.float32)
    return factors


def _quantise_embedding(graph: GraphEditor, node: NodeProto) -> None:
    if not (table := _table(graph, node.input[0])) or any(attribute.i for attribute in node.attribute):
        return
    if (weights := graph.weights(table)).dtype != np.float32:
        return
    integers, scales = _to_int8(weights, EMBEDDING_LIMIT, axis=1)
    name, ids = node.output[0], node.input[1]
    nodes = [
        make_node("Gather", [graph.store(f"{table}.int8", integers), ids], [f"{name}.rows"]),
        make_node("Gather", [graph.store(f"{table}.scale", scales), ids], [f"{name}.scales"]),
        make_node("Cast", [f"{name}.rows"], [f"{name}.floats"], to=onnx.TensorProto.FLOAT),
        make_node("Mul", [f"{name}.floats", f"{name}.scales"], [name]),
    ]
    graph.replace(name, nodes)


def _table(graph: GraphEditor, value: str) -> str | None:
    name = graph.stored_name(value)
    shape = graph.shape(name) if name else ()
    return name if len(shape) == 2 and math.prod(shape) >= SMALLEST_TABLE else None


def _joined(graph: GraphEditor, names: Sequence[str]) -> NDArray[np.float32]:
    return np.concatenate([graph.weights(name) for name in names], axis=-1)


def _to_int8(
    weights: NDArray[np.float32], limit: int, axis: int, random: np.random.Generator | None = None
) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    scales = (np.maximum(np.abs(weights).max(axis=axis, keepdims=True), 1e-12) / limit).astype(np.float32)
    noise = random.uniform(-0.5, 0.5, weights.shape) if random else 0
    return np.rint(weights / scales + noise).clip(-limit, limit).astype(np.int8), scales
