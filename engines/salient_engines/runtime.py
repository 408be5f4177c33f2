"""Imports ONNX Runtime, or says why this installation of it cannot work."""

from __future__ import annotations

import functools
import platform
import sys
from pathlib import Path
from typing import Any

from salient_engines.engine import EngineError
from salient_engines.gpus import is_jetson

ONLINE_CORES = Path("/sys/devices/system/cpu/online")
WHEELS = r"onnxruntime(-(gpu|openvino|directml|rocm|qnn))?"
"""They share one folder: the last to be installed overwrites the others, and removing one breaks the rest."""


@functools.cache
def load_runtime() -> Any:
    """The module `onnxruntime`."""
    if "onnxruntime" not in sys.modules:
        _check_cores()
    try:
        import onnxruntime
        from onnxruntime import InferenceSession  # noqa: F401 (what is left of a removed wheel imports too)
    except ImportError as error:
        from salient_engines.wheels import installed

        raise EngineError(
            f"ONNX Runtime is missing or damaged, as after removing one of two wheels of it ({error}). "
            f"Run: {reinstall_command(sorted(installed(WHEELS)))}"
        ) from error
    return onnxruntime


def reinstall_command(wheels: list[str]) -> str:
    """Leaves one of the installed `wheels`, and the GPU's if it is among them."""
    if "onnxruntime-gpu" in wheels and not is_jetson():
        return gpu_install_command()
    keep = next((name for name in wheels if name not in ("onnxruntime", "onnxruntime-gpu")), "onnxruntime")
    return f"pip uninstall -y {' '.join(wheels or [keep])} && pip install {keep}"


def gpu_install_command(cuda_major: int | None = None) -> str:
    """For a driver of that CUDA version. From 1.27 on, the wheel needs CUDA 13."""
    limit = "<1.27" if cuda_major == 12 else ""
    return f'pip uninstall -y onnxruntime onnxruntime-gpu && pip install "onnxruntime-gpu[cuda,cudnn]{limit}"'


def _check_cores() -> None:
    """On Arm, some releases abort the process if a core's number is not below the count of online cores.

    An abort cannot be caught, so a machine with such a gap tries the import in another process.
    """
    if platform.machine() != "aarch64" or not ONLINE_CORES.exists():
        return
    online = ONLINE_CORES.read_text().strip()
    if online.startswith("0") and "," not in online:
        return
    import subprocess

    if subprocess.run([sys.executable, "-c", "import onnxruntime"], capture_output=True).returncode < 0:
        raise EngineError(
            f"This ONNX Runtime aborts when cores in the middle are offline (online: {online}). Put them "
            "online; on a Jetson, choose a power mode with all cores: sudo nvpmodel -m 0"
        )
