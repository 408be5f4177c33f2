"""A bundle and its presets, and the runnable graphs that are made from them."""

from __future__ import annotations

import functools
import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from salient_sdk.errors import ModelError
from salient_sdk.store import hub
from salient_sdk.store.cache import cached, home, intact
from salient_sdk.store.manifest import (
    HEADS,
    NETWORK,
    NETWORK_INT8,
    RANKER,
    Manifest,
    PresetEntry,
    read_manifest,
)

SHIPPED = Path(__file__).resolve().parents[1] / "weights"
PRECISIONS = ("fp32", "fp16", "int8")
_JOINING = 2
"""Goes up when joining the same files gives another graph, so that cached ones are made again."""


@dataclass(frozen=True)
class Preset:
    """One network of a bundle, with its ranker. Joined graphs go to the folder `cache`.

    `without_trunk` names the presets of its bundle that need no download.
    """

    name: str
    folder: Path
    entry: PresetEntry
    cache: Path
    without_trunk: tuple[str, ...] = ()

    @property
    def pixels(self) -> int:
        return self.entry.pixels

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.entry.labels)

    @property
    def thing_labels(self) -> tuple[str, ...]:
        return tuple(self.entry.thing_labels)

    @property
    def outputs(self) -> tuple[str, ...]:
        return tuple(self.entry.outputs)

    @property
    def precisions(self) -> tuple[str, ...]:
        return tuple(name for name in PRECISIONS if name != "int8" or NETWORK_INT8 in self.entry.files)

    @property
    def cpu_precision(self) -> str:
        """What a CPU runs unless it is told otherwise."""
        return self.entry.precision or ("int8" if "int8" in self.precisions else "fp32")

    @functools.cached_property
    def key(self) -> str:
        """Changes with any graph or weight, and with the code that joins them."""
        from salient_sdk import __version__

        trunks = {prefix: file.sha256 for prefix, file in self.entry.trunks.items()}
        return _short_hash([__version__, _JOINING, self.entry.files, trunks])

    def file(self, name: str) -> Path:
        """One of the preset's own files, checked against the manifest."""
        path = self.folder / name
        if not intact(path, self.entry.files[name]):
            raise ModelError(
                f"{path} is missing or does not match the bundle's manifest. "
                "Copy the bundle again, or reinstall salient-sdk if it is the shipped one."
            )
        return path

    def trunks(self) -> dict[str, Path]:
        """The hub file for each prefix of weight names, from the bundle's own folder or the cache."""
        paths = {}
        for prefix, file in self.entry.trunks.items():
            carried = self.folder.parent / file.local_name
            paths[prefix] = carried if intact(carried, file.sha256) else self.fetch(file)
        return paths

    def fetch(self, trunk: hub.HubFile, folders: Sequence[Path] = ()) -> Path:
        """One of its trunks in the cache, from one of `folders` or from the hub."""
        try:
            return hub.fetch(trunk, self.cache, folders)
        except ModelError as error:
            if not self.without_trunk:
                raise
            raise ModelError(f"{error} `--preset {self.without_trunk[0]}` needs no download.") from error

    def graph(self, precision: str) -> Path:
        """The network as a self-contained ONNX file for any runtime."""
        name = self._cache_name(precision)
        return cached(self.cache, f"{name}.onnx", lambda target: self.write_graph(precision, target))

    def cpu_graph(self, precision: str) -> Path:
        """The network as this ONNX Runtime has optimised it for this processor, which loads much faster."""
        from salient_engines.cpu import optimize
        from salient_engines.engine import EngineError

        try:
            name = f"{self._cache_name(precision)}-{_machine_key()}.onnx"
            return cached(self.cache, name, lambda target: optimize(self.graph(precision), target))
        except EngineError as error:
            raise ModelError(str(error)) from error

    def ranker(self) -> Path | None:
        """The ranker as a self-contained ONNX file, or None if the preset has none."""
        if RANKER not in self.entry.files:
            return None
        return cached(self.cache, f"graphs/{self.name}-{self.key}-ranker.onnx", self.write_ranker)

    def write_graph(self, precision: str, target: Path) -> None:
        """Joins the network with its weights, past the cache."""
        from salient_sdk.store.join import join

        source = self.file(NETWORK_INT8 if precision == "int8" else NETWORK)
        model = join(source, [*self.trunks().items(), ("", self.file(HEADS))])
        if precision == "fp16":
            from salient_engines.half import to_half

            model = to_half(model)
        target.write_bytes(model.SerializeToString())

    def write_ranker(self, target: Path) -> None:
        """Joins the ranker with its weights, past the cache."""
        from salient_sdk.store.join import join

        target.write_bytes(join(self.file(RANKER), [("", self.file(HEADS))]).SerializeToString())

    def _cache_name(self, precision: str) -> str:
        if precision not in self.precisions:
            raise ModelError(
                f"preset {self.name!r} has no precision {precision!r}; it has {', '.join(self.precisions)}"
            )
        return f"graphs/{self.name}-{self.key}-{precision}"


@dataclass(frozen=True)
class Bundle:
    """A folder with a manifest and one subfolder for each preset."""

    path: Path
    manifest: Manifest

    @property
    def presets(self) -> tuple[str, ...]:
        return tuple(self.manifest.presets)

    def preset(self, name: str | None = None) -> Preset:
        """The preset of that name, or the bundle's default."""
        name = self.manifest.default if name is None else name
        if name not in self.presets:
            raise ModelError(f"there is no preset {name!r}; this bundle has {', '.join(self.presets)}")
        entries = self.manifest.presets
        without_trunk = tuple(other for other, entry in entries.items() if not entry.trunks)
        return Preset(name, self.path / name, entries[name], home(), without_trunk)


def open_bundle(path: str | os.PathLike[str] | None = None) -> Bundle:
    """Reads the bundle in the folder `path`, or the shipped one."""
    folder = SHIPPED if path is None else Path(path).expanduser().absolute()
    return Bundle(folder, read_manifest(folder))


def _machine_key() -> str:
    """An optimised graph holds kernels and weight layouts chosen for one runtime and instruction set."""
    import platform

    import numpy as np

    from salient_engines.runtime import load_runtime

    onnxruntime = load_runtime()
    features = np.show_config(mode="dicts")["SIMD Extensions"]
    return _short_hash([onnxruntime.get_build_info(), onnxruntime.__version__, platform.machine(), features])


def _short_hash(parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]
