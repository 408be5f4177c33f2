"""NVIDIA's wheels against a driver of another CUDA major version. The GPU and the wheels are pretended."""

import re
import sys

import pytest

from salient_engines import EngineError, wheels
from salient_engines.gpus import Gpu
from salient_engines.tensorrt import library

CUDA_13 = {
    "tensorrt": "11.4",
    "tensorrt-cu13": "11.4",
    "tensorrt-cu13-libs": "11.4",
    "cuda-bindings": "13.5.1",
}
CUDA_12 = {"tensorrt-cu12": "11.4", "tensorrt-cu12-libs": "11.4", "cuda-bindings": "12.9.4"}
INSTALL_12 = 'pip install -U "tensorrt-cu12>=10.3" "cuda-bindings==12.*" nvidia-cuda-nvrtc-cu12'


@pytest.mark.parametrize(
    ("driver", "installed", "cause", "fix"),
    [
        (
            12080,
            CUDA_13,
            "needs CUDA 13",
            f"uninstall -y tensorrt tensorrt-cu13 tensorrt-cu13-libs && {INSTALL_12}",
        ),
        (12080, CUDA_12 | {"cuda-bindings": "13.0"}, "cuda-bindings needs CUDA 13", f"Run: {INSTALL_12}"),
        (12080, {}, "cannot be imported", f"Run: {INSTALL_12}"),
        (11080, CUDA_12, "needs CUDA 12", "Update the driver to one for CUDA 12 or later."),
        (13000, CUDA_12, "cannot be imported", '"cuda-bindings==13.*" "nvidia-cuda-nvrtc==13.*"'),
    ],
)
def test_the_advice_names_wheels_that_the_driver_runs(monkeypatch, driver, installed, cause, fix):
    monkeypatch.setattr(library, "find_gpu", lambda index: Gpu(index, "Pretended", (8, 9), driver))
    monkeypatch.setattr(
        wheels, "installed", lambda p: {k: v for k, v in installed.items() if re.fullmatch(p, k)}
    )
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    with pytest.raises(EngineError, match=cause) as caught:
        library.require_tensorrt(0)
    assert str(caught.value).endswith(fix)


def test_a_builder_that_cannot_start_says_why(monkeypatch):
    def builder(logger):
        raise TypeError("pybind11::init(): factory function returned nullptr")

    monkeypatch.setattr(library, "logger", object)
    with pytest.raises(EngineError, match=r"cannot start.*CUDA major version"):
        library.start(builder)
