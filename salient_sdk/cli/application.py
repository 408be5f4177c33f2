"""How the `salient` and `salient-export` commands are set up, and how they end."""

import io
import sys
import warnings
from contextlib import suppress

import typer

from salient_sdk.cli.terminal import printable, report
from salient_sdk.errors import SalientError


def new_app(summary: str) -> typer.Typer:
    """Its help is plain: importing Rich to draw boxes would double the time of `--help`."""
    return typer.Typer(
        help=summary,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )


def run_app(app: typer.Typer, name: str) -> None:
    """Turns a user's error into one line and status 1. Typer ends quietly on Ctrl-C and a closed pipe."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A name may be in a script that the locale lacks.
    warnings.formatwarning = lambda message, *_, **__: f"warning: {printable(message)}\n"
    try:
        app(prog_name=name)
    except (SalientError, OSError) as error:
        report(error)
        with suppress(OSError):  # If stdout is what failed, Python would complain of it again at exit.
            sys.stdout.close()
        sys.exit(1)
