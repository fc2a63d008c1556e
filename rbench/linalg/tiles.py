"""The inner loops of a matrix product, whose sums stay in registers (Goto and van de Geijn 2008).

Each height of tile needs loops of its own, so the loops are generated. Every sum runs in order along the depth.
The result therefore does not depend on the size of a tile, which depends on the processor.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from rbench.compiled import has_avx512
from rbench.linalg.lanes import (
    Lanes,
    emit_fma,
    emit_load,
    emit_prefetch,
    emit_stores,
    intrinsic,
    lanes_of,
)

TILE_HEIGHT = 6  # at two of the processor's registers a row, this leaves four of AVX2's sixteen
TILES_AHEAD = 4  # how far along a row of X the entries are fetched into the cache


@intrinsic
def multiply_tiles(typing: Any, A: Any, X: Any, out: Any, starts: Any, sizes: Any, adding: Any) -> Any:
    """Compute the terms that a block of X gives to some rows of `products.multiply(A, X, out)`.

    `starts` has the flat index in each matrix at which the block begins. `sizes` has its numbers of rows of A (at
    most `TILE_HEIGHT`), of batches, of rows in a batch, and of columns. With `adding`, the terms are added to `out`.
    """
    if not lanes_of(A) == lanes_of(X) == lanes_of(out):
        raise TypeError("The matrices must be of one type.")
    lanes = lanes_of(X, 2 if has_avx512() else 1)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        left, right, product = (context.make_array(X)(context, builder, array) for array in args[:3])
        height, *block = cgutils.unpack_tuple(builder, args[4])
        arguments = [
            builder.gep(array.data, [start])
            for array, start in zip(
                (left, right, product), cgutils.unpack_tuple(builder, args[3]), strict=True
            )
        ]
        arguments += [builder.gep(right.data, [right.nitems]), *block, args[5]]
        arguments += [*cgutils.unpack_tuple(builder, left.shape), builder.extract_value(right.shape, 1)]
        kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        for rows in range(1, TILE_HEIGHT + 1):
            function = cgutils.get_or_insert_function(builder.module, kind, f"tiles_{rows}_{lanes.suffix}")
            if function.is_declaration:
                _define_tiles(context, function, lanes, rows)
            with builder.if_then(builder.icmp_signed("==", height, height.type(rows))):
                builder.call(function, arguments)

    triple, quadruple = types.UniTuple(types.intp, 3), types.UniTuple(types.intp, 4)
    return types.void(A, X, out, triple, quadruple, types.boolean), generate


def _define_tiles(context: Any, function: Any, lanes: Lanes, height: int) -> None:
    """Write the loops for one height. They are a function of their own, so that they get all the registers."""
    function.linkage = "linkonce_odr"
    function.attributes.add("noinline")
    builder = ir.IRBuilder(function.append_basic_block())
    A, X, out, end, batches, length, count, adding, rows, depth, columns = function.args
    number, empty = length.type, context.get_constant_null(lanes)
    sums = [cgutils.alloca_once(builder, empty.type) for _ in range(height)]

    def address(start: Any, row: Any, step: Any, column: Any) -> Any:
        return builder.gep(start, [builder.add(builder.mul(row, step), column)])

    def add_terms(source: Any, left: Any) -> None:
        with cgutils.for_range(builder, length) as k:
            emit_prefetch(builder, address(source, k.index, columns, number(TILES_AHEAD * lanes.count)))
            x = emit_load(context, builder, lanes, address(source, k.index, columns, number(0)), left)
            for i, total in enumerate(sums):
                weight = builder.load(address(A, number(i), depth, k.index))
                builder.store(emit_fma(builder, lanes, weight, x, builder.load(total)), total)

    with (
        cgutils.for_range(builder, batches) as batch,
        cgutils.for_range_slice(builder, number(0), count, number(lanes.count)) as (j, _),
    ):
        source = address(X, builder.mul(batch.index, depth), columns, j)
        top, left = builder.mul(batch.index, rows), builder.sub(count, j)
        targets = [address(out, builder.add(top, number(i)), columns, j) for i in range(height)]
        for total in sums:
            builder.store(empty, total)
        with builder.if_then(adding):
            for target, total in zip(targets, sums, strict=True):
                builder.store(emit_load(context, builder, lanes, target, left), total)
        # Masks take time and registers. Lanes past the last column are never stored, so they may read any of X.
        reach = address(source, builder.sub(length, number(1)), columns, number(lanes.count))
        with builder.if_else(builder.icmp_unsigned("<=", reach, end), likely=True) as (inside, at_the_end):
            with inside:
                add_terms(source, None)
            with at_the_end:
                add_terms(source, left)
        emit_stores(builder, lanes, targets, [builder.load(total) for total in sums], left)
    builder.ret_void()
