"""The shipped model through the public API."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

import salient_sdk as salient


@pytest.mark.parametrize("preset", ["fast", "balanced", "accurate"])
def test_each_preset_finds_what_the_samples_show(preset, photo):
    model = salient.Model(preset, "cpu")
    assert (model.preset, model.device, model.precision) == (
        preset,
        "cpu",
        "fp32" if preset == "fast" else "int8",
    )
    scene = model.analyze(photo)
    first, seg = scene.ranking[0], scene.segmentation
    face, flag = (120, 225), (40, 20)
    assert first.label == "person" and first.salient and first.mask[face] and not first.mask[flag]
    assert seg.mask[face] and not seg.mask[flag]
    assert (seg.regions[face], seg.regions[flag]) == (2, 0)
    cup, *others = model.rank_objects(photo.with_name("coffee.jpg"))
    assert cup.label == "cup"
    if preset != "fast":  # It misses more small objects.
        (spoon,) = (obj for obj in others if obj.mask[285, 362])
        # The cup hides most of the handle, and `accurate` leaves the bowl without a name.
        names = {"spoon", None} if preset == "accurate" else {"spoon"}
        assert spoon.label in names and spoon.mask.mean() < 0.06


def test_the_functions_agree_with_analyze(model, photo):
    scene = salient.Model().analyze(photo)
    assert [obj.box for obj in salient.rank_objects(photo)] == [obj.box for obj in scene.ranking]
    seg = salient.segment_salient(photo)
    np.testing.assert_array_equal(seg.probability, scene.segmentation.probability)
    np.testing.assert_array_equal(seg.objects[0].mask, scene.ranking[0].mask)


def test_filters_come_before_top_k_and_change_no_object(model, photo):
    coffee = photo.with_name("coffee.jpg")
    last = next(obj for obj in model.rank_objects(coffee, top_k=None) if obj.label == "spoon")
    (only,) = model.rank_objects(coffee, top_k=1, labels={"spoon"})
    assert (only.rank, only.score, only.box) == (1, last.score, last.box)
    np.testing.assert_array_equal(only.mask, last.mask)


def test_a_misspelt_label_is_named(model, photo):
    with pytest.raises(salient.SalientError, match="Did you mean 'person'"):
        model.rank_objects(photo, labels={"Persons"})


def plain_pictures():
    random = np.random.default_rng(7)
    y, x = np.mgrid[:480, :640]
    yield from (np.full((480, 640, 3), grey, np.uint8) for grey in (0, 128, 255))
    yield random.integers(0, 256, (480, 640, 3), np.uint8)
    yield random.normal(120, 20, (700, 500)).clip(0, 255).astype(np.uint8)
    yield ((x // 40 + y // 40) % 2 * 255).astype(np.uint8)
    yield (x * 255 // 640).astype(np.uint8)


@pytest.mark.parametrize("pixels", list(plain_pictures()))
def test_a_picture_of_nothing_gives_nothing(model, pixels):
    scene = model.analyze(pixels)
    assert len(scene.ranking) == 0 and not scene.segmentation.mask.any()


def test_threads_get_what_serial_calls_get(model, photo):
    images = [Image.open(photo).resize(size) for size in ((300, 400), (512, 512), (640, 360))] * 2
    serial = [model.analyze(image).to_dict() for image in images]
    with ThreadPoolExecutor(4) as pool:
        assert [scene.to_dict() for scene in pool.map(model.analyze, images)] == serial


def first_label(path):
    return salient.rank_objects(path)[0].label


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_forked_workers_inherit_a_model_that_has_run(photo):
    assert first_label(photo) == "person"
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(first_label, [photo] * 2).get(timeout=60) == ["person"] * 2
