"""Shows that each of the papers' recipes, made small, learns a few real images by heart and deploys.

    python benchmarks/papers/overfit.py DATA OUT

DATA holds `osie` and `duts`. Each recipe is trained, bundled and scored through `Model` on its training images.
"""

from __future__ import annotations

import argparse
import json
import shutil
from pathlib import Path

from salient_export.data import masks, read_dataset
from salient_export.evaluation.outputs import from_model
from salient_export.evaluation.run import evaluate
from salient_export.exporting import add_preset
from salient_export.labels.dataset import Settings, label_dataset
from salient_export.recipe import load_recipe
from salient_export.training.train import train
from salient_sdk import Model

IMAGES = 4
SMALL_MASK_RCNN = [
    "pixels=20480",
    "trunk={resnet=18, weights='timm/resnet18.a1_in1k', proposals=8, candidates=32}",
    "heads={deep_width=32, width=32, fine_width=16, mask_width=32, object_width=64}",
    "ranker={width=32, spatial_widths=[8, 8, 16], epochs=2000}",
    "schedule={optimizer='adamw', batch_size=4, steps=120, learning_rate=1e-3, mix={empty=0}}",
    "schedule={finetune_steps=5, finetune_learning_rate=1e-5, trunk_learning_rate=1e-6}",
]
SMALL_SEGNET = [
    "pixels=6144",
    "schedule={batch_size=4, finetune_steps=80, trunk_learning_rate=1e-4, finetune_learning_rate=0.03}",
]
RANKS = "ranks_of_model_labelled_objects"
FIGURES = {
    "thesis-ranker": [("SOR", RANKS, "sor"), ("SA-SOR", RANKS, "sa_sor")],
    "thesis-context": [("S-measure", "salient_mask", "s"), ("mask IoU", "instances", "mean_best_iou")],
    "segnet-regions": [
        ("Mean accuracy", "regions", "mean_accuracy"),
        ("NSS after restriction", "restricted_regions", "nss"),
    ],
}


def write_gaze(source: Path, out: Path, count: int) -> Path:
    (out / "images").mkdir(parents=True)
    rows = ["image,observer,x,y"]
    for sample in read_dataset(source, "train")[:count]:
        shutil.copy(sample.image, out / "images")
        pairs = zip(sample.fixations.observer, sample.fixations.xy, strict=True)
        rows += [f"{sample.id},{observer},{x:.1f},{y:.1f}" for observer, (x, y) in pairs]
    (out / "fixations.csv").write_text("\n".join(rows))
    return out


def write_assr(source: Path, out: Path) -> Path:
    """The observers' order over model-labelled objects."""
    gaze = write_gaze(source, out.with_name("gaze-to-rank"), IMAGES)
    label_dataset(gaze, out, Settings(layout="assr", filters=False), Model)
    return out


def write_scas(source: Path, out: Path) -> Path:
    """Each salient mask as one salient object."""
    entries = []
    for folder in ("images", "saliency_maps"):
        (out / "train" / folder).mkdir(parents=True)
    for sample in read_dataset(source, "train")[::1000][:IMAGES]:
        shutil.copy(sample.image, out / "train" / "images")
        shutil.copy(sample.salient_mask, out / "train" / "saliency_maps")
        shape = masks.encode(masks.read_binary(sample.salient_mask))
        entries.append({"image_id": sample.id, "obj_annotation": [{"segmentation": shape, "sal_cls_id": 1}]})
    (out / "TSC_instances_train.json").write_text(json.dumps(entries))
    return out


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path, help="a new folder")
    parser.add_argument("--set", action="append", default=[], help="a change to every recipe")
    parser.add_argument("--report", type=Path, default=Path(__file__).parents[1] / "results" / "overfit.md")
    args = parser.parse_args()
    cases = {
        "thesis-ranker": (
            write_assr(args.data / "osie", args.out / "assr"),
            [*SMALL_MASK_RCNN, "schedule.steps=350"],
        ),
        "thesis-context": (write_scas(args.data / "duts", args.out / "scas"), SMALL_MASK_RCNN),
        "segnet-regions": (write_gaze(args.data / "osie", args.out / "gaze", IMAGES), SMALL_SEGNET),
    }
    text = "| Recipe | Steps | On its training images |\n|---|---|---|\n"
    for name, (data, lines) in cases.items():
        recipe = load_recipe(name, [*lines, *args.set])
        train(recipe, data, args.out / name)
        add_preset(args.out / name, args.out / "bundle", images=IMAGES)
        model = Model(name, bundle=args.out / "bundle")
        summary = evaluate(read_dataset(data, "train"), from_model(model)).summary
        figures = ", ".join(f"{label} {summary[group][key]:.2f}" for label, group, key in FIGURES[name])
        text += f"| `{name}` | {recipe.schedule.steps + recipe.schedule.finetune_steps} | {figures} |\n"
    args.report.write_text(text)
    print(text)


if __name__ == "__main__":
    main()
