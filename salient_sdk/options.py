"""The options of `Model.analyze`, which every other way to run the model takes too."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from numbers import Integral, Real
from typing import TypedDict

from salient_sdk.errors import ImageError, SalientError


@dataclass(frozen=True)
class Options:
    """What a caller asks of one pass, checked once. `Model.analyze` describes each field."""

    top_k: int | None = 5
    labels: Collection[str | None] | None = None
    min_confidence: float | None = None
    channels: str = "rgb"
    restrict_regions: bool = True

    def __post_init__(self) -> None:
        top_k, least = self.top_k, self.min_confidence
        if top_k is not None and not (isinstance(top_k, Integral) and top_k >= 1):
            raise SalientError(f"Expected top_k to be a whole number from 1 up, or None, got {top_k!r}.")
        if least is not None and not (isinstance(least, Real) and 0 <= float(least) <= 1):
            raise SalientError(f"Expected min_confidence in 0..1, got {least!r}.")
        if self.channels not in ("rgb", "bgr"):
            raise ImageError(f'Expected channels="rgb" or "bgr", got {self.channels!r}.')
        if self.labels is not None:
            # A sorted copy: equal choices compare equal, and the caller's own set may change later.
            names = {self.labels} if isinstance(self.labels, str) else set(self.labels)
            object.__setattr__(self, "labels", tuple(sorted(names, key=str)))


class Keywords(TypedDict, total=False):
    """The fields of `Options` as keyword arguments, for type checkers and editors."""

    top_k: int | None
    labels: Collection[str | None] | None
    min_confidence: float | None
    channels: str
    restrict_regions: bool
