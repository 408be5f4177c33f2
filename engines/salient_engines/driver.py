"""The little of CUDA's driver API that TensorRT and the kernel need, through cuda-bindings."""

from __future__ import annotations

import contextlib
import ctypes
import os
import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np
from cuda.bindings import driver
from numpy.typing import DTypeLike, NDArray

from salient_engines.engine import EngineError


def call(function: Any, *arguments: object) -> Any:
    """Calls a driver or NVRTC function, checks its status, and returns its result if it has one."""
    try:
        status, *results = function(*arguments)
    except RuntimeError as error:  # The library behind the binding is missing.
        raise EngineError(f"{function.__name__} cannot be called: {error}") from error
    if int(status):
        raise EngineError(f"{function.__name__} failed with {status.name}.")
    return results[0] if results else None


class Stream:
    """One stream on one GPU, in the primary context, which TensorRT and PyTorch use too."""

    def __init__(self, index: int) -> None:
        call(driver.cuInit, 0)
        # Never released: kernels stay loaded in it for the life of the process.
        self._context = call(driver.cuDevicePrimaryCtxRetain, call(driver.cuDeviceGet, index))
        with self.current():
            self.handle = int(call(driver.cuStreamCreate, int(driver.CUstream_flags.CU_STREAM_NON_BLOCKING)))
        self.free_with(self, driver.cuStreamDestroy, self.handle)

    def current(self) -> contextlib.AbstractContextManager[None]:
        """Makes this GPU the calling thread's for the length of a `with` block."""
        return _current(self._context)

    def synchronize(self) -> None:
        call(driver.cuStreamSynchronize, self.handle)

    def free_with(self, owner: object, function: Any, handle: int) -> None:
        """Frees `handle` when `owner` goes. At exit the driver does that itself."""
        weakref.finalize(owner, _free, os.getpid(), self._context, function, handle).atexit = False


class Buffer:
    """GPU memory with a pinned twin on the host. Make and use it inside `stream.current()`."""

    def __init__(self, stream: Stream, size: int) -> None:
        self.size = max(size, 1)
        self._stream = stream
        self.address = int(call(driver.cuMemAlloc, self.size))
        stream.free_with(self, driver.cuMemFree, self.address)
        self._host = int(call(driver.cuMemHostAlloc, self.size, 0))
        stream.free_with(self, driver.cuMemFreeHost, self._host)

    def upload(self, array: NDArray[Any]) -> None:
        """Queues a copy of `array` to the GPU."""
        self._pinned(array.shape, array.dtype)[...] = array
        call(driver.cuMemcpyHtoDAsync, self.address, self._host, array.nbytes, self._stream.handle)

    def download(self, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
        """Queues a copy to the host. Synchronise, then copy the view, which this buffer owns and reuses."""
        view = self._pinned(shape, dtype)
        call(driver.cuMemcpyDtoHAsync, self._host, self.address, view.nbytes, self._stream.handle)
        return view

    def _pinned(self, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
        return np.ndarray(shape, dtype, memoryview((ctypes.c_char * self.size).from_address(self._host)))


@contextlib.contextmanager
def _current(context: Any) -> Iterator[None]:
    call(driver.cuCtxPushCurrent, context)
    try:
        yield
    finally:
        driver.cuCtxPopCurrent()


def _free(owner_pid: int, context: Any, function: Any, handle: int) -> None:
    if os.getpid() == owner_pid:
        with _current(context):
            function(handle)
