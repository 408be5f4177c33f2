"""`salient ros-node` as a process of its own, over real DDS. Run these through .ci/ros."""

import collections
import functools
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from salient_sdk.images import load_image

pytestmark = pytest.mark.ros_live

NODE = [Path(sys.executable).with_name("salient"), "ros-node"]
NO_DETECTIONS = ["--ros-args", "-p", "detections_topic:=''"]
EXAMPLES = Path(__file__).parents[3] / "examples"


@pytest.fixture(autouse=True)
def loopback_only():
    links = subprocess.run(["ip", "-o", "link", "show", "up"], capture_output=True, text=True, check=True)
    assert re.findall(r"^\d+: (\S+):", links.stdout, re.M) == ["lo"], (
        "DDS multicasts: run these through .ci/ros"
    )


@pytest.fixture
def start(tmp_path):
    """Starts a process whose output is in `process.log`."""
    processes = []

    def start(*command):
        log = tmp_path / f"{len(processes)}.log"
        with log.open("w") as file:
            processes.append(subprocess.Popen(command, stdout=file, stderr=file))
        processes[-1].log = log.read_text
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.wait()


class Robot:
    """The other side: best-effort sensors, and reliable listeners that sort what they hear by its stamp."""

    def __init__(self, node):
        self.node, self.publishers, self.heard = node, {}, collections.defaultdict(dict)

    def send(self, topic, message):
        from rclpy.qos import qos_profile_sensor_data

        if topic not in self.publishers:
            self.publishers[topic] = self.node.create_publisher(type(message), topic, qos_profile_sensor_data)
        self.publishers[topic].publish(message)

    def listen(self, topic, kind):
        self.node.create_subscription(kind, topic, functools.partial(self._hear, topic), 100)

    def _hear(self, topic, message):
        self.heard[message.header.stamp.sec][topic] = message

    def until(self, done, process, send=lambda second: None):
        """Calls `send` with a new stamp five times a second until `done` gives something."""
        import rclpy

        for second in range(1, 450):
            send(second)
            end = time.monotonic() + 0.2
            while time.monotonic() < end:
                rclpy.spin_once(self.node, timeout_sec=0.05)
            assert process.poll() is None, process.log()
            if result := done():
                return result
        pytest.fail(process.log())

    def complete(self, topics):
        return next(((second, got) for second, got in self.heard.items() if len(got) == topics), None)


@pytest.fixture
def robot():
    import rclpy

    rclpy.init()
    node = rclpy.create_node("robot")
    yield Robot(node)
    node.destroy_node()
    rclpy.shutdown()


@pytest.fixture(scope="module")
def rgb(photo):
    return np.ascontiguousarray(load_image(photo).pixels[::2, ::2])


def test_image_and_depth_in_labels_regions_and_poses_out(start, robot, rclpy_messages, rgb, model):
    from geometry_msgs.msg import PoseArray
    from sensor_msgs.msg import Image

    topics = [
        "image_topic:=/colour",
        "depth_topic:=/depth",
        "camera_info_topic:=/info",
        "labels_topic:=/ranks",
    ]
    node = start(
        *NODE, "--smoothing", "0", *NO_DETECTIONS, *(part for name in topics for part in ("-p", name))
    )
    example = start(sys.executable, EXAMPLES / "ros_look_at.py")
    for topic, kind in [("/ranks", Image), ("/salient/regions", Image), ("/salient/poses", PoseArray)]:
        robot.listen(topic, kind)
    height, width = rgb.shape[:2]

    def send(second):
        robot.send("/colour", rclpy_messages.image(rgb[..., ::-1], "bgr8", second, padding=2))
        robot.send(
            "/depth", rclpy_messages.image(np.full((height, width), 100 * second, "u2"), "16UC1", second)
        )
        robot.send("/info", rclpy_messages.camera_info(width, height, second))

    second, got = robot.until(lambda: "degrees right" in example.log() and robot.complete(3), node, send)
    scene = model.analyze(rgb)
    assert [message.header for message in got.values()] == [rclpy_messages.header(second)] * 3
    assert np.array_equal(got["/ranks"].data, sum(obj.mask * obj.rank for obj in scene.ranking).ravel())
    assert np.array_equal(got["/salient/regions"].data, scene.segmentation.regions.ravel())
    assert [pose.position.z for pose in got["/salient/poses"].poses] == [second / 10] * len(scene.ranking)
    node.send_signal(signal.SIGINT)
    assert node.wait(30) == 0
    assert "Traceback" not in node.log()


def test_compressed_images_bad_frames_and_a_burst(start, robot, rclpy_messages, rgb):
    from sensor_msgs.msg import Image

    node = start(*NODE, *NO_DETECTIONS, "-r", "image:=/colour/compressed")
    robot.listen("/salient/labels", Image)

    def send(second, size=None):
        message = rclpy_messages.compressed(rgb[::2, ::2], second)
        message.data = message.data[:size]
        robot.send("/colour/compressed", message)

    robot.until(lambda: "[WARN]" in node.log(), node, lambda second: send(second, size=100))
    robot.until(lambda: robot.heard, node, send)
    for second in range(1000, 1100):
        send(second)
    robot.until(lambda: 2000 in robot.heard, node, lambda _: send(2000))
    # A node that is busy throughout the burst rightly answers none of it.
    assert sum(1000 <= second < 1100 for second in robot.heard) < 100
    node.terminate()
    assert node.wait(30) == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "vision_msgs is not installed"),
        ([*NO_DETECTIONS, "-p", "depth_topic:=/depth"], "camera_info_topic"),
        ([*NO_DETECTIONS, "-p", "image_topic:=/no-dashes"], "cannot start the node"),
        (["--ros-args", "--wrong"], "cannot start the node"),
    ],
)
def test_a_wrong_start_names_the_cause(start, arguments, cause):
    node = start(*NODE, *arguments)
    assert node.wait(90) == 1
    assert cause in node.log()
    assert "Traceback" not in node.log()
