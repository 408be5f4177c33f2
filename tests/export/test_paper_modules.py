"""SAM, SMM and CIT against their equations, and in their places in the networks."""

import pytest
import torch
from torch import nn
from torch.nn import functional as F

from salient_export.networks.contextual_instance_transformer import ContextualInstanceTransformer
from salient_export.networks.rank_network import RankNetwork
from salient_export.networks.registry import new_network
from salient_export.networks.selective_attention import SelectiveAttention
from salient_export.networks.spatial_mask import SpatialMask
from salient_export.recipe import RankerRecipe, load_recipe


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def with_identity_layers(module):
    for layer in module.modules():
        if isinstance(layer, nn.Linear):
            nn.init.eye_(layer.weight)
            nn.init.zeros_(layer.bias)
    return module


def test_sam_shares_the_scene_among_the_objects_by_their_likeness_to_it():
    sam = with_identity_layers(SelectiveAttention(4, 4))
    scene, three = torch.tensor([[1.0, 2.0, 1.0, 0.0]]), torch.tensor(3.0).log()
    objects = torch.tensor([[[three, 0, 0, 0], [0, three, 0, 0], [9, 9, 9, 9]]])
    # Each of the four heads has one channel. The third slot is empty, and takes no share.
    shares = torch.tensor([[3 / 4, 1 / 10, 1 / 2, 1 / 2], [1 / 4, 9 / 10, 1 / 2, 1 / 2]])
    actual = sam(objects, scene, torch.tensor([[False, False, True]]))
    torch.testing.assert_close(actual[0, :2], objects[0, :2] + shares * scene)


def test_smm_convolves_a_picture_of_the_box():
    smm = SpatialMask((8, 8, 16))
    pictures = torch.zeros(2, 1, 32, 32)
    pictures[0, 0, 16:, 8:12], pictures[0, 0, 16:, 12], pictures[1] = 1, 0.5, 1
    actual = smm(torch.tensor([[[8, 16, 12.5, 32], [0, 0, 32, 32]]]) / 32)[0]
    torch.testing.assert_close(actual, smm.convs(pictures).flatten(1))
    assert (actual[0] - actual[1]).abs().max() > 1e-3


def test_cit_attends_to_the_other_objects_and_to_the_scene():
    cit = with_identity_layers(ContextualInstanceTransformer(4, 4))
    objects, context = torch.randn(3, 4), torch.randn(4, 2, 5)
    places = context.flatten(1).T
    among = objects + F.softmax(objects @ objects.T / 2, dim=1) @ objects
    within = places.mean(dim=0) + F.softmax(objects @ places.T / 2, dim=1) @ places
    torch.testing.assert_close(cit(objects[None], context[None])[0], torch.cat([among, within], dim=1))


@pytest.mark.parametrize(("module", "changed"), [("sam", "scene"), ("smm", "boxes")])
@pytest.mark.parametrize("on", [True, False])
def test_the_scene_and_the_boxes_reach_the_scores_through_their_modules(module, changed, on):
    ranker = RankNetwork(RankerRecipe(**{module: on}), 8, 4).eval()
    inputs, others = ranker.example_inputs(5), ranker.example_inputs(5)
    assert torch.equal(ranker(**inputs), ranker(**inputs | {changed: others[changed]})) != on


@pytest.mark.parametrize("relation", ["to_objects", "to_context"])
def test_both_relations_of_cit_reach_the_salience(small, relation):
    network = new_network(load_recipe("fast", [*small, "heads.cit=true"])).eval()
    image = torch.randint(256, (1, 64, 96, 3), dtype=torch.uint8)
    before = network(image)["salience"]
    network.instance_network.cit.get_submodule(relation).value.bias += 1
    assert (network(image)["salience"] - before).abs().max() > 1e-4
