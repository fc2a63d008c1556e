"""Values, grids and overrides as people type them."""

import math
from functools import partial

import pytest
from hydra import compose, initialize_config_dir
from hydra.core.config_store import ConfigStore

import rbench
from rbench.study.binding import bind
from rbench.study.config import compose_config
from rbench.study.loading import load_study


def received(project, parameter, *words, body="return 0", setting=None, grid="{n: [5, 20]}", more=""):
    """What `given` is at each grid point, for a method with this parameter."""
    project.append("toy.py", f"\ndef mine(x, {parameter}):\n    {body}\n")
    project.write(
        "s.yaml",
        f"problem: {{_target_: toy.problem, n: 3}}\ngrid: {grid}\nmetrics: {{e: toy.error}}\n{more}\n"
        "methods:\n  mine:\n    _target_: toy.mine\n"
        + ("" if setting is None else f"    given: {setting}\n"),
    )
    with load_study(["s.yaml", *words]) as (study, _):
        bound = bind(study)
    points = map(bound.grid.indices, range(bound.grid.size))
    return [bound.methods["mine"].settings_at(bound.grid, indices)["given"] for indices in points]


MEANT = [
    ("no", "given=True", False),
    ("Off", "given: bool | None = None", False),
    ("yes", "given=0", True),
    ("no", "given='se'", "no"),
    ("no", "given", "no"),
    ("'no'", "given=True", "no"),
    ("off", "given: Literal['off', 'on'] | bool = True", "off"),
    ("None", "given=None", None),
    ("None", "given=3", None),
    ("None", "given: str | None = 'l2'", None),
    ("none", "given='l2'", "none"),
    ("1.0e+0", "given=0.5", 1.0),
    ("1.0e+0", "given", 1.0),
    ("1e3", "given=0.5", 1000.0),
    ("1e3", "given: float = 1", 1000.0),
    ("1e3", "given", 1000),
    ("1.0e3", "given=5", 1000),
    ("3", "given=0.5", 3),
    ("inf", "given=0.5", math.inf),
    ("-Inf", "given: float", -math.inf),
    ("np.inf", "given", math.inf),
    ("inf", "given='fro'", "inf"),
    ("inf", "given", "inf"),
    ("auto", "given=0.5", "auto"),
    ("1/2", "given=0.1", 0.5),
    ("10/2", "given=1", 5),
    ("1/2", "given='3/4'", "1/2"),
    ("10**2", "given=1", 100),
    ("10^-2", "given", 0.01),
    ("pi/4", "given=0.0", math.pi / 4),
    ("1+2i", "given=1j", 1 + 2j),
    ("2024-01-02", "given", "2024-01-02"),
    ("3d", "given", "3d"),
    ("(3, 3)", "given=(1, 1)", (3, 3)),
    ("(1/2, None)", "given", (0.5, None)),
    ("[(3, 3), (5, 5)]", "given", [(3, 3), (5, 5)]),
    ("[1/2, inf]", "given=(0.1, 1.0)", [0.5, math.inf]),
    ("{center: no}", "given: dict[str, bool]", {"center": False}),
    ("F", "given=True", False),
    ("F", "given='C'", "F"),
    ("∞", "given=0.5", math.inf),
    ('float("-inf")', "given=0.5", -math.inf),
    ("{center: no, kind: no}", "given={'center': True, 'kind': 'l2'}", {"center": False, "kind": "no"}),
    ("no", "given: OnlyForTheTypeChecker = True", False),
]


@pytest.mark.parametrize(("typed", "parameter", "meant"), MEANT)
def test_a_value_is_what_the_function_expects(project, typed, parameter, meant):
    assert repr(received(project, parameter, setting=typed, grid="{}")) == repr([meant])


@pytest.mark.parametrize(("typed", "parameter", "meant"), MEANT[::3])
def test_so_is_an_override_and_a_value_of_an_axis(project, typed, parameter, meant):
    assert repr(received(project, parameter, f"methods.mine.given={typed}", grid="{}")) == repr([meant])
    assert repr(received(project, parameter, grid=f"{{given: {{values: {{a: {typed}}}}}}}")) == repr([meant])


