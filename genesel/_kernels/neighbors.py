"""Nearest-neighbour votes from squared distances.

A neighbour is one integer: the bits of its distance, rounded, with its index in the lowest places.
Integers order as the distances do, ties go to the earlier sample, and minima vectorise.
"""

import numpy as np

from .jit import kernel

INDEX = 2**20 - 1  # leaves 32 bits of the mantissa: between nine and ten digits
NOBODY = 2**63 - 1


@kernel
def rank_neighbors(
    distances: np.ndarray, folds: np.ndarray, query_folds: np.ndarray, nearest: np.ndarray
) -> None:
    """Fill `nearest` (ranks, queries) from `distances` (samples, queries), across folds only."""
    bits = distances.view(np.int64)
    n_ranks, n_queries = nearest.shape
    nearest.fill(NOBODY)
    keys = np.empty(n_queries, np.int64)
    for sample in range(len(folds)):
        fold = folds[sample]
        for query in range(n_queries):
            key = (bits[sample, query] + INDEX // 2) & ~INDEX | sample
            keys[query] = NOBODY if query_folds[query] == fold else key
        for rank in range(n_ranks):
            for query in range(n_queries):
                held, key = nearest[rank, query], keys[query]
                nearest[rank, query] = min(held, key)
                keys[query] = max(held, key)


@kernel
def _vote(nearest: np.ndarray, y: np.ndarray, votes: np.ndarray, winners: np.ndarray) -> None:
    """winners[k - 1] is the commonest class of the k nearest; the first class on a tie."""
    votes.fill(0)
    for query in range(len(y)):
        lead = 0  # votes above, and the class counted down below, so that one maximum decides
        for rank in range(len(nearest)):
            if nearest[rank, query] != NOBODY:
                code = np.uint64(y[nearest[rank, query] & INDEX])
                votes[query, code] += INDEX + 1
                lead = max(lead, votes[query, code] + INDEX - np.int64(code))
            winners[rank, query] = INDEX - (lead & INDEX)


@kernel
def held_out_votes(
    distances: np.ndarray, y: np.ndarray, folds: np.ndarray, choices: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each matrix, the predictions of the most accurate k among `choices`, and that k."""
    padded_folds = np.zeros(distances.shape[2], np.int64)
    n_classes = 0
    for sample in range(len(y)):
        padded_folds[sample] = folds[sample]
        n_classes = max(n_classes, y[sample] + 1)
    nearest = np.empty((choices[-1], len(padded_folds)), np.int64)
    winners = np.empty((choices[-1], len(y)), np.int64)
    votes = np.empty((len(y), n_classes), np.int64)
    predicted = np.empty((len(distances), len(y)), np.int64)
    chosen = np.empty(len(distances), np.int64)
    for row in range(len(distances)):
        rank_neighbors(distances[row], folds, padded_folds, nearest)
        _vote(nearest, y, votes, winners)
        most = -1
        for k in choices:
            right = 0
            for sample in range(len(y)):
                right += winners[k - 1, sample] == y[sample]
            if right > most:
                most, chosen[row] = right, k
        for sample in range(len(y)):
            predicted[row, sample] = winners[chosen[row] - 1, sample]
    return predicted, chosen
