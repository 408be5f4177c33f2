import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

import salient_sdk
from salient_sdk.errors import ModelError
from salient_sdk.store import open_bundle
from salient_sdk.store.cache import cached


def flip_a_bit(path):
    times, content = path.stat(), bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))


@pytest.fixture
def read_only(home, monkeypatch):
    """Permissions do not stop root, so the refusal is staged."""
    mkdir = Path.mkdir

    def refuse(path, *arguments, **options):
        if path.is_relative_to(home):
            raise OSError(errno.EROFS, "Read-only file system")
        mkdir(path, *arguments, **options)

    return lambda: monkeypatch.setattr(Path, "mkdir", refuse)


@pytest.mark.parametrize(
    "damage",
    [
        flip_a_bit,
        lambda path: path.write_bytes(path.read_bytes()[:40]),
        lambda path: path.write_bytes(b""),
        lambda path: Path(f"{path}.xxh128").write_bytes(b"\xff"),
        Path.unlink,
    ],
)
def test_damaged_graph_is_rebuilt(bundle, trunk, damage):
    preset = open_bundle(bundle).preset()
    good = preset.graph("int8").read_bytes()
    damage(preset.graph("int8"))
    assert preset.graph("int8").read_bytes() == good


@pytest.mark.parametrize(
    ("module", "name", "value"),
    [
        (onnxruntime, "__version__", "0.1"),
        (salient_sdk, "__version__", "0.0"),
        (np, "show_config", lambda mode: {"SIMD Extensions": {"found": ["other"]}}),
    ],
)
def test_graph_from_another_version_or_processor_is_not_used(bundle, trunk, monkeypatch, module, name, value):
    foreign = open_bundle(bundle).preset().cpu_graph("int8")
    monkeypatch.setattr(module, name, value)
    assert open_bundle(bundle).preset().cpu_graph("int8") != foreign


def test_kill_while_writing_leaves_nothing_behind(home):
    script = (
        "import os; from salient_sdk.store.cache import cached, home\n"
        "cached(home(), 'graph', lambda path: (path.write_text('ha'), os.kill(os.getpid(), 9)))"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == -signal.SIGKILL
    assert cached(home, "graph", lambda path: path.write_text("whole")).read_text() == "whole"
    assert not list(home.glob("*.partial"))


def test_eight_processes_build_once(home):
    script = (
        "import sys, time; from salient_sdk.store.cache import cached, home\n"
        "def build(path): print('built'); path.write_text('ha'); time.sleep(0.3); path.write_text('whole')\n"
        "print(cached(home(), 'graph', build).read_text())"
    )
    workers = [subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) for _ in range(8)]
    words = b"".join(worker.communicate()[0] for worker in workers).split()
    assert sorted(words) == [b"built"] + [b"whole"] * 8


def test_full_disk_is_named_and_leaves_no_file(home):
    def build(path):
        path.write_text("ha")
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(ModelError, match=r"No space left.*SALIENT_HOME"):
        cached(home, "graph", build)
    assert {path.name for path in home.iterdir()} <= {"graph.lock"}


def test_read_only_home_serves_what_it_has_and_builds_the_rest_elsewhere(bundle, home, trunk, read_only):
    preset = open_bundle(bundle).preset()
    held = preset.graph("int8")
    read_only()
    assert preset.graph("int8") == held
    assert not preset.cpu_graph("int8").is_relative_to(home)


def test_read_only_home_without_the_trunk_names_the_variable(bundle, read_only):
    read_only()
    with pytest.raises(ModelError, match=r"Read-only.*SALIENT_HOME"):
        open_bundle(bundle).preset().graph("fp32")


def test_cached_start_opens_no_socket_and_loads_neither_onnx_nor_the_hub_client(bundle, trunk):
    preset = open_bundle(bundle).preset()
    preset.cpu_graph("int8"), preset.ranker()
    script = (
        "import sys; sys.addaudithook(lambda event, _: event.startswith('socket.') and print(event))\n"
        "from salient_sdk.store import open_bundle\n"
        "preset = open_bundle(sys.argv[1]).preset(); preset.cpu_graph('int8'); preset.ranker()\n"
        "print(sys.modules.keys() & {'onnx', 'huggingface_hub', 'torch', 'filelock'})"
    )
    assert subprocess.check_output([sys.executable, "-c", script, bundle], text=True) == "set()\n"
