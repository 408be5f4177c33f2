"""Prints the detections that `salient ros-bag` wrote, without ROS: python ros_read_bag.py OUT"""

import sys
from pathlib import Path

from rosbags.highlevel import AnyReader

with AnyReader([Path(sys.argv[1])]) as bag:
    for connection, _, data in bag.messages(bag.topics["/salient/detections"].connections):
        message = bag.deserialize(data, connection.msgtype)
        seconds = message.header.stamp.sec + message.header.stamp.nanosec / 1e9
        for rank, detection in enumerate(message.detections, start=1):
            label, centre = detection.results[0].hypothesis.class_id, detection.bbox.center.position
            print(f"{seconds:.2f} s: {rank}. {label or 'object'} #{detection.id} at {centre.x}, {centre.y}")
