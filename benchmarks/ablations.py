"""What each of the papers' modules adds. Every variant is trained, bundled and scored on val through `Model`.

    python benchmarks/ablations.py DATA OUT               # modules that see pixels: short runs from scratch
    python benchmarks/ablations.py DATA OUT --ranker RUN  # the rank network, refitted on a finished run

DATA holds the training sets, among them `duts`, `voc2007` and `osie`. A second call resumes.
"""

from __future__ import annotations

import argparse
import json
import shutil
from collections.abc import Sequence
from pathlib import Path

from salient_export.data import read_dataset
from salient_export.evaluation.outputs import from_model
from salient_export.evaluation.run import evaluate
from salient_export.exporting import add_preset
from salient_export.recipe import load_recipe
from salient_export.training.run import read_recipe
from salient_export.training.train import train
from salient_sdk import Model

SHORT = ["pixels=49152", "ranker.enabled=false", "schedule={steps=100, batch_size=8}"]
HEADS = ("siem", "sscr", "cit", "pixel_stream", "csa")
RANKERS = {
    "no_sam": {"sam": False},
    "no_smm": {"smm": False},
    "classification": {"objective": "classification"},
}


def score(name: str, bundle: Path, datasets: Sequence[Path], limit: int | None = None) -> None:
    method = from_model(Model(bundle=bundle, device="cpu"))
    for folder in datasets:
        report = evaluate(read_dataset(folder, "val"), method, limit=limit)
        print(json.dumps({"variant": name, "dataset": folder.name, **report.summary}), flush=True)


def heads(data: Path, out: Path, lines: Sequence[str]) -> None:
    for name, change in {"all": [], **{f"no_{head}": [f"heads.{head}=false"] for head in HEADS}}.items():
        train(load_recipe("default", [*SHORT, *lines, *change]), data, out / name)
        add_preset(out / name, out / name / "bundle", images=8)
        score(name, out / name / "bundle", [data / "duts", data / "voc2007"], limit=140)


def rankers(data: Path, out: Path, finished: Path) -> None:
    run, bundle = out / "ranker", out / "ranker" / "bundle"
    shutil.copytree(finished, run, dirs_exist_ok=True)
    for name, change in RANKERS.items():
        train(read_recipe(finished).changed({"ranker": change}), data, run)
        add_preset(run, bundle, ranker_only=bundle.exists())
        score(name, bundle, [data / "osie"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--ranker", type=Path, metavar="RUN")
    parser.add_argument("--set", action="append", default=[], help="a change to every short run")
    args = parser.parse_args()
    if args.ranker:
        rankers(args.data, args.out, args.ranker)
    else:
        heads(args.data, args.out, args.set)


if __name__ == "__main__":
    main()
