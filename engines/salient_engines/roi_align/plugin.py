"""The kernel as a TensorRT IPluginV3."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorrt as trt

from salient_engines.engine import EngineError
from salient_engines.forking import keep_forever
from salient_engines.roi_align.launcher import GpuTensor, current_kernel
from salient_engines.roi_align.node import OP_TYPE, PLUGIN_NAMESPACE, PLUGIN_VERSION, Settings

_INTERFACES = (trt.IPluginV3, trt.IPluginV3OneCore, trt.IPluginV3OneBuild, trt.IPluginV3OneRuntime)


class RoiAlignPlugin(trt.IPluginV3, trt.IPluginV3OneCore, trt.IPluginV3OneBuild, trt.IPluginV3OneRuntime):
    """One node. It holds nothing but its settings, so a copy is as good as the original."""

    def __init__(self, settings: Settings) -> None:
        for interface in _INTERFACES:
            interface.__init__(self)
        self.plugin_name = OP_TYPE
        self.plugin_version = PLUGIN_VERSION
        self.plugin_namespace = PLUGIN_NAMESPACE
        self.num_outputs = 1
        self.settings = settings
        self._fields = _Fields(settings)

    def get_capability_interface(self, kind: Any) -> RoiAlignPlugin:
        return self

    def clone(self) -> RoiAlignPlugin:
        return RoiAlignPlugin(self.settings)

    def attach_to_context(self, context: Any) -> RoiAlignPlugin:
        return self.clone()

    def get_fields_to_serialize(self) -> Any:
        return self._fields.collection

    def get_output_data_types(self, input_types: Sequence[Any]) -> list[Any]:
        return [input_types[1]]

    def get_output_shapes(
        self, inputs: Sequence[Any], shape_inputs: Sequence[Any], builder: Any
    ) -> list[Any]:
        shape = trt.DimsExprs(4)
        shape[0], shape[1] = inputs[0][0], inputs[1][1]
        shape[2] = shape[3] = builder.constant(self.settings.output_size)
        return [shape]

    def supports_format_combination(self, position: int, tensors: Sequence[Any], input_count: int) -> bool:
        """Boxes in FP32; the levels and the output all in FP32 or all in FP16."""
        if position == 0:
            allowed = [trt.DataType.FLOAT]
        elif position == 1:
            allowed = [trt.DataType.FLOAT, trt.DataType.HALF]
        else:
            allowed = [tensors[1].desc.type]
        tensor = tensors[position].desc
        return tensor.format == trt.TensorFormat.LINEAR and tensor.type in allowed

    def configure_plugin(self, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        """Required by TensorRT. Shapes are read at each launch."""

    def on_shape_change(self, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        """Required by TensorRT. Shapes are read at each launch."""

    def set_tactic(self, tactic: int) -> None:
        """Required by TensorRT. There is one tactic."""

    def enqueue(
        self,
        input_desc: Sequence[Any],
        output_desc: Sequence[Any],
        inputs: Sequence[int],
        outputs: Sequence[int],
        workspace: int,
        stream: int,
    ) -> None:
        boxes, *levels = (
            GpuTensor(address, tuple(desc.dims)) for address, desc in zip(inputs, input_desc, strict=True)
        )
        dtype = trt.nptype(output_desc[0].type)
        current_kernel().launch(self.settings, dtype, boxes, levels, outputs[0], stream)


class RoiAlignCreator(trt.IPluginCreatorV3One):
    """Makes the plugin from a node's attributes, or from the fields stored in an engine."""

    def __init__(self) -> None:
        super().__init__()
        self.name = OP_TYPE
        self.plugin_version = PLUGIN_VERSION
        self.plugin_namespace = PLUGIN_NAMESPACE
        self._fields = _Fields(Settings(0, 0, 0, 0))
        self.field_names = self._fields.collection

    def create_plugin(self, name: str, fields: Any, phase: Any) -> RoiAlignPlugin:
        # The parser passes int32 or int64, by its version.
        values = {field.name: int(field.data[0]) for field in fields if field.name in Settings._fields}
        return RoiAlignPlugin(Settings(**values))


class _Fields:
    """Settings as plugin fields. TensorRT keeps bare pointers, so this holds what they point to."""

    def __init__(self, settings: Settings) -> None:
        self._arrays = {name: np.array([value], np.int32) for name, value in settings._asdict().items()}
        self._fields = [
            trt.PluginField(name, array, trt.PluginFieldType.INT32) for name, array in self._arrays.items()
        ]
        self.collection = trt.PluginFieldCollection(self._fields)


@functools.cache
def register() -> None:
    """Lets the parser and the runtime find the plugin. Call it before loading an engine that holds one."""
    creator = RoiAlignCreator()
    keep_forever(creator)  # The registry outlives the interpreter.
    if not trt.get_plugin_registry().register_creator(creator, PLUGIN_NAMESPACE):
        raise EngineError(f"TensorRT already has another plugin named {PLUGIN_NAMESPACE}::{OP_TYPE}.")
