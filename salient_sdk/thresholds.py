"""The settings of decoding. They are chosen for each preset, and travel in its manifest."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Thresholds:
    """The defaults suit a network whose only proposals are DETR's.

    Attributes:
        min_confidence: A proposal below this is no object, unless the caller asks for less.
        min_name_confidence: An object has no name if the network is less sure of it.
        min_face_confidence: Likewise for a face.
        same_iou: Two masks that overlap more are one object.
        same_class_inside: So are two of one class, if more of the smaller lies inside the larger.
        part_inside: A mask without a name is a part of a surer object, if more of it lies inside that.
        on_top: Any other mask that lies further inside a larger one is on top of it.
        speck_share: A loose piece of a mask goes if it is smaller than this share of the largest.
        salient_leftovers: Whether a salient area that no mask explains is an object.
    """

    min_confidence: float = 0.5
    min_name_confidence: float = 0.0
    min_face_confidence: float = 0.3
    same_iou: float = 0.6
    same_class_inside: float = 0.7
    part_inside: float = 1.0
    on_top: float = 0.6
    speck_share: float = 0.0
    salient_leftovers: bool = True
