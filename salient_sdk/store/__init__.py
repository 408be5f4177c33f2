"""Bundles, the trunks that they build on, and the cache where the two are joined."""

from salient_sdk.store.bundle import PRECISIONS, Bundle, Preset, open_bundle
from salient_sdk.store.cache import home

__all__ = ["PRECISIONS", "Bundle", "Preset", "home", "open_bundle"]
