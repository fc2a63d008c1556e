import pytest

from rbench.study.binding import bind
from rbench.study.loading import load_study
from rbench.study.sequences import expand_sequences
from rbench.study.unquoted import plain
from rbench.study.yaml_files import parse_yaml


def settings(project, *words, point=0):
    """Each function's settings at one grid point."""
    with load_study([str(project.file), *words]) as (study, _):
        bound = bind(study)
        return {call.where: call.settings_at(bound.grid, bound.grid.indices(point)) for call in bound.calls()}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("2e4", 20000),
        ("20_000", 20000),
        ("1e-3", 0.001),
        ("1e12", 1e12),
        ("2.0", 2.0),
        ("010", 10),
        ("\N{MINUS SIGN}2.5", -2.5),
        ("12:00:00", "12:00:00"),
        ("no", "no"),
        ("TRUE", True),
        ("2027-01-02", "2027-01-02"),
        ("range(1, 8, 3)", [1, 4, 7]),
        ("[0, range(2, 4), 9]", [0, 2, 3, 9]),
    ],
)
def test_scalars_read_as_people_mean_them(text, value):
    parsed = plain(expand_sequences(parse_yaml(text)))
    assert parsed == value and type(parsed) is type(value)


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\r\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")]
)
def test_a_file_reads_the_same_however_it_was_saved(project, encoding, newline):
    project.append("toy.yaml", "description: Médiane, ${not} resolved\n")
    with load_study([str(project.file)]) as (_, clean):
        project.file.write_text(project.file.read_text(encoding="utf-8"), encoding=encoding, newline=newline)
    with load_study([str(project.file)]) as (study, saved):
        assert saved.config == clean.config
        assert study.description == "Médiane, ${not} resolved"


def test_overrides(project):
    project.append("toy.py", "def fit(data, rank, ranks=(), name='', n=0): return 0")
    project.replace("toy.yaml", "  mean:", "  fit_0.5: {_target_: toy.fit, rank: '${problem.df}'}\n  mean:")
    assert settings(project)["methods.fit_0.5"] == {"rank": 3, "n": 5}
    found = settings(
        project,
        "problem.df=7",
        "grid.n=[range(2,4),1e3]",
        "methods.fit_0.5.ranks=[${problem.n},${problem.df}]",
        "methods.fit_0.5.name=n_${grid.n}",
        "methods.fit_0.5.n=1",
        "+methods.é={_target_:numpy.max}",
        "~methods.median",
        point=2,
    )
    assert found["problem"] == {"df": 7, "n": 1000}
    assert found["methods.fit_0.5"] == {"rank": 7, "ranks": [1000, 7], "name": "n_1000", "n": 1}
    assert "methods.é" in found and "methods.median" not in found


def test_coords_can_follow_the_problem(project):
    words = [str(project.file), "metrics.rmse.coords.df=[${problem.df}]", "problem.df=8"]
    with load_study(words) as (study, _):
        assert bind(study).outputs["rmse"].coords == {"df": [8]}


def test_a_called_setting_is_its_result(project):
    assert settings(project, "problem.df={_call_: builtins.int}")["problem"]["df"] == 0


def test_an_override_picks_labelled_and_zipped_values(project):
    project.replace("toy.yaml", "[5, 20]", "{values: {few: 5, many: 20}, zip: {df: [3, 9]}}")
    assert settings(project, "grid.n=[many]")["problem"] == {"n": 20, "df": 9}


def test_a_file_extends_another_from_any_folder(project, tmp_path, monkeypatch):
    project.write("table.txt", "1")
    project.append("toy.py", "def fit(data, path): return 0")
    project.write(
        "more.yaml",
        """
        defaults: [toy]
        grid: {df: [4]}
        methods: {median: null, mine: {_target_: toy.fit, path: table.txt}}
        """,
    )
    project.file = project.folder / "more.yaml"
    monkeypatch.chdir(tmp_path)
    found = settings(project)
    assert list(found) == ["problem", "methods.mean", "methods.mine", "metrics.rmse"]
    assert found["problem"] == {"df": 4, "n": 5}
    assert found["methods.mine"] == {"path": str(project.folder / "table.txt")}
