"""The dense proposal head: its trunk, its targets, and that it learns."""

import json
import shutil

import numpy as np
import pytest
import timm
import torch
from PIL import Image

from salient_export.data import read_dataset
from salient_export.metrics.overlap import box_iou
from salient_export.networks.dense_proposals import Field
from salient_export.networks.mobilenet import MobileNetV3
from salient_export.networks.trunk import Proposals
from salient_export.recipe import load_recipe
from salient_export.training import run as runs
from salient_export.training.batches import kind_of
from salient_export.training.heat import dense_targets
from salient_export.training.lettering import with_text
from salient_export.training.pasting import paste_among
from salient_export.training.product_shots import product_shot
from salient_export.training.starting import read_training_data
from salient_export.training.targets import TAUGHT, add_object, make_targets, unknown_targets
from salient_export.training.train import train
from salient_export.training.views import View
from salient_sdk.decoding import decode

VIEW = View((0, 0, 160, 128), (160, 128), False)


def test_mobilenet_matches_timm():
    torch.manual_seed(0)
    theirs, ours, image = timm.create_model("mobilenetv3_large_100"), MobileNetV3(), torch.randn(2, 3, 64, 96)
    assert not ours.load_state_dict(theirs.state_dict(), strict=False).missing_keys
    torch.testing.assert_close(ours(image)[-1], theirs.forward_features(image), atol=2e-3, rtol=2e-3)


def test_heat_peaks_on_a_ring_and_on_a_speck():
    y, x = np.ogrid[:128, :160]
    ring, speck = abs(np.hypot(x - 60, y - 60) - 40) < 7, (abs(x - 141) < 2) & (abs(y - 21) < 2)
    targets = unknown_targets(VIEW)
    for mask in (ring, speck):
        add_object(targets, mask)
    targets["faces"][0] = 0.5, 0.5, 0.65, 0.6875
    dense = dense_targets(np.random.default_rng(0), targets, 40)
    for number in (1, 2):
        assert dense["heat"][dense["cell_owners"] == number].max() == pytest.approx(1)
    assert dense["heat"][7, 7] == 0 and dense["cell_owners"][2, 17] == 2
    assert set(dense["cell_owners"].ravel()[dense["drawn"]]) == {1, 2}
    assert np.argwhere(dense["face_heat"] == 1).tolist() == [[9, 11]]


@pytest.mark.parametrize("seed", range(8))
def test_made_up_pictures_change_only_what_their_masks_say(seed):
    random = np.random.default_rng(seed)
    photo = random.integers(0, 256, (128, 160, 3), np.uint8)
    lettered, area = with_text(random, photo)
    changed = np.abs(lettered.astype(int) - photo).max(axis=2) > 60
    assert (changed & area).sum() > 0.85 * changed.sum() > 0
    shot, opacity = product_shot(random, photo, None)
    grain = np.abs(np.diff(shot.astype(int), axis=1)).mean(axis=2)
    assert grain[opacity[:, 1:] == 255].mean() > 5 * grain[opacity[:, 1:] == 0].mean()


@pytest.mark.parametrize("seed", range(6))
def test_a_pasted_object_brings_its_pixels_and_its_name(seed):
    source, host, gazed = (
        unknown_targets(VIEW) | {"image": np.zeros((128, 160, 3), np.uint8)} for _ in range(3)
    )
    for category, columns, colour in ((37, slice(10, 70), (255, 0, 0)), (1, slice(90, 150), (0, 255, 0))):
        area = np.zeros((128, 160), bool)
        area[20:100, columns], source["image"][20:100, columns] = True, colour
        add_object(source, area, category)
    for one, weight in ((source, 1), (host, TAUGHT), (gazed, 1)):
        one["complete"][...], one["gaze_weight"][...] = 1, weight
    paste_among(np.random.default_rng(seed), [source, host, gazed], 1)

    owned, (red, green) = host["owners"] > 0, host["image"][1::2, 1::2, :2].transpose(2, 0, 1)
    assert red[owned].mean() > 150 and red[~owned].mean() < 2 and not green.any()
    assert set(host["classes"][host["named"]]) == {37} and host["gaze_weight"] == 0
    assert not gazed["image"].any()


