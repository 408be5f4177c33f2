"""Converts an FP32 graph to FP16 where that is safe, by rules much like PyTorch's autocast.

A layer with weights runs in half precision, and so does a harmless operator whose inputs all arrive in it.
Everything else stays in FP32: sums, sigmoids, exponentials and whatever depends on them. That keeps boxes,
grids, scores and the graph's inputs and outputs in FP32.
"""

from __future__ import annotations

from collections import defaultdict

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from salient_engines.roi_align import OP_TYPE

_LAYERS = {"Conv", "ConvTranspose", "Gemm", "MatMul"}
_HARMLESS = {
    *_LAYERS,
    *("Add", "Sub", "Mul", "Div", "Relu", "LeakyRelu", "Gelu", "Erf", "Tanh", "Clip"),
    *("HardSwish", "HardSigmoid"),
    *("MaxPool", "AveragePool", "GlobalAveragePool", "Resize", "Pad", "DepthToSpace"),
    *("BatchNormalization", "InstanceNormalization", "LayerNormalization"),
    *("Concat", "Split", "Slice", "Gather", "Expand", "Tile", "Identity", "Shape"),
    *("Reshape", "Transpose", "Flatten", "Squeeze", "Unsqueeze"),
}
_ALWAYS_FP32 = {"Resize": {1, 2}, OP_TYPE: {0}}
"""The positions of inputs that are coordinates."""
_HALF = np.finfo(np.float16)


def to_half(model: onnx.ModelProto) -> onnx.ModelProto:
    """An FP16 copy of a model that holds its weights as initializers. RoIAlign stays one node."""
    return _Converter(model).convert()


class _Converter:
    """A tensor keeps its name in FP32 and gains a suffix in FP16. Either form is made when first read."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self.model = model
        self.constants = {tensor.name: tensor for tensor in model.graph.initializer}
        typed = onnx.shape_inference.infer_shapes(model).graph
        values = (*typed.input, *typed.value_info, *typed.output)
        self.types = {value.name: value.type.tensor_type.elem_type for value in values}
        self.types |= {name: tensor.data_type for name, tensor in self.constants.items()}
        self.readers: dict[str, set[str]] = defaultdict(set)
        for node in model.graph.node:
            for name in node.input:
                self.readers[name].add(node.op_type)
        self.graph = helper.make_graph([], model.graph.name, model.graph.input, model.graph.output)
        self.made = {"", *(value.name for value in model.graph.input)}
        self.born_half: set[str] = set()

    def convert(self) -> onnx.ModelProto:
        for node in self.model.graph.node:
            halved = self._halved_inputs(node)
            copy = onnx.NodeProto()
            copy.CopyFrom(node)
            copy.input[:] = [self._read(name, half=k in halved) for k, name in enumerate(node.input)]
            if halved:
                self.born_half.update(filter(self._is_float, node.output))
            copy.output[:] = [_half_name(name) if name in self.born_half else name for name in node.output]
            self.made.update(copy.output)
            self.graph.node.append(copy)
        for output in self.graph.output:
            self._read(output.name, half=False)
        source = self.model
        return helper.make_model(
            self.graph,
            ir_version=source.ir_version,
            opset_imports=source.opset_import,
            functions=source.functions,
        )

    def _halved_inputs(self, node: onnx.NodeProto) -> set[int]:
        """The positions of the inputs to read in FP16; none if the node stays in FP32."""
        fixed = _ALWAYS_FP32.get(node.op_type, set())
        inputs = {k: name for k, name in enumerate(node.input) if self._is_float(name) and k not in fixed}
        constants = [name for name in inputs.values() if name in self.constants]
        arrive_half = [name in self.born_half for name in inputs.values() if name not in constants]
        if node.op_type == OP_TYPE or (node.op_type in _LAYERS and constants):
            wanted = True
        else:
            # TensorRT fuses attention only if its softmax has the type of the products around it.
            attention = node.op_type == "Softmax" and self.readers[node.output[0]] == {"MatMul"}
            wanted = (node.op_type in _HARMLESS or attention) and any(arrive_half) and all(arrive_half)
        typed = all(self.types.get(name) for name in (*node.input, *node.output) if name)
        return set(inputs) if wanted and typed and all(map(self._fits, constants)) else set()

    def _is_float(self, name: str) -> bool:
        return self.types.get(name) == TensorProto.FLOAT

    def _fits(self, constant: str) -> bool:
        """False for a constant that would overflow, or an epsilon that would vanish."""
        peak = np.abs(numpy_helper.to_array(self.constants[constant])).max(initial=0)
        return bool(peak == 0 or _HALF.smallest_normal <= peak <= _HALF.max)

    def _read(self, name: str, *, half: bool) -> str:
        wanted, other = (_half_name(name), name) if half else (name, _half_name(name))
        if wanted in self.made:
            return wanted
        self.made.add(wanted)
        if name not in self.constants:
            kind = TensorProto.FLOAT16 if half else TensorProto.FLOAT
            self.graph.node.append(helper.make_node("Cast", [other], [wanted], to=kind))
        elif half:
            values = numpy_helper.to_array(self.constants[name]).astype(np.float16)
            self.graph.initializer.append(numpy_helper.from_array(values, wanted))
        else:
            self.graph.initializer.append(self.constants[name])
        return wanted


def _half_name(name: str) -> str:
    return f"{name}.fp16"
