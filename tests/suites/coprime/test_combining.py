import itertools

import numpy as np
import pytest
from scipy import special, stats

from rbench.errors import InputError
from rbench.suites import coprime
from rbench.suites.coprime import Prior, theory
from rbench.suites.coprime.geometry import coarray
from tests.reference import coprime as reference

DOAS = [-60, -28, -4, 5, 18, 34, 86]
SMALL, MEDIUM, LARGE = (coprime.coprime_positions(*pair) for pair in [(2, 3), (2, 5), (3, 5)])
NORMAL = Prior(-22.5, 22.5, 0, np.degrees(1))
SHUFFLED = [4, -2, 7, 0, -1, 30]


def test_geometry():
    assert SMALL.tolist() == [0, 2, 3, 4, 6, 9]
    assert MEDIUM.tolist() == [0, 2, 4, 5, 6, 8, 10, 15]
    assert LARGE.tolist() == [0, 3, 5, 6, 9, 10, 12, 15, 20, 25]
    assert coarray(SMALL).counts.tolist() == [6, 2, 3, 3, 2, 1, 2, 1]
    for m, n in [(1, 2), (3, 4), (4, 9), (7, 8)]:
        assert coprime.coarray_size(coprime.coprime_positions(m, n)) == m * n + m


def test_prior_responses():
    lags = np.arange(-300, 301, 20)
    np.testing.assert_allclose(Prior().mean_response(lags), special.j0(np.pi * lags), atol=1e-12)
    assert Prior(-45, 30).mean_response(1) == pytest.approx(0.4340345553 + 0.1854737188j, abs=1e-10)
    assert NORMAL.mean_response(1) == pytest.approx(0.7758278867, abs=1e-10)
    assert Prior(mean=30, std=1e-5).mean_response(1) == pytest.approx(-1j)


@pytest.mark.parametrize(
    ("prior", "law"),
    [
        (Prior(-20, 40, 30, 15), stats.truncnorm(-50 / 15, 10 / 15, 30, 15)),
        (Prior(-30, 60, density=stats.beta(2, 5, -30, 90).pdf), stats.beta(2, 5, -30, 90)),
    ],
)
def test_any_prior(prior, law):
    assert stats.kstest(prior.draw(np.random.default_rng(0), 5000), law.cdf).pvalue > 0.001
    assert prior.mean_response(3).imag == pytest.approx(
        law.expect(lambda x: -np.sin(3 * np.pi * np.sin(np.radians(x))))
    )


@pytest.mark.parametrize("snapshots", [1, 2, 50])
def test_both_ways_of_drawing_have_the_wishart_moments(snapshots):
    rng, R = np.random.default_rng(0), coprime.covariance([0, 1, 3], [-20, 50], [2, 1], 0.5)
    direct = [coprime.draw_covariance(rng, R, snapshots) for _ in range(4000)]
    explicit = [coprime.sample_covariance(coprime.draw_snapshots(rng, R, snapshots)) for _ in range(4000)]
    for draws in (direct, explicit):
        errors = (draws - R).reshape(-1, 9) * snapshots**0.5
        np.testing.assert_allclose(errors.mean(axis=0), 0, atol=0.25)
        np.testing.assert_allclose(errors.T @ errors.conj() / 4000, np.kron(R, R.conj()), atol=2)
        assert np.linalg.matrix_rank(draws[0]) == min(snapshots, 3)


@pytest.mark.parametrize("positions", [SMALL, LARGE, SHUFFLED])
def test_selection_and_averaging(positions):
    size, doas = coprime.coarray_size(positions), [-33, 12]
    R = coprime.sample_covariance(reference.snapshots(np.random.default_rng(0), positions, doas, 2, 5))
    np.testing.assert_allclose(
        coprime.averaging(R, positions), reference.combine(reference.combiner(positions, size, True), R)
    )
    np.testing.assert_allclose(
        coprime.selection(R, positions)[:, 0],
        reference.combine(reference.combiner(positions, size, False), R)[:, 0],
    )
    for combine in (coprime.selection, coprime.averaging):
        assert np.array_equal(combine(R, positions), combine(R, positions).conj().T)
        np.testing.assert_allclose(
            combine(coprime.covariance(positions, doas), positions), coprime.covariance(range(size), doas)
        )


