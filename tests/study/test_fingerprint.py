import importlib
import sys

import pandas as pd
import pytest

from rbench import InputError
from rbench.study.fingerprint import Fingerprint, LastingFingerprint

HELPERS = """
import dataclasses, functools
import numpy as np

SCALE = 2.0
TABLE = np.arange(3000)
UNUSED = 1

@dataclasses.dataclass
class Filter:
    gain: float = 1.5
    @property
    def doubled(self):
        return 2 * self.gain

@functools.cache
def cached(x, power=2):
    return x**power

def scale(x):
    return SCALE * x + TABLE[2000]

def lazy(x):
    return x + 7

def by_name(x):
    return x - 9

def mean(x):
    return 123
"""
METHOD = """
import helpers
from helpers import Filter

def fit(x):
    from helpers import lazy
    import helpers as local
    values = [helpers.cached(v) for v in x]
    try:
        return helpers.scale(x.mean()) + Filter().doubled + lazy(sum(values)) + local.by_name(1)
    except KeyError:
        return {"a", "b"}
"""


@pytest.fixture(params=[Fingerprint, LastingFingerprint])
def fingerprint(tmp_path, monkeypatch, request):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def take(old="", new="", method=METHOD):
        assert old in HELPERS + method
        for name, text in (("helpers", HELPERS), ("method", method)):
            (tmp_path / f"{name}.py").write_text(text.replace(old, new) if old else text)
        importlib.invalidate_caches()
        try:
            return request.param(importlib.import_module("method").fit).digest
        finally:
            sys.modules.pop("helpers", None)
            sys.modules.pop("method", None)

    return take


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("SCALE = 2.0", "SCALE = 2"),
        ("np.arange(3000)", "np.arange(3000) + (np.arange(3000) == 1500)"),
        ("gain: float = 1.5", "gain: float = 1.6"),
        ("2 * self.gain", "3 * self.gain"),
        ("power=2", "power=3"),
        ("x**power", "x*power"),
        ("x + 7", "x + 8"),
        ("x - 9", "x + 9"),
        ("except KeyError", "except IndexError"),
        ("x.mean()", "x.max()"),
        ('"b"', '"c"'),
    ],
)
def test_an_edit_to_anything_reached_changes_it(fingerprint, old, new):
    assert fingerprint(old, new) != fingerprint()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("def scale(x):\n", "# a comment\n\n\ndef scale(x):\n    # another\n"),
        ("def scale(x):\n", 'def scale(x):\n    """A docstring."""\n'),
        ("class Filter:\n", 'class Filter:\n    """A docstring."""\n\n'),
        ("def lazy(x):", "def other():\n    return 1\n\ndef lazy(x):"),
        ("def fit(x):", "def other():\n    return 1\n\ndef fit(x: list):"),
        ("UNUSED = 1", "UNUSED = 2"),
        ("return 123", "return 124"),
    ],
)
def test_other_edits_do_not(fingerprint, old, new):
    assert fingerprint(old, new) == fingerprint()


def test_a_module_searched_by_name_counts_whole(fingerprint):
    method = "import helpers\ndef fit(x):\n    return getattr(helpers, x)\n"
    assert fingerprint("return 123", "return 124", method) != fingerprint(method=method)


def test_closures_differ_by_what_they_captured():
    def shifted(by):
        return lambda x: x + by

    assert Fingerprint(shifted(1)).digest == Fingerprint(shifted(1)).digest != Fingerprint(shifted(2)).digest


