"""The `salient` command. Each subcommand has a module, which imports heavy libraries only when it runs."""

import io
import sys
from contextlib import suppress

import typer

from salient_sdk.cli import bench, crop, cutout, doctor, engine, infer, models, ros
from salient_sdk.cli.terminal import report
from salient_sdk.errors import SalientError

# Plain help: importing Rich to draw boxes would double the time of `salient --help`.
app = typer.Typer(
    help="What people will look at in an image, and in what order.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (infer.infer, crop.crop, cutout.cutout, bench.bench, doctor.doctor, ros.ros_bag):
    app.command()(command)
app.command(context_settings={"ignore_unknown_options": True})(ros.ros_node)
app.add_typer(models.app, name="models")
app.add_typer(engine.app, name="engine")


def main() -> None:
    """Runs the command line. Typer itself ends quietly on Ctrl-C and on a closed pipe."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A name may be in a script that the locale lacks.
    try:
        app(prog_name="salient")
    except (SalientError, OSError) as error:
        report(error)
        with suppress(OSError):  # If stdout is what failed, Python would complain of it again at exit.
            sys.stdout.close()
        sys.exit(1)
