"""The comparison must pass what half precision does to the shipped model, and nothing worse."""

import numpy as np
import pytest

from salient_engines import CpuEngine
from salient_sdk.decoding.outputs import PER_OBJECT
from salient_sdk.devices.agreement import TOLERANCE, relative_errors, sample_feeds
from salient_sdk.store import open_bundle


@pytest.fixture(scope="module")
def outputs(model):
    preset = open_bundle().preset()
    return CpuEngine(preset.graph("fp32")).run(sample_feeds(preset))


def refused(expected, actual):
    return {name for name, error in relative_errors(expected, actual).items() if error > TOLERANCE}


def test_rounded_and_reordered_proposals_pass(outputs):
    actual = {name: value.astype(np.float16).astype(value.dtype) for name, value in outputs.items()}
    weakest = outputs["confidence"][0].argmin()
    for name in outputs.keys() & set(PER_OBJECT):
        actual[name][0, weakest] = 0
        actual[name] = actual[name][:, ::-1]
    assert refused(outputs, actual) == set()


@pytest.mark.parametrize("name", ["masks", "saliency", "attention", "features", "embeddings"])
@pytest.mark.parametrize(
    "fault",
    [
        np.zeros_like,
        lambda x: np.flip(x, -1),
        lambda x: np.where(x == x.max(), np.inf, x),
        lambda x: x[..., 1:],
    ],
    ids=["blank", "mirrored", "overflow", "shape"],
)
def test_faults_are_found_in_the_output_that_has_them(outputs, name, fault):
    assert refused(outputs, {**outputs, name: fault(outputs[name])}) == {name}


def test_faces_are_compared_by_confidence_since_the_sample_has_none():
    faces = np.random.default_rng(0).random((1, 24, 5), np.float32) * np.float32([1, 1, 1, 1, 0.02])
    assert refused({"faces": faces}, {"faces": faces[:, ::-1]}) == set()
    assert refused({"faces": faces}, {"faces": faces + np.float32([0, 0, 0, 0, 0.5])}) == {"faces"}


def test_wrong_classes_moved_boxes_and_missing_outputs_are_found(outputs):
    assert refused(outputs, {**outputs, "classes": outputs["classes"] + 1}) == {"classes"}
    assert "boxes" in refused(outputs, {**outputs, "boxes": outputs["boxes"] * 0.5})
    # A box that moved less may land on a neighbour's, and then the other outputs differ.
    assert refused(outputs, {**outputs, "boxes": outputs["boxes"] * 0.8})
    assert refused(outputs, {}) == set(outputs)
