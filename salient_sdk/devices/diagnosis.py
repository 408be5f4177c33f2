"""What `salient doctor` finds out."""

from __future__ import annotations

import os
import platform
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from salient_engines import EngineError, runtime
from salient_engines.cores import usable_cores
from salient_engines.cuda import require_cuda
from salient_engines.gpus import Gpu, list_gpus
from salient_engines.tensorrt import require_tensorrt
from salient_engines.wheels import installed
from salient_sdk.devices import agreement, tensorrt
from salient_sdk.devices.choice import open_network, parse_device
from salient_sdk.errors import SalientError
from salient_sdk.store import Preset, home, open_bundle

_REPORTED = r"numpy|pillow|onnx|onnxruntime.*|opencv-.*|tensorrt(-cu\d+)?|cuda-bindings|nvidia-cuda-nvrtc.*"
_OPENCV = r"opencv(-contrib)?-python(-headless)?"
_INT8_TOLERANCE = 0.5
"""Quantisation moves inner features by a fifth, and a broken INT8 kernel by about all that they are."""


class Finding(NamedTuple):
    """A "note" is something that this machine lacks and may not need. A "fault" needs mending."""

    status: Literal["ok", "note", "fault"]
    subject: str
    detail: str


def diagnose(bundle: Path | None, preset_name: str | None) -> Iterator[Finding]:
    """Checks one thing after another, and goes on after any fault that leaves something to check."""
    from salient_sdk import __version__

    wheels = installed(_REPORTED)
    versions = ", ".join(f"{name} {version}" for name, version in sorted(wheels.items()))
    yield Finding(
        "ok", "salient-sdk", f"{__version__}, Python {platform.python_version()}, {platform.platform()}"
    )
    yield Finding("ok", "libraries", versions)
    yield from clashes(set(wheels))
    if faults := list(_unusable_libraries()):
        yield from faults
        return
    yield _cache()
    yield Finding("ok", "processor", f"{platform.machine()}, {usable_cores()} usable cores")
    try:
        gpus = list_gpus()
    except EngineError as error:
        gpus = []
        yield Finding("note", "GPU", str(error))
    for gpu in gpus:
        yield Finding("ok", f"GPU {gpu.index}", str(gpu))
    try:
        preset = open_bundle(bundle).preset(preset_name)
    except SalientError as error:
        yield Finding("fault", "bundle", str(error))
        return
    yield _try(preset, "cpu")
    for gpu in gpus:
        yield _try_gpu(preset, f"cuda:{gpu.index}", gpu, require_cuda)
        yield _try_gpu(preset, f"tensorrt:{gpu.index}", gpu, require_tensorrt)


def clashes(names: set[str]) -> Iterator[Finding]:
    """Wheels that install into one folder, where the last overwrites the others."""
    for pattern, command in ((runtime.WHEELS, runtime.reinstall_command), (_OPENCV, _reinstall_opencv)):
        rivals = sorted(name for name in names if re.fullmatch(pattern, name))
        if len(rivals) > 1:
            detail = f"{' and '.join(rivals)} overwrite each other. Run: {command(rivals)}"
            yield Finding("fault", "wheels", detail)


def _unusable_libraries() -> Iterator[Finding]:
    try:
        runtime.load_runtime()
    except EngineError as error:
        yield Finding("fault", "onnxruntime", str(error))
    try:
        from cv2 import resize  # noqa: F401 (what is left of a removed wheel imports too)
    except ImportError as error:
        command = _reinstall_opencv(sorted(installed(_OPENCV)))
        yield Finding("fault", "opencv", f"OpenCV is missing or damaged ({error}). Run: {command}")


def _reinstall_opencv(wheels: list[str]) -> str:
    keep = "opencv-python-headless"
    return f"pip uninstall -y {' '.join(wheels or [keep])} && pip install {keep}"


def _cache() -> Finding:
    folder = home()
    size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    detail = f"{folder}, {size / 1e6:.0f} MB"
    if os.access(next(path for path in (folder, *folder.parents) if os.path.exists(path)), os.W_OK):
        return Finding("ok", "cache", detail)
    return Finding("note", "cache", f"{detail}, read-only. SALIENT_HOME names another folder.")


def _try_gpu(preset: Preset, device: str, gpu: Gpu, require: Callable[[int], object]) -> Finding:
    try:
        require(gpu.index)
    except EngineError as error:
        return Finding("note", device, str(error))
    return _try(preset, device)


def _try(preset: Preset, device: str) -> Finding:
    kind, index = parse_device(device)
    try:
        if kind == "tensorrt":  # Never built here: that takes minutes.
            engine, precision = tensorrt.open_built(preset, index, "fp16"), "fp16"
        else:
            engine, precision = open_network(preset, device, None, None)
        if engine is None:
            return Finding("note", device, f"No engine is built. Run: salient engine build --device {device}")
        name, error = agreement.worst_error(preset, engine)
    except (SalientError, EngineError) as failure:
        return Finding("fault", device, str(failure))
    agrees = error <= (_INT8_TOLERANCE if precision == "int8" else agreement.TOLERANCE)
    detail = f"{preset.name} in {precision} differs from fp32 on the CPU by {error:.1%} at most (in {name})"
    return Finding("ok" if agrees else "fault", device, detail)
