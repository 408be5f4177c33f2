"""`salient doctor`: whether this installation works, and how to mend it."""

import typer

from salient_sdk.cli.options import BundleOption, PresetOption
from salient_sdk.cli.terminal import printable


def doctor(preset: PresetOption = None, bundle: BundleOption = None) -> None:
    """Check the installation, and compare each usable engine with the CPU."""
    from salient_sdk.devices.diagnosis import diagnose

    healthy = True
    for status, subject, detail in diagnose(bundle, preset):
        print(f"{status:<6}{subject:<12}{printable(detail)}", flush=True)
        healthy &= status != "fault"
    raise typer.Exit(0 if healthy else 1)
