"""Sums over chosen genes for every pair of samples: squared differences, or products.

Values come as `panels` of shape (blocks, genes, TILE), so one gene of TILE samples is one cache
line and a subset is read in place. BLAS would first need it gathered, then packed again.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from .jit import kernel

TILE = 8
CHUNK = 192  # genes at a time: two panels of them stay in the first-level cache
BAND = 32  # panels at a time: a chunk of them stays in the second-level cache
# An update must leave each sum this share of its total over all genes, or cancellation may show.
LEAST_SHARE = 1e-3

intrinsic: Any = extending.intrinsic  # its type hints keep the argument that numba supplies


@intrinsic
def _add_tile(
    typing: Any, out: Any, left: Any, right: Any, genes: Any, sign: Any, products: Any
) -> Any:
    """out[i, j] += sign × Σ term(left[gene, i], right[gene, j]) for i and j below TILE.

    Spelt in LLVM's portable vectors, because numba will not keep a tile of sums in registers.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        out, left, right, genes = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args[:4], arguments, strict=False)
        )
        vector = ir.VectorType(ir.DoubleType(), TILE)
        lanes = ir.Constant(ir.VectorType(ir.IntType(32), TILE), None)
        zero, fused = ir.Constant(vector, None), ("contract",)

        def spread(scalar: Any) -> Any:
            first = builder.insert_element(zero, scalar, cgutils.int32_t(0))
            return builder.shuffle_vector(first, zero, lanes)

        def row_at(array: Any, offset: Any) -> Any:
            return builder.bitcast(builder.gep(array.data, [offset]), vector.as_pointer())

        def accumulate(rows: range, products: bool) -> None:
            with cgutils.for_range(builder, genes.nitems) as loop:
                gene = builder.load(builder.gep(genes.data, [loop.index]))
                offset = builder.mul(gene, gene.type(TILE))
                across = builder.load(row_at(right, offset), align=8)
                for i in rows:
                    one = builder.gep(left.data, [builder.add(offset, gene.type(i))])
                    a, b = spread(builder.load(one)), across
                    if not products:
                        a = b = builder.fsub(a, b)
                    term = builder.fmul(a, b, flags=fused)
                    summed = builder.fadd(builder.load(totals[i]), term, flags=fused)
                    builder.store(summed, totals[i])

        totals = [cgutils.alloca_once_value(builder, zero) for _ in range(TILE)]
        # Without AVX-512 the registers hold only half of the tile at a time.
        height = TILE if "+avx512f" in context.codegen().magic_tuple()[2] else TILE // 2
        with builder.if_else(arguments[5]) as branches:
            for branch, multiply in zip(branches, (True, False), strict=True):
                with branch:
                    for top in range(0, TILE, height):
                        accumulate(range(top, top + height), multiply)
        stride = builder.sdiv(builder.extract_value(out.strides, 0), out.itemsize)
        for i, total in enumerate(totals):
            row = row_at(out, builder.mul(stride, stride.type(i)))
            change = builder.fmul(builder.load(total), spread(arguments[4]))
            builder.store(builder.fadd(builder.load(row, align=8), change), row, align=8)

    return types.void(out, left, right, genes, types.float64, types.boolean), generate


@intrinsic
def _count_bits(typing: Any, word: Any) -> Any:
    return types.int64(word), lambda context, builder, signature, values: builder.ctpop(values[0])


@kernel
def _add_genes(
    out: np.ndarray, panels: np.ndarray, genes: np.ndarray, sign: float, products: bool
) -> None:
    """Update the tiles on and below the diagonal."""
    for start in range(0, len(genes), CHUNK):
        chunk = genes[start : start + CHUNK]
        for first in range(0, len(panels), BAND):
            for i in range(first, len(panels)):
                for j in range(first, min(i + 1, first + BAND)):
                    tile = out[i * TILE :, j * TILE :]
                    _add_tile(tile, panels[i], panels[j], chunk, sign, products)


