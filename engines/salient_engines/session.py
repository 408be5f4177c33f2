"""ONNX Runtime sessions, set up the same way for the CPU and for CUDA."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from salient_engines.engine import EngineError
from salient_engines.runtime import load_runtime

if TYPE_CHECKING:
    from onnxruntime import InferenceSession, SessionOptions

FATAL_ONLY = 4
SLOWER_REWRITES = ["QDQPropagationTransformer", "SkipLayerNormFusion"]
"""The first moves rounding in front of a max pooling, whose 8-bit kernel is ten times slower than the float
one. The second makes an operator that is slower than its two parts. Together they cost a sixth of a call."""


def session_options(threads: int, *, optimize: bool = True) -> SessionOptions:
    """Options for a long-lived process that sees inputs of many sizes."""
    onnxruntime = load_runtime()
    if os.environ.get("ORT_DISABLE_TELEMETRY") != "0":
        onnxruntime.disable_telemetry_events()  # The variable comes too late if the caller imported it first.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = FATAL_ONLY  # Errors arrive as exceptions.
    # A memory plan is kept for each input size, and each asks the arena for one large block of its own.
    options.enable_mem_pattern = False
    # Pool threads that spin on after a call take the cores from whatever the caller does next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    if not optimize:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return options


def open_session(path: Path, options: SessionOptions, provider: str, **settings: str) -> InferenceSession:
    """Loads `path` on one execution provider."""
    onnxruntime = load_runtime()
    try:
        # The fall-back would print to stdout and go on with the CPU.
        return onnxruntime.InferenceSession(
            str(path), options, [(provider, settings)], enable_fallback=0, disabled_optimizers=SLOWER_REWRITES
        )
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        raise EngineError(f"ONNX Runtime could not load {path}: {error}") from error
