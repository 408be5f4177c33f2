"""Runs a model that exists only in memory."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import onnx

from salient_engines import CpuEngine


@contextmanager
def running(model: onnx.ModelProto) -> Iterator[CpuEngine]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        path.write_bytes(model.SerializeToString())
        yield CpuEngine(path)
