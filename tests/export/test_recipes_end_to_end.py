"""Each kind of network goes from data through a bundle to `Model`. Bundling itself checks parity with PyTorch."""

import numpy as np
import pytest

from salient_export.exporting import add_preset
from salient_export.recipe import load_recipe
from salient_export.training.train import train
from salient_sdk import Model, ModelError


@pytest.fixture
def deploy(shapes, small, tmp_path, monkeypatch):
    def deploy(name, *lines):
        train(load_recipe(name, [*small, *lines]), shapes, tmp_path / "run", device="cpu")
        add_preset(tmp_path / "run", tmp_path / "bundle", images=2)
        monkeypatch.setenv("SALIENT_HOME", str(tmp_path / "home"))
        return Model(bundle=tmp_path / "bundle", device="cpu")

    return deploy


def test_thesis_context_gives_masks_and_context_but_no_attention(deploy, photo):
    # A faster start makes the detector reject every box alike, and each runtime breaks those ties its own way.
    schedule = "schedule={learning_rate=1e-5, finetune_steps=1, finetune_learning_rate=1e-5}"
    seg = deploy("thesis-context", "trunk.weights=''", schedule).segment_salient(photo)
    assert seg.mask.shape == seg.context.stuff.shape == seg.context.things.shape == (512, 512)
    with pytest.raises(ModelError, match="no attention output"):
        _ = seg.attention


@pytest.mark.parametrize("upsampling", ["unpooling", "deconvolution"])
def test_segnet_learns_regions_and_has_no_objects(deploy, shapes, upsampling):
    schedule = "schedule={finetune_steps=150, finetune_learning_rate=3e-3, trunk_learning_rate=1e-3}"
    model = deploy(
        "segnet-regions", "trunk.weights=''", "heads.width=8", f"heads.upsampling='{upsampling}'", schedule
    )
    regions = model.segment_salient(shapes / "images" / "0.png").regions
    assert regions[52, 41] > 0 and np.mean(regions == 0) > 0.6
    with pytest.raises(ModelError, match="has no"):
        model.rank_objects(shapes / "images" / "0.png")
