import itertools
import math

import numpy as np
import pytest

from salient_sdk.errors import SalientError
from salient_sdk.video import Tracker

LEFT, MIDDLE, RIGHT = (10, 40, 40, 80), (65, 40, 95, 80), (120, 40, 150, 80)


def ids(scene):
    return {obj.label: obj.track_id for obj in scene.ranking}


def changes(scenes):
    return sum(a.ranking[0].label != b.ranking[0].label for a, b in itertools.pairwise(scenes))


def test_near_ties_do_not_flicker_and_scores_fall_with_rank(make_scene):
    noise = np.random.default_rng(0).normal(0, 0.03, (60, 2))
    raw = [make_scene(("a", 0.6 + a, LEFT), ("b", 0.6 + b, RIGHT)) for a, b in noise]
    tracker = Tracker()
    smooth = [tracker.update(scene, index / 30) for index, scene in enumerate(raw)]
    assert changes(raw) > 20
    assert changes(smooth) == 0
    for scene in smooth:
        assert [obj.rank for obj in scene.ranking] == [1, 2]
        assert scene.ranking[0].score > scene.ranking[1].score
    assert raw[0].ranking[0].track_id is None


def test_no_smoothing_keeps_each_frames_scores_and_order(make_scene):
    tracker = Tracker(smoothing=0)
    tracker.update(make_scene(("a", 0.51, LEFT), ("b", 0.5, RIGHT)), 0)
    scene = tracker.update(make_scene(("a", 0.5, LEFT), ("b", 0.51, RIGHT), ("c", 0.9, MIDDLE)), 0.03)
    found = [(obj.label, obj.score, obj.track_id) for obj in scene.ranking]
    assert found == [("c", 0.9, 3), ("b", 0.51, 2), ("a", 0.5, 1)]


@pytest.mark.parametrize("rate", [3, 10, 60])
def test_scores_settle_by_time_whatever_the_frame_rate(make_scene, rate):
    tracker = Tracker(smoothing=0.5)
    tracker.update(make_scene(("a", 0.2, LEFT)), 0)
    risen = make_scene(("a", 0.8, LEFT))
    for index in range(1, rate + 1):
        scene = tracker.update(risen, index / rate)
    assert scene.ranking[0].score == pytest.approx(0.8 - 0.6 * math.exp(-2))


@pytest.mark.parametrize("rate", [2, 10, 60])
def test_a_new_dominant_object_leads_within_a_second_but_not_at_once(make_scene, rate):
    tracker = Tracker()
    tracker.update(make_scene(("old", 0.6, LEFT)), 0)
    both = make_scene(("old", 0.6, LEFT), ("new", 0.9, RIGHT))
    leaders = [tracker.update(both, index / rate).ranking[0].label for index in range(1, rate + 1)]
    assert (leaders[0], leaders[-1]) == ("old", "new")


def test_a_slight_lead_must_last_before_it_takes_first_place(make_scene):
    tracker = Tracker()
    tracker.update(make_scene(("a", 0.5, LEFT), ("b", 0.45, RIGHT)), 0)
    ahead = make_scene(("a", 0.5, LEFT), ("b", 0.65, RIGHT))
    leaders = [tracker.update(ahead, index / 10).ranking[0].label for index in range(1, 13)]
    # The average of b passes the margin at 0.5 s.
    assert (leaders[:8], leaders[-2:]) == (["a"] * 8, ["b"] * 2)


@pytest.mark.parametrize(("second", "leaders"), [(0.58, "abbb"), (0.2, "abaa")])
def test_a_leader_that_blinks_comes_back_first_only_if_it_is_ahead(make_scene, second, leaders):
    tracker, a, b = Tracker(), ("a", 0.6, LEFT), ("b", second, RIGHT)
    scenes = [make_scene(a, b), make_scene(b), make_scene(a, b), make_scene(a, b)]
    assert (
        "".join(tracker.update(scene, at / 25).ranking[0].label for at, scene in enumerate(scenes)) == leaders
    )


def test_an_object_keeps_its_id_from_a_duplicate_that_was_seen_once(make_scene):
    tracker = Tracker()
    for index in range(10):
        tracker.update(make_scene(("a", 0.8, (10, 40, 50, 80))), index / 25)
    tracker.update(make_scene(("a", 0.8, (10, 40, 50, 80)), ("a", 0.3, (10, 40, 50, 100))), 10 / 25)
    assert ids(tracker.update(make_scene(("a", 0.8, (10, 40, 50, 96))), 11 / 25)) == {"a": 1}


def test_an_object_keeps_its_id_while_it_is_outside_the_top_k(make_scene):
    tracker = Tracker(top_k=1)
    scores = [(0.9, 0.2), (0.2, 0.9), (0.2, 0.9), (0.2, 0.9), (0.9, 0.2), (0.9, 0.2)]
    scenes = [
        tracker.update(make_scene(("a", a, LEFT), ("b", b, RIGHT)), 2.0 * index)
        for index, (a, b) in enumerate(scores)
    ]
    assert [ids(scene) for scene in scenes] == [{"a": 1}, *[{"b": 2}] * 3, *[{"a": 1}] * 2]


