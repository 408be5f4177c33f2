"""Rankings as other libraries hold detections."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from salient_sdk.coco import COCO_IDS
from salient_sdk.errors import SalientError
from salient_sdk.images.geometry import Size, slices
from salient_sdk.results.objects import RankedObject


def to_coco(
    ranking: Sequence[RankedObject], image_id: int | str, category_ids: Mapping[str, int] | None
) -> list[dict[str, Any]]:
    ids = COCO_IDS if category_ids is None else category_ids
    return [
        {
            "image_id": image_id,
            "category_id": ids.get(obj.label or "", 0),
            "bbox": [obj.box[0], obj.box[1], obj.box[2] - obj.box[0], obj.box[3] - obj.box[1]],
            "segmentation": obj.rle,
            "score": obj.confidence,
            "rank": obj.rank,
        }
        for obj in ranking
    ]


def to_supervision(ranking: Sequence[RankedObject], size: Size) -> Any:
    try:
        import supervision
    except ImportError as error:
        raise SalientError("to_supervision needs supervision: pip install supervision") from error
    masks = np.zeros((len(ranking), size[1], size[0]), np.bool_)
    for mask, obj in zip(masks, ranking, strict=True):
        mask[slices(obj.box)] = obj.box_mask
    tracks = [obj.track_id for obj in ranking]
    return supervision.Detections(
        xyxy=np.array([obj.box for obj in ranking], np.float32).reshape(-1, 4),
        mask=masks,
        confidence=np.array([obj.confidence for obj in ranking], np.float32),
        class_id=np.array([COCO_IDS.get(obj.label or "", 0) for obj in ranking], int),
        tracker_id=np.array(tracks, int) if tracks and None not in tracks else None,
        data={
            "class_name": np.array([obj.label or "object" for obj in ranking], str),
            "rank": np.array([obj.rank for obj in ranking], int),
            "score": np.array([obj.score for obj in ranking], np.float32),
            "salient": np.array([obj.salient for obj in ranking], bool),
        },
    )
