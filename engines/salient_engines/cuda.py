"""ONNX Runtime on an NVIDIA GPU."""

from __future__ import annotations

import contextlib
import io
from pathlib import Path

import numpy as np

from salient_engines.engine import EngineError, Feeds, Tensors
from salient_engines.forking import keep_forever, watch_forks
from salient_engines.gpus import FORK_ADVICE, OLD_DRIVER_ADVICE, OLDEST_CUDA, Gpu, find_gpu, is_jetson
from salient_engines.runtime import gpu_install_command, load_runtime
from salient_engines.session import open_session, session_options

PROVIDER = "CUDAExecutionProvider"


def has_cuda_build() -> bool:
    """Whether the active onnxruntime is the GPU wheel. That says nothing of a GPU, and starts no driver."""
    return PROVIDER in load_runtime().get_available_providers()


def require_cuda(index: int) -> Gpu:
    """The GPU, if it is there and ONNX Runtime has been built for it."""
    gpu = find_gpu(index)
    if not has_cuda_build():
        raise EngineError(f"The active onnxruntime is the CPU build. {_fix(gpu)}")
    needed = int(str(getattr(load_runtime(), "cuda_version", None) or 0).partition(".")[0])
    if needed > gpu.cuda_major:
        raise EngineError(
            f"This onnxruntime-gpu needs CUDA {needed}, and the driver is older ({gpu}). {_fix(gpu)}"
        )
    return gpu


class CudaEngine:
    """Runs the ONNX file at `path` on the GPU `index`, or raises: it never falls back to the CPU."""

    threads = 1

    def __init__(self, path: str | Path, index: int = 0) -> None:
        gpu = require_cuda(index)
        self.device = f"cuda:{index}"
        self._index = index
        self._forked = False
        missing = _load_libraries()
        settings = {
            "device_id": str(index),
            # The default times every algorithm for each convolution, again for each new input size.
            "cudnn_conv_algo_search": "HEURISTIC",
        }
        try:
            self._session = open_session(Path(path), session_options(self.threads), PROVIDER, **settings)
            if self._session.get_providers()[0] != PROVIDER:
                raise EngineError("ONNX Runtime could not start its CUDA provider.")
        except EngineError as error:
            raise EngineError(" ".join([str(error), *missing, _fix(gpu)])) from error
        self._outputs = [output.name for output in self._session.get_outputs()]
        watch_forks(self)

    def run(self, feeds: Feeds) -> Tensors:
        """Every output by name."""
        if self._forked:
            raise EngineError(FORK_ADVICE)
        inputs = {name: np.ascontiguousarray(array) for name, array in feeds.items()}
        try:
            binding = self._session.io_binding()  # One for each call, since a binding is not thread safe.
            for name, array in inputs.items():
                binding.bind_cpu_input(name, array)
            for name in self._outputs:
                binding.bind_output(name, "cuda", self._index)
            self._session.run_with_iobinding(binding)
            binding.synchronize_outputs()
            return dict(zip(self._outputs, binding.copy_outputs_to_cpu(), strict=True))
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise EngineError(f"ONNX Runtime failed on {self.device}: {error}") from error

    def after_fork(self) -> None:
        keep_forever(self._session)
        self._forked = True


def _load_libraries() -> list[str]:
    """Loads CUDA and cuDNN from their wheels, where the system's loader does not look. Returns complaints."""
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        load_runtime().preload_dlls()
    return [f"{line}." for line in printed.getvalue().splitlines() if line.startswith("Failed")]


def _fix(gpu: Gpu) -> str:
    if is_jetson():
        return "On a Jetson, use the device 'tensorrt'."
    return (
        OLD_DRIVER_ADVICE if gpu.cuda_major < OLDEST_CUDA else f"Run: {gpu_install_command(gpu.cuda_major)}"
    )
