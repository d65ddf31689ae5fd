"""Gini trees for many subsets of genes, grown only along the paths of held-out samples.

How well a gene splits a node depends on the node's samples and not on the subset. So a node keeps
a ranking of its best splits, and a subset takes the first whose gene it has. The cache only saves
time: no answer depends on what it holds.

A split's purity is the sum over both sides of (sum of squared class weights) / (side's weight).
Maximising it minimises the Gini impurity.
"""

from typing import Any, NamedTuple

import numpy as np

from .jit import kernel

RANKED = 16  # splits kept for a node; one more slot is for a subset that has none of their genes
SPARSE = 8  # a subset with under 1/8 of the genes would too often miss the ranking

# A link is a node's number, UNKNOWN, or ~class for a pure leaf.
UNKNOWN = 0
UNSPLITTABLE = -1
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
        ("scanned", "i4"),  # the ranking covers this many genes of the node's order
    ]
)


class Genes(NamedTuple):
    values: np.ndarray  # genes × samples
    ascending: np.ndarray  # genes × samples: 2 × sample, plus 1 if the next value is larger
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
    weights: np.ndarray
    totals: np.ndarray  # weight by class
    left: np.ndarray  # scratch, by class


@kernel
def mix(seed: np.uint64) -> np.uint64:
    """The output function of SplitMix64."""
    seed = (seed ^ (seed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    seed = (seed ^ (seed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return seed ^ (seed >> np.uint64(31))


@kernel
def gene_order(seed: np.uint64, n_shuffles: int, n_genes: int) -> tuple[int, int]:
    """A node meets the genes in the order shuffles[row, start : start + n_genes]."""
    return int(np.int64(seed >> np.uint64(48)) % n_shuffles), int(
        np.int64(np.uint32(seed)) % n_genes
    )


@kernel
def _enter(
    genes: Genes,
    trees: Trees,
    tree: int,
    sample: int,
    cache: Cache,
    path: np.ndarray,
    depth: int,
    here: Samples,
) -> None:
    """Set `here` to the tree's samples that took the same first `depth` turns as `sample`."""
    weights, totals = here.weights, here.totals
    for i in range(len(weights)):
        weights[i] = trees.weights[tree, i]
    for node in path[:depth]:
        split = cache.splits[node, cache.nodes[node].slot]
        gene, threshold = split.gene, split.threshold
        side = genes.values[gene, sample] > threshold
        for i in range(len(weights)):
            weights[i] *= (genes.values[gene, i] > threshold) == side
    totals[:] = 0
    for i in range(len(weights)):
        totals[here.y[i]] += weights[i]


@kernel
def _link(cache: Cache, tree: int, seed: np.uint64, here: Samples) -> int:
    """The leaf or node for the samples `here`. Splits that part them alike share one."""
    weight = squares = 0.0
    n_classes = largest = 0
    for code, total in enumerate(here.totals):
        weight += total
        squares += total * total
        n_classes += total > 0
        if total > here.totals[largest]:
            largest = code
    if n_classes == 1:
        return ~largest

    key = mix(seed + np.uint64(tree))
    for i in range(len(here.weights)):
        key += mix(np.uint64(i + 1)) * np.uint64(here.weights[i] > 0)
    bucket = np.int64(key >> np.uint64(1)) % len(cache.table)
    while cache.table[bucket] != UNKNOWN:
        if cache.nodes[cache.table[bucket]].key == key:
            return cache.table[bucket]
        bucket = (bucket + 1) % len(cache.table)

    cache.counters[0] += 1
    number = cache.table[bucket] = cache.counters[0]
    node = cache.nodes[number]
    node.key, node.seed, node.visit, node.scanned = key, seed, 0, 0
    # With up to three classes, nothing beats setting the largest apart.
    most, rest = here.totals[largest], weight - here.totals[largest]
    node.ceiling = (most * rest + squares - most * most) / rest if n_classes <= 3 else weight
    for slot in range(RANKED):
        cache.splits[number, slot].purity = 0
    return number


@kernel(inline="always")
def _best_cut(
    ascending: np.ndarray,
    gene: int,
    y: np.ndarray,
    weights: np.ndarray,
    totals: np.ndarray,
    left: np.ndarray,
    bar: float,
) -> tuple[float, int]:
    """The purity of a gene's best cut and the rank before it, if that is above `bar`; else −1."""
    weight = right_squares = left_weight = left_squares = 0.0
    for code in range(len(totals)):
        weight += totals[code]
        right_squares += totals[code] ** 2
        left[code] = 0
    cut = -1
    for rank in range(ascending.shape[1] - 1):
        entry = ascending[gene, rank]
        sample = entry >> np.uint32(1)
        code, moved = y[sample], weights[sample]
        step = moved * (2 * left[code] + moved)
        left[code] += moved
        left_weight += moved
        left_squares += step
        right_squares += step - 2 * moved * totals[code]
        # One division of whole numbers, so that equal purities are equal floats.
        above = left_squares * (weight - left_weight) + right_squares * left_weight
        below = left_weight * (weight - left_weight)
        if above > bar * below and entry & 1 and above / below > bar:
            bar, cut = above / below, rank
        if left_weight * (left_weight - weight + bar) > left_squares:
            break  # the left side alone is too impure, and more samples cannot mend it
    return bar, cut


@kernel
def _set_split(
    split: Any, genes: Genes, gene: int, place: int, purity: float, cut: int, weights: np.ndarray
) -> None:
    """The threshold lies midway between the node's own values on either side of the cut."""
    below, above = cut, cut + 1
    while weights[genes.ascending[gene, below] >> 1] == 0:
        below -= 1
    while weights[genes.ascending[gene, above] >> 1] == 0:
        above += 1
    low = genes.values[gene, genes.ascending[gene, below] >> 1]
    high = genes.values[gene, genes.ascending[gene, above] >> 1]
    split.threshold = low / 2 + high / 2 if low / 2 + high / 2 < high else low
    split.purity, split.gene, split.place = purity, gene, place
    split.links[0] = split.links[1] = UNKNOWN


@kernel
def _extend_ranking(
    genes: Genes, node: Any, ranking: np.ndarray, mask: np.ndarray, limit: int, here: Samples
) -> None:
    """Scan the node's order up to `limit`, or until a gene of the mask cannot be bettered."""
    row, start = gene_order(node.seed, len(genes.shuffles), len(mask))
    ascending, (y, weights, totals, left) = genes.ascending, here
    for place in range(node.scanned, limit):
        node.scanned = place + 1
        gene = genes.shuffles[row, start + place]
        slot = RANKED - 1
        purity, cut = _best_cut(ascending, gene, y, weights, totals, left, ranking[slot].purity)
        if cut >= 0:
            while slot > 0 and purity > ranking[slot - 1].purity:
                ranking[slot] = ranking[slot - 1]
                slot -= 1
            _set_split(ranking[slot], genes, gene, place, purity, cut, weights)
            if purity >= node.ceiling and mask[gene]:
                return


@kernel
def _search(
    genes: Genes, node: Any, split: Any, columns: np.ndarray, draws: int, here: Samples
) -> int:
    """Try the subset's own genes, going past `draws` only while none has split the node."""
    n_genes = len(genes.values)
    row, start = gene_order(node.seed, len(genes.shuffles), n_genes)
    places = np.empty(len(columns), dtype=np.int64)
    for i, gene in enumerate(columns):
        place = genes.places[row, gene] - start
        places[i] = place + n_genes * (place < 0)
    places.sort()
    ascending, (y, weights, totals, left) = genes.ascending, here
    best = 0.0
    for tried, place in enumerate(places):
        if best >= node.ceiling or (best > 0 and tried >= draws):
            break
        gene = genes.shuffles[row, start + place]
        best, cut = _best_cut(ascending, gene, y, weights, totals, left, best)
        if cut >= 0:
            _set_split(split, genes, gene, place, best, cut, weights)
    return RANKED if best > 0 else UNSPLITTABLE


@kernel(inline="always")
def _limit(
    shuffles: np.ndarray, seed: np.uint64, masks: np.ndarray, subset: int, draws: int
) -> int:
    """How far along a node's order the subset's first `draws` genes reach."""
    row, start = gene_order(seed, len(shuffles), masks.shape[1])
    place = start
    while draws > 0:
        draws -= masks[subset, shuffles[row, place]]
        place += 1
    return place - start


@kernel(inline="always")
def _first_ranked(
    splits: np.ndarray, number: int, masks: np.ndarray, subset: int, limit: int
) -> int:
    for slot in range(RANKED):
        split = splits[number, slot]
        if split.purity > 0 and split.place < limit and masks[subset, split.gene]:
            return slot
    return UNSPLITTABLE


@kernel
def _members(masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each subset's columns at the start of a row, and how many there are."""
    members = np.empty(masks.shape, dtype=np.int32)
    sizes = np.empty(len(masks), dtype=np.int64)
    for subset in range(len(masks)):
        size = 0
        for gene in range(masks.shape[1]):
            members[subset, size] = gene
            size += masks[subset, gene]
        sizes[subset] = size
    return members, sizes


@kernel
def vote(
    genes: Genes,
    trees: Trees,
    cache: Cache,
    y: np.ndarray,
    masks: np.ndarray,
    root_of_genes: bool,
    majority: float,
    votes: np.ndarray,
) -> None:
    """Add the trees' votes to `votes`, of shape (subsets, samples, classes).

    A node splits on the best of the subset's m genes or, with `root_of_genes`, of the first √m
    that it meets. Voting on a sample stops once a class has more than `majority`.
    """
    n_subsets, n_samples, n_classes = votes.shape
    n_genes = masks.shape[1]
    nodes, splits, table, roots, counters = cache
    values, shuffles = genes.values, genes.shuffles
    here = Samples(y, np.empty(n_samples), np.empty(n_classes), np.empty(n_classes))
    path = np.empty(n_samples, dtype=np.int64)
    decided = np.zeros((n_subsets, n_samples), dtype=np.bool_)
    members, sizes = _members(masks)

    for tree in range(len(roots)):
        for subset in range(n_subsets):
            if counters[0] + n_samples >= len(nodes):  # no room for a whole tree: start afresh
                table[:] = UNKNOWN
                roots[:] = UNKNOWN
                counters[0] = 0
            counters[1] += 1
            size = sizes[subset]
            draws = int(np.sqrt(size)) if root_of_genes else size
            for held in range(trees.starts[tree], trees.starts[tree + 1]):
                sample = trees.held_out[held]
                if decided[subset, sample]:
                    continue
                depth = np.int64(0)
                if roots[tree] == UNKNOWN:
                    _enter(genes, trees, tree, sample, cache, path, depth, here)
                    roots[tree] = _link(cache, tree, trees.seeds[tree], here)
                link = roots[tree]
                while link > 0:
                    node = nodes[link]
                    if node.visit != counters[1]:
                        node.visit, slot = counters[1], UNSPLITTABLE
                        if size * SPARSE >= n_genes:
                            limit = n_genes
                            if draws < size:
                                limit = _limit(shuffles, node.seed, masks, subset, draws)
                            slot = _first_ranked(splits, link, masks, subset, limit)
                            if node.scanned < limit and (
                                slot < 0 or splits[link, slot].purity < node.ceiling
                            ):
                                _enter(genes, trees, tree, sample, cache, path, depth, here)
                                _extend_ranking(
                                    genes, node, splits[link], masks[subset], limit, here
                                )
                                slot = _first_ranked(splits, link, masks, subset, limit)
                        if slot < 0:
                            _enter(genes, trees, tree, sample, cache, path, depth, here)
                            slot = _search(
                                genes,
                                node,
                                splits[link, RANKED],
                                members[subset, :size],
                                draws,
                                here,
                            )
                        node.slot = slot
                    if node.slot == UNSPLITTABLE:
                        break
                    split = splits[link, node.slot]
                    side = np.int64(values[split.gene, sample] > split.threshold)
                    path[depth] = link
                    depth += 1
                    if split.links[side] == UNKNOWN:
                        _enter(genes, trees, tree, sample, cache, path, depth, here)
                        split.links[side] = _link(
                            cache, tree, mix(node.seed + np.uint64(1 + side)), here
                        )
                    link = split.links[side]
                if link < 0:
                    votes[subset, sample, ~link] += 1
                    decided[subset, sample] = votes[subset, sample, ~link] > majority
                else:
                    _enter(genes, trees, tree, sample, cache, path, depth, here)
                    for code in range(n_classes):
                        votes[subset, sample, code] += here.totals[code] / here.totals.sum()
