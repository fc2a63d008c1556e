"""Every built-in experiment runs, and every job names experiments that exist."""

import pytest

import rbench
from rbench.store.view import Status
from rbench.study.config import compose_config
from rbench.study.published import SHIPPED, published
from rbench.study.yaml_files import read_yaml


def listed(job):
    studies = read_yaml(SHIPPED / "jobs" / f"{job}.yaml")["studies"]
    return [line.split()[0].removeprefix("+exp=") for line in studies]


# The others read a file, and have tests of their own on files made for them.
@pytest.mark.parametrize("name", listed("thesis") + listed("slides"))
def test_an_experiment_runs_at_its_first_grid_point(name, tmp_path):
    values = compose_config([f"+exp={name}"], "serial").values
    assert values["paper_realizations"] > 0
    grid = values.get("grid", {})
    first = [f"grid.{axis}=[{next(iter(entry['values']))}]" for axis, entry in grid.items() if entry]
    options = {"realizations": 2, "out": tmp_path, "cluster": "serial", "report": False}
    results = rbench.run(f"+exp={name}", overrides=first, **options)
    assert (
        results.status.isin([Status.OK, Status.NOT_APPLICABLE]).all() and (results.status == Status.OK).any()
    )


@pytest.mark.parametrize("job", sorted((SHIPPED / "jobs").glob("*.yaml")), ids=lambda path: path.stem)
def test_a_job_names_built_in_experiments(job):
    assert set(listed(job.stem)) <= set(published("experiment"))


def test_one_override_adds_a_method_to_a_built_in_experiment_and_runs_only_that(project, capsys):
    project.write(
        "mine.py",
        """
        from rbench.suites.tucker import streams
        def fit(data):
            return streams.dta(data, rank=3, forgetting=0.8)
        """,
    )
    options = {"realizations": 3, "cluster": "serial", "report": False}
    before = rbench.run("+exp=dl1tucker", **options)
    after = rbench.run("+exp=dl1tucker", overrides=["+methods.mine._target_=mine.fit"], **options)
    assert "3 cells to compute, 15 stored" in capsys.readouterr().out
    assert after.seconds.drop_sel(estimator="mine").equals(before.seconds)
    assert (after.mansse.sel(estimator="mine") == after.mansse.sel(estimator="dta_long")).all()


def test_dl1tucker_gives_the_same_bits_on_two_workers(project):
    options = {"realizations": 40, "report": False}
    serial = rbench.run("+exp=dl1tucker", cluster="serial", out="serial", **options)
    parallel = rbench.run("+exp=dl1tucker", cluster={"workers": 2}, out="parallel", **options)
    metrics = ["mansse", "reliability", "rejected", "status"]
    assert serial[metrics].equals(parallel[metrics])
