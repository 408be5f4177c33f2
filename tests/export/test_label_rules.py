import numpy as np
import pytest

from salient_export.data import DataError, Fixations
from salient_export.labels.density import density_map
from salient_export.labels.ranks import METHODS, object_scores, rank_order
from salient_export.labels.regions import median_frequency_weights, quantize
from salient_export.labels.salient_objects import salient_objects


def strips(*spans, width=100):
    """Masks of one row of pixels."""
    return np.array([[[start <= x < end for x in range(width)]] for start, end in spans])


def gaze(*sequences, onsets=None):
    xy = np.float32([(x + 0.5, 0.5) for sequence in sequences for x in sequence]).reshape(-1, 2)
    observer = np.int32([number for number, sequence in enumerate(sequences) for _ in sequence])
    return Fixations(xy, observer, None if onsets is None else np.float32(onsets))


OBJECTS = strips((0, 10), (20, 40), (60, 70))
# The first observer: A, background, A again, B. The second: B, on the pixel where the first ended, then A.
GAZE = gaze([5, 50, 6, 30], [30, 5])


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("DistFixSeq", [(9 + 8) / 2, (8 + 9) / 2, 0]),
        ("FixSeq-avg", [(0.75 + 0.25 + 0) / 10, (0 + 0.5) / 20, 0]),
        ("FixSeq-max", [0.75, 0.5, 0]),
        ("FixSeq-avgPmax", [0.85, 0.525, 0]),
        ("FixSeq-avgMmax", [0.075, 0.0125, 0]),
    ],
)
def test_sequence_methods(method, expected):
    assert object_scores(GAZE, OBJECTS, method) == pytest.approx(expected)


def test_map_methods_pool_the_density_and_need_no_observers():
    points = Fixations(GAZE.xy)
    a, b = np.split(density_map(GAZE.xy, 100, 1)[0], [10, 20, 40])[::2]
    mean, peak = np.array([a.mean(), b.mean(), 0]), np.array([1, b.max(), 0])
    for name, expected in {"avg": mean, "max": peak, "avgPmax": mean + peak, "avgMmax": mean * peak}.items():
        assert object_scores(points, OBJECTS, f"FixMap-{name}") == pytest.approx(expected)
    with pytest.raises(DataError, match="observer"):
        object_scores(points, OBJECTS)


@pytest.mark.parametrize("method", METHODS)
def test_a_table_gains_nothing_from_its_plate(method):
    table, plate = object_scores(gaze([45, 46]), strips((0, 100), (40, 50)), method)
    assert table == 0 < plate
    assert object_scores(GAZE, np.zeros((0, 1, 100), bool), method).shape == (0,)


def test_only_the_first_ten_distinct_objects_score_and_five_are_ranked():
    objects, fixations = strips(*((x, x + 1) for x in range(12))), gaze(range(12))
    scores = object_scores(fixations, objects)
    assert scores[:9].tolist() == [9, 8, 7, 6, 5, 4, 3, 2, 1]
    assert scores[9:] == pytest.approx(0, abs=1e-9)
    assert rank_order(scores, objects, fixations, 5) == [1, 2, 3, 4, 5] + [0] * 7


def test_more_fixations_win_a_tie_and_the_unseen_are_unranked():
    objects = OBJECTS[::-1]
    assert rank_order(object_scores(GAZE, objects), objects, GAZE, 5) == [0, 2, 1]


def test_salient_needs_more_than_half_of_the_observers_within_three_seconds():
    nothing = np.zeros(3, bool)
    # A: three of four. B: two, one of them twice. C: three, but one too late.
    fixations = gaze([5, 30, 31, 65], [5, 30, 65], [5, 65], [50], onsets=[0, 1, 2, 3, 0, 1, 2, 0, 3001, 0])
    assert salient_objects(fixations, OBJECTS, nothing).tolist() == [True, False, False]
    untimed = Fixations(fixations.xy, fixations.observer)
    assert salient_objects(untimed, OBJECTS, nothing).tolist() == [True, False, True]


def test_background_classes_and_objects_over_60_percent_are_not_salient():
    found = salient_objects(gaze([5]), strips((0, 60), (0, 61), (0, 10)), np.array([False, False, True]))
    assert found.tolist() == [True, False, False]


def test_density_is_a_gaussian_on_pixel_centres():
    density = density_map(np.float32([[20.5, 10.5]]), 40, 30, 4)
    assert (density.dtype, density.shape, density[10, 20]) == (np.float32, (30, 40), 1)
    assert [density[10, 24], density[6, 20], density[14, 16]] == pytest.approx(np.exp([-0.5, -0.5, -1]))
    assert not density_map(np.zeros((0, 2)), 4, 3).any()


def test_quantize():
    values = np.float32([0, 0.33, 0.34, 0.5, 0.67, 1])
    assert quantize(values, 3).tolist() == [0, 0, 1, 1, 2, 2]
    assert quantize(values, 2).tolist() == [0, 0, 0, 1, 1, 1]


def test_median_frequency_counts_only_the_maps_that_have_a_level():
    # Frequencies: 5/8, 2/8 and 1/4; the fourth level is absent.
    maps = [np.uint8([0, 0, 0, 1]), np.uint8([0, 0, 1, 2])]
    assert median_frequency_weights(maps, 4) == pytest.approx([0.4, 1, 1, 0])
