"""How well `Model.reframe` keeps a subject, how calm it is, and what video costs over FFmpeg and decoding.

    python benchmarks/reframe.py DATA/davis/val --preset fast

The timings need `ffmpeg` on the path; --rounds 0 leaves them out.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from davis import RATE, Clip, read_clips
from measuring import arguments, interleave, markdown, write_report
from numpy.typing import NDArray

from salient_sdk import Model
from salient_sdk.video.writer import ENCODER

ASPECT = 9 / 16
FFMPEG = ("ffmpeg", "-y", "-loglevel", "error")
X264 = (
    "-c:v",
    "libx264",
    "-pix_fmt",
    "yuv420p",
    *(w for key, value in ENCODER.items() for w in (f"-{key}", value)),
)


def scores(columns: NDArray[np.int_], starts: NDArray[np.int_], width: int) -> tuple[float, float, float]:
    """Subject kept, jerk and the share of frames at rest. `columns` is (frames, W), the subject's pixels."""
    total = np.pad(columns.cumsum(axis=1), ((0, 0), (1, 0)))
    held = total[:, width:] - total[:, :-width]
    most = held.max(axis=1)
    kept = held[np.arange(len(starts)), starts][most > 0] / most[most > 0]
    return kept.mean(), np.abs(np.diff(starts, 2)).mean() / width, (np.diff(starts) == 0).mean()


def quality(model: Model, clips: Sequence[Clip]) -> dict[str, dict[str, float]]:
    """Each figure is the mean over the clips."""
    rows: dict[str, list[tuple[float, float, float]]] = {}
    for clip in clips:
        columns = np.array([mask.sum(axis=0) for mask in clip.masks()])
        boxes = np.array(model.reframe(clip.frames(), ASPECT))
        width = boxes[0, 2] - boxes[0, 0]
        for name, starts in {
            "`reframe`": boxes[:, 0],
            "Each frame alone": np.array([model.analyze(image).crop(ASPECT)[0] for image in clip.images]),
            "The centre": np.full(len(boxes), (columns.shape[1] - width) // 2),
        }.items():
            rows.setdefault(name, []).append(scores(columns, starts, width))
    return {
        name: dict(zip(("kept", "jerk", "at_rest"), np.mean(values, axis=0).tolist(), strict=True))
        for name, values in rows.items()
    }


def decode(video: Path) -> None:
    capture = cv2.VideoCapture(str(video))
    while capture.read()[0]:
        pass


def speed(model: Model, clips: Sequence[Clip], options: argparse.Namespace, folder: Path) -> dict[str, float]:
    """Milliseconds a frame, on the clips joined and enlarged to 1080p. Both crops are whole processes."""
    images = [image for clip in clips for image in clip.images][: options.frames]
    video, out = folder / "clip.mp4", folder / "out.mp4"
    join = ["-framerate", str(RATE), "-f", "image2pipe", "-i", "-", "-vf", "scale=1920:1080,setsar=1"]
    subprocess.run([*FFMPEG, *join, *X264, video], input=b"".join(map(Path.read_bytes, images)), check=True)
    fixed = [*FFMPEG, "-i", video, "-vf", "crop=608:1080,scale=1080:1920,setsar=1", *X264, out]
    ours = [sys.executable, "-m", "salient_sdk.cli", "crop", video, "--size", "1080x1920", "-o", out]
    ours += ["--preset", model.preset, "--threads", str(options.threads), "--device", "cpu"]
    ours += ["--bundle", options.bundle] if options.bundle else []
    calls = {
        "ffmpeg": lambda: subprocess.run(fixed, check=True),
        "crop": lambda: subprocess.run(ours, check=True, stdout=subprocess.DEVNULL),
        "decode": lambda: decode(video),
        "stream": lambda: deque(model.stream(video), maxlen=0),
    }
    times = {name: ms / len(images) for name, ms in interleave(calls, options.rounds, turn=0).items()}
    picture = model.load(images[0])
    return times | interleave({"predict": lambda: model.predict(picture)}, options.rounds)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("davis", type=Path)
    parser.add_argument("--preset")
    parser.add_argument("--bundle", type=Path)
    parser.add_argument("--clips", type=int, help="use only the first few")
    parser.add_argument("--frames", type=int, default=10 * RATE, help="the length of the timed clip")
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    model = Model(options.preset, "cpu", options.threads, options.bundle)
    clips = read_clips(options.davis)[: options.clips]

    crops = quality(model, clips)
    rows = [
        (name, f"{v['kept']:.3f}", f"{v['jerk']:.4f}", f"{v['at_rest']:.0%}") for name, v in crops.items()
    ]
    text = f"`{model.preset}` on {len(clips)} DAVIS clips at 9:16.\n\n"
    text += markdown(["Crop", "Subject kept", "Jerk", "Frames at rest"], rows)
    ms = {}
    if options.rounds:
        with tempfile.TemporaryDirectory() as folder:
            ms = speed(model, clips, options, Path(folder))
        pairs = [
            ("`salient crop` to 1080x1920, against FFmpeg's fixed crop", ms["crop"], ms["ffmpeg"]),
            ("`stream`, against decoding alone", ms["stream"], ms["decode"]),
            ("`stream`, against decoding and then the network", ms["stream"], ms["decode"] + ms["predict"]),
        ]
        timings = [(name, f"{a:.1f}", f"{b:.1f}", f"{a / b:.2f}") for name, a, b in pairs]
        text += "\n" + markdown(["A 1080p clip", "Ours, ms a frame", "Baseline", "Ratio"], timings)
    figures = {"preset": model.preset, "clips": len(clips), "crops": crops, "milliseconds": ms}
    write_report(options.out / f"reframe-{model.preset}", options.threads, figures, text)


if __name__ == "__main__":
    main()
