"""SAM 2 (Ravi et al. 2024) as a teacher: the whole object under a point."""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from transformers import Sam2Config, Sam2Model

from salient_export.networks.layers import Normalise
from salient_export.teachers.shapes import Mask, is_whole_object
from salient_sdk.decoding.objects import without_specks

REPOSITORY = "facebook/sam2.1-hiera-tiny"
SIDE = 512
"""Half of what it was trained at, which is five times as fast and finds the same objects."""
MIN_STABILITY = 0.6
"""A patch of wall has no clear outline, so its mask changes with the threshold. SAM's own score is no guide:
for a point on a poster, it prefers the letter."""
SPECK_SHARE = 0.05


class Segmenter:
    def __init__(self, device: torch.device, dtype: torch.dtype) -> None:
        config: Any = Sam2Config.from_pretrained(REPOSITORY)
        config.prompt_encoder_config.image_size = SIDE
        config.vision_config.backbone_feature_sizes = [[SIDE // stride] * 2 for stride in (4, 8, 16)]
        self._model = (
            Sam2Model.from_pretrained(REPOSITORY, config=config, use_kernels=False).to(device).eval()
        )
        self._normalise = Normalise().to(device)
        self._device, self._dtype = device, dtype

    @torch.inference_mode()
    def objects_at(self, pixels: NDArray[np.uint8], points: NDArray[np.floating]) -> list[Mask]:
        """For each of `points` (N, 2), in shares of the photo, the largest mask there that is a whole object."""
        square = torch.from_numpy(cv2.resize(pixels, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC))
        prompts = torch.tensor(points * SIDE, dtype=torch.float32, device=self._device)[None, :, None]
        with torch.autocast(self._device.type, self._dtype, enabled=self._dtype != torch.float32):
            answer = self._model(self._normalise(square[None].to(self._device)), input_points=prompts)
        found = []
        for choices in answer.pred_masks[0].float().cpu().numpy():
            masks = [
                without_specks(cv2.resize(logits, pixels.shape[1::-1]) > 0, SPECK_SHARE)
                for logits in choices
                if (logits > 1).sum() > MIN_STABILITY * (logits > -1).sum()
            ]
            found += sorted(filter(is_whole_object, masks), key=np.count_nonzero)[-1:]
        return found
