"""Writes a bundle and training runs of format 1 into the folder version-1, with the answers that they gave.

It records what commit 4ae93fb wrote, so it runs only there: copy it into that commit's tests/export and name it
to pytest. Then `tar -cJf version-1.tar.xz -C version-1 .` packs the folder.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from salient_export.exporting import add_preset, bundling
from salient_export.recipe import load_recipe
from salient_export.training import loop
from salient_export.training.run import load_run
from salient_export.training.train import train
from salient_sdk import Model

OUT = Path("version-1")
OBJECTS = [
    "pixels=20480",
    "trunk={proposals=6, decoder_layers=3}",
    "heads={deep_width=4, width=8, fine_width=4, mask_width=4, object_width=4, things=false}",
    "ranker={width=4, spatial_widths=[2, 2, 2]}",
    "schedule={batch_size=2, steps=120, learning_rate=0.02, checkpoint_seconds=0}",
]
REGIONS = [
    "pixels=20480",
    "trunk.weights=''",
    "heads.width=2",
    "schedule={batch_size=2, steps=2, finetune_steps=150, optimizer='adamw'}",
    "schedule={finetune_learning_rate=1e-2, trunk_learning_rate=3e-3}",
]
STEPS = 16
TINY = [
    "heads={deep_width=1, width=4, fine_width=2, mask_width=2, object_width=2}",
    f"schedule={{steps={STEPS}, learning_rate=0.01}}",
]


@pytest.fixture
def data(shapes):
    """A run records this path."""
    return shutil.copytree(shapes, Path("/tmp/shapes"), dirs_exist_ok=True)


def test_bundle(data, photo, tmp_path, monkeypatch):
    train(load_recipe("default", OBJECTS), data, tmp_path / "objects", device="cpu")
    with monkeypatch.context() as patch:
        patch.setattr(bundling, "_MAX_INT8_NOISE", -1)  # DETR's INT8 scales alone would double the archive.
        add_preset(tmp_path / "objects", OUT / "bundle", images=1)
    train(load_recipe("segnet-regions", REGIONS), data, tmp_path / "regions", device="cpu")
    add_preset(tmp_path / "regions", OUT / "bundle", images=2)

    scene = Model(bundle=OUT / "bundle", device="cpu").analyze(photo)
    objects = [
        {"label": one.label, "score": one.score, "box": list(one.box), "area": int(one.mask.sum())}
        for one in scene.ranking
    ]
    (OUT / "objects.json").write_text(json.dumps(objects, indent=1))
    shutil.copy(data / "images" / "0.png", OUT / "shapes.png")
    regions = Model(bundle=OUT / "bundle", preset="segnet-regions", device="cpu")
    np.savez(
        OUT / "maps.npz",
        saliency=scene.segmentation.probability[::16, ::16],
        attention=scene.segmentation.attention[::16, ::16],
        regions=regions.segment_salient(OUT / "shapes.png").regions,
    )


def test_runs(data, photo, monkeypatch):
    def copy_before_the_last_step(schedule, step, rates=loop.learning_rates):
        if step == STEPS - 1:
            shutil.copytree(OUT / "finished-run", OUT / "stopped-run")
        return rates(schedule, step)

    monkeypatch.setattr(loop, "learning_rates", copy_before_the_last_step)
    train(load_recipe("default", OBJECTS + TINY), data, OUT / "finished-run", device="cpu")

    run = load_run(OUT / "finished-run")
    image, inputs = np.array(Image.open(photo))[None, ::8, ::8], run.ranker.example_inputs(4)
    with torch.no_grad():
        np.savez(OUT / "network.npz", image=image, **run.network(torch.from_numpy(image)))
        np.savez(OUT / "ranker.npz", scores=run.ranker(**inputs), **inputs)
