"""Video: frames from files, cameras and iterables, objects followed through them, and crops that pan.

The modules that write video need PyAV, and are not imported here.
"""

from salient_sdk.video.reframing import reframe
from salient_sdk.video.sources import VIDEO_SUFFIXES, VideoSource
from salient_sdk.video.streaming import stream
from salient_sdk.video.tracker import SMOOTHING, Tracker

__all__ = ["SMOOTHING", "VIDEO_SUFFIXES", "Tracker", "VideoSource", "reframe", "stream"]
