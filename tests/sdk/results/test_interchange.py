import json
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from salient_sdk.errors import ImageError, SalientError
from salient_sdk.images import load_image
from salient_sdk.images.patch import Patch
from salient_sdk.results import Scene, build_scene, rle


def test_rle_by_hand():
    # Down the columns: 1 off, 3 on across the foot of the first, 2 off.
    patch = Patch.pack(np.array([[0, 1], [1, 1]], bool), (0, 0, 2, 2))
    assert rle.encode(patch, (3, 2)) == {"size": [2, 3], "counts": "132"}


@pytest.mark.parametrize("box", [(0, 0, 900, 700), (5, 0, 60, 700), (850, 640, 900, 700), (0, 0, 1, 1)])
@pytest.mark.parametrize("share", [0, 0.001, 0.5, 1])
def test_rle_is_that_of_pycocotools(box, share):
    coco = pytest.importorskip("pycocotools.mask")
    patch = Patch.pack(np.random.default_rng(0).random((box[3] - box[1], box[2] - box[0])) < share, box)
    encoded = rle.encode(patch, (900, 700))
    expected = coco.encode(np.asfortranarray(patch.expand((900, 700))))
    assert encoded == {"size": expected["size"], "counts": expected["counts"].decode()}
    assert rle.decode(encoded, (900, 700), box) == patch


def test_json_holds_each_region_level(scene):
    coco = pytest.importorskip("pycocotools.mask")
    data = scene.to_dict()
    assert (data["schema"], data["source"], data["width"], data["height"]) == (1, None, 160, 120)
    np.testing.assert_array_equal(coco.decode(data["regions"]).argmax(axis=2), scene.segmentation.regions)
    np.testing.assert_array_equal(coco.decode(data["salient_mask"]), scene.segmentation.mask)


def test_a_loaded_scene_says_what_it_lacks(scene):
    loaded = Scene.from_dict(scene.to_dict())
    assert loaded.crop(0.5) == pytest.approx(scene.crop(0.5), abs=3)
    assert loaded._repr_png_() is None
    with pytest.raises(ImageError, match="no pixels"):
        loaded.plot()
    with pytest.raises(SalientError, match="no probability"):
        _ = loaded.segmentation.probability


def test_a_loaded_scene_takes_its_photo_back(scene, pixels):
    loaded = Scene.from_dict(scene.to_dict(), pixels)
    assert loaded.plot() == scene.plot()
    np.testing.assert_array_equal(np.asarray(loaded.cutout())[66, 40], [*pixels[66, 40], 255])
    with pytest.raises(ImageError, match="160x120 image, got 160x60"):
        Scene.from_dict(scene.to_dict(), pixels[:60])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"schema": 2}, "schema 1, got 2. Upgrade"),
        ({"width": 161}, "does not cover"),
        ({"width": 10**9}, "more than max_pixels=200,000,000"),
        ({"width": -1}, "its size"),
        ({"width": "160"}, "width to be a whole number, got '160'"),
        ({"frame": True}, "frame to be a whole number"),
        ({"source": ["a"]}, "source to be a string"),
        ({"timestamp": float("nan")}, "timestamp to be a number"),
        ({"focal_point": [0.5, 7]}, "two numbers in 0..1"),
        ({"faces": [[0, 0, 161, 9]]}, "inside the image"),
        ({"objects": [{}] * 1001}, "at most 1000"),
        ({"objects": "none"}, "a list"),
        ({"regions": []}, "regions do not share out"),
        ({"objects": [{}]}, "no 'box'"),
        ({"salient_mask": {"size": [120, 160], "counts": "~" * 40}}, "Not a saved scene"),
    ],
)
def test_bad_json(scene, change, message):
    with pytest.raises(SalientError, match=message):
        Scene.from_dict(scene.to_dict() | change)


@pytest.mark.parametrize(
    "change",
    [{"label": 5}, {"salient": "no"}, {"rank": 0}, {"score": "1"}, {"confidence": 2}, {"track_id": 1.5}],
)
def test_a_field_of_the_wrong_kind_is_named(scene, change):
    data = scene.to_dict()
    data["objects"][0] |= change
    with pytest.raises(SalientError, match=next(iter(change))):
        Scene.from_dict(data)


