"""ReliefF's loops over pairs of samples."""

import numpy as np

from .jit import kernel


@kernel
def load_scaled(
    X: np.ndarray, low: np.ndarray, scale: np.ndarray, first: int, start: int, block: np.ndarray
) -> None:
    """Fill a block with (X − low) × scale from a row and a gene on; with 0 past X's edges."""
    genes = slice(start, start + block.shape[1])
    low, scale, n_rows = low[genes], scale[genes], min(len(block), len(X) - first)
    block[n_rows:] = block[:, len(scale) :] = 0
    for i in range(n_rows):
        row, out = X[first + i][genes], block[i]
        for gene in range(len(scale)):
            out[gene] = (row[gene] - low[gene]) * scale[gene]


@kernel(fastmath={"reassoc"})
def add_manhattan(a: np.ndarray, b: np.ndarray, upper: bool, distances: np.ndarray) -> None:
    """Add sum |a[i] − b[j]| to distances[i, j]; with `upper`, at least wherever i < j.

    Rows come in multiples of four: two are met with four at a time, to load each value less often.
    """
    for i in range(0, len(a), 2):
        for j in range(i - i % 4 if upper else 0, len(b), 4):
            s0 = s1 = s2 = s3 = t0 = t1 = t2 = t3 = a.dtype.type(0)
            for gene in range(a.shape[1]):
                s, t = a[i, gene], a[i + 1, gene]
                b0, b1, b2, b3 = b[j, gene], b[j + 1, gene], b[j + 2, gene], b[j + 3, gene]
                s0 += abs(s - b0)
                s1 += abs(s - b1)
                s2 += abs(s - b2)
                s3 += abs(s - b3)
                t0 += abs(t - b0)
                t1 += abs(t - b1)
                t2 += abs(t - b2)
                t3 += abs(t - b3)
            for offset, total in enumerate((s0, s1, s2, s3)):
                distances[i, j + offset] += total
            for offset, total in enumerate((t0, t1, t2, t3)):
                distances[i + 1, j + offset] += total


@kernel
def keep_nearest(
    distances: np.ndarray,
    first_row: int,
    first_column: int,
    codes: np.ndarray,
    nearest: np.ndarray,
    how_near: np.ndarray,
) -> None:
    """Offer each pair i < j of a tile to both samples' sorted lists, one for each class.

    Of equally near samples, the one offered first stays ahead.
    """
    for i in range(first_row, min(first_row + distances.shape[0], len(codes))):
        for j in range(
            max(i + 1, first_column), min(first_column + distances.shape[1], len(codes))
        ):
            distance = distances[i - first_row, j - first_column]
            for sample, other in ((i, j), (j, i)):
                code, place = codes[other], nearest.shape[2] - 1
                if distance >= how_near[sample, code, place]:
                    continue
                while place > 0 and distance < how_near[sample, code, place - 1]:
                    how_near[sample, code, place] = how_near[sample, code, place - 1]
                    nearest[sample, code, place] = nearest[sample, code, place - 1]
                    place -= 1
                how_near[sample, code, place] = distance
                nearest[sample, code, place] = other


@kernel
def add_differences(
    X: np.ndarray, nearest: np.ndarray, weights: np.ndarray, total: np.ndarray
) -> None:
    """Add to each gene's total the sum of weights[i, c] × |X[i] − X[j]| over j in nearest[i, c].

    A sample stands in for the neighbours that it lacks, and adds nothing.
    """
    for i, code, place in np.ndindex(nearest.shape):
        own, other, weight = X[i], X[nearest[i, code, place]], weights[i, code]
        for gene in range(len(total)):
            total[gene] += weight * abs(own[gene] - other[gene])
