"""The two commands, on made-up data and with a model whose answers are known."""

import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import salient_sdk
from salient_export.cli import app
from salient_export.data import DataError, masks, read_dataset
from salient_sdk.images import load_image
from salient_sdk.options import Options
from salient_sdk.prediction import Instance, Prediction
from salient_sdk.results import build_scene

WIDTH, HEIGHT = 160, 96
BOXES = {"dog": (8, 8, 40, 40), "cup": (56, 8, 72, 24), "bench": (96, 48, 152, 88), "gadget": (8, 64, 24, 80)}


def mask_of(*boxes):
    mask = np.zeros((HEIGHT, WIDTH), bool)
    for x0, y0, x1, y1 in boxes:
        mask[y0:y1, x0:x1] = True
    return mask


def logits_of(*boxes):
    return np.where(mask_of(*boxes), 20, -20).astype(np.float32)


class FakeModel:
    """Finds the dog, the cup and the bench, in that order, and expects all gaze on the first two."""

    preset, precision, device = "fake", "fp32", "cpu"
    load = staticmethod(load_image)
    passes = 0

    def predict(self, picture):
        self.passes += 1
        instances = tuple(
            Instance(
                tuple(np.divide(box, (WIDTH, HEIGHT) * 2)), logits_of(box), label, 0.9, score, score > 0.5
            )
            for (label, box), score in zip(BOXES.items(), (0.9, 0.6, 0.3), strict=False)
        )
        both = logits_of(BOXES["dog"], BOXES["cup"])
        regions = np.stack([-both, np.full_like(both, -40), both])
        return Prediction(instances, both, (both > 0).astype(np.float32), regions, logits_of(BOXES["dog"]))

    def rank_objects(self, image, top_k):
        picture = self.load(image)
        return build_scene(picture, self.predict(picture), Options(top_k=top_k)).ranking


@pytest.fixture
def fake(monkeypatch):
    model = FakeModel()
    monkeypatch.setitem(vars(salient_sdk), "Model", lambda **options: model)
    return model


def make_data(folder, looks, *, objects=None):
    """`looks` gives each image the objects that its three observers fixate, in order."""
    (folder / "images").mkdir(parents=True)
    rows = ["image,observer,x,y,duration_ms"]
    for name, sequence in looks.items():
        Image.fromarray(mask_of(*BOXES.values()) * np.uint8(255)).save(folder / "images" / f"{name}.png")
        rows += [
            f"{name},{who},{BOXES[at][0] + 8},{BOXES[at][1] + 8},250" for who in "abc" for at in sequence
        ]
    (folder / "fixations.csv").write_text("\n".join(rows))
    if objects:
        document = {
            "images": [{"id": name, "file_name": f"{name}.png"} for name in looks],
            "categories": [{"id": label, "name": label} for label in objects],
            "annotations": [
                {"image_id": name, "category_id": label, "segmentation": masks.encode(mask_of(box))}
                for name in looks
                for label, box in objects.items()
            ],
        }
        (folder / "instances.json").write_text(json.dumps(document))
    return folder


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def figures(*arguments):
    (groups,) = json.loads(run("eval", *arguments, "--json"))["datasets"].values()
    return groups


@pytest.mark.parametrize("layout", ["folders", "assr"])
def test_ranks_are_written_and_read_back(tmp_path, layout):
    make_data(tmp_path / "data/val", {"=a": ["gadget", "dog", "gadget", "cup"], "b": ["dog"]}, objects=BOXES)
    text = run("labels", tmp_path / "data", "--out", tmp_path / "out", "--layout", layout)
    assert "labelled 1 of 2" in text
    assert "left out 1: fewer than two ranked objects" in text
    (sample,) = read_dataset(tmp_path / "out", "val")
    assert [(one.box, one.rank) for one in sample.annotations] == list(
        zip(BOXES.values(), [2, 3, 0, 1], strict=True)
    )
    assert [masks.read_grey(sample.rank_map)[y, x] for x, y, _, _ in BOXES.values()] == [229, 204, 0, 255]
    if layout == "folders":
        before = read_dataset(tmp_path / "data", "val")[0].fixations
        assert all(
            np.array_equal(value, getattr(sample.fixations, name)) for name, value in vars(before).items()
        )
        assert [one.label for one in sample.annotations] == list(BOXES)
        assert "\n=" not in (tmp_path / "out/val/fixations.csv").read_text()


