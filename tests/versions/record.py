"""Summaries of what the built-in functions compute, and their comparison with the recorded ones."""

import dataclasses
import json
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

from rbench.versions import version_of

FILE = Path(__file__).with_name("results.json")
RELATIVE_ROUND_OFF, ABSOLUTE_ROUND_OFF = 1e-6, 1e-10


class Result(NamedTuple):
    versions: list[int]  # of the problem, the method and the metric, as far as the call has them
    arrays: list[list]  # for each array in the value: its shape, a weighted mean and its root mean square

    def agrees_with(self, other):
        return len(self.arrays) == len(other.arrays) and all(
            shape == other_shape
            and np.allclose(numbers, others, 0, RELATIVE_ROUND_OFF * numbers[1] + ABSOLUTE_ROUND_OFF)
            for (shape, *numbers), (other_shape, *others) in zip(self.arrays, other.arrays, strict=True)
        )


class Recorder:
    """Calls built-in functions and keeps a `Result` of each call, under a name that shows the call.

    A method is taken to work on the latest problem's data, and a metric on the latest method's estimate.
    """

    def __init__(self, folder):
        self.folder, self.results, self.functions, self._chain = folder, {}, set(), []

    def problem(self, function, **settings):
        self.data, self.truth = self._call(0, function, [np.random.default_rng(1)], settings)
        return self.data

    def method(self, function, signed=True, **settings):
        """Pass `signed=False` if the estimate holds singular vectors, whose signs are arbitrary."""
        self.estimate = self._call(1, function, [self.data], settings, signed)

    def metrics(self, *functions, **settings):
        for function in functions:
            self._call(2, function, [self.estimate, self.truth], settings)

    def alone(self, function, signed=True, then=None, **settings):
        """Call anything that takes settings only. If it makes an object, `then` gets numbers from that."""
        return self._call(0, function, [], settings, signed, then)

    def _call(self, stage, function, arguments, settings, signed=True, then=None):
        given = ", ".join(f"{name}={text}" for name, value in settings.items() if (text := self._text(value)))
        name = function.__qualname__ if stage else f"{function.__module__}.{function.__qualname__}"
        self._chain[stage:] = [(f"{name.removeprefix('rbench.suites.')}({given})", version_of(function))]
        key = " > ".join(call for call, _ in self._chain)
        assert key not in self.results, f"{key} is called twice"
        value = function(*arguments, **settings)
        value = then(value) if then else value
        timed = function.__name__.endswith("seconds")
        arrays = [_summary(np.ones_like(x) if timed else x if signed else abs(x)) for x in _arrays(value)]
        self.results[key] = Result([number for _, number in self._chain], arrays)
        self.functions.add(function)
        return value

    def _text(self, setting):
        if callable(setting):
            return (setting.func if isinstance(setting, partial) else setting).__name__
        try:
            text = json.dumps(setting).replace("\\\\", "/")
        except TypeError:  # data, a truth or a generator
            return ""
        return text.replace(f"{Path(self.folder).as_posix()}/", "").replace('"', "'")


def _arrays(value):
    if dataclasses.is_dataclass(value):
        value = list(vars(value).values())
    if hasattr(value, "_asdict"):
        value = [field for name, field in value._asdict().items() if name != "seconds"]
    if sparse.issparse(value):
        value = value.toarray()
    if isinstance(value, (tuple, list)) and not all(isinstance(item, (int, float)) for item in value):
        for item in value:
            yield from _arrays(item)
    elif (array := np.asarray(value)).dtype.kind in "biufc":
        yield np.stack([array.real, array.imag]) if array.dtype.kind == "c" else array.astype(float)


def _summary(array):
    values = np.nan_to_num(array.ravel(), nan=-1.0, posinf=-2.0, neginf=-3.0)
    weights, count = np.cos(np.arange(values.size) ** 2.0), max(values.size, 1)
    numbers = weights @ values / count, np.sqrt(values @ values / count)
    return ["x".join(map(str, array.shape)), *(float(f"{number:.9g}") for number in numbers)]


def read():
    return {key: Result(*entry) for key, entry in json.loads(FILE.read_text("utf-8")).items()}


def write(results):
    lines = [f"{json.dumps(key)}: {json.dumps(result)}" for key, result in sorted(results.items())]
    FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")


def refreshed(recorded, results):
    """The record with new calls added, old ones dropped, and those with a raised version replaced."""

    def is_raised(key):
        steps = np.subtract(results[key].versions, recorded[key].versions)
        return steps.any() and (steps >= 0).all()

    return {key: results[key] if key not in recorded or is_raised(key) else recorded[key] for key in results}


def complaints(recorded, results):
    """Say, for each call that is not as recorded, what to do. Calls that take a changed input are left out."""
    found = {}
    for key, result in results.items():
        if any(key.startswith(f"{earlier} > ") for earlier in found):
            continue
        if key not in recorded or result.versions > recorded[key].versions:
            found[key] = "is not recorded at this version. Run: python -m tests.versions"
        elif result.versions != recorded[key].versions:
            found[key] = f"has versions {result.versions}, lower than the recorded {recorded[key].versions}."
        elif not result.agrees_with(recorded[key]):
            found[key] = (
                f"gives {result.arrays}, but gave {recorded[key].arrays}. If that is meant, decorate the last "
                f"function with @version({result.versions[-1] + 1}), and run: python -m tests.versions"
            )
    return [f"{key} {complaint}" for key, complaint in found.items()]
