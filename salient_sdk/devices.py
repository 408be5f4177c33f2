"""Chooses where a preset's network runs."""

from __future__ import annotations

from typing import TYPE_CHECKING

from salient_engines import CpuEngine, Engine, EngineError
from salient_sdk.errors import DeviceError, ModelError

if TYPE_CHECKING:
    from salient_sdk.store import Preset


def open_network(
    preset: Preset, device: str, precision: str | None, threads: int | None
) -> tuple[Engine, str]:
    """The preset's network on `device`, and the precision that it runs in."""
    if threads is not None and threads < 1:
        raise DeviceError(f"threads must be 1 or more, not {threads}.")
    if device not in ("auto", "cpu"):
        raise DeviceError(f"Unknown device {device!r}.")
    precision = precision or ("int8" if "int8" in preset.precisions else "fp32")
    try:
        return CpuEngine(preset.cpu_graph(precision), threads, optimized=True), precision
    except EngineError as error:
        raise ModelError(str(error)) from error


def open_ranker(preset: Preset) -> Engine:
    """The preset's ranker, which is too small to gain from a GPU or a second thread."""
    path = preset.ranker()
    if path is None:
        raise ModelError(f"The preset {preset.name!r} has no ranker.")
    return CpuEngine(path, threads=1)
