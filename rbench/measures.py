"""The performance measures of a simulation study, as ready metrics.

They are those of Morris, White and Crowther (2019), "Using simulation studies to evaluate statistical methods",
Statistics in Medicine 38, Table 6, with its Monte Carlo standard errors.

A method returns a number or an array, which is its estimate. Or it returns a mapping or an object with some of
`estimate`, `se`, `low`, `high` and `pvalue`, as SciPy's tests do. R's names `p.value`, `stderr` and `conf.int` work
too. A measure that needs what a method does not give
does not apply to that method. For arrays, name the axes with the metric's `dims`.

==============  ==============================================================  ============
Measure         Value                                                           Best
==============  ==============================================================  ============
bias            mean of estimate - truth                                        near 0
relative_bias   mean of (estimate - truth) / truth                              near 0
empirical_se    standard deviation of estimate - truth                          lower
mse, rmse       mean of (estimate - truth)², and its root                       lower
model_se        root of the mean of se²                                         none
se_error        model_se / empirical_se - 1                                     near 0
coverage        share of intervals that hold the truth; setting `level`, 0.95   near `level`
width           mean width of those intervals                                   lower
size, power     share of p-values at or below the setting `alpha`, 0.05         see below
==============  ==============================================================  ============

`size` is best near `alpha`, and `power` is best when higher. Two more are for solvers, whose estimate is the trace of
an objective: `gap_at_budget` and `cost_to_tolerance`.

Examples
--------
>>> import numpy as np, rbench, tempfile
>>> def mean(sample):
...     return {"estimate": sample.mean(), "se": sample.std(ddof=1) / np.sqrt(len(sample))}
>>> metrics = {"coverage": coverage, "bias": bias}
>>> study = rbench.Study(lambda rng: (rng.normal(size=4), 0.0), methods={"mean": mean}, metrics=metrics)
>>> results = rbench.run(study, realizations=1000, out=tempfile.mkdtemp(), cluster="serial", report=False, quiet=True)
>>> rbench.analysis.summarize(results)[["metric", "misses"]].values.tolist()  # a normal interval is too short
[['coverage', True], ['bias', False]]
"""

from collections.abc import Mapping
from functools import cache
from statistics import NormalDist
from typing import Any

import numpy as np

from rbench import InputError, Metric, NotApplicable

__all__ = [
    "bias",
    "cost_to_tolerance",
    "coverage",
    "empirical_se",
    "gap_at_budget",
    "model_se",
    "mse",
    "power",
    "relative_bias",
    "rmse",
    "se_error",
    "size",
    "width",
]
_R_NAMES = {"pvalue": "p.value", "se": "stderr"}


def _field(result: Any, name: str) -> Any:
    if isinstance(result, Mapping):
        return result.get(name, result.get(_R_NAMES.get(name)))
    return getattr(result, name, None)


def _needed(result: Any, name: str) -> Any:
    if (value := _field(result, name)) is None:
        raise NotApplicable(f"the method gives no `{name}`. To score it, return a dict with that key.")
    return np.asarray(value) if isinstance(value, list | tuple) else value


def _point(result: Any) -> Any:
    is_plain = np.isscalar(result) or hasattr(result, "__array__") or type(result) in (list, tuple)
    if not is_plain or _field(result, "estimate") is not None:
        return _needed(result, "estimate")
    return np.asarray(result) if isinstance(result, list | tuple) else result


def _probability(name: str, value: float) -> float:
    if not 0 < value < 1:
        raise InputError(f"{name} must lie between 0 and 1, not {value!r}. Write 0.95 for 95%.")
    return value


@cache
def _normal_quantile(level: float) -> float:
    return NormalDist().inv_cdf((1 + level) / 2)


def _interval(result: Any, level: float) -> tuple[Any, Any]:
    """The method's own interval, or else the normal one from its standard error."""
    _probability("level", level)
    if _field(result, "low") is not None or _field(result, "high") is not None:
        return _needed(result, "low"), _needed(result, "high")
    if (ends := _field(result, "conf.int")) is not None:
        return np.asarray(ends)[..., 0], np.asarray(ends)[..., 1]
    if callable(own := _field(result, "confidence_interval")):
        low, high = own(confidence_level=level)
        return low, high
    half = _normal_quantile(level) * _needed(result, "se")
    return _point(result) - half, _point(result) + half


def _indicator(condition: Any, *operands: Any) -> Any:
    """1 or 0, but NaN where an operand is: a test that gave no p-value has not accepted its hypothesis."""
    return np.where(sum(np.isnan(operand) for operand in operands), np.nan, condition)[()]


