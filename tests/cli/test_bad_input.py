"""Bad input: exit status 2, one message that names the cause, and nothing written."""

import pytest

from rbench.cli.main import main

EXTRA = """
import rbench
def rank(data, rank=9):
    if rank > len(data):
        raise rbench.InputError(f"rank {rank} is above the size {len(data)}.")
    return 0
def single(rng, n): return rng.normal(size=n)
def vector(estimate, truth): return [1, 2]
def text(estimate, truth): return "good"
def image(estimate, truth): return np.zeros(2**20)
def cheat(data, truth): return truth
"""


def refusal(project, capsys, *words):
    before = set(project.folder.rglob("*"))
    assert main(words) == 2
    assert set(project.folder.rglob("*")) == before
    (message,) = capsys.readouterr().err.splitlines()
    return message


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("realisations=5", "Did you mean 'realizations'?"),
        ("realizations=2.5", "whole number"),
        ("realizations=20,000", "holds a comma"),
        ("realizations=1e9", "above the limit of 100,000,000"),
        ("realizations=paper", "needs `paper_realizations`"),
        ("problem.dff=5", "problem has no parameter 'dff'. It takes n, df. Did you mean 'df'?"),
        ("problem.n=5", "the grid axis 'n' sets it"),
        ("problem._target_=toy.problme", "Did you mean 'problem'?"),
        ("problem._target_=toi.problem", "Did you mean 'toy'?"),
        ("problem._target_=toy.single", "must return the pair (data, truth)"),
        ("methods.medain.axis=0", "Did you mean 'median'?"),
        ("methods.mean._target_=toy.cheat", "oracle: true"),
        ("methods.mean._target_=toy.rank grid.n=[20,5]", "mean at n=5: rank 9 is above the size 5."),
        ("methods.mean.axis=${problem.nn}", "Did you mean 'n'?"),
        ("methods.mean.axis=${nowhere}", "nowhere"),
        ("metrics.rmse._target_=toy.vector", "Name each axis in `dims`"),
        ("metrics.rmse._target_=toy.text", "real numbers"),
        ("metrics.rmse.aggregate=rmse", "Did you mean 'rms'?"),
        ("metrics.rmse._target_=toy.image metrics.rmse.dims=[i] realizations=1e6", "free"),
        ("grid.nn=[1]", "no function takes the grid axis 'nn'. The problem takes n, df. Did you mean 'n'?"),
        ("grid.n=[5,5.0]", "twice"),
        ("metrics.rmse.agregate=rms", "Did you mean 'aggregate'?"),
        ("grid.n=[]", "no values"),
        ("grid.n=[5,2o]", "holds the text '2o'"),
        ("grid.n=0:5:20", "range(0, 21, 5)"),
        ("grid.n=np.arange(1,9,2)", "holds the text"),
        ("grid.n=[1,2", "cannot read the value"),
        ("grid.n=range(1000) grid.df=range(1000)", "above the limit of 100,000"),
        ("grid.method=[a]", "keyword of xarray"),
        ("grid.n.zip.df=[1]", "2 values"),
        ("~grid.n", "problem needs a value for 'n'"),
        ("baseline=maen", "Did you mean 'mean'?"),
        ("only=[maen]", "Did you mean 'mean'?"),
        ("timeout=-1", "above 0"),
        ("cluster=slrum", "Did you mean 'slurm'?"),
        ("cluster.worker=2", "Did you mean 'workers'?"),
        ("cluster=slurm cluster.walltime=2h", "02:30:00"),
        ("cluster=slurm cluster.memory=4", "with a unit"),
        ("cluster=remote", "cluster.address"),
        ("requires=[no_such_module]", "not installed"),
        ("figures.a.y=rsme", "rmse"),
        ("out=toy.py", "cannot write to"),
        ("+exp=dl1tuker", "Did you mean 'dl1tucker'?"),
        ("--fast", "is not a command"),
    ],
)
def test_overrides(project, capsys, words, cause):
    project.append("toy.py", EXTRA)
    assert cause in refusal(project, capsys, "toy.yaml", *words.split())


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("toy.yaml", "  median:", "  mean:", "line 6: the key 'mean' is given twice"),
        ("toy.yaml", "  median:", "\tmedian:", "not tabs"),
        ("toy.yaml", "[5, 20]", "[5 20]", "holds the text '5 20'"),
        ("toy.yaml", "metrics:", "metric:", "Did you mean 'metrics'?"),
        ("toy.yaml", "{_target_: numpy.mean}", "{target: numpy.mean}", "`_target_`"),
        ("toy.yaml", "numpy.mean", "numpy.mean, axis: ${problem.n}", "in quotes"),
        ("toy.py", "def error(", "def error((", "SyntaxError"),
        ("toy.py", "import numpy", "import nunpy", "No module named 'nunpy' (toy.py, line 2)"),
    ],
)
def test_files(project, capsys, file, old, new, cause):
    project.replace(file, old, new)
    assert cause in refusal(project, capsys, "toy.yaml")


def test_submit_refuses_the_folder_of_another_study_before_queueing(project, capsys):
    project.run()
    assert "different study" in refusal(project, capsys, "submit", "toy.yaml", "out=out", "seed=1")


@pytest.mark.parametrize("name", ["report", "provenance.json"])
def test_an_out_with_the_users_own_files(project, capsys, name):
    project.write(name, "mine")
    assert f"write over its {name}" in refusal(project, capsys, "toy.yaml", "out=.")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("stauts", "Did you mean 'status'?"),
        ("toi.yaml", "Did you mean 'toy.yaml'?"),
        ("status .", "holds no results"),
    ],
)
def test_commands(project, capsys, words, cause):
    assert cause in refusal(project, capsys, *words.split())
