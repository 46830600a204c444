"""Early exits: a graph stops at the first layer whose heads are already sure of a post."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

from deadpan.training.graphs.editor import GraphEditor

Floats = NDArray[np.float32]

# For each head: the last layer's logits that a threshold could lie between, and the share of the posts on either
# side of those that an exit may get wrong. Mock praise is acted on, so the last layer always confirms it.
_DECISIVE = {"irony": (0.0, 0.0, 0.02), "mock_praise": (-1.0, np.inf, 0.01)}
_FEWEST_ROWS = 100
"""On a side. With fewer, nothing is known of the exits there, and they are not taken."""
_FAR = 1e4


def exit_bands(logits: Floats, heads: Sequence[str]) -> Floats:
    """From logits by post, exit and head: by exit, the lower and upper ends of each head's band of doubt."""
    bands = np.zeros((logits.shape[1] - 1, 2, len(heads)), dtype=np.float32)
    for column, head in enumerate(heads):
        if head == "praise":  # It counts against irony, so a bundle that has it is sure only at the top.
            bands[:, :, column] = -_FAR, _FAR
        elif head in _DECISIVE:
            (lowest, highest, missed), early, last = _DECISIVE[head], logits[:, :-1, column], logits[:, -1, column]
            above, below = early[last > lowest], early[last < highest]
            bands[:, 0, column] = np.quantile(above, missed, axis=0) if len(above) >= _FEWEST_ROWS else -_FAR
            sure = len(below) >= _FEWEST_ROWS and highest < np.inf
            bands[:, 1, column] = np.quantile(below, 1 - missed, axis=0) if sure else _FAR
    return bands


def first_answers(logits: Floats, bands: Floats) -> Floats:
    """What the graph gives: the logits of the first exit at which no head is in doubt."""
    doubtful = ((logits[:, :-1] > bands[:, 0]) & (logits[:, :-1] < bands[:, 1])).any(axis=2)
    taken = np.column_stack([doubtful, np.zeros(len(logits), dtype=bool)]).argmin(axis=1)
    return np.asarray(logits[np.arange(len(logits)), taken])


def add_exits(path: Path, bands: Floats) -> None:
    """The graph stacks every exit's logits for one post. Afterwards, each exit's layers run only in case of doubt."""
    model = onnx.load(path)
    editor = GraphEditor(model)
    stacked = editor.maker("logits")
    assert stacked is not None
    answers = [maker.input[0] for name in stacked.input if (maker := editor.maker(name))] or stacked.input[:1]
    placed: set[str] = set()

    def nodes_from(level: int, output: str) -> list[NodeProto]:
        answer = answers[level]
        nodes = [node for node in editor.ancestors(answer) if node.output[0] not in placed]
        placed.update(node.output[0] for node in nodes)
        if level == len(bands):
            return [*nodes, helper.make_node("Identity", [answer], [output])]
        low, high, above, below, inside, votes, count, doubt, rest, early = (f"exit.{level}.{n}" for n in range(10))
        model.graph.initializer.extend(map(numpy_helper.from_array, bands[level], (low, high)))
        branches = {
            "then_branch": _branch(nodes_from(level + 1, rest), rest),
            "else_branch": _branch([helper.make_node("Identity", [answer], [early])], early),
        }
        return [
            *nodes,
            helper.make_node("Greater", [answer, low], [above]),
            helper.make_node("Less", [answer, high], [below]),
            helper.make_node("And", [above, below], [inside]),
            helper.make_node("Cast", [inside], [votes], to=TensorProto.FLOAT),
            helper.make_node("ReduceMax", [votes], [count], keepdims=0),
            helper.make_node("Cast", [count], [doubt], to=TensorProto.BOOL),
            helper.make_node("If", [doubt], [output], **branches),
        ]

    nodes = nodes_from(0, "logits")
    del model.graph.node[:], model.graph.output[:]
    model.graph.node.extend(nodes)
    model.graph.output.append(_logits("logits"))
    onnx.save(model, path)


def _branch(nodes: Sequence[NodeProto], output: str) -> onnx.GraphProto:
    return helper.make_graph(nodes, output, [], [_logits(output)])


def _logits(name: str) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, None])
