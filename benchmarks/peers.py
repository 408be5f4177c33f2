"""The networks that we are compared with, as architectures with random weights.

pip install ".[bench]"
pip install --no-deps -r benchmarks/requirements.txt
python benchmarks/peers.py [CACHE]     # exports them ahead of time; compare.py does it otherwise
"""

from __future__ import annotations

import os
import runpy
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import torch
from measuring import photo
from numpy.typing import NDArray
from torch import nn

from salient_engines import CpuEngine
from salient_sdk.files import atomic_write

CACHE = Path("build/peers")


def u2net(name: str) -> nn.Module:
    # Importing the package would need its training dependencies, whose pins are old. This file needs torch.
    source = distribution("saldet").locate_file("saldet/models/models/u2net.py")
    return runpy.run_path(str(source))[name]()


def yolo(name: str) -> nn.Module:
    with tempfile.TemporaryDirectory() as settings:
        os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0", YOLO_VERBOSE="0", YOLO_CONFIG_DIR=settings)
        from ultralytics.nn.tasks import SegmentationModel

        network = SegmentationModel(f"{name}.yaml", verbose=False)
    network.model[-1].export, network.model[-1].format = True, "onnx"  # as its own exporter sets the head
    return network


@dataclass(frozen=True)
class Peer:
    build: Callable[[], nn.Module]
    width: int
    height: int


ONNX_PEERS = {
    "U2-Net": Peer(partial(u2net, "U2NET_full"), 320, 320),
    "U2-NetP": Peer(partial(u2net, "U2NET_lite"), 320, 320),
    "YOLO11n-seg": Peer(partial(yolo, "yolo11n-seg"), 640, 480),
    "YOLO26n-seg": Peer(partial(yolo, "yolo26n-seg"), 640, 480),
    "YOLO11s-seg": Peer(partial(yolo, "yolo11s-seg"), 640, 480),
}


def planes(width: int, height: int) -> NDArray[np.float32]:
    """The benchmark's photo as float32 (1, 3, H, W), 0..1."""
    return np.ascontiguousarray(photo(width, height).transpose(2, 0, 1)[None], np.float32) / 255


def settle(network: nn.Module, image: NDArray[np.float32]) -> nn.Module:
    """Fits the batch norms to one photo. Without it activations fade into denormals, which are slow."""
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = 1.0
    with torch.no_grad():
        # The exporter merges equal tensors, and the quantiser then leaves their layers in FP32.
        for weights in network.parameters():
            weights += 1e-4 * torch.randn_like(weights)
        network.train()(torch.from_numpy(image))
    return network.eval()


def export(name: str, cache: Path) -> dict[str, Path]:
    """The FP32 and INT8 graphs of a peer, made if they are not in `cache`."""
    from onnxruntime import quantization

    peer = ONNX_PEERS[name]
    image = planes(peer.width, peer.height)
    graphs = {precision: cache / f"{name}-{precision}.onnx" for precision in ("fp32", "int8")}
    cache.mkdir(parents=True, exist_ok=True)

    class OnePhoto(quantization.CalibrationDataReader):
        feeds = iter([{"image": image}])

        def get_next(self) -> dict[str, NDArray[np.float32]] | None:
            return next(self.feeds, None)

    if not graphs["fp32"].exists():
        torch.manual_seed(0)
        network = settle(peer.build(), image)
        with atomic_write(graphs["fp32"]) as target:
            torch.onnx.export(
                network, (torch.from_numpy(image),), target, input_names=["image"], dynamo=False
            )
    if not graphs["int8"].exists():
        with atomic_write(graphs["int8"]) as target:
            quantization.quantize_static(
                graphs["fp32"],
                target,
                OnePhoto(),
                per_channel=True,
                activation_type=quantization.QuantType.QUInt8,
            )
    return graphs


def mask_rcnn(threads: int) -> Callable[[], object]:
    """The thesis's base network, eager. Its mask head runs on five objects, as many as we return."""
    from torchvision.models.detection import MaskRCNN
    from torchvision.models.detection.backbone_utils import resnet_fpn_backbone

    torch.manual_seed(0)
    torch.set_num_threads(threads)
    backbone = resnet_fpn_backbone(backbone_name="resnet101", weights=None, norm_layer=nn.BatchNorm2d)
    network = MaskRCNN(
        settle(backbone, planes(256, 256)),
        num_classes=81,
        min_size=1024,
        max_size=1024,
        box_score_thresh=0.0,
        box_detections_per_img=5,
    )
    return torch.inference_mode()(partial(network.eval(), torch.from_numpy(planes(1024, 1024))))


def forward_passes(cache: Path, threads: int) -> dict[tuple[str, str], Callable[[], object]]:
    """One forward pass of each peer, by name and precision, on an input that is already prepared."""
    passes: dict[tuple[str, str], Callable[[], object]] = {}
    for name, peer in ONNX_PEERS.items():
        feeds = {"image": planes(peer.width, peer.height)}
        for precision, graph in export(name, cache).items():
            passes[name, precision] = partial(CpuEngine(graph, threads).run, feeds)
    passes["Mask R-CNN", "fp32"] = mask_rcnn(threads)
    return passes


if __name__ == "__main__":
    for name in ONNX_PEERS:
        print(*export(name, Path(sys.argv[1]) if sys.argv[1:] else CACHE).values())