def test_salient_objects_leave_out_background_classes(tmp_path):
    data = make_data(tmp_path / "data", {"a": ["bench", "cup"], "b": ["bench"]}, objects=BOXES)
    assert "left out 1: no salient object" in run("labels", data, "-o", tmp_path / "out", "--kind", "salient")
    (sample,) = read_dataset(tmp_path / "out", "train")
    assert [one.label for one in sample.annotations if one.salient] == ["cup"]
    assert np.array_equal(masks.read_binary(sample.salient_mask), mask_of(BOXES["cup"]))
    assert "labelled 2 of 2" in run(
        "labels", data, "-o", tmp_path / "own", "--kind", "salient", "--background", "Cup"
    )


@pytest.mark.parametrize(
    ("kind", "objects", "reason"),
    [
        ("ranks", {**BOXES, "collar": (10, 10, 14, 14)}, "wholly inside another"),
        ("salient", {"dog": BOXES["dog"], "cup": BOXES["cup"]}, "fewer than four objects"),
    ],
)
def test_filters_can_be_turned_off_and_a_failure_writes_nothing(tmp_path, kind, objects, reason):
    data = make_data(tmp_path / "data", {"a": ["dog", "cup"]}, objects=objects)
    command = ["labels", data, "--kind", kind, "--out", tmp_path / "out"]
    with pytest.raises(DataError, match=reason):
        run(*command)
    assert list(tmp_path.iterdir()) == [data]
    assert "labelled 1 of 1" in run(*command, "--no-filters")
    with pytest.raises(DataError, match="not an empty folder"):
        run(*command, "--no-filters")


@pytest.mark.parametrize("layout", ["folders", "assr"])
def test_without_masks_the_objects_are_model_labelled_and_never_score_masks(tmp_path, fake, layout):
    data = make_data(tmp_path / "data", {"a": ["bench", "gadget", "dog"]})
    assert "model-labelled" in run("labels", data, "--out", tmp_path / "out", "--layout", layout)
    assert "model-labelled" in (tmp_path / "out/labels.json").read_text()
    (sample,) = read_dataset(tmp_path / "out", "train")
    assert {one.label: one.rank for one in sample.annotations} == {"bench": 1, "dog": 2, "cup": 0}
    groups = figures(tmp_path / "out", "--split", "train")
    assert groups["ranks_of_model_labelled_objects"]["sor"] == pytest.approx(0)
    assert not groups.keys() & {"ranks", "instances", "salient_instances", "salient_mask", "coverage"}


def test_eval_of_reference_ranks_and_gaze_takes_one_pass(tmp_path, fake):
    data = make_data(tmp_path / "data/val", {"a": ["dog"], "b": ["cup"], "c": ["dog"]})
    reference = {"a": ["dog", "cup", "bench"], "b": ["cup", "dog", "gadget"], "c": ["gadget"]}
    boxes = {name: [BOXES[label] for label in labels] for name, labels in reference.items()}
    (data / "reference_ranks.json").write_text(json.dumps(boxes))
    groups = figures(tmp_path / "data", "--baselines", "--out", tmp_path / "out")
    assert fake.passes == 3
    assert groups["reference_ranks"] == pytest.approx(
        {"images": 3, "sor": 0.5, "images_used": 2, "sa_sor": 0.75, "first": 0.5, "found": 5 / 7}
    )
    # By area: bench, dog, cup. From the centre: cup, bench, dog. By gaze mass: the model's own order.
    assert groups["reference_ranks_by_area"]["sor"] == pytest.approx((0.25 + 0) / 2)
    assert groups["reference_ranks_by_centre"]["sor"] == pytest.approx((0.25 + 1) / 2)
    assert groups["reference_ranks_by_gaze_mass"] == groups["reference_ranks"]
    # On a map that is 1 on a share p of the image, a hit has the z-score sqrt((1 - p) / p).
    assert groups["attention"]["nss"] == pytest.approx(np.sqrt(11))
    assert groups["regions"]["nss"] == pytest.approx(np.sqrt(11), rel=0.02)
    assert groups["restricted_regions"]["nss"] == pytest.approx(
        (2 * np.sqrt(14) - 1 / np.sqrt(14)) / 3, rel=0.02
    )
    assert (groups["regions"]["accuracy_2"], groups["restricted_regions"]["accuracy_2"]) == pytest.approx(
        (1, 2 / 3)
    )
    assert groups["attention"]["shuffled_auc"] == 0.5
    lines = [json.loads(line) for line in (tmp_path / "out/images.jsonl").read_text().splitlines()]
    assert [(line["image"], line["reference_ranks"]["first"]) for line in lines] == [
        ("a", 1),
        ("b", 0),
        ("c", None),
    ]
    assert json.loads((tmp_path / "out/summary.json").read_text())["datasets"]["data"] == groups
    assert "attention: images 2, nss 3.3166" in run("eval", data, "--limit", 2)


