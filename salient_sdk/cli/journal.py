"""The record of what was written into an output folder, and from what."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from salient_sdk.errors import SalientError

JOURNAL = ".salient-journal"


class Origin(NamedTuple):
    """What a result was made from. Each field is a hash, so a folder that is published gives no path away.

    Attributes:
        place: The input's real path.
        stamp: Its size and times, which spare reading it again while they stay the same.
        content: Its bytes.
        settings: Everything else that the result depends on.
    """

    place: str
    stamp: str
    content: str
    settings: str


class Entry(NamedTuple):
    """One result: where it came from, the checksum of the bytes that we wrote, and what its input had lost."""

    origin: Origin
    checksum: str
    losses: Sequence[str]


class Journal:
    """The entry of each file that we wrote under `folder`. Version 0.1 kept only names: those have None.

    Lines are only ever appended, so a kill can tear the last one and no other.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.entries: dict[Path, Entry | None] = {}
        with suppress(OSError), (self.folder / JOURNAL).open("rb") as lines:
            for line in lines:
                with suppress(ValueError, TypeError, LookupError, AttributeError):
                    self._take(json.loads(line))

    def record(self, checksums: Mapping[Path, str], origin: Origin, losses: Sequence[str]) -> None:
        """Call it before the files get their names, so that none ever exists without its entry."""
        files = {file.relative_to(self.folder).as_posix(): value for file, value in checksums.items()}
        record = {"origin": list(origin), "files": files, "losses": list(losses)}
        try:
            with (self.folder / JOURNAL).open("a", encoding="ascii") as journal:
                journal.write(f"\n{json.dumps(record)}")  # The break comes first, to end a torn line.
        except OSError as error:  # No later image would fare better, so this is not one image's error.
            raise SalientError(f"Cannot write to {self.folder}: {error.strerror}") from error
        self._take(record)

    def _take(self, record: list | dict) -> None:
        if isinstance(record, list):
            self.entries.update({self.folder / name: None for name in record[1:]})
        else:
            origin = Origin(*record["origin"])
            for name, checksum in record["files"].items():
                self.entries[self.folder / name] = Entry(origin, checksum, record["losses"])
