"""Measures a float graph's activations on real photos."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray

from salient_engines.engine import Feeds
from salient_export.exporting.editing import Editor
from salient_export.exporting.running import running
from salient_sdk.store.join import Loader, fill

_SAMPLES = 100_000
"""About as many values of one tensor and image enter its histogram."""

# A float's upper 16 bits are its bin, which gives a log scale that needs no range beforehand.
_BIN_VALUES = (np.arange(1 << 16, dtype=np.uint32) << 16).view(np.float32)


class Grid(NamedTuple):
    """A uint8 code stands for `(code - zero) * step`."""

    step: np.float32
    zero: np.uint8


class Statistics:
    """The distribution of one tensor's values, and the mean of each channel along `axis`.

    Attributes:
        rows: The most positions or tokens that it had in one image.
    """

    def __init__(self, axis: int) -> None:
        self.rows = 0
        self._axis = axis
        self._counts = np.zeros(len(_BIN_VALUES), np.float32)
        self._means: list[NDArray[np.float32]] = []

    def update(self, tensor: NDArray[np.float32]) -> None:
        # An odd stride, so that it does not keep landing on the same columns.
        sample = tensor.ravel()[:: tensor.size // _SAMPLES | 1]
        self._counts += np.bincount(sample.view(np.uint32) >> 16, minlength=len(_BIN_VALUES))
        if tensor.size and tensor.ndim > max(self._axis, 0):
            rows = np.moveaxis(tensor, self._axis, -1).reshape(-1, tensor.shape[self._axis])
            self._means.append(rows.mean(axis=0))
            self.rows = max(self.rows, len(rows))

    @property
    def mean(self) -> NDArray[np.float32]:
        return np.mean(self._means, axis=0)

    def grid(self) -> Grid:
        """The grid that gives these values the least squared error."""
        seen = (self._counts > 0) & np.isfinite(_BIN_VALUES)
        values, counts = _BIN_VALUES[seen].astype(np.float64), self._counts[seen]
        shares = np.linspace(0.2, 1.01, 41)
        lows, highs = values.min(initial=0) * shares[:, None], values.max(initial=1e-6) * shares
        # Rounding errs by a twelfth of the squared step, except on zeros; clipping by the overshoot.
        rounding = ((highs - lows) / 255) ** 2 / 12 * counts[values != 0].sum()
        below = np.maximum(lows - values, 0) ** 2 @ counts
        above = np.maximum(values - highs[:, None], 0) ** 2 @ counts
        row, column = np.unravel_index((rounding + below[:, None] + above).argmin(), rounding.shape)
        step = (highs[column] - lows[row, 0]) / 255
        return Grid(np.float32(step), np.uint8(round(-lows[row, 0] / step)))


def calibrate(
    model: onnx.ModelProto, weights: Mapping[str, Loader], axes: Mapping[str, int], feeds: Iterable[Feeds]
) -> dict[str, Statistics]:
    """The statistics of each tensor named in `axes`, which gives its channel axis."""
    editor = Editor(model, weights)
    probes = {name: _part_that_counts(editor, name) for name in axes}
    statistics = {name: Statistics(axis) for name, axis in axes.items()}
    with running(fill(editor.finish(also=probes.values()), weights)) as engine:
        for feed in feeds:
            tensors = engine.run(feed)
            for name, record in statistics.items():
                record.update(tensors[probes[name]])
    return statistics


def _part_that_counts(editor: Editor, name: str) -> str:
    """In relu(x + skip), every x below -skip gives the same result, so no range is spent on those."""
    add = editor.follower(name, "Add")
    if add is None or editor.follower(add.output[0], "Relu") is None:
        return name
    skip = add.input[1] if name == add.input[0] else add.input[0]
    # Capped at 0, or a skip that is itself negative would raise x and widen its range.
    floor = editor.add("Neg", editor.add("Relu", skip))
    return editor.add("Max", name, floor)