def test_eval_of_masks_ignores_void_and_small_objects(tmp_path, fake):
    objects = {**BOXES, "dog": (8, 8, 40, 48), "cup": (56, 8, 72, 48), "speck": (100, 8, 110, 18)}
    data = make_data(tmp_path, {"a": ["dog"]}, objects=objects)
    for name, mask in {
        "void": mask_of((8, 40, 40, 48)),
        "masks": mask_of(BOXES["dog"], BOXES["cup"]),
    }.items():
        (data / name).mkdir()
        Image.fromarray(mask).save(data / name / "a.png")
    groups = figures(data)
    instances = groups["instances"]
    assert (instances["objects"], instances["recall50"]) == (4, 0.5)
    assert instances["mean_best_iou"] == pytest.approx((1 + 0.4 + 1 + 0) / 4, abs=0.01)
    assert groups["coverage"] == pytest.approx({"images": 1, "covered": 1, "union_iou": 1}, abs=0.01)
    assert [groups["salient_mask"][name] for name in ("s", "mae", "max_f")] == pytest.approx(
        [1, 0, 1], abs=0.02
    )


def test_eval_of_another_methods_rank_maps(tmp_path):
    data = make_data(tmp_path / "data", {"a": ["dog", "cup", "bench"]}, objects=BOXES)
    labelled, maps = tmp_path / "out", tmp_path / "maps"
    run("labels", data, "--out", labelled)
    perfect = figures(labelled, "--rank-maps", labelled / "rank_maps")
    assert perfect["ranks"] == pytest.approx(
        {"images": 1, "images_used": 1, "sor": 1, "sa_sor": 1, "ndcg": 1, "mae": 0, "mae_binary": 0}
    )
    assert perfect["salient_instances"] == pytest.approx({"images": 1, "ap50": 1, "ap70": 1})
    maps.mkdir()
    with pytest.raises(DataError, match=r"no a\.png"):
        figures(labelled, "--rank-maps", maps)
    # A ramp that brightens to the right, at another size: the reverse order, and no separate objects.
    Image.fromarray(np.tile(np.arange(80, dtype=np.uint8), (48, 1))).save(maps / "a.png")
    ranks = figures(labelled, "--rank-maps", maps)["ranks"]
    assert (ranks["sor"], ranks["sa_sor"]) == (pytest.approx(0), None)


def test_an_error_is_one_line_and_torch_is_not_needed(tmp_path):
    make_data(tmp_path / "train", {"a": ["dog"]})
    script = "import sys; sys.modules['torch'] = None; from salient_export.cli import main; main()"
    result = subprocess.run([sys.executable, "-c", script, "eval", tmp_path], capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr == f"error: {tmp_path} has no images in a split 'val'. Its splits: train.\n"


def scored(folder, *options):
    result = CliRunner().invoke(app, ["eval", str(folder), "--json", *options])
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)["datasets"][folder.name]


def one_photo(folder):
    (folder / "images").mkdir(parents=True)
    Image.new("RGB", (WIDTH, HEIGHT)).save(folder / "images" / "a.png")
    return folder


def test_eval_of_objects_of_any_class(tmp_path, fake):
    order = (("cup", "bowl"), ("gadget", None), ("dog", "dog"))
    objects = [{"label": name, "mask": masks.encode(mask_of(BOXES[box])[::2, ::2])} for box, name in order]
    (one_photo(tmp_path) / "reference_objects.json").write_text(json.dumps({"a": objects}))
    figures = scored(tmp_path)["objects_of_any_class"]
    assert figures == pytest.approx(
        {"images": 1, "images_used": 1, "sor": 0, "sa_sor": -0.5, "first": 0, "found": 2 / 3}
        | {
            "top_three_real": 2 / 3,
            "named_found": 1,
            "unnamed_found": 0,
            "names_right": 0.5,
            "names_wrong": 0.5,
        }
    )


def test_eval_of_grades_leaves_out_dark_and_tiny_ones(tmp_path, fake):
    grades = 250 * mask_of(BOXES["dog"]) + 90 * mask_of(BOXES["bench"]) + 30 * mask_of(BOXES["gadget"])
    (one_photo(tmp_path) / "grades").mkdir()
    Image.fromarray((grades + 255 * mask_of((0, 0, 4, 4))).astype(np.uint8)).save(
        tmp_path / "grades" / "a.png"
    )
    groups = scored(tmp_path, "--baselines")
    assert (groups["objects_of_any_class"]["found"], groups["objects_of_any_class"]["first"]) == (1, 1)
    assert groups["objects_of_any_class_by_area"]["first"] == 0


def test_eval_of_bare_photos_counts_names(tmp_path, fake):
    assert scored(one_photo(tmp_path)) == {
        "first_names": {"images": 1, "has_object": 1, "named": 1, "person": 0}
    }
