from dataclasses import replace

import cv2
import numpy as np
import pytest

from salient_sdk.errors import ModelError, SalientError
from salient_sdk.images import Picture, load_image
from salient_sdk.options import Options
from salient_sdk.prediction import Prediction
from salient_sdk.results import Ranking, Scene, build_scene


def test_object_fields(scene):
    person = scene.ranking[0]
    assert (person.rank, person.label, person.score, person.confidence) == (1, "person", 0.9, 0.5)
    assert (person.box, person.salient, person.track_id) == ((16, 24, 64, 108), True, None)
    assert person.area == pytest.approx(np.pi * 24 * 42, rel=0.02)
    assert person.centroid == pytest.approx((39.5, 65.5), abs=0.3)
    assert person.anchor == pytest.approx((39.5, 65.5), abs=6)
    filled = cv2.fillPoly(np.zeros((120, 160), np.uint8), person.polygons, 1)
    np.testing.assert_array_equal(filled, person.mask)


def test_anchor_of_a_ring_is_on_the_ring(pixels, predict):
    prediction = predict()
    ring = replace(prediction.instances[0], logits=3 - np.abs(prediction.instances[0].logits - 3))
    (obj,) = build_scene(load_image(pixels), Prediction((ring,))).ranking
    assert not obj.mask[round(obj.centroid[1]), round(obj.centroid[0])]
    x, y = obj.anchor
    assert obj.mask[y - 3 : y + 4, x - 3 : x + 4].all()


def test_rank_map_shows_the_first_five(pixels, predict):
    boxes = [(i / 7, 0.3, (i + 1) / 7, 0.7) for i in range(7)]
    ranking = build_scene(load_image(pixels), predict(boxes, [None] * 7), Options(top_k=None)).ranking
    greys = [np.unique(ranking.rank_map[obj.mask]).tolist() for obj in ranking]
    assert greys == [[255], [229], [204], [178], [153], [0], [0]]
    assert isinstance(ranking[1:3], Ranking)
    assert np.unique(ranking[1:3].rank_map).tolist() == [0, 204, 229]


@pytest.mark.parametrize(
    ("options", "labels"),
    [
        ({"top_k": 2}, ["person", None]),
        ({"top_k": 1, "labels": {"cup"}}, ["cup"]),
        ({"labels": "cup"}, ["cup"]),
        ({"labels": [None]}, [None]),
        ({"top_k": 1, "min_confidence": 0.6}, [None]),
        ({"labels": {"dog"}}, []),
    ],
)
def test_filters_come_before_top_k(pixels, predict, options, labels):
    ranking = build_scene(load_image(pixels), predict(), Options(**options)).ranking
    assert [(obj.rank, obj.label) for obj in ranking] == list(enumerate(labels, 1))


@pytest.mark.parametrize("options", [{"top_k": -1}, {"top_k": 2.5}, {"min_confidence": 50}])
def test_bad_filters(pixels, predict, options):
    with pytest.raises(SalientError, match=next(iter(options))):
        build_scene(load_image(pixels), predict(), Options(**options))


def test_an_object_without_a_mask_takes_no_rank(pixels, predict):
    first, *rest = predict().instances
    prediction = Prediction((replace(first, box=(0.8, 0.8, 1, 1)), *rest))
    ranking = build_scene(load_image(pixels), prediction, Options(top_k=2)).ranking
    assert [(obj.rank, obj.label) for obj in ranking] == [(1, None), (2, "cup")]


def test_salient_objects_are_those_of_the_ranking(scene):
    assert list(scene.segmentation.objects) == list(scene.ranking[:2])


def test_nothing_salient(pixels, predict):
    scene = build_scene(load_image(pixels), predict(boxes=()))
    assert not scene.ranking and not scene.segmentation.objects
    assert not scene.segmentation.mask.any() and not scene.ranking.rank_map.any()
    np.testing.assert_allclose(scene.segmentation.probability, 1 / (1 + np.exp(9)), atol=1e-6)


def test_region_restriction(pixels, predict):
    free, restricted = (
        build_scene(load_image(pixels), predict(), Options(restrict_regions=flag)).segmentation
        for flag in (False, True)
    )
    # The made-up logits change level at an attention of 0.2 and 0.6, and inhibit below 0.4.
    assert np.mean(free.regions != np.digitize(free.attention, [0.2, 0.6])) < 0.001
    assert np.mean(restricted.regions != np.digitize(free.attention, [0.4, 0.6])) < 0.001
    assert (free.regions > restricted.regions).sum() > 300


def test_context(pixels):
    things = np.array([[0, 2]], np.uint8)
    prediction = Prediction(things=things, thing_labels=("", "cat", "dog"))
    context = build_scene(load_image(pixels), prediction).segmentation.context
    np.testing.assert_array_equal(context.things, things.repeat(120, 0).repeat(80, 1))
    assert context.thing_labels[2] == "dog"
    with pytest.raises(ModelError, match="no stuff output"):
        _ = context.stuff


@pytest.mark.parametrize("name", ["probability", "mask", "regions", "attention", "context", "objects"])
def test_an_output_that_the_bundle_lacks(pixels, name):
    segmentation = build_scene(load_image(pixels), Prediction()).segmentation
    with pytest.raises(ModelError, match="This bundle has no"):
        getattr(segmentation, name)


def test_a_bundle_of_regions_alone_still_crops_plots_and_saves(pixels, predict):
    scene = build_scene(load_image(pixels), Prediction(regions=predict().regions))
    assert scene.focal_point == pytest.approx((0.25, 0.3), abs=0.02)
    assert scene.plot().size == (320, 240)
    for result in (scene, Scene.from_dict(scene.to_dict())):
        assert result.segmentation.regions.max() == 2
        with pytest.raises(ModelError, match="no objects output"):
            _ = result.ranking


def test_ranks_crops_and_small_pictures_need_no_full_size_pixels(pixels, predict):
    picture = Picture((4000, 3000), pixels, lambda: pytest.fail("decoded in full"))
    scene = build_scene(picture, predict())
    assert scene.ranking[0].box == (400, 600, 1600, 2700)
    assert "person" in repr(scene) and "rank=3" in repr(scene.ranking)
    assert scene.thumbnail((40, 40)).size == (40, 40)


def test_changing_what_a_result_gave_changes_nothing_else(scene, pixels):
    before = scene.to_dict(), scene.cutout().tobytes()
    scene.image[:] = 0
    scene.ranking[0].mask[:] = False
    scene.segmentation.mask[:] = False
    assert (scene.to_dict(), scene.cutout().tobytes()) == before


def test_reranked(scene):
    person, _, cup = scene.ranking
    later = scene.reranked([(cup, 0.8, 7), (person, 0.6, 3)], timestamp=1.5, frame=45)
    for result in (later, Scene.from_dict(later.to_dict())):
        rows = [(obj.rank, obj.label, obj.score, obj.track_id) for obj in result.ranking]
        assert rows == [(1, "cup", 0.8, 7), (2, "person", 0.6, 3)]
        assert (result.timestamp, result.frame) == (1.5, 45)
        np.testing.assert_array_equal(result.ranking.rank_map == 255, cup.mask)
        assert [obj.rank for obj in result.segmentation.objects] == [2]
    assert cup.rank == 3
