import json

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from salient_export.data import DataError, find_datasets, list_splits, masks, read_dataset
from salient_sdk.images import load_image

SQUARE = [[2, 3, 12, 3, 12, 9, 2, 9]]
MASK = np.zeros((20, 30), bool)
MASK[3:9, 2:12] = True


def save(path, content=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".json":
        path.write_text(json.dumps(content))
    else:
        Image.fromarray(np.zeros((20, 30, 3), np.uint8) if content is None else content).save(path, **options)
    return path


def coco(*segmentations, name="a.jpg", **fields):
    return {
        "images": [{"id": 7, "file_name": name, "width": 30, "height": 20}],
        "categories": [{"id": 1, "name": "Dog"}, {"id": 2, "name": "widget"}],
        "annotations": [
            {"image_id": 7, "category_id": 1, "segmentation": one, **fields} for one in segmentations
        ],
    }


def test_coco_encodings_give_one_mask_and_classes_go_by_name(tmp_path):
    runs = {"size": [20, 30], "counts": [43, *[6, 14] * 9, 6, 371]}
    document = coco(SQUARE, runs, masks.encode(MASK), [[1, 1, 5, 5]])
    document["annotations"][1].update(category_id=2, iscrowd=1, image_id="7")
    save(tmp_path / "val/images/a.jpg")
    save(tmp_path / "val/void/a.png", ~MASK)
    (tmp_path / "val/instances.json").write_text(json.dumps(document), "utf-16")
    (sample,) = read_dataset(tmp_path, "val")
    assert [(one.category, one.label, one.crowd) for one in sample.annotations] == [
        (18, "Dog", False),
        (0, "widget", True),
        (18, "Dog", False),
    ]
    assert all(
        np.array_equal(masks.decode(one), MASK) and one.box == (2, 3, 12, 9) for one in sample.annotations
    )
    assert np.array_equal(masks.read_binary(sample.void), ~MASK)
    assert read_dataset(tmp_path, "train") == []


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ([{"image_id": 7}], "Expected COCO JSON"),
        (coco([]), "annotation 1: it has no mask"),
        (coco({"size": [10, 10], "counts": [100]}), "its mask is 10x10"),
        (coco({"size": [20, 30], "counts": [5]}), "cover 5 of 600"),
        (coco([[0, 0, 1e9, 0, 5, 5]]), "far outside"),
        (coco(SQUARE, name="b.jpg"), "names the image 'b.jpg'"),
        (coco(SQUARE, image_id=8), "image 8 is not listed"),
        (coco(SQUARE, rank=0.9), "rank 0.9"),
        ({**coco(SQUARE), "info": {"salient_labels": 2}}, "newer salient-sdk"),
    ],
)
def test_bad_coco_json_names_the_cause(tmp_path, document, message):
    save(tmp_path / "images/a.jpg")
    save(tmp_path / "instances.json", document)
    with pytest.raises(DataError, match=message):
        read_dataset(tmp_path, "train")


def test_rle_survives_noise_and_a_cut_one_is_refused(tmp_path):
    noise = np.random.default_rng(0).random((20, 30)) < 0.1
    rle = masks.encode(noise)
    save(tmp_path / "images/a.jpg")
    save(tmp_path / "instances.json", coco(rle, {**rle, "counts": rle["counts"][:20]}))
    whole, cut = read_dataset(tmp_path, "train")[0].annotations
    assert np.array_equal(masks.decode(whole), noise)
    with pytest.raises(DataError, match="does not cover"):
        masks.decode(cut)


@pytest.mark.parametrize(
    "pixels",
    [
        MASK,
        MASK * np.uint8(255),
        MASK * np.uint8(1),
        np.where(MASK, 250, 9).astype(np.uint8),
        MASK * np.uint16(65535),
        MASK[..., None] * np.uint8([128, 0, 0]),
        np.dstack([np.zeros((20, 30, 3), np.uint8), MASK * np.uint8(255)]),
    ],
    ids=["1-bit", "0 and 255", "0 and 1", "noisy", "16-bit", "dark red", "black cut-out"],
)
def test_masks_read_the_same_however_they_were_saved(tmp_path, pixels):
    assert np.array_equal(masks.read_binary(save(tmp_path / "mask.png", pixels)), MASK)


@pytest.mark.parametrize("suffix", ["JPG", "png", "webp", "tif", "avif"])
def test_labels_follow_the_exif_orientation(tmp_path, suffix):
    exif = Image.Exif()
    exif[0x0112] = 6
    save(tmp_path / f"images/a.{suffix}", exif=exif)
    save(tmp_path / "masks/a.png", MASK)
    with pytest.raises(DataError, match="EXIF orientation"):
        read_dataset(tmp_path, "train")
    save(tmp_path / "masks/a.png", MASK.T)
    (sample,) = read_dataset(tmp_path, "train")
    assert (sample.width, sample.height) == (20, 30) == load_image(sample.image).pixels.shape[1::-1]


