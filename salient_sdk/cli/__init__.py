"""The `salient` command. Each subcommand has a module, which imports heavy libraries only when it runs."""

import sys

import typer

from salient_sdk.cli.terminal import report
from salient_sdk.errors import SalientError

# Plain help: importing Rich to draw boxes would double the time of `salient --help`.
app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback()
def salient() -> None:
    """What people will look at in an image, and in what order."""


def main() -> None:
    """Runs the command line. Typer itself ends quietly on Ctrl-C and on a closed pipe."""
    try:
        app()
    except (SalientError, OSError) as error:
        report(error)
        sys.exit(1)
