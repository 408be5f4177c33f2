"""Skips without a GPU and TensorRT; .ci/toolchain runs it on stand-ins for both."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest

from salient_engines import EngineError
from salient_engines.tensorrt import StaleEngineError, TensorRtEngine, build_engine, engine_key

PROFILES = [{"x": ((1, 1), (4, 4), (8, 8))}, {"x": ((9, 9), (32, 32), (40, 40))}]


@pytest.fixture(scope="module")
def trt(gpu):
    return pytest.importorskip("tensorrt")


@pytest.fixture(scope="module")
def engine(trt, tiny_graph, tmp_path_factory):
    path = tmp_path_factory.mktemp("engines") / "tiny.engine"
    path.write_bytes(build_engine(tiny_graph, PROFILES, plugin=False))
    return TensorRtEngine(path, plugin=False)


@pytest.mark.parametrize("plugin", [True, False])
def test_roi_align_matches_torchvision(trt, roi_case, plugin, tmp_path):
    onnx.save(roi_case.model(), tmp_path / "roi.onnx")
    path = tmp_path / "roi.engine"
    path.write_bytes(build_engine(tmp_path / "roi.onnx", [roi_case.profile()], plugin=plugin))
    roi_case.check(TensorRtEngine(path, plugin=plugin).run(roi_case.feeds)["pooled"])


def test_the_plugin_launches_the_kernel(trt, stream, roi_case):
    from salient_engines.roi_align.plugin import RoiAlignPlugin

    def describe(array):
        tensor = trt.PluginTensorDesc()
        tensor.dims, tensor.type = trt.Dims(array.shape), trt.float16 if array.itemsize == 2 else trt.float32
        return tensor

    def launch(inputs, output):
        tensors = [describe(array) for array in roi_case.feeds.values()]
        RoiAlignPlugin(roi_case.settings).enqueue(tensors, tensors[1:2], inputs, [output], 0, stream.handle)

    roi_case.check(roi_case.on_gpu(stream, launch))


def test_threads_and_sizes_across_profiles_get_their_own_results(engine):
    inputs = [np.full((n, n), n, np.float32) for n in [2, 40, 1, 8, 9, 3] * 5]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda x: engine.run({"x": x}), inputs))
    for x, result in zip(inputs, results, strict=True):
        np.testing.assert_array_equal(result["y"], x @ x)


@pytest.mark.parametrize(
    ("feeds", "message"),
    [
        ({"x": np.ones((41, 41), np.float32)}, "no profile that holds"),
        ({"x": np.ones((2, 2), np.float64)}, "takes .*float32.*not .*float64"),
        ({}, "takes {'x'"),
    ],
)
def test_wrong_inputs_are_refused(engine, feeds, message):
    with pytest.raises(EngineError, match=message):
        engine.run(feeds)
    assert engine.run({"x": np.eye(2, dtype=np.float32)})["total"] == 2


def test_a_forked_child_gets_an_error(engine):
    if (child := os.fork()) == 0:
        try:
            engine.run({"x": np.eye(2, dtype=np.float32)})
        except EngineError as error:
            os._exit(0 if "fork" in str(error) else 1)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0


def test_a_foreign_file_is_stale(trt, tmp_path):
    (tmp_path / "old.engine").write_bytes(bytes(1000))
    with pytest.raises(StaleEngineError, match=r"old\.engine: \w"):
        TensorRtEngine(tmp_path / "old.engine")


def test_a_gpu_that_is_not_there(trt, tiny_graph):
    with pytest.raises(EngineError, match=r"no GPU 99\. This process sees: 0 "):
        build_engine(tiny_graph, PROFILES, 99)


def test_the_key_holds_all_that_an_engine_depends_on(trt, gpu, monkeypatch, tmp_path):
    from dataclasses import replace

    from salient_engines.roi_align import launcher

    def key(graph="a", profiles=PROFILES, plugin=True, **changes):
        return engine_key(graph, profiles, replace(gpu, **changes), plugin=plugin)

    assert key() == key(index=1)
    keys = [key(), key("b"), key(profiles=PROFILES[:1]), key(plugin=False)]
    keys += [key(name="other"), key(capability=(1, 0)), key(cuda_version=99000)]
    (tmp_path / "kernel.cu").write_text("// changed")
    for change in [(trt, "__version__", "99.0"), (launcher, "SOURCE", tmp_path / "kernel.cu")]:
        monkeypatch.setattr(*change)
        keys.append(key())
    assert len(set(keys)) == len(keys)
