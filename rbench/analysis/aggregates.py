"""The built-in aggregates and their influence functions, from values that arrive in pieces."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rbench.analysis import batches
from rbench.analysis.batches import dot
from rbench.analysis.influence import InfluenceFunction
from rbench.analysis.intervals import median_se, order_statistic

# Each call starts a pass over arrays (..., parts, realizations), which are NaN where there is no value.
type Pieces = Callable[[], Iterator[np.ndarray]]

SORTED_VALUES = 2**18  # of a row; a median of more is first bracketed from a thinned copy
_NEAR = np.linspace(-1, 1, 7)


@np.errstate(all="ignore")
def influence_of(pieces: Pieces, aggregate: str, length: int) -> InfluenceFunction:
    """Aggregate rows of at most `length` realizations."""
    return replace(_AGGREGATES[aggregate](pieces, length), aggregate=aggregate)


@np.errstate(all="ignore")
def from_replicates(rows: np.ndarray, count: np.ndarray) -> InfluenceFunction:
    """Each row holds a function's estimate from `count` realizations, and then its bootstrap replicates."""
    replicates = _mean(lambda: iter([rows[..., 1:]]), rows.shape[-1] - 1)
    terms = replicates.terms * np.sqrt(np.where(replicates.count > 1, replicates.count, np.nan))[..., None]
    value = rows[..., 0, 0]
    return InfluenceFunction(value, terms, np.where(np.isnan(value), 0, count), "function")


@dataclass(frozen=True)
class _Moments:
    """The means of a few quantities of each realization."""

    means: list[np.ndarray]
    deviations: list[np.ndarray]  # from the means, summed by batch
    count: np.ndarray
    products: np.ndarray | None  # (quantity, quantity, ...): the summed products of deviations, if batched

    def function(self, value: np.ndarray, gradient: Sequence[np.ndarray | float]) -> InfluenceFunction:
        """Return the influence function of `value`, a function of the means."""
        scale = np.where(self.count > 1, (self.count * (self.count - 1.0)) ** -0.5, 0)
        slopes = np.array([slope * scale for slope in gradient])
        terms = self.deviations[0] * slopes[0, ..., None]
        for deviations, slope in zip(self.deviations[1:], slopes[1:], strict=True):
            terms += deviations * slope[..., None]
        if self.products is not None:  # batches only estimate the variance, and here it is known
            known = np.einsum("i...,ij...,j...->...", slopes, self.products, slopes)
            factor = np.sqrt(known / dot(terms, terms))
            terms *= np.where(np.isfinite(factor), factor, 1)[..., None]
        return InfluenceFunction(value, terms, self.count)


def _moments(pieces: Iterator[Sequence[np.ndarray]], length: int) -> _Moments:
    """Each piece is a list of quantities, which are NaN together."""
    start, sums, sizes = 0, [], []
    pivots: list[np.ndarray] = []  # taken off first, so that a large offset does not cancel the spread
    products = np.zeros(())
    for quantities in pieces:
        totals = [quantity.sum(-1) for quantity in quantities]
        absent = np.isnan(quantities[0]) if np.isnan(totals[0]).any() else None
        width = quantities[0].shape[-1]
        count = np.full(totals[0].shape, width)
        if absent is not None:
            totals = [np.where(absent, 0, quantity).sum(-1) for quantity in quantities]
            count = count - np.count_nonzero(absent, -1)
        if width == length:
            pivots = [total / count for total in totals]
        pivots = pivots or [np.nan_to_num(total / count, posinf=0, neginf=0) for total in totals]
        centred = [quantity - pivot[..., None] for quantity, pivot in zip(quantities, pivots, strict=True)]
        for quantity in centred if absent is not None else ():
            np.copyto(quantity, 0, where=absent)
        if width == length:
            return _Moments(pivots, centred, count, None)
        if absent is None:
            size = np.minimum(step := batches.batch_size(start), np.arange(width, 0, -step))
        else:
            size = batches.batch_sums((~absent).astype(float), start)
        sums.append([batches.batch_sums(quantity, start) for quantity in centred])
        sizes.append(np.broadcast_to(size, sums[-1][0].shape))
        products = products + np.array([[dot(one, other) for one in centred] for other in centred])
        start += width
    size = _joined(sizes, length)
    count = size.sum(-1).astype(int)
    deviations = [_joined(parts, length) for parts in zip(*sums, strict=True)]
    rests = np.array([part.sum(-1) / count for part in deviations])
    for part, rest in zip(deviations, rests, strict=True):
        part -= size * np.where(count > 0, rest, 0)[..., None]
    means = [pivot + rest for pivot, rest in zip(pivots, rests, strict=True)]
    return _Moments(means, deviations, count, products - count * rests * rests[:, None])


