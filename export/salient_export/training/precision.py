"""The precision of forward passes in training."""

from __future__ import annotations

import torch

from salient_export.recipe import Schedule


def mixed_precision(schedule: Schedule, device: torch.device) -> torch.autocast:
    """bfloat16 on a GPU that has it, and on a CPU if the recipe asks."""
    halved = torch.cuda.is_bf16_supported(False) if device.type == "cuda" else schedule.cpu_bfloat16
    return torch.autocast(device.type, torch.bfloat16, enabled=halved)
