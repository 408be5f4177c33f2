"""Labels a folder of photos with the teachers, one file at a time, so that a kill loses one photo's work."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from salient_export.data import UNDIVIDED, DataError, Sample, list_splits, read_dataset
from salient_export.data.model_labels import FOLDER, teachers_of, write_model_labels
from salient_export.data.progress import track
from salient_export.labels.staging import require_unused, staged_as
from salient_export.labels.writers import write_folder
from salient_export.teachers.panel import Panel
from salient_sdk.errors import ImageError


@dataclass
class Tally:
    """Photos that were labelled now and before, and why others could not be."""

    labelled: int = 0
    earlier: int = 0
    failed: list[str] = field(default_factory=list)


def teach(source: Path, out: Path, panel: Callable[[], Panel], limit: int | None = None) -> Tally:
    """Copies the training photos of `source` and their labels to `out`, and adds the teachers' labels.

    A photo that the same teachers, or more, have labelled is passed over. With a `limit`, only so many photos
    are looked at: always the same ones, and spread evenly over the folder.
    """
    samples = read_dataset(source, "train", unlabelled=True)
    if not samples:
        raise DataError(f"{source} has no training photos. Other splits are never model-labelled.")
    folder = out if UNDIVIDED in list_splits(source) else out / "train"
    _copy_once(samples, folder)
    teachers, tally = panel(), Tally()
    chosen = sorted(samples, key=lambda sample: hashlib.sha256(sample.id.encode()).digest())[:limit]
    waiting = [sample for sample in chosen if not teachers_of(folder, sample.id) >= set(teachers.teachers)]
    tally.earlier = len(chosen) - len(waiting)
    for sample in track(waiting):
        try:
            write_model_labels(folder, sample.id, teachers.label(sample.without_model_labels()))
            tally.labelled += 1
        except ImageError as error:
            tally.failed.append(str(error))
    return tally


def _copy_once(samples: list[Sample], folder: Path) -> None:
    if (folder / FOLDER).is_dir():
        if sorted(path.name for path in (folder / "images").iterdir()) != sorted(
            s.image.name for s in samples
        ):
            raise DataError(f"{folder} holds the labels of other photos. Name a new folder.")
        return
    require_unused(folder)
    with staged_as(folder) as staged:
        write_folder([sample.without_model_labels() for sample in samples], staged)
        (staged / FOLDER).mkdir()
