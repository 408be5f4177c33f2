"""Asks NVIDIA's driver which GPUs there are. Needs no NVIDIA package, so it can say why one will not work."""

from __future__ import annotations

import ctypes
import os
import sys
from dataclasses import dataclass
from pathlib import Path

from salient_engines.engine import EngineError

_CAPABILITY_ATTRIBUTES = (75, 76)  # CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR and _MINOR
_NO_DEVICE = 100
FORK_ADVICE = "CUDA does not survive a fork: load the model in each worker, or start workers with 'spawn'."
OLDEST_CUDA = 12
OLD_DRIVER_ADVICE = f"Update the driver to one for CUDA {OLDEST_CUDA} or later."


@dataclass(frozen=True)
class Gpu:
    index: int
    name: str
    capability: tuple[int, int]
    cuda_version: int
    """The newest CUDA that the driver runs, as 13000 for 13.0."""

    @property
    def cuda_major(self) -> int:
        return self.cuda_version // 1000

    def __str__(self) -> str:
        cuda = f"{self.cuda_major}.{self.cuda_version % 1000 // 10}"
        return f"{self.name}, compute capability {self.capability[0]}.{self.capability[1]}, CUDA up to {cuda}"


def list_gpus() -> list[Gpu]:
    """The visible GPUs, in CUDA's order. Raises EngineError with the cause if there are none."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError as error:
        raise EngineError(
            "NVIDIA's driver is not installed. Install it until `nvidia-smi` lists a GPU; "
            "start a container with `docker run --gpus all`."
        ) from error
    if status := driver.cuInit(0):
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        cause = "finds no GPU" if status == _NO_DEVICE else f"does not start (CUDA error {status})"
        hint = "" if visible is None else f" CUDA_VISIBLE_DEVICES is {visible!r}."
        fork = "" if status == _NO_DEVICE else f" {FORK_ADVICE}"
        raise EngineError(f"NVIDIA's driver {cause}. Check `nvidia-smi`.{hint}{fork}")

    def ask(function: str, *arguments: int) -> int:
        answer = ctypes.c_int()
        if status := getattr(driver, function)(ctypes.byref(answer), *arguments):
            raise EngineError(f"{function} failed with CUDA error {status}. Check `nvidia-smi`.")
        return answer.value

    gpus = []
    for index in range(ask("cuDeviceGetCount")):
        device, name = ask("cuDeviceGet", index), ctypes.create_string_buffer(256)
        driver.cuDeviceGetName(name, len(name), device)
        major, minor = (ask("cuDeviceGetAttribute", key, device) for key in _CAPABILITY_ATTRIBUTES)
        gpus.append(Gpu(index, name.value.decode(), (major, minor), ask("cuDriverGetVersion")))
    return gpus


def find_gpu(index: int) -> Gpu:
    """The GPU with that index, or an EngineError that lists the ones there are."""
    gpus = list_gpus()
    if not 0 <= index < len(gpus):
        there = ", ".join(f"{gpu.index} ({gpu.name})" for gpu in gpus) or "none"
        raise EngineError(f"There is no GPU {index}. This process sees: {there}.")
    return gpus[index]


def is_jetson() -> bool:
    """A Jetson gets its CUDA and TensorRT from JetPack, and the usual pip commands would break it."""
    return Path("/etc/nv_tegra_release").exists()
