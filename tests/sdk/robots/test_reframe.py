import tracemalloc

import numpy as np
import pytest

from salient_sdk import video
from salient_sdk.errors import SalientError
from salient_sdk.options import Options
from salient_sdk.prediction import Prediction

WIDTH, HEIGHT, CROP = 240, 96, 54


@pytest.fixture
def film(backdrop):
    """Frames at 30 a second in which a red square of 20 pixels starts at each of `places`."""

    def make(places, seed=0):
        scenery = backdrop(seed, WIDTH, HEIGHT)
        for x in np.round(places).astype(int):
            frame = scenery.copy()
            frame[30:50, x : x + 20, 0] = 250
            yield frame

    return make


@pytest.fixture
def reframe(colour_model):
    def run(source, aspect=9 / 16, **options):
        return np.array(video.reframe(colour_model, source, aspect, Options(**options)))

    return run


def holds(boxes, places):
    return (boxes[:, 0] <= np.add(places, 1)) & (boxes[:, 2] >= np.add(places, 19))


def test_the_camera_stands_still_while_its_subject_sways(reframe, film):
    places = 170 + 10 * np.sin(np.arange(90) / 5)
    boxes = reframe(film(places))
    assert len(boxes) == 90
    assert holds(boxes, places).all()
    assert len(np.unique(boxes, axis=0)) == 1


def test_it_rests_pans_smoothly_and_rests_again(reframe, film):
    places = np.interp(np.arange(180), [60, 120], [20, 200])
    boxes = reframe(film(places))
    assert holds(boxes, places).all()
    assert (boxes[:, 2:] - boxes[:, :2] == (CROP, HEIGHT)).all()
    assert np.ptp(boxes[:30, 0]) == np.ptp(boxes[-30:, 0]) == 0
    assert np.diff(boxes[:, 0]).min() >= 0
    assert np.abs(np.diff(boxes[:, 0], 2)).max() <= 2  # Whole pixels alone can cause that.


def test_it_jumps_on_the_very_frame_of_a_cut(reframe, film):
    boxes = reframe([*film([30] * 23), *film([190] * 2, seed=1), *film([100] * 12, seed=2)])
    assert holds(boxes, [30] * 23 + [190] * 2 + [100] * 12).all()
    assert np.flatnonzero(np.diff(boxes[:, 0])).tolist() == [22, 24]


def test_a_stray_moment_does_not_move_it(reframe, film):
    boxes = reframe(film([30] * 30 + [190] * 3 + [30] * 30))
    assert len(np.unique(boxes, axis=0)) == 1


def test_a_tall_clip_is_followed_up_and_down(reframe, film):
    places = np.linspace(20, 200, 60)
    boxes = reframe((frame.transpose(1, 0, 2) for frame in film(places)), 16 / 9)
    assert holds(boxes[:, [1, 0, 3, 2]], places).all()


def test_the_whole_foreground_is_kept_although_the_gaze_is_on_one_end(reframe, film, colour_model):
    gaze, saliency = np.zeros((2, HEIGHT, WIDTH), np.float32)
    gaze[30:50, 100:106], saliency[30:80, 100:136] = 1, 9
    colour_model.predict = lambda picture, **options: Prediction((), saliency - 1, gaze)
    x0, _, x1, _ = reframe(film([30] * 3))[0]
    assert x0 <= 100 < 136 <= x1


def test_labels_choose_the_subject(reframe, film):
    frames = list(film([30] * 10))
    for frame in frames:
        frame[30:50, 190:210, 2] = 150
    assert holds(reframe(frames), 30).all()
    assert holds(reframe(frames, labels={"blue"}), 190).all()


@pytest.mark.parametrize("rate", [30, 240])
def test_six_frames_a_second_are_analysed_at_any_rate(reframe, film, colour_model, rate):
    seen, predict = [], colour_model.predict
    colour_model.predict = lambda picture, **options: seen.append(None) or predict(picture)
    assert len(reframe((frame, at / rate) for at, frame in enumerate(film([30] * 2 * rate)))) == 2 * rate
    assert 12 <= len(seen) <= 14


def test_no_frame_one_frame_a_stopped_clock_and_nothing_to_crop(reframe, film):
    assert len(reframe([])) == 0
    assert holds(reframe(film([190])), 190).tolist() == [True]
    assert holds(reframe((frame, 5.0) for frame in film([190] * 8)), 190).tolist() == [True] * 8
    assert reframe(film([30, 190]), WIDTH / HEIGHT).tolist() == [[0, 0, WIDTH, HEIGHT]] * 2


def test_frames_of_another_size_get_boxes_of_their_own(reframe, film):
    (frame,) = film([30])
    boxes = reframe([frame, frame.repeat(2, axis=0).repeat(2, axis=1)])
    assert (boxes[:, 2:] - boxes[:, :2]).tolist() == [[CROP, HEIGHT], [2 * CROP, 2 * HEIGHT]]


def test_lost_frames_keep_their_place_in_the_list(reframe, damaged):
    with pytest.warns(UserWarning, match="damaged"):
        assert len(reframe(damaged())) == 500


def test_a_wrong_aspect_is_refused(reframe, film):
    with pytest.raises(SalientError, match="positive aspect"):
        reframe(film([30]), 0)


def test_memory_grows_by_a_few_numbers_a_frame(reframe, film):
    def peak(count):
        tracemalloc.start()
        reframe(film([30] * count))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(10)
    # One frame takes 69,000 bytes, and a few may or may not be waiting.
    assert peak(500) - peak(100) < 400 * 200 + 4 * 69_000
