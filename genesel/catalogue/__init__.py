"""Datasets by name: bundled, or downloaded and verified."""

from .datasets import DATASETS, Entry, listing, load, open_dataset
from .downloads import DOWNLOADS, cached, fetch

__all__ = ["DATASETS", "DOWNLOADS", "Entry", "cached", "fetch", "listing", "load", "open_dataset"]
