import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from salient_export.data import DataError
from salient_export.recipe import load_recipe
from salient_export.training import loop
from salient_export.training import run as runs
from salient_export.training.frozen_trunk import folded
from salient_export.training.muon import Muon
from salient_export.training.train import train
from salient_sdk import ModelError

NO_RANKER = "ranker.enabled=false"


def losses(run):
    return [json.loads(line) for line in (run / loop.LOG).read_text().splitlines()]


@pytest.mark.parametrize("optimizer", ["muon", "adamw"])
def test_a_killed_run_resumes_to_the_same_weights(shapes, small, tmp_path, monkeypatch, optimizer):
    recipe = load_recipe(
        "default", [*small, NO_RANKER, f"schedule={{steps=4, checkpoint_seconds=0, optimizer={optimizer!r}}}"]
    )
    train(recipe, shapes, tmp_path / "whole", device="cpu")

    def dying(schedule, step, rates=loop.learning_rates):
        if step == 2:
            raise KeyboardInterrupt
        return rates(schedule, step)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "learning_rates", dying)
        train(recipe, shapes, tmp_path / "killed", device="cpu")
    train(recipe, shapes, tmp_path / "killed", device="cpu")

    assert [row["step"] for row in losses(tmp_path / "killed")] == [1, 2, 3, 4]
    whole, killed = (runs.read_tensors(tmp_path / name / runs.WEIGHTS) for name in ("whole", "killed"))
    torch.testing.assert_close(killed, whole)
    assert not any(key.startswith("network.trunk.") for key in whole)
    with pytest.raises(ModelError, match="another recipe"):
        train(recipe.changed({"pixels": 9999}), shapes, tmp_path / "whole", device="cpu")


def test_muon_moves_each_weight_by_its_own_gradient():
    torch.manual_seed(0)
    gradients = [
        torch.randn(shape) * scale for shape, scale in (((8, 4, 3), 1), ((8, 4, 3), 99), ((16, 8), 1))
    ]

    def stepped(gradients):
        weights = [torch.zeros_like(gradient) for gradient in gradients]
        for weight, gradient in zip(weights, gradients, strict=True):
            weight.grad = gradient.clone()
        Muon([{"params": weights, "orthogonal": True}], lr=1).step()
        return weights

    for gradient, weight in zip(gradients, stepped(gradients), strict=True):
        torch.testing.assert_close(weight, stepped([gradient])[0], atol=1e-4, rtol=0)
        values = torch.linalg.svdvals(weight.flatten(1))
        assert (weight * gradient).sum() < 0 and values.max() < 2 * values.min()


def test_the_folded_trunk_sees_the_same_and_is_put_back(small, photo):
    network = runs.new_model(load_recipe("default", small), []).network.eval()
    keys, image = set(network.state_dict()), torch.tensor(np.array(Image.open(photo).resize((96, 64))))[None]
    with torch.no_grad():
        with folded(network):
            assert not any(isinstance(layer, torch.nn.BatchNorm2d) for layer in network.trunk.modules())
            quick = network.trunk(network.normalise(image), 2).levels
        torch.testing.assert_close(
            quick, network.trunk(network.normalise(image), 2).levels, atol=1e-3, rtol=1e-3
        )
    assert set(network.state_dict()) == keys


def test_the_stuff_head_learns_where_there_are_labels(shapes, small, tmp_path):
    lines = [*small, NO_RANKER, "pixels=6144", "schedule={steps=60, learning_rate=0.02}"]
    train(load_recipe("default", lines), shapes, tmp_path, device="cpu")
    assert losses(tmp_path)[-1]["stuff"] < 0.3 * 0.7  # The loss's weight, times what a coin toss would cost.


def test_heads_without_labels_are_left_out(shapes, small, tmp_path):
    data = shutil.copytree(shapes, tmp_path / "masks-only", ignore=shutil.ignore_patterns("stuff", "*.csv"))
    train(load_recipe("default", small), data, tmp_path / "run", device="cpu")
    recipe = runs.read_recipe(tmp_path / "run")
    assert recipe.heads.saliency and not (
        recipe.heads.stuff or recipe.heads.attention or recipe.ranker.enabled
    )


def test_gaze_alone_fine_tunes_the_shipped_model_but_cannot_start_one(shapes, tmp_path):
    ignored = shutil.ignore_patterns("stuff", "masks", "*.json")
    data = shutil.copytree(shapes, tmp_path / "gaze", ignore=ignored)
    recipe = load_recipe("fast", ["schedule={steps=2, batch_size=2}"])
    with pytest.raises(DataError, match="--init shipped"):
        train(recipe, data, tmp_path / "run", device="cpu")
    train(recipe, data, tmp_path / "run", init=Path("shipped"), device="cpu")
    tuned = runs.load_run(tmp_path / "run")
    assert tuned.recipe.heads.saliency and tuned.ranker is not None
    assert {"gaze", "duts"} <= set(tuned.datasets)


def test_two_processes_train_one_model_through_both_phases(shapes, small, tmp_path):
    lines = [*small, "trunk.weights=''", "schedule.finetune_steps=2", "schedule.checkpoint_seconds=0"]
    launcher = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    command = ["-m", "salient_export.cli", "train", "thesis-context", "--data", shapes, "--out", tmp_path]
    options = ["--device=cpu", *(f"--set={line}" for line in lines)]
    subprocess.run([*launcher, "--nproc-per-node=2", *command, *options], check=True, timeout=240)
    assert [row["step"] for row in losses(tmp_path)] == [1, 2, 3, 4]
    assert {"rpn_class", "box", "stuff", "saliency"} <= losses(tmp_path)[-1].keys()
    assert "network.trunk.backbone.body.conv1.weight" in runs.load_run(tmp_path).weights()


def test_weights_are_as_readable_as_any_new_file(tmp_path):
    runs.write_tensors(tmp_path / "weights", {"one": torch.ones(1)})
    (tmp_path / "plain").touch()
    assert (tmp_path / "weights").stat().st_mode == (tmp_path / "plain").stat().st_mode
