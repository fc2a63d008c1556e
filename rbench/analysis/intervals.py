"""Confidence intervals. `alpha` is the chance of missing, both sides together."""

from dataclasses import dataclass

import numpy as np
from scipy import special

ALPHA = 0.05


@dataclass(frozen=True)
class Estimate:
    value: np.ndarray
    se: np.ndarray
    skew: np.ndarray  # of the estimate, not of one realization
    count: np.ndarray
    bias: np.ndarray | float = 0.0

    @np.errstate(all="ignore")
    def interval(self, alpha: float = ALPHA) -> tuple[np.ndarray, np.ndarray]:
        """Student's interval, extended on the side of the long tail.

        The extension inverts the cubic that removes skewness from the t statistic (Hall 1992, "On the
        removal of skewness by transformation"). The other side is not shortened, because the sample's
        skewness is noisy.
        """
        counts, index = np.unique(self.count, return_inverse=True)
        t = -special.stdtrit(counts - 1.0, alpha / 2)[index].reshape(np.shape(self.count))
        skew = np.maximum(np.abs(np.nan_to_num(self.skew)), 1e-6)
        far = np.maximum(t, 3 / skew * (1 - np.cbrt(1 - skew * (t + skew / 6))))
        low = self.value - np.where(self.skew < 0, far, t) * self.se - np.maximum(self.bias, 0)
        high = self.value + np.where(self.skew > 0, far, t) * self.se - np.minimum(self.bias, 0)
        infinite = np.isinf(self.value)
        return np.where(infinite, self.value, low), np.where(infinite, self.value, high)


@np.errstate(all="ignore")
def wilson_interval(rate: np.ndarray, count: np.ndarray, alpha: float) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's interval for a share, which has a width even if all or none succeed."""
    weight = special.ndtri(alpha / 2) ** 2 / count
    centre = (rate + weight / 2) / (1 + weight)
    half = np.sqrt(weight * rate * (1 - rate) + weight**2 / 4) / (1 + weight)
    return np.clip(centre - half, 0, rate), np.clip(centre + half, rate, 1)


@np.errstate(all="ignore")
def clopper_pearson_interval(
    rate: np.ndarray, trials: np.ndarray, alpha: float
) -> tuple[np.ndarray, np.ndarray]:
    """The exact binomial interval. `trials` need not be whole, as an effective sample size is not."""
    events, others = rate * trials, (1 - rate) * trials
    low = special.betaincinv(events, others + 1, alpha / 2)
    high = special.betainccinv(events + 1, others, alpha / 2)
    return np.where(rate == 0, 0, low), np.where(rate == 1, 1, high)


@np.errstate(all="ignore")
def order_statistic(central: np.ndarray, count: np.ndarray, rank: np.ndarray) -> np.ndarray:
    """Return the value at `rank`, from 0 and interpolated. `central` holds those around rank (count - 1) // 2."""
    position = np.clip(rank - (count - 1) // 2 + central.shape[-1] // 2, 0, central.shape[-1] - 1)
    below, above = (
        np.take_along_axis(central, rounded(position).astype(int)[..., None], -1)[..., 0]
        for rounded in (np.floor, np.ceil)
    )
    share = position % 1
    return np.where(below == above, below, (1 - share) * below + share * above)


def median_interval(central: np.ndarray, count: np.ndarray, alpha: float) -> tuple[np.ndarray, np.ndarray]:
    """The two order statistics that hold the median for any distribution; NaN if there are too few."""
    counts, index = np.unique(count, return_inverse=True)
    guess = np.floor((counts + special.ndtri(alpha / 2) * np.sqrt(counts)) / 2).astype(int)
    candidates = np.clip(guess[:, None] + np.arange(-3, 4), 0, counts[:, None])
    valid = _half_binomial_cdf(candidates, counts[:, None]) <= alpha / 2
    outside = np.where(valid, candidates, -1).max(-1)[index].reshape(count.shape)
    low, high = (order_statistic(central, count, rank) for rank in (outside, count - 1 - outside))
    return np.where(outside < 0, np.nan, low), np.where(outside < 0, np.nan, high)


def median_se(central: np.ndarray, count: np.ndarray) -> np.ndarray:
    """The standard error that an interval of order statistics implies (Price and Bonett 2001)."""
    outside = np.maximum(np.round((count - 1) / 2 - np.sqrt(count)), 0).astype(int)
    width = order_statistic(central, count, count - 1 - outside) - order_statistic(central, count, outside)
    return width / (-2 * special.ndtri(_half_binomial_cdf(outside, count)))


def _half_binomial_cdf(successes: np.ndarray, count: np.ndarray) -> np.ndarray:
    """`special.bdtr` loses its accuracy at millions of trials."""
    return np.where(
        successes < count, special.betainc(np.maximum(count - successes, 1), successes + 1, 0.5), 1
    )
