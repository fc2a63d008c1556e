"""The two processes that the command starts before it has read its study."""

import pytest

import rbench

WAITING = """
    import os, time

    def waiting(data):
        while not os.path.exists("go"):
            time.sleep(0.05)
        return 0.0
"""


def test_the_report_is_written_even_if_its_process_is_killed(project, wait_until):
    project.append("toy.py", WAITING)
    command = project.start("toy.yaml", "methods.mean=toy.waiting", "realizations=3", "out=out")
    (reporter,) = wait_until(lambda: project.processes("reporter"))
    reporter.kill()
    project.write("go", "")
    output = command.communicate(timeout=240)[0]
    assert command.returncode == 0 and output.count("Report: ") == 1, output
    assert (project.out / "report" / "index.html").is_file()


@pytest.mark.parametrize(("word", "status"), [("realizations=3", 0), ("realizations=few", 2)])
def test_no_process_outlives_the_command(project, wait_until, word, status):
    assert project.command("toy.yaml", word)[0] == status
    wait_until(lambda: not project.processes(), seconds=10)


def test_a_variable_that_the_study_sets_is_in_place_when_a_worker_imports_the_library(project):
    project.write(
        "mine.py",
        """
        import os
        os.environ["NUMBA_BOUNDSCHECK"] = "1"
        import numba

        CHECKED_AT_IMPORT = numba.config.BOUNDSCHECK

        def problem(rng, n):
            return rng.normal(size=n), -float(bool(CHECKED_AT_IMPORT))

        def zero(data):
            return 0.0
        """,
    )
    words = "toy.yaml", "problem=mine.problem", "methods.mean=mine.zero", "realizations=2", "out=out"
    status, output = project.command(*words)
    assert status == 0, output
    assert (rbench.load(project.out).rmse.sel(estimator="mean") == 1).all()
