"""What the SDK returns: the network's outputs, lifted to the photo when they are first asked for."""

from salient_sdk.results.building import build_scene
from salient_sdk.results.objects import RankedObject
from salient_sdk.results.ranking import Ranking
from salient_sdk.results.scene import Scene
from salient_sdk.results.segmentation import Context, Segmentation

__all__ = ["Context", "RankedObject", "Ranking", "Scene", "Segmentation", "build_scene"]
