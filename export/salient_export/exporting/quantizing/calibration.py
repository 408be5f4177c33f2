"""Measures a float graph's activations on real photos."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import onnx
import onnx_ir as ir
from numpy.typing import NDArray

from salient_engines.engine import Feeds
from salient_export.exporting.quantizing.running import running
from salient_export.exporting.rewriting import finish, follower
from salient_sdk.store.join import Loader, fill

Name = str | None
"""A tensor's name, as `onnx_ir` types it."""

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
        low = float(lows[row, 0])
        step = (float(highs[column]) - low) / 255
        return Grid(np.float32(step), np.uint8(round(-low / step)))


def calibrate(
    proto: onnx.ModelProto, weights: Mapping[str, Loader], axes: Mapping[Name, int], feeds: Iterable[Feeds]
) -> dict[Name, Statistics]:
    """The statistics of each tensor named in `axes`, which gives its channel axis."""
    model = ir.from_proto(proto)
    graph, op = model.graph, ir.tape.Tape(model.graph).op
    values = ir.convenience.create_value_mapping(graph)
    probes = {name: values[str(name)] for name in axes}
    # All are found first, since a probe is one more reader of its tensor.
    skips = {name: skip for name, value in probes.items() if (skip := _skip_before_relu(value))}
    for name, skip in skips.items():
        # In relu(x + skip), every x below -skip gives the same result, so no range is spent on those.
        # Capped at 0, or a skip that is itself negative would raise x and widen its range.
        probes[name] = op("Max", [probes[name], op("Neg", [op("Relu", [skip])])])
    graph.outputs.extend([value for value in probes.values() if not value.is_graph_output()])

    statistics = {name: Statistics(axis) for name, axis in axes.items()}
    with running(fill(finish(model), weights)) as engine:
        for feed in feeds:
            tensors = engine.run(feed)
            for name, record in statistics.items():
                record.update(tensors[str(probes[name].name)])
    return statistics


def _skip_before_relu(value: ir.Value) -> ir.Value | None:
    """The other term, if the tensor is read only by relu(value + skip)."""
    add = follower(value, "Add")
    if add is None or follower(add.outputs[0], "Relu") is None:
        return None
    return add.inputs[1] if value is add.inputs[0] else add.inputs[0]
