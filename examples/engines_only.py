"""Runs an exported graph with `salient_engines` alone: no SDK, no bundle.

salient models export models
python examples/engines_only.py models/balanced-int8.onnx models/balanced.json photo.jpg
"""

import json
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from salient_engines import CpuEngine

graph, description, path = map(Path, sys.argv[1:])
preset = json.loads(description.read_text(encoding="utf-8"))
photo = ImageOps.exif_transpose(Image.open(path)).convert("RGB")

# The graph takes about `pixels` pixels, with sides that are multiples of 32.
scale = (preset["pixels"] / (photo.width * photo.height)) ** 0.5
width, height = (max(2, round(side * scale / 32)) * 32 for side in photo.size)
image = np.asarray(photo.resize((width, height), Image.Resampling.BILINEAR))[None]

# On a GPU: salient_engines.cuda.CudaEngine, with the fp16 graph.
outputs = CpuEngine(graph).run({"image": image})

# These are raw proposals. The SDK goes on to merge duplicates and rank what is left.
proposals = (outputs[name][0] for name in ("boxes", "confidence", "classes"))
for box, confidence, index in zip(*proposals, strict=True):
    if confidence > 0.5:
        corners = (box * (photo.size * 2)).round().astype(int).tolist()
        print(f"{preset['labels'][index] or 'object':<14}{confidence:.2f}  {corners}")
print(f"{np.mean(outputs['saliency'] > 0):.0%} of the image is salient")
