import numpy as np
import pytest

from salient_sdk.errors import SalientError
from salient_sdk.images import load_image
from salient_sdk.results import Scene, build_scene

BOXES = [(0, 0, 160, 120), (0, 0, 40, 120), (37, 33, 42, 38), (120, 90, 160, 120), (9, 9, 9, 30)]


def test_boxes_and_masks_share_the_sum_of_the_attention_map(scene):
    masks = np.zeros((len(BOXES), 120, 160), bool)
    for mask, (x0, y0, x1, y1) in zip(masks, BOXES, strict=True):
        mask[y0:y1, x0:x1] = True
    attention = scene.segmentation.attention
    expected = [attention[mask].sum() / attention.sum() for mask in masks]
    assert expected[:2] == pytest.approx([1, 0.5], abs=0.001)
    for areas in (BOXES, masks, masks * np.uint8(255), list(masks)):
        np.testing.assert_allclose(scene.attention_share(areas), expected, atol=1e-5)


def test_boxes_may_have_fractions_or_leave_the_image(scene):
    left, right = scene.attention_share([(-50, -50, 41.5, 900), (41.5, 0, 900, 120)])
    assert left + right == pytest.approx(1)
    assert left == pytest.approx(scene.attention_share([(0, 0, 41, 120), (0, 0, 42, 120)]).mean())
    assert scene.attention_share([]).shape == (0,)


def test_detections_count_by_their_masks_if_they_have_them(scene):
    pytest.importorskip("supervision")
    detections = scene.to_supervision()
    by_mask = scene.attention_share(detections)
    assert by_mask.tolist() == scene.attention_share([obj.mask for obj in scene.ranking]).tolist()
    detections.mask = None
    assert scene.attention_share(detections)[0] > by_mask[0] > 0.5


@pytest.mark.parametrize(
    ("areas", "message"),
    [
        ((0, 0, 9, 9), "in a list"),
        ([(30, 30, 10, 10)], "x0, y0, x1, y1"),
        ([(0, 0, np.nan, 10)], "x0, y0, x1, y1"),
        ([(0.1, 0.1, 0.5, 0.5)], r"0\.\.1"),
        (np.ones((1, 60, 80), bool), r"\(N, 120, 160\), got \(1, 60, 80\)"),
        ([(0, 0, 9, 9), (0, 0)], "several shapes"),
        ("logo", "got str"),
    ],
)
def test_bad_areas(scene, areas, message):
    with pytest.raises(SalientError, match=message):
        scene.attention_share(areas)


def test_a_loaded_scene_has_no_shares(scene):
    with pytest.raises(SalientError, match="no attention map"):
        Scene.from_dict(scene.to_dict()).attention_share(BOXES)


def test_the_heat_map_is_brightest_where_people_look(predict):
    scene = build_scene(load_image(np.full((120, 160), 100, np.uint8)), predict())
    image = scene.heatmap()
    grey = np.asarray(image.convert("L"))
    assert (image.mode, image.size) == ("RGB", (160, 120))
    assert np.unravel_index(grey.argmax(), grey.shape) == pytest.approx((36, 40), abs=2)
    assert grey[36, 40] > 180 and image.getpixel((159, 119)) == pytest.approx((70, 70, 70), abs=2)
    assert scene.heatmap(max_side=80).size == (80, 60) and scene.image.min() == 100
