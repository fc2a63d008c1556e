"""Stored results of a built-in function are kept while its version stays, so its results must stay too."""

import re
from inspect import isfunction
from pkgutil import iter_modules, resolve_name

import numpy as np
import pytest

from rbench import suites
from rbench.study.published import SHIPPED
from rbench.versions import version
from tests.versions import calls, record


@pytest.fixture(scope="module")
def recorder(tmp_path_factory):
    return calls.record_all(tmp_path_factory.mktemp("versions"))


def test_results_change_only_with_a_version(recorder):
    if complaints := record.complaints(record.read(), recorder.results):
        pytest.fail("\n".join(complaints), pytrace=False)


def test_every_function_of_the_experiments_is_recorded(recorder):
    text = "".join(file.read_text("utf-8") for file in (SHIPPED / "conf" / "exp").glob("*.yaml"))
    names = set(re.findall(r"_target_: *(rbench\.[\w.]+)", text))
    missing = sorted(name for name in names if resolve_name(name) not in recorder.functions)
    assert names and not missing, "Add a small call of each to tests/versions/calls.py."


@pytest.mark.parametrize("suite", [module.name for module in iter_modules(suites.__path__)])
def test_every_exported_function_is_recorded(recorder, suite):
    """Users' own functions call these, and their results are kept on the same promise."""
    package = resolve_name(f"rbench.suites.{suite}")
    functions = [value for name in package.__all__ if isfunction(value := getattr(package, name))]
    missing = [function.__name__ for function in functions if function not in recorder.functions]
    assert functions and not missing, "Add a small call of each to tests/versions/calls.py."


def results_of(scale, number=1):
    def problem(rng):
        return rng.random(5), 0.0

    @version(number)
    def method(data):
        return scale * data

    recorder = record.Recorder("folder")
    recorder.problem(problem)
    recorder.method(method)
    recorder.metrics(lambda estimate, truth: estimate.sum())
    return recorder.results


@pytest.mark.parametrize("scale", [1.0001, -1, np.nan])
def test_a_changed_result_is_refreshed_only_after_its_version_is_raised(scale):
    recorded, changed, declared = results_of(1), results_of(scale), results_of(scale, number=2)
    assert not record.complaints(recorded, results_of(1 + 1e-12))
    (complaint,) = record.complaints(recorded, changed)
    assert "method() gives" in complaint and "@version(2)" in complaint
    assert record.refreshed(recorded, changed) == recorded
    assert record.complaints(recorded, declared) and record.refreshed(recorded, declared) == declared
    assert record.refreshed(declared, recorded) == declared and record.complaints(declared, recorded)
