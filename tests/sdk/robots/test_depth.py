import numpy as np
import pytest

from salient_sdk.depth import Intrinsics
from salient_sdk.errors import ImageError, SalientError

CAMERA = Intrinsics(fx=100, fy=200, cx=79.5, cy=59.5)
# The square's middle is 40 pixels right of the axis and 20 above it, at 2 m.
EXPECTED = pytest.approx((0.8, -0.2, 2.0))


@pytest.fixture
def square(make_scene):
    return make_scene(("box", 0.5, (100, 20, 140, 60))).ranking[0]


@pytest.fixture
def metres():
    depth = np.full((120, 160), 5, np.float32)
    depth[20:60, 100:140] = 2
    return depth


def test_metres_and_millimetres_give_the_same_point(square, metres):
    assert square.position(metres, CAMERA) == EXPECTED
    assert square.position((metres * 1000).astype(np.uint16)[..., None], CAMERA) == EXPECTED


@pytest.mark.parametrize(
    ("hole", "dtype", "scale"),
    [
        (0, "u2", 1000),
        (65535, "u2", 1000),
        (0, "f4", 1),
        (np.nan, "f4", 1),
        (np.inf, "f4", 1),
        (-np.inf, "f4", 1),
    ],
)
def test_holes_do_not_move_the_point(square, metres, hole, dtype, scale):
    depth = (metres * scale).astype(dtype)
    depth[:, :128] = hole
    assert square.position(depth, CAMERA) == EXPECTED
    depth[:] = hole
    assert square.position(depth, CAMERA) is None


def test_glass_with_the_wall_at_its_rim_has_no_position(square, metres):
    metres[:] = 5
    metres[23:57, 103:137] = 0
    metres[40, 120] = 0.3
    assert square.position(metres, CAMERA) is None


def test_matrices_serve_as_intrinsics(square, metres):
    assert square.position(metres, [[100, 0, 79.5], [0, 200, 59.5], [0, 0, 1]]) == EXPECTED
    assert Intrinsics.from_matrix([100, 0, 79.5, 0, 0, 200, 59.5, 0, 0, 0, 1, 0]) == CAMERA


@pytest.mark.parametrize("matrix", [np.zeros(9), np.eye(4), [[100, 0, 0], [0, 200, 0], [79.5, 59.5, 1]]])
def test_a_wrong_matrix_is_refused(matrix):
    with pytest.raises(SalientError, match="camera matrix"):
        Intrinsics.from_matrix(matrix)


def test_depth_of_another_size_or_unknown_unit_is_refused(square, metres):
    with pytest.raises(ImageError, match=r"\(120, 160\), got \(60, 80\)"):
        square.position(metres[::2, ::2], CAMERA)
    with pytest.raises(ImageError, match="got uint8"):
        square.position(metres.astype(np.uint8), CAMERA)
