"""How much the tracker calms the first rank of a video, and how soon it lets a dominant object lead.

    python benchmarks/smoothing.py vtest.avi --scenes vtest.jsonl

vtest.avi is in Debian's opencv-doc. With --scenes the network runs once, and later runs replay its results.
"""

from __future__ import annotations

import argparse
import itertools
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

import salient_sdk as salient
from salient_sdk.files import atomic_write
from salient_sdk.results import Scene
from salient_sdk.video import SMOOTHING

DOMINANT = 1.25
"""An object dominates while its own score is this many times that of every other."""


def raw_scenes(video: str, cache: Path | None, preset: str | None) -> list[Scene]:
    if cache and cache.exists():
        lines = cache.read_text().splitlines()
    else:
        scenes = salient.Model(preset).stream(video, smoothing=0, top_k=None)
        lines = [json.dumps(scene.to_dict()) for scene in scenes]
        if cache:
            with atomic_write(cache) as temporary:
                temporary.write_text("\n".join(lines))
    return [Scene.from_dict(json.loads(line)) for line in lines]


def track(scenes: Sequence[Scene], smoothing: float) -> list[Scene]:
    tracker = salient.Tracker(smoothing=smoothing)
    return [tracker.update(scene, scene.timestamp) for scene in scenes]


def leader(scene: Scene) -> int | None:
    return scene.ranking[0].track_id if scene.ranking else None


def dominant(scene: Scene) -> int | None:
    scores = [obj.score for obj in scene.ranking[:2]]
    return leader(scene) if len(scores) < 2 or scores[0] >= DOMINANT * scores[1] else None


def delays(raw: Sequence[Scene], smooth: Sequence[Scene]) -> Iterator[tuple[float, bool]]:
    """For each spell of dominance that begins behind: the seconds that it waited, and whether it then led.

    Ids do not depend on the smoothing, so they are the same in both runs.
    """
    for track_id, frames in itertools.groupby(
        zip(raw, smooth, strict=True), key=lambda pair: dominant(pair[0])
    ):
        spell = [(scene.timestamp or 0.0, leader(scene) == track_id) for _, scene in frames]
        if track_id is not None and not spell[0][1]:
            end, led = next((frame for frame in spell if frame[1]), spell[-1])
            yield end - spell[0][0], led


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("video")
    parser.add_argument("--scenes", type=Path, help="where to keep the network's results")
    parser.add_argument("--preset")
    parser.add_argument("--smoothing", type=float, nargs="+", default=[SMOOTHING], metavar="SECONDS")
    arguments = parser.parse_args()

    scenes = raw_scenes(arguments.video, arguments.scenes, arguments.preset)
    raw = track(scenes, 0)
    print(f"{len(raw)} frames, {len({obj.track_id for scene in raw for obj in scene.ranking})} tracks")
    print("smoothing  first rank changes  leader in the frame's own top 3  dominant took over  longest wait")
    for smoothing in [0, *arguments.smoothing]:
        smooth = track(scenes, smoothing)
        changes = sum(leader(before) != leader(after) for before, after in itertools.pairwise(smooth))
        faithful = np.mean(
            [
                leader(ours) in [obj.track_id for obj in own.ranking[:3]]
                for own, ours in zip(raw, smooth, strict=True)
                if own.ranking
            ]
        )
        waits = list(delays(raw, smooth))
        longest = max((seconds for seconds, _ in waits), default=0)
        took_over = sum(led for _, led in waits)
        print(f"{smoothing:7.2f} s  {changes:18}  {faithful:31.0%}  {took_over:18}  {longest:10.1f} s")


if __name__ == "__main__":
    main()
