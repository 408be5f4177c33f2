"""Every error that a user can cause."""

from collections.abc import Iterator
from contextlib import contextmanager


class SalientError(Exception):
    """Base class. The message names the cause and, where there is one, the fix."""


class ImageError(SalientError):
    """An image, video or frame cannot be read."""


class ModelError(SalientError):
    """A bundle or its weights cannot be found, fetched or used."""


class DeviceError(SalientError):
    """The device that was asked for cannot be used."""


class TooLargeError(ImageError):
    """An image is past the pixel limit."""


class OutOfMemoryError(TooLargeError):
    """One image of many does not fit in memory."""


def install(extra: str) -> str:
    """The command that adds an extra to the installed package, from any folder."""
    return f'pip install "salient-sdk[{extra}]"'


@contextmanager
def needs(remedy: str) -> Iterator[None]:
    """Around the import of what is optional: its absence becomes an error that says what to do."""
    try:
        yield
    except ImportError as error:
        raise SalientError(f"cannot import {error.name}; {remedy}") from error
