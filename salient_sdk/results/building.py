"""Makes a `Scene` of a picture and what the network said about it."""

from __future__ import annotations

from salient_sdk.images import Picture
from salient_sdk.options import Options
from salient_sdk.prediction import Prediction
from salient_sdk.results.canvas import Canvas
from salient_sdk.results.lifting import Lifter
from salient_sdk.results.maps import LiftedMaps
from salient_sdk.results.masks import lift_instances
from salient_sdk.results.objects import RankedObject
from salient_sdk.results.scene import Scene

DEFAULTS = Options()


def build_scene(
    picture: Picture,
    prediction: Prediction,
    options: Options = DEFAULTS,
    timings: dict[str, float] | None = None,
) -> Scene:
    """Filters and ranks the objects. No mask or map is worked out, and no pixel is read."""
    wanted, least = options.labels, options.min_confidence or 0
    lifter = Lifter(picture)
    canvas = Canvas(lifter.size, picture.source, picture, picture.first_frame_only)
    objects = None
    if prediction.instances is not None:
        kept = [
            (found, mask)
            for found, mask in lift_instances(lifter, prediction.instances, prediction.saliency)
            if found.confidence >= least and (wanted is None or found.label in wanted)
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
            for rank, (found, mask) in enumerate(kept[: options.top_k], 1)
        ]
    maps = LiftedMaps(lifter, prediction, options.restrict_regions)
    return Scene(canvas, objects, maps, {} if timings is None else timings, steered=wanted is not None)
