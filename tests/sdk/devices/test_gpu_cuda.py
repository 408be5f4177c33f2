"""Skips without a GPU and onnxruntime-gpu."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import salient_sdk as salient
from salient_engines import EngineError
from salient_engines.cuda import require_cuda


@pytest.fixture(scope="module", params=["fp16", "fp32"])
def on_gpu(request):
    try:
        require_cuda(0)
    except EngineError as error:
        pytest.skip(str(error))
    return salient.Model(device="cuda", precision=request.param)


def test_it_ranks_as_the_cpu_does(on_gpu, photo):
    expected = salient.Model(device="cpu", precision="fp32").analyze(photo)
    scene = on_gpu.analyze(photo)
    assert on_gpu.device == "cuda:0"
    assert [obj.label for obj in scene.ranking] == [obj.label for obj in expected.ranking]
    assert np.mean(scene.ranking.rank_map == expected.ranking.rank_map) > 0.98
    assert np.abs(scene.segmentation.probability - expected.segmentation.probability).mean() < 0.01


def test_threads_with_mixed_sizes_get_what_serial_calls_do(on_gpu, photo):
    pixels = on_gpu.load(photo).pixels
    frames = [pixels, pixels[:200], pixels[:, 100:300]] * 4
    with ThreadPoolExecutor(4) as pool:
        for frame, scene in zip(frames, pool.map(on_gpu.analyze, frames), strict=True):
            serial = on_gpu.analyze(frame).segmentation.probability
            assert np.abs(scene.segmentation.probability - serial).mean() < 1e-3


def test_auto_takes_a_gpu_and_a_missing_one_is_refused(on_gpu):
    assert salient.Model().device != "cpu"
    with pytest.raises(salient.DeviceError, match="no GPU 99"):
        salient.Model(device="cuda:99").warmup()
