"""What folding and quantising share when they rewrite a graph with `onnx_ir`."""

from __future__ import annotations

from typing import Any

import numpy as np
import onnx
import onnx_ir as ir
from numpy.typing import NDArray
from onnx_ir.passes import common as passes

from salient_sdk.store.join import WEIGHT_PREFIXES


def follower(value: ir.Value, op_type: str) -> ir.Node | None:
    """The node of that type that alone reads the tensor's values, if there is one."""
    readers = [use.node for use in value.uses() if use.node.op_type != "Shape"]
    alone = len(readers) == 1 and not value.is_graph_output()
    return readers[0] if alone and readers[0].op_type == op_type else None


def inputs_of(node: ir.Node) -> list[ir.Value]:
    """Without the optional ones that are left out."""
    return [value for value in node.inputs if value is not None]


def constant(tape: ir.tape.Tape, value: NDArray[Any] | np.generic) -> ir.Value:
    return tape.op("Constant", [], {"value": ir.tensor(np.asarray(value))})


def replace(old: ir.Value, new: ir.Value) -> None:
    """`new` takes the name and the readers of `old`."""
    new.name, new.type, new.shape = old.name, old.type, old.shape
    old.replace_all_uses_with(new, replace_graph_outputs=True)


def finish(model: ir.Model) -> onnx.ModelProto:
    """The model in running order, with nothing that its outputs do not need."""
    graph = model.graph
    graph.sort()
    passes.RemoveUnusedNodesPass()(model)
    passes.LiftConstantsToInitializersPass(size_limit=0)(model)
    for value in tuple(graph.inputs):
        if str(value.name).startswith(WEIGHT_PREFIXES) and not value.uses():
            graph.inputs.remove(value)
    for node in graph:
        node.name = None
    proto = ir.to_proto(model)
    del proto.graph.value_info[:]
    return proto
