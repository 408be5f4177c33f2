"""Measures the costs around the network: big files, folders, mixed sizes, video, start-up and memory.

Each figure but memory is a ratio to a baseline that is timed in turns with it. Needs the `video` extra.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import av
import cv2
import numpy as np
from measuring import MIXED_SIZES, arguments, interleave, markdown, photo, write_report
from PIL import Image
from reframe import decode

from salient_sdk.bench import SALIENT, expand, milliseconds, run_quietly
from salient_sdk.model import Model


@dataclass(frozen=True)
class Figure:
    """`value` over `baseline` should be at most `most`, or at least `least`, where either is given."""

    name: str
    value: float
    baseline: float
    unit: str
    most: float | None = None
    least: float | None = None

    def row(self) -> list[str]:
        ratio = self.value / self.baseline
        row = [
            self.name,
            *(f"{value:.1f} {self.unit}" for value in (self.value, self.baseline)),
            f"{ratio:.2f}",
        ]
        if self.most:
            return [*row, f"<= {self.most}", "yes" if ratio <= self.most else "**no**"]
        if self.least:
            return [*row, f">= {self.least}", "yes" if ratio >= self.least else "**no**"]
        return [*row, "", ""]


def save_jpeg(path: Path, width: int, height: int) -> Path:
    """An enlarged photo is smooth and would decode too fast, so it gets a sensor's noise."""
    noise = np.random.default_rng(0).integers(-6, 7, (height, width, 1), np.int16)
    Image.fromarray((photo(width, height) + noise).clip(0, 255).astype(np.uint8)).save(path, quality=90)
    return path


def single_calls(model: Model, scratch: Path, rounds: int) -> Iterator[Figure]:
    small, large = save_jpeg(scratch / "small.jpg", 640, 480), save_jpeg(scratch / "large.jpg", 4000, 3000)
    image = photo()
    ms = interleave(
        {
            "small": partial(model.rank_objects, small),
            "large": partial(model.rank_objects, large),
            "rank": lambda: [obj.mask for obj in model.rank_objects(image)],
            "analyze": lambda: expand(model.analyze(image)),
        },
        rounds,
    )
    name = f"12-megapixel JPEG ({large.stat().st_size / 1e6:.1f} MB) to ranking, against 640x480"
    yield Figure(name, ms["large"], ms["small"], "ms", most=2)
    yield Figure(
        "`rank_objects` and its masks, against `analyze` and all maps", ms["rank"], ms["analyze"], "ms"
    )


