"""Checks that a long-lived process does not grow: 5,000 calls on mixed sizes, every mask and map expanded.

Exits with 1 if resident memory grows by 5% or more after the first tenth of the calls.
"""

from __future__ import annotations

import random
import statistics
import sys

import cv2
import psutil
from measuring import arguments, markdown, photo, write_report

from salient_sdk.bench import expand
from salient_sdk.model import Model

LIMIT = 0.05


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--calls", type=int, default=5000)
    parser.add_argument("--preset")
    args = parser.parse_args()

    model, source, sizes = Model(args.preset, "cpu", args.threads), photo(), random.Random(0)
    resident = []
    for _ in range(args.calls):
        expand(model.analyze(cv2.resize(source, (sizes.randint(200, 1280), sizes.randint(200, 1280)))))
        resident.append(psutil.Process().memory_info().rss / 1e6)

    # A single reading depends on the size of the last image, so each figure is a median of its neighbours.
    warm, window = max(args.calls // 10, 1), max(args.calls // 100, 1)
    before, after = (statistics.median(resident[end - window : end]) for end in (warm, args.calls))
    growth = after / before - 1
    text = markdown(
        ["Preset", f"After {warm} calls", f"After {args.calls}", "Growth", "Highest"],
        [[model.preset, f"{before:.0f} MB", f"{after:.0f} MB", f"{growth:.1%}", f"{max(resident):.0f} MB"]],
    )
    figures = {"preset": model.preset, "calls": args.calls, "before_mb": before, "after_mb": after}
    write_report(args.out / "memory", args.threads, figures, text)
    sys.exit(growth >= LIMIT)


if __name__ == "__main__":
    main()
