"""Aggregates with each realization's part in their error: the delta method.

To first order every aggregate's error is a sum of independent terms, one for each realization. Differences,
ratios and means over grid points combine these terms realization by realization, so all correlation between
methods, grid points and time steps is accounted for.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from rbench.analysis.batches import dot
from rbench.analysis.intervals import Estimate


@dataclass(frozen=True)
class InfluenceFunction:
    """An array of aggregates, and the terms of their errors."""

    value: np.ndarray
    terms: np.ndarray  # (..., batches), or replicates for a function; the squares sum to the variance
    count: np.ndarray
    aggregate: str = "mean"
    roughness: np.ndarray | None = None  # (..., 7): how ragged the order statistics around a median are
    bias: np.ndarray | None = None
    # The rest describe a method's own aggregate, and arithmetic drops them.
    central: np.ndarray | None = None  # (..., odd): the sorted values around a median
    normal_se: np.ndarray | None = None  # for normal estimates, as Morris, White and Crowther give it

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        return {name: part for name, part in vars(self).items() if isinstance(part, np.ndarray | np.generic)}  # type: ignore[misc]

    def rearranged(self, arrange: Callable[[str, np.ndarray], np.ndarray]) -> InfluenceFunction:
        """Apply `arrange(name, array)` to each array, to select or reshape the leading axes."""
        return replace(self, **{name: arrange(name, part) for name, part in self.arrays.items()})  # type: ignore[arg-type]

    def column(self) -> InfluenceFunction:
        """Add a last axis of one point."""
        return self.rearranged(lambda _, part: np.expand_dims(part, np.ndim(self.value)))

    def times(self, factor: np.ndarray) -> InfluenceFunction:
        roughness = None if self.roughness is None else self.roughness * factor[..., None]
        bias = None if self.bias is None else self.bias * factor
        terms = self.terms * factor[..., None]
        return InfluenceFunction(self.value * factor, terms, self.count, self.aggregate, roughness, bias)

    def minus(self, other: InfluenceFunction) -> InfluenceFunction:
        length = max(self.terms.shape[-1], other.terms.shape[-1])  # a difference of medians has more terms
        terms = _padded(self.terms, length) - _padded(other.terms, length)
        if self.roughness is not None and other.roughness is not None:
            # Medians of nearly the same values have the same terms, yet differ by the noise of single values.
            terms = np.concatenate([terms, self.roughness - other.roughness], -1)
        aggregate = "function" if self.aggregate == "function" else "mean"
        count = np.minimum(self.count, other.count)
        bias = np.asarray(self._bias - other._bias)
        return InfluenceFunction(self.value - other.value, terms, count, aggregate, bias=bias)

    @property
    def _bias(self) -> np.ndarray:
        return np.zeros(np.shape(self.value)) if self.bias is None else self.bias

    @property
    def se(self) -> np.ndarray:
        return np.sqrt(dot(self.terms, self.terms))

    def distance(self, target: np.ndarray) -> InfluenceFunction:
        """Return |value - target|.

        Noise makes a distance too long, by up to √(2/π) standard errors at the target itself. Summed over many
        points that would count against the noisier method, so it is allowed for wherever the target is in reach.
        """
        gap, se = self.value - target, self.se
        signed = self.times(np.where(gap < 0, -1.0, 1.0))
        return replace(
            signed, value=np.abs(gap), bias=np.where(np.abs(gap) < 3 * se, np.sqrt(2 / np.pi) * se, 0)
        )

    @np.errstate(all="ignore")
    def estimate(self, test_share: float | None = None) -> Estimate:
        """With `test_share`, the variance has the correction of Nadeau and Bengio (2003) for shared data."""
        squares = np.square(self.terms)
        variance = squares.sum(-1)
        skew = dot(squares, self.terms) / variance**1.5
        if self.aggregate == "function":
            skew = skew * np.sqrt(self.terms.shape[-1])
        if test_share:
            variance = variance * (1 + self.count * test_share / (1 - test_share))
        se = np.where(self.count > 1, np.sqrt(variance), np.nan)
        return Estimate(self.value, se, skew, self.count, self._bias)


def _padded(terms: np.ndarray, length: int) -> np.ndarray:
    spare = length - terms.shape[-1]
    return np.concatenate([terms, np.zeros((*terms.shape[:-1], spare))], -1) if spare else terms


class Average:
    """The weighted or the geometric mean of aggregates over points, which arrive in blocks."""

    def __init__(self, *, geometric: bool = False) -> None:
        self.geometric = geometric
        self.points: np.ndarray | int = 0
        self._sums: dict[str, np.ndarray] = {}

    @np.errstate(all="ignore")
    def add(self, block: InfluenceFunction, used: np.ndarray, weights: np.ndarray | float = 1.0) -> Average:
        """Add aggregates of shape (..., points), where `used`."""
        slopes = np.where(used, 1 / block.value if self.geometric else weights, 0)
        values = np.log(block.value) if self.geometric else block.value * weights
        terms, bias = block.terms, slopes * block._bias
        if self.geometric:
            spread = block.se * slopes
            if block.aggregate == "median":  # between two clusters, its error can be many times itself
                slopes = slopes * np.where(spread > 0, np.arcsinh(spread) / spread, 1)
                spread = np.arcsinh(spread)
            elif block.aggregate != "function":  # the jackknife's terms of the logarithm, to second order
                terms = terms * (1 + terms * (slopes / 2)[..., None])
            bias = -(np.minimum(spread, 1) ** 2) / 2
        numbers = {"value": values, "count": block.count, "bias": bias}
        parts = {name: np.where(used, array, 0).sum(-1) for name, array in numbers.items()}
        for name, array in (("terms", terms), ("roughness", block.roughness)):
            if array is not None:
                array = array if used.all() else np.where(used[..., None], array, 0)
                parts[name] = np.einsum("...p,...pr->...r", slopes, array)
        self._sums = {name: self._sums.get(name, 0) + part for name, part in parts.items()}
        self._aggregate = block.aggregate
        self.points = self.points + used.sum(-1)
        return self

    @np.errstate(all="ignore")
    def result(self) -> InfluenceFunction:
        sums = self._sums
        count = sums["count"] // np.maximum(self.points, 1)
        total = InfluenceFunction(
            sums["value"], sums["terms"], count, self._aggregate, sums.get("roughness"), sums["bias"]
        )
        mean = total.times(1 / np.asarray(self.points))
        if not self.geometric:
            return mean
        # The bias stays: a noisy mean's logarithm is too low, and that does not average out over points.
        value = np.exp(mean.value)
        return replace(mean.times(value), value=value)
