"""Where a preset's graphs run: the CPU, CUDA or TensorRT."""

from salient_sdk.devices.choice import open_network, open_ranker

__all__ = ["open_network", "open_ranker"]
