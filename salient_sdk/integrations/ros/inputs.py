"""Reads sensor_msgs. Messages are used by their fields alone, so rclpy's and rosbags' both fit."""

from __future__ import annotations

from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from salient_sdk.depth import Intrinsics
from salient_sdk.errors import ImageError
from salient_sdk.results import Scene

Message: TypeAlias = Any
Position: TypeAlias = tuple[float, float, float] | None

DEPTH_TOLERANCE = 0.05
"""The most seconds between the stamps of an image and of the depth that goes with it."""

# Bytes a pixel, and the conversion to RGB. Alpha is dropped: cameras fill it with anything, 0 included.
_EIGHT_BIT = {
    "rgb8": (3, None),
    "bgr8": (3, cv2.COLOR_BGR2RGB),
    "rgba8": (4, cv2.COLOR_RGBA2RGB),
    "bgra8": (4, cv2.COLOR_BGRA2RGB),
    "mono8": (1, cv2.COLOR_GRAY2RGB),
    "8UC1": (1, cv2.COLOR_GRAY2RGB),
    "8UC3": (3, cv2.COLOR_BGR2RGB),
    "yuv422": (2, cv2.COLOR_YUV2RGB_UYVY),
    "uyvy": (2, cv2.COLOR_YUV2RGB_UYVY),
    "yuv422_yuy2": (2, cv2.COLOR_YUV2RGB_YUY2),
    "yuyv": (2, cv2.COLOR_YUV2RGB_YUY2),
    "bayer_rggb8": (1, cv2.COLOR_BayerRGGB2RGB),
    "bayer_bggr8": (1, cv2.COLOR_BayerBGGR2RGB),
    "bayer_gbrg8": (1, cv2.COLOR_BayerGBRG2RGB),
    "bayer_grbg8": (1, cv2.COLOR_BayerGRBG2RGB),
}
_DEPTH = {"16UC1": "u2", "mono16": "u2", "32FC1": "f4"}


def stamp_of(message: Message, received: float = 0.0) -> float:
    """The header's time in seconds, or `received` where the driver set none."""
    return float(message.header.stamp.sec + message.header.stamp.nanosec / 1e9) or received


def image_from(message: Message) -> NDArray[np.uint8] | bytes:
    """What `Model.analyze` takes: RGB (H, W, 3) for an Image, the encoded bytes for a CompressedImage."""
    if hasattr(message, "format"):
        return bytes(message.data)
    if message.encoding == "mono16":
        grey = _pixels(message, "u2", 1)
        # Sensors of 10 or 12 bits often fill only the low ones, which would leave a black picture.
        unused = max(int(grey.max()).bit_length() - 8, 0)
        return (grey >> unused).astype(np.uint8).repeat(3, axis=2)
    if message.encoding not in _EIGHT_BIT:
        raise ImageError(
            f"cannot read the encoding {message.encoding!r}; use {', '.join(_EIGHT_BIT)} or mono16"
        )
    channels, conversion = _EIGHT_BIT[message.encoding]
    pixels = _pixels(message, "u1", channels)
    if channels == 2 and message.width % 2:
        raise ImageError(f"expected an even width for {message.encoding}, got {message.width}")
    return pixels if conversion is None else np.asarray(cv2.cvtColor(pixels, conversion))


def depth_from(message: Message) -> NDArray[Any]:
    """(H, W) uint16 millimetres or float32 metres, from an Image."""
    if message.encoding not in _DEPTH:
        raise ImageError(f"expected depth as 16UC1 millimetres or 32FC1 metres, got {message.encoding!r}")
    return _pixels(message, _DEPTH[message.encoding], 1)[..., 0]


def intrinsics_from(info: Message, width: int, height: int) -> Intrinsics:
    """The camera of a rectified image of this size, from its CameraInfo."""
    across, down = max(info.binning_x, 1), max(info.binning_y, 1)
    described = ((info.roi.width or info.width) // across, (info.roi.height or info.height) // down)
    if described != (width, height):
        raise ImageError(f"the CameraInfo describes images of {described} pixels, not {(width, height)}")
    projection, matrix = (info.p, info.k) if hasattr(info, "p") else (info.P, info.K)  # ROS 1 has capitals.
    full = Intrinsics.from_matrix(projection if projection[0] else matrix)
    return Intrinsics(
        fx=full.fx / across,
        fy=full.fy / down,
        cx=(full.cx - info.roi.x_offset) / across,
        cy=(full.cy - info.roi.y_offset) / down,
    )


def locate(
    scene: Scene, image: Message, depth: Message | None, info: Message | None
) -> list[Position] | None:
    """The position of each ranked object; None when there is no CameraInfo or no depth of that moment."""
    if depth is None or info is None or abs(stamp_of(depth) - stamp_of(image)) > DEPTH_TOLERANCE:
        return None
    ours = image.header.frame_id.lstrip("/")
    for name, message in (("depth", depth), ("CameraInfo", info)):
        theirs = message.header.frame_id.lstrip("/")
        if ours and theirs and ours != theirs:
            raise ImageError(
                f"the {name} is in the frame {theirs!r} and the image in {ours!r}; "
                "use the depth that is aligned with the image, and the image's CameraInfo"
            )
    pixels, camera = depth_from(depth), intrinsics_from(info, scene.width, scene.height)
    return [obj.position(pixels, camera) for obj in scene.ranking]


def _pixels(message: Message, kind: str, channels: int) -> NDArray[Any]:
    """(H, W, channels) in native byte order, without the padding of rows."""
    dtype = np.dtype((">" if message.is_bigendian else "<") + kind)
    data = np.frombuffer(message.data, np.uint8)
    row = message.width * channels * dtype.itemsize
    if not 0 < row <= message.step or not 0 < message.height * message.step <= data.size:
        raise ImageError(
            f"{data.size} bytes with a step of {message.step} do not hold "
            f"a {message.width}x{message.height} {message.encoding} image"
        )
    rows = data[: message.height * message.step].reshape(message.height, message.step)[:, :row]
    return rows.view(dtype).astype(kind).reshape(message.height, message.width, channels)
