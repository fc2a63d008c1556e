"""A submitted study tunes and scores functions in Octave and R whose files are gone by then."""

import json
import shutil
from pathlib import Path

import numpy as np

import rbench
from rbench.cli.main import main
from rbench.store.view import Status
from tests.cluster_study import require
from tests.slurm_cluster import running_slurm, slurm, why_unavailable


def test_the_files_travel_with_a_submitted_study(project, wait_until):
    require(why_unavailable())
    shutil.copytree(Path(__file__).parents[2] / "examples" / "languages", "study")
    project.replace("study/ridge.yaml", ", lambda: 2", "")
    project.write("site.yaml", "{jobs: 1, cores: 1, memory: 2GB}")
    words = ["study/ridge.yaml", "cluster=site.yaml", "out=out", "realizations=20", "grid.lambda=[2,1000]"]
    with running_slurm():
        assert main(["submit", *words, "tune={axes: [lambda], realizations: 20}"]) == 0
        shutil.rmtree("study")
        wait_until(lambda: not slurm("squeue", "-h"), 400)
    results = rbench.load("out")
    assert (results.status == Status.OK).all()
    assert [choice["value"] for choice in json.loads(results.attrs["tuning"])] == [2] * 4
    for name in ("octave", "r"):
        np.testing.assert_allclose(results.rmse.sel(estimator=name), results.rmse.sel(estimator="python"))
