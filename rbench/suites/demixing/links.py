"""Link functions g, with the antiderivatives that the descent methods minimise."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rbench.errors import InputError, NotApplicable, did_you_mean


class Link(NamedTuple):
    """An elementwise function. DHT and DST need it smooth and increasing, and need its antiderivative.

    Parameters
    ----------
    function : callable
        g, of an array.
    antiderivative : callable, optional
        A function whose derivative is g.

    References
    ----------
    Modelled on Soltani and Hegde 2017.

    Examples
    --------
    >>> from rbench.suites.demixing import cosine, dht, problem
    >>> data, truth = problem(np.random.default_rng(0), link=Link(np.sinh, np.cosh), length=64)
    >>> round(cosine(dht(data), truth), 4)
    1.0
    """

    function: Callable[[np.ndarray], np.ndarray]
    antiderivative: Callable[[np.ndarray], np.ndarray] | None = None


def as_link(link: str | Link) -> Link:
    """Return a link, given it or its name."""
    if isinstance(link, Link):
        return link
    links = {
        "identity": Link(lambda u: u, lambda u: u * u / 2),
        "sin": Link(lambda u: 2 * u + np.sin(u), lambda u: u * u - np.cos(u)),
        "tanh": Link(np.tanh, lambda u: np.abs(u) + np.log1p(np.exp(-2 * np.abs(u)))),
        "sign": Link(np.sign),
    }
    if not isinstance(link, str) or link not in links:
        raise InputError(
            f"link must be a Link or one of {', '.join(links)}, not {link!r}.{did_you_mean(link, links)}"
        )
    return links[link]


def smooth_link(link: str | Link) -> tuple[Callable[..., np.ndarray], Callable[..., np.ndarray]]:
    """Return g and its antiderivative, or say why gradient descent cannot use this link."""
    function, antiderivative = as_link(link)
    advice = "Use oneshot, nlcd_lasso or lasso, which ignore the link."
    if antiderivative is None:
        name = f"the {link} link" if isinstance(link, str) else "this one"
        raise NotApplicable(
            f"DHT and DST need a smooth increasing link with its antiderivative, unlike {name}. {advice}"
        )
    if isinstance(link, Link):
        u, h = np.linspace(-4, 4, 160), 1e-5
        values = function(u)
        if not (np.diff(values) >= 0).all():
            raise NotApplicable(f"DHT and DST need an increasing link, and this one is not. {advice}")
        slopes = (antiderivative(u + h) - antiderivative(u - h)) / (2 * h)
        if not np.allclose(slopes, values, rtol=0, atol=1e-4 * np.abs(values).max()):
            raise InputError("The derivative of the link's antiderivative is not the link's function.")
    return function, antiderivative
