"""From a training run to a bundle: tracing, folding, INT8 calibration and the parity check."""

from salient_export.exporting.bundling import add_preset
from salient_export.exporting.weights import load_bundle_weights

__all__ = ["add_preset", "load_bundle_weights"]
