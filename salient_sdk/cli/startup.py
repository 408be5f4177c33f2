"""Shortens the start of the commands that are often run for a single image."""

import gc
from collections.abc import Sequence

import typer

BRIEF = ("infer", "crop", "cutout")


def hurry(app: typer.Typer, words: Sequence[str]) -> None:
    """Call it first. A command in `BRIEF` must call `settle` before its work."""
    if words and words[0] in BRIEF:
        # Imports make many objects and no garbage, so each collection would search them all in vain.
        gc.disable()
        # Typer reads the signature of every command that it knows.
        app.registered_commands = [
            command
            for command in app.registered_commands
            if getattr(command.callback, "__name__", "") == words[0]
        ]


def settle() -> None:
    """Collects garbage again. What is loaded by now stays, and is not searched, even at exit."""
    if not gc.isenabled():
        gc.freeze()
        gc.enable()