def sequences(model: Model, scratch: Path, rounds: int) -> Iterator[Figure]:
    mixed = [photo(*size) for size in MIXED_SIZES]
    same = [photo()] * len(mixed)
    frames, clip = same * 2, scratch / "clip.mp4"
    writer = cv2.VideoWriter(str(clip), cv2.VideoWriter.fourcc(*"mp4v"), 25, (640, 480))
    for frame in frames:
        writer.write(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
    writer.release()
    ms = interleave(
        {
            "same": lambda: [len(expand(model.analyze(image))) for image in same],
            "mixed": lambda: [len(expand(model.analyze(image))) for image in mixed],
            "stream": lambda: [len(expand(scene)) for scene in model.stream(clip)],
        },
        rounds,
    )
    each = ms["same"] / len(same)
    yield Figure("Mixed sizes, against one size", ms["mixed"] / len(mixed), each, "ms", most=1.15)
    rate = 1000 * len(frames) / ms["stream"]
    yield Figure("`stream` of a video file, against the in-memory rate", rate, 1000 / each, "/s")


def full_hd(model: Model, scratch: Path, rounds: int) -> Iterator[Figure]:
    """A pan across the photo with a sensor's noise, in H.264 at the 8 Mbit/s of an upload."""
    count, clip = 30 * rounds, scratch / "1080p.mp4"
    wide = model.load(save_jpeg(scratch / "wide.jpg", 1920 + 4 * count, 1080)).pixels
    with av.open(str(clip), "w") as file:
        track = file.add_stream(
            "libx264", 30, {"preset": "veryfast"}, width=1920, height=1080, bit_rate=8_000_000
        )
        for left in range(0, 4 * count, 4):
            file.mux(track.encode(av.VideoFrame.from_ndarray(wide[:, left : left + 1920].copy(), "rgb24")))
        file.mux(track.encode())
    calls = {
        "decode": partial(decode, clip),
        "stream": lambda: [len(scene.ranking) for scene in model.stream(clip)],
    }
    ms = interleave(calls, min(rounds, 3), turn=0)
    name = "`stream` of a 1080p H.264 file, against decoding it alone, a frame"
    yield Figure(name, ms["stream"] / count, ms["decode"] / count, "ms")


def folder(model: Model, scratch: Path, count: int, flags: list[str]) -> Iterator[Figure]:
    """The command's time is that of the whole process. The baseline is timed before it and after it."""
    content = save_jpeg(scratch / "one.jpg", 640, 480).read_bytes()
    (scratch / "photos").mkdir()
    for index in range(count):
        (scratch / f"photos/{index}.jpg").write_bytes(content)
    image = model.load(content).pixels
    in_memory = {"call": lambda: expand(model.analyze(image))}
    before = interleave(in_memory, 1, turn=count / 200)["call"]
    total = milliseconds(
        partial(run_quietly, *SALIENT, "infer", scratch / "photos", "-o", scratch / "out", *flags)
    )
    each = (before + interleave(in_memory, 1, turn=count / 200)["call"]) / 2
    name = f"`salient infer DIR -o OUT` on {count} photos, against the in-memory rate"
    yield Figure(name, 1000 * count / total, 1000 / each, "/s", least=0.85)


def start_up(scratch: Path, rounds: int, flags: list[str]) -> Iterator[Figure]:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its byte code.
    libraries = "import numpy, cv2, onnxruntime, typer"
    commands = {
        "base": (sys.executable, "-c", "import numpy, typer"),
        "`import salient_sdk`": (sys.executable, "-c", "import salient_sdk"),
        "`salient --help`": (*SALIENT, "--help"),
        "libraries": (sys.executable, "-c", libraries),
        "infer": (*SALIENT, "infer", save_jpeg(scratch / "first.jpg", 640, 480), *flags),
    }
    ms = interleave(
        {name: partial(run_quietly, *command) for name, command in commands.items()}, rounds, turn=0.2
    )
    yield Figure(
        f"`salient infer` as a process, against `{libraries}`",
        ms.pop("infer"),
        ms.pop("libraries"),
        "ms",
        most=1.5,
    )
    base = ms.pop("base")
    for name, value in ms.items():
        yield Figure(f"{name}, against `import numpy, typer`", value, base, "ms", most=2)
    report = subprocess.check_output([*SALIENT, "bench", "--json", f"--runs={4 * rounds}", *flags])
    (own,) = json.loads(report)["results"]
    yield Figure("Peak memory, against its limit", own["peak_memory_mb"], 500, "MB", most=1)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--photos", type=int, default=500, help="how many the folder holds")
    parser.add_argument("--preset", help="its report is targets-PRESET; that of the default is targets")
    args = parser.parse_args()

    model = Model(args.preset, "cpu", args.threads)
    flags = [f"--preset={model.preset}", "--device=cpu", f"--threads={args.threads}"]
    with tempfile.TemporaryDirectory() as scratch:
        figures = [
            *single_calls(model, Path(scratch), args.rounds),
            *sequences(model, Path(scratch), args.rounds),
            *full_hd(model, Path(scratch), args.rounds),
            *folder(model, Path(scratch), args.photos, flags),
            *start_up(Path(scratch), args.rounds, flags),
        ]
    header = [f"Preset `{model.preset}`", "Measured", "Baseline", "Ratio", "Target", "Met"]
    data = {"preset": model.preset, "figures": [asdict(figure) for figure in figures]}
    write_report(
        args.out / (f"targets-{args.preset}" if args.preset else "targets"),
        args.threads,
        data,
        markdown(header, (figure.row() for figure in figures)),
    )


if __name__ == "__main__":
    main()
