"""Turns whatever holds an image into an upright `Picture`."""

from salient_sdk.images.loading import IMAGE_SUFFIXES, MAX_PIXELS, ImageSource, load_image
from salient_sdk.images.picture import Picture

__all__ = ["IMAGE_SUFFIXES", "MAX_PIXELS", "ImageSource", "Picture", "load_image"]
