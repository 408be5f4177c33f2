"""A made-up data set with every kind of label: a disc and a square on pieces of a photo."""

import json

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as rle

WIDTH, HEIGHT = 160, 128


@pytest.fixture(scope="session")
def shapes(tmp_path_factory, photo):
    root = tmp_path_factory.mktemp("data") / "shapes"
    background = np.asarray(Image.open(photo))
    y, x = np.ogrid[:HEIGHT, :WIDTH]
    images, annotations, rows = [], [], ["image,observer,order,x,y"]
    for number in range(4):
        disc_at, square_at = (40 + 6 * number, 50), (115, 70 + 5 * number)
        disc = np.hypot(x - disc_at[0], y - disc_at[1]) < 28
        square = np.maximum(abs(x - square_at[0]), abs(y - square_at[1])) < 22
        pixels = background[60 * number :, 350:][:HEIGHT, :WIDTH] // 2 + 60
        pixels[disc], pixels[square] = (230, 30, 30), (30, 30, 230)
        stuff = np.broadcast_to(np.where(y < HEIGHT // 2, 3, 7), disc.shape)
        for folder, array in {"images": pixels, "masks": disc * 255, "stuff": stuff}.items():
            (root / folder).mkdir(parents=True, exist_ok=True)
            Image.fromarray(array.astype(np.uint8)).save(root / folder / f"{number}.png")
        images.append({"id": number, "file_name": f"{number}.png", "width": WIDTH, "height": HEIGHT})
        for category, mask in ((37, disc), (84, square)):
            encoded = rle.encode(np.asfortranarray(mask, np.uint8))
            encoded["counts"] = encoded["counts"].decode()
            annotations.append(
                {"id": len(annotations), "image_id": number, "category_id": category, "segmentation": encoded}
            )
        for observer in range(3):
            for order, (across, down) in enumerate((disc_at, square_at, disc_at), 1):
                rows.append(f"{number}.png,{observer},{order},{across + observer},{down + order}")
    categories = [{"id": 37, "name": "sports ball"}, {"id": 84, "name": "book"}]
    coco = {"images": images, "annotations": annotations, "categories": categories}
    (root / "instances.json").write_text(json.dumps(coco))
    (root / "fixations.csv").write_text("\n".join(rows))
    return root


@pytest.fixture(scope="session")
def small():
    """Lines that shrink any recipe to what a test can train."""
    return [
        "pixels=20480",
        "trunk.proposals=4",
        "trunk.decoder_layers=1",
        "trunk.resnet=18",
        "trunk.candidates=16",
        "heads={deep_width=16, width=16, fine_width=8, mask_width=8, object_width=16}",
        "ranker={width=8, spatial_widths=[4, 4, 4]}",
        "schedule={batch_size=2, steps=2, optimizer='adamw', learning_rate=5e-3}",
    ]
