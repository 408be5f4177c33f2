"""COCO's class names under the two numberings in use."""

from salient_sdk.coco import COCO_IDS

THING_LABELS = ("", *COCO_IDS)
"""Names by index in a things map; 0 is no thing."""

THING_INDEX = {category: index for index, category in enumerate(COCO_IDS.values(), 1)}
"""From COCO's category id to that index."""

LABELS = tuple(THING_LABELS[THING_INDEX.get(category, 0)] for category in range(91))
"""Names by COCO's category id; an empty name is no known class."""

STUFF_CLASSES = 54
"""The 53 stuff classes of COCO Panoptic, and 0 for none."""
