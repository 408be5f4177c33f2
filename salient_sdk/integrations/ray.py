"""A step for Ray Data, to spread a batch over a cluster. Needs the `ray` extra."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from salient_sdk.batch import analyze_many
from salient_sdk.errors import ImageError, SalientError
from salient_sdk.model import Model
from salient_sdk.options import Keywords
from salient_sdk.results import Scene

if TYPE_CHECKING:
    from typing_extensions import Unpack

IMAGE_COLUMNS = ("bytes", "image", "path")
"""What `read_binary_files`, `read_images` and a list of paths call their column."""

OBJECT = pa.struct(
    [
        ("rank", pa.int32()),
        ("score", pa.float64()),
        ("label", pa.string()),
        ("confidence", pa.float64()),
        ("box", pa.list_(pa.int32())),
        ("salient", pa.bool_()),
        ("area", pa.int64()),
    ]
)
# Spelled out, so that a batch of nothing but errors has the same Parquet schema as any other.
SCHEMA = pa.schema(
    [
        ("error", pa.string()),
        ("width", pa.int32()),
        ("height", pa.int32()),
        ("focal_point", pa.list_(pa.float64())),
        ("objects", pa.list_(OBJECT)),
        ("scene", pa.string()),
    ]
)


class Analyzer:
    """For `Dataset.map_batches`: loads a model once for each actor, and gives one row for each image.

    A row has the columns of `SCHEMA` and those of the input, less the image's bytes or pixels.
    `scene` is the JSON of `Scene.to_dict`. A bad image has its message in `error`, and no results.

    Args:
        column: Holds encoded bytes, RGB arrays or paths. Default: the first of `IMAGE_COLUMNS` that is there.
        threads: Keep it equal to the `num_cpus` given to `map_batches`.

    The other arguments are those of `Model` and `Model.analyze`.
    """

    def __init__(
        self,
        column: str | None = None,
        *,
        preset: str | None = None,
        device: str = "auto",
        threads: int = 1,
        bundle: str | Path | None = None,
        **options: Unpack[Keywords],
    ) -> None:
        self._columns = (column,) if column else IMAGE_COLUMNS
        self._model = Model(preset, device, threads, bundle)
        self._options = self._model.options(**options)

    def __call__(self, batch: Mapping[str, NDArray[Any]]) -> pa.Table:
        """Takes a batch in Ray's default format, "numpy"."""
        column = next((name for name in self._columns if name in batch), None)
        if column is None:
            raise SalientError(f"Expected a column {' or '.join(self._columns)}, got {', '.join(batch)}.")
        images = batch[column]
        rows = [_row(result) for result in analyze_many(self._model, images, self._options)]
        table = pa.Table.from_pylist(rows, SCHEMA)
        is_payload = column in ("bytes", "image") or any(
            isinstance(image, bytes | np.ndarray) for image in images
        )
        for name, values in batch.items():
            if name != column or not is_payload:
                # The input's own `width`, say, must neither be lost nor hide ours.
                name = f"input_{name}" if name in SCHEMA.names else name
                table = table.append_column(name, pa.array(values if values.ndim == 1 else values.tolist()))
        return table


def _row(result: Scene | ImageError) -> dict[str, Any]:
    if isinstance(result, ImageError):
        return {"error": str(result)}
    scene = result.to_dict()
    return {**scene, "scene": json.dumps(scene, separators=(",", ":"))}
