"""The record of what was written into an output folder, and from what."""

from __future__ import annotations

import json
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from salient_sdk.errors import SalientError

JOURNAL = ".salient-journal"


class Journal:
    """Maps each file that we wrote under `folder` to a key of its input and options.

    Lines are only ever appended, so a kill can tear the last one and no other.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.keys: dict[Path, str] = {}
        self._lock = threading.Lock()
        with suppress(OSError), (self.folder / JOURNAL).open("rb") as lines:
            for line in lines:
                with suppress(ValueError):
                    key, *names = json.loads(line)
                    self.keys.update({self.folder / name: key for name in names})

    def record(self, files: Iterable[Path], key: str) -> None:
        """Claims `files`. Call it before writing them, so that none ever exists without its record."""
        keys = dict.fromkeys(files, key)
        line = json.dumps([key, *(file.relative_to(self.folder).as_posix() for file in keys)])
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with self._lock, (self.folder / JOURNAL).open("a", encoding="ascii") as journal:
                journal.write(f"\n{line}")  # The break comes first, to end a torn line.
        except OSError as error:  # No later image would fare better, so this is not one image's error.
            raise SalientError(f"Cannot write to {self.folder}: {error.strerror}") from error
        self.keys.update(keys)
