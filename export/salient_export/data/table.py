"""Reads named columns from delimited text, as eye trackers and spreadsheets save it."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from salient_export.data.errors import DataError
from salient_export.data.files import read_text

HEADER_LINES = 100
"""How far down the header may stand, below titles and a tracker's notes."""
MISSING = frozenset({"", ".", "-", "na", "n/a", "#n/a", "nan", "null", "none"})
_MARKS = ".,"
_PLAIN_NUMBERS = "Write plain numbers, with one kind of decimal mark and no thousands separator."
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_SPACES = str.maketrans({"\N{MINUS SIGN}": "-"} | dict.fromkeys(" '\u2019\xa0\u2009\u202f"))


@dataclass(frozen=True)
class Table:
    """The cells of the columns that were asked for and found, and each row's line in the file."""

    path: Path
    columns: dict[str, list[str]]
    lines: list[int]

    def place(self, row: int) -> str:
        """Where a row stands, for a message."""
        return f"{self.path}, line {self.lines[row]}"

    def numbers(self, limits: Mapping[str, float]) -> dict[str, NDArray[np.float64]]:
        """Those of the columns that the table has, as numbers with NaN for an empty cell.

        One decimal mark must fit every cell. If both do and they give different numbers, that is an error.

        Args:
            limits: For each column, a size that its numbers cannot have. 318.221 then reads only one way.
        """
        readings = {
            name: {cell: _readings(cell, limit) for cell in dict.fromkeys(self.columns[name])}
            for name, limit in limits.items()
            if name in self.columns
        }
        cells = [(name, cell, found) for name in readings for cell, found in readings[name].items()]
        proofs: dict[str, tuple[str, str]] = {}
        for name, cell, found in cells:
            if not found:
                raise DataError(f"{self._quote(name, cell)} is unreadable. {_PLAIN_NUMBERS}")
            if len(found) == 1:
                proofs.setdefault(next(iter(found)), (name, cell))
        if len(proofs) > 1:
            point, comma = (self._quote(*proofs[mark]) for mark in _MARKS)
            raise DataError(f"{point} has a decimal point, but {comma} has a decimal comma. {_PLAIN_NUMBERS}")
        for name, cell, found in () if proofs else cells:
            if abs(found["."] - found[","]) > 0:
                raise DataError(
                    f"{self._quote(name, cell)} may hold a decimal mark or a thousands separator. {_PLAIN_NUMBERS}"
                )
        (mark,) = proofs or "."
        return {
            name: np.array([found[cell][mark] for cell in self.columns[name]], float)
            for name, found in readings.items()
        }

    def _quote(self, name: str, cell: str) -> str:
        return f"{self.place(self.columns[name].index(cell))}: {name} {cell!r}"


def read_table(path: Path, aliases: Mapping[str, Sequence[str]], required: Sequence[str]) -> Table:
    """Reads the columns that `aliases` names, whatever their order, case and delimiter.

    Args:
        aliases: For each column, the headings that stand for it, in lower case without punctuation.
            Where a table has several of them, the first counts.
        required: The columns that make a line the header.
    """
    lines = io.StringIO(read_text(path), newline=None).readlines()
    try:
        start, delimiter, header = _find_header(path, lines, aliases, required)
        reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
        places = _places(header, aliases)
        for name, place in places.items():
            if header.count(header[place]) > 1:
                raise DataError(f"{path}, line {start}: two columns are called {name}. Remove one.")
        headings, last = lines[start - 1].strip(), max(places[name] for name in required)
        rows, numbers = [], []
        for row in reader:
            line = start + reader.line_num
            # Files that were joined repeat their header.
            if not "".join(row).strip() or lines[line - 1].strip().lstrip("\ufeff") == headings:
                continue
            if line == start + 1 and not re.search(r"\d", lines[start]):  # A row of units.
                continue
            if len(row) <= last or "".join(row[len(header) :]).strip():
                raise DataError(
                    f"{path}, line {line} has {len(row)} cells under {len(header)} headings. Remove the "
                    "line if it is a note; with decimal commas, separate the cells by semicolons."
                )
            rows.append(row + [""] * (len(header) - len(row)))
            numbers.append(line)
    except csv.Error as error:
        raise DataError(f"{path}: {error}. Look for a quotation mark that is not closed.") from error
    return Table(path, {name: [row[at].strip() for row in rows] for name, at in places.items()}, numbers)


def _find_header(
    path: Path, lines: list[str], aliases: Mapping[str, Sequence[str]], required: Sequence[str]
) -> tuple[int, str, list[str]]:
    closest: dict[str, int] = {}
    for number, line in enumerate(lines[:HEADER_LINES], 1):
        for delimiter in ",;\t| ":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            header = [re.sub(r"[\W_]", "", cell.lower()) for cell in cells]
            places = _places(header, aliases)
            if places.keys() >= set(required):
                return number, delimiter, header
            closest = max(closest, places, key=len)
    lacking = ", ".join(name for name in required if name not in closest)
    raise DataError(f"{path} has no column {lacking}. Expected a text table with {', '.join(required)}.")


def _places(header: list[str], aliases: Mapping[str, Sequence[str]]) -> dict[str, int]:
    found = {name: [header.index(one) for one in names if one in header] for name, names in aliases.items()}
    return {name: places[0] for name, places in found.items() if places}


def _readings(cell: str, limit: float) -> dict[str, float]:
    """The cell's number under each decimal mark that fits it."""
    text = cell.translate(_SPACES)
    found = {mark: number for mark in _MARKS if (number := _number(text, mark)) is not None}
    return {mark: number for mark, number in found.items() if abs(number) < limit} or found


def _number(text: str, mark: str) -> float | None:
    if text.lower() in MISSING:
        return np.nan
    whole, _, fraction = text.partition(mark)
    if "." in whole or "," in whole:
        if not _GROUPED.fullmatch(whole):
            return None
        whole = whole.replace(".", "").replace(",", "")
    try:
        return float(f"{whole}.{fraction}" if fraction else whole)
    except ValueError:
        return None
