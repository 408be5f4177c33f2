"""Training runs of format 1 open whole and give the answers that they gave. See tests/stored."""

import json
import shutil

import numpy as np
import torch

from salient_export.training import run as runs
from salient_export.training.loop import LOG
from salient_export.training.train import train


def stored(path):
    return {name: torch.from_numpy(value) for name, value in np.load(path).items()}


@torch.no_grad()
def test_a_finished_run_gives_the_same_outputs(version_1):
    run = runs.load_run(version_1 / "finished-run")
    assert run.weights().keys() == runs.read_tensors(version_1 / "finished-run" / runs.WEIGHTS).keys()
    outputs, ranked = stored(version_1 / "network.npz"), stored(version_1 / "ranker.npz")
    actual = run.network(outputs.pop("image"))
    torch.testing.assert_close({name: actual[name] for name in outputs}, outputs, atol=2e-3, rtol=2e-3)
    scores = ranked.pop("scores")
    torch.testing.assert_close(run.ranker(**ranked), scores)


def test_a_stopped_run_takes_its_last_step(version_1, shapes, tmp_path):
    run = shutil.copytree(version_1 / "stopped-run", tmp_path / "run")
    recipe = runs.read_recipe(run)
    train(recipe, shapes, run, device="cpu")

    steps = [json.loads(line)["step"] for line in (run / LOG).read_text().splitlines()]
    assert steps == list(range(1, recipe.schedule.steps + 1))
    # The last step is a small one, so its batch may differ from the one that was drawn then.
    resumed, finished = (
        dict(runs.load_run(one).network.named_parameters()) for one in (run, version_1 / "finished-run")
    )
    torch.testing.assert_close(resumed, finished, atol=3e-3, rtol=0)
