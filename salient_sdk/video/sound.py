"""Carries a source's sound over into an MP4 that is being written."""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import av
from av.filter import Graph

BITS_PER_CHANNEL = 96_000


class _Track:
    """AAC is copied as it is. Anything else becomes AAC, the one codec that every player of MP4 has."""

    def __init__(self, source: Any, output: Any, start: Fraction) -> None:
        decoder = source.codec_context
        self._copied = decoder.name == "aac"
        if self._copied:
            self._stream = output.add_stream_from_template(source)
        else:
            rate = decoder.sample_rate if decoder.sample_rate == 44_100 else 48_000
            layout = {1: "mono", 6: "5.1"}.get(len(decoder.layout.channels), "stereo")
            self._stream = output.add_stream("aac", rate, layout=layout)
            self._stream.codec_context.bit_rate = BITS_PER_CHANNEL * len(av.AudioLayout(layout).channels)
            # It fills gaps with silence, so that what follows damage stays in step with the picture.
            self._filter = f"{rate}:async=1"
        if source.language:
            self._stream.metadata["language"] = source.language
        self._tick = Fraction(source.time_base.numerator, source.time_base.denominator)
        self._shift, self._due = round(start / self._tick), Fraction(0)
        self._graph: Any = None
        self._form: object = None
        self._last = -math.inf

    def convert(self, packet: Any) -> Iterator[Any]:
        """The output's packets for one of the source's. The source's last one is empty."""
        try:
            frames = packet.decode()
        except av.FFmpegError:  # A browser stops playing at a damaged packet.
            return
        if not self._copied:
            for frame in frames:
                yield from self._encode(frame)
            if not packet.size:
                yield from self._encode(None)
                yield from self._stream.encode(None)
        elif packet.dts is not None and packet.dts > self._last:
            self._last = packet.dts
            packet.pts = packet.dts = packet.dts - self._shift
            packet.stream = self._stream
            yield packet

    def _encode(self, frame: Any) -> Iterator[Any]:
        encoder = self._stream.codec_context
        if frame is not None:
            # Of several frames in one packet, only the first may have a time.
            frame.pts = round(self._due / self._tick) if frame.pts is None else frame.pts - self._shift
            frame.time_base = self._tick
            self._due = frame.pts * self._tick + Fraction(frame.samples, frame.sample_rate)
            # Broadcasts change between stereo and surround in midstream.
            if (form := (frame.format.name, frame.layout.name, frame.sample_rate)) != self._form:
                self._form, self._graph = form, Graph()
                self._graph.link_nodes(
                    self._graph.add_abuffer(
                        format=form[0], layout=form[1], sample_rate=form[2], time_base=self._tick
                    ),
                    self._graph.add("aresample", self._filter),
                    self._graph.add("aformat", sample_fmts="fltp", channel_layouts=encoder.layout.name),
                    self._graph.add("abuffersink"),
                ).configure()
        if self._graph is None:
            return
        self._graph.push(frame)
        while True:
            try:
                ready = self._graph.pull()
            except (BlockingIOError, EOFError):
                return
            if ready.pts > self._last:
                self._last = ready.pts
                yield from self._stream.encode(ready)


class Sound:
    """Every sound track of `source` that can be decoded. The source's time `start` becomes 0."""

    def __init__(self, source: Any, output: Any, start: Fraction) -> None:
        streams = [
            stream
            for stream in source.streams.audio
            if stream.codec_context and stream.codec_context.sample_rate
        ]
        tracks = {stream.index: _Track(stream, output, start) for stream in streams}
        packets = source.demux(streams) if streams else ()
        self._packets = (ours for packet in packets for ours in tracks[packet.stream.index].convert(packet))
        self._output = output
        self._reached = -math.inf

    def write_until(self, seconds: float) -> None:
        """Keeps up with the picture, so that the muxer need not hold either in memory."""
        while self._reached < seconds and (packet := next(self._packets, None)) is not None:
            self._reached = float(packet.dts * packet.time_base)
            self._output.mux(packet)
