"""Gives each decoded frame of a recording its index and time, and notes the frames that are lost."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from salient_sdk.video.framing import Framing

AFTERMATH = 12
"""For so many frames after an error a decoder may give those that it held back, in any order."""

PAUSE = 0.5
"""Seconds without a picture that are worth a word, although the decoder met no error."""

MOST_LOST = 500_000
"""Frames. A header can state any length and a clock can jump, and neither may cost time without bound."""

LISTED = 5
"""The most stretches of lost frames that a message names."""


class Read(NamedTuple):
    """A decoded image, the seconds that its file states, and how many decodes failed just before it."""

    image: Any
    stated: float
    failures: int


class Frame(NamedTuple):
    """An image, its index among the source's frames, lost ones included, and its time in seconds."""

    image: Any
    number: int
    timestamp: float


@dataclass
class _Stretch:
    first: int
    last: int
    start: float
    end: float

    def __str__(self) -> str:
        frames = f"frames {self.first} to {self.last}" if self.last > self.first else f"frame {self.first}"
        return f"{frames} ({self.start:.1f} s to {self.end:.1f} s)"


class Timeline:
    """The frames of one recording, which states `rate` frames a second and `length` frames in all.

    `packets` reads it anew without decoding. It is called only where frames seem to be lost, and `framing`
    there and at the end.

    Attributes:
        damaged: Whether frames are known to be lost. Without an error from the decoder or a break in the
            framing, a gap may as well be a pause in the recording, or sound that outlasts the picture.
        omits_repeats: Whether a gap is only the codec's way to repeat a frame, and no loss.
    """

    def __init__(
        self,
        name: str,
        rate: float,
        length: int | None,
        packets: Callable[[], Iterable[Read]],
        framing: Callable[[], Framing],
        *,
        omits_repeats: bool = False,
    ) -> None:
        self.name, self.rate, self.length = name, rate, length
        self.damaged, self.omits_repeats = False, omits_repeats
        self._stretches: list[_Stretch] = []
        self._lost = 0
        self._number, self._time = -1, -1 / rate
        self._origin = 0.0
        self._steady = True
        self._packets, self._framing = packets, framing
        self._misplaced = self._estimated = False
        self._numbers: dict[int, int] | None = None

    def again(self) -> Timeline:
        """For another pass over the same recording."""
        return Timeline(self.name, self.rate, self.length, self._packets, self._framing)

    def frames(self, reads: Iterable[Read]) -> Iterator[Frame]:
        """Numbers `reads`, in the order of their times."""
        reads, ends_in_damage = iter(reads), False
        for read in reads:
            if read.failures or self._skips(read):
                window = [read, *itertools.islice(reads, AFTERMATH - 1)]
                ends_in_damage = len(window) < AFTERMATH and any(read.failures for read in window)
                yield from self._around_gap(window)
            else:
                yield self._place(read, 0)
        if self._number >= 0:
            self._end(ends_in_damage)

    def loss(self) -> str | None:
        """What has been missing so far, as a message."""
        if self.omits_repeats or not (self._stretches or self.damaged):
            return None
        if not self._stretches:
            state = "cut short" if self._framing() is Framing.TORN else "damaged"
            return f"{self.name}: the file is {state}, and does not tell how many frames are lost"
        places = ", ".join(map(str, self._stretches[:LISTED]))
        if len(self._stretches) > LISTED:
            places += f" and at {len(self._stretches) - LISTED} more places"
        if self._misplaced:
            places += " or before"
        count = "1 frame is" if self._lost == 1 else f"{self._lost} frames are"
        if self._estimated:
            count = f"About {count}"
        if self.damaged:
            return f"{self.name}: the file is damaged. {count} lost, at {places}"
        return f"{self.name}: {count} missing, at {places}. Is the file damaged or cut short?"

    def _skips(self, read: Read) -> bool:
        """Matroska and transport streams skip their damage without an error."""
        if not (self._steady and self._number >= 0 and self._missing_by_clock(read)):
            return False
        # It takes a second to know that the rate is steady.
        return self._number >= self.rate or (
            read.stated - self._time > PAUSE and self._framing() is Framing.BROKEN
        )

    def _end(self, in_damage: bool) -> None:
        framing = self._framing()
        broken = framing is Framing.BROKEN and self.length != self._number + 1
        in_damage |= framing is Framing.TORN
        if self.length and self._ends_early(self.length, in_damage):
            # AVI's times are only a count, so the frames after a break close up.
            self._misplaced, self._estimated = broken, not self._steady
            end = max(self.length / self.rate, self._time + 1 / self.rate)
            self._lose(self.length - 1 - self._number, end)
            self.damaged |= in_damage
        self.damaged |= broken or framing is Framing.TORN

    def _ends_early(self, length: int, in_damage: bool) -> bool:
        if length <= self._number + 1:
            return False
        short = (length - 1) / self.rate - self._time > PAUSE
        if in_damage or not short:
            return in_damage
        # A clip that was trimmed without re-encoding still holds, and counts, frames that it does not show.
        filled = [read.image.any() for read in self._packets()]
        return sum(filled) < (len(filled) if self._framing() is Framing.WHOLE else length)

    def _around_gap(self, window: list[Read]) -> Iterator[Frame]:
        failures = sum(read.failures for read in window)
        failed = failures > 0 or self._framing() is Framing.BROKEN
        timed = all(read.stated > self._time for read in window)
        times = sorted([self._time, *(read.stated for read in window)])
        gaps = [later - earlier for earlier, later in itertools.pairwise(times)]
        paused, widest = max(gaps) > PAUSE, gaps.index(max(gaps)) if timed else 0
        if timed and (failed or paused):
            window.sort(key=lambda read: read.stated)
        # Counting errors is the last resort: a decoder also drops, in silence, what depends on a lost frame.
        by_clock = timed and self._steady and (failed or (paused and self._framing() is not Framing.WHOLE))
        known = self._index() if timed and (failed or paused) and not by_clock else {}
        if self._number >= 0 and known.get(_microseconds(self._time)) != self._number:
            known = {}  # The packets of a trimmed clip count their time from another start.
        for place, read in enumerate(window):
            if by_clock:
                missing = self._missing_by_clock(read)
            else:
                number = known.get(
                    _microseconds(read.stated), self._number + 1 + failures * (place == widest)
                )
                missing = max(number - self._number - 1, 0)
            self.damaged |= failed and missing > 0
            yield self._place(read, missing)

    def _missing_by_clock(self, read: Read) -> int:
        missing = max(round((read.stated - self._time) * self.rate) - 1, 0)
        return missing if self._lost + missing <= MOST_LOST else 0

    def _index(self) -> dict[int, int]:
        """The index of the frame at each time, from the packets that can be read and those that cannot."""
        if self._numbers is None:
            packets = [read._replace(image=None) for read in self._packets()]
            lost = itertools.accumulate(read.failures for read in packets)
            shown = sorted(zip((_microseconds(read.stated) for read in packets), lost, strict=True))
            self._numbers = {time: place + before for place, (time, before) in enumerate(shown)}
        return self._numbers

    def _place(self, read: Read, missing: int) -> Frame:
        # Raw streams state 0 for every frame, and AVI does for its last ones.
        timestamp = read.stated if read.stated > self._time else self._time + (missing + 1) / self.rate
        if missing:
            self._lose(missing, timestamp)
        if self._number < 0:
            self._origin = timestamp - missing / self.rate
        self._number, self._time = self._number + missing + 1, timestamp
        self._steady &= abs((timestamp - self._origin) * self.rate - self._number) < 0.5
        return Frame(read.image, self._number, timestamp)

    def _lose(self, count: int, until: float) -> None:
        first, last = self._number + 1, self._number + count
        self._lost += count
        if self._stretches and first - self._stretches[-1].last <= AFTERMATH:
            self._stretches[-1].last, self._stretches[-1].end = last, until
        else:
            self._stretches.append(_Stretch(first, last, self._time + 1 / self.rate, until))


def _microseconds(seconds: float) -> int:
    return round(seconds * 1e6)
