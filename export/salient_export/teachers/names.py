"""ImageNet classifiers as teachers: they tell that a COCO name is wrong, since the "bird" is a lizard."""

from __future__ import annotations

import cv2
import numpy as np
import timm
import torch
from numpy.typing import NDArray

from salient_export.networks.layers import Normalise
from salient_export.teachers.shapes import Shape

CLASSIFIERS = (("mobilenetv3_large_100.ra_in1k", 0.1), ("resnet50.a1_in1k", 0.55))
"""Each with the belief in a class outside COCO that it must reach. The quick one spares the other most crops."""
SIDE = 192
SMALLEST_SHARE = 0.01


def _classes(text: str) -> set[int]:
    spans = [part.split("-") for part in text.split()]
    return {index for span in spans for index in range(int(span[0]), int(span[-1]) + 1)}


# Indices into ImageNet's thousand classes.
CREATURES = _classes("0-397 947 991-997") - _classes(
    "7-24 80-101 127-146 151-275 281-285 294-297 339 340 345-349 385 386 388"
)
"""Animals and fungi, less the birds, dogs, cats, bears, horses, zebras, cattle, sheep and elephants."""
THINGS = _classes(
    "401 402 420 432 486 513 541 546 558 566 579 593 594 641 642 683 684 687 699 776 822 875 881 889"  # instruments
    " 413 471 473 491 507 512 587 596 600 606 677 695 740 763 764 783 784 792"  # tools and weapons
    " 447 470 607 619 632 633 650 732 745 759 818 846 862"  # lamps, optics and sound
    " 502 514 515 518 560 630 643 679 770 774 808 836 837"  # what people wear
    " 405 417 437 562 571 595 621 637 682 847 863 866 900"  # outdoors
    " 412 418 422 427 463 478 505 519 528 543 545 563 604 626 629 644 719 742 786 849 882 897"  # at home
    " 928 929 936 938-946 949 951-953 955-957 985-990"  # food and flowers
)
LOOKALIKES = {
    "giraffe": _classes("286-293 351-355"),
    "teddy bear": CREATURES,
    "potted plant": _classes("936-946 984-990"),
    "vase": _classes("984-990"),
    "kite": _classes("405 417"),
    "person": THINGS,
}
"""What a classifier calls such an object for want of a better class, or because it carries one."""


class NameCheck:
    def __init__(self, device: torch.device, dtype: torch.dtype) -> None:
        self._classifiers = [
            (timm.create_model(name, pretrained=True).eval().to(device, dtype), least)
            for name, least in CLASSIFIERS
        ]
        self._normalise = Normalise().to(device)
        self._device, self._dtype = device, dtype

    @torch.inference_mode()
    def is_misnamed(self, pixels: NDArray[np.uint8], shape: Shape) -> bool:
        """Whether the object is of a class that no COCO name fits. A small one gets the benefit of the doubt."""
        if shape.label is None or shape.is_backdrop or shape.area < SMALLEST_SHARE * shape.mask.size:
            return False
        strangers = sorted((CREATURES | THINGS) - LOOKALIKES.get(shape.label, set()))
        crop = torch.from_numpy(_portrait(pixels, shape)).to(self._device)
        image = self._normalise(crop[None]).to(self._dtype)
        return all(
            classifier(image)[0].float().softmax(dim=0)[strangers].sum() >= least
            for classifier, least in self._classifiers
        )


def _portrait(pixels: NDArray[np.uint8], shape: Shape) -> NDArray[np.uint8]:
    """The object alone on grey, so that an angler is not taken for the catch."""
    x, y, width, height = cv2.boundingRect(shape.mask.view(np.uint8))
    scale = 0.92 * SIDE / max(width, height)
    place = np.array(
        [[scale, 0, SIDE / 2 - scale * (x + width / 2)], [0, scale, SIDE / 2 - scale * (y + height / 2)]]
    )
    crop = cv2.warpAffine(pixels, place, (SIDE, SIDE), borderValue=(120, 120, 120))
    near = cv2.dilate(
        cv2.warpAffine(shape.mask.view(np.uint8), place, (SIDE, SIDE)), np.ones((13, 13), np.uint8)
    )
    return np.where(near[..., None], crop, np.uint8(120))
