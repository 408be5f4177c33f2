import sys

import numpy as np
import pytest

from salient_sdk.errors import ImageError, SalientError
from salient_sdk.images import load_image
from salient_sdk.results import Scene, build_scene, rle
from salient_sdk.results.patch import Patch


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
        ({"width": 10**9}, "its size"),
        ({"objects": [{}]}, "no 'box'"),
        ({"salient_mask": {"size": [120, 160], "counts": "~" * 40}}, "Not a saved scene"),
    ],
)
def test_bad_json(scene, change, message):
    with pytest.raises(SalientError, match=message):
        Scene.from_dict(scene.to_dict() | change)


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
