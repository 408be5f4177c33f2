"""How steady the tracker keeps a subject's id and name, and the first rank in a crowd.

    python benchmarks/smoothing.py DATA/davis/val vtest.avi --preset fast

vtest.avi is in Debian's opencv-doc.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
from davis import Clip, read_clips
from measuring import arguments, markdown, write_report
from numpy.typing import NDArray

from salient_sdk import Model, RankedObject, Scene, Tracker
from salient_sdk.images.geometry import slices
from salient_sdk.video import SMOOTHING
from salient_sdk.video.sources import open_source

DOMINANT = 1.25
"""An object dominates while its own score is this many times that of every other."""

OVERLAPS = {"Any overlap": 1e-9, "IoU of 0.5 or more": 0.5}
"""Which frames count. With any overlap, a frame where the network finds only a part may count as two changes."""


def changes(values: Sequence[object]) -> int:
    return sum(before != after for before, after in itertools.pairwise(values))


def best_overlap(scene: Scene, subject: NDArray[np.bool_]) -> tuple[float, int | None, str | None]:
    """The highest IoU of a mask with the subject's, and that object's id and name."""
    area = np.count_nonzero(subject)

    def overlap(obj: RankedObject) -> float:
        inside = subject[slices(obj.box)]
        both = np.count_nonzero(inside & obj.box_mask) if inside.any() else 0
        return both and both / (area + obj.area - both)

    found = [(overlap(obj), obj.track_id, obj.label) for obj in scene.ranking]
    return max(found, key=lambda row: row[0], default=(0.0, None, None))


def subject_changes(model: Model, clip: Clip) -> dict[str, dict[str, int]]:
    best = list(map(best_overlap, model.stream(clip.frames(), top_k=None), clip.masks()))
    counts = {}
    for name, least in OVERLAPS.items():
        found = [row for row in best if row[0] >= least]
        ids, names = (changes([row[column] for row in found]) for column in (1, 2))
        counts[name] = {"frames": len(best), "found": len(found), "ids": ids, "names": names}
    return counts


def street_scenes(model: Model, video: Path, count: int) -> list[Scene]:
    with closing(open_source(video).frames) as frames:
        scenes = []
        for image, _, timestamp in itertools.islice(frames, count):
            scenes.append(model.analyze(image, top_k=None, channels="bgr"))
            scenes[-1].timestamp = timestamp
    return scenes


def track(scenes: Sequence[Scene], smoothing: float) -> list[Scene]:
    tracker = Tracker(smoothing=smoothing)
    return [tracker.update(scene, scene.timestamp) for scene in scenes]


def leader(scene: Scene) -> int | None:
    return scene.ranking[0].track_id if scene.ranking else None


def dominant(scene: Scene) -> int | None:
    scores = [obj.score for obj in scene.ranking[:2]]
    return leader(scene) if len(scores) < 2 or scores[0] >= DOMINANT * scores[1] else None


def delays(raw: Sequence[Scene], smooth: Sequence[Scene]) -> Iterator[float]:
    """For each spell of dominance that begins behind: the seconds until it led, or until the spell ended.

    Ids do not depend on the smoothing, so they are the same in both runs.
    """
    for track_id, frames in itertools.groupby(
        zip(raw, smooth, strict=True), key=lambda pair: dominant(pair[0])
    ):
        spell = [(scene.timestamp or 0.0, leader(scene) == track_id) for _, scene in frames]
        if track_id is not None and not spell[0][1]:
            end, _ = next((frame for frame in spell if frame[1]), spell[-1])
            yield end - spell[0][0]


def first_rank(raw: Sequence[Scene], smooth: Sequence[Scene]) -> dict[str, float]:
    faithful = [
        leader(ours) in [obj.track_id for obj in own.ranking[:3]]
        for own, ours in zip(raw, smooth, strict=True)
        if own.ranking
    ]
    return {
        "changes": changes([leader(scene) for scene in smooth]),
        "in_top_three": float(np.mean(faithful)),
        "longest_wait": max(delays(raw, smooth), default=0.0),
    }


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("davis", type=Path)
    parser.add_argument("vtest", type=Path)
    parser.add_argument("--preset")
    parser.add_argument("--bundle", type=Path)
    parser.add_argument("--clips", type=int, help="use only the first few")
    parser.add_argument("--frames", type=int, default=300, help="of vtest.avi")
    options = parser.parse_args()
    model = Model(options.preset, "cpu", options.threads, options.bundle)

    clips = {clip.name: subject_changes(model, clip) for clip in read_clips(options.davis)[: options.clips]}
    rows = []
    for name in OVERLAPS:
        frames, found, ids, names = np.sum([list(clip[name].values()) for clip in clips.values()], axis=0)
        rows.append(
            (name, f"{found} of {frames}", f"{100 * ids / frames:.1f}", f"{100 * names / frames:.1f}")
        )
    text = f"`{model.preset}` on {len(clips)} DAVIS clips, for the object that best overlaps the subject.\n\n"
    text += markdown(["Counting", "Frames with it", "Changes of id in 100 frames", "Changes of name"], rows)

    scenes = street_scenes(model, options.vtest, options.frames)
    raw = track(scenes, 0)
    street = {seconds: first_rank(raw, track(scenes, seconds)) for seconds in (0, 0.25, SMOOTHING, 1)}
    text += f"\nThe first {len(scenes)} frames of {options.vtest.name}.\n\n"
    text += markdown(
        [
            "`smoothing`",
            "The leader changes",
            "It is in the frame's own top three",
            "Longest wait of a dominant object",
        ],
        [
            (f"{seconds} s", row["changes"], f"{row['in_top_three']:.0%}", f"{row['longest_wait']:.1f} s")
            for seconds, row in street.items()
        ],
    )
    figures = {"preset": model.preset, "davis": clips, "vtest": street}
    write_report(options.out / f"smoothing-{model.preset}", options.threads, figures, text)


if __name__ == "__main__":
    main()