@pytest.mark.parametrize(("hidden", "track_id"), [(5, 1), (15, 2)])
def test_a_hidden_object_is_remembered_for_a_second(make_scene, hidden, track_id):
    tracker = Tracker()
    tracker.update(make_scene(("a", 0.5, LEFT)), 0)
    for index in range(hidden):
        assert len(tracker.update(make_scene(), (index + 1) / 10).ranking) == 0
    assert ids(tracker.update(make_scene(("a", 0.5, LEFT)), (hidden + 1) / 10)) == {"a": track_id}


def test_like_objects_keep_their_ids_when_one_passes_behind_the_other(make_scene):
    tracker = Tracker()
    for index in range(25):
        x = 5 + 5 * index
        objects = [("person", 0.8, (x, 40, x + 20, 80))]
        if abs(135 - 2 * x) >= 20:
            objects.append(("person", 0.4, (135 - x, 40, 155 - x, 80)))
        scene = tracker.update(make_scene(*objects), index / 10)
    assert [(obj.track_id, obj.box[0] > 80) for obj in scene.ranking] == [(1, True), (2, False)]


def test_a_changed_label_keeps_the_id_and_a_distant_object_gets_another(make_scene):
    tracker = Tracker()
    tracker.update(make_scene(("car", 0.5, LEFT)), 0)
    scene = tracker.update(make_scene(("truck", 0.5, LEFT), ("car", 0.4, RIGHT)), 0.1)
    assert [(obj.label, obj.track_id) for obj in scene.ranking] == [("car", 1), ("car", 2)]


def names(tracker, make_scene, labels):
    scenes = [tracker.update(make_scene((label, 0.5, LEFT)), at / 25) for at, label in enumerate(labels)]
    return [obj.label for scene in scenes for obj in scene.ranking]


def test_a_name_is_a_vote_over_the_tracks_life(make_scene):
    labels = ["cup", "hair drier", "cup", "bottle", "bottle", "cup", None, "cup", "hair drier"] * 6
    assert names(Tracker(), make_scene, labels) == ["cup"] * 54


def test_a_wrong_first_name_is_outvoted_once(make_scene):
    found = names(Tracker(), make_scene, ["bottle"] * 2 + ["cup", "cup", "cup", "bottle"] * 15)
    assert [name for name, _ in itertools.groupby(found)] == ["bottle", "cup"]
    assert found[30] == "cup"


@pytest.mark.parametrize(("label", "count"), [("cup", 30), ("bottle", 0)])
def test_labels_filter_by_the_voted_name(make_scene, label, count):
    assert names(Tracker(labels={label}), make_scene, ["cup", "cup", "bottle"] * 10) == [label] * count


def ids_over(make_scene, images):
    tracker = Tracker()
    scenes = [make_scene(("person", 0.5, LEFT), image=image) for image in images]
    return [tracker.update(scene, at / 25).ranking[0].track_id for at, scene in enumerate(scenes)]


def test_ids_end_at_a_cut_between_shots_of_the_same_colours(make_scene, backdrop):
    assert ids_over(make_scene, [backdrop(seed) for seed in (1, 1, 1, 2, 2, 3, 4)]) == [1, 1, 1, 2, 2, 3, 4]


def test_a_whip_pan_a_flash_and_a_large_arrival_are_no_cuts(make_scene, backdrop):
    wide = backdrop(1, 400)
    pan = [wide[:, x : x + 160] for x in (0, 0, 10, 30, 55, 80, 100, 100)]
    arrival = pan[-1].copy()
    arrival[:, 125:] = 255
    assert set(ids_over(make_scene, [*pan, 2 * pan[-1] + 40, pan[-1], arrival])) == {1}


def test_a_clock_that_stands_still_does_not_freeze_the_ranks(make_scene):
    tracker = Tracker()
    tracker.update(make_scene(("a", 0.9, LEFT), ("b", 0.1, RIGHT)), 0)
    swapped = make_scene(("a", 0.1, LEFT), ("b", 0.9, RIGHT))
    assert [tracker.update(swapped, 0) for _ in range(30)][-1].ranking[0].label == "b"


def test_a_recording_that_starts_again_gets_new_tracks(make_scene):
    tracker = Tracker()
    tracker.update(make_scene(("a", 0.9, LEFT)), 60)
    (obj,) = tracker.update(make_scene(("a", 0.1, LEFT)), 0).ranking
    assert (obj.track_id, obj.score) == (2, 0.1)


@pytest.mark.parametrize(
    "options", [{"smoothing": -1}, {"smoothing": None}, {"top_k": 0}, {"memory": math.nan}]
)
def test_wrong_options_are_refused(options):
    with pytest.raises(SalientError, match=next(iter(options))):
        Tracker(**options)


def test_a_timestamp_that_is_no_number_is_refused(make_scene):
    with pytest.raises(SalientError, match="timestamp"):
        Tracker().update(make_scene(), math.nan)