def test_mmse_on_a_lopsided_prior_equals_the_normal_equations():
    nodes, weights = np.polynomial.legendre.leggauss(40)
    scenes = list(itertools.product(-7.5 + 37.5 * nodes, repeat=2))
    E = reference.mmse_combiner(SMALL, 8, scenes, np.outer(weights, weights).ravel() / 4, [3, 0.5], 2, 10)
    R = coprime.sample_covariance(reference.snapshots(np.random.default_rng(0), SMALL, [-30, 10], 2, 10))
    Z = coprime.mmse(R, SMALL, snapshots=10, powers=[3, 0.5], noise_power=2, prior=Prior(-45, 30))
    np.testing.assert_allclose(Z, reference.combine(E, R), atol=1e-8)


@pytest.mark.parametrize(
    ("snapshots", "errors"),
    [
        (20, [16131.2, 7905.199985, 3780.75, 2216.435873]),
        (80, [4032.8, 1976.299996, 945.1875, 554.108968]),
        (140, [2304.457143, 1129.314284, 540.107143, 316.633696]),
    ],
)
def test_closed_forms_against_snapshots(snapshots, errors):
    cases = itertools.product([False, True], ["selection", "averaging"])
    found = [
        coprime.expected_error(c, SMALL, snapshots=snapshots, powers=10, doas=DOAS, lags=lags)
        for lags, c in cases
    ]
    assert found == pytest.approx(errors, abs=1e-6)


def test_closed_forms_against_sources():
    for combiner, errors in {
        "selection": [258.1333, 940.8, 2050.1333, 3586.1333, 5548.8, 7938.1333, 10754.1333],
        "averaging": [234.1, 597.6088, 1119.6445, 1954.3529, 2835.6668, 3923.4003, 5270.1333],
    }.items():
        found = [
            coprime.expected_error(combiner, SMALL, snapshots=30, powers=10, doas=DOAS[:k])
            for k in range(1, 8)
        ]
        assert found == pytest.approx(errors, abs=1e-4)


@pytest.mark.parametrize(
    ("prior", "averaging", "mmse"),
    [
        (Prior(), 38432.9486, 25759.5396),
        (Prior(-45, 30), 38769.7653, 20274.0436),
        (NORMAL, 41155.1289, 19193.7184),
    ],
)
def test_closed_forms_over_a_prior(prior, averaging, mmse):
    found = [
        coprime.expected_error(combiner, MEDIUM, snapshots=10, powers=[10] * 7, prior=prior)
        for combiner in ("selection", "averaging", "mmse")
    ]
    assert found == pytest.approx([72590.4, averaging, mmse], abs=1e-4)


def test_closed_form_of_mmse_at_fixed_directions_matches_explicit_snapshots():
    rng, doas = np.random.default_rng(0), [-40, 3, 22]
    known = {"snapshots": 4, "powers": [2] * 3, "prior": Prior(-45, 30)}
    Z = coprime.covariance(range(coprime.coarray_size(SHUFFLED)), doas, 2)
    draws = (coprime.sample_covariance(reference.snapshots(rng, SHUFFLED, doas, 2, 4)) for _ in range(3000))
    errors = [np.linalg.norm(coprime.mmse(R, SHUFFLED, **known) - Z) ** 2 for R in draws]
    assert np.mean(errors) == pytest.approx(
        coprime.expected_error("mmse", SHUFFLED, doas=doas, **known), abs=4 * stats.sem(errors)
    )


@pytest.mark.parametrize(
    ("doas", "bounds"),
    [
        ([-79, -55, -43, -25, -15, -6, 7, 21, 34, 54, 63], {0: 3.258222, 8: 2.665402}),
        ([-44, -38, -27, -12, -3, 6, 17, 24, 31, 37, 44], {0: 1.464975, 8: 0.978378}),
        ([-44, -37, -31, -23, -15, -8, -2, 4, 17, 22, 29], {0: 1.631422, 8: 1.239418}),
        (range(-75, 70, 12), {-4: 4.207886, 2: 3.048780}),
    ],
)
def test_cramer_rao_reference_values(doas, bounds):
    for snr_db, expected in bounds.items():
        bound = coprime.cramer_rao(LARGE, doas, snapshots=100, powers=10 ** (snr_db / 10))
        assert 10 * bound.diagonal().mean() ** 0.5 == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("gap", [10, 1, 0.1])
