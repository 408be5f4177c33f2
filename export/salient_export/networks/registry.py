"""The kinds of trunk that a recipe can name."""

from __future__ import annotations

from collections.abc import Callable

from salient_export.networks.base import BaseNetwork
from salient_export.networks.detr_trunk import DetrTrunk
from salient_export.networks.mask_rcnn_trunk import MaskRcnnTrunk
from salient_export.networks.mobilenet_trunk import MobileNetTrunk
from salient_export.networks.network import Network
from salient_export.networks.segnet import SegNetRegions
from salient_export.networks.trunk import Trunk
from salient_export.recipe import Recipe, TrunkRecipe

TRUNKS: dict[str, Callable[[TrunkRecipe], Trunk]] = {
    "detr": DetrTrunk,
    "mask_rcnn": MaskRcnnTrunk,
    "mobilenet": MobileNetTrunk,
}
"""Those that carry the heads. The remaining kind, "vgg16", is a whole network."""


def finds_objects(recipe: Recipe) -> bool:
    """Whether the recipe's network has the heads, or gives regions alone."""
    return recipe.trunk.kind in TRUNKS


def new_network(recipe: Recipe) -> BaseNetwork:
    """With random weights."""
    if finds_objects(recipe):
        return Network(recipe, TRUNKS[recipe.trunk.kind](recipe.trunk))
    return SegNetRegions(recipe)
