"""Counts the cores that this process may really use. ONNX Runtime counts the host's."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from pathlib import Path


def usable_cores(root: Path = Path("/")) -> int:
    """Physical cores; on Linux those in the affinity mask, capped by quotas. /proc and /sys lie under `root`."""
    if sys.platform != "linux":
        import psutil

        return psutil.cpu_count(logical=False) or 1
    topology = root / "sys/devices/system/cpu"
    cores = {
        _read(topology / f"cpu{cpu}/topology/thread_siblings_list") or cpu for cpu in os.sched_getaffinity(0)
    }
    # A quota is rounded down: a thread too many gets the whole process throttled in mid-call.
    return max(1, int(min([len(cores), *_quotas(root)])))


def _quotas(root: Path) -> Iterator[float]:
    """The CPU quota, in cores, of this process's control group and of each one above it."""
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers:
            mount, files = "sys/fs/cgroup", ["cpu.max"]
        elif "cpu" in controllers.split(","):
            mount, files = "sys/fs/cgroup/cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        else:
            continue
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            words = " ".join(_read(root / mount / folder / name) for name in files).split()
            if len(words) == 2 and words[0].isdigit():  # No limit is written "max" or "-1".
                yield int(words[0]) / int(words[1])


def _read(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""
