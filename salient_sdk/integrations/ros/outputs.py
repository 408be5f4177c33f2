"""Turns a scene into messages, with the message classes of rclpy or of rosbags."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from salient_sdk.images.geometry import slices
from salient_sdk.integrations.ros.inputs import Message, Position
from salient_sdk.results import RankedObject, Scene

Make: TypeAlias = Callable[..., Message]
"""Builds a message from the name of its type and its fields."""

TYPES = {
    "detections": "vision_msgs/msg/Detection2DArray",
    "labels": "sensor_msgs/msg/Image",
    "regions": "sensor_msgs/msg/Image",
    "poses": "geometry_msgs/msg/PoseArray",
}
"""The type of each output."""


def to_messages(
    scene: Scene, image: Message, positions: Sequence[Position] | None, make: Make, wanted: Collection[str]
) -> dict[str, Message]:
    """The `wanted` outputs under the header of `image`. Without `positions` there is no "poses"."""
    stamp = make(
        "builtin_interfaces/msg/Time", sec=image.header.stamp.sec, nanosec=image.header.stamp.nanosec
    )
    header = make("std_msgs/msg/Header", stamp=stamp, frame_id=image.header.frame_id)
    poses = [_pose(position, make) for position in positions or [None] * len(scene.ranking)]
    messages = {}
    if "detections" in wanted:
        detections = [_detection(*pair, header, make) for pair in zip(scene.ranking, poses, strict=True)]
        messages["detections"] = make(TYPES["detections"], header=header, detections=detections)
    if "labels" in wanted:
        ranks = np.zeros((scene.height, scene.width), np.uint8)
        for obj in scene.ranking[:255]:
            ranks[slices(obj.box)][obj.box_mask] = obj.rank
        messages["labels"] = _mono8(ranks, header, make)
    if "regions" in wanted:
        messages["regions"] = _mono8(scene.segmentation.regions, header, make)
    if "poses" in wanted and positions is not None:
        messages["poses"] = make(TYPES["poses"], header=header, poses=poses)
    return messages


def _pose(position: Position, make: Make) -> Message:
    # Zero would put the object inside the camera, and leaving it out would shift the ranks behind it.
    x, y, z = position or (math.nan,) * 3
    return make(
        "geometry_msgs/msg/Pose",
        position=make("geometry_msgs/msg/Point", x=x, y=y, z=z),
        orientation=make("geometry_msgs/msg/Quaternion", x=0.0, y=0.0, z=0.0, w=1.0),
    )


def _detection(obj: RankedObject, pose: Message, header: Message, make: Make) -> Message:
    x0, y0, x1, y1 = map(float, obj.box)
    middle = make("vision_msgs/msg/Point2D", x=(x0 + x1) / 2, y=(y0 + y1) / 2)
    center = make("vision_msgs/msg/Pose2D", position=middle, theta=0.0)
    result = make(
        "vision_msgs/msg/ObjectHypothesisWithPose",
        hypothesis=make(
            "vision_msgs/msg/ObjectHypothesis", class_id=obj.label or "", score=float(obj.confidence)
        ),
        pose=make("geometry_msgs/msg/PoseWithCovariance", pose=pose, covariance=np.zeros(36)),
    )
    return make(
        "vision_msgs/msg/Detection2D",
        header=header,
        results=[result],
        bbox=make("vision_msgs/msg/BoundingBox2D", center=center, size_x=x1 - x0, size_y=y1 - y0),
        id="" if obj.track_id is None else str(obj.track_id),
    )


def _mono8(pixels: NDArray[np.uint8], header: Message, make: Make) -> Message:
    height, width = pixels.shape
    return make(
        "sensor_msgs/msg/Image",
        header=header,
        height=height,
        width=width,
        encoding="mono8",
        is_bigendian=0,
        step=width,
        data=pixels.ravel(),
    )