@pytest.mark.parametrize(
    "decorated",
    [
        "@numba.njit('float32(float64)')\ndef fit(x): return x",
        "@numba.vectorize(['float32(float64)'])\ndef fit(x): return x",
        "@numba.njit(locals={'x': numba.float32})\ndef fit(x): return x",
        "fit = numpy.vectorize(lambda x: x, otypes=['float32'])",
        "fit = numpy.vectorize(lambda x: numpy.float32(x))",
        "fit = numpy.frompyfunc(lambda x: numpy.float32(x), 1, 1)",
        "@functools.singledispatch\ndef fit(x): pass\n@fit.register\ndef _(x: float): return numpy.float32(x)",
        "@numba.experimental.jitclass([])\nclass fit:\n    def __init__(self): numpy.float32(1)",
    ],
)
def test_what_a_decorator_is_told_counts(fingerprint, decorated):
    method = f"import functools, numba.experimental, numpy\n{decorated}\n"
    assert (
        fingerprint(method=method) == fingerprint(method=method) != fingerprint("float32", "float64", method)
    )


def test_a_table_counts_by_its_values_alone():
    table = pd.DataFrame({"a": [1.0, 2.0], "b": ["x", "y"]})
    table["c"] = 3.0
    before = Fingerprint(table).digest
    assert len(table.describe()) and table.values.size and Fingerprint(table).digest == before
    table.loc[1, "b"] = "z"
    assert Fingerprint(table).digest != before


def test_a_shared_generator_is_refused(fingerprint):
    with pytest.raises(InputError, match="RNG is or holds a random generator"):
        fingerprint(
            method="import numpy\nRNG = numpy.random.default_rng(0)\ndef fit(x):\n    return RNG.random()\n"
        )


LASTING = """
import dataclasses, enum, functools, typing
import numpy as np
from scipy import stats

class Norm(enum.Enum):
    L1 = 1

class Pair(typing.NamedTuple):
    low: float
    high: float = 2.0

@dataclasses.dataclass(frozen=True, slots=True)
class Filter:
    gain: float
    taps: list = dataclasses.field(default_factory=list)
    def __call__(self, x):
        return self.gain * x

@functools.cache
def table(size):
    return {f"{i:03}": i for i in range(size) if i % 2}

def method(x, norm=Norm.L1, limits=Pair(1.0), after=lambda y: -y):
    try:
        with np.errstate(all="raise"):
            return after(Filter(2.0)(stats.trim_mean(x, 0.1))) + len(table(3))
    except (KeyError, ValueError):
        return sum(value for value in x if value > limits.low)
"""


@pytest.mark.parametrize(
    "text", [LASTING, LASTING.replace("    try:", '    """Words."""\n\n    try:  # more')]
)
def test_an_identity_is_the_same_on_every_python_and_in_every_release(tmp_path, monkeypatch, text):
    """Users' stored results are found by this digest, so it must never change."""
    (tmp_path / "lasting.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    try:
        assert LastingFingerprint(importlib.import_module("lasting").method).digest == "7d090f74cba26a7b"
    finally:
        del sys.modules["lasting"]


CLASSES = """
import dataclasses, enum, functools, pathlib, typing

__gain = 1

class Meta(type):
    def level(cls): return 2

class Mode(enum.StrEnum):
    FAST = "fast"
    def _steps(self): return 3

class Pair(typing.NamedTuple):
    low: float
    def __abs__(self): return 4

@dataclasses.dataclass
class Filter(metaclass=Meta):
    _CLIP = 5
    @property
    def _width(self): return 6
    @functools.cache
    def __call__(self): return 7

def fit(x, mode=Mode.FAST, files={"table": pathlib.Path(__file__).parent / "table.txt"}):
    match x:
        case None: return Filter(), Pair(0.0), __gain
"""


def test_private_and_special_members_count_and_the_project_s_place_does_not(tmp_path, monkeypatch):
    def identity(folder, text):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "classes.py").write_text(text)
        monkeypatch.syspath_prepend(tmp_path / folder)
        try:
            return LastingFingerprint(importlib.import_module("classes").fit).digest
        finally:
            del sys.modules["classes"]

    edits = [CLASSES.replace(f" {number}\n", " 9\n") for number in range(1, 8)] + [
        CLASSES.replace("None", "False")
    ]
    assert len({identity(str(index), text) for index, text in enumerate([CLASSES, *edits])}) == 9
    assert identity("here", CLASSES) == identity("there", CLASSES)
