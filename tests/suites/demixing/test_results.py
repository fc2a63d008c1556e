"""Against a closed form, and against means (standard errors) from an independent NumPy implementation."""

import numpy as np
import pytest

import rbench
from rbench.suites import demixing

NAMES = ["oneshot", "nlcd_lasso", "lasso", "dst", "dht"]
# The best methods' cosines were recorded to four places, which stands in for their standard errors.
COSINES = {
    ("sin", 50, 0): [(0.515, 0.015), (0.615, 0.016), (0.864, 0.016), (0.884, 0.018), (0.772, 0.029)],
    ("sin", 100, 0): [(0.703, 0.011), (0.803, 0.009), (0.960, 0.003), (0.9994, 1e-4), (1, 5e-5)],
    ("sin", 200, 0): [(0.840, 0.006), (0.910, 0.004), (0.963, 0.003), (0.9996, 4e-5), (1, 5e-5)],
    ("sin", 400, 0): [(0.918, 0.004), (0.947, 0.003), (0.970, 0.003), (0.9997, 3e-5), (1, 5e-5)],
    ("sign", 100, 0): [(0.593, 0.010), (0.595, 0.009), (0.808, 0.010)],
    ("sign", 400, 0): [(0.874, 0.005), (0.840, 0.003), (0.963, 0.002)],
    ("sign", 1600, 0): [(0.961, 0.002), (0.936, 0.001), (0.975, 0.002)],
    ("tanh", 300, 0.1): [(0.879, 0.006), (0.800, 0.003), (0.971, 0.002), (0.9956, 2e-4), (0.9989, 1e-4)],
}


def draws(count=40, **settings):
    rng = np.random.default_rng(0)
    return (demixing.problem(rng, **settings) for _ in range(count))


def assert_agree(values, expected):
    mean, error = np.transpose(expected)
    spread = np.sqrt(np.var(values, axis=0, ddof=1) / len(values) + error**2)
    np.testing.assert_array_less(np.abs(np.mean(values, axis=0) - mean), 4 * spread)


@pytest.mark.parametrize(("case", "expected"), COSINES.items(), ids=map(str, COSINES))
def test_cosines(case, expected):
    methods = [getattr(demixing, name) for name in NAMES[: len(expected)]]
    sample = draws(link=case[0], measurements=case[1], noise_std=case[2])
    assert_agree(
        [[demixing.cosine(method(data), truth) for method in methods] for data, truth in sample], expected
    )


@pytest.mark.parametrize(
    ("metric", "settings", "expected"),
    [
        (demixing.success, {"measurements": 50}, [(0.22, 0.06), (0.06, 0.03)]),
        (demixing.success, {"sparsity": 20}, [(0.96, 0.03), (0.94, 0.03)]),
        (demixing.coef_error, {}, [(3.9e-7, 0.4e-7), (0.051, 0.001)]),
        (
            demixing.coef_error,
            {"link": "tanh", "measurements": 300, "noise_std": 0.01},
            [(0.0037, 2e-4), (0.080, 0.001)],
        ),
        (
            demixing.coef_error,
            {"link": "tanh", "measurements": 300, "noise_std": 0.1},
            [(0.050, 0.002), (0.131, 0.003)],
        ),
    ],
)
def test_dht_and_dst(metric, settings, expected):
    methods = demixing.dht, demixing.dst
    assert_agree(
        [[metric(method(data), truth) for method in methods] for data, truth in draws(**settings)], expected
    )


def test_the_linear_estimate_from_signs_follows_its_closed_form():
    # Keeping every coefficient makes OneShot's first part the linear estimate itself.
    errors = [
        np.sum(
            (demixing.oneshot(data._replace(sparsity=64)).coefficients[0] - (2 / np.pi) ** 0.5 * truth.signal)
            ** 2
        )
        for data, truth in draws(500, link="sign", length=64, measurements=30)
    ]
    assert_agree(errors, ((64 - 2 / np.pi) / 30, 0))


def test_metrics_take_a_plain_signal():
    data, truth = next(draws())
    assert demixing.cosine(-3 * truth.signal, truth) == pytest.approx(-1)
    assert demixing.cosine(np.zeros(512), truth) == 0
    assert (
        demixing.coef_error(truth.signal, truth) is demixing.coef_error(demixing.oneshot(data), truth) is None
    )
    with pytest.raises(rbench.InputError, match="shape"):
        demixing.cosine(truth.coefficients, truth)


@pytest.mark.parametrize(("override", "status"), [("problem.link=sign", 5), ("methods.dht.step=1", 2)])
def test_a_study_records_an_unusable_link_and_a_diverging_step(tmp_path, override, status):
    overrides = [override, "grid.sparsity=[5]", "grid.measurements=[150]"]
    results = rbench.run(
        "+exp=demixing",
        overrides=overrides,
        realizations=2,
        out=tmp_path,
        cluster="serial",
        report=False,
        quiet=True,
    )
    assert (results.status.sel(estimator="dht") == status).all()
    assert (results.status.sel(estimator="oneshot") == 1).all()
