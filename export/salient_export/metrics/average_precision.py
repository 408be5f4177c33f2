"""Mask average precision without classes, through pycocotools."""

from __future__ import annotations

import contextlib
import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from salient_export.data import masks

Rle = dict[str, Any]


class MaskAveragePrecision:
    """Collects images, and gives COCO's 101-point AP at mask IoU 0.5 and 0.7."""

    def __init__(self) -> None:
        self._images: list[dict[str, int]] = []
        self._truth: list[dict[str, Any]] = []
        self._predicted: list[dict[str, Any]] = []

    def add(self, truth: Sequence[tuple[Rle, bool]], predicted: Sequence[tuple[Rle, float]]) -> None:
        """Adds one image's true masks with whether each is a crowd, and its predicted ones with scores."""
        height, width = next((rle["size"] for rle, _ in (*truth, *predicted)), (1, 1))
        self._images.append({"id": len(self._images), "height": height, "width": width})
        for rle, crowd in truth:
            self._append(self._truth, rle, {"iscrowd": int(crowd)})
        for rle, score in predicted:
            self._append(self._predicted, rle, {"iscrowd": 0, "score": score})

    def result(self) -> dict[str, float | None]:
        """`ap50` and `ap70`; None where there is no true object."""
        # pycocotools reports its progress on stdout, which belongs to the results.
        with contextlib.redirect_stdout(io.StringIO()):
            evaluation = COCOeval(self._index(self._truth), self._index(self._predicted), "segm")
            settings = evaluation.params
            settings.iouThrs, settings.maxDets = np.array([0.5, 0.7]), [100]
            settings.areaRng, settings.areaRngLbl = settings.areaRng[:1], settings.areaRngLbl[:1]
            evaluation.evaluate()
            evaluation.accumulate()
        means = evaluation.eval["precision"].reshape(2, -1).mean(axis=1).tolist()
        return {name: ap if ap >= 0 else None for name, ap in zip(("ap50", "ap70"), means, strict=True)}

    def _append(self, entries: list[dict[str, Any]], rle: Rle, fields: dict[str, float]) -> None:
        ids = {"id": len(entries) + 1, "image_id": self._images[-1]["id"], "category_id": 1}
        entries.append({**ids, "segmentation": rle, "area": masks.area(rle), **fields})

    def _index(self, entries: list[dict[str, Any]]) -> COCO:
        coco = COCO()
        coco.dataset = {"images": self._images, "annotations": entries, "categories": [{"id": 1}]}
        coco.createIndex()
        return coco
