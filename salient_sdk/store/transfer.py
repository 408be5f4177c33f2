"""Takes models elsewhere: to an offline machine, or to another runtime."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from salient_sdk.files import atomic_write
from salient_sdk.store.bundle import Bundle, Preset
from salient_sdk.store.cache import home
from salient_sdk.store.manifest import RANKER, VERSION


def pull_presets(bundle: Bundle, names: Sequence[str] | None = None, cache: Path | None = None) -> None:
    """Fills the `cache` folder, by default `home()`, with the trunks and the graphs that a CPU runs."""
    cache = cache or home()
    for preset in [dataclasses.replace(bundle.preset(name), cache=cache) for name in names or bundle.presets]:
        for file in preset.entry.trunks.values():
            preset.fetch(file, [bundle.path, home()])
        preset.cpu_graph(preset.cpu_precision)
        preset.ranker()


def export_preset(preset: Preset, folder: Path) -> Iterator[Path]:
    """Writes the preset's graphs and a description of them into `folder`, and yields each path."""
    folder.mkdir(parents=True, exist_ok=True)
    for precision in preset.precisions:
        with atomic_write(path := folder / f"{preset.name}-{precision}.onnx") as draft:
            preset.write_graph(precision, draft)
        yield path
    if RANKER in preset.entry.files:
        with atomic_write(path := folder / f"{preset.name}-ranker.onnx") as draft:
            preset.write_ranker(draft)
        yield path
    fields = dataclasses.asdict(preset.entry)
    del fields["files"], fields["recipe"]
    with atomic_write(path := folder / f"{preset.name}.json") as draft:
        draft.write_text(json.dumps({"version": VERSION, **fields}, indent=1) + "\n", encoding="utf-8")
    yield path
