"""numba compilation with a disk cache."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """`numba.njit` with a disk cache. Use it as `@kernel` or `@kernel(inline="always")`."""
    if function is None:
        return partial(kernel, **options)
    return numba.njit(cache=True, **options)(function)
