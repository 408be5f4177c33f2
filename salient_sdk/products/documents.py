"""Results as lines of JSON."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from salient_sdk.images.geometry import Size
from salient_sdk.products.arguments import Area
from salient_sdk.results import Scene


def json_line(document: object) -> str:
    return json.dumps(document, separators=(",", ":")) + "\n"


def area_shares(scene: Scene, areas: Sequence[Area]) -> list[dict[str, Any]]:
    """The name, the box in pixels and the share of all gaze of each area."""
    boxes = [area.box(scene.width, scene.height) for area in areas]
    boxes = [[x0, y0, max(x0, x1), max(y0, y1)] for x0, y0, x1, y1 in boxes]
    shares = scene.attention_share(boxes).tolist() if areas else []
    return [
        {"name": area.name, "box": box, "share": round(share, 4)}
        for area, box, share in zip(areas, boxes, shares, strict=True)
    ]


def scene_document(scene: Scene, areas: Sequence[Area] = ()) -> dict[str, Any]:
    """`Scene.to_dict`, and under "areas" the shares of any that were asked for."""
    return scene.to_dict() | ({"areas": area_shares(scene, areas)} if areas else {})


def crops_document(scene: Scene, sizes: Sequence[Size], *, zoom: bool) -> dict[str, Any]:
    """The box that the thumbnail of each size shows."""
    return {
        "source": scene.source,
        "width": scene.width,
        "height": scene.height,
        "focal_point": list(scene.focal_point),
        "crops": [
            {"size": [width, height], "box": list(scene.crop(width / height, zoom=zoom))}
            for width, height in sizes
        ],
    }
