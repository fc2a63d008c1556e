"""The slope of a line, when the noise grows with x. Run: rbench examples/regression.yaml"""

import numpy as np
from scipy import stats


def problem(rng, n, slope=2.0):
    x = rng.normal(size=n)
    return (x, slope * x + abs(x) * rng.normal(size=n)), slope


def least_squares(data):
    fit = stats.linregress(*data)
    return {"estimate": fit.slope, "se": fit.stderr}


def sandwich(data):
    """Least squares with the standard error HC3 of MacKinnon and White (1985)."""
    x, y = (values - values.mean() for values in data)
    slope, leverage = x @ y / (x @ x), 1 / len(x) + x**2 / (x @ x)
    return {"estimate": slope, "se": np.linalg.norm(x * (y - slope * x) / (1 - leverage)) / (x @ x)}


def ridge(data, penalty):
    x, y = (values - values.mean() for values in data)
    return x @ y / (x @ x + penalty)  # an estimate alone, so it has no coverage
