import pytest

from rbench.errors import InputError
from rbench.study.loading import load_study

READY_MADE = """
from rbench import Metric

def scaled(estimate, truth, factor=1, shift=0):
    return factor * (estimate - truth) + shift

ready = Metric(scaled, settings={"factor": 2, "shift": 1}, aggregate="rms", better="higher")

class Model:
    def fit(self, x, y): ...
    def predict(self, x): ...

model = Model()
"""


def test_a_metric_as_target_gives_defaults(project):
    project.append("toy.py", READY_MADE)
    project.replace("toy.yaml", "toy.error, aggregate: rms", "toy.ready, better: none, shift: 5")
    with load_study([str(project.file)]) as (study, _):
        metric = study.metrics["rmse"]
    assert (metric.function.__name__, metric.aggregate, metric.better) == ("scaled", "rms", "none")
    assert metric.settings == {"factor": 2, "shift": 5}


def test_a_metric_is_no_method(project):
    project.append("toy.py", READY_MADE)
    project.replace("toy.yaml", "numpy.mean", "toy.ready")
    with pytest.raises(InputError, match=r"toy\.ready, which is not a function"):
        project.run()
