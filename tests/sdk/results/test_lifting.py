import tracemalloc

import cv2
import numpy as np
import pytest

from salient_sdk.images import load_image
from salient_sdk.images.geometry import sample
from salient_sdk.prediction import Instance, Prediction
from salient_sdk.results import build_scene


@pytest.mark.parametrize("size", [(333, 217), (5, 4), (1, 900)])
def test_sampling_a_box_is_resizing_and_cropping(size):
    grid = np.random.default_rng(0).normal(size=(12, 16)).astype(np.float32)
    x0, y0 = size[0] // 3, size[1] // 4
    for box in ((x0, y0, *size), (0, 0, x0 + 1, y0 + 1)):
        expected = cv2.resize(grid, size)[box[1] : box[3], box[0] : box[2]]
        np.testing.assert_allclose(sample(grid, size, box), expected, atol=1e-4)


@pytest.fixture(scope="module")
def flower():
    """A wavy red shape on green of the same brightness, and logits that miss the waves by up to a cell."""
    y, x = np.mgrid[-750:750, -1000:1000].astype(np.float32)
    truth = np.hypot(x, y) < 500 + 14 * np.sin(18 * np.arctan2(y, x))
    noise = np.random.default_rng(0).integers(0, 12, (1500, 2000, 1), dtype=np.uint8)
    image = np.where(truth[..., None], np.uint8([200, 60, 60]), np.uint8([40, 140, 70])) + noise
    logits = cv2.resize((500 - np.hypot(x, y)) / 8, (128, 96)).clip(-9, 9)
    instance = Instance((0.2, 0.1, 0.8, 0.9), logits, None, 1.0, 1.0, True)
    return load_image(image), Prediction((instance,), saliency=logits), truth


def test_masks_of_a_large_photo_follow_its_edges(flower):
    picture, prediction, truth = flower
    scene = build_scene(picture, prediction)
    blurred = cv2.resize(prediction.saliency, (2000, 1500)) > 0
    for mask in (scene.segmentation.mask, scene.segmentation.probability > 0.5, scene.ranking[0].mask):
        assert (mask != truth).sum() < 0.05 * (blurred != truth).sum()


def test_a_large_cutout_leaves_no_rim_of_background(flower):
    picture, prediction, truth = flower
    alpha = np.asarray(build_scene(picture, prediction).cutout())[..., 3]
    rim = cv2.dilate(truth.view(np.uint8), np.ones((21, 21))).view(bool) & ~truth
    assert alpha[rim].mean() < 12
    assert alpha[truth].mean() > 254


def test_an_unsure_map_stays_unsure_on_a_large_photo(flower):
    scene = build_scene(flower[0], Prediction(saliency=np.full((96, 128), -1, np.float32)))
    np.testing.assert_allclose(scene.segmentation.probability, 1 / (1 + np.e), atol=0.005)


def test_a_mask_costs_little_more_memory_than_itself(predict):
    scene = build_scene(load_image(np.zeros((4000, 6000), np.uint8)), predict())
    tracemalloc.start()
    mask = scene.segmentation.mask
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < mask.nbytes + 20e6
