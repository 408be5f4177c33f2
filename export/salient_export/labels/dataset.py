"""Labels a whole data set."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from salient_export.data import UNDIVIDED, DataError, Sample, list_splits, read_dataset
from salient_export.data.coco import LABELS_VERSION
from salient_export.data.progress import track
from salient_export.labels import annotate
from salient_export.labels.ranks import check_method
from salient_export.labels.salient_objects import BACKGROUND_CLASSES
from salient_export.labels.staging import require_unused, staged_as
from salient_export.labels.writers import write_assr, write_folder

if TYPE_CHECKING:
    from salient_sdk import Model


@dataclass(frozen=True)
class Settings:
    """What to make.

    Attributes:
        kind: "ranks" (section 5.2.1) or "salient" (eq. 7.1).
        method: Of ranks.
        background: The classes that are never salient.
        filters: Whether to leave out the images that the thesis does.
        layout: "folders", or "assr" for ranks.
    """

    kind: str = "ranks"
    method: str = "DistFixSeq"
    background: tuple[str, ...] = BACKGROUND_CLASSES
    filters: bool = True
    layout: str = "folders"


def fixated_splits(source: Path) -> dict[str, list[Sample]]:
    """The samples of each split that has fixations."""
    splits = {split: read_dataset(source, split) for split in list_splits(source) or ["train"]}
    return {split: samples for split, samples in splits.items() if any(one.fixations for one in samples)}


def label_dataset(source: Path, out: Path, settings: Settings, model: Callable[[], Model]) -> dict[str, Any]:
    """Writes a labelled copy of each split that has fixations, and returns the record kept in `labels.json`.

    `out` appears only when it is complete. `model` is called only if a split has no object masks.
    """
    check_method(settings.method)
    if settings.layout == "assr" and settings.kind != "ranks":
        raise DataError("The ASSR layout holds ranks. Leave out --layout for salient objects.")
    require_unused(out)
    splits = fixated_splits(source)
    if not splits:
        raise DataError(
            f"{source} has no fixations. Expected fixations.csv beside images/, or SALICON's files."
        )

    how = {"method": settings.method} if settings.kind == "ranks" else {"background": settings.background}
    record: dict[str, Any] = {"version": LABELS_VERSION, "kind": settings.kind, **how, "splits": {}}
    with staged_as(out) as staged:
        for split, samples in splits.items():
            kept, record["splits"][split] = _label_split(samples, settings, model)
            if kept and settings.layout == "assr":
                write_assr(kept, staged, "train" if split == UNDIVIDED else split)
            elif kept:
                write_folder(kept, staged if split == UNDIVIDED else staged / split)
        if not staged.exists():
            reasons = {reason for entry in record["splits"].values() for reason in entry["left_out"].values()}
            raise DataError(f"No image is left ({'; '.join(sorted(reasons))}). --no-filters keeps more.")
        (staged / "labels.json").write_text(json.dumps(record, indent=1))
    return record


def _label_split(
    samples: list[Sample], settings: Settings, model: Callable[[], Model]
) -> tuple[list[Sample], dict[str, Any]]:
    drawn = all(sample.annotations is None for sample in samples)
    kept, left_out = [], {}
    for sample in track(samples):
        fixations = sample.fixations
        if fixations is None or (sample.annotations is None and not drawn):
            left_out[sample.id] = "no fixations" if fixations is None else "no object masks"
            continue
        if drawn:
            sample = annotate.with_model_objects(sample, model())
        if settings.kind == "ranks":
            sample = annotate.with_ranks(sample, fixations, settings.method)
            reason = annotate.rank_filter(sample)
        else:
            sample = annotate.with_salience(sample, fixations, settings.background)
            reason = annotate.salience_filter(sample)
        if reason and settings.filters:
            left_out[sample.id] = reason
        else:
            kept.append(sample)
    model_labelled = drawn or any(sample.model_labelled for sample in kept)
    return kept, {
        "images": len(kept),
        "objects": "model-labelled" if model_labelled else "the data set's own",
        "timed": all(sample.fixations.onset_ms is not None for sample in samples if sample.fixations),
        "left_out": left_out,
    }
