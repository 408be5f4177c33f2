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
_GROUPED = re.compile(r"[-+]?([1-9]\d{0,2})([.,])\d{3}")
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

    def numbers(self, names: Sequence[str]) -> dict[str, NDArray[np.float64]]:
        """Those of the columns that the table has, as numbers with NaN for an empty cell."""
        present = [name for name in names if name in self.columns]
        cells = {cell: cell.translate(_SPACES) for name in present for cell in set(self.columns[name])}
        mark = _decimal_mark(list(cells.values()))
        values = {cell: _number(text, mark) for cell, text in cells.items()}
        for name in present:
            for row, cell in enumerate(self.columns[name]):
                if values[cell] is None:
                    unclear = mark is None and _GROUPED.fullmatch(cells[cell])
                    cause = "may hold a decimal mark or a thousands separator" if unclear else "is unreadable"
                    raise DataError(
                        f"{self.place(row)}: {name} {cell!r} {cause}. "
                        "Write plain numbers, with one kind of decimal mark and no thousands separator."
                    )
        return {name: np.array([values[cell] for cell in self.columns[name]], float) for name in present}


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


def _decimal_mark(cells: list[str]) -> str | None:
    """The mark that most cells prove to be the decimal one. 1,234 alone proves nothing."""
    votes = {".": 0, ",": 0}
    for cell in cells:
        last = max(cell.rfind("."), cell.rfind(","))
        grouped = _GROUPED.fullmatch(cell)
        # No pixel or millisecond of one viewing is counted in hundreds of thousands.
        if last >= 0 and cell[-1].isdigit() and (not grouped or len(grouped[1]) == 3):
            votes[cell[last]] += 1
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def _number(text: str, mark: str | None) -> float | None:
    if text.lower() in MISSING:
        return np.nan
    whole, _, fraction = text.partition(mark) if mark else (text, "", "")
    if "." in whole or "," in whole:
        if not (mark and _GROUPED.fullmatch(whole)):
            return None
        whole = whole.replace(".", "").replace(",", "")
    try:
        return float(f"{whole}.{fraction}" if fraction else whole)
    except ValueError:
        return None
