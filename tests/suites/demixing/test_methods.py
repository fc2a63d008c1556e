import numpy as np
import pytest
from scipy import sparse
from scipy.fft import idct
from scipy.linalg import hadamard
from scipy.sparse.linalg import aslinearoperator
from sklearn.linear_model import Lasso

from rbench import InputError, NotApplicable
from rbench.suites import demixing
from rbench.suites.demixing import Basis, Link, Measurements
from rbench.suites.demixing.design import DenseDesign
from rbench.suites.demixing.thresholds import keep_largest, project_l1
from tests.reference import demixing as literal

METHODS = [demixing.oneshot, demixing.nlcd_lasso, demixing.lasso, demixing.dst, demixing.dht]


def draw(seed=0, **settings):
    settings = {"length": 100, "measurements": 70, "sparsity": 3} | settings
    return demixing.problem(np.random.default_rng(seed), **settings)


@pytest.mark.parametrize("link", ["identity", "sin", "tanh"])
@pytest.mark.parametrize(("measurements", "noise_std"), [(25, 0), (70, 0), (150, 0.05)])
def test_methods_equal_the_literal_versions(link, measurements, noise_std):
    for seed in range(3):
        data, _ = draw(seed, link=link, measurements=measurements, noise_std=noise_std)
        A, y, s = data[:3]
        # Eight iterations agree to rounding. Near the end, rounding may decide a test of the line search.
        for ours, expected, tolerance in [
            (demixing.oneshot(data), literal.oneshot(A, y, s), 1e-12),
            (demixing.nlcd_lasso(data), literal.nlcd_lasso(A, y, s), 1e-10),
            (demixing.dht(data, max_iterations=8), literal.dht(A, y, link, s, max_iterations=8)[0], 1e-12),
            (demixing.dst(data, max_iterations=8), literal.dst(A, y, link, max_iterations=8)[0], 1e-12),
            (demixing.dht(data), literal.dht(A, y, link, s)[0], 1e-4),
            (demixing.dht(data, step=0.05), literal.dht(A, y, link, s, step=0.05)[0], 1e-10),
        ]:
            np.testing.assert_allclose(ours.coefficients.ravel(), expected, atol=tolerance)
            np.testing.assert_allclose(ours.signal, literal.synthesize(expected), atol=2 * tolerance)


def test_lasso_equals_scikit_learn():
    data, _ = draw(link="sign")
    design = data.operator @ np.hstack([np.eye(100), idct(np.eye(100), norm="ortho", axis=0)])
    alpha = 0.2 * np.abs(design.T @ data.values).max() / 70
    expected = Lasso(alpha, fit_intercept=False, tol=1e-12).fit(design, data.values).coef_
    np.testing.assert_allclose(demixing.lasso(data).coefficients.ravel(), expected, atol=1e-4)


def test_a_partial_gradient_never_changes_a_hard_step():
    rng, skipped = np.random.default_rng(0), 0
    design = DenseDesign(draw(length=12, measurements=4)[0])
    for _ in range(500):
        t = rng.permutation(np.r_[rng.standard_normal(2), np.zeros(22)])
        design.apply(t)
        residual = rng.standard_normal(4) * 10 ** rng.uniform(-1.5, 0)
        partial, whole = design.gradient_for_hard_step(residual, t, 2, 1.0), design.gradient(residual)
        skipped += np.count_nonzero(partial) == 2
        for step in (1, 0.5, 0.1):
            np.testing.assert_allclose(literal.hard(t - step * partial, 2), literal.hard(t - step * whole, 2))
    assert 50 < skipped < 450


def test_thresholds_equal_sorting_even_with_ties():
    rng = np.random.default_rng(0)
    for _ in range(300):
        values = rng.integers(-3, 4, rng.integers(1, 20)).astype(float)
        count, radius = int(rng.integers(1, len(values) + 1)), rng.uniform(0.1, 15)
        for floor in (0.0, np.sort(np.abs(values))[-count]):
            keep_largest(kept := values.copy(), count, floor)
            np.testing.assert_array_equal(kept, literal.hard(values, count))
        project_l1(projected := values.copy(), radius)
        np.testing.assert_allclose(projected, literal.project_l1(values, radius), atol=1e-12)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("form", [aslinearoperator, sparse.csr_array, np.asfortranarray, np.ndarray.tolist])