def test_a_few_bytes_that_claim_a_huge_image_cost_no_memory(scene):
    size = (14000, 14000)
    empty, dot = (rle.encode(Patch.pack(np.array([[on]]), (0, 0, 1, 1)), size) for on in (False, True))
    full = empty | {"counts": "0" + empty["counts"]}
    row = scene.to_dict()["objects"][0] | {"box": [0, 0, *size], "mask": dot}
    data = scene.to_dict() | {"width": 14000, "height": 14000, "objects": [row] * 20}
    data |= {"salient_mask": full, "regions": [empty, empty, full]}
    tracemalloc.start()
    box = Scene.from_dict(data).crop(1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert box == (0, 0, *size) and peak < 10e6
    with pytest.raises(SalientError, match="max_pixels=1,000"):
        Scene.from_dict(data, max_pixels=1000)
    with pytest.raises(SalientError, match="at most 8"):
        Scene.from_dict(data | {"regions": [empty] * 200 + [full]})


def test_json_of_the_first_release_opens_whole():
    data = json.loads(Path(__file__).with_name("scene-1.json").read_text())
    scene = Scene.from_dict(data)
    assert {key: scene.to_dict()[key] for key in data} == data
    rows = [(obj.label, obj.area, obj.track_id) for obj in scene.ranking]
    assert rows == [("cup", 1691, 7), ("spoon", 272, 8), (None, 500, 9)]
    assert scene.segmentation.mask.sum() == 2934
    assert np.bincount(scene.segmentation.regions.ravel()).tolist() == [5247, 689, 208]
    assert scene.crop(1) == pytest.approx((12, 0, 76, 64), abs=1)
    with pytest.raises(SalientError, match="no faces"):
        _ = scene.faces


def test_coco_results_are_scored_by_pycocotools(scene):
    coco, evaluation = (pytest.importorskip(f"pycocotools.{name}") for name in ("coco", "cocoeval"))
    rows = scene.to_coco(image_id=9)
    assert [(row["category_id"], row["bbox"]) for row in rows[::2]] == [
        (1, [16, 24, 48, 84]),
        (47, [88, 72, 32, 36]),
    ]
    assert [row["category_id"] for row in scene.to_coco(9, {"cup": 3})] == [0, 0, 3]
    truth = coco.COCO()
    truth.dataset = {
        "info": {},
        "images": [{"id": 9, "width": 160, "height": 120}],
        "categories": [{"id": 47}],
        "annotations": [{**rows[2], "id": 1, "iscrowd": 0, "area": scene.ranking[2].area}],
    }
    truth.createIndex()
    run = evaluation.COCOeval(truth, truth.loadRes(rows), "segm")
    run.evaluate()
    run.accumulate()
    run.summarize()
    assert run.stats[0] == pytest.approx(1)


def test_supervision(scene, pixels, predict):
    supervision = pytest.importorskip("supervision")
    detections = scene.to_supervision()
    assert detections.xyxy.tolist() == [list(obj.box) for obj in scene.ranking]
    assert detections.area.tolist() == [obj.area for obj in scene.ranking]
    assert detections["class_name"].tolist() == ["person", "object", "cup"]
    assert detections["rank"].tolist() == [1, 2, 3]
    painted = supervision.MaskAnnotator().annotate(pixels.copy(), detections)
    np.testing.assert_array_equal((painted != pixels).any(axis=2), scene.ranking.rank_map > 0)
    tracked = scene.reranked([(scene.ranking[1], 1, 8)], timestamp=0)
    assert tracked.to_supervision().tracker_id.tolist() == [8]
    assert len(build_scene(load_image(pixels), predict(boxes=())).to_supervision()) == 0


def test_supervision_missing(scene, monkeypatch):
    monkeypatch.setitem(sys.modules, "supervision", None)
    with pytest.raises(SalientError, match="pip install supervision"):
        scene.to_supervision()
