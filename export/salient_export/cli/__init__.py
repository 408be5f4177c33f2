"""The `salient-export` command. Each subcommand imports heavy libraries only when it runs."""

import sys

import typer

from salient_export.cli.bundle import bundle
from salient_export.cli.evaluate import evaluate
from salient_export.cli.labels import labels
from salient_export.cli.train import train
from salient_sdk.cli.terminal import report
from salient_sdk.errors import SalientError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback()
def salient_export() -> None:
    """Make labels, train, export and evaluate."""


app.command()(labels)
app.command()(train)
app.command()(bundle)
app.command("eval")(evaluate)


def main() -> None:
    """Runs the command line. An error that the user can mend is one line and exit status 1."""
    try:
        app()
    except ModuleNotFoundError as error:
        report(SalientError(f"{error}. This command needs: pip install 'salient-sdk[export]'"))
        sys.exit(1)
    except (SalientError, OSError) as error:
        report(error)
        sys.exit(1)
