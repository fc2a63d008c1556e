"""The private parts of numba that seeding, fingerprints and pickling need.

Importing numba is slow, so this module uses it only if a study has imported it.
tests/study/test_numba_internals.py fails if one of these names moves.
"""

import copyreg
import hashlib
import importlib
import re
import sys
from typing import Any


def is_imported() -> bool:
    return "numba" in sys.modules


def seed_generators(key: bytes) -> None:
    """The public way takes only 32 bits, and must be compiled."""
    for offset, pointer in enumerate(_generator_pointers()):
        sys.modules["numba"]._helperlib.rnd_seed(pointer, hashlib.sha256(key + bytes([offset])).digest())


def generator_states() -> list[Any]:
    return [sys.modules["numba"]._helperlib.rnd_get_state(pointer) for pointer in _generator_pointers()]


def _generator_pointers() -> tuple[int, int]:
    helpers = sys.modules["numba"]._helperlib
    return helpers.rnd_get_np_state_ptr(), helpers.rnd_get_py_state_ptr()


def declared_signatures(wrapper: Any) -> list[Any]:
    """The signatures that `njit` or `vectorize` was given. Those that it has learnt from calls do not count."""
    if not getattr(wrapper, "_can_compile", True):
        return [[str(signature) for signature in wrapper.nopython_signatures]]
    return [wrapper.types] if getattr(wrapper, "_frozen", False) else []


def type_name(value: Any) -> str | None:
    """If `value` is one of numba's types, its name, without the address that a jitclass has in it."""
    is_type = type(value).__module__.startswith("numba.core.types")
    return re.sub("#[0-9a-f]+", "", str(value)) if is_type else None


def is_stencil(value: Any) -> bool:
    return type(value).__module__.startswith("numba.stencils")


def stencil_parts(stencil: Any) -> tuple[Any, str, dict[str, Any]]:
    return stencil.kernel_ir.func_id.func, stencil.mode, stencil.options


def let_stencils_pickle() -> None:
    """This is registered for all picklers, as numba has its own for the functions that call a `numba.stencil`."""
    if stencils := sys.modules.get("numba.stencils.stencil"):
        copyreg.pickle(stencils.StencilFunc, lambda stencil: (_stencil, stencil_parts(stencil)))


def _stencil(function: Any, mode: str, options: dict[str, Any]) -> Any:
    return importlib.import_module("numba").stencil(mode, **options)(function)
