"""Cut-outs of drawn scenes, from logits with the faults that networks make."""

import cv2
import numpy as np
import pytest

from salient_sdk.images import load_image
from salient_sdk.options import Options
from salient_sdk.prediction import Instance, Prediction
from salient_sdk.results import build_scene

RED, BLUE, WALL = (200, 50, 50), (40, 60, 190), (150, 170, 140)


def painted(base, *patches, dtype=np.float32):
    """320x240 of `base`, with (x0, y0, x1, y1, value) on top."""
    array = np.full((240, 320, *np.shape(base)), base, dtype)
    for x0, y0, x1, y1, value in patches:
        array[y0:y1, x0:x1] = value
    return array


def photo(*patches, base=WALL, noise=12):
    grain = np.random.default_rng(0).integers(0, noise + 1, (240, 320, 3))
    return (painted(base, *patches) - grain).astype(np.uint8)


def logits(*patches):
    return cv2.resize(painted(-7, *patches), (80, 60), interpolation=cv2.INTER_AREA)


def alpha(image, saliency):
    return np.asarray(build_scene(load_image(image), Prediction(saliency=saliency)).cutout())[..., 3]


def instance(label, box, *patches, salient=True):
    shares = tuple(np.divide(box, (320, 240, 320, 240)))
    return Instance(shares, logits((*box, 7), *patches), label, 0.9, 0.5, salient)


def first_alpha(image, instances, saliency=None):
    scene = build_scene(load_image(image), Prediction(instances, saliency), Options(top_k=1))
    return np.asarray(scene.ranking[0].cutout())[..., 3]


def test_doubtful_parts_are_kept_or_dropped_whole():
    image = photo((100, 40, 220, 200, RED))
    # The lower half is unsure with a dip below 0, and a ghost at the side has a bump above it.
    saliency = logits(
        (100, 40, 220, 120, 7),
        (100, 120, 220, 200, 0.8),
        (140, 172, 180, 200, -0.6),
        (220, 40, 300, 100, -0.8),
        (220, 60, 248, 80, 0.6),
    )
    result = alpha(image, saliency)
    assert result[44:196, 104:216].min() == 255
    result = result.copy()
    result[36:204, 96:224] = 0
    assert not result.any()


def test_specks_go_and_a_small_sure_subject_stays():
    image = photo((100, 40, 220, 200, RED), (260, 100, 284, 124, RED))
    result = alpha(image, logits((100, 40, 220, 200, 7), (260, 100, 284, 124, 7), (20, 20, 32, 32, 2.5)))
    assert result[112, 272] == 255 and not result[:, :90].any()


def test_a_handle_stays_open_and_a_false_hole_is_filled():
    image = photo((60, 40, 260, 200, RED), (200, 90, 232, 150, WALL))
    result = alpha(image, logits((60, 40, 260, 200, 7), (200, 88, 232, 152, -2.5), (92, 92, 132, 132, -2.5)))
    assert not result[96:144, 206:226].any() and result[80:144, 80:144].min() == 255


def test_a_subject_that_is_all_in_doubt_is_still_cut_out():
    assert alpha(photo(), logits((60, 40, 260, 200, -1), (140, 100, 180, 140, 0.5)))[120, 160] == 255


def test_hairs_finer_than_the_networks_grid_keep_their_opacity():
    truth = np.zeros((1200, 1600), np.float32)
    truth[300:900, 400:1200] = 1
    truth[288:300, 420:1180:12] = truth[288:300, 421:1180:12] = 0.6
    image = truth[..., None] * np.float32([90, 50, 20]) + (1 - truth[..., None]) * np.float32([170, 200, 230])
    result = alpha(image.astype(np.uint8), logits((80, 60, 240, 180, 7))) / 255
    fringe = np.s_[290:298, 420:1180]
    assert result[fringe][truth[fringe] > 0].mean() == pytest.approx(0.6, abs=0.12)
    assert result[fringe][truth[fringe] == 0].max() == 0


@pytest.mark.parametrize("shadow", [0, 0.35])
def test_a_cover_on_a_plain_backdrop_is_the_subject(shadow):
    shade = 1 - shadow * cv2.GaussianBlur(painted(0, (108, 48, 228, 208, 1)), (0, 0), 7)
    image = (photo(base=(250, 250, 250), noise=2) * shade[..., None]).astype(np.uint8)
    image[40:200, 100:220], image[80:140, 140:180] = BLUE, RED
    kept, truth = alpha(image, logits((140, 80, 180, 140, 7))) > 127, painted(0, (100, 40, 220, 200, 1)) > 0
    assert (kept & truth).sum() / (kept | truth).sum() > 0.97


@pytest.mark.parametrize(
    "image",
    [
        photo((100, 40, 220, 200, BLUE), (140, 80, 180, 140, RED), noise=40, base=(250, 250, 250)),
        photo((8, 8, 312, 232, BLUE), (140, 80, 180, 140, RED), noise=0, base=(250, 250, 250)),
        photo((140, 140, 180, 200, (150, 150, 150)), (140, 80, 180, 140, RED), noise=0, base=(250, 250, 250)),
    ],
    ids=["busy backdrop", "framed photo", "hard shadow"],
)
def test_what_is_no_product_is_left_to_the_network(image):
    result = alpha(image, logits((140, 80, 180, 140, 7)))
    assert result[110, 160] == 255 and result[170, 160] == 0


def test_a_person_keeps_their_tie_and_bag_and_not_their_neighbour():
    image = photo((100, 20, 180, 220, RED), (180, 120, 220, 172, BLUE), (32, 20, 100, 220, BLUE))
    instances = (
        instance("person", (100, 20, 180, 220), (132, 60, 148, 140, -7)),
        instance("tie", (132, 60, 148, 140)),
        instance("handbag", (180, 120, 220, 172)),
        instance("person", (32, 20, 100, 220)),
    )
    for saliency in (None, logits((32, 20, 180, 220, 7), (180, 120, 220, 172, 7))):
        result = first_alpha(image, instances, saliency)
        assert result[30:210, 108:172].min() == result[130:165, 170:212].min() == 255
        assert not result[:, :92].any()


def test_a_plant_gains_its_pot_and_loses_the_wall_between_its_leaves():
    shapes = [(100, 40, 132, 140), (188, 40, 220, 140), (100, 120, 220, 140), (128, 140, 192, 200)]
    image = photo(*((*shape, BLUE) for shape in shapes))
    saliency = logits(*((*shape, 7) for shape in shapes))
    result = first_alpha(image, (instance("potted plant", (100, 40, 220, 140)),), saliency)
    assert (result[80, 116], result[170, 160], result[80, 160]) == (255, 255, 0)


def test_an_object_keeps_what_is_not_salient_of_it_and_not_what_it_lies_on():
    image = photo((20, 120, 300, 220, BLUE), (140, 40, 180, 120, RED))
    result = first_alpha(
        image,
        (instance("bottle", (140, 40, 180, 120)),),
        logits((20, 120, 300, 220, 7), (140, 68, 180, 120, 7)),
    )
    assert result[46:114, 146:174].min() == 255 and not result[130:].any()
