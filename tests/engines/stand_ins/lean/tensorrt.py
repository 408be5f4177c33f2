"""TensorRT's real types and plugin registry, with a pretended builder and runtime, for use with host_driver.

An "engine" is the ONNX graph and its profiles, run by ONNX Runtime. That tests our profiles, buffers and
cache, and nothing of TensorRT.
"""

import ctypes
import json
from types import SimpleNamespace

import numpy as np
import onnx
import onnxruntime
import tensorrt_lean as lean
from cuda.bindings import driver
from tensorrt_lean import *  # noqa: F403
from tensorrt_lean import __version__  # noqa: F401

from salient_engines.roi_align import OP_TYPE, attach_body

_TYPES = {
    "tensor(float)": lean.float32,
    "tensor(float16)": lean.float16,
    "tensor(int32)": lean.int32,
    "tensor(uint8)": lean.uint8,
}
_MAGIC = b"pretended engine\n"


class NetworkDefinitionCreationFlag:
    STRONGLY_TYPED = 1


class _Profile(dict):
    def set_shape(self, name, least, usual, greatest):
        self[name] = (least, usual, greatest)


class _Config(list):
    add_optimization_profile = list.append


class Builder:
    create_builder_config = _Config
    create_optimization_profile = _Profile

    def __init__(self, logger):
        pass

    def create_network(self, flags):
        return SimpleNamespace()

    def build_serialized_network(self, network, config):
        return _MAGIC + json.dumps(config).encode() + b"\n" + network.graph


class OnnxParser:
    def __init__(self, network, logger):
        self._network = network

    def parse(self, graph):
        self._network.graph = graph
        return True


class Runtime:
    def __init__(self, logger):
        self._logger = logger

    def deserialize_cuda_engine(self, plan):
        if not plan.startswith(_MAGIC):
            return self._logger.log(lean.ILogger.Severity.ERROR, "Serialization assertion failed.")
        _, profiles, graph = plan.split(b"\n", 2)
        model = onnx.load_from_string(graph)
        if any(node.op_type == OP_TYPE for node in model.graph.node):
            assert lean.get_plugin_registry().get_creator(OP_TYPE, "1", "salient") is not None
            attach_body(model)
        return _Engine(onnxruntime.InferenceSession(model.SerializeToString()), json.loads(profiles))


class _Engine:
    def __init__(self, session, profiles):
        self.session, self.profiles = session, profiles
        self.types = {t.name: _TYPES[t.type] for t in (*session.get_inputs(), *session.get_outputs())}
        self.num_io_tensors, self.num_optimization_profiles = len(self.types), len(profiles)
        self.get_tensor_name, self.get_tensor_dtype = list(self.types).__getitem__, self.types.get

    def get_tensor_mode(self, name):
        is_input = name in [tensor.name for tensor in self.session.get_inputs()]
        return lean.TensorIOMode.INPUT if is_input else lean.TensorIOMode.OUTPUT

    def get_tensor_profile_shape(self, name, profile):
        return [lean.Dims(shape) for shape in self.profiles[profile][name]]

    def create_execution_context(self):
        return _Context(self)


class _Context:
    def __init__(self, engine):
        self._engine, self._inputs, self._addresses, self._outputs = engine, {}, {}, None
        self.active_optimization_profile = 0

    def set_optimization_profile_async(self, profile, stream):
        self.active_optimization_profile = profile
        return True

    def set_input_shape(self, name, shape):
        least, _, greatest = np.array(self._engine.profiles[self.active_optimization_profile][name])
        self._inputs[name], self._outputs = np.zeros(shape, lean.nptype(self._engine.types[name])), None
        return (least <= shape).all() and (greatest >= shape).all()

    def get_tensor_shape(self, name):
        self._outputs = self._outputs or self._run()
        return lean.Dims(self._outputs[name].shape)

    def set_tensor_address(self, name, address):
        self._addresses[name] = address
        return True

    def execute_async_v3(self, stream):
        driver.cuStreamSynchronize(stream)
        for name, array in self._inputs.items():
            ctypes.memmove(array.ctypes.data, self._addresses[name], array.nbytes)
        for name, array in self._run().items():
            ctypes.memmove(self._addresses[name], array.ctypes.data, array.nbytes)
        return True

    def _run(self):
        names = [tensor.name for tensor in self._engine.session.get_outputs()]
        return dict(zip(names, self._engine.session.run(names, self._inputs), strict=True))
