"""Synthetic views of shared factors. The truth is the number of leading columns that depend on them."""

import numpy as np
from scipy import sparse

from rbench.arguments import as_count, as_number
from rbench.suites.maxvar.model import View


def dense_problem(
    rng: np.random.Generator,
    entities: int = 500,
    features: int = 25,
    factors: int = 20,
    noise_std: float = 0.1,
    outliers: int = 0,
    views: int = 3,
) -> tuple[list[View], int]:
    """Draw X_i = ([Z A_i, O_i] + noise_std E_i) / sqrt(entities), all Gaussian, with Z shared.

    Z has `factors` columns. O_i is `outliers` more columns, unrelated to Z, with the power of Z A_i.

    Parameters
    ----------
    rng : numpy.random.Generator
        The source of randomness.
    entities : int
        The number of rows of each view.
    features : int
        The number of its columns that depend on Z.
    factors : int
        The number of columns of Z.
    noise_std : float
        The standard deviation of the noise's entries.
    outliers : int
        The number of further, unrelated columns.
    views : int
        The number of views.

    Returns
    -------
    views : list of ndarray
        Each has shape (entities, features + outliers).
    truth : int
        `features`.

    References
    ----------
    Modelled on Fu et al. 2017.

    Examples
    --------
    >>> views, clean = dense_problem(np.random.default_rng(0), 40, 5, outliers=3)
    >>> views[0].shape, clean
    ((40, 8), 5)
    """
    for name, count in {
        "entities": entities,
        "features": features,
        "factors": factors,
        "views": views,
    }.items():
        as_count(count, name)
    as_count(outliers, "outliers", least=0)
    as_number(noise_std, "noise_std")
    Z = rng.standard_normal((entities, factors))
    result = []
    for _ in range(views):
        X = Z @ rng.standard_normal((factors, features))
        if outliers:
            unrelated = rng.standard_normal((entities, outliers))
            X = np.hstack([X, unrelated * np.sqrt(np.mean(X**2) / np.mean(unrelated**2))])
        result.append((X + noise_std * rng.standard_normal(X.shape)) / entities**0.5)
    return result, features


def sparse_problem(
    rng: np.random.Generator,
    features: int = 1000,
    entities: int | None = None,
    row_nonzeros: float = 5,
    noise_std: float = 0.1,
    views: int = 3,
) -> tuple[list[View], int]:
    """Draw X_i = Z A_i + noise_std E_i as CSR arrays, from sparse Gaussian matrices, with Z shared.

    A row has about `row_nonzeros` entries, half of them noise. `entities` defaults to 1.25 `features`.

    Parameters
    ----------
    rng : numpy.random.Generator
        The source of randomness.
    features : int
        The number of its columns that depend on Z.
    entities : int
        The number of rows of each view.
    row_nonzeros : float
        About how many entries a row has.
    noise_std : float
        The standard deviation of the noise's entries.
    views : int
        The number of views.

    Returns
    -------
    views : list of csr_array
        Each has shape (entities, features).
    truth : int
        `features`.

    References
    ----------
    Modelled on Fu et al. 2017.

    Examples
    --------
    >>> views, clean = sparse_problem(np.random.default_rng(0), features=40)
    >>> views[0].shape, clean
    ((50, 40), 40)
    """
    as_count(features, "features")
    entities = features * 5 // 4 if entities is None else entities
    as_count(entities, "entities")
    as_count(views, "views")
    as_number(row_nonzeros, "row_nonzeros")
    as_number(noise_std, "noise_std")

    def draw(rows: int, nonzeros: float) -> View:
        density = min(nonzeros / features, 1)
        return sparse.random_array(
            (rows, features), density=density, format="csr", rng=rng, data_sampler=rng.standard_normal
        )

    half = row_nonzeros / 2
    Z = draw(entities, half**0.5)
    return [Z @ draw(features, half**0.5) + noise_std * draw(entities, half) for _ in range(views)], features
