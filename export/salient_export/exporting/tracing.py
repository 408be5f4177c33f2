"""Turns a PyTorch module into an ONNX graph that takes its weights as inputs."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import onnx
import onnx_ir as ir
import onnxscript.optimizer
import torch
from torch import Tensor, nn
from torch.export import Dim

from salient_engines.roi_align import DOMAIN, attach_body
from salient_export.networks.rank_network import RankNetwork
from salient_sdk.preprocess import STRIDE, side_limits

OPSET = 18
"""The oldest that PyTorch exports; a Jetson's TensorRT 10.3 reads it."""


def trace_network(network: nn.Module, pixels: int) -> onnx.ModelProto:
    """Exports a module that maps uint8 (1, H, W, 3) to outputs by name, for every size the runtime gives."""
    shortest, longest = (side // STRIDE for side in side_limits(pixels))
    sides = {axis: STRIDE * Dim(name, min=shortest, max=longest) for axis, name in ((1, "h"), (2, "w"))}
    # Sides that differ and are not the shortest, or the tracer takes the coincidence for a rule.
    image = torch.zeros(1, 3 * STRIDE, 4 * STRIDE, 3, dtype=torch.uint8)
    with torch.no_grad():
        outputs = list(network(image))
    return _trace(network, {"image": image}, (sides,), outputs, "network.")


def trace_ranker(ranker: RankNetwork) -> onnx.ModelProto:
    """Exports the ranker for any number of objects: the first axis of each input that grows with it."""
    few, more = ranker.example_inputs(3), ranker.example_inputs(4)
    count = Dim("count", min=1)
    shapes = tuple({0: count} if few[name].shape != more[name].shape else None for name in few)
    return _trace(ranker, few, shapes, ["scores"], "ranker.")


def _trace(
    module: nn.Module,
    inputs: Mapping[str, Tensor],
    dynamic_shapes: Any,
    outputs: Sequence[str],
    prefix: str,
) -> onnx.ModelProto:
    """Exports `module`. Each tensor of its state dict becomes an input named `prefix` plus its key."""
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")  # The exporter's own deprecations, which a user can do nothing about.
        program = torch.onnx.export(
            module,
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_shapes=dynamic_shapes,
            opset_version=OPSET,
            dynamo=True,
            optimize=False,
            verbose=False,
        )
    assert program is not None
    graph = program.model.graph
    # Before optimising, which would otherwise bake weights into constants.
    for name in module.state_dict():
        if (value := graph.initializers.pop(name, None)) is not None:
            value.const_value, value.name = None, prefix + name
            graph.inputs.append(value)
    onnxscript.optimizer.optimize(program.model)
    _strip(graph)
    model = ir.to_proto(program.model)
    # After optimising, which would otherwise replace the node with its body.
    if any(node.domain == DOMAIN for node in graph):
        attach_body(model)
    return model


def _strip(graph: ir.Graph) -> None:
    """Drops the exporter's notes, which hold this machine's paths and most of the file's size."""
    for item in (graph, *graph, *graph.inputs, *graph.outputs, *graph.initializers.values()):
        item.metadata_props.clear()
    for node in graph:
        node.name = None