def _joined(parts: Sequence[np.ndarray], length: int) -> np.ndarray:
    """Join batches, and add empty ones where the rows end before `length` realizations."""
    spare = batches.batch_count(length) - sum(part.shape[-1] for part in parts)
    return np.concatenate([*parts, np.zeros((*parts[0].shape[:-1], spare))], -1)


def _mean(pieces: Pieces, length: int) -> InfluenceFunction:
    moments = _moments(([piece[..., 0, :]] for piece in pieces()), length)
    return moments.function(moments.means[0], [1])


def _rate(pieces: Pieces, length: int) -> InfluenceFunction:
    moments = _moments(([piece[..., 0, :], piece[..., 1, :]] for piece in pieces()), length)
    events, trials = moments.means
    return moments.function(events / trials, [1 / trials, -events / trials**2])


def _root(squares: InfluenceFunction) -> InfluenceFunction:
    """The terms are the jackknife's: first-order ones would halve the part of a realization that dominates."""
    root = np.sqrt(squares.value)
    stretch = np.sqrt(squares.count / np.maximum(squares.count - 1, 1))[..., None]
    left_out = np.sqrt(np.maximum(squares.value[..., None] - stretch * squares.terms, 0))
    terms = squares.terms / np.maximum(root[..., None] + left_out, np.finfo(float).tiny)
    return InfluenceFunction(root, terms, squares.count)


def _rms(pieces: Pieces, length: int) -> InfluenceFunction:
    return _root(_mean(lambda: map(np.square, pieces()), length))


def _sd(pieces: Pieces, length: int) -> InfluenceFunction:
    def powers() -> Iterator[list[np.ndarray]]:
        centre = None
        for piece in pieces():
            values = piece[..., 0, :]
            if centre is None:
                centre = np.nan_to_num(np.nansum(values, -1) / np.count_nonzero(~np.isnan(values), -1))
            shifted = values - centre[..., None]
            yield [shifted, np.square(shifted)]

    moments = _moments(powers(), length)
    (mean, square), bessel = moments.means, moments.count / (moments.count - 1.0)
    variance = np.where(moments.count > 1, bessel * np.maximum(square - mean**2, 0), np.nan)
    return _root(moments.function(variance, [-2 * bessel * mean, bessel]))


def _empirical_se(pieces: Pieces, length: int) -> InfluenceFunction:
    sd = _sd(pieces, length)
    return replace(sd, normal_se=sd.value / np.sqrt(2 * (sd.count - 1)))


def _se_error(pieces: Pieces, length: int) -> InfluenceFunction:
    """The RMS of the second part over the standard deviation of the first, minus 1."""
    empirical = _sd(pieces, length)
    variances = _mean(lambda: (np.square(piece[..., 1:, :]) for piece in pieces()), length)
    model = _root(variances)
    ratio = model.value / empirical.value
    terms = model.times(1 / empirical.value).minus(empirical.times(ratio / empirical.value)).terms
    normal_se = ratio * np.sqrt((variances.se / variances.value) ** 2 / 4 + 1 / (2 * (model.count - 1)))
    return InfluenceFunction(ratio - 1, terms, model.count, normal_se=normal_se)


