"""What people will look at in an image, and in what order."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from salient_sdk.errors import DeviceError, ImageError, ModelError, SalientError

if TYPE_CHECKING:
    from salient_sdk.default_model import rank_objects, segment_salient
    from salient_sdk.depth import Intrinsics
    from salient_sdk.model import Model
    from salient_sdk.results import Context, RankedObject, Ranking, Scene, Segmentation
    from salient_sdk.video import Tracker

__version__ = "0.1.0"
__all__ = [
    "Context",
    "DeviceError",
    "ImageError",
    "Intrinsics",
    "Model",
    "ModelError",
    "RankedObject",
    "Ranking",
    "SalientError",
    "Scene",
    "Segmentation",
    "Tracker",
    "rank_objects",
    "segment_salient",
]

# Loaded on first use, so that the import and `salient --help` wait for neither OpenCV nor ONNX Runtime.
_MODULES = {
    "rank_objects": "default_model",
    "segment_salient": "default_model",
    "Intrinsics": "depth",
    "Model": "model",
    "Tracker": "video",
} | dict.fromkeys(("Context", "RankedObject", "Ranking", "Scene", "Segmentation"), "results")


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
