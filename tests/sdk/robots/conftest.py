"""A stand-in for the network that finds coloured squares, so that the right answer is known."""

import struct
from fractions import Fraction
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from salient_sdk.images import load_image
from salient_sdk.options import Options
from salient_sdk.prediction import Instance, Prediction
from salient_sdk.results import build_scene

WIDTH, HEIGHT = 160, 120
COLOURS = ("red", "green", "blue")


def prediction_of(picture, objects):
    """`objects` are (label, score, box in pixels)."""
    size = np.array([picture.width, picture.height] * 2)
    instances, attention = [], np.zeros((picture.height, picture.width), np.float32)
    for label, score, (x0, y0, x1, y1) in sorted(objects, key=lambda obj: -obj[1]):
        logits = np.full((picture.height, picture.width), -9, np.float32)
        logits[y0:y1, x0:x1], attention[y0:y1, x0:x1] = 8, score**4
        instances.append(Instance(tuple((x0, y0, x1, y1) / size), logits, label, 0.9, score, True))
    regions = np.zeros((3, 6, 8), np.float32)
    regions[0, :, 4:] = regions[2, :, :4] = 9
    return Prediction(tuple(instances), saliency=attention - 0.5, attention=attention, regions=regions)


class ColourModel:
    """Each of red, green and blue is one object, and its brightness is its score."""

    preset, device, precision, threads, max_pixels = "colours", "cpu", "fp32", 1, 1_000_000
    entry = SimpleNamespace(key="1", outputs=("masks", "regions"), pixels=96 * 64)
    bundle = SimpleNamespace(preset=lambda name: ColourModel.entry)
    load = staticmethod(load_image)

    def analyze(self, image, **options):
        return self.scene(image, Options(**options))

    def scene(self, image, options):
        picture = load_image(image)
        return build_scene(picture, self.predict(picture), options)

    def predict(self, picture, min_confidence=None):
        objects = []
        for channel, label in enumerate(COLOURS):
            plane = picture.pixels[..., channel]
            if plane.max() > 100:
                x, y, width, height = cv2.boundingRect((plane > 100).view(np.uint8))
                score = float(np.median(plane[plane > 100])) / 255
                objects.append((label, score, (x, y, x + width, y + height)))
        return prediction_of(picture, objects)


@pytest.fixture
def colour_model():
    return ColourModel()


@pytest.fixture
def make_scene():
    black = np.zeros((HEIGHT, WIDTH, 3), np.uint8)

    def make(*objects, image=black):
        picture = load_image(image)
        return build_scene(picture, prediction_of(picture, objects), Options(top_k=None))

    return make


