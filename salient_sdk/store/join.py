"""Joins a graph that holds no weights with the files that do, without PyTorch."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator
from safetensors import safe_open

from salient_sdk.errors import ModelError

Loader = Callable[[], NDArray[Any]]

WEIGHT_PREFIXES = ("network.", "ranker.")
"""The graph inputs whose names start like this are weights."""


def join(graph: Path, files: Sequence[tuple[str, Path]]) -> onnx.ModelProto:
    """A self-contained model. A tensor in a safetensors file goes by the file's prefix plus its own name."""
    with ExitStack() as stack:
        weights: dict[str, Loader] = {}
        for prefix, path in files:
            tensors = stack.enter_context(safe_open(path, "np"))
            names = tensors.keys()
            weights |= {prefix + name: functools.partial(tensors.get_tensor, name) for name in names}
        return fill(onnx.load(graph, load_external_data=False), weights)


def fill(model: onnx.ModelProto, weights: Mapping[str, Loader]) -> onnx.ModelProto:
    """A copy of `model` with its weights in place, and with all that depends on them alone computed.

    That folds batch norm and rounds weights to INT8. It goes tensor by tensor to keep memory low.
    """
    graph = model.graph
    inputs = [value for value in graph.input if not value.name.startswith(WEIGHT_PREFIXES)]
    constants = Constants(model, weights)
    nodes = [node for node in graph.node if node.output[0] not in constants]
    for value in inputs:
        if value.type.tensor_type.elem_type == onnx.TensorProto.UINT8:
            nodes = _cast_first(nodes, value.name)

    joined = onnx.ModelProto(
        ir_version=model.ir_version, opset_import=model.opset_import, functions=model.functions
    )
    joined.graph.CopyFrom(onnx.helper.make_graph(nodes, graph.name, inputs, graph.output))
    used = [name for node in nodes for name in node.input] + [value.name for value in graph.output]
    for name in dict.fromkeys(used):
        if name in constants:
            joined.graph.initializer.append(numpy_helper.from_array(constants[name], name))
    return joined


def _cast_first(nodes: list[onnx.NodeProto], image: str) -> list[onnx.NodeProto]:
    """Takes the image's shape after its cast: TensorRT allows nothing else to read a uint8 input."""
    cast = next((node for node in nodes if node.op_type == "Cast" and node.input[0] == image), None)
    if cast is None:
        return nodes
    ordered = [cast]
    for node in nodes:
        if node.op_type == "Shape" and node.input[0] == image:
            ordered.append(
                onnx.NodeProto(
                    op_type="Shape", input=cast.output, output=node.output, attribute=node.attribute
                )
            )
        elif node is not cast:
            ordered.append(node)
    return ordered


class Constants:
    """The values in a graph that do not depend on its real inputs, computed on demand."""

    def __init__(self, model: onnx.ModelProto, weights: Mapping[str, Loader]) -> None:
        self._opsets = {opset.domain: opset.version for opset in model.opset_import}
        self._loaders: dict[str, Loader] = {}
        self._recent = functools.lru_cache(maxsize=16)(lambda name: self._loaders[name]())
        for tensor in model.graph.initializer:
            if tensor.data_location == onnx.TensorProto.EXTERNAL:
                raise ModelError(f"the graph takes {tensor.name!r} from a file that is not part of a bundle")
            self._loaders[tensor.name] = functools.partial(numpy_helper.to_array, tensor)
        for value in model.graph.input:
            if value.name.startswith(WEIGHT_PREFIXES):
                if value.name not in weights:
                    raise ModelError(f"the graph needs the weight {value.name!r}, which the bundle lacks")
                self._loaders[value.name] = functools.partial(_typed, weights[value.name], value)
        for node in model.graph.node:
            # Runtimes recognise an INT8 weight by the DequantizeLinear after it, so that has to stay.
            foldable = not node.domain and node.op_type != "DequantizeLinear"
            if foldable and all(name in self for name in node.input if name):
                self._loaders |= {name: functools.partial(self._run, node, name) for name in node.output}

    def __contains__(self, name: object) -> bool:
        return name in self._loaders

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._recent(name)

    def _run(self, node: onnx.NodeProto, output: str) -> NDArray[Any]:
        feeds = {name: self[name] for name in node.input if name}
        (result,) = ReferenceEvaluator(node, opsets=self._opsets).run([output], feeds)
        return np.asarray(result)


def _typed(load: Loader, value: onnx.ValueInfoProto) -> NDArray[Any]:
    return load().astype(onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type), copy=False)
