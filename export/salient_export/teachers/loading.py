"""Fetches the teachers from the hub."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch

from salient_export.teachers.panel import Panel
from salient_sdk.errors import ModelError, install

if TYPE_CHECKING:
    from salient_sdk import Model


def load_panel(model: Model, device_name: str, segmenter: bool, bfloat16: bool) -> Panel:
    """Unless `device_name` is "cpu", the other teachers take PyTorch's GPU, also where `model` has none."""
    try:
        from salient_export.teachers.names import NameCheck
        from salient_export.teachers.segmenter import Segmenter
    except ModuleNotFoundError as error:
        raise ModelError(f"The teachers need {error.name}: {install('labels')}") from error
    torch.set_num_threads(model.threads)
    on_gpu = device_name != "cpu" and torch.cuda.is_available()
    device = torch.device("cuda", int(model.device.partition(":")[2] or 0)) if on_gpu else torch.device("cpu")
    dtype = torch.bfloat16 if bfloat16 else torch.float32
    threshold = model.bundle.preset(model.preset).entry.decoding.min_confidence
    return Panel(model, NameCheck(device, dtype), Segmenter(device, dtype) if segmenter else None, threshold)
