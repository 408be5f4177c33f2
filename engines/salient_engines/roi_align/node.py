"""The node's contract.

Inputs are boxes, float32 (M, 4) as x0, y0, x1, y1 in input pixels, then one to four levels (1, C, h, w),
finest first, each of twice the stride before. The output is (M, C, output_size, output_size). Each box reads
one level (Lin et al. 2017, eq. 1), with half-pixel centres (torchvision's `aligned=True`).
"""

from __future__ import annotations

from typing import NamedTuple

DOMAIN = "ai.salient"
OP_TYPE = "MultiLevelRoIAlign"
PLUGIN_VERSION = "1"
PLUGIN_NAMESPACE = "salient"
MAX_LEVELS = 4
CANONICAL_STRIDE = 16


class Settings(NamedTuple):
    """The node's integer attributes."""

    output_size: int
    sampling_ratio: int
    """Samples along each side of an output cell."""
    finest_stride: int
    canonical_size: int = 224
    """The side of the smallest square box that reads stride 16."""

    def attributes(self) -> dict[str, int | str]:
        """Every attribute of the node, with the two by which TensorRT finds the plugin."""
        return {**self._asdict(), "plugin_version": PLUGIN_VERSION, "plugin_namespace": PLUGIN_NAMESPACE}
