"""Scores of one prediction against its labels. Pure functions on arrays."""