def _error(estimate: Any, truth: Any) -> Any:
    return _point(estimate) - truth


def _relative_error(estimate: Any, truth: Any) -> Any:
    if np.any(np.equal(truth, 0)):
        raise NotApplicable("the truth is 0, so there is no relative bias.")
    return (_point(estimate) - truth) / truth


def _squared_error(estimate: Any, truth: Any) -> Any:
    return abs(_error(estimate, truth)) ** 2


def _se(estimate: Any, truth: Any) -> Any:
    return _needed(estimate, "se")


def _error_and_se(estimate: Any, truth: Any) -> tuple[Any, Any]:
    return _error(estimate, truth), _needed(estimate, "se")


def _covers(estimate: Any, truth: Any, level: float = 0.95) -> Any:
    low, high = _interval(estimate, level)
    return _indicator((low <= truth) & (truth <= high), low, high)


def _width(estimate: Any, truth: Any, level: float = 0.95) -> Any:
    low, high = _interval(estimate, level)
    return high - low


def _rejects(estimate: Any, truth: Any, alpha: float = 0.05) -> Any:
    pvalue = _needed(estimate, "pvalue")
    return _indicator(pvalue <= _probability("alpha", alpha), pvalue)


def _gaps(result: Any, truth: Any, unit: str) -> tuple[np.ndarray, np.ndarray]:
    """Return a solver's distance from the optimum at each step, and the cost up to each."""
    objective = _field(result, "objective")
    gaps = np.abs(np.asarray(result if objective is None else objective, float) - truth)
    costs = (
        np.arange(len(np.atleast_1d(gaps)))
        if unit == "iterations"
        else np.asarray(_needed(result, unit), float)
    )
    if gaps.ndim != 1 or not len(gaps) or costs.shape != gaps.shape:
        raise InputError(
            f"a solver must return its objective at each step, and as many `{unit}` if those count."
        )
    return gaps, costs


def _gap_at_budget(estimate: Any, truth: Any, budget: float, unit: str = "iterations") -> float:
    gaps, costs = _gaps(estimate, truth, unit)
    affordable = np.flatnonzero(costs <= budget)
    return (
        float(np.nan_to_num(gaps[affordable[-1]], nan=np.inf, posinf=np.inf)) if len(affordable) else np.inf
    )


def _cost_to_tolerance(estimate: Any, truth: Any, tolerance: float, unit: str = "iterations") -> float:
    gaps, costs = _gaps(estimate, truth, unit)
    reached = np.flatnonzero(gaps <= tolerance)
    return float(costs[reached[0]]) if len(reached) else np.inf


bias = Metric(_error, better={"near": 0})
"""The mean of estimate - truth."""
relative_bias = Metric(_relative_error, better={"near": 0})
"""The mean of (estimate - truth) / truth."""
empirical_se = Metric(_error, aggregate="empirical_se")
"""The standard deviation of estimate - truth, which for a fixed truth is that of the estimate."""
mse = Metric(_squared_error)
"""The mean squared error."""
rmse = Metric(_error, aggregate="rms")
"""The root of the mean squared error."""
model_se = Metric(_se, aggregate="rms", better="none")
"""The root of the mean of the squared standard errors that the method reports."""
se_error = Metric(_error_and_se, aggregate="se_error", better={"near": 0}, range=(-1, None))
"""`model_se` over `empirical_se`, minus 1."""
coverage = Metric(_covers, better={"near": "level"}, range=(0, 1))
"""The share of intervals that hold the truth. Without `low` and `high`, they are normal intervals at `level`."""
width = Metric(_width)
"""The mean width of the intervals of `coverage`."""
size = Metric(_rejects, better={"near": "alpha"}, range=(0, 1))
"""The share of p-values at or below `alpha`, where the hypothesis is true."""
power = Metric(_rejects, better="higher", range=(0, 1))
"""The share of p-values at or below `alpha`, where the hypothesis is false."""
gap_at_budget = Metric(_gap_at_budget, aggregate="median", finite=False)
"""The median of `|objective - truth|` at a solver's last step within `budget`. A solver that diverged has infinity.

The estimate is the objective at steps 0, 1, 2, ..., or a mapping with that as `objective`. With `unit="seconds"` the
cost of each step is the mapping's `seconds`, and likewise for any other key.
"""
cost_to_tolerance = Metric(_cost_to_tolerance, aggregate="median", finite=False)
"""The median cost at which `|objective - truth|` is first within `tolerance`. Never reaching it costs infinity."""
