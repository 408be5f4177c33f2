"""Compiles kernel.cu with NVRTC and launches it on raw GPU addresses. Knows nothing of TensorRT."""

from __future__ import annotations

import ctypes
import functools
import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from cuda.bindings import driver, nvrtc
from numpy.typing import DTypeLike

from salient_engines.driver import call
from salient_engines.engine import EngineError
from salient_engines.roi_align.node import CANONICAL_STRIDE, MAX_LEVELS, Settings

SOURCE = Path(__file__).with_name("kernel.cu")
DTYPES = ("float32", "float16")


class Tiling(NamedTuple):
    """How the work is dealt out; benchmarks/roi_align.py compares the choices."""

    threads_per_block: int = 128
    channels_per_thread: int = 8

    def defines(self) -> list[str]:
        return [
            f"-DCHANNELS_PER_THREAD={self.channels_per_thread}",
            f"-DMAX_LEVELS={MAX_LEVELS}",
            f"-DCANONICAL_STRIDE={CANONICAL_STRIDE}",
        ]


TILING = Tiling()


class GpuTensor(NamedTuple):
    """A contiguous tensor in GPU memory."""

    address: int
    shape: tuple[int, ...]


class _Job(ctypes.Structure):
    _fields_ = (
        ("boxes", ctypes.c_void_p),
        ("output", ctypes.c_void_p),
        ("levels", ctypes.c_void_p * MAX_LEVELS),
        ("heights", ctypes.c_int * MAX_LEVELS),
        ("widths", ctypes.c_int * MAX_LEVELS),
        *((name, ctypes.c_int) for name in ("level_count", "box_count", "channels", *Settings._fields)),
    )


@functools.cache
def compile_kernel(capability: tuple[int, int], tiling: Tiling = TILING) -> bytes:
    """A cubin for that compute capability. PTX would not do: a driver refuses a newer NVRTC's."""
    options = [f"--gpu-architecture=sm_{capability[0]}{capability[1]}", *tiling.defines()]
    program = call(nvrtc.nvrtcCreateProgram, SOURCE.read_bytes(), SOURCE.name.encode(), 0, [], [])
    try:
        (status,) = nvrtc.nvrtcCompileProgram(program, len(options), [option.encode() for option in options])
        if int(status):
            log = bytearray(call(nvrtc.nvrtcGetProgramLogSize, program))
            call(nvrtc.nvrtcGetProgramLog, program, log)
            raise EngineError(f"NVRTC cannot compile RoIAlign with {options[0]}: {log[:-1].decode().strip()}")
        cubin = bytearray(call(nvrtc.nvrtcGetCUBINSize, program))
        call(nvrtc.nvrtcGetCUBIN, program, cubin)
        return bytes(cubin)
    finally:
        nvrtc.nvrtcDestroyProgram(program)


class Kernel:
    """The kernel, loaded into the calling thread's CUDA context."""

    def __init__(self, tiling: Tiling = TILING) -> None:
        self._tiling = tiling
        device, attribute = call(driver.cuCtxGetDevice), driver.CUdevice_attribute
        capability = (
            call(driver.cuDeviceGetAttribute, attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device),
            call(driver.cuDeviceGetAttribute, attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device),
        )
        module = call(driver.cuModuleLoadData, compile_kernel(capability, tiling))
        self._functions = {
            np.dtype(name): call(driver.cuModuleGetFunction, module, f"roi_align_{name}".encode())
            for name in DTYPES
        }

    def launch(
        self,
        settings: Settings,
        dtype: DTypeLike,
        boxes: GpuTensor,
        levels: Sequence[GpuTensor],
        output: int,
        stream: int,
    ) -> None:
        """Queues the work: float32 `boxes` (M, 4) and `levels` (1, C, h, w) give `output` (M, C, S, S)."""
        shapes = [level.shape for level in levels]
        valid = all(len(shape) == 4 and shape[:2] == (1, shapes[0][1]) and all(shape) for shape in shapes)
        if not (valid and 1 <= len(levels) <= MAX_LEVELS and boxes.shape[1:] == (4,)):
            raise EngineError(
                f"RoIAlign takes boxes (M, 4) and 1 to {MAX_LEVELS} levels (1, C, h, w), "
                f"not {boxes.shape} and {shapes}."
            )
        count, channels = boxes.shape[0], shapes[0][1]
        if count == 0:
            return
        _, _, heights, widths = zip(*shapes, strict=True)
        addresses = tuple(level.address for level in levels)
        job = _Job(boxes.address, output, addresses, heights, widths, len(levels), count, channels, *settings)
        arguments = (ctypes.c_void_p * 1)(ctypes.addressof(job))
        threads, group = self._tiling
        grid = math.ceil(count * settings.output_size**2 / threads), math.ceil(channels / group), 1
        function = self._functions[np.dtype(dtype)]
        call(driver.cuLaunchKernel, function, *grid, threads, 1, 1, 0, stream, ctypes.addressof(arguments), 0)


def current_kernel() -> Kernel:
    """The kernel for the calling thread's context, compiled and loaded the first time."""
    return _kernel_in(int(call(driver.cuCtxGetCurrent)))


@functools.cache
def _kernel_in(context: int) -> Kernel:
    return Kernel()
