"""From a training run to a bundle: tracing, folding, INT8 calibration and the parity check."""

from salient_export.exporting.bundling import add_preset

__all__ = ["add_preset"]