@pytest.fixture(scope="session")
def backdrop():
    """Makes a blotchy picture, another for each seed, that is too dark to count as an object."""

    def make(seed, width=WIDTH, height=HEIGHT):
        blotches = np.random.default_rng(seed).integers(0, 90, (height // 12, width // 12, 1), np.uint8)
        return cv2.resize(blotches.repeat(3, axis=2), (width, height))

    return make


@pytest.fixture(scope="session")
def frames():
    """Twenty RGB frames. A bright red square moves right, 2 pixels a frame, above a dimmer blue one."""
    clip = np.zeros((20, HEIGHT, WIDTH, 3), np.uint8)
    for index, frame in enumerate(clip):
        frame[10:40, 10 + 2 * index : 40 + 2 * index, 0] = 250
        frame[70:110, 100:140, 2] = 170
    clip.flags.writeable = False
    return clip


@pytest.fixture
def make_clip(tmp_path):
    """Writes RGB frames as a video. Its `sound`, a codec's name, is silent but for a beep from 1 s on."""
    import av

    def make(frames, name="clip.mp4", *, rate=10, times=None, codec="libx264", sound=None, **encoder):
        tick = 1 / Fraction(rate) if times is None else Fraction(1, 1000)
        with av.open(str(tmp_path / name), "w") as output:
            video = output.add_stream(codec, Fraction(rate), {"crf": "10"} if codec == "libx264" else {})
            height, width = frames[0].shape[:2]
            usual = {
                "width": width,
                "height": height,
                "pix_fmt": "yuv420p",
                "gop_size": 25,
                "time_base": tick,
            }
            for key, value in (usual | encoder).items():
                setattr(video.codec_context, key, value)
            if sound:
                audio = output.add_stream(sound, 48000, layout="mono")
                seconds = np.arange(round(48000 * len(frames) / rate))[None] / 48000
                wave = (np.sin(3000 * seconds) * (seconds >= 1) / 2).astype(np.float32)
                beep = av.AudioFrame.from_ndarray(wave, "fltp", "mono")
                beep.sample_rate, beep.pts, beep.time_base = 48000, 0, Fraction(1, 48000)
                output.mux([*audio.encode(beep), *audio.encode(None)])
            for index, pixels in enumerate(frames):
                frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
                frame.pts, frame.time_base = index if times is None else round(times[index] / tick), tick
                output.mux(video.encode(frame))
            output.mux(video.encode(None))
        return tmp_path / name

    return make


@pytest.fixture
def clip(make_clip, frames):
    return make_clip(frames)


@pytest.fixture(scope="session")
def turn_clockwise():
    """Gives an MP4 the rotation tag of a phone that was held upright."""

    def turn(path):
        data = bytearray(path.read_bytes())
        matrix = data.index(b"tkhd") + 44
        data[matrix : matrix + 20] = struct.pack(">5i", 0, 65536, 0, -65536, 0)
        path.write_bytes(data)
        return path

    return turn


@pytest.fixture
def damaged(make_clip, backdrop):
    """Makes a clip of 500 frames, each with its index in binary along the top, and zeroes a third of it."""

    def make(name="clip.mp4", **settings):
        scenery, frames = backdrop(0, 600, 48), []
        for index in range(500):
            frames.append(scenery[:, index : index + 72].copy())
            frames[-1][:16] = np.repeat(index >> np.arange(9) & 1, 8)[:, None] * 90
        path = make_clip(frames, name, rate=25, **settings)
        data = bytearray(path.read_bytes())
        third = len(data) // 3
        data[third : 2 * third] = bytes(third)
        path.write_bytes(data)
        return path

    return make


class Messages:
    """Builds sensor_msgs with `make(type name, **fields)`, for rosbags and rclpy alike."""

    def __init__(self, make):
        self.make = make

    def header(self, seconds, frame_id="camera"):
        stamp = self.make("builtin_interfaces/msg/Time", sec=int(seconds), nanosec=round(seconds % 1 * 1e9))
        return self.make("std_msgs/msg/Header", stamp=stamp, frame_id=frame_id)

    def image(self, pixels, encoding, seconds=1.0, *, padding=0, frame_id="camera"):
        height, width = pixels.shape[:2]
        rows = np.ascontiguousarray(pixels).reshape(height, -1).view(np.uint8)
        rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=255)
        return self.make(
            "sensor_msgs/msg/Image",
            header=self.header(seconds, frame_id),
            height=height,
            width=width,
            encoding=encoding,
            is_bigendian=int(pixels.dtype.byteorder == ">"),
            step=rows.shape[1],
            data=rows.ravel(),
        )

    def compressed(self, rgb, seconds=1.0):
        data = cv2.imencode(".png", rgb[..., ::-1])[1].ravel()
        fields = {"header": self.header(seconds), "format": "rgb8; png compressed bgr8", "data": data}
        return self.make("sensor_msgs/msg/CompressedImage", **fields)

    def camera_info(self, width=WIDTH, height=HEIGHT, seconds=1.0):
        """A focal length of 100 pixels, and the axis in the middle."""
        projection = np.array([[100, 0, (width - 1) / 2, 0], [0, 100, (height - 1) / 2, 0], [0, 0, 1, 0]])
        roi = {"x_offset": 0, "y_offset": 0, "height": 0, "width": 0, "do_rectify": False}
        return self.make(
            "sensor_msgs/msg/CameraInfo",
            header=self.header(seconds),
            height=height,
            width=width,
            distortion_model="plumb_bob",
            d=np.zeros(5),
            k=projection[:, :3].ravel(),
            r=np.eye(3).ravel(),
            p=projection.ravel(),
            binning_x=0,
            binning_y=0,
            roi=self.make("sensor_msgs/msg/RegionOfInterest", **roi),
        )


@pytest.fixture(scope="session")
def messages():
    pytest.importorskip("rosbags")
    from salient_sdk.integrations.ros.bag_types import make

    return Messages(make)


@pytest.fixture(scope="session")
def rclpy_messages():
    from salient_sdk.integrations.ros.node import make

    return Messages(make)


@pytest.fixture(scope="session")
def record(messages):
    """Writes a bag of (topic, message), recorded a millisecond apart."""
    from rosbags.rosbag2 import StoragePlugin, Writer

    from salient_sdk.integrations.ros.bag_types import typestore

    def write(path, rows, storage="sqlite3"):
        store, kinds = typestore(), {topic: message.__msgtype__ for topic, message in rows}
        with Writer(path, version=9, storage_plugin=StoragePlugin[storage.upper()]) as bag:
            links = {topic: bag.add_connection(topic, kind, typestore=store) for topic, kind in kinds.items()}
            for index, (topic, message) in enumerate(rows, start=1):
                bag.write(links[topic], index * 10**6, store.serialize_cdr(message, kinds[topic]))

    return write
