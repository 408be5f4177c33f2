"""What commands say to a person. Results go to stdout, everything else to stderr."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial


def printable(text: object) -> str:
    """Spells out newlines, escape codes and undecodable bytes, so that a name cannot drive the terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(text))


def report(problem: object) -> None:
    """Prints an error as one line."""
    print(f"error: {printable(problem)}", file=sys.stderr)


def print_text(text: str) -> None:
    """Prints lines that already have their ends, at once, for whoever reads the pipe."""
    print(text, end="", flush=True)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints a plain table. No cell is read as markup, wrapped or cut short."""
    from rich.console import Console
    from rich.table import Table

    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(printable, row))
    Console(markup=False, emoji=False, highlight=False, width=1000).print(table)


@contextmanager
def progress(total: int, *, shown: bool) -> Iterator[Callable[[], object]]:
    """Gives a function that moves a bar on by one."""
    if not shown:
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = (BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False, refresh_per_second=2) as bar:
        yield partial(bar.advance, bar.add_task("", total=total))
