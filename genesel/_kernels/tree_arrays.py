"""The arrays that the tree kernels work on."""

from typing import NamedTuple

import numpy as np

# A link is a node's number, 0 while unknown, or ~class for a pure leaf.
SPLIT = np.dtype(
    [("purity", "f8"), ("threshold", "f8"), ("gene", "i4"), ("place", "i4"), ("links", "i4", 2)]
)
NODE = np.dtype(
    [
        ("key", "u8"),  # a hash of the tree, the seed and the samples
        ("seed", "u8"),
        ("ceiling", "f8"),  # no split can be purer
        ("visit", "i8"),  # the last (tree, subset) pair to come here
        ("slot", "i4"),  # the split which that pair took
        ("middle", "i4"),  # where that split parts `Samples.members`; 0 until it has done so
        ("scanned", "i4"),  # the ranking covers this many genes of the node's order
    ]
)


class Genes(NamedTuple):
    values: np.ndarray  # genes × samples
    ascending: np.ndarray  # genes × samples: 2 × sample, plus 1 if the next value is larger
    ranks: np.ndarray  # genes × samples: each sample's place in `ascending`
    shuffles: np.ndarray  # a few permutations of the genes, each written twice over
    places: np.ndarray  # their inverses


class Trees(NamedTuple):
    weights: np.ndarray  # trees × samples: how often each sample was drawn
    seeds: np.ndarray
    starts: np.ndarray  # tree t votes on held_out[starts[t] : starts[t + 1]]
    held_out: np.ndarray


class Cache(NamedTuple):
    nodes: np.ndarray
    splits: np.ndarray  # nodes × (RANKED + 1)
    table: np.ndarray  # node numbers by key, openly addressed
    roots: np.ndarray  # a link for each tree
    counters: np.ndarray  # nodes in use, visits made


class Samples(NamedTuple):
    """The training samples in the node at hand."""

    y: np.ndarray
    members: np.ndarray  # the tree's samples, arranged so that each node's are a run
    span: np.ndarray  # the start and end of this node's run, and the end of the root's
    weights: np.ndarray  # by sample; 0 outside the node, unless it is small
    totals: np.ndarray  # weight by class
    left: np.ndarray  # scratch, by class
    ascending: np.ndarray  # scratch: one row like those of `Genes.ascending`
    bits: np.ndarray  # scratch, by rank
    path: np.ndarray  # the nodes above this one
