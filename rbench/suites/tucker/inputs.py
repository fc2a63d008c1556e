"""Checks of what users pass, and the packed form of bases that the kernels take."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rbench.arguments import as_count
from rbench.errors import InputError
from rbench.linalg.bases import is_orthonormal

Ranks = int | Sequence[int | None]
"""One rank for every mode, or a rank for each; `None` leaves a mode uncompressed."""

MAX_ENTRIES = 2**28  # of synthetic data: 2 GiB
LARGEST_ENTRY = 1e290  # leaves room for the sums in a core


def as_tensor(X: ArrayLike, name: str = "X", *, order: int | None = None, least_order: int = 1) -> np.ndarray:
    """Return X as a real, finite float64 array of the one kind that the kernels are compiled for.

    It may be X itself, so it must not be written to.
    """
    if isinstance(X, np.ma.MaskedArray) and np.ma.is_masked(X):
        raise InputError(f"{name} has masked entries. Fill them in first.")
    try:
        array = np.asarray(X)
    except ValueError as error:
        raise InputError(f"{name} is not an array: its parts differ in shape.") from error
    if array.dtype.kind not in "biuf":
        kind = "complex" if array.dtype.kind == "c" else f"a {type(X).__name__} of type {array.dtype}"
        raise InputError(f"{name} must be a dense array of real numbers, but it is {kind}.")
    if array.ndim < least_order or order not in (None, array.ndim):
        wanted = f"at least {least_order}" if order is None else order
        raise InputError(f"{name} must have {wanted} axes, but its shape is {array.shape}.")
    if not array.size:
        raise InputError(f"{name} is empty: its shape is {array.shape}.")
    if not (array.flags.carray and array.dtype == np.float64):
        array = np.array(array, np.float64, order="C")
    if not math.isfinite(np.vdot(array, array)):  # one quick pass clears ordinary data
        bad = ~(np.abs(array) <= LARGEST_ENTRY)
        if bad.any():
            where = tuple(np.argwhere(bad)[0].tolist())
            raise InputError(
                f"{name} must be finite and below {LARGEST_ENTRY:g}, but is {array[where]} at index {where}."
            )
    return array


def as_shape(shape: Any, order: int | None = None) -> list[int]:
    """Return the shape of a tensor that a problem is to draw."""
    if np.ndim(shape) != 1 or len(shape) < 2 or order not in (None, len(shape)):
        raise InputError(f"shape must be a list of {order or 'two or more'} sizes, not {shape!r}.")
    sizes = [as_count(size, "Each size") for size in shape]
    if math.prod(sizes) > MAX_ENTRIES:
        raise InputError(
            f"Data of shape {sizes} have {math.prod(sizes):,} entries, and the limit is {MAX_ENTRIES:,}."
        )
    return sizes


def per_mode(value: Any, order: int, name: str) -> list[Any]:
    """Return a list with an entry for each mode, repeating a single value."""
    values = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value] * order
    if len(values) != order:
        raise InputError(f"{name} has {len(values)} entries, but the tensor has {order} modes.")
    return values


@dataclass(frozen=True)
class Layout:
    """The sizes and ranks of a tensor's modes, as `sweeps` takes them. Rank 0 marks an uncompressed mode."""

    shape: np.ndarray
    ranks: np.ndarray

    @classmethod
    def of(cls, shape: Sequence[int], ranks: Ranks) -> Layout:
        """Check a user's ranks against a shape."""
        checked = [
            0 if rank is None else as_count(rank, f"The rank of mode {mode} (size {size})", most=size)
            for mode, (size, rank) in enumerate(zip(shape, per_mode(ranks, len(shape), "ranks"), strict=True))
        ]
        if not any(checked):
            raise InputError("ranks leaves every mode uncompressed. Give at least one of them a rank.")
        return cls(np.array(shape, np.intp), np.array(checked, np.intp))

    @property
    def modes(self) -> list[int]:
        """The compressed modes."""
        return [mode for mode, rank in enumerate(self.ranks.tolist()) if rank]

    @property
    def core_shape(self) -> list[int]:
        """The shape of the core."""
        return [rank or size for size, rank in zip(self.shape.tolist(), self.ranks.tolist(), strict=True)]

    def stacked(self, count: int) -> Layout:
        """The layout of `count` such tensors along a last, uncompressed mode; the bases are the same."""
        return Layout(np.array([*self.shape, count], np.intp), np.array([*self.ranks, 0], np.intp))

    def empty(self) -> np.ndarray:
        """Room for packed bases."""
        return np.empty(self.shape @ self.ranks)

    def random(self, rng: np.random.Generator) -> np.ndarray:
        """Packed bases of uniformly random subspaces."""
        draws = (rng.standard_normal((self.shape[mode], self.ranks[mode])) for mode in self.modes)
        return np.concatenate([np.linalg.qr(draw).Q.T.ravel() for draw in draws])

    def unpack(self, packed: np.ndarray) -> list[np.ndarray]:
        """Each mode's (..., size, rank) basis, as a view; the identity for an uncompressed mode."""
        factors, start, leading = [], 0, packed.shape[:-1]
        for size, rank in zip(self.shape.tolist(), self.ranks.tolist(), strict=True):
            if rank:
                factors.append(packed[..., start : start + size * rank].reshape(*leading, rank, size).mT)
            else:
                factors.append(
                    np.broadcast_to(np.eye(size), (*leading, size, size)) if leading else np.eye(size)
                )
            start += size * rank
        return factors

    def pack(self, factors: Sequence[ArrayLike | None], name: str = "init") -> np.ndarray:
        """Check a user's bases and return them packed. Those of uncompressed modes are ignored."""
        if not isinstance(factors, Sequence | np.ndarray) or len(factors) != self.shape.size:
            raise InputError(f"{name} must be a list of {self.shape.size} bases, one for each mode.")
        rows, modes = [], self.modes
        for mode in modes:
            label = f"{name}[{mode}]" if len(modes) > 1 else name
            basis = as_tensor(factors[mode], label, order=2)  # type: ignore[arg-type]
            wanted = int(self.shape[mode]), int(self.ranks[mode])
            if basis.shape != wanted:
                raise InputError(f"{label} must have shape {wanted}, not {basis.shape}.")
            rows.append(basis.T.copy())
            if not is_orthonormal(rows[-1], 1e-5):
                raise InputError(f"{label} must have orthonormal columns. numpy.linalg.qr makes them so.")
        return np.concatenate(rows, axis=None)
