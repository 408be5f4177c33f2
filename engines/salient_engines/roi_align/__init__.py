"""Multi-level RoIAlign as one ONNX node: a body of standard operators, a CUDA kernel, a TensorRT plugin."""

from salient_engines.roi_align.body import attach_body
from salient_engines.roi_align.node import DOMAIN, OP_TYPE, Settings

__all__ = ["DOMAIN", "OP_TYPE", "Settings", "attach_body"]
