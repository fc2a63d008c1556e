import numpy as np
import pytest
from scipy import stats

from rbench import InputError, analysis
from tests.analysis import simulations
from tests.analysis.datasets import paired_parts, results, stopped


def test_a_rate_is_the_ratio_of_the_totals_with_the_error_of_a_ratio_estimator():
    rng = np.random.default_rng(0)
    trials = rng.integers(0, 500, 400)
    events = rng.binomial(trials, rng.uniform(0, 0.2, 400))
    summary = analysis.aggregate(paired_parts({"a": (events, trials)}))
    rate = events.sum() / trials.sum()
    assert summary.value.item() == pytest.approx(rate)
    assert summary.se.item() == pytest.approx(stats.sem(events - rate * trials) / trials.mean())
    assert summary.share.item() == 1


def test_single_trials_have_clopper_and_pearsons_interval():
    summary = analysis.aggregate(paired_parts({"a": (np.arange(5000) < 40, 1)}))
    assert (summary.low.item(), summary.high.item()) == pytest.approx(
        stats.binomtest(40, 5000).proportion_ci(), rel=1e-3
    )


@pytest.mark.parametrize(
    ("channel", "rule", "most"),
    [
        (simulations.independent(1e-3), {}, 0.97),
        (simulations.block_fading(10), {}, 0.97),
        (simulations.bursts(0.2), {"events": 50}, 0.97),
        (simulations.bursts(0.005), {}, 1),
    ],
)
def test_coverage(channel, rule, most):
    assert 0.93 <= simulations.rate_coverage(channel, 300, 2000, **rule) <= most


def test_a_point_without_errors_takes_its_bursts_from_its_own_kind_of_channel():
    rng = np.random.default_rng(1)
    errors = np.zeros((2, 2, 1000))
    errors[:, 0] = [simulations.independent(1e-2)[0](rng, 1000), simulations.bursts(0.1)[0](rng, 1000)]
    data = paired_parts({"a": (errors, 1000)}, grid={"channel": ["awgn", "bursty"], "snr_db": [0, 20]})
    awgn, bursty = analysis.aggregate(data).high[0, :, 1] / stats.binomtest(0, 10**6).proportion_ci().high
    assert 1 <= awgn < 1.2
    assert 100 < bursty < 300


@pytest.mark.parametrize(("theory", "verdict"), [(1e-9, "holds"), (1e-4, "does not hold")])
def test_a_theory_is_held_against_all_trials(theory, verdict):
    rates = np.array([0.3, 1e-3, 1e-9])
    errors = np.random.default_rng(2).binomial(2000, rates[:, None], (3, 3000))
    options = {"grid": {"rate": rates}, "references": {"theory": "error"}}
    claims = [{"text": "It is so.", "matches": "theory"}]
    curve = {"theory": ("rate", np.maximum(rates, theory))}
    pooled, mean = paired_parts({"a": (errors, 2000)}, **options), results({"a": errors / 2000}, **options)
    assert analysis.check_claims(pooled.assign(curve), claims).verdict.item() == verdict
    assert "aggregate: rate" in analysis.check_claims(mean.assign(curve), claims).note.item()


def test_events_may_outnumber_the_exposure():
    arrivals = np.random.default_rng(3).poisson(30, 200)
    summary = analysis.aggregate(paired_parts({"a": (arrivals, 2.0)}))
    assert summary.high.item() - summary.low.item() == pytest.approx(3.94 * stats.sem(arrivals / 2), rel=0.05)


def test_a_rate_is_pooled_over_its_own_axes_and_needs_both_parts():
    data = paired_parts({"a": (np.tile([1, 1], (9, 1)), np.tile([2, 98], (9, 1)))}, own={"user": [1, 2]})
    assert analysis.leaderboard(data).value.item() == pytest.approx(0.02)
    with pytest.raises(InputError, match="events and trials"):
        analysis.aggregate(data.sel(error_part="events"))


def test_methods_that_stopped_at_their_own_counts_are_compared_on_all_they_have():
    errors = np.random.default_rng(4).binomial(100, np.c_[[1e-1, 1e-4]], (2, 20_000))
    data = stopped(paired_parts({"weak": (errors[0], 100), "strong": (errors[1], 100)}), events=100)
    strong, weak = analysis.leaderboard(data).itertuples()
    assert (weak.count, strong.verdict) == (100, "better") and strong.count >= 10_000
    assert strong.ratio == pytest.approx(strong.value / weak.value)
    assert strong.ratio_low < 1e-3 < strong.ratio_high < 2e-3
