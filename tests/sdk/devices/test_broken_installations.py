"""Commands on an installation that cannot work. A package earlier on the path stands for the broken one."""

import os
import subprocess
import sys

import pytest


@pytest.fixture
def salient(tmp_path):
    def run(package, content, *arguments, before=""):
        (tmp_path / package).mkdir()
        (tmp_path / package / "__init__.py").write_text(content)
        path = os.pathsep.join([str(tmp_path), *filter(None, [os.environ.get("PYTHONPATH")])])
        command = [
            sys.executable,
            "-c",
            f"{before}\nfrom salient_sdk.cli import main; main()",
            *map(str, arguments),
        ]
        result = subprocess.run(
            command, env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True
        )
        assert result.returncode == 1 and "Traceback" not in result.stderr, result.stderr
        return result.stdout + result.stderr

    return run


@pytest.mark.parametrize(
    "command", [["doctor"], ["infer", "{photo}"], ["models", "pull"]], ids=lambda c: c[0]
)
def test_what_is_left_of_two_runtime_wheels_gets_the_reinstall_command(salient, photo, command):
    printed = salient("onnxruntime", "", *(word.format(photo=photo) for word in command))
    assert "Run: pip uninstall -y onnxruntime && pip install onnxruntime\n" in printed


def test_doctor_sees_what_is_left_of_two_opencv_wheels(salient):
    assert "&& pip install opencv-python-headless\n" in salient("cv2", "", "doctor")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lists its online cores")
def test_doctor_outlives_a_runtime_that_aborts_on_offline_cores(salient, tmp_path):
    (tmp_path / "online").write_text("0-3,6-7\n")
    jetson = (
        "import pathlib, platform, salient_engines.runtime as runtime\n"
        f"platform.machine, runtime.ONLINE_CORES = lambda: 'aarch64', pathlib.Path({str(tmp_path / 'online')!r})"
    )
    printed = salient("onnxruntime", "import os; os.kill(os.getpid(), 9)", "doctor", before=jetson)
    assert "(online: 0-3,6-7)" in printed and "nvpmodel" in printed
