"""Binary files of arrays: NumPy's, MATLAB's, HDF5 and MNIST's."""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from rbench.datasets import hdf5
from rbench.datasets.reading import from_indices, read_bytes, reading, suffix
from rbench.errors import InputError, did_you_mean

NAMED_SUFFIXES = (".npz", ".mat", ".h5", ".hdf5", ".hdf")
SUFFIXES = (*NAMED_SUFFIXES, ".npy", ".idx")


def read_variables(path: Path) -> dict[str, Any]:
    """A file's dense and sparse arrays by name. One that would have to be unpickled is None."""
    with reading(path):
        if suffix(path) == ".idx":
            return {"array": _idx(path)}
        if suffix(path) in (".npy", ".npz"):
            return _with_tensors(path, _numpy(path))
        with path.open("rb") as file:
            start = file.read(516)
        # Octave's HDF5 files begin with its signature, and MATLAB's have a header of 512 bytes before it.
        if suffix(path) != ".mat" or b"\x89HDF" in (start[:4], start[512:]):
            return _with_tensors(path, hdf5.read_variables(path))
        if re.match(rb"# Created by Octave|Octave-1-| +-?\d\.\d+e", start):
            raise InputError(f"{path} is text, or in Octave's own format. Save it with: save -v7 {path.name}")
        return _with_tensors(path, dict(_matlab(path)))


def _with_tensors(path: Path, variables: dict[str, Any]) -> dict[str, Any]:
    """Put together the fields of Tensor Toolbox's sparse tensors, and refuse its factored ones."""
    for name in list(variables):
        field = re.split(r"[./]", name)[-1]
        prefix = name.removesuffix(field)
        if name.endswith("core.data") and f"{name.removesuffix('core.data')}u" in variables:
            raise InputError(f"{path} holds a tensor as its factors. Save double(full(X)) instead.")
        if field != "subs" or f"{prefix}vals" not in variables:
            continue
        indices, values = (np.asarray(variables.pop(prefix + part)) for part in ("subs", "vals"))
        size = variables.pop(f"{prefix}size", None)
        variables[prefix[:-1] or "tensor"] = _sparse_tensor(path, name, indices, values, size)
    return variables


def _sparse_tensor(path: Path, name: str, indices: np.ndarray, values: np.ndarray, size: Any) -> Any:
    values = values.ravel().astype(np.result_type(values, float))
    shape = None if size is None else np.asarray(size).ravel()
    return from_indices(path, indices, values, lambda row: f"row {row + 1} of {name}", shape)


def choose(
    path: Path,
    variables: dict[str, Any],
    name: str | None,
    setting: str,
    wanted: str,
    fits: Callable[[Any], bool],
) -> Any:
    """The variable that the `setting` names, or else the only one that `fits`."""

    def listed(names: Iterable[str]) -> str:
        shapes = [f"{key} {getattr(variables[key], 'shape', '(pickled)')}" for key in names]
        return ", ".join(shapes) or "nothing"

    if name is None:
        candidates = [key for key, value in variables.items() if value is not None and fits(value)]
        if len(candidates) > 1:
            raise InputError(
                f"{path} has several candidates for {wanted}: {listed(candidates)}. Choose with {setting}=NAME."
            )
        if not candidates and all(value is not None for value in variables.values()):
            raise InputError(f"{path} has no candidate for {wanted}. It has {listed(variables)}.")
        found = variables[candidates[0]] if candidates else None
    else:
        name = str(name).removeprefix("/")  # as HDF5 tools print it
        if name not in variables:
            raise InputError(
                f"{path} has no array {name!r}. It has {listed(variables)}.{did_you_mean(name, variables)}"
            )
        found = variables[name]
    if found is None:
        raise InputError(
            f"{path} holds pickled Python objects, which are never loaded. Save plain arrays of numbers."
        )
    return np.asarray(found) if isinstance(found, hdf5.LazyArray) else found


def choose_tensor(path: Path, key: str | None, variables: dict[str, Any]) -> Any:
    def fits(array: Any) -> bool:
        return array.dtype.kind in "biufc" and sum(size > 1 for size in array.shape) > 1

    return choose(path, variables, key, "problem.key", "the data (numbers along two or more axes)", fits)


def _numpy(path: Path) -> dict[str, Any]:
    def unless_pickled(load: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return load(*arguments)
        except ValueError as error:
            if "allow_pickle" in str(error):
                return None
            raise

    with path.open("rb") as file:
        # NumPy takes anything else for a pickle.
        if not file.peek().startswith((b"\x93NUMPY", b"PK", b"\x80")):
            raise ValueError("it does not begin as NumPy's files do")
        loaded = unless_pickled(np.load, file)
        if not isinstance(loaded, np.lib.npyio.NpzFile):
            return {"array": loaded}
        if {"format", "shape", "data"} <= set(loaded):
            from scipy.sparse import load_npz

            return {"array": load_npz(path)}
        members = {name: unless_pickled(loaded.get, name) for name in loaded}
    return {name: member for name, member in members.items() if not isinstance(member, bytes)}


def _matlab(path: Path) -> Iterator[tuple[str, Any]]:
    from scipy.io.matlab import MatlabFunction, MatlabOpaque, loadmat

    variables = loadmat(path, spmatrix=False)
    waiting = [(name, value) for name, value in variables.items() if not name.startswith("__")]
    for name, value in waiting:  # grows by the fields of each struct
        if isinstance(value, MatlabFunction | MatlabOpaque) or not hasattr(value, "dtype"):
            continue  # such as a function handle, a string or a table
        if value.dtype.names and value.size == 1:
            waiting += [(f"{name}.{field}", value[field].item()) for field in value.dtype.names]
        else:
            yield name, value


def _idx(path: Path) -> np.ndarray:
    content = read_bytes(path)
    if not content.startswith(b"\0\0\x08"):
        raise ValueError("it does not begin as an IDX file of bytes does")
    shape = np.frombuffer(content, ">u4", content[3], 4).tolist()
    values = np.frombuffer(content, np.uint8, offset=4 + 4 * len(shape))
    if values.size != math.prod(shape):
        raise ValueError(f"it has {values.size:,} of {math.prod(shape):,} values")
    return values.reshape(shape)
