"""A 64-byte SIMD register for use inside kernels: eight float64 values, or sixteen float32.

LLVM vectorises long loops only, and sums only if it may reorder them, which can make a result depend on
where its arrays lie in memory. With explicit lanes a loop of ten is fast and the order of every sum is fixed.
LLVM maps them onto whatever registers the processor has.

`load`, `store` and `entry` index a C-contiguous array as if it were flat, without checking bounds.
"""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model

from rbench.compiled import has_avx512

WIDTH = 8  # lanes of float64

intrinsic: Any = extending.intrinsic  # its annotations keep the `typing` parameter, which callers do not pass


class Lanes(types.Type):
    """The numba type of such a register, or of several side by side."""

    def __init__(self, dtype: Any = types.float64, registers: int = 1) -> None:
        self.dtype, self.count = dtype, registers * WIDTH * 64 // dtype.bitwidth
        self.suffix = f"v{self.count}f{dtype.bitwidth}"  # of LLVM's intrinsics
        super().__init__(f"Lanes({dtype}, {registers})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(
            manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), lanes.count)
        )


def _call(builder: Any, name: str, returns: Any, *args: Any) -> Any:
    signature = ir.FunctionType(returns, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), len(order))(order))


def _spread(builder: Any, value: Any, count: int) -> Any:
    """Repeat a scalar in every lane; leave a vector as it is."""
    if isinstance(value.type, ir.VectorType):
        return value
    first = builder.insert_element(ir.VectorType(value.type, count)(None), value, ir.IntType(32)(0))
    return _shuffle(builder, first, [0] * count)


def _spread_all(builder: Any, values: Any, lanes: Lanes) -> list[Any]:
    return [_spread(builder, value, lanes.count) for value in values]


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.gep(context.make_array(signature.args[0])(context, builder, args[0]).data, [args[1]])


def _masked(builder: Any, lanes: Lanes, count: Any) -> tuple[Any, Any]:
    """Return the alignment and the mask with which LLVM reads or writes the first `count` lanes."""
    positions = ir.VectorType(count.type, lanes.count)(list(range(lanes.count)))
    mask = builder.icmp_signed("<", positions, _spread(builder, count, lanes.count))
    return ir.IntType(32)(lanes.dtype.bitwidth // 8), mask


def emit_load(context: Any, builder: Any, lanes: Lanes, address: Any, count: Any = None) -> Any:
    """Generate the code of `load`. Without a `count` it reads every lane."""
    empty = context.get_constant_null(lanes)
    pointer = builder.bitcast(address, empty.type.as_pointer())
    if count is None:
        return builder.load(pointer, align=1)
    name = f"llvm.masked.load.{lanes.suffix}.p0"
    return _call(builder, name, empty.type, pointer, *_masked(builder, lanes, count), empty)


def emit_stores(builder: Any, lanes: Lanes, addresses: list[Any], vectors: list[Any], count: Any) -> None:
    """Generate the code of `store`, for several vectors with one `count`."""
    if has_avx512():
        for address, vector in zip(addresses, vectors, strict=True):
            pointer, name = (
                builder.bitcast(address, vector.type.as_pointer()),
                f"llvm.masked.store.{lanes.suffix}.p0",
            )
            _call(builder, name, ir.VoidType(), vector, pointer, *_masked(builder, lanes, count))
        return

    def write(addresses: list[Any], vectors: list[Any]) -> None:
        for address, vector in zip(addresses, vectors, strict=True):
            builder.store(vector, builder.bitcast(address, vector.type.as_pointer()), align=1)

    # A masked store takes a dozen cycles or more here, so a part is written in pieces of 4, 2 and 1 lanes.
    with builder.if_else(builder.icmp_signed(">=", count, count.type(lanes.count))) as (whole, part):
        with whole:
            write(addresses, vectors)
        with part, builder.if_then(builder.icmp_signed(">", count, count.type(0))):
            size = lanes.count
            while size := size // 2:
                step = builder.and_(count, count.type(size))
                taken = builder.icmp_signed("!=", step, count.type(0))
                lows = [_shuffle(builder, vector, list(range(size))) for vector in vectors]
                highs = [_shuffle(builder, vector, list(range(size, 2 * size))) for vector in vectors]
                with builder.if_then(taken):
                    write(addresses, lows)
                addresses = [builder.gep(address, [step]) for address in addresses]
                vectors = [builder.select(taken, high, low) for high, low in zip(highs, lows, strict=True)]


def emit_prefetch(builder: Any, address: Any) -> None:
    """Generate the code of `prefetch`."""
    read, second_level, data = (ir.IntType(32)(value) for value in (0, 2, 1))
    address = builder.bitcast(address, cgutils.voidptr_t)
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, read, second_level, data)


