"""TensorRT for RTX under TensorRT's name. It has the same parser, and builds with no GPU."""

from tensorrt_rtx import *  # noqa: F403
