"""Readers that turn data sets of several layouts into `Sample` records."""

from salient_export.data.errors import DataError
from salient_export.data.layouts import UNDIVIDED, find_datasets, list_splits, read_dataset
from salient_export.data.sample import Annotation, Fixations, Sample

__all__ = [
    "UNDIVIDED",
    "Annotation",
    "DataError",
    "Fixations",
    "Sample",
    "find_datasets",
    "list_splits",
    "read_dataset",
]
