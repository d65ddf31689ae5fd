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

intrinsic: Any = extending.intrinsic  # its type hints keep the argument that numba supplies


@intrinsic
def _add_tile(typing: Any, out: Any, left: Any, right: Any, genes: Any, products: Any) -> Any:
    """out[i, j] += Σ term(left[gene, i], right[gene, j]) for i and j below TILE.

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
        with builder.if_else(arguments[4]) as branches:
            for branch, multiply in zip(branches, (True, False), strict=True):
                with branch:
                    for top in range(0, TILE, height):
                        accumulate(range(top, top + height), multiply)
        stride = builder.sdiv(builder.extract_value(out.strides, 0), out.itemsize)
        for i, total in enumerate(totals):
            row = row_at(out, builder.mul(stride, stride.type(i)))
            builder.store(
                builder.fadd(builder.load(row, align=8), builder.load(total)), row, align=8
            )

    return types.void(out, left, right, genes, types.boolean), generate


@kernel
def _add_genes(out: np.ndarray, panels: np.ndarray, genes: np.ndarray, products: bool) -> None:
    """Update the tiles on and below the diagonal."""
    for start in range(0, len(genes), CHUNK):
        chunk = genes[start : start + CHUNK]
        for first in range(0, len(panels), BAND):
            for i in range(first, len(panels)):
                for j in range(first, min(i + 1, first + BAND)):
                    tile = out[i * TILE :, j * TILE :]
                    _add_tile(tile, panels[i], panels[j], chunk, products)


@kernel
def _mirror(out: np.ndarray) -> None:
    for block in range(len(out) // TILE):
        first = np.uint64(block * TILE)
        for j in range(first):
            for i in range(TILE):
                out[j, first + np.uint64(i)] = out[first + np.uint64(i), j]


@kernel
def subset_sums(
    panels: np.ndarray, genes: np.ndarray, starts: np.ndarray, products: bool, out: np.ndarray
) -> None:
    """Add the terms of genes[starts[s] : starts[s + 1]] to each matrix out[s]."""
    for s, sums in enumerate(out):
        _add_genes(sums, panels, genes[starts[s] : starts[s + 1]], products)
        _mirror(sums)
