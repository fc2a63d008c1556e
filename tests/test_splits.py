from functools import partial

import numpy as np
import pandas as pd
import pytest

import rbench
from rbench.splits import holdout
from rbench.store.view import describe
from tests.analysis import simulations

ROWS = np.arange(100)[:, None]


@pytest.mark.parametrize("labels", [[0, 1], [0.0, 1.0], ["no", "yes"]])
def test_classes_keep_their_shares_and_no_sample_is_on_both_sides(labels):
    targets, seen = np.repeat(labels, [90, 10]), set()
    for seed in range(5):
        (train, known, test), truth = holdout(np.random.default_rng(seed), (ROWS, targets))
        assert sorted(np.r_[train, test].ravel()) == list(range(100))
        assert (known == targets[train.ravel()]).all() and (truth == targets[test.ravel()]).all()
        assert (len(truth), np.sum(truth == labels[1])) == (20, 2)
        seen.add(test.tobytes())
    assert len(seen) == 5


@pytest.mark.parametrize("targets", [np.linspace(0, 1, 100), np.arange(100) // 2, np.ones((100, 3))])
def test_regression_targets_are_not_stratified(targets):
    (_, _, test), truth = holdout(
        np.random.default_rng(0), {"data": pd.DataFrame(ROWS), "target": targets}, 0.3
    )
    assert isinstance(test, pd.DataFrame) and len(truth) == 30


@pytest.mark.parametrize(
    ("data", "message"),
    [(ROWS, "the pair"), ((ROWS, np.zeros(7)), "inconsistent"), ((ROWS, np.arange(100) // 5), "stratify")],
)
def test_bad_data(data, message):
    with pytest.raises(rbench.InputError, match=message):
        holdout(np.random.default_rng(0), data, 0.1)


def test_it_sets_the_studys_test_share(tmp_path):
    def run(problem, **keys):
        study = rbench.Study(
            problem, methods={"none": len}, metrics={"size": lambda _, truth: len(truth)}, **keys
        )
        return describe(
            rbench.run(
                study,
                realizations=2,
                out=tmp_path / str(len([*tmp_path.iterdir()])),
                cluster="serial",
                report=False,
                quiet=True,
            )
        )

    problem = partial(holdout, data=(ROWS, np.zeros(100)))
    assert run(problem).test_share == 0.2
    assert run(problem, grid={"test_share": [0.1, 0.4]}).test_share == 0.4
    with pytest.raises(rbench.InputError, match="to the problem only"):
        run(problem, test_share=0.5)
    with pytest.raises(rbench.InputError, match="below 1"):
        run(partial(problem, test_share=20))


def test_equally_good_classifiers_are_seldom_called_different():
    plain, corrected = simulations.equal_classifiers(40, splits=40)
    assert corrected <= 0.1 < 0.3 <= plain
