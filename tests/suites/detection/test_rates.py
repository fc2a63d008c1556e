"""Against closed forms, and against means (standard errors) from an independent NumPy implementation."""

import csv

import numpy as np
import pytest

import rbench
from rbench.suites import detection


def stacked(count, **settings):
    """Many realizations as one, for speed."""
    rng = np.random.default_rng(0)
    data, truths = zip(*(detection.problem(rng, **settings) for _ in range(count)), strict=True)
    snapshots, prior = np.vstack([one.snapshots for one in data]), np.vstack([one.prior for one in data])
    truth = detection.Truth(*map(np.vstack, zip(*truths, strict=True)))
    return data[0]._replace(snapshots=snapshots, prior=prior), truth


def assert_agree(aggregate, values, expected):
    rng = np.random.default_rng(0)
    variance = np.var([aggregate(rng.choice(values, len(values)), 0.05) for _ in range(200)], axis=0)
    mean, error = np.transpose(expected)
    np.testing.assert_array_less(np.abs(aggregate(values, 0.05) - mean), 4 * np.sqrt(variance + error**2))


def test_the_clairvoyant_detectors_follow_their_closed_forms():
    count, snr_db, pfa = 10_000, [0, 5, 10], np.array([0.05, 0.01])
    data, truth = stacked(count, snr_db=snr_db)
    for detector, thresholds, theory in [
        (detection.matched_filter, -np.log(pfa), detection.matched_filter_pd),
        (detection.oracle, pfa ** (-1 / 17), detection.oracle_pd),
    ]:
        values = detector(data, truth).statistic.reshape(count, -1)
        rates = (values > thresholds[:, None, None]).mean(axis=1)
        expected = np.column_stack([pfa, pfa, theory(snr_db, pfa)])
        np.testing.assert_array_less(np.abs(rates - expected), 4 * np.sqrt(expected * (1 - expected) / count))


def test_the_closed_forms_have_the_reference_values():
    np.testing.assert_allclose(
        detection.matched_filter_pd([0, 5, 10], 0.05), [0.2255, 0.6082, 0.9852], atol=1e-4
    )
    np.testing.assert_allclose(detection.oracle_pd([0, 5, 10], 0.05), [0.1990, 0.5395, 0.9675], atol=2e-3)


@pytest.fixture(scope="module")
def sample():
    return stacked(1000, snr_db=[5, 10, 15])


@pytest.mark.parametrize(
    ("name", "rates", "shared", "recall"),
    [
        ("prior", [(0.066, 0.012), (0.078, 0.014), (0.170, 0.026)], None, 0.786),
        ("omp", [(0.144, 0.021), (0.354, 0.034), (0.652, 0.031)], (0.396, 0.025), 0.735),
        ("sbl", [(0.426, 0.037), (0.836, 0.019), (0.946, 0.010)], (0.872, 0.016), 0.943),
        ("ka_learned", [(0.450, 0.034), (0.872, 0.017), (0.956, 0.009)], (0.902, 0.014), 0.960),
        ("ka_fixed", [(0.472, 0.042), (0.900, 0.016), (0.976, 0.007)], (0.934, 0.014), 0.976),
    ],
)
def test_reference_values(sample, name, rates, shared, recall):
    data, truth = sample
    found = getattr(detection, name)(data)
    values = found.statistic.reshape(1000, 5)
    assert_agree(detection.detection_rate, values, rates)
    assert_agree(detection.false_alarm_rate, values, (0.05, 0))
    assert found.support[truth.support].mean() == pytest.approx(recall, abs=0.02)
    if shared:
        values = getattr(detection, name)(data, shared=True).statistic.reshape(1000, 5)
        assert_agree(detection.detection_rate, values[:, [0, 1, 3]], shared)


@pytest.mark.parametrize(
    ("miss", "wrong", "expected"),
    [
        (0, 0, {"prior": (0.9675, 0), "ka_fixed": (0.960, 0.016), "ka_learned": (0.887, 0.023)}),
        (3, 10, {"prior": (0.090, 0.022), "ka_fixed": (0.820, 0.030), "ka_learned": (0.875, 0.018)}),
        (1, 0, {"prior": (0.208, 0.022)}),
    ],
)
def test_the_quality_of_the_prior(miss, wrong, expected):
    data, _ = stacked(500, miss=miss, wrong=wrong)
    for name, rate in expected.items():
        assert_agree(detection.detection_rate, getattr(detection, name)(data).statistic.reshape(500, 3), rate)


def test_thresholds_come_from_the_calibration_column_alone():
    ranks = np.random.default_rng(0).permutation(399) + 1.0
    values, pfa = np.column_stack([ranks, ranks + 1, ranks + 100, 0 * ranks]), [0.05, 0.1, 0.5]
    np.testing.assert_array_equal(detection.threshold(values, pfa), [np.nan, 360, 200])
    np.testing.assert_allclose(detection.false_alarm_rate(values, pfa) * 399, [np.nan, 40, 200])
    np.testing.assert_allclose(
        detection.detection_rate(values, pfa) * 399, [[np.nan] * 2, [139, 0], [299, 0]]
    )
    with pytest.raises(rbench.NotApplicable, match="needs 400"):
        detection.detection_rate(values, [0.01, 0.05])
    with pytest.raises(rbench.InputError, match="between 0 and 1"):
        detection.threshold(values, 5)


def test_metrics_take_plain_statistics():
    _, truth = stacked(1)
    assert detection.statistics([1, 2, 3], truth).tolist() == [1, 2, 3]
    assert detection.recall([1, 2, 3], truth) is None
    with pytest.raises(rbench.InputError, match="each of the 3 snapshots"):
        detection.statistics(1.0, truth)


def test_a_studys_errors_include_the_noise_of_the_threshold(tmp_path):
    overrides = ["only=[matched_filter]", "baseline=matched_filter", "problem.snr_db=[3]", "vars.pfa=0.1"]
    rbench.run(
        "+exp=detection",
        overrides=[*overrides, "figures=null"],
        realizations=800,
        out=tmp_path,
        cluster="serial",
        quiet=True,
    )
    with (tmp_path / "report" / "summary.csv").open(encoding="utf-8") as file:
        (row,) = (row for row in csv.DictReader(file) if row["metric"] == "pd")
    low, pd, high = detection.matched_filter_pd(3, [0.099, 0.1, 0.101])[:, 0]
    binomial = pd * (1 - pd) / 800
    from_threshold = ((high - low) / 0.002) ** 2 * 0.1 * 0.9 / 800
    assert float(row["snr_db"]) == 3
    assert float(row["value"]) == pytest.approx(pd, abs=4 * float(row["se"]))
    assert float(row["se"]) == pytest.approx((binomial + from_threshold) ** 0.5, rel=0.35)
    assert float(row["se"]) > 1.2 * binomial**0.5
