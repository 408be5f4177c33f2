"""Makes a `Scene` of a picture and what the network said about it."""

from __future__ import annotations

from collections.abc import Iterable
from numbers import Integral, Real

from salient_sdk.errors import SalientError
from salient_sdk.images import Picture
from salient_sdk.prediction import Prediction
from salient_sdk.results.canvas import Canvas
from salient_sdk.results.lifting import Lifter
from salient_sdk.results.maps import LiftedMaps
from salient_sdk.results.masks import lift_instances
from salient_sdk.results.objects import RankedObject
from salient_sdk.results.scene import Scene


def build_scene(
    picture: Picture,
    prediction: Prediction,
    *,
    top_k: int | None = 5,
    labels: Iterable[str | None] | None = None,
    min_confidence: float = 0.0,
    restrict_regions: bool = True,
    timings: dict[str, float] | None = None,
) -> Scene:
    """Filters and ranks the objects. No mask or map is worked out, and no pixel is read.

    Args:
        top_k: How many objects to keep after the filters. None keeps all.
        labels: The class names to keep. None among them stands for objects outside the known classes.
        min_confidence: Objects of less confidence are left out.
        restrict_regions: Whether the two-level head inhibits the regions.
        timings: Becomes `Scene.timings`.
    """
    if top_k is not None and not (isinstance(top_k, Integral) and top_k >= 1):
        raise SalientError(f"Expected top_k to be a whole number from 1 up, or None, got {top_k!r}.")
    if not (isinstance(min_confidence, Real) and 0 <= float(min_confidence) <= 1):
        raise SalientError(f"Expected min_confidence in 0..1, got {min_confidence!r}.")
    wanted = None if labels is None else {labels} if isinstance(labels, str) else set(labels)
    lifter = Lifter(picture)
    canvas = Canvas(lifter.size, picture.source, picture)
    objects = None
    if prediction.instances is not None:
        kept = [
            (found, mask)
            for found, mask in lift_instances(lifter, prediction.instances)
            if found.confidence >= min_confidence and (wanted is None or found.label in wanted)
        ]
        objects = [
            RankedObject(
                rank,
                float(found.score),
                found.label,
                float(found.confidence),
                mask.box,
                bool(found.salient),
                canvas,
                mask,
            )
            for rank, (found, mask) in enumerate(kept[:top_k], 1)
        ]
    maps = LiftedMaps(lifter, prediction, restrict_regions)
    return Scene(canvas, objects, maps, {} if timings is None else timings)
