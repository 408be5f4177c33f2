"""Video: frames from files, cameras and iterables, and objects followed from one frame to the next."""

from salient_sdk.video.sources import VIDEO_SUFFIXES, VideoSource
from salient_sdk.video.streaming import stream
from salient_sdk.video.tracker import SMOOTHING, Tracker

__all__ = ["SMOOTHING", "VIDEO_SUFFIXES", "Tracker", "VideoSource", "stream"]
