"""Reads the fixation table: one row for each fixation."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from salient_export.data.errors import DataError
from salient_export.data.files import ImageFolder, loosely
from salient_export.data.sample import Fixations, Sample
from salient_export.data.table import Table, read_table

# After our own names come common ones, and those of EyeLink's and Tobii's fixation reports.
COLUMNS = {
    "image": "image imagename imageid imagefile filename stimulus presentedmedianame medianame file",
    "observer": "observer observerid participant participantid participantname subject subjectid "
    "recordingsessionlabel",
    "order": "order fixationindex fixationnumber fixindex currentfixindex eyemovementtypeindex",
    "x": "x xpx fixationx fixationxpx fixx currentfixx fixationpointx",
    "y": "y ypx fixationy fixationypx fixy currentfixy fixationpointy",
    "onset_ms": "onsetms onset currentfixstart",
    "onset_s": "onsets",
    "duration_ms": "durationms duration fixationduration fixationdurationms currentfixduration "
    "gazeeventduration gazeeventdurationms",
    "duration_s": "durations fixationdurations",
}
LIMITS = dict.fromkeys(("x", "y", "duration_ms", "duration_s"), 100_000.0) | dict.fromkeys(
    ("order", "onset_ms", "onset_s"), np.inf
)
"""No image is that wide and no fixation that long, but a count or a clock may run on through a recording."""
LATEST_FIRST_MS = 2000
MOST_OUTSIDE = 0.25
"""Observers do glance past an image's edge, but a larger share means that the coordinates are not its own."""


def read_fixation_table(path: Path, images: ImageFolder) -> dict[str, Fixations]:
    """The fixations of each image that has some, by the image's name."""
    table = read_table(path, {name: text.split() for name, text in COLUMNS.items()}, ("image", "x", "y"))
    values = table.numbers(LIMITS)
    values = {name: column for name, column in values.items() if not np.isnan(column).all()}
    if not values.keys() >= {"x", "y"}:
        raise DataError(f"{path} holds no fixations.")
    xy = np.stack([values["x"], values["y"]], axis=1)
    if np.nanpercentile(xy, 90) <= 1:
        raise DataError(f"{path}: x and y look like shares of the image. Expected pixels.")
    onsets, durations = (_milliseconds(path, values, name) for name in ("onset", "duration"))
    order = values.get("order", onsets)
    observers = _observers(table)

    found = {}
    for name, rows in _rows_by_image(table, images, np.isfinite(xy.sum(axis=1))).items():
        observer = onset = None
        if observers is not None:
            rows, observer = _in_sequence(table, rows, observers, order, xy)
            if durations is not None:
                onset = _onsets(durations[rows], observer)
        if onsets is not None:
            onset = onsets[rows].astype(np.float32)
        found[name] = Fixations(xy[rows].astype(np.float32), observer, onset)
    firsts = [one.onset_ms.min() for one in found.values() if one.onset_ms is not None]
    if firsts and np.median(firsts) > LATEST_FIRST_MS:
        raise DataError(
            f"{path}: the onsets look like a recording's clock. Count them from each image's start."
        )
    return keep_inside(found, images, path)


def keep_inside(found: dict[str, Fixations], images: ImageFolder, path: Path) -> dict[str, Fixations]:
    """Drops the fixations that miss their image, and the images that are left with none."""
    tracked = sum(len(fixations.xy) for fixations in found.values())
    found = {name: _inside(fixations, images.samples[name]) for name, fixations in found.items()}
    outside = tracked - sum(len(fixations.xy) for fixations in found.values())
    if outside > MOST_OUTSIDE * tracked:
        raise DataError(
            f"{path}: {outside} of {tracked} fixations lie outside their images. "
            "Expected pixels of the image file from its top left corner, not of the screen."
        )
    return {name: fixations for name, fixations in found.items() if len(fixations.xy)}


def _inside(fixations: Fixations, sample: Sample) -> Fixations:
    xy, observer, onset_ms = fixations.xy, fixations.observer, fixations.onset_ms
    keep = ((xy >= 0) & (xy < (sample.width, sample.height))).all(axis=1)
    return Fixations(
        xy[keep],
        None if observer is None else np.unique(observer[keep], return_inverse=True)[1].astype(np.int32),
        None if onset_ms is None else onset_ms[keep],
    )


def _observers(table: Table) -> NDArray[np.str_] | None:
    """Each row's observer, under one spelling however the name was typed or saved."""
    cells = table.columns.get("observer", [])
    names = {cell: loosely(" ".join(cell.split())) for cell in set(cells)}
    return np.array([names[cell] for cell in cells]) if any(names) else None


def _milliseconds(
    path: Path, values: dict[str, NDArray[np.float64]], name: str
) -> NDArray[np.float64] | None:
    if f"{name}_ms" not in values:
        return values[f"{name}_s"] * 1000 if f"{name}_s" in values else None
    if 0 < np.nanmax(values[f"{name}_ms"]) < 20:
        raise DataError(f"{path}: the {name}s look like seconds. If they are, call the column {name}_s.")
    return values[f"{name}_ms"]


def _rows_by_image(
    table: Table, images: ImageFolder, tracked: NDArray[np.bool_]
) -> dict[str, NDArray[np.intp]]:
    by_spelling: dict[str, list[int]] = {}
    for row in np.flatnonzero(tracked).tolist():
        by_spelling.setdefault(table.columns["image"][row], []).append(row)
    by_image: dict[str, list[int]] = {}
    for spelling, rows in by_spelling.items():
        by_image.setdefault(images.find(spelling, table.place(rows[0])).id, []).extend(rows)
    return {name: np.sort(rows) for name, rows in by_image.items()}


def _in_sequence(
    table: Table,
    rows: NDArray[np.intp],
    observers: NDArray[np.str_],
    order: NDArray[np.float64] | None,
    xy: NDArray[np.float64],
) -> tuple[NDArray[np.intp], NDArray[np.int32]]:
    """One image's rows by observer and then by time, and the number of each row's observer."""
    step = rows.astype(float) if order is None else order[rows]
    for name, empty in (("observer", observers[rows] == ""), ("order", np.isnan(step))):
        if empty.any():
            raise DataError(f"{table.place(rows[empty][0])} has no {name}. Fill it in on every row.")
    observer = np.unique(observers[rows], return_inverse=True)[1]
    by_time = np.lexsort((step, observer))
    rows, observer, step = rows[by_time], observer[by_time], step[by_time]
    # Trackers that export every gaze sample repeat the fixation on each of its rows.
    repeated = np.r_[False, (np.diff(observer) == 0) & (np.diff(step) == 0)]
    clash = repeated & np.r_[False, np.diff(xy[rows], axis=0).any(axis=1)]
    if clash.any():
        raise DataError(
            f"{table.place(rows[clash][0])}: this observer has another fixation at the same place in the "
            "order. Give each viewing of an image an observer name of its own."
        )
    return rows[~repeated], observer[~repeated].astype(np.int32)


def _onsets(durations: NDArray[np.float64], observer: NDArray[np.int32]) -> NDArray[np.float32]:
    durations = np.nan_to_num(durations)
    starts = np.cumsum(durations) - durations
    return (starts - starts[np.searchsorted(observer, observer)]).astype(np.float32)
