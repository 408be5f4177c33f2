"""A small network that corrects a mask on patches along its outline (after Tang et al. 2021), for `cutouts.py`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional as F
from tqdm import tqdm, trange

from salient_export.data import Sample, masks
from salient_export.networks.layers import conv, upsample
from salient_export.training.muon import Muon
from salient_sdk import Model
from salient_sdk.apps.mattes.shapes import Mask, dilated, eroded

Pixels = NDArray[np.uint8]

PATCH, KEPT = 48, 32
"""The side of a patch, and that of its middle, which is written back."""
BATCH, LEARNING_RATE = 24, 1e-2
REACH = 7
"""An outline further than this from the true one is the wrong object's, which no patch can mend."""


class Refiner(nn.Module):
    """(B, 4, H, W) of colours and a blurred mask -> logits (B, H, W)."""

    def __init__(self) -> None:
        super().__init__()
        self.near = nn.Sequential(nn.PixelUnshuffle(2), conv(16, 16), conv(16, 16))
        self.far = nn.Sequential(nn.AvgPool2d(2), conv(16, 32), conv(32, 32, dilation=2), conv(32, 16))
        self.predict = nn.Sequential(conv(32, 16), nn.Conv2d(16, 4, 3, padding=1), nn.PixelShuffle(2))

    def forward(self, patches: Tensor) -> Tensor:
        near = self.near(patches)
        return self.predict(torch.cat([near, upsample(self.far(near), 2)], dim=1))[:, 0] + 4 * patches[:, 3]

    @torch.inference_mode()
    def opacity(self, mask: Mask, guide: Pixels, pixels: Pixels) -> Pixels:
        """Works at the size of `guide`, which is that of its training photos, and enlarges the logits."""
        margin = (PATCH - KEPT) // 2
        planes = np.pad(_planes(guide, mask), ((margin, PATCH), (margin, PATCH), (0, 0)), "edge")
        logits = 8 * planes[margin:, margin:, 3]
        corners = KEPT * np.unique(np.argwhere(dilated(mask) & ~eroded(mask)) // KEPT, axis=0)
        if len(corners):
            refined = self(_batch([planes[y : y + PATCH, x : x + PATCH] for y, x in corners]))
            for (y, x), patch in zip(corners, refined.numpy(), strict=True):
                logits[y : y + KEPT, x : x + KEPT] = patch[margin:-margin, margin:-margin]
        large = cv2.resize(logits[: mask.shape[0], : mask.shape[1]], pixels.shape[1::-1])
        return (64 * large + 128).clip(0, 255).astype(np.uint8)


class _Example(NamedTuple):
    pixels: Pixels
    mask: Mask
    truth: Mask
    outline: NDArray[np.intp]


def trained_refiner(samples: Sequence[Sample], steps: int) -> Refiner:
    """Learns to turn the masks of `fast` into the salient masks of `samples`."""
    torch.manual_seed(0)
    random, network = np.random.default_rng(0), Refiner()
    examples = _examples(samples)
    groups = [
        {
            "params": [w for w in network.parameters() if (w.ndim > 1 and len(w) > 4) == hidden],
            "orthogonal": hidden,
        }
        for hidden in (True, False)
    ]
    optimizer = Muon(groups, LEARNING_RATE)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda k: min((k + 1) / 30, 1) * (1 - k / steps))
    for _ in trange(steps, desc="refiner"):
        patches = _batch([_patch(random, examples[i]) for i in random.integers(len(examples), size=BATCH)])
        optimizer.zero_grad()
        F.binary_cross_entropy_with_logits(network(patches[:, :4]), patches[:, 4]).backward()
        optimizer.step()
        schedule.step()
    return network.eval()


def _examples(samples: Sequence[Sample]) -> list[_Example]:
    model, examples = Model("fast"), []
    for sample in tqdm(samples, "coarse masks"):
        picture, truth = model.load(sample.image), masks.read_binary(sample.salient_mask)
        mask = model.segment_salient(picture).mask
        outline = np.argwhere(mask & ~eroded(mask) & dilated(truth, REACH) & ~eroded(truth, REACH))
        if len(outline) and min(mask.shape) >= PATCH:
            examples.append(_Example(picture.pixels, mask, truth, outline))
    return examples


def _patch(random: np.random.Generator, example: _Example) -> NDArray[np.float32]:
    """(PATCH, PATCH, 5): the network's input, and the truth."""
    middle = random.choice(example.outline) + random.integers(-8, 9, 2)
    y, x = (middle - PATCH // 2).clip(0, np.array(example.mask.shape) - PATCH)
    window = np.s_[y : y + PATCH, x : x + PATCH]
    patch = np.dstack([_planes(example.pixels[window], example.mask[window]), example.truth[window]])
    return patch[:, :: random.choice([-1, 1])]


def _planes(pixels: Pixels, mask: Mask) -> NDArray[np.float32]:
    blurred = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 2.5)
    return np.dstack([pixels.astype(np.float32) / 64 - 2, 2 * blurred - 1])


def _batch(patches: Sequence[NDArray[np.float32]]) -> Tensor:
    return torch.from_numpy(np.stack(patches)).permute(0, 3, 1, 2)