def test_finds_data_sets_and_splits(tmp_path):
    for path in ("one/train/images/a.jpg", "one/valid/images/b.jpg", "two/Images/a.jpg", "notes/a.jpg"):
        save(tmp_path / path)
    (tmp_path / "two/Images/._a.jpg").write_bytes(b"resource fork")
    assert find_datasets(tmp_path) == [tmp_path / "one", tmp_path / "two"]
    assert find_datasets(tmp_path / "one") == [tmp_path / "one"]
    assert list_splits(tmp_path / "one") == ["train", "val"]
    assert [(one.dataset, one.id) for one in read_dataset(tmp_path / "two", "train")] == [("two", "a")]
    assert read_dataset(tmp_path / "two", "val") == []
    assert [one.id for one in read_dataset(tmp_path / "notes", "train")] == ["a"]
    (tmp_path / "empty").mkdir()
    for missing in ("empty", "absent"):
        with pytest.raises(DataError, match=missing):
            find_datasets(tmp_path / missing)


def test_salicon_mat_files_join_a_subset_of_coco(tmp_path):
    save(tmp_path / "images/train/COCO_1.jpg")
    document = coco(SQUARE, name="COCO_1.jpg")
    document["images"].append({"id": 8, "file_name": "COCO_2.jpg"})
    document["annotations"].append({"image_id": 8, "segmentation": SQUARE})
    save(tmp_path / "annotations/instances_train2014.json", document)
    gaze = np.zeros((3, 1), [(name, object) for name in ("location", "timestamp", "fixations")])
    there_and_back = np.uint16([[5, 4], [25, 14], [5, 4]])
    gaze[0, 0] = there_and_back, [[100], [2000], [4500]], there_and_back
    gaze[1, 0] = [[1, 1]], [[0]], np.zeros((0, 0))
    gaze[2, 0] = [[30, 20]], [[700]], [[30, 20]]
    path = tmp_path / "fixations/train/COCO_1.mat"
    path.parent.mkdir(parents=True)
    savemat(path, {"gaze": gaze, "resolution": [20, 30]})
    (sample,) = read_dataset(tmp_path, "train")
    assert sample.fixations.xy.tolist() == [[4, 3], [24, 13], [4, 3], [29, 19]]
    assert sample.fixations.observer.tolist() == [0, 0, 0, 1]
    assert sample.fixations.onset_ms.tolist() == [100, 2000, 4500, 700]
    assert len(sample.annotations) == 1
    path.write_bytes(b"")
    with pytest.raises(DataError, match="COCO_1"):
        read_dataset(tmp_path, "train")


def test_salicon_json_is_row_then_column(tmp_path):
    save(tmp_path / "images/val/a.jpg")
    viewings = [{"image_id": 7, "fixations": [[4, 25], [1, 1]]}, {"image_id": 7, "fixations": [[20, 30]]}]
    save(tmp_path / "annotations/fixations_val2014.json", {**coco(), "annotations": viewings})
    (sample,) = read_dataset(tmp_path, "val")
    assert sample.fixations.xy.tolist() == [[24, 3], [0, 0], [29, 19]]
    assert sample.fixations.observer.tolist() == [0, 0, 1]


def test_coco_as_published(tmp_path):
    save(tmp_path / "val2017/a.jpg")
    save(tmp_path / "annotations/instances_val2017.json", coco(SQUARE))
    assert read_dataset(tmp_path, "val")[0].annotations[0].box == (2, 3, 12, 9)


def test_assr_joins_by_id_and_rounds_ranks(tmp_path):
    orders = {"a": [0.8999999761, 0.5, 1.0, -0.2], "b": [0.6000000238]}
    for name, order in orders.items():
        save(tmp_path / f"images/test/{name}.jpg")
        save(tmp_path / f"gt/test/{name}.png", MASK * np.uint8(153))
        save(tmp_path / f"rank_order/test/{name}.json", {"rank_order": order})
    objects = [{"img": name, "object_data": [{"segmentation": SQUARE}] * len(orders[name])} for name in "ba"]
    save(tmp_path / "obj_seg_data_test.json", objects)
    (tmp_path / "test_images.txt").write_text("a\r\nb\r\n\r\n")
    a, b = read_dataset(tmp_path, "test")
    assert [(one.rank, one.salient) for one in a.annotations] == [
        (2, True),
        (0, False),
        (1, True),
        (0, False),
    ]
    assert b.annotations[0].rank == 5
    assert np.array_equal(masks.read_binary(b.salient_mask), MASK)
    save(tmp_path / "rank_order/test/b.json", {"rank_order": [1.0, 0.9]})
    with pytest.raises(DataError, match="1 objects have 2 ranks"):
        read_dataset(tmp_path, "test")


def test_scas(tmp_path):
    for path in ("train/images/a.jpg", "val/images/b.jpg"):
        save(tmp_path / path)
    save(tmp_path / "train/saliency_maps/a.png", MASK)
    save(tmp_path / "train/instance_context_maps/a.png", MASK[..., None] * np.uint8([17, 0, 0]))
    save(tmp_path / "train/stuff_context_maps/a.png", np.where(MASK, 255, 3).astype(np.uint8))
    objects = [
        {"segmentation": SQUARE, "category_id": 18, "iscrowd": 0, "sal_cls_id": kind} for kind in (1, 0)
    ]
    save(tmp_path / "TSC_instances_train.json", [{"image_id": "a", "obj_annotation": objects}])
    (sample,) = read_dataset(tmp_path, "train")
    assert [(one.label, one.salient, one.rank) for one in sample.annotations] == [
        ("dog", True, None),
        ("dog", False, None),
    ]
    assert np.array_equal(masks.read_indices(sample.things), MASK * 17)
    assert np.array_equal(masks.read_indices(sample.stuff), np.where(MASK, 255, 3))
    assert read_dataset(tmp_path, "val")[0].annotations is None
