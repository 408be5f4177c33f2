import numpy as np
import pytest
import torch
from PIL import Image
from torch.nn import functional as F
from torchvision.ops import nms, roi_align
from torchvision.ops.poolers import LevelMapper

from salient_export.networks import boxes
from salient_export.networks.layers import Normalise
from salient_export.networks.mask_head import paste
from salient_export.networks.rank_network import RankNetwork, classification_scores
from salient_export.networks.registry import new_network
from salient_export.networks.roi_align import multi_level_roi_align
from salient_export.networks.segnet import unpool
from salient_export.recipe import RankerRecipe, load_recipe, recipe_names
from salient_export.training.rank_fitting import list_mle
from salient_sdk import SalientError
from salient_sdk.store import hub


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


@pytest.fixture(scope="module")
def trunk():
    network = new_network(load_recipe("accurate"))
    network.load_hub_files()
    return network.eval().trunk


def normalised(path, size):
    return Normalise()(torch.from_numpy(np.array(Image.open(path).resize(size)))[None])


@pytest.mark.parametrize(("name", "size"), [("astronaut.jpg", (288, 384)), ("coffee.jpg", (384, 256))])
def test_detr_matches_transformers(trunk, photo, name, size):
    from transformers import DetrForObjectDetection

    theirs = DetrForObjectDetection.from_pretrained(hub.DETR.repo, revision=hub.DETR.revision).eval()
    image = normalised(photo.with_name(name), size)
    expected = theirs(image)
    queries = trunk.detr(image)[2]
    centre, sides = expected.pred_boxes.chunk(2, dim=2)
    corners = torch.cat([centre - sides / 2, centre + sides / 2], dim=2).clamp(0, 1)
    torch.testing.assert_close(trunk.detr.boxes(queries), corners, atol=1e-3, rtol=0)
    torch.testing.assert_close(
        trunk.detr.class_labels_classifier(queries), expected.logits, atol=1e-2, rtol=0
    )


def test_dinov2_matches_transformers(trunk, photo):
    from transformers import Dinov2Model

    theirs = Dinov2Model.from_pretrained(hub.DINOV2.repo, revision=hub.DINOV2.revision).eval()
    image = normalised(photo, (256, 192))
    expected = theirs(F.interpolate(image, (168, 224), mode="bilinear")).last_hidden_state[:, 1:]
    torch.testing.assert_close(trunk.dinov2(image)[:, -384:].flatten(2).mT, expected, atol=1e-2, rtol=0)


def test_roi_align_reads_the_level_and_the_image_of_each_box():
    levels = [torch.randn(2, 3, 512 // stride, 640 // stride) for stride in (8, 16, 32)]
    corners = torch.rand(2, 30, 2) * 100
    regions = torch.cat([corners, corners + torch.linspace(10, 520, 30)[:, None]], dim=2)
    chosen = LevelMapper(3, 5)(list(regions))
    pooled = torch.stack(
        [roi_align(x, list(regions), 14, 1 / (8 << i), 1, True) for i, x in enumerate(levels)]
    )
    assert set(chosen.tolist()) == {0, 1, 2}
    torch.testing.assert_close(multi_level_roi_align(levels, regions, 14), pooled[chosen, torch.arange(60)])


def test_pasting_is_bilinear_inside_the_region_and_negative_outside():
    coarse = torch.randn(1, 1, 4, 4)
    pasted = paste(coarse, torch.tensor([[[0.25, 0.5, 0.75, 1.0]]]), 16, 24)
    torch.testing.assert_close(pasted[..., 8:, 6:18], F.interpolate(coarse, (8, 12), mode="bilinear"))
    assert pasted[..., :8, :].max() < -20 and pasted[..., :6].max() < -20


def test_unpooling_matches_pytorch():
    before, values = torch.randn(2, 3, 6, 8).relu(), torch.randn(2, 3, 3, 4)
    indices = F.max_pool2d(before, 2, return_indices=True)[1]
    torch.testing.assert_close(unpool(values, before), F.max_unpool2d(values, indices, 2))


def test_offsets_round_trip_and_suppression_keeps_what_nms_keeps():
    found = torch.tensor([[0, 0, 10, 10], [1, 1, 10, 10], [20, 20, 40, 30.0]])
    confidence = torch.tensor([0.6, 0.9, 0.5])
    torch.testing.assert_close(boxes.decode(found, boxes.encode(found, found.flip(0))), found.flip(0))
    kept = boxes.suppress(confidence[None], found[None], 0.5)[0] > 0.1
    assert kept.nonzero()[:, 0].tolist() == sorted(nms(found, confidence, 0.5).tolist()) == [1, 2]


def test_list_mle_by_hand():
    scores = torch.tensor([[1.0, 3.0, 2.0, 50.0]]).log()
    # The second object wins against 1 + 3 + 2, then the third against 1 + 2. The last slot is empty.
    loss = list_mle(scores, torch.tensor([[0.0, 0.9, 0.5, -1.0]]), top=5)
    assert float(loss) == pytest.approx(-np.log(3 / 6 * 2 / 3))


def test_rank_classes_score_by_equation_5_9():
    probabilities = torch.tensor([[0.5, 0.3, 0.2], [0.1, 0.8, 0.1], [0.1, 0.1, 0.8]])
    scores = classification_scores(probabilities.log())
    assert scores[:2].tolist() == pytest.approx([(0.5 + 1) * 1 / 2, (0.8 + 0.5) * 0.5 / 2])
    assert 0 < scores[2] < 1e-3


@pytest.mark.parametrize("off", [{}, {"sam": False}, {"smm": False}, {"objective": "classification"}])
def test_rank_scores_follow_their_objects_in_any_order(off):
    ranker = RankNetwork(RankerRecipe(**off), 8, 4).eval()
    inputs = ranker.example_inputs(5)
    backwards = {name: value if name == "scene" else value.flip(0) for name, value in inputs.items()}
    torch.testing.assert_close(ranker(**inputs), ranker(**backwards).flip(0))


@pytest.mark.parametrize("module", ["siem", "sscr", "cit", "pixel_stream", "csa"])
def test_a_module_that_is_switched_off_leaves_the_outputs_in_place(small, module):
    whole, without = (
        new_network(load_recipe("default", small + extra)).eval() for extra in ([], [f"heads.{module}=false"])
    )
    assert any(f"{module}." in key for key in whole.state_dict())
    assert not any(f"{module}." in key for key in without.state_dict())
    image = torch.zeros(1, 64, 96, 3, dtype=torch.uint8)
    assert {k: v.shape for k, v in without(image).items()} == {k: v.shape for k, v in whole(image).items()}


def test_every_shipped_recipe_names_its_own_preset():
    assert len({load_recipe(name).preset for name in recipe_names()}) == len(recipe_names()) == 7


@pytest.mark.parametrize(
    ("name", "line", "cause"),
    [
        ("default", "heads.ssrc=false", "heads.ssrc"),
        ("default", "preset=x", "quotes"),
        ("defualt", "", "default"),
    ],
)
def test_a_wrong_recipe_names_the_cause(name, line, cause):
    with pytest.raises(SalientError, match=cause):
        load_recipe(name, [line])
