"""Lends our pixel limit to Pillow, whose own is process-wide and belongs to the application."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from PIL import Image


class PillowLimit:
    """Keeps the limit at the most that any thread needs. The lock guards the list, and never a decoder."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._needs: list[int] = []
        self._original = self._lent = Image.MAX_IMAGE_PIXELS
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(
                before=self._lock.acquire, after_in_parent=self._lock.release, after_in_child=self._forked
            )

    @contextmanager
    def at_least(self, pixels: int) -> Iterator[None]:
        with self._lock:
            self._needs.append(pixels)
            self._update()
        try:
            yield
        finally:
            with self._lock:
                self._needs.remove(pixels)
                self._update()

    def _update(self) -> None:
        if self._lent != Image.MAX_IMAGE_PIXELS:  # The application has set it since.
            self._original = Image.MAX_IMAGE_PIXELS
        self._lent = Image.MAX_IMAGE_PIXELS = self._original and max([self._original, *self._needs])

    def _forked(self) -> None:
        """The threads that needed more do not exist in a child."""
        self._needs.clear()
        self._update()
        self._lock.release()


pillow_limit = PillowLimit()
