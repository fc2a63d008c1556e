"""Classes and objects with `fit` and `predict` as methods, against scikit-learn used directly."""

from functools import partial

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import Ridge
from sklearn.metrics import mean_squared_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rbench
from rbench.study.binding import bind
from rbench.study.loading import load_study

SPLIT = """
import numpy as np

def split(rng):
    X = rng.normal(size=(30, 3)) * [1, 10, 100]
    y = X @ [1, 0.1, 0.01] + rng.normal(size=30)
    return (X[:20], y[:20], X[20:]), y[20:]

class Mean:
    def __init__(self, shift=0):
        self.shift, self.seen = shift, []
    def fit(self, X, y):
        self.seen += list(y)
    def predict(self, X):
        return np.full(len(X), np.mean(self.seen) + self.shift)

mean = Mean(1)
"""
STUDY = """
problem: toy.split
grid: {alpha: [1, 50], ridge__alpha: [5]}
methods:
  ridge: {_target_: sklearn.linear_model.Ridge, fit_intercept: no}
  pipeline:
    _target_: sklearn.pipeline.Pipeline
    steps:
      - [scale, {_call_: sklearn.preprocessing.StandardScaler}]
      - [ridge, {_target_: sklearn.linear_model.Ridge, fit_intercept: false}]
  own_class: {_target_: toy.Mean, shift: 2}
  own_object: toy.mean
metrics:
  mse: sklearn.metrics.mean_squared_error
"""
exec(SPLIT, defined := {})


def predictions(study, name, point=0, seed=0):
    bound = bind(study)
    call, data = bound.methods[name], defined["split"](np.random.default_rng(1))[0]
    settings = call.settings_at(bound.grid, bound.grid.indices(point))
    return call.function(data, rng=np.random.default_rng(seed), **settings)


def study_of(method, **keys):
    return rbench.Study(defined["split"], methods={"m": method}, metrics={"mse": mean_squared_error}, **keys)


def directly(model, rng=None):
    (X, y, test), _ = defined["split"](rng or np.random.default_rng(1))
    model.fit(X, y)
    return model.predict(test)


def test_a_study_file_runs_classes_objects_and_pipelines(project):
    project.write("toy.py", SPLIT)
    project.write("toy.yaml", STUDY)
    results = project.run(realizations=3).sel(alpha=50, ridge__alpha=5, realization=2)
    models = {
        "ridge": Ridge(alpha=50, fit_intercept=False),
        "pipeline": make_pipeline(StandardScaler(), Ridge(alpha=5, fit_intercept=False)),
        "own_class": defined["Mean"](2),
        "own_object": defined["Mean"](1),
    }
    seed = np.random.SeedSequence(0, spawn_key=(2,))
    truth = defined["split"](np.random.default_rng(seed))[1]
    for name, model in models.items():
        expected = mean_squared_error(truth, directly(model, np.random.default_rng(seed)))
        assert results.mse.sel(estimator=name) == pytest.approx(expected)


def test_a_misspelt_parameter_is_refused(project):
    project.write("toy.py", SPLIT)
    project.write("toy.yaml", STUDY.replace("fit_intercept: no", "fit_intercep: no"))
    with (
        pytest.raises(rbench.InputError, match="Did you mean 'fit_intercept'"),
        load_study([str(project.file)]),
    ):
        pass


@pytest.mark.parametrize(
    "method", [Ridge(alpha=7), partial(Ridge, alpha=7), rbench.Method(Ridge, settings={"alpha": 7})]
)
def test_each_way_to_write_it_in_python(method):
    np.testing.assert_allclose(predictions(study_of(method), "m"), directly(Ridge(alpha=7)))


def test_an_axis_reaches_a_step_of_a_pipeline_and_the_original_stays_unfitted():
    pipeline = make_pipeline(StandardScaler(), Ridge())
    found = predictions(study_of(pipeline, grid={"ridge__alpha": [1, 9]}), "m", point=1)
    np.testing.assert_allclose(found, directly(make_pipeline(StandardScaler(), Ridge(alpha=9))))
    assert pipeline[-1].alpha == 1
    assert not hasattr(pipeline[-1], "coef_")


def test_an_unset_random_state_follows_the_cells_generator():
    free, fixed = (study_of(make_pipeline(ExtraTreesRegressor(2, random_state=x))) for x in (None, 3))
    assert predictions(free, "m").tolist() == predictions(free, "m").tolist()
    assert predictions(free, "m").tolist() != predictions(free, "m", seed=1).tolist()
    assert (
        predictions(fixed, "m", seed=1).tolist() == directly(ExtraTreesRegressor(2, random_state=3)).tolist()
    )


def test_an_edit_to_an_object_changes_its_fingerprint():
    from rbench.study.fingerprint import Fingerprint

    def digest(alpha):
        return Fingerprint(bind(study_of(make_pipeline(Ridge(alpha=alpha)))).methods["m"].function).digest

    assert digest(1) == digest(1) != digest(2)