@kernel
def _mirror(out: np.ndarray) -> None:
    for block in range(len(out) // TILE):
        first = np.uint64(block * TILE)
        for j in range(first):
            for i in range(TILE):
                out[j, first + np.uint64(i)] = out[first + np.uint64(i), j]


@kernel
def _listed(words: np.ndarray, without: np.ndarray, genes: np.ndarray) -> np.ndarray:
    """The positions of the bits set in `words` and not in `without`, as a view of `genes`."""
    count = np.uint64(0)
    for position in range(len(words)):
        word = words[position] & ~without[position]
        while word:
            rest = word & (word - 1)
            genes[count] = 64 * position + _count_bits((word ^ rest) - 1)
            count += np.uint64(1)
            word = rest
    return genes[:count]


@kernel
def subset_sums(panels: np.ndarray, subsets: np.ndarray, products: bool, out: np.ndarray) -> None:
    """A matrix in `out` for each row of `subsets`, which are masks packed into int64 words."""
    genes = np.empty(panels.shape[1], np.int64)
    nothing = np.zeros(subsets.shape[1], np.int64)
    for row in range(len(subsets)):
        out[row].fill(0.0)
        _add_genes(out[row], panels, _listed(subsets[row], nothing, genes), 1.0, products)
        _mirror(out[row])


@kernel
def _nearest(subset: np.ndarray, known: np.ndarray) -> int:
    """The known subset that is fewest changes away, or -1 if starting afresh is less work."""
    best, least = -1, 0
    for word in subset:
        least += _count_bits(word)
    for slot in range(len(known)):
        changes = 0
        for position in range(len(subset)):
            changes += _count_bits(subset[position] ^ known[slot, position])
        if changes < least:
            best, least = slot, changes
    return best


@kernel
def _cancelled(sums: np.ndarray, whole: np.ndarray, products: bool) -> bool:
    low = 0
    for i in range(len(sums)):
        if products:  # the diagonal bounds the rest
            low += sums[i, i] < LEAST_SHARE * whole[i, i]
        else:
            for j in range(len(sums)):
                low += sums[i, j] < LEAST_SHARE * whole[i, j]
    return low > 0


@kernel
def inherited_sums(
    panels: np.ndarray,
    subsets: np.ndarray,
    products: bool,
    whole: np.ndarray,
    known: np.ndarray,
    sums: np.ndarray,
    first: int,
) -> None:
    """As `subset_sums` into `sums[first:]`, starting each from the nearest of the `known`."""
    genes = np.empty(panels.shape[1], np.int64)
    for row in range(len(subsets)):
        subset, slot = subsets[row], first + row
        out = sums[slot]
        parent = _nearest(subset, known)
        if parent >= 0:
            source = sums[parent]
            for i in range(len(out)):
                for j in range(len(out)):
                    out[i, j] = source[i, j]
            _add_genes(out, panels, _listed(subset, known[parent], genes), 1.0, products)
            _add_genes(out, panels, _listed(known[parent], subset, genes), -1.0, products)
            _mirror(out)
        if parent < 0 or _cancelled(out, whole, products):
            subset_sums(panels, subsets[row : row + 1], products, sums[slot : slot + 1])
        for position in range(len(subset)):
            known[slot, position] = subset[position]


@kernel
def extended_sums(
    panels: np.ndarray, base: np.ndarray, genes: np.ndarray, products: bool, out: np.ndarray
) -> None:
    """A matrix in `out` for each gene: `base` plus that gene's terms."""
    values = np.empty(len(base))
    for row in range(len(genes)):
        for i in range(len(base)):
            values[i] = panels[i // TILE, genes[row], i % TILE]
        for i in range(len(base)):
            own = values[i]
            for j in range(len(base)):
                term = own * values[j] if products else (own - values[j]) ** 2
                out[row, i, j] = base[i, j] + term
