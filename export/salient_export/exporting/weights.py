"""A preset's own weights: all that a run trained, which is all that the hub does not have."""

from __future__ import annotations

from collections.abc import Mapping

from torch import Tensor


def compact(weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Large matrices go to half precision. Biases and batch statistics need their range, and are small."""
    return {
        name: value.half() if value.is_floating_point() and value.ndim > 1 and value.numel() > 1024 else value
        for name, value in weights.items()
    }
