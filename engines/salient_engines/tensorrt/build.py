"""From an ONNX file to a serialised engine."""

from __future__ import annotations

import hashlib
import json
import platform
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from salient_engines.engine import EngineError
from salient_engines.gpus import Gpu
from salient_engines.roi_align import DOMAIN
from salient_engines.tensorrt.library import logged_errors, logger, prepare_plugin, require_tensorrt, start

Shape = tuple[int, ...]
Profile = Mapping[str, tuple[Shape, Shape, Shape]]
"""For each input: the least shape, the one to tune for, and the greatest."""


def engine_key(graph_key: str, profiles: Sequence[Profile], gpu: Gpu, *, plugin: bool) -> str:
    """A name for an engine that changes with everything that it depends on."""
    import cuda.bindings
    import tensorrt

    from salient_engines.roi_align.launcher import SOURCE

    parts = [
        graph_key,
        [dict(profile) for profile in profiles],
        [tensorrt.__version__, cuda.bindings.__version__.split(".")[0], gpu.cuda_major],
        [platform.system(), platform.machine(), gpu.name, gpu.capability],
        plugin and SOURCE.read_text(),
    ]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def build_engine(
    graph: str | Path, profiles: Sequence[Profile], index: int = 0, *, plugin: bool = True
) -> bytes:
    """An engine for the GPU `index`, in the graph's own precision. Takes minutes.

    An engine with the plugin runs only from Python. One without it runs anywhere.
    """
    gpu = require_tensorrt(index)
    from salient_engines.driver import Stream

    with Stream(index).current():
        if plugin:
            prepare_plugin(gpu)
        return compile_graph(graph, profiles, plugin=plugin)


def compile_graph(graph: str | Path, profiles: Sequence[Profile], *, plugin: bool) -> bytes:
    """Parses and builds in the calling thread's CUDA context."""
    import tensorrt as trt

    builder = start(trt.Builder)
    # TensorRT 11 is always strongly typed. 10 must be told, or it would pick precisions for boxes itself.
    typed = getattr(trt.NetworkDefinitionCreationFlag, "STRONGLY_TYPED", None)
    network = builder.create_network(0 if typed is None else 1 << int(typed))
    parser = trt.OnnxParser(network, logger())
    if not parser.parse(_for_parser(graph, plugin=plugin)):
        raise EngineError(f"TensorRT cannot read {graph}: {logged_errors()}")
    config = builder.create_builder_config()
    for profile in profiles:
        config.add_optimization_profile(_optimization_profile(builder, profile))
    engine = builder.build_serialized_network(network, config)
    if engine is None:
        raise EngineError(f"TensorRT cannot build {graph}: {logged_errors()}")
    return bytes(engine)


def _for_parser(graph: str | Path, *, plugin: bool) -> bytes:
    """Leaves the parser no choice: given both a function and a plugin, its versions choose differently."""
    import onnx
    import onnx.inliner

    model = onnx.load(graph)
    if not plugin:
        return onnx.inliner.inline_local_functions(model).SerializeToString()
    others = [function for function in model.functions if function.domain != DOMAIN]
    del model.functions[:]
    model.functions.extend(others)
    return model.SerializeToString()


def _optimization_profile(builder: Any, profile: Profile) -> Any:
    made = builder.create_optimization_profile()
    for name, shapes in profile.items():
        made.set_shape(name, *shapes)
    return made
