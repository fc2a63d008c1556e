"""Declared versions, which identify rbench's own problems, methods and metrics in stored results."""

from collections.abc import Callable


def version[Function: Callable[..., object]](number: int) -> Callable[[Function], Function]:
    """Declare that a built-in function's results differ from those of its earlier versions.

    Stored results of a built-in function are kept for as long as its module, its qualified name and this
    number stay the same. A function without the decorator is version 1: it computes what rbench 0.1.0
    computed, to round-off. Raise the number when its results change, even if the edit was to a helper.

    Parameters
    ----------
    number : int
        The version, from 2 up. It becomes the function's `__version__`.

    Examples
    --------
    >>> @version(2)
    ... def error(estimate, truth):
    ...     return abs(estimate - truth)
    >>> error.__version__
    2
    """

    def declare(function: Function) -> Function:
        function.__version__ = number  # type: ignore[attr-defined]
        return function

    return declare


def version_of(function: object) -> int:
    """Return the declared version of a built-in function, which is 1 without `version`."""
    return getattr(function, "__version__", 1)
