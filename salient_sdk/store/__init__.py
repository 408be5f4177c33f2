"""Bundles, the trunks that they build on, and the cache where the two are joined."""

from salient_sdk.store.cache import home

__all__ = ["home"]
