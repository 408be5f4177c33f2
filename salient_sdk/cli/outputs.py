"""An output folder that a later run can go on with."""

from __future__ import annotations

import hashlib
import json
import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from salient_sdk.cli.inputs import Input
from salient_sdk.cli.journal import Journal
from salient_sdk.files import WriteError, atomic_write


class OutputFolder:
    """Holds the files of each input under its whole name, `a/1.jpg.json` for `a/1.jpg`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.journal = Journal(path)
        self.kept: list[Input] = []
        self._started = time.time()
        self._used: set[Path] = set()

    def update(
        self, item: Input, suffixes: Sequence[str], settings: object, make: Callable[[], Sequence[bytes]]
    ) -> list[Path]:
        """As `update_files`, for contents that fit in memory."""

        def write(files: Sequence[Path]) -> None:
            for file, content in zip(files, make(), strict=True):
                with atomic_write(file) as target:
                    target.write_bytes(content)

        return self.update_files(item, suffixes, settings, write)

    def update_files(
        self, item: Input, suffixes: Sequence[str], settings: object, write: Callable[[Sequence[Path]], None]
    ) -> list[Path]:
        """The files of `item`, one for each suffix. `write` makes each atomically, unless all are current.

        `settings` is everything but the input that the contents depend on.
        """
        names = [f"{item.name}{suffix}" for suffix in suffixes]
        files = [self.journal.folder / name for name in names]
        key = hashlib.sha256(json.dumps([item.version(), settings]).encode()).hexdigest()[:20]
        self._used.add(files[0].parent)
        # A power cut can leave a renamed file empty.
        if all(
            self.journal.keys.get(file) == key and file.exists() and file.stat().st_size for file in files
        ):
            self.kept.append(item)
        else:
            self._clear(files)
            self.journal.record(files, key)
            try:
                write(files)
            except BaseException:
                self._clear(files)
                raise
        return [self.path / name for name in names]

    def sweep(self) -> None:
        """Removes the temporary files of a run that was killed before this one began."""
        for folder in self._used:
            for file in folder.glob(".partial-*"):
                with suppress(OSError):
                    if file.stat().st_mtime < self._started:
                        file.unlink()

    def _clear(self, files: Sequence[Path]) -> None:
        """Old results go first, so that they do not pass for those of an input that now fails."""
        for file in files:
            if os.path.lexists(file) and file not in self.journal.keys:
                raise WriteError(
                    f"{file} exists and was not written by salient. Move it, or choose another -o."
                )
        for file in files:
            file.unlink(missing_ok=True)