def emit_fma(builder: Any, lanes: Lanes, *operands: Any) -> Any:
    """Generate the code of `fma`."""
    vectors = _spread_all(builder, operands, lanes)
    return _call(builder, f"llvm.fmuladd.{lanes.suffix}", vectors[0].type, *vectors)


def lanes_of(array: Any, registers: int = 1) -> Lanes:
    """The register type for an array's type, which must be one that lanes can read."""
    if not (isinstance(array, types.Array) and isinstance(array.dtype, types.Float) and array.layout == "C"):
        raise TypeError(f"Lanes need a C-contiguous array of floats, not {array}.")
    return Lanes(array.dtype, registers)


def _operands(*values: Any) -> tuple[Lanes, list[Any]]:
    """Return the register type among the values, and their types with numbers cast to fit it."""
    lanes = next((value for value in values if isinstance(value, Lanes)), Lanes())
    return lanes, [lanes if isinstance(value, Lanes) else lanes.dtype for value in values]


@intrinsic
def width(typing: Any, array: Any) -> Any:
    """How many of the array's entries a register holds, as a constant."""
    return types.intp(array), lambda context, *_: context.get_constant(types.intp, lanes_of(array).count)


@intrinsic
def load(typing: Any, array: Any, index: Any, count: Any) -> Any:
    """Read up to `count` entries from `index` on. The other lanes are zero, and their memory is not read."""
    lanes = lanes_of(array)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return emit_load(context, builder, lanes, _address(context, builder, signature, args), args[2])

    return lanes(array, types.intp, types.intp), generate


@intrinsic
def store(typing: Any, array: Any, index: Any, count: Any, values: Any) -> Any:
    """Write up to `count` lanes from `index` on."""
    lanes = lanes_of(array)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        emit_stores(builder, lanes, [_address(context, builder, signature, args)], [args[3]], args[2])

    return types.void(array, types.intp, types.intp, lanes), generate


@intrinsic
def entry(typing: Any, array: Any, index: Any) -> Any:
    """Read one entry, without numba's test for a negative index."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args))

    return lanes_of(array).dtype(array, types.intp), generate


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start to bring an entry into the cache. An index out of bounds is harmless."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        emit_prefetch(builder, _address(context, builder, signature, args))

    return types.void(array, types.intp), generate


@intrinsic
def zeros(typing: Any) -> Any:
    """A float64 zero in every lane. For an array's own type, `load` a count of 0."""
    return Lanes()(), lambda context, *_: context.get_constant_null(Lanes())


@intrinsic
def fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c in each lane. Any of them may be a number."""
    lanes, operands = _operands(a, b, c)
    return lanes(*operands), lambda _, builder, __, args: emit_fma(builder, lanes, *args)


@intrinsic
def times(typing: Any, a: Any, b: Any) -> Any:
    """a * b in each lane. Either may be a number."""
    lanes, operands = _operands(a, b)
    return lanes(*operands), lambda _, builder, __, args: builder.fmul(*_spread_all(builder, args, lanes))


@intrinsic
def quotient(typing: Any, a: Any, b: Any) -> Any:
    """a / b in each lane. Either may be a number."""
    lanes, operands = _operands(a, b)
    return lanes(*operands), lambda _, builder, __, args: builder.fdiv(*_spread_all(builder, args, lanes))


@intrinsic
def square_root(typing: Any, lanes: Any) -> Any:
    """The square root in each lane, and 0 where the lane is negative."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        zero = context.get_constant_null(lanes)
        clipped = builder.select(builder.fcmp_ordered("<", args[0], zero), zero, args[0])
        return _call(builder, f"llvm.sqrt.{lanes.suffix}", zero.type, clipped)

    return lanes(lanes), generate


@intrinsic
def total(typing: Any, lanes: Any) -> Any:
    """The sum of the lanes, taken in pairs."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums, step = args[0], lanes.count // 2
        while step:
            sums = builder.fadd(sums, _shuffle(builder, sums, [lane ^ step for lane in range(lanes.count)]))
            step //= 2
        return builder.extract_element(sums, ir.IntType(32)(0))

    return lanes.dtype(lanes), generate


@intrinsic
def above(typing: Any, a: Any, b: Any) -> Any:
    """An integer whose bit i says whether a > b in lane i. Either may be a number."""
    lanes, operands = _operands(a, b)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        mask = builder.fcmp_ordered(">", *_spread_all(builder, args, lanes))
        return builder.zext(builder.bitcast(mask, ir.IntType(lanes.count)), ir.IntType(64))

    return types.int64(*operands), generate


@intrinsic
def lowest_bit(typing: Any, bits: Any) -> Any:
    """The position of the lowest set bit, to walk through the result of `above`."""
    return types.int64(types.int64), lambda context, builder, _, args: builder.cttz(args[0], cgutils.true_bit)
