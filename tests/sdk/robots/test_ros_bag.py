import sqlite3

import numpy as np
import pytest

pytest.importorskip("rosbags")

from rosbags.highlevel import AnyReader

from salient_sdk.errors import SalientError
from salient_sdk.integrations.ros.analyzer import Analyzer
from salient_sdk.integrations.ros.bag import process_bag
from salient_sdk.video import Tracker

WITH_DEPTH = {"depth_topic": "/depth", "camera_info_topic": "/info"}


def read(path):
    """Each topic's messages, read by the definitions in the bag itself."""
    topics = {}
    with AnyReader([path]) as reader:
        for link, _, data in reader.messages():
            topics.setdefault(link.topic, []).append(reader.deserialize(data, link.msgtype))
    return topics


@pytest.fixture
def rows(messages, frames):
    return [("/camera", messages.image(frames[index], "rgb8", 5 + index / 4)) for index in range(3)]


@pytest.fixture
def process(colour_model, tmp_path):
    def run(source="in", topic="/camera", **options):
        analyzer = Analyzer(colour_model, Tracker(top_k=5))
        return process_bag(analyzer, tmp_path / source, tmp_path / "out", topic=topic, **options)

    return run


@pytest.mark.parametrize("storage", ["sqlite3", "mcap"])
def test_every_image_gets_its_results(process, record, rows, tmp_path, storage):
    record(tmp_path / "in", rows, storage)
    assert not process(storage=storage)
    out = read(tmp_path / "out")
    assert set(out) == {"/salient/detections", "/salient/labels", "/salient/regions"}
    for results in out.values():
        assert [message.header.stamp.nanosec for message in results] == [0, 250_000_000, 500_000_000]
    for index, message in enumerate(out["/salient/detections"]):
        found = [
            (d.id, d.results[0].hypothesis.class_id, d.bbox.center.position.x) for d in message.detections
        ]
        assert found == [("1", "red", 25 + 2 * index), ("2", "blue", 120)]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "out"]


def test_a_bag_without_definitions_is_read_as_humble_writes_it(process, record, messages, frames, tmp_path):
    record(tmp_path / "in", [("/camera/compressed", messages.compressed(frames[0]))])
    database = sqlite3.connect(tmp_path / "in/in.db3")
    database.executescript("DROP TABLE message_definitions; UPDATE schema SET schema_version = 3")
    database.close()
    process("in/in.db3", "camera/compressed", namespace="front")
    assert len(read(tmp_path / "out")["/front/detections"][0].detections) == 2


def test_depth_is_paired_by_stamp_even_when_it_was_recorded_later(process, record, rows, messages, tmp_path):
    depths = [
        ("/depth", messages.image(np.full((120, 160), millimetres, "u2"), "16UC1", seconds))
        for seconds, millimetres in [(4.97, 9000), (5.0, 1000), (5.03, 9000), (5.49, 3000), (5.53, 9000)]
    ]
    record(tmp_path / "in", [*rows, *depths, ("/info", messages.camera_info())], "mcap")
    process(**WITH_DEPTH)
    out = read(tmp_path / "out")
    assert [message.poses[1].position.x for message in out["/salient/poses"]] == pytest.approx([0.4, 1.2])
    distances = [
        message.detections[0].results[0].pose.pose.position.z for message in out["/salient/detections"]
    ]
    assert distances == pytest.approx([1, np.nan, 3], nan_ok=True)


def test_messages_without_stamps_are_paired_by_when_they_were_recorded(
    process, record, messages, frames, tmp_path
):
    rows = []
    for metres in (1, 2, 3):
        depth = messages.image(np.full((120, 160), metres, "f4"), "32FC1", 0)
        info = messages.camera_info(seconds=0)
        rows += [("/camera", messages.image(frames[0], "rgb8", 0)), ("/depth", depth), ("/info", info)]
    record(tmp_path / "in", rows)
    process(**WITH_DEPTH)
    assert [message.poses[0].position.z for message in read(tmp_path / "out")["/salient/poses"]] == [1, 2, 3]


def test_a_bad_image_is_counted_and_the_rest_go_on(process, record, rows, tmp_path):
    rows[1][1].data = rows[1][1].data[:100]
    record(tmp_path / "in", rows)
    ((cause, count),) = process().items()
    assert ("100 bytes" in cause, count) == (True, 1)
    assert len(read(tmp_path / "out")["/salient/labels"]) == 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"source": "absent"}, "no such bag"),
        ({"source": "."}, "cannot be read as a bag"),
        ({"source": "text.mcap"}, "cannot be read as a bag"),
        ({"source": "cut.db3"}, "cannot be read as a bag"),
        ({"topic": "/cam"}, "Topics that have: /camera, /depth"),
        ({"topic": "/depth"}, "no image can be read.*16UC1"),
        ({"depth_topic": "/depth"}, "CameraInfo"),
        ({"storage": "zip"}, "sqlite3 or mcap"),
        (WITH_DEPTH, "share a clock"),
    ],
)
def test_a_failure_names_the_cause_and_leaves_nothing(
    process, record, rows, messages, tmp_path, options, cause
):
    late_depth = messages.image(np.ones((120, 160), "u2"), "16UC1", 99)
    record(tmp_path / "in", [*rows, ("/depth", late_depth), ("/info", messages.camera_info())])
    (tmp_path / "text.mcap").write_text("no bag")
    (tmp_path / "cut.db3").write_bytes((tmp_path / "in/in.db3").read_bytes()[:100_000])
    before = set(tmp_path.iterdir())
    with pytest.raises(SalientError, match=cause):
        process(**options)
    assert set(tmp_path.iterdir()) == before


def test_an_existing_bag_is_never_replaced(process, record, rows, tmp_path):
    record(tmp_path / "out", rows)
    with pytest.raises(SalientError, match="exists already"):
        process("out")
    assert set(read(tmp_path / "out")) == {"/camera"}
