"""Times our presets and the peers in one run, with the same threads. peers.py says what to install.

Our side goes from a 640x480 array to every mask and map at full size. A peer runs its forward pass alone.
`--threads 1` is for a robot that has other work, and writes a table of its own.
"""

from __future__ import annotations

from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import cv2
import peers
from chart import draw
from measuring import arguments, interleave, markdown, photo, write_report

from salient_sdk.bench import expand
from salient_sdk.model import Model
from salient_sdk.store import open_bundle


def our_call(preset: str, threads: int) -> Callable[[], object]:
    model, image = Model(preset, "cpu", threads), photo()
    return lambda: expand(model.analyze(image))


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--cache", type=Path, default=peers.CACHE, help="folder for the peers' graphs")
    args = parser.parse_args()

    cv2.setNumThreads(args.threads)
    presets = open_bundle().presets
    calls = {(preset, "ours"): our_call(preset, args.threads) for preset in presets}
    medians = interleave(calls | peers.forward_passes(args.cache, args.threads), args.rounds)
    ours = {preset: medians.pop((preset, "ours")) for preset in presets}

    text = "Median milliseconds, and how many times faster each preset is. Peers have random weights.\n\n"
    text += markdown(
        ["Peer", "Precision", "Forward pass", *(f"`{preset}`, {ms:.1f} ms" for preset, ms in ours.items())],
        (
            [name, precision.upper(), f"{ms:.1f} ms", *(f"{ms / own:.2f}x" for own in ours.values())]
            for (name, precision), ms in medians.items()
        ),
    )
    theirs: dict[str, dict[str, float]] = {}
    for (name, precision), ms in medians.items():
        theirs.setdefault(name, {})[precision] = ms
    figures = {"rounds": args.rounds, "presets_ms": ours, "peers_ms": theirs}
    versions = {name: version(name) for name in ("torch", "torchvision", "ultralytics", "saldet")}
    alone = args.threads == 1
    write_report(
        args.out / ("peers-one-thread" if alone else "peers"), args.threads, figures, text, **versions
    )
    if not alone:
        draw(args.out)


if __name__ == "__main__":
    main()
