"""What each way of making the trunk cheaper saves, and how many of a data set's reference boxes it loses.

    python benchmarks/trunk_cuts.py DATA/osie

Each cut is exported and calibrated on the train split as a preset would be, and runs in INT8 without heads.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
import torch
from measuring import arguments, interleave, markdown, photo, write_report
from torch import Tensor, nn

from salient_engines import CpuEngine
from salient_export.data import Sample, read_dataset
from salient_export.exporting.folding import fold_batch_norm
from salient_export.exporting.photos import training_photos
from salient_export.exporting.quantize import quantize
from salient_export.exporting.tracing import trace_network
from salient_export.metrics.overlap import box_iou, match
from salient_export.networks.network import Network
from salient_export.recipe import load_recipe
from salient_sdk.images import load_image
from salient_sdk.preprocess import network_input
from salient_sdk.store.join import fill

PROPOSALS = 14


class Cut(NamedTuple):
    encoder_layers: int = 6
    decoder_layers: int = 6
    queries: int = 100


SIZES = ((512, 384), (384, 288), (320, 256), (288, 224), (256, 192), (192, 160))
CUT_SIZE = (288, 224)
CUTS = (Cut(6, 3), Cut(6, 1), Cut(3, 6), Cut(6, 6, 50))


class Boxes(nn.Module):
    def __init__(self, cut: Cut, photos: Sequence[np.ndarray]) -> None:
        super().__init__()
        lines = [f"trunk.decoder_layers={cut.decoder_layers}"]
        network = Network(load_recipe("default", lines)).eval()
        network.load_hub_files()
        self.normalise, self.trunk = network.normalise, network.trunk
        detr = self.trunk.detr
        del detr.model["encoder"]["layers"][cut.encoder_layers :]
        table = detr.model["query_position_embeddings"]
        if cut.queries < len(table.weight):
            # Keeps the queries that find most objects in the training photos.
            with torch.no_grad():
                queries = torch.cat([detr(self.normalise(torch.from_numpy(image)))[2] for image in photos])
                idle = detr.class_labels_classifier(queries).softmax(dim=2)[..., -1].mean(dim=0)
            table.weight = nn.Parameter(table.weight[idle.argsort()[: cut.queries]])

    def forward(self, image: Tensor) -> dict[str, Tensor]:
        return {"boxes": self.trunk(self.normalise(image), PROPOSALS).boxes}


def engine_of(cut: Cut, data: Path, cache: Path, threads: int) -> CpuEngine:
    path = cache / f"trunk-{'-'.join(map(str, cut))}.onnx"
    if not path.exists():
        photos = training_photos(data, 24, CUT_SIZE[0] * CUT_SIZE[1])
        module = Boxes(cut, photos).eval()
        weights = {f"network.{key}": value.numpy for key, value in module.state_dict().items()}
        graph = fold_batch_norm(trace_network(module, 512 * 384), weights)
        cache.mkdir(parents=True, exist_ok=True)
        onnx.save(fill(quantize(graph, weights, ({"image": image} for image in photos[:8])), weights), path)
    return CpuEngine(path, threads)


def recall(engine: CpuEngine, samples: Sequence[Sample], pixels: int) -> float:
    """The share of the reference boxes that one of the proposals matches at IoU 0.5."""
    found = []
    for sample in samples:
        boxes = engine.run({"image": network_input(load_image(sample.image).pixels, pixels)})["boxes"][0]
        found += list(
            match(box_iou(sample.reference_boxes, boxes * ((sample.width, sample.height) * 2))) >= 0
        )
    return float(np.mean(found))


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("data", type=Path, help="a data set whose val split has reference_ranks.json")
    parser.add_argument("--cache", type=Path, default=Path("build/cuts"), help="folder for the graphs")
    args = parser.parse_args()

    samples = [sample for sample in read_dataset(args.data, "val") if sample.reference_boxes]
    engines = {cut: engine_of(cut, args.data, args.cache, args.threads) for cut in (Cut(), *CUTS)}
    cases = [(size, Cut()) for size in SIZES] + [(CUT_SIZE, cut) for cut in CUTS]
    calls = {(size, cut): partial(engines[cut].run, {"image": photo(*size)[None]}) for size, cut in cases}
    rows = [
        [
            "{}x{}".format(*size),
            *cut,
            round(ms, 1),
            round(recall(engines[cut], samples, size[0] * size[1]), 2),
        ]
        for (size, cut), ms in interleave(calls, rounds=4).items()
    ]
    header = [
        "Input",
        "Encoder layers",
        "Decoder layers",
        "Queries",
        "Trunk, ms",
        f"Recall of {PROPOSALS} boxes",
    ]
    write_report(
        args.out / "trunk_cuts", args.threads, {"header": header, "rows": rows}, markdown(header, rows)
    )


if __name__ == "__main__":
    main()