def test_peaks_that_repeat_a_sure_detection_give_way():
    heat = torch.full((1, 8, 8), -9.0)
    heat[0, 1, 1], heat[0, 6, 6] = 2, 0
    boxes = torch.tensor([0.5, 0.5, 1, 1]).repeat(1, 64, 1)
    boxes[0, 9] = torch.tensor([0, 0, 0.4, 0.4])

    def chosen(confidence):
        known = Proposals(torch.tensor([[[0, 0, 0.4, 0.45]]]), torch.tensor([[confidence]]), None, None)
        return Field(heat, boxes).new_peaks(1, known)[1].item()

    assert (chosen(0.1), chosen(0.95)) == (9, 54)


def test_training_reads_attention_maps_faces_and_bare_photos(tmp_path):
    for folder, names in (("images", "ab"), ("attention", "a")):
        (tmp_path / folder).mkdir()
        for name in names:
            picture = Image.new("L", (160, 128))
            picture.paste(255, (80, 40, 88, 48))
            picture.save(tmp_path / folder / f"{name}.png")
    (tmp_path / "faces.json").write_text(json.dumps({"a": [[16, 32, 48, 64]]}))
    recipe = load_recipe("fast")
    assert list(map(kind_of, read_training_data(tmp_path, recipe, taught=True))) == ["gaze", "unlabelled"]
    (sample,) = read_training_data(tmp_path, recipe, taught=False)
    targets = make_targets(sample, VIEW, False)
    assert np.argwhere(targets["density"][2] > 0.5).tolist() == [[5, 10]] and targets["gaze_weight"] > 0
    np.testing.assert_allclose(targets["faces"][0], [0.1, 0.25, 0.3, 0.5])


def test_the_student_learns_objects_names_faces_and_their_order(shapes, small, tmp_path):
    data = shutil.copytree(shapes, tmp_path / "data", ignore=shutil.ignore_patterns("stuff"))
    samples = read_dataset(data, "train")
    (data / "faces.json").write_text(json.dumps({one.id: [one.annotations[0].box] for one in samples}))
    lines = [
        *small,
        "trunk={weights='', frozen_stages=0}",
        "heads.proposals=4",
        "pixels=12288",
        "schedule={steps=130, batch_size=4, optimizer='muon', learning_rate=0.015, first_pixels=1}",
        "schedule.mix={empty=0, products=0, text=0, pasted=0}",
    ]
    train(load_recipe("fast", lines), data, tmp_path / "run", device="cpu")
    model = runs.load_run(tmp_path / "run")
    with torch.no_grad():
        outputs = model.network(torch.tensor(np.array(Image.open(samples[0].image).resize((128, 96))))[None])

        def rank(inputs):
            return {"scores": model.ranker(*map(torch.from_numpy, inputs.values())).numpy()}

        arrays = {name: value.numpy() for name, value in outputs.items()}
        found = decode(arrays, rank, model.network.labels, (), model.recipe.decoding)
    truth = np.array([one.box for one in samples[0].annotations]) / (160, 128, 160, 128)
    assert [one.label for one in found.instances[:2]] == ["sports ball", "book"]
    assert box_iou(truth, [one.box for one in found.instances[:2]]).diagonal().min() > 0.6
    assert box_iou(truth[:1], found.faces[:1]) > 0.5


@pytest.mark.parametrize(
    ("name", "steps", "phases"),
    [
        ("segnet-regions", 2, (1, 1)),
        ("default", 7, (7, 0)),
        ("thesis-ranker", 100, (74, 26)),
        ("thesis-context", 1, (1, 0)),
    ],
)
def test_steps_bound_the_whole_run(name, steps, phases):
    schedule = load_recipe(name).lasting(steps).schedule
    assert (schedule.steps, schedule.finetune_steps) == phases
