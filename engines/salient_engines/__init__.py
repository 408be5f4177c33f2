"""Runs an ONNX graph on the CPU, on CUDA or in TensorRT. Knows nothing of saliency."""

import os

from salient_engines.cpu import CpuEngine
from salient_engines.engine import Engine, EngineError

# ONNX Runtime reads this when it is imported, which no module here does before it needs a session.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__all__ = ["CpuEngine", "Engine", "EngineError"]