@pytest.mark.parametrize(
    ("typed", "body", "meant"),
    [
        ("no", "return 1 if given else 0", False),
        ("no", "return {'no': 1}[given] if given else 0", "no"),
        ("no", "return given and x", False),
        ("1/2", "return 1 + given", 0.5),
        ("inf", "return min(x * given, 1)", math.inf),
        ("1/2", "return given == '1/2'", "1/2"),
    ],
)
def test_without_a_default_the_functions_own_lines_tell(project, typed, body, meant):
    assert received(project, "given", setting=typed, body=body, grid="{}") == [meant]


@pytest.mark.parametrize(
    ("typed", "parameter", "cure"),
    [
        ("1/2", "given", "calc:1/2"),
        ("None", "given='l2'", "Write null"),
        ("5%", "given=0.1", "expects a number"),
        ("0,5", "given=0.1", "expects a number"),
        ("n/2", "given=1", "expects a number"),
        ('"(${grid.n}, 2)"', "given, n", "Write a list"),
        ("1/0", "given=0.1", "division by zero"),
        ('"${grid.n}/2"', "given, n", "calc:"),
        ('"-${grid.n}"', "given, n", "calc:"),
        ('"${calc:9**9**9}"', "given, n", "too large"),
        ('"${calc:n + 1}"', "given, n", r"\$\{grid.n\}"),
        ('"${calc:(1).real}"', "given, n", "only numbers"),
        ("\"${calc:'a' * 3}\"", "given, n", "only numbers"),
        ('"${calc:1 / (${grid.n} - 20)}"', "given, n", r"1 / \(20 - 20\)"),
        ("logspace(1, 1000, 4)", "given, n", "exponent"),
        ("linspace(0, 1, 1e9)", "given, n", "at most"),
    ],
)
def test_what_is_in_doubt_is_refused_with_the_cure(project, typed, parameter, cure):
    with pytest.raises(rbench.InputError, match=cure):
        received(project, parameter if ", n" in parameter else f"n, {parameter}", setting=typed)


@pytest.mark.parametrize(
    ("typed", "parameter", "meant"),
    [
        ('"${calc:${grid.n} // 10}"', "given", [0, 2]),
        ('"${calc:${vars.low}**2 + ${problem.df}}"', "given", [12, 12]),
        ('"${calc:${vars.half} * 2}"', "given", [4, 20]),
        ('"k${calc:max(${grid.n}, 6)}_${vars.big}"', "given", ["k6_1000", "k20_1000"]),
        ('"${grid.n}/2"', "given=1", [2.5, 10]),
        ('"${vars.big}/8"', "given=0.5", [125.0, 125.0]),
        ('"${grid.n}/2"', "given='a'", ["5/2", "20/2"]),
        ('"${grid.n}-${grid.n}"', "given", ["5-5", "20-20"]),
        ('"1/${vars.sum}"', "given=0.5", [0.125, 0.125]),
        ('"${vars.big}"', "given=0.5", [1000.0, 1000.0]),
    ],
)
def test_formulas(project, typed, parameter, meant):
    more = "vars: {low: -3, big: 1e3, sum: 2*4, half: '${calc:${grid.n} // 2}'}\nrealizations: ${calc:${vars.big} * 2}"
    assert repr(received(project, f"n, {parameter}", setting=typed, more=more)) == repr(meant)


@pytest.mark.parametrize(
    ("axis", "parameter", "meant"),
    [
        ("logspace(-3, 0, 4)", "given", [0.001, 0.01, 0.1, 1.0]),
        ("logspace(1, 3, 3)", "given", [10, 100, 1000]),
        ("logspace(1, 2, 2)", "given=1.0", [10.0, 100.0]),
        ("linspace(0, 0.7, 8)", "given", [0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7]),
        ("[0, logspace(-2, -1, 2)]", "given", [0, 0.01, 0.1]),
        ("[1, 1/2, 2**-2]", "given", [1, 0.5, 0.25]),
        ("[yes, no]", "given=True", [True, False]),
        ("[1, 2, inf]", "given=2", [1, 2, math.inf]),
    ],
)
def test_axes(project, axis, parameter, meant):
    assert repr(received(project, parameter, grid=f"{{given: {axis}}}")) == repr(meant)
    assert repr(received(project, parameter, f"grid.given={axis}", grid="{}")) == repr(meant)


