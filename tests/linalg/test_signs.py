import itertools

import numpy as np
import pytest
from scipy.optimize import linprog

from rbench.errors import InputError
from rbench.linalg.signs import SearchTooLarge, all_patterns, cell_count, pattern_multisets, sign_patterns


def up_to_sign(table):
    return {tuple(row * row[0]) for row in np.asarray(table, int)}


def cells_by_linear_programming(X):
    patterns = ((1, *rest) for rest in itertools.product((1, -1), repeat=X.shape[1] - 1))
    bounds = -np.ones(X.shape[1])
    return {b for b in patterns if linprog(np.zeros(len(X)), -(X * b).T, bounds, bounds=(None, None)).success}


@pytest.mark.parametrize(
    ("dim", "samples", "cells"), [(1, 4, 1), (2, 5, 5), (3, 5, 11), (4, 8, 64), (5, 5, 16)]
)
def test_polynomial_search_lists_each_cell_once(dim, samples, cells):
    X = np.random.default_rng(dim).standard_normal((dim, samples))
    table = sign_patterns(X, "polynomial")
    assert len(table) == cells == cell_count(samples, dim)
    assert up_to_sign(table) == cells_by_linear_programming(X)


@pytest.mark.parametrize("search", ["auto", "exhaustive", "polynomial"])
def test_degenerate_samples_lose_no_cell(search):
    rng = np.random.default_rng(0)
    for _ in range(40):
        X = rng.integers(-2, 3, (5, 3)) @ rng.integers(-1, 2, (3, 12))
        X[:, 3], X[:, 4] = 0, -3 * X[:, 5]
        nonzero = X.any(axis=0)
        table = sign_patterns(X, search)
        seen = np.sign(rng.standard_normal((500, 5)) @ X[:, nonzero])
        assert up_to_sign(seen) <= up_to_sign(table[:, nonzero])
        assert (table[:, ~nonzero] == 1).all()


def test_size_depends_on_rank_and_distinct_samples_not_on_scale():
    rng = np.random.default_rng(1)
    X = rng.standard_normal((60, 3)) @ rng.standard_normal((3, 50))
    table = sign_patterns(np.tile(X * np.logspace(-150, 150, 50), 2))
    assert table.shape == (cell_count(50, 3), 100)
    assert up_to_sign(table[:, :50]) == up_to_sign(sign_patterns(X))
    assert sign_patterns(np.zeros((2, 3))).tolist() == [[1, 1, 1]]


def test_all_patterns_and_multisets():
    assert up_to_sign(all_patterns(10)) == {(1, *b) for b in itertools.product((1, -1), repeat=9)}
    assert pattern_multisets(3, 2).tolist() == [[0, 0], [0, 1], [0, 2], [1, 1], [1, 2], [2, 2]]


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((300, 400), {}),
        ((2, 40), {"search": "exhaustive"}),
        ((3, 30), {"components": 4}),
        ((3, 30), {"limit": 100}),
        ((2, 20_000), {}),
    ],
)
def test_large_searches_are_refused(shape, options):
    with pytest.raises(SearchTooLarge, match="limit is"):
        sign_patterns(np.random.default_rng(0).standard_normal(shape), **options)


def test_unknown_search():
    with pytest.raises(InputError, match="Did you mean 'polynomial'"):
        sign_patterns(np.eye(2), "polynomal")
