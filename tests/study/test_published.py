"""Experiments and jobs of other packages."""

import pytest

import rbench
from rbench.cli.main import main


@pytest.fixture
def install(tmp_path, monkeypatch, project):
    """Lay out a package as pip does."""

    def install(package, experiment):
        site = tmp_path / f"site-{package}"
        files = {
            f"{package}-1.0.dist-info/METADATA": f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n",
            f"{package}-1.0.dist-info/entry_points.txt": f"[rbench.studies]\n{package} = {package}\n",
            f"{package}/__init__.py": (project.folder / "toy.py").read_text(),
            f"{package}/exp/{experiment}.yaml": "description: Ours\n"
            + project.file.read_text().replace("toy.", f"{package}."),
            f"{package}/jobs/{package}_paper.yaml": f"studies: [{experiment}]",
        }
        for name, text in files.items():
            (site / name).parent.mkdir(parents=True, exist_ok=True)
            (site / name).write_text(text)
        monkeypatch.syspath_prepend(site)

    return install


def test_a_packages_experiments_are_listed_run_and_extended(install, project, capsys):
    install("acme", "tails")
    assert main(["list"]) == 0
    listed = " ".join(capsys.readouterr().out.split())
    assert "tails [acme] Ours" in listed and "jobs/acme_paper.yaml" in listed
    project.write("more.yaml", "defaults: [tails]\nmethods: {max: numpy.max}")
    results = rbench.run("more.yaml", cluster="serial", report=False, realizations=2, out="out")
    assert list(results.estimator.values) == ["mean", "median", "max"]
    assert main(["plan", "+exp=tails", "cluster=serial"]) == 0


def test_two_with_one_name_are_an_error_that_names_both(install, capsys):
    install("north", "tails")
    install("south", "tails")
    for words in (["+exp=tails"], ["list"]):
        assert main(words) == 2
        assert "both north and south" in capsys.readouterr().err
