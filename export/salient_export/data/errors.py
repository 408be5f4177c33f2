"""The error for data that cannot be used."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from salient_sdk.errors import SalientError


class DataError(SalientError):
    """A data set, or one of its files, cannot be read or written."""


@contextmanager
def reading(place: object, expected: str) -> Iterator[None]:
    """Turns what goes wrong while picking a user's file apart into an error that names the place."""
    try:
        yield
    except KeyError as error:
        raise DataError(f"{place}: {error} is missing. Expected {expected}.") from error
    except OSError as error:
        raise DataError(f"{place}: {error.strerror or error}. Expected {expected}.") from error
    except (
        ValueError,
        TypeError,
        IndexError,
        AttributeError,
        OverflowError,
        RecursionError,
        SyntaxError,
    ) as error:
        raise DataError(f"{place}: {error}. Expected {expected}.") from error
