"""An output folder that a later run can go on with, and in which no run destroys anything."""

from __future__ import annotations

import json
import os
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import xxhash

from salient_sdk.cli.inputs import Input
from salient_sdk.cli.journal import Journal, Origin
from salient_sdk.errors import SalientError
from salient_sdk.files import DRAFTS, WriteError, draft_path, make_folder, remove_empty, write_errors
from salient_sdk.store.cache import checksum

EARLIER = ".salient-earlier"
"""Takes the results that version 0.1 wrote. It kept no checksums, so any of them may have been retouched."""

Writer = Callable[[Sequence[Path]], Sequence[str] | None]
"""Fills the given files. It may return a message for each part of the input that could not be read."""


def _hash(parts: object) -> str:
    return xxhash.xxh3_128_hexdigest(json.dumps(parts, default=repr).encode())


class OutputFolder:
    """Holds the files of each input under its whole name, `a/1.jpg.json` for `a/1.jpg`.

    A file is replaced only if it still has the bytes that we wrote, and only by the same input's result.
    An input is the same if it is in the same place or has the same content.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.journal = Journal(path)
        self.kept: list[Input] = []
        self.losses: list[str] = []
        self.set_aside: list[Path] = []
        self._started = time.time()
        self._used: set[Path] = set()
        self._made: list[Path] = []
        self._lock = threading.Lock()

    def update(
        self, item: Input, suffixes: Sequence[str], settings: object, make: Callable[[], Sequence[bytes]]
    ) -> list[Path]:
        """As `update_files`, for contents that fit in memory."""

        def write(drafts: Sequence[Path]) -> None:
            for draft, content in zip(drafts, make(), strict=True):
                draft.write_bytes(content)

        return self.update_files(item, suffixes, settings, write)

    def update_files(
        self, item: Input, suffixes: Sequence[str], settings: object, write: Writer
    ) -> list[Path]:
        """The files of `item`, one for each suffix. Unless all are current, `write` fills a draft of each.

        `settings` is everything but the input that the contents depend on. What `write` returns joins
        `losses`, now and on every later run that keeps the files.
        """
        names = [f"{item.name}{suffix}" for suffix in suffixes]
        files = [self.journal.folder / name for name in names]
        self._used.add(files[0].parent)
        place, stamp = map(_hash, item.identity())
        key, content = _hash([str(item.path), settings]), cache(item.checksum)

        def current(file: Path) -> bool:
            entry = self.journal.entries.get(file)
            # A power cut can leave a renamed file empty.
            if not (entry and entry.origin.settings == key and file.is_file() and file.stat().st_size):
                return False
            return entry.origin.stamp == stamp or entry.origin.content == content()

        with write_errors(self.path / names[0]):
            if stale := [file for file in files if not current(file)]:
                self._replace(files, stale, Origin(place, stamp, content(), key), write)
            else:
                self.kept.append(item)
        if entry := self.journal.entries[files[-1]]:
            self.losses += entry.losses
        return [self.path / name for name in names]

    def untouched(self, path: Path) -> bool:
        """Whether a file that `update` named has the bytes that we wrote."""
        return self._ours(self.journal.folder / path.relative_to(self.path))

    def tidy(self) -> None:
        """Removes the folders that this run made in vain, and the drafts of a run that was killed before it."""
        for folder in self._used:
            with suppress(OSError):
                for file in folder.glob(DRAFTS):
                    if file.stat().st_mtime < self._started:
                        file.unlink()
        remove_empty(self._made)

    def _replace(self, files: Sequence[Path], stale: Sequence[Path], origin: Origin, write: Writer) -> None:
        self._open()
        # Old results go first, so that they do not pass for those of an input that now fails.
        self._clear(stale, origin)
        self._made += make_folder(files[0].parent)
        drafts = {file: draft_path(file) for file in files}
        try:
            losses = write(list(drafts.values())) or ()
            checksums = {file: checksum(drafts[file], quick=True) for file in stale}
            with self._lock:
                self._clear(stale, origin)  # Someone may have taken a name in the meantime.
                self.journal.record(checksums, origin, losses)
                for file in stale:
                    os.replace(drafts[file], file)
                    del drafts[file]
        finally:
            for draft in drafts.values():
                with suppress(OSError):
                    draft.unlink()

    def _open(self) -> None:
        """No later image would fare better, so these are not one image's errors."""
        try:
            self._made += make_folder(self.journal.folder)
        except OSError as error:
            raise SalientError(f"Cannot write to {self.path}: {error.strerror}") from error
        if not os.access(self.journal.folder, os.W_OK):
            raise SalientError(f"Cannot write to {self.path}: it is read-only")

    def _clear(self, files: Sequence[Path], origin: Origin) -> None:
        present = [file for file in files if os.path.lexists(file)]
        for file in present:
            if objection := self._objection(file, origin):
                shown = self.path / file.relative_to(self.journal.folder)
                raise WriteError(f"{shown} {objection}. Move it, or choose another -o.")
        for file in present:
            if self.journal.entries[file]:
                file.unlink()
            else:
                make_folder(self._aside(file).parent)
                self.set_aside.append(file.rename(self._aside(file)))

    def _objection(self, file: Path, origin: Origin) -> str | None:
        entry = self.journal.entries.get(file)
        if entry is None:
            earlier = file in self.journal.entries and not os.path.lexists(self._aside(file))
            return None if earlier else "exists and was not written by salient"
        if entry.origin.place != origin.place and entry.origin.content != origin.content:
            return "is the result of another input of the same name"
        return None if self._ours(file) else "was changed after salient wrote it"

    def _ours(self, file: Path) -> bool:
        entry = self.journal.entries.get(file)
        if entry is None or file.is_symlink() or not file.is_file():
            return False
        return not file.stat().st_size or checksum(file, quick=True) == entry.checksum

    def _aside(self, file: Path) -> Path:
        return self.journal.folder / EARLIER / file.relative_to(self.journal.folder)
