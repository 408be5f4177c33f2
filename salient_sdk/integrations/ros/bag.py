"""Analyses a recorded bag and writes the results as another. Needs no ROS installation."""

from __future__ import annotations

import sqlite3
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from pathlib import Path

from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import StoragePlugin, Writer

from salient_sdk.errors import ImageError, SalientError
from salient_sdk.integrations.ros.analyzer import Analyzer
from salient_sdk.integrations.ros.bag_types import make, typestore
from salient_sdk.integrations.ros.inputs import Message, locate, stamp_of
from salient_sdk.integrations.ros.outputs import TYPES, to_messages

IMAGE, COMPRESSED, CAMERA_INFO = (
    f"sensor_msgs/msg/{name}" for name in ("Image", "CompressedImage", "CameraInfo")
)


def process_bag(
    analyzer: Analyzer,
    source: Path,
    target: Path,
    *,
    topic: str,
    depth_topic: str | None = None,
    camera_info_topic: str | None = None,
    namespace: str = "/salient",
    storage: str = "sqlite3",
    progress: Callable[[int], AbstractContextManager[Callable[[], object]]] | None = None,
) -> Counter[str]:
    """Writes the results for every image of `topic` to the new bag `target`, at the image's own time.

    `progress` is given the number of images, and gives a function to call for each.

    Returns:
        How many images could not be decoded and were left out, for each cause.
    """
    if (depth_topic is None) != (camera_info_topic is None):
        raise SalientError("positions need both a depth topic and a CameraInfo topic")
    skipped: Counter[str] = Counter()
    with ExitStack() as stack:
        images = _Topic(stack, source, topic, IMAGE, COMPRESSED)
        depths = _Topic(stack, source, depth_topic, IMAGE) if depth_topic else None
        infos = _Topic(stack, source, camera_info_topic, CAMERA_INFO) if camera_info_topic else None
        writer = stack.enter_context(_new_bag(target, storage))
        prefix = f"/{namespace.strip('/')}".rstrip("/")
        outputs = {
            name: writer.add_connection(f"{prefix}/{name}", TYPES[name], typestore=typestore())
            for name in analyzer.outputs(depth=depths is not None)
        }
        located = False
        advance = stack.enter_context(progress(images.count)) if progress else lambda: None
        for recorded, image in images.messages:
            advance()
            taken = stamp_of(image, recorded / 1e9)
            try:
                scene = analyzer.analyze(image, taken)
            except ImageError as error:
                skipped[str(error)] += 1
                continue
            positions = locate(scene, image, depths.at(taken), infos.at(taken)) if depths and infos else None
            located |= positions is not None
            for name, message in to_messages(scene, image, positions, make, outputs).items():
                writer.write(outputs[name], recorded, typestore().serialize_cdr(message, TYPES[name]))
        if skipped.total() == images.count:
            raise ImageError(f"{topic}: no image can be read: {skipped.most_common(1)[0][0]}")
        if depths and not located:
            raise SalientError(
                f"no stamp on {depth_topic} is close to one on {topic}; do they share a clock?"
            )
    return skipped


class _Topic:
    """One topic's messages, each with the nanosecond at which it was recorded.

    Every topic has a reader of its own, so that depth can be read ahead of the images.
    """

    def __init__(self, stack: ExitStack, path: Path, name: str, *kinds: str) -> None:
        if not path.exists():
            raise SalientError(f"{path}: no such bag")
        with _reading(path):
            reader = stack.enter_context(AnyReader([path], default_typestore=typestore()))
        fitting = [link for link in reader.connections if link.msgtype in kinds and link.msgcount]
        links = [link for link in fitting if link.topic.lstrip("/") == name.lstrip("/")]
        if not links:
            others = ", ".join(sorted({link.topic for link in fitting})) or "none"
            raise SalientError(f"{path} has no {' or '.join(kinds)} on {name}. Topics that have: {others}")

        def read() -> Iterator[tuple[int, Message]]:
            with _reading(path):
                for link, recorded, data in raw:
                    yield recorded, reader.deserialize(data, link.msgtype)

        raw = stack.enter_context(closing(reader.messages(links)))
        self.messages = read()
        self.count = sum(link.msgcount for link in links)
        self._last_two: list[tuple[float, Message]] = []

    def at(self, seconds: float) -> Message:
        """Reads on to that time, and gives the message nearest to it."""
        while not self._last_two or self._last_two[-1][0] < seconds:
            if (following := next(self.messages, None)) is None:
                break
            recorded, message = following
            self._last_two = [*self._last_two[-1:], (stamp_of(message, recorded / 1e9), message)]
        return min(self._last_two, key=lambda entry: abs(entry[0] - seconds), default=(0, None))[1]


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Damage surfaces as the error of whichever parser or decompressor meets it.
        raise SalientError(f"{path}: cannot be read as a bag: {error}") from error


@contextmanager
def _new_bag(path: Path, storage: str) -> Iterator[Writer]:
    """A writer whose folder appears at `path` only once it is complete."""
    if path.exists():
        raise SalientError(f"{path} exists already; name a new folder for the results")
    if path.suffix in (".bag", ".db3", ".mcap"):
        raise SalientError(
            f"{path}: a bag is a folder; leave out the suffix, and set the format by --storage"
        )
    if storage.upper() not in StoragePlugin.__members__:
        raise SalientError(f"expected the storage sqlite3 or mcap, got {storage!r}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=path.parent) as scratch:
            draft = Path(scratch, path.name)
            # Version 9 changed the metadata in a way that releases before Jazzy cannot read.
            with Writer(draft, version=8, storage_plugin=StoragePlugin[storage.upper()]) as writer:
                yield writer
            draft.rename(path)
    except (OSError, sqlite3.Error) as error:
        raise SalientError(f"{path}: cannot write the bag: {error}") from error
