"""The `salient` command. Each subcommand has a module, which imports heavy libraries only when it runs."""

import sys

from salient_sdk.cli import bench, crop, cutout, doctor, engine, infer, models, ros, serve
from salient_sdk.cli.application import new_app, run_app
from salient_sdk.cli.startup import hurry

app = new_app("What people will look at in an image, and in what order.")
for command in (infer.infer, crop.crop, cutout.cutout, serve.serve, bench.bench, doctor.doctor, ros.ros_bag):
    app.command()(command)
app.command(context_settings={"ignore_unknown_options": True})(ros.ros_node)
app.add_typer(models.app, name="models")
app.add_typer(engine.app, name="engine")


def main() -> None:
    hurry(app, sys.argv[1:])
    run_app(app, "salient")
