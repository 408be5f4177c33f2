"""Each graph against PyTorch, on other inputs than it was traced with."""

import dataclasses
import shutil

import numpy as np
import onnx
import pytest
import torch
from PIL import Image
from typer.testing import CliRunner

from salient_engines import CpuEngine
from salient_engines.roi_align import OP_TYPE
from salient_export.cli import app
from salient_export.exporting import parity
from salient_export.exporting.folding import fold_batch_norm
from salient_export.exporting.tracing import trace_network, trace_ranker
from salient_export.networks.rank_network import RankNetwork
from salient_export.recipe import RankerRecipe, load_recipe
from salient_export.training import run as runs
from salient_sdk import Model, ModelError
from salient_sdk.store import open_bundle
from salient_sdk.store.join import fill


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def save_joined(graph, module, prefix, path):
    onnx.save(fill(graph, {prefix + key: value.numpy for key, value in module.state_dict().items()}), path)
    return path


def picture(photo, size):
    return np.array(Image.open(photo).resize(size))[None]


@torch.no_grad()
def settle(network, photo):
    """Gives untrained batch norm a photo's statistics. Without them the maps are flat, and proposals tie."""
    norms = [one for one in network.modules() if isinstance(one, torch.nn.BatchNorm2d)]
    network.eval()
    for norm in norms:
        norm.train(bool(norm.running_mean.count_nonzero() == 0)).momentum = 1.0
    network(torch.from_numpy(picture(photo, (160, 128))))
    network.eval()


@pytest.mark.parametrize("objective", ["listmle", "classification"])
def test_the_ranker_scores_any_number_of_objects(objective, tmp_path):
    ranker = RankNetwork(RankerRecipe(objective=objective), 8, 4).eval()
    engine = CpuEngine(save_joined(trace_ranker(ranker), ranker, "ranker.", tmp_path / "ranker.onnx"), 1)
    for count in (1, 2, 17):
        inputs = ranker.example_inputs(count)
        actual = engine.run({name: value.numpy() for name, value in inputs.items()})["scores"]
        np.testing.assert_allclose(actual, ranker(**inputs).detach(), atol=1e-5)


def test_detr_with_the_dense_head_matches_and_other_weights_do_not(small, photo, tmp_path):
    recipe = load_recipe("default", [*small, "heads={proposals=3, faces=true}"])
    network = runs.new_model(recipe, []).network
    # Layers that repeat would only make the tracing longer.
    detr = network.trunk.detr.model
    del detr.encoder.layers[1:]
    for number in range(1, 5):
        del detr.backbone.conv_encoder.model.get_submodule(f"layer{number}")[1:]
    settle(network, photo)

    graph = fold_batch_norm(trace_network(network, recipe.pixels))
    operators = [node.op_type for node in graph.graph.node]
    assert operators.count(OP_TYPE) == 1 and "BatchNormalization" not in operators
    path = save_joined(graph, network, "network.", tmp_path / "network.onnx")
    images = [picture(photo, size) for size in ((192, 96), (64, 256))]
    parity.check_network(network, path, images)
    network.dense_proposals.faces.bias.data[0] += 1
    with pytest.raises(ModelError, match="'faces' is off"):
        parity.check_network(network, path, images)


def test_mobilenet_joins_a_bundle_of_format_1_and_leaves_its_default(
    version_1, shapes, photo, tmp_path, monkeypatch
):
    model = runs.new_model(load_recipe("fast", ["pixels=20480", "ranker.enabled=false"]), ["shapes"], shapes)
    settle(model.network, photo)
    run, folder = tmp_path / "run", shutil.copytree(version_1 / "bundle", tmp_path / "bundle")
    runs.write_description(run, model)
    runs.write_tensors(run / runs.WEIGHTS, model.weights())
    monkeypatch.setenv("SALIENT_HOME", str(tmp_path / "home"))

    def bundle(*options):
        command = ["bundle", str(run), "--out", str(folder), "--images", "2", *options]
        CliRunner().invoke(app, command, catch_exceptions=False)
        return open_bundle(folder).manifest

    before, after = open_bundle(folder).manifest, bundle()
    entry = after.presets["fast"]
    assert after == dataclasses.replace(before, presets=before.presets | {"fast": entry})
    assert (entry.trunks, entry.decoding) == ({}, model.recipe.decoding)
    for asked, expected in ((None, "fp32"), ("int8", "int8")):
        assert Model("fast", bundle=folder, device="cpu", precision=asked).precision == expected
    assert bundle("--ranker-only", "--default").default == "fast"
