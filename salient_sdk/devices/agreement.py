"""Compares an engine with the FP32 graph on the CPU, on a real photo.

sample.jpg is examples/images/coffee.jpg at a smaller size (Rachel Michetti, CC0).
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from salient_engines import CpuEngine, Engine, EngineError
from salient_engines.engine import Feeds, Tensors
from salient_sdk.decoding import outputs as names
from salient_sdk.store.cache import cached

if TYPE_CHECKING:
    from salient_sdk.store import Preset

SAMPLE = Path(__file__).with_name("sample.jpg")
TOLERANCE = 0.1
"""The relative error that an output may have: far above FP16's rounding, far below a fault."""
_LOGITS = {names.MASKS, names.SALIENCY, names.REGIONS, names.RESTRICTION}
_PROPOSALS_COMPARED = 3


class DisagreementError(EngineError):
    """The engine runs, but its answer is wrong."""


def require_agreement(preset: Preset, engine: Engine) -> None:
    name, error = worst_error(preset, engine)
    if error > TOLERANCE:
        raise DisagreementError(
            f"It disagrees with the CPU on a sample photo: the output {name!r} is off by {error:.0%}. "
            "Try precision='fp32', and run `salient doctor`."
        )


def worst_error(preset: Preset, engine: Engine) -> tuple[str, float]:
    """The output on which `engine` is furthest from the reference, and its relative error."""
    feeds = sample_feeds(preset)
    errors = relative_errors(_reference(preset, feeds), engine.run(feeds))
    return max(errors.items(), key=lambda item: item[1])


def sample_feeds(preset: Preset) -> Feeds:
    from salient_sdk.images import load_image
    from salient_sdk.preprocess import network_input

    return {"image": network_input(load_image(SAMPLE).pixels, preset.pixels)}


def relative_errors(expected: Tensors, actual: Tensors) -> dict[str, float]:
    """Each output's error: infinite if it is missing, of another shape, or not finite.

    Rounding reorders proposals and swaps the weakest for others. So the most confident ones are matched by
    their boxes, and their median error counts.
    """
    broken = [
        name
        for name, value in expected.items()
        if name not in actual or actual[name].shape != value.shape or not np.isfinite(actual[name]).all()
    ]
    if broken:
        return dict.fromkeys(broken, np.inf)
    pairs = []
    if names.BOXES in expected:
        for own in np.argsort(-expected[names.CONFIDENCE][0], kind="stable")[:_PROPOSALS_COMPARED]:
            distance = np.abs(actual[names.BOXES][0] - expected[names.BOXES][0, own]).sum(axis=1)
            pairs.append((own, distance.argmin()))
    return {
        name: float(np.median([_error(name, value[0, own], actual[name][0, other]) for own, other in pairs]))
        if name in names.PER_OBJECT
        else _error(name, value, actual[name])
        for name, value in expected.items()
    }


def _error(name: str, expected: NDArray[Any], actual: NDArray[Any]) -> float:
    if expected.dtype.kind != "f":
        return float(np.mean(expected != actual))
    if name == names.FACES:  # The sample shows none, so which cells come first is chance.
        expected, actual = expected[..., 4], actual[..., 4]
    if name in _LOGITS:  # As probabilities: how far a logit lies below zero changes no result.
        expected, actual = (0.5 + 0.5 * np.tanh(logits / 2) for logits in (expected, actual))
    # The floor keeps noise in an output that is all but zero from counting as an error.
    size = max(float(np.linalg.norm(expected)), 0.5)
    return float(np.linalg.norm(actual - expected)) / size


def _reference(preset: Preset, feeds: Feeds) -> Tensors:
    """Kept in the cache, so that the check at every start costs one call of the GPU."""

    def write(target: Path) -> None:
        outputs: dict[str, Any] = CpuEngine(preset.graph("fp32")).run(feeds)
        np.savez(target, **outputs)

    with np.load(cached(preset.cache, f"references/{preset.name}-{preset.key}.npz", write)) as stored:
        return dict(stored)
