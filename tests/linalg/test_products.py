from itertools import product

import numba
import numpy as np
import pytest

from rbench.linalg import lanes, tiles
from rbench.linalg.products import (
    frobenius,
    gram_matrix,
    inner,
    mode_product,
    multiply,
    multiply_transposed,
    rescale,
    transposed,
    unfold,
)
from tests.reference import tucker as reference

# Between them these take every route: tiles, bands and panels, prefetching, BLAS.
LARGE = [((23, 2100), 3), ((3, 25, 1500), 5), ((70, 80, 3), 27), ((110, 100, 101), 2)]


def test_mode_products_and_unfoldings_equal_numpys():
    rng = np.random.default_rng(0)
    small = [(rng.integers(1, 20, rng.integers(1, 5)), rng.integers(1, 14)) for _ in range(150)]
    for shape, rows in small + LARGE:
        X = rng.standard_normal(shape)
        for mode, size in enumerate(shape):
            A = rng.standard_normal((rows, size))
            expected = np.moveaxis(np.tensordot(A, X, (1, mode)), 0, mode)
            assert np.abs(mode_product(X.ravel(), np.array(shape), mode, A) - expected.ravel()).max() < 1e-12
            assert np.array_equal(unfold(X.ravel(), np.array(shape), mode), reference.unfold(X, mode))


@pytest.mark.parametrize(("rows", "columns", "depth"), [(1, 1, 1), (3, 4, 9), (5, 7, 16), (26, 25, 300)])
def test_a_product_touches_nothing_beyond_its_arrays(rows, columns, depth):
    def fenced(*shape):
        memory = np.full(np.prod(shape) + 40, np.nan)
        memory[20:-20] = np.random.default_rng(1).standard_normal(len(memory) - 40)
        return memory, memory[20:-20].reshape(shape)

    (_, A), (_, B), (memory, out) = fenced(rows, depth), fenced(columns, depth), fenced(rows, columns)
    multiply_transposed(A, B, out)
    np.testing.assert_allclose(out, A @ B.T, atol=1e-12)
    assert np.isnan(memory).sum() == 40


@pytest.mark.parametrize("avx512", [False, True])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_every_height_and_width_of_tile_writes_just_its_own_entries(dtype, avx512, monkeypatch):
    """LLVM makes the code for either kind of processor run on this one."""
    for module in (lanes, tiles):
        monkeypatch.setattr(module, "has_avx512", lambda: avx512)
    uncached = numba.njit(multiply.py_func)
    rng, batches, depth = np.random.default_rng(4), 3, 5
    for rows, columns in product(range(1, 14), range(1, 35)):
        A = rng.integers(-9, 10, (rows, depth)).astype(dtype)
        X = rng.integers(-9, 10, (batches, depth, columns)).astype(dtype)
        memory = np.full(batches * rows * columns + 80, np.nan, dtype)
        uncached(A, X.reshape(-1, columns), memory[40:-40].reshape(-1, columns))
        assert np.array_equal(memory[40:-40], (A @ X).ravel())
        assert np.isnan(memory).sum() == 80


@pytest.mark.parametrize("shape", [(1, 1), (4, 9), (7, 513), (41, 1700), (130, 40)])
def test_gram_matrices_equal_numpys(shape):
    A, out = np.random.default_rng(3).standard_normal(shape), np.full((shape[0],) * 2, np.nan)
    gram_matrix(A, out)
    np.testing.assert_allclose(out, A @ A.T, atol=1e-10)


@pytest.mark.parametrize("shape", [(1, 1), (33, 257), (13, 90_001), (90_001, 13)])
def test_transposes_equal_numpys(shape):
    A = np.random.default_rng(5).standard_normal(shape)
    assert np.array_equal(transposed(A), A.T)


def test_sums_do_not_depend_on_alignment():
    values = np.random.default_rng(2).standard_normal(1001)
    results = set()
    for offset in range(9):
        shifted = np.empty(1010)[offset : offset + 1001]
        shifted[:] = values
        result = mode_product(shifted, np.array([7, 11, 13]), 1, shifted[:33].reshape(3, 11))
        results.add((inner(shifted, shifted), result.tobytes()))
    assert len(results) == 1


@pytest.mark.parametrize("scale", [0.0, 1e-310, 1e-170, 1.0, 1e170, 1e300])
def test_rescaling_is_exact(scale):
    A = np.array([[3.0, -4.0]]) * scale
    scaled = A.copy()
    unit = rescale(scaled)
    assert np.array_equal(unit * scaled, A)
    assert not scale or 1 <= np.abs(scaled).max() <= 4
    assert frobenius(A.ravel()) == pytest.approx(5 * scale, rel=1e-12, abs=0)
