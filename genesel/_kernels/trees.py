"""Gini trees for many subsets of genes, grown only along the paths of held-out samples.

How well a gene splits a node depends on the node's samples and not on the subset. So a node keeps
a ranking of its best splits, and a subset takes the first whose gene it has. The cache only saves
time: no answer depends on what it holds.

A split's purity is the sum over both sides of (sum of squared class weights) / (side's weight).
Maximising it minimises the Gini impurity.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from .jit import kernel, step

RANKED = 16  # splits kept for a node; one more slot is for a subset that has none of their genes
SPARSE = 8  # a subset with under 1/8 of the genes would too often miss the ranking
SMALL = 4  # a node with under 1/4 of the samples sorts its own, in place of passing over all

UNKNOWN = 0  # a link not followed yet
UNSPLITTABLE = -1  # in place of a slot: none of the subset's genes parts the node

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
    members: np.ndarray  # the node's samples lead it
    reach: np.ndarray  # how many those are, or 0 before the root; and the node's depth
    weights: np.ndarray  # by sample; 0 outside the node, unless it is small
    totals: np.ndarray  # weight by class
    left: np.ndarray  # scratch, by class
    ascending: np.ndarray  # scratch: one row like those of `Genes.ascending`
    bits: np.ndarray  # scratch, by rank


@kernel
def mix(seed: np.uint64) -> np.uint64:
    """The output function of SplitMix64."""
    seed = (seed ^ (seed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    seed = (seed ^ (seed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return seed ^ (seed >> np.uint64(31))


@kernel
def gene_order(seed: np.uint64, n_shuffles: int, n_genes: int) -> tuple[int, int]:
    """A node meets the genes in the order shuffles[row, start : start + n_genes]."""
    row, start = np.int64(seed >> np.uint64(48)), np.int64(np.uint32(seed))
    return int(row % n_shuffles), int(start % n_genes)


@step
def _enter(genes: Genes, drawn: np.ndarray, sample: int, path: np.ndarray, here: Samples) -> None:
    """Narrow `here` to the drawn samples that follow `sample` to the end of a path of splits."""
    members, size = here.members, here.reach[0]
    if not size:
        for i in range(len(drawn)):
            members[size] = i
            size += np.uint64(drawn[i] > 0)
    for split in path[here.reach[1] :]:
        values, above, size = genes.values[split.gene], members[:size], np.uint64(0)
        side = values[sample] > split.threshold
        for member in above:
            members[size] = member
            size += np.uint64((values[member] > split.threshold) == side)
    here.reach[0], here.reach[1] = size, len(path)
    if size * SMALL >= len(drawn):
        here.weights[:] = 0
    here.totals[:] = 0
    for member in members[:size]:
        here.weights[member] = drawn[member]
        here.totals[here.y[member]] += drawn[member]


@step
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
    for member in here.members[: here.reach[0]]:
        key += mix(np.uint64(member + 1))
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
def _sort_members(genes: Genes, gene: int, here: Samples) -> None:
    """Put a small node's samples in `here.ascending`, by setting a bit at each one's rank."""
    for i in range(here.reach[0]):
        rank = genes.ranks[gene, here.members[i]]
        here.bits[rank >> np.uint32(6)] |= np.uint64(1) << np.uint64(rank & 63)
    count, previous = 0, np.inf  # the first sample has no earlier entry to mark
    for word in range(len(here.bits)):
        bits, here.bits[word] = here.bits[word], 0
        while bits:
            place = 64 * word + np.int64(trailing_zeros(bits))  # type: ignore[call-arg]
            sample = genes.ascending[gene, place] >> np.uint32(1)
            here.ascending[0, count - 1] += genes.values[gene, sample] > previous
            here.ascending[0, count] = 2 * sample
            count, previous = count + 1, genes.values[gene, sample]
            bits &= bits - np.uint64(1)


@kernel(inline="always")
def _best_cut(
    ascending: np.ndarray, row: int, size: int, here: Samples, bar: float
) -> tuple[float, int]:
    """The purity of a row's best cut and the rank before it, if that is above `bar`; else −1."""
    y, weights, totals, left = here.y, here.weights, here.totals, here.left
    weight = right_squares = left_weight = left_squares = 0.0
    for code in range(len(totals)):
        weight += totals[code]
        right_squares += totals[code] ** 2
        left[code] = 0
    cut = -1
    for rank in range(size - 1):
        entry = ascending[row, rank]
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


@step
def _threshold(values: np.ndarray, ascending: np.ndarray, cut: int, weights: np.ndarray) -> float:
    """Midway between the node's own values on either side of a cut."""
    below, above = cut, cut + 1
    while weights[ascending[below] >> 1] == 0:
        below -= 1
    while weights[ascending[above] >> 1] == 0:
        above += 1
    low, high = values[ascending[below] >> 1], values[ascending[above] >> 1]
    return low / 2 + high / 2 if low / 2 + high / 2 < high else low


