"""Tells a damaged recording from one that pauses, by whether the packets of its file follow on each other.

FFmpeg passes over a break in them, and OpenCV does not report that it did.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from enum import Enum, auto
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np


class Framing(Enum):
    """The state of a file's packets."""

    WHOLE = auto()
    BROKEN = auto()
    """Some bytes are not what the container says. They need not have held a frame."""
    TORN = auto()
    """The file ends inside a packet."""
    UNKNOWN = auto()
    """No break shows, but whole packets could be missing without one."""


class _Part(NamedTuple):
    """What a header says.

    Attributes:
        step: Bytes to the next header, which is that of the first child if the part holds packets.
            None if there is no telling.
        packet: Whether those bytes are picture or sound.
        extent: The size of a part that holds all the others.
        vouches: False for a sign that the file was written as a stream, with no total to check.
    """

    step: int | None
    packet: bool = False
    extent: int = 0
    vouches: bool = True


HEADER = 16
"""Bytes that hold any header."""

TRAILER = 1024
"""Bytes that a writer may leave after its last packet."""

TRANSPORT_LAYOUTS = ((188, 0), (192, 4), (204, 0))
"""The size of a transport stream's packets, and the place of the sync byte in them."""

SYNC, NULL_PID = 0x47, 0x1FFF
SEGMENT, CLUSTER, BLOCKS = b"\x18\x53\x80\x67", b"\x1f\x43\xb6\x75", (b"\xa0", b"\xa3")
BOXES = b"ftyp moov mdat moof mfra sidx styp free skip wide uuid meta".split()


def check_framing(path: Path | None) -> Framing:
    """Reads the headers in an MP4, MOV, Matroska, WebM, AVI, FLV or transport stream. Others are `UNKNOWN`."""
    if path is None or not path.is_file():
        return Framing.UNKNOWN
    with path.open("rb") as file:
        start, size = file.read(1024), path.stat().st_size
        for signature, read in _CONTAINERS.items():
            if re.match(signature, start, re.DOTALL):
                return _walk(file, size, read)
        for length, sync in TRANSPORT_LAYOUTS:
            if set(start[sync::length]) == {SYNC}:
                return _transport(file, length, sync)
    return Framing.UNKNOWN


def _walk(file: BinaryIO, size: int, read: Callable[[bytes], _Part | None]) -> Framing:
    place, end, verdict = 0, None, Framing.WHOLE
    while place < size:
        file.seek(place)
        part = read(file.read(HEADER).ljust(HEADER, b"\0"))
        if end is not None and place >= end and not (part and part.extent):
            break  # Cameras append data of their own.
        if part is None:
            return _after_last_packet(file, place) if end is None else Framing.BROKEN
        if part.step is None:
            return Framing.UNKNOWN
        if place + part.step > size + 1:  # The last byte may be padding.
            return Framing.TORN if part.packet else Framing.BROKEN
        if not part.vouches:
            verdict = Framing.UNKNOWN
        if part.extent:
            end = place + part.extent
        place += part.step
    return Framing.BROKEN if end is not None and end > size else verdict


def _after_last_packet(file: BinaryIO, place: int) -> Framing:
    """In a file that states no size, a short trailer is no break, nor are zeros up to its end."""
    file.seek(place + TRAILER)
    while block := file.read(1 << 20):
        if block.strip(b"\0"):
            return Framing.BROKEN
    return Framing.UNKNOWN


def _matroska(header: bytes) -> _Part | None:
    """A name and a size, each as many bytes long as its first byte has leading zeros, and one more."""
    named = 9 - header[0].bit_length()
    if named > 4 or not header[named]:
        return None
    name, width = header[:named], 9 - header[named].bit_length()
    unstated = (1 << 7 * width) - 1
    head = named + width
    size = int.from_bytes(header[named:head], "big") & unstated
    if size == unstated:
        return _Part(head, vouches=False)
    if name in (SEGMENT, CLUSTER):
        return _Part(head, extent=head + size if name == SEGMENT else 0)
    return _Part(head + size, packet=name in BLOCKS)


def _avi(header: bytes) -> _Part | None:
    name, size = header[:4], int.from_bytes(header[4:8], "little")
    if name == b"RIFF":
        return _Part(12, vouches=False) if size in (0, 0xFFFFFFFF) else _Part(12, extent=8 + size)
    if name == b"LIST" and header[8:12] in (b"movi", b"rec "):
        return _Part(12)
    return _Part(8 + size + size % 2, packet=name[:2].isdigit()) if _is_name(name) else None


def _mp4(header: bytes) -> _Part:
    name, size = header[4:8], int.from_bytes(header[:4], "big")
    size = int.from_bytes(header[8:], "big") if size == 1 else size
    if size < 8 or name not in BOXES:  # A last box need not state its size, and phones append their own data.
        return _Part(None)
    return _Part(size, packet=name == b"mdat", vouches=name != b"moof")


def _flv(header: bytes) -> _Part | None:
    """Each part is followed by its size, in four bytes."""
    if header.startswith(b"FLV"):
        return _Part(int.from_bytes(header[5:9], "big") + 4, vouches=False)
    sound, picture, script = 8, 9, 18
    known = header[0] in (sound, picture, script)
    return _Part(11 + int.from_bytes(header[1:4], "big") + 4, packet=True) if known else None


def _is_name(name: bytes) -> bool:
    return name.isascii() and name.decode().isprintable()


_CONTAINERS = {rb"\x1aE\xdf\xa3": _matroska, rb"RIFF....AVI ": _avi, rb"....ftyp": _mp4, rb"FLV\x01": _flv}


def _transport(file: BinaryIO, length: int, sync: int) -> Framing:
    """Packets have one size, and those of each stream are counted in four bits."""
    file.seek(0)
    while block := file.read(length << 14):
        count = len(block) // length
        heads = np.frombuffer(block, np.uint8, count * length).reshape(count, length)[:, sync : sync + 4]
        if (unsynced := np.flatnonzero(heads[:, 0] != SYNC)).size:
            return _after_last_packet(file, file.tell() - len(block) + int(unsynced[0]) * length)
        streams = (heads[:, 1].astype(int) << 8 | heads[:, 2]) & NULL_PID
        counted = (heads[:, 3] & 0x10 > 0) & (streams != NULL_PID)
        for stream in np.unique(streams[counted]):
            own = heads[counted & (streams == stream)]
            # Where two healthy files were joined, the count jumps too, but only as a new frame starts.
            if ((np.diff(own[:, 3]) % 16 > 1) & (own[1:, 1] & 0x40 == 0)).any():
                return Framing.BROKEN
        if block[count * length + sync :][:1] == bytes([SYNC]):
            return Framing.TORN
    return Framing.UNKNOWN
