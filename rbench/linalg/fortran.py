"""SciPy's BLAS and LAPACK routines, called from kernels.

numba's `np.dot` and `np.linalg.svd` reach the same routines, but take seconds longer to compile.
"""

from typing import Any

from llvmlite import binding, ir
from numba import extending, types

from rbench.linalg.lanes import intrinsic


def _routine(library: str, name: str) -> Any:
    """Return a function for kernels that takes the routine's arguments as one tuple.

    Each is passed by address: an array as it lies, a whole number as an int32 and any other as a float64.
    A letter is given as its `ord`.
    """
    symbol = f"rbench_{name}"
    binding.add_symbol(symbol, extending.get_cython_function_address(f"scipy.linalg.cython_{library}", name))

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        addresses, anything = [], ir.IntType(8).as_pointer()
        for position, kind in enumerate(signature.args[0]):
            value = builder.extract_value(args[0], position)
            if isinstance(kind, types.Array):
                address = context.make_array(kind)(context, builder, value).data
            else:
                wanted = types.int32 if isinstance(kind, types.Integer) else types.float64
                value = context.cast(builder, value, kind, wanted)
                with builder.goto_entry_block():
                    address = builder.alloca(value.type)
                builder.store(value, address)
            addresses.append(builder.bitcast(address, anything))
        function = builder.module.globals.get(symbol) or ir.Function(
            builder.module, ir.FunctionType(ir.VoidType(), [anything] * len(addresses)), symbol
        )
        builder.call(function, addresses)

    @intrinsic
    def call(typing: Any, arguments: Any) -> Any:
        return types.void(arguments), generate

    return call


PLAIN, TRANSPOSED, UPPER, THIN = map(ord, "NTUS")
dgemm, dsyrk, dgesdd = _routine("blas", "dgemm"), _routine("blas", "dsyrk"), _routine("lapack", "dgesdd")
