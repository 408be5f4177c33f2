"""Finds TensorRT, and collects what it logs."""

from __future__ import annotations

import functools
from collections import deque
from typing import Any

from salient_engines.engine import EngineError
from salient_engines.forking import keep_forever
from salient_engines.gpus import OLD_DRIVER_ADVICE, OLDEST_CUDA, Gpu, find_gpu, is_jetson

OLDEST = (10, 3)
_errors: deque[str] = deque(maxlen=3)


def require_tensorrt(index: int) -> Gpu:
    """The GPU, if it is there and TensorRT is installed."""
    gpu = find_gpu(index)  # First, because TensorRT crashes where there is no driver.
    for name, major in sorted(_cuda_wheels().items(), reverse=True):
        if major > gpu.cuda_major:
            raise EngineError(f"{name} needs CUDA {major}, and the driver is older ({gpu}). {_fix(gpu)}")
    try:
        import cuda.bindings.driver  # noqa: F401
        import tensorrt
    except (ImportError, OSError) as error:
        raise EngineError(f"TensorRT or cuda-bindings cannot be imported ({error}). {_fix(gpu)}") from error
    if tuple(map(int, tensorrt.__version__.split(".")[:2])) < OLDEST:
        raise EngineError(
            f"TensorRT {tensorrt.__version__} is older than {OLDEST[0]}.{OLDEST[1]}. {_fix(gpu)}"
        )
    return gpu


def start(kind: Any) -> Any:
    """A new `tensorrt.Builder` or `tensorrt.Runtime`."""
    try:
        return kind(logger())
    except TypeError as error:  # How the bindings report that CUDA did not start.
        raise EngineError(
            f"TensorRT cannot start: {logged_errors() or error} It must be built for the CUDA major version "
            "that `nvidia-smi` shows, or an older one."
        ) from error


def prepare_plugin(gpu: Gpu) -> None:
    """Registers RoIAlign and loads its kernel now: inside TensorRT, a failure would lose its message."""
    from salient_engines.roi_align import launcher, plugin

    try:
        launcher.current_kernel()
    except EngineError as error:
        raise EngineError(
            f"{error} NVRTC must be of the driver's CUDA major version or older. {_fix(gpu)}"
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


def _cuda_wheels() -> dict[str, int]:
    """The CUDA major version that each installed wheel of TensorRT, and cuda-bindings, is built for."""
    from salient_engines.wheels import installed

    return {
        name: int(name.split("-")[1].removeprefix("cu") if name != "cuda-bindings" else version.split(".")[0])
        for name, version in installed(r"cuda-bindings|tensorrt-cu\d+(-libs|-bindings)?").items()
    }


def _fix(gpu: Gpu) -> str:
    major = gpu.cuda_major
    if major < OLDEST_CUDA:
        return OLD_DRIVER_ADVICE
    bindings = f'"cuda-bindings=={major}.*"'
    if is_jetson():
        return (
            f"Run: sudo apt install nvidia-jetpack && pip install {bindings}, "
            "in a venv made with --system-site-packages."
        )
    # NVIDIA dropped the suffix from NVRTC's wheel with CUDA 13.
    nvrtc = "nvidia-cuda-nvrtc-cu12" if major == 12 else f'"nvidia-cuda-nvrtc=={major}.*"'
    install = f'pip install -U "tensorrt-cu{major}>={OLDEST[0]}.{OLDEST[1]}" {bindings} {nvrtc}'
    # The wheels for each CUDA version share their folders.
    others = sorted(name for name, built in _cuda_wheels().items() if built != major and "tensorrt" in name)
    return f"Run: pip uninstall -y tensorrt {' '.join(others)} && {install}" if others else f"Run: {install}"
