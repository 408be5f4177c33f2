"""The rank network learns what its prior cannot know, from gaze on the nearest object."""

import numpy as np
import pytest
import torch

from salient_export.data import Fixations
from salient_export.networks.rank_network import RankNetwork
from salient_export.recipe import RankerRecipe, load_recipe
from salient_export.teachers.gaze_order import attention_paid, catchments
from salient_export.training.rank_fitting import fit_ranker
from salient_sdk.decoding.descriptors import CUES
from salient_sdk.errors import SalientError


def test_it_learns_an_order_that_the_gaze_does_not_give():
    torch.manual_seed(0)
    objects, cues = torch.randn(400, 4, 6), 0.3 * torch.randn(400, 4, len(CUES))
    examples = {
        "objects": objects,
        "cues": cues,
        "boxes": torch.rand(400, 4, 2, 2).sort(dim=2).values.flatten(2),
        "scene": torch.randn(400, 2),
        "wanted": objects[..., 0].sigmoid(),
        "weight": torch.ones(400),
    }
    recipe = RankerRecipe(shrinkage=0.1, dropout=0, epochs=20)
    ranker = RankNetwork(recipe, 4, 2)
    fit_ranker(ranker, {name: value[:300] for name, value in examples.items()}, recipe)
    *inputs, wanted, _ = (value[300:] for value in examples.values())

    def first_right(scores):
        return (scores.argmax(dim=1) == wanted.argmax(dim=1)).float().mean()

    assert first_right(ranker.scores(ranker.logits(*inputs, wanted < 0))) > 0.8
    assert first_right(ranker.prior(cues[300:])[..., 0]) < 0.4


def test_the_prior_is_the_mean_of_the_cues_that_the_recipe_names():
    ranker = RankNetwork(RankerRecipe(prior=(CUES[1], CUES[5])), 4, 2)
    assert ranker.prior(torch.arange(len(CUES), dtype=torch.float32)).item() == 3
    with pytest.raises(SalientError, match=r"ranker\.prior.*'mask area'"):
        load_recipe("default", ['ranker.prior=["size"]'])


def test_a_fixation_just_beside_a_small_object_is_on_it_and_not_on_the_table():
    shapes = np.zeros((2, 100, 200), bool)
    shapes[0, 40:44, 50:54] = shapes[1, 60:] = True
    beside, far = (55.5, 42), (150, 20)
    fixations = Fixations(np.array([beside, (100, 80), far], np.float32), np.zeros(3, np.int32))
    np.testing.assert_allclose(attention_paid(fixations, catchments(shapes)), [0.9, 0.8])
