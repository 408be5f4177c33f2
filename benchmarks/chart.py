"""Draws quality against latency, from quoted.json, the presets' scores and the times that compare.py wrote.

compare.py calls it. `python benchmarks/chart.py` draws again without timing again.
"""

from __future__ import annotations

import json
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, ScalarFormatter
from measuring import HERE, arguments

from salient_sdk.files import atomic_write

PANELS = {
    "s_measure": "Salient mask: S-measure on DUTS-TE",
    "found": "Looked-at objects found on OSIE (no peer ranks)",
    "mask_ap": "Instance masks: AP on COCO",
}


def draw(results: Path) -> None:
    """One panel for each measure. Ours are on a part of DUTS-TE, the quoted ones on all of it."""
    times = json.loads((results / "peers.json").read_text())
    measured = {}
    for preset in times["presets_ms"]:
        scores = json.loads((results / f"quality-{preset}.json").read_text())["datasets"]
        measured[preset] = {
            "s_measure": scores["duts"]["salient_mask"]["s"],
            "found": scores["osie"]["objects_of_any_class"]["found"],
        }
    latency = times["presets_ms"] | {name: min(ms.values()) for name, ms in times["peers_ms"].items()}
    groups = (
        (measured, "salient-sdk: measured, end to end", {"color": "#0072b2"}),
        (
            json.loads((HERE / "quoted.json").read_text()),
            "peers: quality quoted, fastest forward pass",
            {"edgecolor": "#d55e00", "facecolor": "white"},
        ),
    )
    figure = Figure(figsize=(13, 4), layout="constrained")
    for axes, (measure, title) in zip(
        figure.subplots(1, len(PANELS), sharex=True), PANELS.items(), strict=True
    ):
        for scores, label, style in groups:
            points = {
                name: (latency[name], score[measure])
                for name, score in scores.items()
                if name in latency and measure in score
            }
            if points:
                axes.scatter(*zip(*points.values(), strict=True), s=50, label=label, zorder=3, **style)
                axes.legend(loc="lower right", fontsize=8)
            for name, point in points.items():
                axes.annotate(name, point, xytext=(0, 7), textcoords="offset points", ha="center")
        axes.set(title=title, xscale="log", xlabel=f"milliseconds on {times['threads']} CPU threads")
        axes.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
        axes.margins(0.15, 0.35)
        axes.grid(alpha=0.3, which="both")
    with atomic_write(results / "peers.png") as target:
        figure.savefig(target, dpi=110)


if __name__ == "__main__":
    draw(arguments(__doc__).parse_args().out)
