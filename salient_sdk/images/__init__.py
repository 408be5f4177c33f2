"""Turns whatever holds an image into an upright `Picture`."""

from salient_sdk.images.loading import IMAGE_SUFFIXES, MAX_PIXELS, ImageSource, check_size, load_image
from salient_sdk.images.picture import Picture

__all__ = ["IMAGE_SUFFIXES", "MAX_PIXELS", "ImageSource", "Picture", "check_size", "load_image"]
