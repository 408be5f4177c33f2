"""What every group of figures has in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

from salient_export.data import Sample
from salient_export.evaluation.outputs import Output

Figures = dict[str, Any]
"""Numbers by name. None stands for a figure that is not defined."""


class Scorer(ABC):
    """Scores the images of one data set that have the labels it needs."""

    @abstractmethod
    def score(self, sample: Sample, output: Output) -> Figures | None:
        """One image's figures, or None if its labels or the output do not allow them."""

    def summary(self, rows: Sequence[Figures]) -> Figures:
        """The data set's figures, from those of its images."""
        return means(rows, rows[0])


def means(rows: Sequence[Figures], names: Iterable[str]) -> Figures:
    """The mean of each figure over the images that define it."""
    defined = {name: [row[name] for row in rows if row[name] is not None] for name in names}
    return {name: fmean(values) if values else None for name, values in defined.items()}


def ratio(rows: Sequence[Figures], part: str, whole: str) -> float | None:
    """The sum of one count over that of another."""
    total = sum(row[whole] for row in rows)
    return sum(row[part] for row in rows) / total if total else None
