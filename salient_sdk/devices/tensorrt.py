"""A preset's TensorRT engines in the cache."""

from __future__ import annotations

import contextlib
import logging
from pathlib import Path
from typing import TYPE_CHECKING

from salient_engines import Engine, EngineError
from salient_engines.tensorrt import (
    Profile,
    StaleEngineError,
    TensorRtEngine,
    build_engine,
    engine_key,
    require_tensorrt,
)
from salient_sdk.devices.agreement import DisagreementError, require_agreement
from salient_sdk.store.cache import cached, intact

if TYPE_CHECKING:
    from salient_sdk.store import Preset

_FOLDER = "engines"


def profiles(pixels: int) -> list[Profile]:
    """Landscape and portrait, each tuned for 4:3. One for both would reserve three times the memory."""
    from salient_sdk.preprocess import input_size, side_limits

    shortest, longest = side_limits(pixels)
    square, _ = input_size(1, 1, pixels)
    usual_width, usual_height = input_size(4, 3, pixels)
    landscape = [(shortest, shortest), (usual_height, usual_width), (square, longest)]
    portrait = [(width, height) for height, width in landscape]
    return [
        {"image": ((1, *least, 3), (1, *usual, 3), (1, *greatest, 3))}
        for least, usual, greatest in (landscape, portrait)
    ]


def any_built(preset: Preset, precision: str) -> bool:
    """Whether the cache has an engine of this preset for any GPU. Loads no library."""
    return any((preset.cache / _FOLDER).glob(f"{_prefix(preset, precision)}*.engine"))


def open_engine(preset: Preset, index: int, precision: str) -> Engine:
    """An engine from the cache, or else a new one with the plugin."""
    return open_built(preset, index, precision) or build(preset, index, precision, plugin=True)[0]


def open_built(preset: Preset, index: int, precision: str) -> Engine | None:
    """A cached engine that still loads on this GPU, with the plugin if there is a choice."""
    for plugin in (True, False):
        if engine := _load_if_fresh(preset, index, precision, plugin):
            return engine
    return None


def build(preset: Preset, index: int, precision: str, *, plugin: bool) -> tuple[Engine, Path]:
    """The checked engine and its file, which is built if it is missing, damaged or stale."""

    def write(target: Path) -> None:
        graph = preset.graph(precision)
        logging.getLogger("salient_sdk").warning("Building a TensorRT engine, once. This takes minutes.")
        target.write_bytes(build_engine(graph, profiles(preset.pixels), index, plugin=plugin))

    name = _name(preset, index, precision, plugin)
    if engine := _load_if_fresh(preset, index, precision, plugin):
        return engine, preset.cache / name
    try:
        path = cached(preset.cache, name, write)
        return _load(preset, path, index, plugin), path
    except EngineError as error:
        if not plugin:
            raise
        raise EngineError(
            f"{error} To do without the plugin, run: salient engine build --no-plugin"
        ) from error


def _load_if_fresh(preset: Preset, index: int, precision: str, plugin: bool) -> Engine | None:
    path = preset.cache / _name(preset, index, precision, plugin)
    with contextlib.suppress(StaleEngineError):
        if intact(path):
            return _load(preset, path, index, plugin)
    return None


def _load(preset: Preset, path: Path, index: int, plugin: bool) -> Engine:
    try:
        engine = TensorRtEngine(path, index, plugin=plugin)
        require_agreement(preset, engine)
    except (StaleEngineError, DisagreementError):
        with contextlib.suppress(OSError):  # The cache may be read-only.
            path.unlink()
        raise
    return engine


def _name(preset: Preset, index: int, precision: str, plugin: bool) -> str:
    prefix = _prefix(preset, precision)
    key = engine_key(prefix, profiles(preset.pixels), require_tensorrt(index), plugin=plugin)
    return f"{_FOLDER}/{prefix}{'plugin' if plugin else 'plain'}-{key}.engine"


def _prefix(preset: Preset, precision: str) -> str:
    return f"{preset.name}-{preset.key}-{precision}-"