def test_rows_give_one_label_to_several_settings(project):
    grid = "{case: {rows: {a: {given: [4, 4], df: 1}, b: {df: 2, given: [4, 8]}}}}"
    assert received(project, "given", grid=grid) == [[4, 4], [4, 8]]
    assert received(project, "given", "grid.case=b", grid=grid) == [[4, 8]]
    assert received(project, "given", "grid.case.rows.a.given=7", "~grid.case.rows.b", grid=grid) == [7]
    with pytest.raises(rbench.InputError, match=r"rows\.b has no 'df'.*'dof'"):
        received(project, "given", grid=grid.replace("df: 2", "dof: 2"))


@pytest.mark.parametrize("axis", ["[0.3, 0.30000000000000004]", "[10, '10']", "['a', 'a ']"])
def test_labels_that_print_alike_are_refused(project, axis):
    with pytest.raises(rbench.InputError, match=r"grid\.given"):
        received(project, "given", grid=f"{{given: {axis}}}")


def test_values_from_python_are_left_alone():
    def mine(x, flag=True, level=0.5):
        return 0

    study = rbench.Study(
        lambda rng: (0, 0),
        methods={"a": partial(mine, flag="no")},
        metrics={"e": min},
        grid={"level": ["1/2"]},
    )
    bound = bind(study)
    assert bound.methods["a"].settings_at(bound.grid, {"level": 0}) == {"flag": "no", "level": "1/2"}


def test_the_resolved_study_reads_back_the_same(project):
    setting = "[no, 'no', 1e3, 1.0e-7, '1e3', 1/2, (3, 3), '${calc:${grid.n} + 1}']"
    before = received(project, "n, given: list[float | bool]", setting=setting)
    project.write("again.yaml", compose_config(["s.yaml"], "local").as_yaml())
    with load_study(["again.yaml"]) as (study, _):
        bound = bind(study)
    assert repr(bound.methods["mine"].settings_at(bound.grid, {"n": 0})["given"]) == repr(before[0])


def test_names_in_overrides_stay_text(project):
    values = compose_config(["toy.yaml", "keep=1e3,no", "reuse=[007, a/1.50]", "only=true"], "local").values
    assert (values["keep"], values["reuse"], values["only"]) == (["1e3", "no"], ["007", "a/1.50"], ["true"])


def test_files_are_relative_to_the_study(project, tmp_path, monkeypatch):
    for name in ("journal.mplstyle", "tests.R"):
        project.write(name, "")
    project.append(
        "toy.yaml", "style: {sheet: journal.mplstyle}\nreferences: {r: {_target_: 'tests.R:t.test'}}"
    )
    monkeypatch.chdir(tmp_path)
    values = compose_config([str(project.file)], "local").values
    assert values["style"]["sheet"] == str(project.folder / "journal.mplstyle")
    assert values["references"]["r"]["_target_"] == str(project.folder / "tests.R:t.test")


def test_a_study_loads_inside_another_hydra_application(project, monkeypatch):
    monkeypatch.setattr(ConfigStore.instance(), "repo", dict(ConfigStore.instance().repo))
    ConfigStore.instance().store("config", {"rate": 0.1})
    with initialize_config_dir(str(project.folder), version_base="1.3"):
        project.write("more.yaml", "defaults: [toy]\nseed: 7")
        values = compose_config(["more.yaml"], "local").values
        assert values["seed"] == 7 and "methods" in values and "rate" not in values
        assert compose("config") == {"rate": 0.1}


def test_of_two_files_that_a_study_extends_the_later_chooses_the_cluster(project):
    project.write("first.yaml", "defaults: [toy]\ncluster: serial")
    project.write("second.yaml", "cluster: slurm")
    project.write("both.yaml", "defaults: [first, second]")
    assert compose_config(["both.yaml"], "local").values["cluster"]["kind"] == "slurm"
