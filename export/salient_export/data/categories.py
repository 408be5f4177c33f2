"""COCO's class ids by name, and its names by id."""

from salient_export.classes import LABELS

COCO_NAMES = {number: name for number, name in enumerate(LABELS) if name}
COCO_IDS = {name: number for number, name in COCO_NAMES.items()}
