import numpy as np
import pytest

from rbench.linalg.bases import orthonormalize, polar, principal_basis


def with_singular_values(rng, rows, columns, values):
    U, V = (np.linalg.qr(rng.standard_normal((size, len(values)))).Q for size in (rows, columns))
    return U * values @ V.T, U, V


def assert_orthonormal(rows):
    np.testing.assert_allclose(rows @ rows.T, np.eye(len(rows)), atol=1e-9)


@pytest.mark.parametrize(
    "values", [[3, 2, 1], [1, 1, 1], [1, 0.1, 2e-3], [1, 1e-3, 1e-6], [1, 1, 0], [0, 0, 0]]
)
@pytest.mark.parametrize("size", [3, 10, 41])
def test_the_polar_factor_is_orthonormal_and_attains_the_nuclear_norm(values, size):
    S, U, V = with_singular_values(np.random.default_rng(0), 3, size, values)
    Q = np.eye(3, size)
    assert polar(S, Q) == pytest.approx(sum(values), abs=1e-12)
    assert_orthonormal(Q)
    assert np.vdot(Q, S) == pytest.approx(sum(values), abs=1e-11)
    if min(values):
        np.testing.assert_allclose(Q, U @ V.T, atol=1e-9)


@pytest.mark.parametrize("values", [[2, 1, 0], [1, 0, 0], [0, 0, 0]])
def test_a_deficient_polar_factor_is_the_limit_from_the_old_basis(values):
    rng = np.random.default_rng(3)
    S, Q = with_singular_values(rng, 3, 7, values)[0], np.linalg.qr(rng.standard_normal((7, 3))).Q.T.copy()
    U, _, Vt = np.linalg.svd(S + 1e-8 * Q, full_matrices=False)
    polar(S, Q)
    np.testing.assert_allclose(Q, U @ Vt, atol=1e-6)


@pytest.mark.parametrize("values", [[4, 3, 2, 1], [1, 1e-4, 1e-8, 1e-10]])
@pytest.mark.parametrize("shape", [(6, 30), (30, 6), (4, 4)])
def test_the_principal_basis_survives_ill_conditioning(values, shape):
    A, U, _ = with_singular_values(np.random.default_rng(1), *shape, values)
    Q = np.empty((3, len(A)))
    assert principal_basis(A, Q) == pytest.approx(np.linalg.norm(values[:3]))
    np.testing.assert_allclose(np.abs(Q @ U[:, :3]), np.eye(3), atol=1e-6)


@pytest.mark.parametrize("A", [np.zeros((5, 7)), np.ones((5, 7)), np.arange(10.0).reshape(5, 2)])
def test_the_principal_basis_is_completed_past_the_rank(A):
    Q = np.empty((4, 5))
    principal_basis(A, Q)
    assert_orthonormal(Q)
    np.testing.assert_allclose(Q.T @ Q @ A, A, atol=1e-12)


def test_gram_schmidt_keeps_each_leading_span_and_replaces_dependent_rows():
    rows = np.random.default_rng(2).standard_normal((6, 11))
    rows[3], rows[4] = rows[0] - rows[2], 0
    Q = rows.copy()
    orthonormalize(Q, 0)
    assert_orthonormal(Q)
    np.testing.assert_allclose(np.tril(rows @ Q.T) @ Q, rows, atol=1e-12)
