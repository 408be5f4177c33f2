"""Small tools for rewriting an ONNX graph."""

from __future__ import annotations

import graphlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import NodeProto, helper, numpy_helper

from salient_sdk.store.join import Constants, Loader


class Editor:
    """Works on a copy of a model whose weights are inputs. Nodes may be added in any order.

    `producer` and `consumers` describe the graph as it was when the editor was made.
    """

    def __init__(self, model: onnx.ModelProto, weights: Mapping[str, Loader]) -> None:
        self.model = onnx.ModelProto()
        self.model.CopyFrom(model)
        self.constants = Constants(model, weights)
        self.nodes = [node for node in self.model.graph.node if node.output[0] not in self.constants]
        self.outputs = {value.name for value in model.graph.output}
        self.producer = {name: node for node in self.model.graph.node for name in node.output}
        self.consumers: dict[str, list[NodeProto]] = defaultdict(list)
        for node in self.nodes:
            for name in node.input:
                self.consumers[name].append(node)
        self._makers = dict(self.producer)
        self._names = {*self.producer, *(tensor.name for tensor in model.graph.initializer)}

    def follower(self, name: str, op_type: str) -> NodeProto | None:
        """The node of that type that alone reads the values of the tensor, if there is one."""
        readers = [node for node in self.consumers[name] if node.op_type != "Shape"]
        alone = len(readers) == 1 and name not in self.outputs
        return readers[0] if alone and readers[0].op_type == op_type else None

    def past_relu(self, node: NodeProto) -> str:
        """The output of the Relu that alone follows the node, or else the node's own."""
        return (self.follower(node.output[0], "Relu") or node).output[0]

    def fresh_name(self) -> str:
        name = f"e{len(self._names)}"
        while name in self._names:
            name += "_"
        self._names.add(name)
        return name

    def constant(self, value: NDArray[Any] | np.generic) -> str:
        name = self.fresh_name()
        self.model.graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def add(self, op_type: str, *inputs: str, output: str | None = None, **attributes: Any) -> str:
        """Adds a node and returns its output. Naming an existing `output` replaces the node that made it."""
        output = output or self.fresh_name()
        self.insert(helper.make_node(op_type, inputs, [output], **attributes))
        return output

    def insert(self, node: NodeProto) -> None:
        self._makers |= dict.fromkeys(node.output, node)

    def finish(self, also: Iterable[str] = ()) -> onnx.ModelProto:
        """The model in running order, without whatever no output needs. `also` names further outputs."""
        graph = self.model.graph
        outputs = [*graph.output, *(onnx.ValueInfoProto(name=n) for n in also if n not in self.outputs)]
        needs: dict[str, list[str]] = {}
        pending = [value.name for value in outputs]
        while pending:
            name = pending.pop()
            if name not in needs:
                needs[name] = list(self._makers[name].input) if name in self._makers else []
                pending += needs[name]
        order = graphlib.TopologicalSorter(needs).static_order()
        nodes = {id(node): node for name in order if (node := self._makers.get(name))}
        return helper.make_model(
            helper.make_graph(
                list(nodes.values()),
                graph.name,
                [value for value in graph.input if value.name in needs or value.name not in self.constants],
                outputs,
                [tensor for tensor in graph.initializer if tensor.name in needs],
            ),
            ir_version=self.model.ir_version,
            opset_imports=self.model.opset_import,
            functions=self.model.functions,
        )


def attribute(node: NodeProto, name: str, default: Any) -> Any:
    return next((helper.get_attribute_value(item) for item in node.attribute if item.name == name), default)


def attributes(node: NodeProto) -> dict[str, Any]:
    return {item.name: helper.get_attribute_value(item) for item in node.attribute}


def bias_of(node: NodeProto) -> str | None:
    return node.input[2] if len(node.input) > 2 and node.input[2] else None
