"""The command as a process: start-up, pipes, signals and `salient bench`."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from subprocess import PIPE

import pytest

SALIENT = (sys.executable, "-m", "salient_sdk.cli")

pytestmark = pytest.mark.usefixtures("model")  # which fills the cache


@pytest.fixture
def photos(photo, tmp_path):
    (tmp_path / "in").mkdir()
    for index in range(12):
        shutil.copy(photo, tmp_path / f"in/{index}.jpg")
    return tmp_path / "in"


def imported(*words):
    log = subprocess.run(
        [sys.executable, "-X", "importtime", *SALIENT[1:], *words], capture_output=True, check=True
    )
    return {line.split("|")[-1].strip() for line in log.stderr.decode().splitlines()}


def test_only_what_is_needed_is_imported(photo):
    heavy = {"torch", "onnx", "huggingface_hub", "av", "fastapi", "PIL.ImageDraw"}
    assert not imported("--help") & {*heavy, "cv2", "onnxruntime", "PIL", "rich"}
    assert imported("infer", photo) & {*heavy, "onnxruntime"} == {"onnxruntime"}


def test_a_quick_start_leaves_the_garbage_collector_on(photo, tmp_path):
    program = "import atexit, gc, salient_sdk.cli as cli; atexit.register(lambda: print(gc.isenabled())); cli.main()"
    printed = subprocess.check_output([sys.executable, "-c", program, "cutout", photo], cwd=tmp_path)
    assert printed.split()[-1] == b"True"


def test_a_closed_pipe_is_no_error_to_print(photos):
    with subprocess.Popen([*SALIENT, "infer", photos], stdout=PIPE, stderr=PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_stdout_is_one_line(photo):
    with open("/dev/full", "w") as full:
        result = subprocess.run([*SALIENT, "infer", "-"], input=photo.read_bytes(), stdout=full, stderr=PIPE)
    assert (result.returncode, result.stderr.count(b"\n")) == (1, 1)
    assert b"No space" in result.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_a_run_survives_ctrl_c_and_a_kill(photos, tmp_path):
    out = tmp_path / "out"
    command = [*SALIENT, "infer", photos, "-o", out, "--json", "--threads=2"]

    def stop(number):
        # A shell starts background jobs with SIGINT ignored, and a child would inherit that.
        before = signal.signal(signal.SIGINT, signal.default_int_handler)
        with subprocess.Popen(command, stdout=PIPE, stderr=PIPE) as process:
            signal.signal(signal.SIGINT, before)
            process.stdout.readline()
            process.send_signal(number)
            return process.communicate()[1], process.returncode

    assert stop(signal.SIGINT) == (b"", 130)
    assert len(os.listdir(out)) == 1 + 6 * len(list(out.glob("*.json")))
    stop(signal.SIGKILL)
    sources = [json.loads(line)["source"] for line in subprocess.check_output(command).splitlines()]
    assert sources == sorted(map(str, photos.iterdir()))
    assert len(os.listdir(out)) == 1 + 6 * len(sources)


def test_bench_reports_every_figure(model):
    words = ["bench", "--json", "--runs=2", f"--preset={model.preset}", "--device=cpu", "--threads=2"]
    report = json.loads(subprocess.check_output([*SALIENT, *words]))
    (row,) = report["results"]
    assert (row["preset"], row["device"], row["threads"]) == (model.preset, "cpu", 2)
    assert 0 < row["p50"] <= row["p95"] <= row["p99"]
    assert min(row["images_per_second"], row["cold_start"], row["stages"]["masks"]) > 0
    assert report["machine"]["versions"]["onnxruntime"]
