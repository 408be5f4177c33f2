"""What commands say to a person. Results go to stdout, everything else to stderr."""

from __future__ import annotations

import sys


def printable(text: object) -> str:
    """Spells out newlines, escape codes and undecodable bytes, so that a name cannot drive the terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(text))


def report(problem: object) -> None:
    """Prints an error as one line."""
    print(f"error: {printable(problem)}", file=sys.stderr)
