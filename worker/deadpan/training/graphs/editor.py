"""Looking into an ONNX graph, and replacing its parts."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import NodeProto, helper, numpy_helper


class GraphEditor:
    """Look-ups see the graph as it was at the start. Replacements take effect at `finish`."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self._model = model
        self.nodes = list(model.graph.node)
        self._stored = {tensor.name: tensor for tensor in model.graph.initializer}
        self._makers = {name: node for node in self.nodes for name in node.output}
        self._readers: defaultdict[str, list[NodeProto]] = defaultdict(list)
        for node in self.nodes:
            for name in node.input:
                self._readers[name].append(node)
        self._replacements: dict[str, Sequence[NodeProto]] = {}
        self._added: dict[str, NDArray[Any]] = {}

    def maker(self, value: str, through: Collection[str] = ()) -> NodeProto | None:
        """The node that makes a value, looking past the kinds in `through` by way of their first input."""
        node = self._makers.get(value)
        return self.maker(node.input[0], through) if node is not None and node.op_type in through else node

    def ancestors(self, value: str) -> list[NodeProto]:
        """Every node that a value needs, in the graph's order."""
        needed, found = {value}, []
        for node in reversed(self.nodes):
            if needed.intersection(node.output):
                needed.update(_inputs(node))
                found.append(node)
        return found[::-1]

    def follow(self, node: NodeProto, *kinds: str) -> NodeProto | None:
        """The end of a chain of nodes of these kinds, each the only reader of the one before."""
        for kind in kinds:
            readers = [reader for reader in self._readers[node.output[0]] if reader.op_type != "Shape"]
            if [reader.op_type for reader in readers] != [kind]:
                return None
            node = readers[0]
        return node

    def stored_name(self, value: str) -> str | None:
        """The weights that a value stands for. The exporter stores equal ones once, behind `Identity` nodes."""
        if (node := self._makers.get(value)) is not None and node.op_type == "Identity":
            return self.stored_name(node.input[0])
        return value if value in self._stored else None

    def shape(self, stored_name: str) -> tuple[int, ...]:
        return tuple(self._stored[stored_name].dims)

    def weights(self, stored_name: str) -> NDArray[Any]:
        return numpy_helper.to_array(self._stored[stored_name])

    def observe(self, values: Collection[str], example: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
        """What the graph's inner values are for one example."""
        names, outputs = sorted(values), self._model.graph.output
        count = len(outputs)
        outputs.extend(onnx.ValueInfoProto(name=name) for name in set(names) - {output.name for output in outputs})
        serialised = self._model.SerializeToString()
        del outputs[count:]
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(serialised, options, providers=["CPUExecutionProvider"])
        return dict(zip(names, session.run(names, example), strict=False))

    def store(self, name: str, weights: NDArray[Any]) -> str:
        self._added[name] = weights
        return name

    def replace(self, value: str, nodes: Sequence[NodeProto]) -> None:
        """Make a value with these nodes. Whatever only its old maker needed is dropped."""
        self._replacements[value] = nodes

    def finish(self) -> None:
        graph = self._model.graph
        needed, kept = {output.name for output in graph.output}, []
        for old in reversed(self.nodes):
            for node in reversed(self._replacements.get(old.output[0], [old])):
                if needed.intersection(node.output):
                    needed.update(_inputs(node))
                    kept.append(node)
        tensors = [tensor for name, tensor in self._stored.items() if name in needed]
        tensors += [numpy_helper.from_array(array, name) for name, array in self._added.items() if name in needed]
        graph.CopyFrom(helper.make_graph(kept[::-1], graph.name, graph.input, graph.output, tensors))
        for domain in {node.domain for node in kept} - {opset.domain for opset in self._model.opset_import}:
            self._model.opset_import.append(helper.make_opsetid(domain, 1))


def _inputs(node: NodeProto) -> list[str]:
    """With those of the node's branches, which may read any value of the outer graph."""
    inner = [name for attribute in node.attribute for step in attribute.g.node for name in _inputs(step)]
    return [name for name in (*node.input, *inner) if name]
