"""Times the RoIAlign kernel beside torchvision's MultiScaleRoIAlign. Needs a GPU, torch and cuda-bindings.

"call" is the time of one call from Python, as each is used. "GPU" replays the kernels alone from a CUDA
graph, for torchvision with the boxes sorted into levels beforehand and the results left unmerged.
"""

from __future__ import annotations

import argparse
import functools
import itertools
import statistics
import time
from collections.abc import Callable
from typing import NamedTuple

import torch
import torchvision
from torch import Tensor
from torchvision.ops import MultiScaleRoIAlign, roi_align
from torchvision.ops.poolers import LevelMapper

from salient_engines.roi_align import Settings
from salient_engines.roi_align.launcher import TILING, GpuTensor, Kernel, Tiling

REPEATS, ROUNDS = 20, 7


class Case(NamedTuple):
    name: str
    boxes: int
    levels: int
    channels: int
    size: tuple[int, int]
    settings: Settings


CASES = [
    Case("20 boxes, 48 channels, 14x14", 20, 3, 48, (384, 512), Settings(14, 1, 8)),
    Case("100 boxes, 256 channels, 14x14", 100, 4, 256, (1024, 1024), Settings(14, 2, 4)),
    Case("1000 boxes, 256 channels, 7x7", 1000, 4, 256, (1024, 1024), Settings(7, 2, 4)),
]


class Workload:
    def __init__(self, case: Case, dtype: torch.dtype) -> None:
        torch.manual_seed(0)
        self.case = case
        height, width = case.size
        side, self.ratio, finest, _ = case.settings
        self.strides = [finest << k for k in range(case.levels)]
        self.levels = [
            torch.randn(1, case.channels, height // s, width // s, device="cuda", dtype=dtype)
            for s in self.strides
        ]
        extent = torch.tensor([width, height], device="cuda")
        # From a thirtieth of the image's sides to all of them, so that every level is read.
        sides = extent * 30 ** -torch.rand(case.boxes, 1, device="cuda")
        corners = (extent - sides) * torch.rand(case.boxes, 2, device="cuda")
        self.boxes = torch.cat([corners, corners + sides], dim=1)
        self.output = torch.empty(case.boxes, case.channels, side, side, device="cuda", dtype=dtype)

        first = finest.bit_length() - 1
        self.chosen = LevelMapper(first, first + case.levels - 1)([self.boxes])
        rois = torch.nn.functional.pad(self.boxes, (1, 0))
        self.rois = [rois[self.chosen == k] for k in range(case.levels)]
        self.features = {str(k): level for k, level in enumerate(self.levels)}
        self.module = MultiScaleRoIAlign(list(self.features), side, self.ratio)

    def ours(self, kernel: Kernel) -> None:
        boxes, *levels = (GpuTensor(t.data_ptr(), tuple(t.shape)) for t in (self.boxes, *self.levels))
        dtype = "float16" if self.output.dtype == torch.float16 else "float32"
        stream = torch.cuda.current_stream().cuda_stream
        kernel.launch(self.case.settings, dtype, boxes, levels, self.output.data_ptr(), stream)

    def theirs(self, levels: list[Tensor], rois: list[Tensor]) -> list[Tensor]:
        return [
            roi_align(level, boxes, self.case.settings.output_size, 1 / stride, self.ratio, aligned=True)
            for level, boxes, stride in zip(levels, rois, self.strides, strict=True)
        ]

    def error(self, kernel: Kernel) -> float:
        """The largest difference from torchvision in double precision."""
        self.output.fill_(float("nan"))
        self.ours(kernel)
        expected = self.theirs([level.double() for level in self.levels], [r.double() for r in self.rois])
        differences = [(self.output[self.chosen == k] - part).flatten() for k, part in enumerate(expected)]
        return float(torch.cat(differences).abs().max())

    def row(self, kernel: Kernel) -> str:
        boxes, rois = self.boxes.to(self.output.dtype), [r.to(self.output.dtype) for r in self.rois]
        pairs = [
            (
                call_time(lambda: self.ours(kernel)),
                call_time(lambda: self.module(self.features, [boxes], [self.case.size])),
            ),
            (gpu_time(lambda: self.ours(kernel)), gpu_time(lambda: self.theirs(self.levels, rois))),
        ]
        cells = " | ".join(f"{ours:.1f} | {theirs:.1f} | {theirs / ours:.1f}x" for ours, theirs in pairs)
        return f"| {self.case.name} | {self.output.dtype} | {cells} | {self.error(kernel):.0e} |"


def call_time(work: Callable[[], object], repeats: int = REPEATS) -> float:
    """Microseconds a call: the median of several rounds, after one to warm up."""
    rounds = []
    for _ in range(ROUNDS + 1):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(repeats):
            work()
        torch.cuda.synchronize()
        rounds.append((time.perf_counter() - start) / repeats * 1e6)
    return statistics.median(rounds[1:])


def gpu_time(work: Callable[[], object]) -> float:
    work()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(REPEATS):
            work()
    return call_time(graph.replay, repeats=2) / REPEATS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tune", action="store_true", help="also time other block sizes and channel groups")
    tune = parser.parse_args().tune
    if not torch.cuda.is_available():
        parser.exit(1, "This benchmark needs an NVIDIA GPU.\n")
    loads = [Workload(case, dtype) for case in CASES for dtype in (torch.float32, torch.float16)]
    print(f"{torch.cuda.get_device_name()}, torchvision {torchvision.__version__}, {TILING}; microseconds")
    print("| Case | Type | Call: ours | theirs | gain | GPU: ours | theirs | gain | Largest error |")
    print("|---" * 9 + "|")
    kernel = Kernel()
    for load in loads:
        print(load.row(kernel), flush=True)
    if tune:
        print("GPU time of the rows above, by threads a block and channels a thread:")
        for tiling in itertools.starmap(Tiling, itertools.product((64, 128, 256), (2, 4, 8, 16))):
            kernel = Kernel(tiling)
            times = [gpu_time(functools.partial(load.ours, kernel)) for load in loads]
            print(tuple(tiling), *(f"{value:8.1f}" for value in times), flush=True)


if __name__ == "__main__":
    main()
