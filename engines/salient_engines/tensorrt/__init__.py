"""Builds TensorRT engines from ONNX graphs, and runs them. Imports TensorRT only when it is needed."""

from salient_engines.tensorrt.build import Profile, build_engine, engine_key
from salient_engines.tensorrt.library import require_tensorrt
from salient_engines.tensorrt.run import StaleEngineError, TensorRtEngine

__all__ = ["Profile", "StaleEngineError", "TensorRtEngine", "build_engine", "engine_key", "require_tensorrt"]
