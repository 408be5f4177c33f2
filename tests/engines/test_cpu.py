import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

from salient_engines import CpuEngine, EngineError
from salient_engines.cores import usable_cores
from salient_engines.cpu import optimize

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and control groups")


def python(code, *arguments):
    environment = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)


def test_threads_get_their_own_results(tiny_graph):
    engine = CpuEngine(tiny_graph, threads=2)
    inputs = [np.full((n, n), n, np.float32) for n in range(1, 100)]
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda x: engine.run({"x": x}), inputs))
    for x, result in zip(inputs, results, strict=True):
        np.testing.assert_array_equal(result["y"], x @ x)


def test_an_optimised_file_gives_the_same(tiny_graph, tmp_path):
    optimize(tiny_graph, tmp_path / "fast.onnx")
    outputs = CpuEngine(tmp_path / "fast.onnx", optimized=True).run({"x": np.eye(3, dtype=np.float32)})
    assert outputs["total"] == 3


def test_errors_name_their_cause(tiny_graph, tmp_path, capfd):
    (tmp_path / "cut.onnx").write_bytes(tiny_graph.read_bytes()[:30])
    with pytest.raises(EngineError, match=r"could not load .*cut\.onnx"):
        CpuEngine(tmp_path / "cut.onnx")
    with pytest.raises(EngineError, match="threads must be 1 or more"):
        CpuEngine(tiny_graph, threads=0)
    with pytest.raises(EngineError, match="could not run"):
        CpuEngine(tiny_graph).run({"x": np.ones((2, 3), np.float32)})
    assert capfd.readouterr() == ("", "")


def test_telemetry_is_off_before_onnxruntime_loads():
    code = "import os, sys, salient_engines\n"
    code += "print(os.environ['ORT_DISABLE_TELEMETRY'], 'onnxruntime' in sys.modules)"
    assert python(code).stdout.split() == ["1", "False"]


@linux
@pytest.mark.parametrize(
    "in_child", ["pass", "del engine", "assert engine.run(feeds)['total'] == 256**3; del engine"]
)
def test_a_forked_child_runs_and_exits(tiny_graph, in_child):
    # The pool must be asleep at the fork, and the child must leave by sys.exit, or the hang does not show.
    code = f"""
import os, signal, sys, time
import numpy as np
from salient_engines import CpuEngine
engine, feeds = CpuEngine(sys.argv[1], threads=3), {{"x": np.ones((256, 256), np.float32)}}
engine.run(feeds)
time.sleep(0.3)
if os.fork() == 0:
    signal.alarm(20)
    {in_child}
    sys.exit(0)
assert engine.run(feeds)["total"] == 256**3
sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    result = python(code, tiny_graph)
    assert result.returncode == 0, result.stderr


V1 = "sys/fs/cgroup/cpu/cpu.cfs_"


@linux
@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, 8),
        ({f"sys/devices/system/cpu/cpu{n}/topology/thread_siblings_list": str(n // 2) for n in range(8)}, 4),
        ({"proc/self/cgroup": "0::/", "sys/fs/cgroup/cpu.max": "max 100000"}, 8),
        ({"proc/self/cgroup": "0::/", "sys/fs/cgroup/cpu.max": "250000 100000"}, 2),
        ({"proc/self/cgroup": "0::/", "sys/fs/cgroup/cpu.max": "20000 100000"}, 1),
        ({"proc/self/cgroup": "0::/pod/app", "sys/fs/cgroup/pod/cpu.max": "300000 100000"}, 3),
        ({"proc/self/cgroup": "4:cpu,cpuacct:/docker/a", V1 + "quota_us": "400", V1 + "period_us": "100"}, 4),
        ({"proc/self/cgroup": "4:cpu,cpuacct:/", V1 + "quota_us": "-1", V1 + "period_us": "100"}, 8),
    ],
)
def test_cores_follow_affinity_and_quota(files, expected, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)))
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert usable_cores(tmp_path) == expected


@pytest.mark.parametrize("system", ["win32", "darwin"])
def test_hyperthreads_do_not_count_off_linux(system, monkeypatch):
    monkeypatch.setitem(
        sys.modules, "psutil", SimpleNamespace(cpu_count=lambda logical=True: 12 if logical else 6)
    )
    monkeypatch.setattr("salient_engines.cores.sys", SimpleNamespace(platform=system))
    assert usable_cores() == 6


@linux
def test_default_threads_follow_a_real_affinity_mask(tiny_graph):
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert CpuEngine(tiny_graph).threads == 1
    finally:
        os.sched_setaffinity(0, allowed)
