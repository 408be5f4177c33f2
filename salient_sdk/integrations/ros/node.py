"""The rclpy node. Callbacks only store messages; the calling thread analyses the newest image."""

from __future__ import annotations

import array
import contextlib
import importlib
import threading
import time
from collections import deque
from collections.abc import Sequence
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from salient_sdk.errors import ImageError, SalientError
from salient_sdk.integrations.ros.analyzer import Analyzer
from salient_sdk.integrations.ros.inputs import Message, locate, stamp_of
from salient_sdk.integrations.ros.outputs import TYPES, to_messages

DEPTH_WAIT = 0.1
"""Seconds that depth may arrive after its image."""

POLL = 0.1
"""Seconds between looks at whether to stop."""


class SalientNode(Node):
    """Subscribes and publishes on the topics that its parameters name. An empty name turns one off."""

    def __init__(self, analyzer: Analyzer) -> None:
        super().__init__("salient")
        self._analyzer = analyzer
        self._arrived = threading.Condition()
        self._image: tuple[Message, float] | None = None
        self._depths: deque[Message] = deque(maxlen=60)
        self._info: Message | None = None

        image, depth = self._topic("image", "image"), self._topic("depth", "")
        info = self._topic("camera_info", "")
        if bool(depth) != bool(info):
            raise SalientError("positions need both of the parameters depth_topic and camera_info_topic")
        self._with_depth = bool(depth)
        # A reliable publisher serves reliable and best-effort subscribers alike.
        self._outputs = {
            name: self.create_publisher(_message_class(TYPES[name]), topic, 5)
            for name in analyzer.outputs(depth=self._with_depth)
            if (topic := self._topic(name, f"~/{name}"))
        }
        kind = CompressedImage if self.resolve_topic_name(image).endswith("/compressed") else Image
        self.create_subscription(kind, image, self._on_image, qos_profile_sensor_data)
        if depth:
            self.create_subscription(Image, depth, self._on_depth, qos_profile_sensor_data)
            self.create_subscription(CameraInfo, info, self._on_info, qos_profile_sensor_data)
        self.get_logger().info(f"Ranking the {kind.__name__} messages on {self.resolve_topic_name(image)}")

    def process_newest(self) -> None:
        """Publishes the results for the newest image, if one comes soon. Another thread must spin."""
        with self._arrived:
            self._arrived.wait_for(lambda: self._image, POLL)
            newest, self._image = self._image, None
        if newest is None:
            return
        image, received = newest
        scene = positions = None
        try:
            scene = self._analyzer.analyze(image, stamp_of(image, received))
            if self._with_depth:
                positions = locate(scene, image, self._depth_for(image, received), self._info)
                if positions is None:
                    raise ImageError("no poses: no CameraInfo yet, or no depth with the image's stamp")
        except SalientError as error:
            if scene is None and not isinstance(error, ImageError):
                raise  # Wrong options or a lost device: the next frame would fail too.
            self.get_logger().warning(str(error), throttle_duration_sec=5.0)
        if scene is not None:
            for name, message in to_messages(scene, image, positions, make, self._outputs).items():
                self._outputs[name].publish(message)

    def _topic(self, name: str, default: str) -> str:
        return str(self.declare_parameter(f"{name}_topic", default).value)

    def _depth_for(self, image: Message, received: float) -> Message | None:
        """The depth nearest in time; the newest of equals."""
        stamp = stamp_of(image)
        with self._arrived:
            self._arrived.wait_for(
                lambda: self._depths and stamp_of(self._depths[-1]) >= stamp,
                received + DEPTH_WAIT - time.monotonic(),
            )
            return min(reversed(self._depths), key=lambda depth: abs(stamp_of(depth) - stamp), default=None)

    def _on_image(self, message: Message) -> None:
        with self._arrived:
            self._image = message, time.monotonic()
            self._arrived.notify()

    def _on_depth(self, message: Message) -> None:
        with self._arrived:
            self._depths.append(message)
            self._arrived.notify()

    def _on_info(self, message: Message) -> None:
        self._info = message


def run_node(analyzer: Analyzer, arguments: Sequence[str]) -> None:
    """Runs the node with these ROS arguments until Ctrl-C."""
    # rclpy's own handlers would end the context under a frame that is about to be published.
    try:
        rclpy.init(args=["salient", *arguments], signal_handler_options=SignalHandlerOptions.NO)
        node = SalientNode(analyzer)
    except RuntimeError as error:
        raise SalientError(f"cannot start the node: {error}") from error
    stop = threading.Event()

    def spin() -> None:
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        while not stop.is_set():
            executor.spin_once(timeout_sec=POLL)

    spinner = threading.Thread(target=spin, name="salient-ros")
    spinner.start()
    try:
        with contextlib.suppress(KeyboardInterrupt):
            while spinner.is_alive():
                node.process_newest()
            raise SalientError("the node has stopped receiving messages")
    finally:
        stop.set()
        spinner.join()
        node.destroy_node()
        rclpy.shutdown()


def _message_class(kind: str) -> Any:
    package, _, name = kind.split("/")
    try:
        return getattr(importlib.import_module(f"{package}.msg"), name)
    except ModuleNotFoundError as error:
        raise SalientError(
            f"{package} is not installed: run `apt install ros-$ROS_DISTRO-{package.replace('_', '-')}`, "
            "or turn its output off, as in `--ros-args -p detections_topic:=\"''\"`"
        ) from error


def make(kind: str, **fields: Any) -> Message:
    """An rclpy message of the type `kind`."""
    if "data" in fields:  # rclpy checks any other sequence byte by byte.
        fields["data"] = array.array("B", fields["data"].tobytes())
    return _message_class(kind)(**fields)
