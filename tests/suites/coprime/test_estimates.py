import itertools

import numpy as np
import pytest
from scipy.linalg import sqrtm, toeplitz

from rbench.errors import InputError
from rbench.suites import coprime
from rbench.suites.coprime import study
from rbench.suites.coprime.roots import polynomial_roots
from tests.reference import NO_CVXPY
from tests.reference import coprime as reference

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
FINDERS = [coprime.music, coprime.root_music]


def noisy(seed, m=2, n=5, sources=7, snapshots=10):
    return study.averaging(
        study.problem(np.random.default_rng(seed), m, n, sources=sources, snapshots=snapshots)[0]
    )


def general(seed, size):
    """A Hermitian matrix with no other structure."""
    return coprime.sample_covariance(
        reference.snapshots(np.random.default_rng(seed), range(size), [-20, 40], 1, 30)
    )


def test_psr_is_the_principal_square_root():
    Z = noisy(0)
    assert np.linalg.eigvalsh(Z)[0] < 0
    np.testing.assert_allclose(coprime.psr(Z), sqrtm(Z @ Z.conj().T), atol=1e-8)


@pytest.mark.parametrize(
    ("Z", "mu"), [(noisy(0), 1.5), (noisy(1, 3, 5, snapshots=1), 0), (noisy(2), 200), (general(0, 5), 3)]
)
def test_hpsdt_agrees_with_cvxpy(Z, mu):
    pytest.importorskip("cvxpy", reason=NO_CVXPY)
    problem, expected = reference.hpsdt_problem(Z, mu)
    problem.solve("SCS", eps=1e-9)
    T = coprime.hpsdt(Z, mu)
    assert np.linalg.norm(T - expected.value) < 1e-6 * np.linalg.norm(Z)
    assert np.linalg.eigvalsh(T)[0] > -1e-12 * np.linalg.norm(Z)
    np.testing.assert_allclose(T, toeplitz(T[:, 0]), atol=1e-11)


@pytest.mark.parametrize("Z", [noisy(0), noisy(1, snapshots=1), general(0, 9)])
def test_structured_follows_the_literal_algorithm(Z):
    expected, norms = reference.structured(Z, 7, 6)
    steps = list(itertools.islice(coprime.structured_steps(Z, 7), 6))
    np.testing.assert_allclose(steps[-1][0], expected, atol=1e-9)
    np.testing.assert_allclose([step[1] for step in steps], norms)
    np.testing.assert_allclose(
        coprime.structured(Z, 7, tolerance=1e-12), reference.structured(Z, 7, 150)[0], atol=1e-7
    )


def test_structured_keeps_the_true_matrix_and_gives_any_other_its_structure():
    Z = coprime.covariance(range(12), [-50, 0, 20], 3)
    np.testing.assert_allclose(coprime.structured(Z, 3), Z, atol=1e-12)
    P = coprime.structured(noisy(0), 7)
    values = np.linalg.eigvalsh(P)
    assert values[0] == pytest.approx(values[4]) and values[0] > 0
    assert np.linalg.norm(P - toeplitz(P[:, 0])) < 1e-4 * np.linalg.norm(P)


def test_running_out_of_iterations_warns():
    with pytest.warns(RuntimeWarning, match="did not converge"):
        coprime.hpsdt(noisy(0), max_iterations=2)
    with pytest.warns(RuntimeWarning, match="did not converge"):
        coprime.structured(noisy(0), 7, max_iterations=2)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_scale_changes_nothing(scale):
    Z = noisy(0)
    np.testing.assert_allclose(coprime.structured(scale * Z, 7) / scale, coprime.structured(Z, 7), atol=1e-9)
    np.testing.assert_allclose(coprime.hpsdt(scale * Z, scale) / scale, coprime.hpsdt(Z, 1), atol=1e-3)
    np.testing.assert_allclose(coprime.music(scale * Z, 7).angles, coprime.music(Z, 7).angles, atol=1e-6)


