"""Prints how to turn a head towards the first rank of a running `salient ros-node`: python ros_look_at.py"""

import contextlib
import math

import rclpy
from geometry_msgs.msg import PoseArray
from rclpy.executors import ExternalShutdownException


def look(message):
    if message.poses and not math.isnan((point := message.poses[0].position).z):
        right, down = math.atan2(point.x, point.z), math.atan2(point.y, math.hypot(point.x, point.z))
        print(f"turn {math.degrees(right):.0f} degrees right and {math.degrees(down):.0f} down", flush=True)


rclpy.init()
node = rclpy.create_node("look_at")
node.create_subscription(PoseArray, "/salient/poses", look, 1)
with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
    rclpy.spin(node)
