"""Moved to `salient_sdk.images.geometry`."""

from salient_sdk.images.geometry import Box, Size, overlap, slices

__all__ = ["Box", "Size", "overlap", "slices"]
