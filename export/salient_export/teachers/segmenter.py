"""SAM 2 (Ravi et al. 2024) as a teacher: the whole object under a point, and the outline inside a box."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F
from transformers import Sam2Config, Sam2Model

from salient_export.networks.layers import Normalise
from salient_export.teachers.shapes import Mask, is_whole_object
from salient_sdk.decoding.objects import without_specks

REPOSITORY = "facebook/sam2.1-hiera-tiny"
SIDES = {"cuda": 1024, "cpu": 512}
"""It was trained at 1024. Half of that is five times as fast, and finds the same objects with coarser outlines."""
MIN_STABILITY = 0.6
"""A patch of wall has no clear outline, so its mask changes with the threshold. SAM's own score is no guide:
for a point on a poster, it prefers the letter."""
MIN_AGREEMENT = 0.65
"""Below this IoU, the segmenter has drawn something other than the object that it was asked for."""
SPECK_SHARE = 0.05


class Segmenter:
    def __init__(self, device: torch.device, dtype: torch.dtype) -> None:
        self._side = SIDES[device.type]
        config: Any = Sam2Config.from_pretrained(REPOSITORY)
        config.prompt_encoder_config.image_size = self._side
        config.vision_config.backbone_feature_sizes = [[self._side // stride] * 2 for stride in (4, 8, 16)]
        self._model = (
            Sam2Model.from_pretrained(REPOSITORY, config=config, use_kernels=False).to(device).eval()
        )
        self._normalise = Normalise().to(device)
        self._device, self._dtype = device, dtype
        self._last: tuple[NDArray[np.uint8], list[Tensor]] | None = None

    def objects_at(self, pixels: NDArray[np.uint8], points: NDArray[np.floating]) -> list[Mask]:
        """For each of `points` (N, 2), in shares of the photo, the largest mask there that is a whole object."""
        logits = self._choices(pixels, "input_points", points[:, None])
        stable = (logits > 1).sum(dim=(2, 3)) > MIN_STABILITY * (logits > -1).sum(dim=(2, 3))
        found = []
        for choices, kept in zip((logits > 0).cpu().numpy(), stable.cpu().numpy(), strict=True):
            masks = [without_specks(mask, SPECK_SHARE) for mask in choices[kept]]
            found += sorted(filter(is_whole_object, masks), key=np.count_nonzero)[-1:]
        return found

    def redrawn(self, pixels: NDArray[np.uint8], masks: Sequence[Mask]) -> list[Mask]:
        """Each of the masks with the segmenter's outline, where it agrees on the object."""
        boxes = np.array([cv2.boundingRect(mask.view(np.uint8)) for mask in masks], float)
        boxes[:, 2:] += boxes[:, :2]
        choices = self._choices(pixels, "input_boxes", boxes / (pixels.shape[1::-1] * 2)) > 0
        given = torch.from_numpy(np.stack(masks)).to(self._device)[:, None]
        iou, best = ((choices & given).sum(dim=(2, 3)) / (choices | given).sum(dim=(2, 3))).max(dim=1)
        drawn = choices[torch.arange(len(masks)), best].cpu().numpy()
        return [
            without_specks(new, SPECK_SHARE) if agreement >= MIN_AGREEMENT else old
            for old, new, agreement in zip(masks, drawn, iou.tolist(), strict=True)
        ]

    @torch.inference_mode()
    def _choices(self, pixels: NDArray[np.uint8], kind: str, shares: NDArray[np.floating]) -> Tensor:
        """The logits (N, 3, H, W) of three masks for each prompt. A photo is encoded once for all its prompts."""
        prompts = torch.tensor(shares * self._side, dtype=torch.float32, device=self._device)[None]
        with torch.autocast(self._device.type, self._dtype, enabled=self._dtype != torch.float32):
            if self._last is None or self._last[0] is not pixels:
                square = cv2.resize(pixels, (self._side, self._side), interpolation=cv2.INTER_CUBIC)
                image = self._normalise(torch.from_numpy(square)[None].to(self._device))
                self._last = pixels, self._model.get_image_embeddings(image)
            answer = self._model(image_embeddings=self._last[1], **{kind: prompts})
        return F.interpolate(answer.pred_masks[0].float(), pixels.shape[:2], mode="bilinear")
