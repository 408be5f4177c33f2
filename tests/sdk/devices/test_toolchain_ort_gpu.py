"""The real onnxruntime-gpu wheel where it can reach no GPU. Run by .ci/toolchain."""

import pytest

import salient_sdk as salient
from salient_engines import cuda
from salient_engines.gpus import Gpu
from salient_sdk.devices import choice, open_network
from salient_sdk.devices.diagnosis import diagnose

pytestmark = [pytest.mark.toolchain, pytest.mark.filterwarnings("error::RuntimeWarning")]


def test_cuda_raises_and_auto_ranks_on_the_cpu(photo):
    assert cuda.has_cuda_build()
    with pytest.raises(salient.DeviceError, match="nvidia-smi"):
        salient.Model(device="cuda").warmup()
    model = salient.Model(device="auto")
    assert model.rank_objects(photo)[0].label == "person"
    assert model.device == "cpu"


@pytest.mark.parametrize(
    ("driver", "fix"),
    [(99000, "Run: pip uninstall"), (12080, r"cudnn\]<1\.27"), (11080, "Update the driver")],
)
def test_a_provider_that_cannot_start_never_runs_on_the_cpu(toy, monkeypatch, capfd, driver, fix):
    gpu = Gpu(0, "Pretended", (8, 9), driver)
    monkeypatch.setattr(cuda, "find_gpu", lambda _: gpu)
    monkeypatch.setattr(choice, "list_gpus", lambda: [gpu])
    with pytest.raises(salient.DeviceError, match=fix):
        open_network(toy, "cuda", None, None)
    with pytest.warns(RuntimeWarning, match="passed over"):
        assert open_network(toy, "auto", None, None)[0].device == "cpu"
    assert capfd.readouterr().out == ""


def test_doctor_sees_that_both_wheels_are_installed():
    clash = next(finding for finding in diagnose(None, None) if finding.subject == "wheels")
    assert clash.status == "fault" and "onnxruntime-gpu[cuda,cudnn]" in clash.detail
