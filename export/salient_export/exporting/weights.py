"""A preset's own weights: all that a run trained, which is all that the hub does not have."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from safetensors.torch import load_file
from torch import Tensor

from salient_sdk.store import open_bundle
from salient_sdk.store.manifest import HEADS


def compact(weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Large matrices go to half precision. Biases and batch statistics need their range, and are small."""
    return {
        name: value.half() if value.is_floating_point() and value.ndim > 1 and value.numel() > 1024 else value
        for name, value in weights.items()
    }


def load_bundle_weights(bundle: Path, preset: str | None = None) -> dict[str, Tensor]:
    """A preset's weights in float32, under a run's keys, so that training can go on from them."""
    weights = load_file(open_bundle(bundle).preset(preset).file(HEADS))
    return {name: value.float() if value.is_floating_point() else value for name, value in weights.items()}
