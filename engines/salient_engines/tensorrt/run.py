"""Runs a serialised engine."""

from __future__ import annotations

import math
import threading
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from salient_engines.engine import EngineError, Feeds, Tensors
from salient_engines.forking import keep_forever, watch_forks
from salient_engines.gpus import FORK_ADVICE
from salient_engines.tensorrt.library import logged_errors, prepare_plugin, require_tensorrt, start

if TYPE_CHECKING:
    from salient_engines.driver import Buffer


class StaleEngineError(EngineError):
    """The file is damaged, or was built for another GPU or TensorRT version."""


class TensorRtEngine:
    """Runs the engine file at `path` on the GPU `index`, with pinned buffers on one stream.

    Calls from several threads take turns. `plugin=False` spares an engine without RoIAlign's plugin the
    compilation of its kernel.
    """

    threads = 1

    def __init__(self, path: str | Path, index: int = 0, *, plugin: bool = True) -> None:
        gpu = require_tensorrt(index)
        import tensorrt as trt

        from salient_engines.driver import Stream

        self.device = f"tensorrt:{index}"
        self._lock = threading.Lock()
        self._forked = False
        self._buffers: dict[str, Buffer] = {}
        self._stream = Stream(index)
        with self._stream.current():
            if plugin:
                prepare_plugin(gpu)
            self._runtime = start(trt.Runtime)
            self._engine = engine = self._runtime.deserialize_cuda_engine(Path(path).read_bytes())
            if engine is None:
                raise StaleEngineError(f"TensorRT cannot load {path}: {logged_errors()}")
            self._context = engine.create_execution_context()
            _check(self._context is not None, "make an execution context")
        names = [engine.get_tensor_name(k) for k in range(engine.num_io_tensors)]
        self._dtypes = {name: np.dtype(trt.nptype(engine.get_tensor_dtype(name))) for name in names}
        self._inputs = [name for name in names if engine.get_tensor_mode(name) == trt.TensorIOMode.INPUT]
        self._outputs = [name for name in names if name not in self._inputs]
        watch_forks(self)

    def run(self, feeds: Feeds) -> Tensors:
        """Every output by name."""
        if self._forked:
            raise EngineError(FORK_ADVICE)
        expected = {name: self._dtypes[name] for name in self._inputs}
        if (given := {name: array.dtype for name, array in feeds.items()}) != expected:
            raise EngineError(f"The engine takes {expected}, not {given}.")
        with self._lock, self._stream.current():
            try:
                views = self._enqueue(feeds)
            finally:
                self._stream.synchronize()  # Even after an error: the next call reuses the buffers.
            return {name: view.copy() for name, view in views.items()}

    def after_fork(self) -> None:
        keep_forever(self)
        self._forked = True

    def _enqueue(self, feeds: Feeds) -> Tensors:
        context, stream = self._context, self._stream.handle
        if (profile := self._profile_for(feeds)) != context.active_optimization_profile:
            _check(context.set_optimization_profile_async(profile, stream), "change profiles")
        for name, array in feeds.items():
            _check(context.set_input_shape(name, array.shape), f"give {name} the shape {array.shape}")
            self._bind(name, array.shape).upload(array)
        shapes = {name: tuple(context.get_tensor_shape(name)) for name in self._outputs}
        buffers = {name: self._bind(name, shape) for name, shape in shapes.items()}
        _check(context.execute_async_v3(stream), "run the engine")
        return {name: buffers[name].download(shape, self._dtypes[name]) for name, shape in shapes.items()}

    def _profile_for(self, feeds: Feeds) -> int:
        def fits(name: str, profile: int) -> bool:
            least, _, greatest = map(tuple, self._engine.get_tensor_profile_shape(name, profile))
            shape = feeds[name].shape
            return len(shape) == len(least) and all(
                low <= side <= high for low, side, high in zip(least, shape, greatest, strict=True)
            )

        for profile in range(self._engine.num_optimization_profiles):
            if all(fits(name, profile) for name in feeds):
                return profile
        shapes = {name: array.shape for name, array in feeds.items()}
        raise EngineError(f"The engine was built with no profile that holds {shapes}.")

    def _bind(self, name: str, shape: tuple[int, ...]) -> Buffer:
        """The tensor's buffer, which grows to the largest size seen."""
        from salient_engines.driver import Buffer

        if min(shape, default=0) < 0:
            raise EngineError(f"The shape of {name} depends on the data, which this runner does not support.")
        size = math.prod(shape) * self._dtypes[name].itemsize
        if name not in self._buffers or self._buffers[name].size < size:
            self._buffers[name] = Buffer(self._stream, size)
        _check(self._context.set_tensor_address(name, self._buffers[name].address), f"bind {name}")
        return self._buffers[name]


def _check(succeeded: bool, action: str) -> None:
    if not succeeded:
        raise EngineError(f"TensorRT could not {action}: {logged_errors()}")
