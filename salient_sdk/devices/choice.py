"""Turns a device's name into an engine that is known to give the right answer."""

from __future__ import annotations

import contextlib
import os
import re
import threading
import warnings
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from salient_engines import CpuEngine, Engine, EngineError
from salient_engines.cuda import CudaEngine, has_cuda_build, require_cuda
from salient_engines.engine import Feeds, Tensors
from salient_engines.forking import watch_forks
from salient_engines.gpus import FORK_ADVICE, list_gpus
from salient_sdk.devices import agreement, tensorrt
from salient_sdk.errors import DeviceError, ModelError

if TYPE_CHECKING:
    from salient_sdk.store import Preset

GPU_PRECISIONS = ("fp16", "fp32")


def parse_device(device: str) -> tuple[str, int]:
    """The kind of device and the GPU's index: "cuda:1" gives ("cuda", 1)."""
    match = re.fullmatch(r"(auto|cpu)|(cuda|tensorrt)(?::([0-9]{1,4}))?", str(device).lower())
    if match is None:
        raise DeviceError(
            f"There is no device {device!r}. Use auto, cpu, cuda, cuda:N, tensorrt or tensorrt:N."
        )
    return match[1] or match[2], int(match[3] or 0)


def gpu_precision(precision: str | None) -> str:
    if precision not in (None, *GPU_PRECISIONS):
        raise DeviceError(f"A GPU runs {' or '.join(GPU_PRECISIONS)}, not {precision!r}.")
    return precision or GPU_PRECISIONS[0]


@contextlib.contextmanager
def engine_errors(device: str) -> Iterator[None]:
    """Raises an engine's failure as a SalientError. On the CPU, only the graph can be at fault."""
    try:
        yield
    except EngineError as error:
        if device == "cpu":
            raise ModelError(str(error)) from error
        raise DeviceError(f"The device {device!r} cannot be used. {error}") from error


def open_network(
    preset: Preset, device: str, precision: str | None, threads: int | None
) -> tuple[Engine, str]:
    """The preset's network on `device`, and its precision: by default the preset's on a CPU and FP16 on a GPU."""
    kind, index = parse_device(device)
    if threads is not None and (not isinstance(threads, int) or threads < 1):
        raise DeviceError(f"threads must be a whole number of 1 or more, not {threads!r}.")
    if kind in ("cuda", "tensorrt"):
        precision = gpu_precision(precision)
        with engine_errors(device):
            open_gpu = _open_cuda if kind == "cuda" else tensorrt.open_engine
            return _Guarded(open_gpu(preset, index, precision)), precision

    cpu_precision = precision or preset.cpu_precision

    def open_cpu() -> Engine:
        with engine_errors("cpu"):
            return CpuEngine(preset.cpu_graph(cpu_precision), threads, optimized=True)

    if kind == "auto" and precision in (None, *GPU_PRECISIONS):
        engine = _best_gpu(preset, gpu_precision(precision))
        if engine is not None:
            return _Guarded(engine, in_forks=open_cpu), gpu_precision(precision)
    return _Guarded(open_cpu()), cpu_precision


def open_ranker(preset: Preset) -> Engine:
    """The preset's ranker, which is too small to gain from a GPU or a second thread."""
    path = preset.ranker()
    if path is None:
        raise ModelError(f"The preset {preset.name!r} has no ranker.")
    with engine_errors("cpu"):
        return _Guarded(CpuEngine(path, threads=1))


def _open_cuda(preset: Preset, index: int, precision: str) -> Engine:
    require_cuda(index)  # Before the graph, whose making may start a download.
    engine = CudaEngine(preset.graph(precision), index)
    agreement.require_agreement(preset, engine)
    return engine


def _best_gpu(preset: Preset, precision: str) -> Engine | None:
    """A TensorRT engine that is already built, else CUDA. Starts no driver unless one of them is at hand."""
    try:
        at_hand = [
            *([tensorrt.open_built] if tensorrt.any_built(preset, precision) else []),
            *([_open_cuda] if has_cuda_build() else []),
        ]
        if not at_hand or not list_gpus():
            return None
    except EngineError:
        return None
    for open_gpu in at_hand:
        try:
            if (engine := open_gpu(preset, 0, precision)) is not None:
                return engine
        except EngineError as error:
            warnings.warn(f"device='auto' passed over a GPU engine. {error}", RuntimeWarning, stacklevel=2)
    return None


class _Guarded:
    """An engine whose errors are SalientErrors. `in_forks` opens its stand-in for a forked worker."""

    def __init__(self, engine: Engine, in_forks: Callable[[], Engine] | None = None) -> None:
        self._engine = engine
        self._in_forks = in_forks
        self._owner = os.getpid()
        self.after_fork()
        watch_forks(self)

    @property
    def device(self) -> str:
        return self._engine.device

    @property
    def threads(self) -> int:
        return self._engine.threads

    def run(self, feeds: Feeds) -> Tensors:
        with self._lock:
            if self._in_forks is not None and os.getpid() != self._owner:
                warnings.warn(f"This worker runs on the CPU. {FORK_ADVICE}", RuntimeWarning, stacklevel=2)
                self._engine, self._in_forks = self._in_forks(), None
        with engine_errors(self.device):
            return self._engine.run(feeds)

    def after_fork(self) -> None:
        self._lock = threading.Lock()