def test_the_form_of_the_operator_does_not_matter(method, form):
    data, _ = draw()
    other = method(data._replace(operator=form(data.operator)))
    np.testing.assert_allclose(other.signal, method(data).signal, atol=1e-5)


def test_the_subsampled_dct_has_orthogonal_rows_and_the_right_transpose():
    operator = demixing.SubsampledDCT(7, 20, np.random.default_rng(0))
    A = operator @ np.eye(20)
    np.testing.assert_allclose(A @ A.T, 20 * np.eye(7), atol=1e-12)
    np.testing.assert_allclose(operator.T @ np.eye(7), A.T, atol=1e-12)


def test_dht_recovers_a_long_signal_without_a_matrix():
    data, truth = draw(length=65536, measurements=4000, sparsity=50, operator="subsampled_dct")
    assert demixing.coef_error(demixing.dht(data), truth) < 1e-5


def test_own_bases_and_link():
    H = hadamard(128) / 128**0.5
    link = Link(lambda u: u + u**3, lambda u: u**2 / 2 + u**4 / 4)
    coefficients = np.zeros((2, 128))
    coefficients[0, [3, 40]], coefficients[1, [7, 90]] = (0.5, -0.4), (0.3, 0.6)
    A = np.random.default_rng(0).standard_normal((100, 128))
    y = link.function(A @ (coefficients[0] + H @ coefficients[1]))
    estimate = demixing.dht(
        Measurements(A, y, 2, link, (demixing.IDENTITY, Basis(H.__rmatmul__, H.__rmatmul__)))
    )
    assert estimate.converged
    np.testing.assert_allclose(estimate.coefficients, coefficients, atol=1e-4)


@pytest.mark.parametrize("scale", [0, 1e-9, 1e9])
def test_dht_follows_the_scale_of_linear_measurements(scale):
    data, truth = draw(link="identity")
    estimate = demixing.dht(data._replace(values=scale * data.values))
    np.testing.assert_allclose(estimate.signal, scale * truth.signal, atol=1e-5 * scale)


def test_a_long_step_diverges_loudly_and_a_cap_is_reported():
    data, _ = draw()
    with pytest.raises(FloatingPointError, match=r"diverged .* step 1 is too long"):
        demixing.dht(data, step=1)
    assert demixing.dht(data, max_iterations=2)[2:4] == (2, False)


@pytest.mark.parametrize("method", [demixing.dht, demixing.dst])
@pytest.mark.parametrize(
    ("link", "error", "message"),
    [
        ("sign", NotApplicable, "unlike the sign link"),
        (Link(np.sin, lambda u: -np.cos(u)), NotApplicable, "increasing"),
        (Link(np.tanh, np.cosh), InputError, "derivative"),
        ("tan", InputError, "Did you mean 'tanh'"),
    ],
)
def test_unusable_links(method, link, error, message):
    with pytest.raises(error, match=message):
        method(draw()[0]._replace(link=link))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"values": np.ones(69)}, "70 rows"),
        ({"values": np.full(70, np.nan)}, "NaN"),
        ({"values": np.full(70, 1j)}, "real"),
        ({"operator": np.ones(70)}, "shape"),
        ({"operator": np.full((70, 100), np.inf)}, "infinity"),
        ({"sparsity": 101}, "from 1 to 100"),
        ({"sparsity": 2.5}, "whole number"),
        ({"bases": (np.eye(100), np.eye(100))}, "Basis"),
        ({"bases": (demixing.IDENTITY, Basis(np.diff, np.diff))}, "orthonormal"),
    ],
)
def test_bad_data(method, change, message):
    with pytest.raises(InputError, match=message):
        method(draw()[0]._replace(**change))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"length": 65536, "measurements": 8000}, "subsampled_dct"),
        ({"measurements": 101, "operator": "subsampled_dct"}, "from 1 to 100"),
        ({"operator": "fourier"}, "gaussian or"),
        ({"noise_std": -1}, "noise_std"),
    ],
)
def test_bad_problem_settings(settings, message):
    with pytest.raises(InputError, match=message):
        draw(**settings)
