"""Which engine a device's name gives. GPUs are pretended here."""

import dataclasses
import multiprocessing
import subprocess
import sys
import warnings

import numpy as np
import pytest

from salient_engines import CpuEngine, EngineError, cuda, gpus
from salient_sdk.devices import choice, open_network, tensorrt
from salient_sdk.devices.agreement import sample_feeds
from salient_sdk.errors import DeviceError, ModelError
from salient_sdk.preprocess import input_size

GPU = gpus.Gpu(0, "Pretended", (8, 9), 13000)


class Pretended(CpuEngine):
    device = "cuda:0"

    def __init__(self, path, index):
        super().__init__(path, threads=1)


class Wrong(Pretended):
    def run(self, feeds):
        return {name: -value for name, value in super().run(feeds).items()}


@pytest.fixture
def pretend(monkeypatch):
    """Takes a class for CudaEngine, or None for the CPU build of ONNX Runtime."""

    def install(engine):
        for module in (gpus, choice):
            monkeypatch.setattr(module, "list_gpus", lambda: [GPU])
        for module in (cuda, choice):
            monkeypatch.setattr(module, "has_cuda_build", lambda: engine is not None)
        monkeypatch.setattr(choice, "CudaEngine", engine)

    return install


def chosen(*arguments):
    engine, precision = open_network(*arguments, None)
    return engine.device, precision


@pytest.mark.parametrize(
    ("engine", "device", "precision", "expected"),
    [
        (None, "auto", None, ("cpu", "int8")),
        (None, "auto", "fp32", ("cpu", "fp32")),
        (Pretended, "cpu", None, ("cpu", "int8")),
        (Pretended, "auto", None, ("cuda:0", "fp16")),
        (Pretended, "auto", "int8", ("cpu", "int8")),
        (Pretended, "CUDA:0", "fp32", ("cuda:0", "fp32")),
    ],
)
def test_device_and_precision(toy, pretend, engine, device, precision, expected):
    pretend(engine)
    assert chosen(toy, device, precision) == expected


@pytest.mark.parametrize(
    ("engine", "precision", "expected"),
    [(None, None, ("cpu", "fp32")), (None, "int8", ("cpu", "int8")), (Pretended, None, ("cuda:0", "fp16"))],
)
def test_a_presets_own_precision_is_the_default_on_a_cpu(toy, pretend, engine, precision, expected):
    pretend(engine)
    preset = dataclasses.replace(toy, entry=dataclasses.replace(toy.entry, precision="fp32"))
    assert chosen(preset, "auto", precision) == expected


@pytest.mark.parametrize(
    ("engine", "device", "precision", "message"),
    [
        (None, "gpu", None, "no device 'gpu'. Use auto"),
        (None, "cuda:-1", None, "no device 'cuda:-1'"),
        (None, "cpu:0", None, "no device 'cpu:0'"),
        (None, "cuda", None, r"CPU build\. Run: pip uninstall -y onnxruntime onnxruntime-gpu &&"),
        (Pretended, "cuda:1", None, r"no GPU 1\. This process sees: 0 \(Pretended\)"),
        (Pretended, "cuda", "int8", "fp16 or fp32, not 'int8'"),
        (Wrong, "cuda", None, "disagrees with the CPU .* 'features'"),
    ],
)
def test_a_device_that_cannot_be_used_says_why(toy, pretend, engine, device, precision, message):
    pretend(engine)
    with pytest.raises(DeviceError, match=message):
        chosen(toy, device, precision)


@pytest.mark.parametrize(
    ("jetson", "device", "advice"),
    [
        (False, "tensorrt", "pip install -U"),
        (True, "tensorrt", "jetpack"),
        (True, "cuda", "'tensorrt'"),
    ],
)
def test_a_jetson_gets_its_own_advice(toy, pretend, monkeypatch, jetson, device, advice):
    pretend(None)
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    for module in ("cuda", "tensorrt.library"):
        monkeypatch.setattr(f"salient_engines.{module}.is_jetson", lambda: jetson)
    with pytest.raises(DeviceError, match=advice) as caught:
        chosen(toy, device, None)
    assert "uninstall" not in str(caught.value)


@pytest.mark.parametrize("threads", [0, -1, 1.5])
def test_bad_thread_counts(toy, threads):
    with pytest.raises(DeviceError, match="threads must be"):
        open_network(toy, "cpu", None, threads)


def test_errors_while_running_are_the_sdks_own(toy):
    with pytest.raises(ModelError, match="could not run"):
        open_network(toy, "cpu", None, 1)[0].run({"image": np.zeros(3)})


def test_auto_passes_over_a_wrong_gpu_with_a_warning(toy, pretend):
    pretend(Wrong)
    with pytest.warns(RuntimeWarning, match="disagrees with the CPU"):
        assert chosen(toy, "auto", None) == ("cpu", "int8")


def test_auto_starts_no_driver_when_it_could_not_use_one(toy, pretend, monkeypatch):
    pretend(None)
    monkeypatch.setattr(choice, "list_gpus", lambda: pytest.fail("the driver was started"))
    assert chosen(toy, "auto", None) == ("cpu", "int8")
    code = "import sys, salient_sdk.devices; print({'cuda', 'tensorrt', 'onnx'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_a_worker_forked_from_an_automatic_gpu_model_runs_on_the_cpu(toy, pretend):
    pretend(Pretended)
    engine, _ = open_network(toy, "auto", None, 1)
    feeds = sample_feeds(toy)

    def work():
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            assert engine.run(feeds)["features"].any()
        assert engine.device == "cpu" and "fork" in str(caught[0].message)

    worker = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    worker.start()
    worker.join(30)
    assert (worker.exitcode, engine.device) == (0, "cuda:0")


@pytest.mark.parametrize("device", ["cuda", "tensorrt"])
def test_without_a_gpu_nothing_is_downloaded_or_run(toy, device):
    try:
        gpus.list_gpus()
    except EngineError:
        with pytest.raises(DeviceError, match="nvidia-smi"):
            chosen(toy, device, None)
        assert not toy.cache.exists()
    else:
        pytest.skip("this machine has a GPU")


@pytest.mark.parametrize("pixels", [64 * 64, 320 * 256, 512 * 384, 1024 * 1024])
def test_tensorrt_profiles_hold_every_input_size(pixels):
    bounds = np.array([profile["image"] for profile in tensorrt.profiles(pixels)])[:, :, 1:3]
    assert (np.diff(bounds, axis=1) >= 0).all()
    for width in np.geomspace(1, 1e6, 401):
        size = input_size(round(width), 1000, pixels)[::-1]
        assert ((bounds[:, 0] <= size) & (size <= bounds[:, 2])).all(axis=1).any(), size