def _median(pieces: Pieces, length: int) -> InfluenceFunction:
    central, count = _central(lambda: (piece[..., 0, :] for piece in pieces()), length)
    ranks = [(count - 1) / 2 + step * np.sqrt(count) / 2 for step in _NEAR]
    near = np.stack([order_statistic(central, count, rank) for rank in ranks], -1)
    median = near[..., len(_NEAR) // 2]
    above = median[..., None, None]
    signs = _mean(lambda: (_signs(piece, above) for piece in pieces()), length)
    terms = signs.terms * np.where(signs.se > 0, median_se(central, count) / signs.se, 0)[..., None]
    near = near - near.mean(-1, keepdims=True) - dot(near, _NEAR)[..., None] * _NEAR / (_NEAR @ _NEAR)
    roughness = np.nan_to_num(near, posinf=0, neginf=0) / np.sqrt(2)
    return InfluenceFunction(median, terms, count, roughness=roughness, central=central)


def _signs(values: np.ndarray, median: np.ndarray) -> np.ndarray:
    """`np.sign(values - median)`, but 0 where both are infinite."""
    signs = ((values > median).view(np.int8) - (values < median).view(np.int8)).astype(float)
    np.copyto(signs, np.nan, where=np.isnan(values))
    return signs


def _central(pieces: Pieces, length: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted values within eight standard errors of each row's middle, and how many it has in all."""
    stride, start, thinned = -(-length // SORTED_VALUES), 0, []
    for piece in pieces():
        thinned.append(piece[..., -start % stride :: stride].copy())
        start += piece.shape[-1]
    ordered = np.concatenate(thinned, -1)
    ordered.sort(-1)
    count = np.count_nonzero(~np.isnan(ordered), -1)
    reach = min(int(4 * np.sqrt(length)) + 2, length // 2 + 1)
    offsets = np.arange(-reach, reach + 1)

    def ranks(count: np.ndarray) -> np.ndarray:
        return np.clip((count[..., None] - 1) // 2 + offsets, 0, np.maximum(count[..., None] - 1, 0))

    if stride == 1:
        return np.take_along_axis(ordered, ranks(count), -1), count
    # A second pass keeps only what lies between two quantiles of the thinned copy, which surely hold those ranks.
    margin = (8 * np.sqrt(count) + reach / stride + 2).astype(int)
    low, high = (
        np.where((rank >= 0) & (rank < count), _taken(ordered, rank), side * np.inf)
        for side, rank in ((-1, count // 2 - margin), (1, count // 2 + margin))
    )
    count, below = np.zeros((2, *count.shape), int)
    between: dict[tuple[int, ...], list[np.ndarray]] = {row: [] for row in np.ndindex(count.shape)}
    for piece in pieces():
        count = count + np.count_nonzero(~np.isnan(piece), -1)
        below = below + np.count_nonzero(piece <= low[..., None], -1)
        inside = (piece > low[..., None]) & (piece < high[..., None])
        for row, kept in between.items():
            kept.append(piece[row][inside[row]])
    central = np.empty((*count.shape, len(offsets)))
    for row, kept in between.items():
        values = np.r_[low[row], np.sort(np.concatenate(kept)), high[row]]
        central[row] = values.take(ranks(np.asarray(count[row])) - below[row] + 1, mode="clip")
    return np.where(count[..., None] > 0, central, np.nan), count


def _taken(ordered: np.ndarray, rank: np.ndarray) -> np.ndarray:
    return np.take_along_axis(ordered, np.clip(rank, 0, ordered.shape[-1] - 1)[..., None], -1)[..., 0]


_AGGREGATES: dict[str, Callable[[Pieces, int], InfluenceFunction]] = {
    "mean": _mean,
    "rms": _rms,
    "median": _median,
    "sd": _sd,
    "rate": _rate,
    "empirical_se": _empirical_se,
    "se_error": _se_error,
}
