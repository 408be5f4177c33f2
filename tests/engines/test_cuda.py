"""CudaEngine's I/O binding, with the CPU provider in CUDA's place."""

import numpy as np
import onnxruntime
import pytest

from salient_engines import EngineError, cuda
from salient_engines.gpus import Gpu


@pytest.fixture
def engine(tiny_graph, monkeypatch):
    bind = onnxruntime.IOBinding.bind_output
    monkeypatch.setattr(onnxruntime.IOBinding, "bind_output", lambda self, name, *device: bind(self, name))
    monkeypatch.setattr(cuda, "PROVIDER", "CPUExecutionProvider")
    monkeypatch.setattr(cuda, "find_gpu", lambda index: Gpu(index, "Pretended", (8, 9), 13000))
    return cuda.CudaEngine(tiny_graph, 1)


def test_strided_inputs_of_any_size_give_results_that_last(engine):
    inputs = [np.arange(n * n, dtype=np.float32).reshape(n, n).T for n in (3, 5, 3)]
    results = [engine.run({"x": x + k}) for k, x in enumerate(inputs)]
    for k, (x, result) in enumerate(zip(inputs, results, strict=True)):
        np.testing.assert_array_equal(result["y"], (x + k) @ (x + k))


def test_errors_name_the_device(engine):
    with pytest.raises(EngineError, match="failed on cuda:1"):
        engine.run({"x": np.ones((2, 3), np.float32)})


def test_a_forked_child_is_told_what_to_do(engine):
    engine.after_fork()
    with pytest.raises(EngineError, match="load the model in each worker"):
        engine.run({"x": np.eye(2, dtype=np.float32)})
