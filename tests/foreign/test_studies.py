"""Whole studies with functions in Octave and R."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest

import rbench
from rbench.cli.main import main
from rbench.foreign import ForeignFunction
from rbench.store.view import Status
from rbench.study.binding import bind
from rbench.study.loading import load_study

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_three_languages_agree(project):
    results = rbench.run(
        EXAMPLES / "languages" / "ridge.yaml", realizations=10, cluster="serial", report=False
    )
    assert (results.status == Status.OK).all()
    for name in ("octave", "r"):
        np.testing.assert_allclose(
            results.rmse.sel(estimator=name), results.rmse.sel(estimator="python"), 1e-12
        )


def test_the_tracker_extends_a_builtin_study(project):
    file = EXAMPLES / "tracker" / "tracker.yaml"
    results = rbench.run(file, only=["window"], realizations=2, cluster="serial", report=False)
    assert (results.mansse.sel(estimator="window", t=slice(10, 44)).mean("t") < 0.1).all()

    stream = np.random.default_rng(0).normal(size=(4, 5, 6, 7))
    bases = ForeignFunction(file.with_name("window_hosvd.m"))(stream, rank=2, window=3)
    for mode, basis in enumerate(bases, 1):
        expected = np.linalg.svd(np.moveaxis(stream[1:], mode, 0).reshape(stream.shape[mode], -1)).U[:, :2]
        np.testing.assert_allclose(basis[-1] @ basis[-1].T, expected @ expected.T, atol=1e-10)


PROBLEMS = {
    "draw.m": "function [data, truth] = draw(n)\n truth = randn; data = {truth + randn(n, 1), 2};\nend",
    "draw.R": "draw <- function(n) { truth <- rnorm(1); list(data = list(truth + rnorm(n), 2), truth = truth) }",
}


@pytest.mark.parametrize("problem", PROBLEMS)
def test_problems_methods_and_metrics_from_python_do_not_depend_on_other_calls(project, problem):
    project.write(problem, PROBLEMS[problem])
    project.write("noisy.m", "function y = noisy(x, two)\n y = sum(x) / numel(x) + two * randn;\nend")
    project.write("gap.R", "gap <- function(truth, estimate, power = 1) (estimate - truth)^power")
    study = rbench.Study(
        problem,
        methods={"noisy": Path("noisy.m"), "zero": lambda data: 0.0},
        metrics={"gap": rbench.Metric("gap.R", settings={"power": 3})},
        grid={"n": [3, 6]},
    )
    options = {"report": False, "cluster": "serial"}
    whole = rbench.run(study, realizations=12, out="whole", **options)
    part = rbench.run(replace(study, grid={"n": [6]}), realizations=12, out="part", only=["noisy"], **options)
    assert (whole.status == Status.OK).all()
    np.testing.assert_array_equal(whole.gap.sel(n=6, estimator="noisy"), part.gap.sel(n=6, estimator="noisy"))
    truths = whole.gap.sel(estimator="zero").values
    np.testing.assert_array_equal(*truths)  # the grid's points share their random numbers
    assert len(set(truths[0])) == 12


def test_an_edit_to_a_helper_reruns_its_method_alone(project):
    project.write("shift.m", "function y = shift(x)\n y = mean(x) + amount();\nend")
    project.write("amount.m", "function y = amount()\n y = 1;\nend")
    project.write("fit.R", "source('more.R')\na <- function(x) mean(x) + k()\nb <- function(x) mean(x)")
    project.write("more.R", "k <- function() 1")
    project.replace("toy.yaml", "methods:", "methods:\n  m: shift.m\n  a: fit.R:a\n  b: fit.R:b")
    before = project.run(realizations=4)
    project.replace("amount.m", "y = 1", "y = 2")
    project.replace("more.R", "1", "2")
    after = project.run(realizations=4)
    project.append("shift.m", "\n% a comment")
    np.testing.assert_array_equal(project.run(realizations=4).seconds, after.seconds)
    for name in ("m", "a"):
        assert not np.isclose(before.rmse.sel(estimator=name), after.rmse.sel(estimator=name)).any()
    np.testing.assert_array_equal(before.seconds.sel(estimator="b"), after.seconds.sel(estimator="b"))
    old = [str(name).partition("@")[0] for name in rbench.load(project.out).estimator.values if "@" in name]
    assert sorted(old) == ["a", "m"]


def test_typed_settings_and_a_log_file(project):
    project.write(
        "f.m",
        """
        function y = f(x, robust, share, log)
          y = 10 * share;
          if robust, y = -1; end
          fid = fopen(log, 'a'); fprintf(fid, '.'); fclose(fid);
        end
        """,
    )
    project.write("calls.log", "")
    project.replace("toy.yaml", "numpy.mean", "f.m, robust: no, share: 1/2, log: calls.log")
    assert (project.run(realizations=3).rmse.sel(estimator="mean") == 5).all()
    assert project.run(realizations=4).sizes["estimator"] == rbench.load(project.out).sizes["estimator"]
    assert len((project.folder / "calls.log").read_text()) >= 8


def test_each_fault_costs_one_cell_and_can_be_replayed(project, capsys):
    project.write(
        "count.py", "def problem(rng, n):\n    return float(rng.bit_generator.seed_seq.spawn_key[0]), 0.0"
    )
    project.write(
        "bad.m",
        """
        function y = bad(k)
          y = getpid();
          if k == 1, error('the first'); elseif k == 2, exit(1); elseif k == 3, while true, end, end
        end
        """,
    )
    project.replace("toy.yaml", "toy.problem", "count.problem")
    project.replace("toy.yaml", "numpy.mean", "bad.m")
    results = project.run("grid.n=[1]", realizations=6, timeout=1).sel(estimator="mean", n=1)
    assert (
        results.status.values.tolist()
        == [Status.OK, Status.FAILED, Status.FAILED, Status.TIMED_OUT] + [Status.OK] * 2
    )
    for pid in map(int, results.rmse.dropna("realization").values):
        assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    (project.folder / "bad.m").unlink()
    capsys.readouterr()
    assert main(["replay", str(project.out), "estimator=mean", "realization=1"]) == 1
    shown = "".join(capsys.readouterr())
    assert "the first" in shown
    assert 'File "bad.m", line 4, in bad' in shown


def test_warnings_are_counted_and_blocks_are_split(project):
    project.write("half.m", "function y = half(x)\n if x(1) > 0, warning('positive'); end\n y = x(1);\nend")
    project.write("errors.R", "errors <- function(estimate, truth) list(estimate > 0, 1)")
    study = rbench.Study(
        lambda rng, block: (rng.normal(size=(block, 2)), np.zeros(block)),
        methods={"half": "half.m"},
        metrics={"first": lambda x, truth: x, "share": rbench.Metric("errors.R", aggregate="rate")},
        vectorized=True,
    )
    results = rbench.run(study, realizations=9, cluster="serial", report=False).squeeze("estimator")
    positive = results["first"].values > 0
    assert 0 < positive.sum() < 9
    np.testing.assert_array_equal(results.warned > 0, positive)
    np.testing.assert_array_equal(results.share.sel(share_part="events"), positive)


def test_an_override_reaches_a_parameter_with_dots(project):
    project.write("f.R", "f <- function(x, conf.level = 0.95, a.b.c = FALSE) conf.level")
    project.replace("toy.yaml", "numpy.mean", "f.R")
    with load_study([str(project.file), "methods.mean.conf.level=0.9", "methods.mean.a.b.c=yes"]) as (
        study,
        _,
    ):
        assert bind(study).methods["mean"].settings == {"a.b.c": True, "conf.level": 0.9}
