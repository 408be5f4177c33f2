"""The `salient-export` command. Each subcommand imports heavy libraries only when it runs."""

import sys

from salient_export.cli import bundle, evaluate, labels, train
from salient_sdk.cli.application import new_app, run_app
from salient_sdk.cli.terminal import report
from salient_sdk.errors import SalientError, install

app = new_app("Make labels, train, export and evaluate.")
for command in (labels.labels, train.train, bundle.bundle):
    app.command()(command)
app.command("eval")(evaluate.evaluate)


def main() -> None:
    try:
        run_app(app, "salient-export")
    except ModuleNotFoundError as error:
        report(SalientError(f"{error}. This command needs the export extra: {install('export')}"))
        sys.exit(1)
