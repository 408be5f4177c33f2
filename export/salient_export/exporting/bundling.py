"""Exports a training run as one preset of a bundle."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file
from torch import Tensor

from salient_export.data import DataError
from salient_export.exporting import parity
from salient_export.exporting.folding import fold_batch_norm
from salient_export.exporting.photos import training_photos
from salient_export.exporting.quantizing import quantize
from salient_export.exporting.tracing import trace_network, trace_ranker
from salient_export.exporting.weights import compact
from salient_export.training.run import TrainedModel, load_run, write_tensors
from salient_sdk.errors import ModelError
from salient_sdk.files import atomic_write
from salient_sdk.preprocess import network_input
from salient_sdk.store import Preset, home, open_bundle
from salient_sdk.store.cache import checksum
from salient_sdk.store.manifest import (
    HEADS,
    MANIFEST,
    NETWORK,
    NETWORK_INT8,
    RANKER,
    Manifest,
    PresetEntry,
    read_manifest,
)

Images = Sequence[NDArray[np.uint8]]
Report = Callable[[str], object]

_MAX_INT8_NOISE = 0.25


def add_preset(
    run: Path,
    bundle: Path,
    *,
    default: bool = False,
    data: Path | None = None,
    images: int = 48,
    license: str = "",
    ranker_only: bool = False,
    report: Report = print,
) -> None:
    """Exports `run` into the folder `bundle`, which keeps its other presets and is untouched on a failure.

    Args:
        default: Makes it the default preset even if the bundle has one.
        data: Where to take `images` calibration photos from, if not from the data that the run trained on.
        ranker_only: Keeps the network's graphs that the bundle already has for these same weights.
    """
    if (bundle / MANIFEST).exists():
        read_manifest(bundle)
    model = load_run(run)
    name, pixels = model.recipe.preset, model.recipe.pixels
    data = data or model.data
    if data is None or not data.is_dir():
        raise DataError(f"The photos to calibrate on are not at {data}. Name their folder with --data.")
    photos = training_photos(data, 2 if ranker_only else images + 2, pixels)
    weights = compact(model.weights())
    model.load(weights)  # The graphs are checked against the weights as the bundle stores them.

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, name)
        folder.mkdir()
        write_tensors(folder / HEADS, weights)
        if ranker_only:
            _copy_network(open_bundle(bundle).preset(name), weights, folder)
        else:
            _export_network(model, photos[2:] or photos, folder, report)
        if model.ranker is not None:
            onnx.save(trace_ranker(model.ranker), folder / RANKER)
        report(f"{name}: checking against PyTorch")
        _check(
            model,
            Preset(name, folder, _describe(model, weights, folder, license), home()),
            photos[:2],
            report,
        )
        _publish(folder, _describe(model, weights, folder, license), bundle, default)


def _export_network(model: TrainedModel, photos: Images, folder: Path, report: Report) -> None:
    report(f"{folder.name}: exporting")
    weights = {f"network.{key}": value.numpy for key, value in model.network.state_dict().items()}
    graph = fold_batch_norm(trace_network(model.network, model.recipe.pixels))
    onnx.save(graph, folder / NETWORK)
    report(f"{folder.name}: calibrating INT8 on {len(photos)} training images")
    onnx.save(quantize(graph, weights, ({"image": photo} for photo in photos)), folder / NETWORK_INT8)


def _copy_network(old: Preset, weights: Mapping[str, Tensor], folder: Path) -> None:
    before, now = (
        {key: value for key, value in tensors.items() if key.startswith("network.")}
        for tensors in (load_file(old.file(HEADS)), weights)
    )
    if before.keys() != now.keys() or not all(torch.equal(before[key], now[key]) for key in now):
        raise ModelError(f"The run's network is not the one in {old.folder}. Leave out --ranker-only.")
    for name in old.entry.files.keys() & {NETWORK, NETWORK_INT8}:
        shutil.copyfile(old.file(name), folder / name)


def _describe(model: TrainedModel, weights: Mapping[str, Tensor], folder: Path, license: str) -> PresetEntry:
    graph = onnx.load(folder / NETWORK).graph
    lacking = [value.name for value in graph.input if value.name not in weights]
    trunks = {f"network.{name}.": file for name, file in model.network.hub_files().items()}
    return PresetEntry(
        pixels=model.recipe.pixels,
        outputs=[value.name for value in graph.output],
        files={path.name: checksum(path) for path in sorted(folder.iterdir())},
        trunks={key: file for key, file in trunks.items() if any(name.startswith(key) for name in lacking)},
        labels=list(model.network.labels),
        thing_labels=list(model.network.thing_labels),
        training_data=list(model.datasets),
        license=license,
        recipe=model.recipe.model_dump(mode="json"),
        precision=model.recipe.precision if (folder / NETWORK_INT8).exists() else "fp32",
        decoding=model.recipe.decoding,
    )


def _check(model: TrainedModel, preset: Preset, photos: Images, report: Report) -> None:
    """Joins the files as the runtime will. An INT8 graph that strays far is removed, leaving FP32 to run."""
    joined = {name: preset.folder.with_name(f"{name}.onnx") for name in (*preset.precisions, "ranker")}
    preset.write_graph("fp32", joined["fp32"])
    # With faint noise: on a flat picture proposals tie, and each runtime may break a tie its own way.
    empty = network_input(np.random.default_rng(0).integers(120, 136, (600, 250, 3), np.uint8), preset.pixels)
    parity.check_network(model.network, joined["fp32"], [*photos, empty])
    if model.ranker is not None:
        preset.write_ranker(joined["ranker"])
        parity.check_ranker(model.ranker, joined["ranker"])
    if "int8" in joined:
        preset.write_graph("int8", joined["int8"])
        noise = parity.int8_noise(joined["fp32"], joined["int8"], photos)
        shares = ", ".join(f"{name} {share:.1%}" for name, share in noise.items())
        report(f"{preset.name}: INT8 differs from FP32 in {shares}")
        if not all(share <= _MAX_INT8_NOISE for share in noise.values()):
            (preset.folder / NETWORK_INT8).unlink()
            report(f"{preset.name}: that is too much, so the preset gets no INT8 graph and runs in FP32")


def _publish(folder: Path, entry: PresetEntry, bundle: Path, default: bool) -> None:
    for name in entry.files:
        with atomic_write(bundle / folder.name / name) as draft:
            shutil.copyfile(folder / name, draft)
    for name in {NETWORK_INT8, RANKER} - entry.files.keys():
        (bundle / folder.name / name).unlink(missing_ok=True)
    old = read_manifest(bundle) if (bundle / MANIFEST).exists() else Manifest(folder.name, {})
    manifest = Manifest(folder.name if default else old.default, {**old.presets, folder.name: entry})
    with atomic_write(bundle / MANIFEST) as draft:
        draft.write_text(manifest.to_json(), encoding="utf-8")