@step
def _rank(
    genes: Genes,
    node: Any,
    ranking: np.ndarray,
    places: np.ndarray,
    draws: int,
    mask: np.ndarray,
    here: Samples,
) -> int:
    """Enter the genes at some places of a node's order into a ranking; return how many were tried.

    It ends at a gene of the mask that cannot be bettered, or once `draws` were tried and one of
    them splits the node.
    """
    shuffle, start = gene_order(node.seed, len(genes.shuffles), len(mask))
    size: Any = np.int64(here.reach[0])
    small = size * SMALL < len(here.y)
    ascending, size = (here.ascending, size) if small else (genes.ascending, len(here.y))
    for tried, place in enumerate(places):
        if tried >= draws and ranking[0].purity > 0:
            return tried
        gene = genes.shuffles[shuffle, start + place]
        if small:
            _sort_members(genes, gene, here)
        row, slot = 0 if small else np.int64(gene), len(ranking) - 1
        purity, cut = _best_cut(ascending, row, size, here, ranking[slot].purity)
        if cut >= 0:
            while slot > 0 and purity > ranking[slot - 1].purity:
                ranking[slot] = ranking[slot - 1]
                slot -= 1
            split = ranking[slot]
            split.purity, split.gene, split.place = purity, gene, place
            split.threshold = _threshold(genes.values[gene], ascending[row], cut, here.weights)
            split.links[0] = split.links[1] = UNKNOWN
            if purity >= node.ceiling and mask[gene]:
                return tried + 1
    return len(places)


@kernel
def _places(genes: Genes, seed: np.uint64, columns: np.ndarray) -> np.ndarray:
    """Where some genes stand in a node's order, first to last."""
    shuffle, start = gene_order(seed, len(genes.shuffles), len(genes.values))
    places = np.empty(len(columns), dtype=np.int64)
    for i, gene in enumerate(columns):
        place = genes.places[shuffle, gene] - start
        places[i] = place + len(genes.values) * (place < 0)
    places.sort()
    return places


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
def vote(
    genes: Genes, trees: Trees, cache: Cache, here: Samples, subsets: tuple, root_of_genes: bool
) -> np.ndarray:
    """The trees' votes, of shape (subsets, samples, classes).

    `subsets` holds their masks, their columns end to end, and where each one's columns start.
    A node splits on the best of the subset's m genes or, with `root_of_genes`, of the first √m
    that it meets. Voting on a sample stops once a class has the majority.
    """
    masks, columns, starts = subsets
    (n_subsets, n_genes), n_samples, n_classes = masks.shape, len(here.y), len(here.totals)
    votes = np.zeros((n_subsets, n_samples, n_classes))
    majority = len(trees.held_out) / n_samples / 2  # every sample gets as many votes
    nodes, splits, table, roots, counters = cache
    values, shuffles = genes.values, genes.shuffles
    every_place, path = np.arange(n_genes), np.empty(n_samples, dtype=SPLIT)
    decided = np.zeros((n_subsets, n_samples), dtype=np.bool_)

    for tree, drawn in enumerate(trees.weights):
        for subset in range(n_subsets):
            if counters[0] + n_samples >= len(nodes):  # no room for a whole tree: start afresh
                table[:] = UNKNOWN
                roots[:] = UNKNOWN
                counters[0] = 0
            counters[1] += 1
            size = starts[subset + 1] - starts[subset]
            draws = int(np.sqrt(size)) if root_of_genes else size
            for held in range(trees.starts[tree], trees.starts[tree + 1]):
                sample = trees.held_out[held]
                if decided[subset, sample]:
                    continue
                depth = here.reach[0] = here.reach[1] = np.int64(0)
                if roots[tree] == UNKNOWN:
                    _enter(genes, drawn, sample, path[:depth], here)
                    roots[tree] = _link(cache, tree, trees.seeds[tree], here)
                link = roots[tree]
                while link > 0:
                    node = nodes[link]
                    if node.visit != counters[1]:  # the split is not chosen yet
                        node.visit, slot = counters[1], UNSPLITTABLE
                        if size * SPARSE >= n_genes:
                            limit = n_genes
                            if draws < size:
                                limit = _limit(shuffles, node.seed, masks, subset, draws)
                            slot = _first_ranked(splits, link, masks, subset, limit)
                            unbeatable = slot >= 0 and splits[link, slot].purity >= node.ceiling
                            if node.scanned < limit and not unbeatable:
                                _enter(genes, drawn, sample, path[:depth], here)
                                ranking = splits[link, :RANKED]
                                places = every_place[node.scanned : limit]
                                node.scanned += _rank(
                                    genes, node, ranking, places, limit, masks[subset], here
                                )
                                slot = _first_ranked(splits, link, masks, subset, limit)
                        if slot < 0:  # rank the subset's own genes, in the spare slot
                            _enter(genes, drawn, sample, path[:depth], here)
                            ranking = splits[link, RANKED:]
                            ranking[0].purity = 0
                            places = _places(genes, node.seed, columns[starts[subset] :][:size])
                            _rank(genes, node, ranking, places, draws, masks[subset], here)
                            slot = RANKED if ranking[0].purity > 0 else UNSPLITTABLE
                        node.slot = slot
                    if node.slot == UNSPLITTABLE:
                        break
                    split = splits[link, node.slot]
                    side = np.int64(values[split.gene, sample] > split.threshold)
                    path[depth] = split
                    depth += 1
                    if split.links[side] == UNKNOWN:
                        _enter(genes, drawn, sample, path[:depth], here)
                        seed = mix(node.seed + np.uint64(1 + side))
                        split.links[side] = _link(cache, tree, seed, here)
                    link = split.links[side]
                if link < 0:
                    votes[subset, sample, ~link] += 1
                    decided[subset, sample] = votes[subset, sample, ~link] > majority
                else:
                    _enter(genes, drawn, sample, path[:depth], here)
                    for code in range(n_classes):
                        votes[subset, sample, code] += here.totals[code] / here.totals.sum()
    return votes
