import cv2
import numpy as np
import pytest

from salient_export.data import Sample
from salient_export.evaluation.cutouts import Cutouts
from salient_export.evaluation.outputs import Output
from salient_export.metrics.cutouts import boundary_iou, is_hazy


def square(left=100):
    alpha = np.zeros((300, 400))
    alpha[100:200, left : left + 100] = 1
    return alpha


def test_boundary_iou_by_hand():
    # Rims of 2 pixels hold 784 each. A shift by 10 leaves 2 rows of 90 at the top and at the foot in common.
    assert boundary_iou(square() > 0, square(110) > 0) == pytest.approx(360 / (2 * 784 - 360))
    assert boundary_iou(square() > 0, square() > 0) == 1


@pytest.mark.parametrize(
    ("rows", "columns", "hazy"),
    [
        (slice(96, 100), slice(100, 200), False),
        (slice(20, 30), slice(20, 30), False),
        (slice(20, 31), slice(20, 30), True),
    ],
)
def test_only_enough_softness_far_from_the_outline_is_haze(rows, columns, hazy):
    alpha = square()
    alpha[rows, columns] = 0.3
    assert is_hazy(alpha) is hazy


def test_the_scorer_reads_a_matte_as_it_is_and_a_mask_as_binary(tmp_path):
    path = tmp_path / "truth.png"
    cv2.imwrite(str(path), (204 * square()).astype(np.uint8))
    output = Output(None, {"cutout": lambda: (255 * square()).astype(np.uint8)})
    for label, error in (("alpha", 0.2 / 12), ("salient_mask", 0)):
        figures = Cutouts().score(Sample("set", "1", path, 400, 300, **{label: path}), output)
        assert figures == pytest.approx({"hazy": 0, "boundary_iou": 1, "alpha_error": error})
    assert Cutouts().score(Sample("set", "1", path, 400, 300), output) is None
