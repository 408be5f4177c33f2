"""Typed access to an object of JSON that may come from anywhere."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any, TypeVar

from salient_sdk.images.geometry import Box, Size

T = TypeVar("T")

NAMES = {int: "a whole number", str: "a string", bool: "true or false"}


class Fields:
    """Each method raises KeyError for a missing key, and ValueError for a value of the wrong kind."""

    def __init__(self, data: object, name: str) -> None:
        if not isinstance(data, Mapping):
            raise _wrong(name, "an object", data)
        self.data = data

    def has(self, key: str) -> bool:
        """Whether a key that must be there is other than null."""
        return self.data[key] is not None

    def get(self, key: str, kind: type[T]) -> T:
        value = self.data[key]
        if kind is int and _is_number(value, Integral):
            value = int(value)
        if not isinstance(value, kind) or (kind is int and isinstance(value, bool)):
            raise _wrong(key, NAMES[kind], value)
        return value

    def optional(self, key: str, kind: type[T]) -> T | None:
        return None if self.data.get(key) is None else self.get(key, kind)

    def number(self, key: str, low: float = -math.inf, high: float = math.inf) -> float:
        value = self.data[key]
        if not (_is_number(value) and low <= value <= high):
            raise _wrong(key, f"a number in {low}..{high}", value)
        return float(value)

    def items(self, key: str, most: int) -> Sequence[Any]:
        values = self.data[key]
        if not isinstance(values, list | tuple) or len(values) > most:
            raise _wrong(key, f"a list of at most {most}", values)
        return values

    def point(self, key: str) -> tuple[float, float]:
        values = self.items(key, 2)
        if len(values) != 2 or not all(_is_number(value) and 0 <= value <= 1 for value in values):
            raise _wrong(key, "two numbers in 0..1", values)
        return float(values[0]), float(values[1])


def as_box(values: Any, size: Size) -> Box:
    if not (isinstance(values, list | tuple) and len(values) == 4 and all(map(_is_number, values))):
        raise _wrong("a box", "four numbers", values)
    x0, y0, x1, y1 = map(int, values)
    if not (0 <= x0 < x1 <= size[0] and 0 <= y0 < y1 <= size[1]):
        raise _wrong("a box", "inside the image", values)
    return x0, y0, x1, y1


def _is_number(value: Any, kind: type = Real) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool) and math.isfinite(value)  # type: ignore[arg-type]


def _wrong(name: str, expected: str, value: object) -> ValueError:
    return ValueError(f"expected {name} to be {expected}, got {reprlib.repr(value)}")
