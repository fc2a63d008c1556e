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

WIDTH = 8  # lanes of float64

intrinsic: Any = extending.intrinsic  # its annotations keep the `typing` parameter, which callers do not pass


class Lanes(types.Type):
    """The numba type of such a register."""

    def __init__(self, dtype: Any = types.float64) -> None:
        self.dtype, self.count = dtype, WIDTH * 64 // dtype.bitwidth
        self.suffix = f"v{self.count}f{dtype.bitwidth}"  # of LLVM's intrinsics
        super().__init__(f"Lanes({dtype})")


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


def _access(context: Any, builder: Any, signature: Any, args: Any) -> tuple[Any, Any, Any]:
    """Return the address, alignment and mask for the arguments (array, index, count)."""
    lanes = Lanes(signature.args[0].dtype)
    pointer = context.get_value_type(lanes).as_pointer()
    address = builder.bitcast(_address(context, builder, signature, args), pointer)
    positions = ir.VectorType(args[2].type, lanes.count)(list(range(lanes.count)))
    mask = builder.icmp_signed("<", positions, _spread(builder, args[2], lanes.count))
    return address, ir.IntType(32)(lanes.dtype.bitwidth // 8), mask


def _lanes_of(array: Any) -> Lanes:
    if not (isinstance(array, types.Array) and isinstance(array.dtype, types.Float) and array.layout == "C"):
        raise TypeError(f"Lanes need a C-contiguous array of floats, not {array}.")
    return Lanes(array.dtype)


def _operands(*values: Any) -> tuple[Lanes, list[Any]]:
    """Return the register type among the values, and their types with numbers cast to fit it."""
    lanes = next((value for value in values if isinstance(value, Lanes)), Lanes())
    return lanes, [lanes if isinstance(value, Lanes) else lanes.dtype for value in values]


@intrinsic
def width(typing: Any, array: Any) -> Any:
    """How many of the array's entries a register holds, as a constant."""
    return types.intp(array), lambda context, *_: context.get_constant(types.intp, _lanes_of(array).count)


@intrinsic
def load(typing: Any, array: Any, index: Any, count: Any) -> Any:
    """Read up to `count` entries from `index` on. The other lanes are zero, and their memory is not read."""
    lanes = _lanes_of(array)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        access, empty = _access(context, builder, signature, args), context.get_constant_null(lanes)
        return _call(builder, f"llvm.masked.load.{lanes.suffix}.p0", empty.type, *access, empty)

    return lanes(array, types.intp, types.intp), generate


@intrinsic
def store(typing: Any, array: Any, index: Any, count: Any, values: Any) -> Any:
    """Write up to `count` lanes from `index` on."""
    lanes = _lanes_of(array)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        access = _access(context, builder, signature, args)
        _call(builder, f"llvm.masked.store.{lanes.suffix}.p0", ir.VoidType(), args[3], *access)

    return types.void(array, types.intp, types.intp, lanes), generate


@intrinsic
def entry(typing: Any, array: Any, index: Any) -> Any:
    """Read one entry, without numba's test for a negative index."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args))

    return _lanes_of(array).dtype(array, types.intp), generate


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start to bring an entry into the cache. An index out of bounds is harmless."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, args), cgutils.voidptr_t)
        read, second_level, data = (ir.IntType(32)(value) for value in (0, 2, 1))
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, read, second_level, data)

    return types.void(array, types.intp), generate


@intrinsic
def zeros(typing: Any) -> Any:
    """A float64 zero in every lane. For an array's own type, `load` a count of 0."""
    return Lanes()(), lambda context, *_: context.get_constant_null(Lanes())


@intrinsic
def fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c in each lane. Any of them may be a number."""
    lanes, operands = _operands(a, b, c)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vectors = _spread_all(builder, args, lanes)
        return _call(builder, f"llvm.fmuladd.{lanes.suffix}", vectors[0].type, *vectors)

    return lanes(*operands), generate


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
