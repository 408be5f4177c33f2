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
from salient_sdk.errors import ModelError

Outputs = Mapping[str, NDArray[Any]]

_PER_OBJECT = ("boxes", "confidence", "classes", "embeddings", "masks", "salience")
_TOLERANCE = 2e-3
"""Of an output's largest value."""
_STRAY_SHARE = 0.01
"""An argmax or a box's edge may fall the other way on a few values."""


def check_network(network: nn.Module, graph: Path, images: Sequence[NDArray[np.uint8]]) -> None:
    """Raises unless the graph gives the module's outputs on each (1, H, W, 3) image."""
    engine = CpuEngine(graph)
    for image in images:
        with torch.no_grad():
            expected = {name: value.numpy() for name, value in network(torch.from_numpy(image)).items()}
        actual = _in_order_of(expected, engine.run({"image": image}))
        _compare(expected, actual, f"a {image.shape[2]}x{image.shape[1]} image")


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
            if name not in _PER_OBJECT and value.dtype.kind == "f":
                share = np.linalg.norm(rounded[name] - value) / (np.linalg.norm(value) + 1e-12)
                shares.setdefault(name, []).append(float(share))
    return {name: float(np.mean(values)) for name, values in shares.items()}


def _in_order_of(expected: Outputs, actual: Outputs) -> Outputs:
    """Proposals of nearly equal confidence may swap places, so each is found again by its box."""
    if "boxes" not in expected:
        return actual
    distance = np.abs(expected["boxes"][0, :, None] - actual["boxes"][0]).sum(axis=2)
    stays = distance.diagonal() < 1e-3
    order = np.where(stays, np.arange(len(distance)), distance.argmin(axis=1))
    return {name: value[:, order] if name in _PER_OBJECT else value for name, value in actual.items()}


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
