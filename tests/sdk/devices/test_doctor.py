import pytest
from typer.testing import CliRunner

from salient_sdk.cli import app
from salient_sdk.devices.diagnosis import clashes
from salient_sdk.errors import DeviceError


def test_the_cpu_engine_is_compared_and_passes(model):
    lines = CliRunner().invoke(app, ["doctor"], catch_exceptions=False).stdout.splitlines()
    findings = {subject: (status, detail) for status, subject, detail in (x.split(None, 2) for x in lines)}
    assert findings["cpu"][0] == "ok" and "balanced in int8 differs" in findings["cpu"][1]
    assert "onnxruntime" in findings["libraries"][1]
    assert {"GPU", "cache"} <= findings.keys()


def test_a_fault_is_listed_and_fails_the_command(tmp_path):
    result = CliRunner().invoke(app, ["doctor", "--bundle", str(tmp_path)])
    assert result.exit_code == 1
    assert result.stdout.splitlines()[-1].startswith("fault bundle")


@pytest.mark.parametrize(
    ("installed", "fix"),
    [
        ("onnxruntime-gpu onnxruntime-extensions opencv-python-headless", None),
        ("onnxruntime onnxruntime-gpu", 'pip install "onnxruntime-gpu[cuda,cudnn]"'),
        (
            "opencv-python opencv-python-headless",
            "-y opencv-python opencv-python-headless && pip install opencv",
        ),
    ],
)
def test_clashing_wheels_get_their_fix(installed, fix):
    assert [fix in finding.detail for finding in clashes(set(installed.split()))] == [True] * bool(fix)


def test_only_tensorrt_engines_are_built():
    with pytest.raises(DeviceError, match="Only TensorRT"):
        CliRunner().invoke(app, ["engine", "build", "--device", "cuda"], catch_exceptions=False)
