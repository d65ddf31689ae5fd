"""The genetic algorithm's passes over whole populations. All chance is drawn by the caller."""

import numpy as np

from .jit import kernel


@kernel
def cross(children: np.ndarray, cuts: np.ndarray) -> None:
    """Swap the genes between two cuts within each pair of neighbouring rows."""
    for pair in range(len(cuts)):
        start, stop = min(cuts[pair, 0], cuts[pair, 1]), max(cuts[pair, 0], cuts[pair, 1])
        first = children[2 * pair, start:stop].view(np.uint8)
        second = children[2 * pair + 1, start:stop].view(np.uint8)
        for gene in range(len(first)):
            first[gene], second[gene] = second[gene], first[gene]


@kernel
def mutate(children: np.ndarray, width: int, waits: np.ndarray, scale: float, start: int) -> int:
    """Flip bits in the first `width` columns, `scale` × an exponential wait apart.

    Bits are counted row by row from `start`. Returns the count at which the waits ran out.
    """
    row, gene = divmod(start, width)
    for wait in waits:
        gene += int(min(wait * scale, len(children) * width))
        while gene >= width:
            row, gene = row + 1, gene - width
        if row >= len(children):
            break
        children[row, gene] = not children[row, gene]
        gene += 1
    return row * width + gene


@kernel
def tally(population: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Add each gene's carriers to `counts`, and return each individual's number of genes."""
    bits = population.view(np.uint8)
    sizes = np.empty(len(bits), np.int64)
    for row in range(len(bits)):
        size = 0
        for gene in range(len(counts)):
            counts[gene] += bits[row, gene]
            size += bits[row, gene]
        sizes[row] = size
    return sizes