def test_cramer_rao_is_the_same_from_fishers_matrix_and_from_the_svd(gap, monkeypatch):
    """Close sources take the SVD in any case. Moving the array changes nothing."""
    given = [-30, 5, 5 + gap], [1, 20, 3], 0.5
    expected = reference.cramer_rao(LARGE, *given, 9)
    for gram_range in (theory.GRAM_RANGE, 0):
        monkeypatch.setattr(theory, "GRAM_RANGE", gram_range)
        bound = coprime.cramer_rao(
            np.add(LARGE, 10**7), given[0], snapshots=9, powers=given[1], noise_power=given[2]
        )
        np.testing.assert_allclose(bound, expected, rtol=1e-5)


@pytest.mark.parametrize(("m", "n", "sources"), [(2, 3, 1), (2, 3, 7), (3, 5, 13), (6, 11, 30)])
def test_cramer_rao_of_many_sources_needs_no_svd(m, n, sources, monkeypatch):
    monkeypatch.delattr(theory, "_invert_by_svd")
    given = coprime.coprime_positions(m, n), np.linspace(-60, 55, sources)
    powers = np.linspace(1, 10, sources)
    expected = reference.cramer_rao(*given, powers, 2, 100)
    bound = coprime.cramer_rao(*given, snapshots=100, powers=powers, noise_power=2)
    np.testing.assert_allclose(bound, expected, rtol=0, atol=1e-10 * expected.max())


def test_cramer_rao_inverts_a_finite_difference_fisher_matrix():
    positions, point = [0, 0.7, 2.5, 4], np.array([-20, 35, 2, 0.5, 1.5])

    def R(x):
        return coprime.covariance(positions, x[:2], x[2:4], x[4])

    slopes = [np.linalg.solve(R(point), R(point + h) - R(point - h)) / 2e-5 for h in 1e-5 * np.eye(5)]
    fisher = 7 * np.einsum("iab,jba->ij", slopes, slopes).real
    bound = coprime.cramer_rao(positions, point[:2], snapshots=7, powers=point[2:4], noise_power=1.5)
    np.testing.assert_allclose(bound, np.linalg.inv(fisher)[:2, :2], rtol=1e-6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: coprime.coprime_positions(2, 4), "share the factor 2"),
        (lambda: coprime.coprime_positions(3, 2), "less than"),
        (lambda: coprime.coprime_positions(1000, 1001), "limit"),
        (lambda: coprime.averaging(np.eye(3), [0, 1, 1]), "distinct whole"),
        (lambda: coprime.averaging(np.eye(3), [0, 0.5, 1]), "distinct whole"),
        (lambda: coprime.averaging(np.eye(3), [0, 2, 4]), "no uniform coarray"),
        (lambda: coprime.averaging(np.eye(3), SMALL), "6 positions"),
        (lambda: coprime.averaging(np.ones((6, 20)), SMALL), "sample_covariance"),
        (lambda: coprime.averaging(np.tri(6), SMALL), "not Hermitian"),
        (lambda: coprime.averaging(np.full((6, 6), np.nan), SMALL), "NaN"),
        (lambda: coprime.mmse(np.eye(6), SMALL, snapshots=5, powers=[1] * 8), "Too many sources"),
        (lambda: coprime.mmse(np.eye(6), SMALL, snapshots=5, powers=1), "one power for each"),
        (lambda: coprime.mmse(np.eye(6), SMALL, snapshots=0, powers=[1]), "snapshots"),
        (lambda: coprime.mmse(np.eye(60), range(60), snapshots=5, powers=[1]), "limits"),
        (lambda: coprime.cramer_rao(SMALL, [5, 5], snapshots=1, powers=1), "no Cramer-Rao bound"),
        (lambda: coprime.cramer_rao(SMALL, [5, 90], snapshots=1, powers=1), "no Cramer-Rao bound"),
        (lambda: coprime.cramer_rao(SMALL, range(-60, 61, 15), snapshots=1, powers=1), "no Cramer-Rao bound"),
        (lambda: coprime.covariance(SMALL, [100]), "-90 to 90"),
        (lambda: Prior(30, -45), "low < high"),
        (lambda: Prior(density=np.sin).mean_response(1), "non-negative"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()