@pytest.mark.parametrize("finder", FINDERS)
@pytest.mark.parametrize(
    ("size", "doas"),
    [(2, [17]), (8, [-60, -28, -4, 5, 18, 34, 86]), (18, [-40, 10, 10.02]), (70, [-3, 0, 55])],
)
def test_true_directions_are_found_exactly(finder, size, doas):
    angles, found = finder(coprime.covariance(range(size), doas), len(doas))
    assert found == len(doas)
    np.testing.assert_allclose(angles, doas, atol=1e-5)


@pytest.mark.parametrize(("support", "order"), [((-90, 90), "singular"), ((-45, 30), "signed")])
def test_music_equals_a_fine_grid_search(support, order):
    grid = np.arange(support[0], support[1] + 1e-9, 0.01)
    responses, short = reference.steering(range(12), grid), 0
    for Z in [*(noisy(seed) for seed in range(100)), general(0, 12), general(1, 12)]:
        expected, count = reference.grid_music(Z, 7, grid, responses, signed=order == "signed")
        angles, found = coprime.music(Z, 7, support=support, order=order)
        assert found == count
        np.testing.assert_allclose(angles, expected, atol=0.0051)
        short += found < 7
    assert short > 0


def test_signal_subspace_orders():
    Z = noisy(0, snapshots=1)
    values, vectors = np.linalg.eigh(Z)
    for order, expected in {"singular": np.linalg.svd(Z).U[:, :7], "signed": vectors[:, -7:]}.items():
        U = coprime.signal_subspace(Z, 7, order=order)
        np.testing.assert_allclose(U @ U.conj().T, expected @ expected.conj().T, atol=1e-9)
    assert -values[0] > values[-7]


@pytest.mark.parametrize("finder", FINDERS)
def test_finding_nothing_is_an_outcome(finder):
    angles, found = finder(coprime.covariance(range(3), [20]), 1, support=(10, 15))
    assert (angles.round(9).tolist(), found) == ([15], 0)
    for Z in (np.zeros((8, 8)), np.eye(8)):
        for estimate in (Z, coprime.hpsdt(Z), coprime.structured(Z, 3)):
            assert np.abs(finder(estimate, 3).angles).max() <= 90


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda Z: coprime.music(Z, 8), "size 8 resolves 7, not 8"),
        (lambda Z: coprime.root_music(Z, 0), "at least 1"),
        (lambda Z: coprime.structured(Z, 9), "Too many sources"),
        (lambda Z: coprime.music(Z, 2, support=(0, 100)), "support"),
        (lambda Z: coprime.music(Z, 2, order="abs"), "order"),
        (lambda Z: coprime.hpsdt(Z, -1), "mu"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call(np.eye(8))


def test_music_repeats_the_minima_that_a_grid_search_would_where_all_are_zeros():
    grid = np.linspace(-90, 90, 18_001)
    responses, short = reference.steering(range(8), grid), 0
    for Z in (noisy(seed, n=3) for seed in range(100)):
        expected, count = reference.grid_music(Z, 7, grid, responses)
        np.testing.assert_allclose(coprime.music(Z, 7).angles, expected, atol=0.0051)
        short += count < 7
    assert short > 0


@pytest.mark.parametrize("degree", [1, 2, 7, 40, 300])
def test_polynomial_roots_are_the_companion_matrixs_eigenvalues(degree, monkeypatch):
    coefficients = np.random.default_rng(degree).standard_normal(2 * degree + 2).view(complex)
    coefficients[[0, -1]] *= 1e-3  # one root far out, and one near zero
    expected = np.roots(coefficients)
    monkeypatch.delattr(np, "roots")  # simple roots do not need it
    gaps = np.abs(polynomial_roots(coefficients)[:, None] / expected - 1)
    assert max(gaps.min(axis=0).max(), gaps.min(axis=1).max()) < 1e-9


@pytest.mark.parametrize(("m", "n", "sources"), [(2, 3, 2), (2, 5, 7), (3, 5, 13)])
def test_root_music_equals_the_textbooks(m, n, sources):
    for Z in (noisy(seed, m, n, sources, snapshots=1 + seed**2) for seed in range(20)):
        np.testing.assert_allclose(
            coprime.root_music(Z, sources).angles, reference.root_music(Z, sources), atol=1e-6
        )
