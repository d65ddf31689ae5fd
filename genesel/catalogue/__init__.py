"""Datasets by name: bundled, or downloaded and verified."""

from .datasets import DATASETS, listing, load, open_dataset, open_samples
from .downloads import DOWNLOADS, cached, fetch
