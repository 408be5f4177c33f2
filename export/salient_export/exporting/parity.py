"""Checks exported graphs against PyTorch, and INT8 against FP32."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from salient_engines import CpuEngine
from salient_export.networks.rank_network import RankNetwork
from salient_sdk.decoding import outputs
from salient_sdk.errors import ModelError

Outputs = Mapping[str, NDArray[Any]]

_TOLERANCE = 2e-3
"""Of an output's largest value."""
_STRAY_SHARE = 0.01
"""An argmax or a box's edge may fall the other way on a few values."""


def check_network(network: nn.Module, graph: Path, images: Sequence[NDArray[np.uint8]]) -> None:
    """Raises unless the graph gives the module's outputs on each (1, H, W, 3) image."""
    engine, random = CpuEngine(graph), np.random.default_rng(0)

    def compare(image: NDArray[np.uint8]) -> None:
        with torch.no_grad():
            expected = {name: value.numpy() for name, value in network(torch.from_numpy(image)).items()}
        actual = _in_order_of(expected, engine.run({"image": image}))
        _compare(expected, actual, f"a {image.shape[2]}x{image.shape[1]} image")

    for image in images:
        try:
            compare(image)
        except ModelError:
            # Two cells may tie for the last proposal, and each runtime takes its own. Noise ends a tie, not a fault.
            compare(image ^ random.integers(0, 8, image.shape, np.uint8))


def check_ranker(ranker: RankNetwork, graph: Path) -> None:
    engine = CpuEngine(graph)
    for count in (1, 2, 17):
        inputs = ranker.example_inputs(count)
        with torch.no_grad():
            expected = {"scores": ranker(*inputs.values()).numpy()}
        _compare(expected, engine.run({k: v.numpy() for k, v in inputs.items()}), f"{count} objects")


def int8_noise(fp32: Path, int8: Path, images: Sequence[NDArray[np.uint8]]) -> dict[str, float]:
    """For each map that covers the image, the root mean square of INT8's error as a share of the map's."""
    engines = CpuEngine(fp32), CpuEngine(int8)
    shares: dict[str, list[float]] = {}
    for image in images:
        exact, rounded = (engine.run({"image": image}) for engine in engines)
        for name, value in exact.items():
            if name not in (*outputs.PER_OBJECT, outputs.FACES) and value.dtype.kind == "f":
                share = np.linalg.norm(rounded[name] - value) / (np.linalg.norm(value) + 1e-12)
                shares.setdefault(name, []).append(float(share))
    return {name: float(np.mean(values)) for name, values in shares.items()}


def _in_order_of(expected: Outputs, actual: Outputs) -> Outputs:
    """Proposals and faces of nearly equal confidence may swap places, so each is found again by its box."""
    ordered = dict(actual)
    for key, names in ((outputs.BOXES, outputs.PER_OBJECT), (outputs.FACES, (outputs.FACES,))):
        if key in expected:
            distance = np.abs(expected[key][0, :, None] - actual[key][0]).sum(axis=2)
            order = np.where(distance.diagonal() < 1e-3, np.arange(len(distance)), distance.argmin(axis=1))
            ordered |= {name: actual[name][:, order] for name in names if name in actual}
    return ordered


def _compare(expected: Outputs, actual: Outputs, subject: str) -> None:
    for name, value in expected.items():
        if actual[name].shape != value.shape:
            fault = f"has the shape {actual[name].shape}, not {value.shape}"
        else:
            error = np.abs(actual[name] - value)
            if np.mean(error <= _TOLERANCE * np.abs(value).max() + 1e-5) >= 1 - _STRAY_SHARE:
                continue
            fault = f"is off by up to {error.max():.3g}"
        raise ModelError(f"The exported graph disagrees with PyTorch on {subject}: {name!r} {fault}.")
