import numpy as np
import pytest

from rbench import report
from rbench.store.view import MetricInfo
from tests.analysis.datasets import results

ODD = ["a_b & <c>", "=1+1", "[x] 100% $\\bad{ #~^|*", "_λ₂ é 漢 <script>alert(1)</script>"]


@pytest.fixture(scope="session")
def study():
    """Results with awkward labels, failures, a theory curve, an example and a figure of each kind."""
    rng = np.random.default_rng(0)
    n, t = np.array([100, 10, 1000]), np.arange(1, 21)
    base = rng.gamma(4, 1 / 4, (3, 2, 60, 1)) / n[:, None, None, None] * (1 + 5 / t)
    values = {
        method: base * factor * rng.lognormal(0, 0.1, base.shape)
        for method, factor in zip(["base", *ODD], [1, 0.5, 2, 3, 4], strict=True)
    }
    final = {method: 1e-5 * one[..., -1] for method, one in values.items()}
    data = results(
        values,
        grid={"n": n, "prior": ["@wide", "narrow"]},
        own={"t": t},
        status={"=1+1": np.where(np.arange(60) < 3, 2, 1)},
        more={"final/last": (MetricInfo(aggregate="median"), final)},
        references={"theory": "error"},
        examples={"picture": 1},
        labels={"n": "Size <n>", "error": "Error in $"},
        command="python -m rbench study.yaml 'only=[a_b & <c>]'",
        config="realizations: 60",
        figures={
            "trace": {"x": "t", "where": {"n": 10, "prior": "narrow"}, "log": "y"},
            "spread": {"kind": "cdf", "x": "final/last", "where": {"n": 10}, "db": True},
            "map": {"kind": "heatmap", "x": "t", "y": "n", "methods": ["base"], "where": {"prior": "narrow"}},
            "images": {"kind": "image", "value": "picture", "where": {"n": 10, "prior": "narrow"}},
            "gone": {"where": {"n": 5}},
        },
        claims=[
            {"text": "It is <b>best</b>.", "method": "a_b & <c>", "below": "base"},
            {"text": "[red]It is worst.", "method": "a_b & <c>", "above": "base"},
        ],
    )
    theory = (("n", "prior", "t"), np.ones((3, 2, 1)) / n[:, None, None] * (1 + 5 / t))
    picture = (("estimator", "n", "prior", "realization", "row", "column"), rng.random((5, 3, 2, 60, 6, 8)))
    picture[1][np.isnan(data["final/last"].values)] = np.nan
    return data.assign(theory=theory, picture=picture).chunk(estimator=1, realization=32)


@pytest.fixture(scope="session")
def written(study, tmp_path_factory):
    failure = {"estimator": "=1+1", "status": 2, "count": 18, "point": {"n": 10}, "realization": 0}
    failure |= {
        "message": "ValueError: <img src=x>",
        "traceback": "long/path" * 50,
        "replay": "rbench replay out",
    }
    provenance = {"started": "2027-01-02", "versions": {"numpy": "2.4"}, "git_commit": "f" * 40}
    return report.write(study, tmp_path_factory.mktemp("report"), failures=[failure], provenance=[provenance])
