"""Samples are compared within blocks: batches, cohorts, or a patient's pair of samples."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

DOZEN = 12  # samples from which a file or a block can show its own cut-off


def codes_of(*columns: Any) -> np.ndarray:
    """A code from 0 for each combination of the columns' values. A blank is a value too."""
    codes, *others = (pd.factorize(np.asarray(each), use_na_sentinel=False)[0] for each in columns)
    for own in others:
        codes = pd.factorize(codes * len(codes) + own)[0]
    return codes


def small_ones_merged(blocks: np.ndarray) -> np.ndarray:
    """Codes in which the blocks of under a dozen samples are one.

    So small a block has no level of its own to fit: in a pair, it gives each outcome away.
    """
    return codes_of(np.where(np.bincount(blocks)[blocks] < DOZEN, -1, blocks))


def block_means(values: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """A row for each block code."""
    if not blocks.any():
        return values.mean(axis=0, keepdims=True)
    shares = 1 / np.bincount(blocks)[blocks]
    return csr_array((shares, (blocks, np.arange(len(blocks))))) @ values


def centred_within(values: np.ndarray, blocks: np.ndarray | None) -> np.ndarray:
    """Each column less its mean in the sample's block."""
    if blocks is None or not blocks.any():
        return values - values.mean(axis=0)
    return values - block_means(values, blocks)[blocks]


def effects_within(
    targets: np.ndarray, values: np.ndarray, blocks: np.ndarray | None
) -> np.ndarray:
    """Least-squares slopes of the values on the targets within blocks: a row for each target."""
    return np.linalg.pinv(centred_within(targets, blocks), 1e-8) @ values
