"""Finds TensorRT, and collects what it logs."""

from __future__ import annotations

import functools
from collections import deque
from typing import Any

from salient_engines.engine import EngineError
from salient_engines.forking import keep_forever
from salient_engines.gpus import Gpu, find_gpu, is_jetson

OLDEST = (10, 3)
_errors: deque[str] = deque(maxlen=3)


def require_tensorrt(index: int) -> Gpu:
    """The GPU, if it is there and TensorRT is installed."""
    gpu = find_gpu(index)  # First, because TensorRT crashes where there is no driver.
    try:
        import cuda.bindings.driver  # noqa: F401
        import tensorrt
    except (ImportError, OSError) as error:
        raise EngineError(f"TensorRT or cuda-bindings cannot be imported ({error}). {_fix()}") from error
    if tuple(map(int, tensorrt.__version__.split(".")[:2])) < OLDEST:
        raise EngineError(f"TensorRT {tensorrt.__version__} is older than {OLDEST[0]}.{OLDEST[1]}. {_fix()}")
    return gpu


def prepare_plugin() -> None:
    """Registers RoIAlign and loads its kernel now: inside TensorRT, a failure would lose its message."""
    from salient_engines.roi_align import launcher, plugin

    try:
        launcher.current_kernel()
    except EngineError as error:
        raise EngineError(
            f"{error} NVRTC must be of the driver's CUDA major version or older. {_fix()}"
        ) from error
    plugin.register()


@functools.cache
def logger() -> Any:
    """The one logger that TensorRT allows a process. It prints nothing; see `logged_errors`."""
    import tensorrt as trt

    class Logger(trt.ILogger):
        def log(self, severity: Any, message: str) -> None:
            if int(severity) <= int(trt.ILogger.Severity.ERROR):
                _errors.append(message)

    instance = Logger()
    keep_forever(instance)  # TensorRT logs while it shuts down.
    return instance


def logged_errors() -> str:
    """Takes TensorRT's latest errors: its calls answer only None or False."""
    text = " ".join(" ".join(_errors).split())
    _errors.clear()
    return text


def _fix() -> str:
    if is_jetson():
        return (
            "Run: sudo apt install nvidia-jetpack && pip install 'cuda-bindings<13', "
            "in a venv made with --system-site-packages."
        )
    return 'Run: pip install -U "tensorrt>=10.3" cuda-bindings nvidia-cuda-nvrtc'
