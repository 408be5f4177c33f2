"""What holds for any image and any prediction, even one of noise."""

import json
import pickle

import cv2
import numpy as np
import pytest

from salient_sdk.images import load_image
from salient_sdk.options import Options
from salient_sdk.prediction import Instance, Prediction
from salient_sdk.results import Scene, build_scene

SIZES = [(1, 1), (2, 3), (8, 4000), (4000, 8), (31, 17), (64, 48), (333, 517), (6000, 170)]


def random_case(size, seed):
    random = np.random.default_rng([seed, *size])
    rows, columns = random.integers(4, 60, 2)

    def grid(scale=1):
        coarse = random.normal(-1, 4, random.integers(2, 12, 2)).astype(np.float32)
        return cv2.resize(coarse, (columns * scale, rows * scale))

    instances = tuple(
        Instance(
            tuple(np.sort(random.uniform(-0.1, 1.1, (2, 2)), axis=0).ravel()),
            grid(),
            ["cup", "dog", None][index % 3],
            random.random(),
            1 / (index + 1),
            index % 2 == 0,
        )
        for index in range(8)
    )
    image = cv2.resize(
        random.integers(0, 256, (9, 9, 3), dtype=np.uint8), size, interpolation=cv2.INTER_NEAREST
    )
    regions = np.stack([grid(), grid(), grid()])
    return load_image(image), Prediction(instances, grid(2), np.clip(grid() / 9, 0, 1), regions, grid())


@pytest.fixture(
    params=[(size, seed) for size in SIZES for seed in range(1 if size[0] == 6000 else 4)], ids=str
)
def case(request):
    return random_case(*request.param)


def test_objects(case):
    picture, _ = case
    ranking = build_scene(*case, Options(top_k=None)).ranking
    assert [obj.rank for obj in ranking] == list(range(1, len(ranking) + 1))
    cover = np.zeros((picture.height, picture.width), int)
    for obj in ranking:
        mask, (x0, y0, x1, y1) = obj.mask, obj.box
        assert 0 <= x0 < x1 <= picture.width and 0 <= y0 < y1 <= picture.height
        assert mask.dtype == bool and mask[y0:y1, x0:x1].sum() == mask.sum() == obj.area > 0
        assert mask[obj.anchor[1], obj.anchor[0]]
        assert obj.centroid == pytest.approx(np.argwhere(mask).mean(axis=0)[::-1])
        assert all(len(polygon) >= 3 and mask[polygon[:, 1], polygon[:, 0]].all() for polygon in obj.polygons)
        cover += mask
    assert cover.max() <= 1


def test_filters_change_no_mask(case):
    everything = {obj.score: obj for obj in build_scene(*case, Options(top_k=None)).ranking}
    for options in ({"top_k": 2}, {"labels": {"dog", None}}, {"min_confidence": 0.5}):
        for obj in reversed(build_scene(*case, Options(**options)).ranking):
            assert obj.rle == everything[obj.score].rle


def test_maps(case):
    scene = build_scene(*case)
    seg = scene.segmentation
    maps = (seg.probability, seg.attention, seg.mask, seg.regions, scene.ranking.rank_map)
    assert {values.shape for values in maps} == {(scene.height, scene.width)}
    assert [values.dtype for values in maps] == [np.float32, np.float32, bool, np.uint8, np.uint8]
    assert all(0 <= values.min() <= values.max() <= 1 for values in maps[:2])
    assert seg.regions.max() <= 2
    assert (seg.probability[seg.mask] >= 0.5).all() and (seg.probability[~seg.mask] <= 0.5).all()


def test_json_and_pickle_round_trip(case):
    scene = build_scene(*case)
    data = json.loads(json.dumps(scene.to_dict(), allow_nan=False))
    assert data == scene.to_dict()
    for copy in (Scene.from_dict(data), pickle.loads(pickle.dumps(scene))):
        assert copy.to_dict() == data
        np.testing.assert_array_equal(copy.ranking.rank_map, scene.ranking.rank_map)
        np.testing.assert_array_equal(copy.segmentation.mask, scene.segmentation.mask)
        np.testing.assert_array_equal(copy.segmentation.regions, scene.segmentation.regions)


def test_apps(case):
    scene = build_scene(*case)
    for aspect in (1e-3, 9 / 16, 1, 3, 1e3):
        x0, y0, x1, y1 = scene.crop(aspect)
        assert 0 <= x0 < x1 <= scene.width and 0 <= y0 < y1 <= scene.height
        assert x1 - x0 == scene.width or y1 - y0 == scene.height
        assert abs(x1 - x0 - aspect * (y1 - y0)) <= max(aspect, 1)
        x0, y0, x1, y1 = scene.crop(aspect, zoom=True)
        assert 0 <= x0 < x1 <= scene.width and 0 <= y0 < y1 <= scene.height
        assert abs(x1 - x0 - aspect * (y1 - y0)) <= 2 * max(aspect, 1)
    assert all(0 <= share <= 1 for share in scene.focal_point)
    assert scene.thumbnail((30, 20)).size == (30, 20)
    assert scene.cutout().size == (scene.width, scene.height)
    assert all(obj.cutout(trim=True).getchannel("A").getbbox() for obj in scene.ranking)
    assert max(scene.plot().size) == max(scene.width, scene.height, 320)
    assert max(scene.plot(max_side=100).size) == 100
