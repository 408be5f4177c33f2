"""Adapters to other systems. Each needs an extra, so none is imported here."""
