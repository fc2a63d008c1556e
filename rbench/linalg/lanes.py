"""Eight float64 values in a SIMD register, for use inside kernels.

LLVM vectorises long loops only, and sums only if it may reorder them, which can make a result depend on
where its arrays lie in memory. With explicit lanes a loop of ten is fast and the order of every sum is fixed.
LLVM maps them onto whatever registers the processor has.

`load` and `store` index a C-contiguous float64 array as if it were flat, without checking bounds.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

WIDTH = 8


class Lanes(types.Type):
    """The numba type of such a register."""

    def __init__(self) -> None:
        super().__init__("Lanes")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Lanes) -> None:
        super().__init__(manager, numba_type, _vector(ir.DoubleType()))


def _vector(element: Any) -> Any:
    return ir.VectorType(element, WIDTH)


def _call(builder: Any, name: str, returns: Any, *args: Any) -> Any:
    signature = ir.FunctionType(returns, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, _vector(ir.IntType(32))(order))


def _spread(builder: Any, value: Any) -> Any:
    """Repeat a scalar in every lane; leave a vector as it is."""
    if isinstance(value.type, ir.VectorType):
        return value
    first = builder.insert_element(_vector(value.type)(None), value, ir.IntType(32)(0))
    return _shuffle(builder, first, [0] * WIDTH)


def _access(context: Any, builder: Any, signature: Any, args: Any) -> tuple[Any, Any, Any]:
    """Return the address, alignment and mask for the arguments (array, index, count)."""
    array, index, count = args[:3]
    data = context.make_array(signature.args[0])(context, builder, array).data
    address = builder.bitcast(builder.gep(data, [index]), _vector(ir.DoubleType()).as_pointer())
    mask = builder.icmp_signed("<", _vector(count.type)(list(range(WIDTH))), _spread(builder, count))
    return address, ir.IntType(32)(8), mask


def _is_flat(array: Any) -> bool:
    return isinstance(array, types.Array) and array.dtype == types.float64 and array.layout == "C"


def _operand(value: Any) -> Any:
    return value if isinstance(value, Lanes) else types.float64


@intrinsic
def load(typing: Any, array: Any, index: Any, count: Any) -> Any:
    """Read up to `count` entries from `index` on. The other lanes are zero, and their memory is not read."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        zeros = _vector(ir.DoubleType())(None)
        access = _access(context, builder, signature, args)
        return _call(builder, f"llvm.masked.load.v{WIDTH}f64.p0", zeros.type, *access, zeros)

    return (Lanes()(array, types.intp, types.intp), generate) if _is_flat(array) else None


@intrinsic
def store(typing: Any, array: Any, index: Any, count: Any, lanes: Any) -> Any:
    """Write up to `count` lanes from `index` on."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        access = _access(context, builder, signature, args)
        _call(builder, f"llvm.masked.store.v{WIDTH}f64.p0", ir.VoidType(), args[3], *access)

    return (types.void(array, types.intp, types.intp, lanes), generate) if _is_flat(array) else None


@intrinsic
def zeros(typing: Any) -> Any:
    """Zero in every lane."""
    return Lanes()(), lambda *_: _vector(ir.DoubleType())(None)


@intrinsic
def fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c in each lane. Any of them may be a number."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vectors = [_spread(builder, arg) for arg in args]
        return _call(builder, f"llvm.fmuladd.v{WIDTH}f64", vectors[0].type, *vectors)

    return Lanes()(_operand(a), _operand(b), _operand(c)), generate


@intrinsic
def total(typing: Any, lanes: Any) -> Any:
    """The sum of the lanes, taken in pairs."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums, step = args[0], WIDTH // 2
        while step:
            sums = builder.fadd(sums, _shuffle(builder, sums, [lane ^ step for lane in range(WIDTH)]))
            step //= 2
        return builder.extract_element(sums, ir.IntType(32)(0))

    return types.float64(lanes), generate


@intrinsic
def above(typing: Any, a: Any, b: Any) -> Any:
    """An integer whose bit i says whether a > b in lane i. Either may be a number."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        mask = builder.fcmp_ordered(">", *(_spread(builder, arg) for arg in args))
        return builder.zext(builder.bitcast(mask, ir.IntType(WIDTH)), ir.IntType(64))

    return types.int64(_operand(a), _operand(b)), generate


@intrinsic
def lowest_bit(typing: Any, bits: Any) -> Any:
    """The position of the lowest set bit, to walk through the result of `above`."""
    return types.int64(types.int64), lambda context, builder, _, args: builder.cttz(args[0], cgutils.true_bit)
