"""Which files a function reaches, which edits change its fingerprint, and what is refused when it is loaded."""

import pytest

from rbench import InputError
from rbench.foreign import ForeignFunction, octave, r


def helper(name, value):
    return f"function y = {name}(varargin)\n y = {value};\nend\n"


TOOLBOX = {
    "code/main.m": """
        function y = main(x)
          % unused() is only mentioned here.
          here = fileparts(mfilename('fullpath'));
          addpath(genpath(fullfile(here, '..', 'toolbox')));
          load weights
          y = [x', beside(), hidden(), tools.packaged(), feval('named'), deep(), w, value(Box())];
        end
    """,
    "code/beside.m": helper("beside", "second()"),
    "code/second.m": helper("second", 1),
    "code/private/hidden.m": helper("hidden", 2),
    "code/+tools/packaged.m": helper("packaged", 3),
    "code/named.m": helper("named", 4),
    "toolbox/a/b/deep.m": helper("deep", 5),
    "code/weights.mat": "# name: w\n# type: scalar\n6\n",
    "code/@Box/Box.m": helper("Box", "class(struct(), 'Box')"),
    "code/@Box/value.m": helper("value", 7),
    "code/unused.m": helper("unused", 0),
    "toolbox/a/other.m": helper("other", 0),
}


def test_octave_reaches_helpers_wherever_octave_finds_them(write, tmp_path):
    main = ForeignFunction(write(TOOLBOX))
    assert main(0).tolist() == main(0).tolist() == list(range(8))
    names = {name.removeprefix("code/") if name.startswith("code") else f"../{name}" for name in TOOLBOX}
    assert main.__fingerprint__().keys() == names - {"unused.m", "../toolbox/a/other.m"} | {"the function"}
    assert (
        octave.read(write(TOOLBOX, tmp_path / "moved" / "far"), None)[2]
        == octave.read(write(TOOLBOX), None)[2]
    )


def test_a_computed_name_reaches_every_file_in_the_folder(function):
    f = function({"f.m": helper("f", "feval(['step_' varargin{1}])"), "step_a.m": helper("step_a", 1)})
    assert f("a") == 1
    assert "step_a.m" in f.__fingerprint__()


@pytest.mark.parametrize(
    ("before", "after", "same"),
    [
        ("y = x;", "% it's new\n\n   y  =  x; # more", True),
        ("y = x;", "%{\ny = 2;\n%}\ny = ... why\n x;", True),
        ("y = x'; % a", "y = x'; % b", True),
        ("y = x' * f('% a');", "y = x' * f('% b');", False),
        ("y = x ' * f('% a');", "y = x ' * f('% b');", False),
        ("y = ['it''s % a'];", "y = ['it''s % b'];", False),
        ('y = "\\" % a";', 'y = "\\" % b";', False),
        ("y = 'a b';", "y = 'a  b';", False),
        ("y = [x -1];", "y = [x - 1];", False),
    ],
)
def test_only_edits_to_octave_code_count(write, before, after, same):
    digests = [
        octave.read(write({"f.m": f"function y = f(x)\n{body}\nend"}), None)[2] for body in (before, after)
    ]
    assert (digests[0] == digests[1]) == same


SCRIPT = """
level <- 0.05
scale2 = function(x,
                  by = 2)
{
  x * by  # twice
}
unrelated <- function(x) {
  x + 100
}
print.result <- function(x) cat("# r")
f <- function(x)
  structure(scale2(x) +
              level, class = "result")
"""


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("# twice", "\n\n  # it's double", True),
        ("x * by", "x*by", True),
        ("100", "200", True),
        ("level <-", "another <- function() 1\nlevel <-", True),
        ("x * by", "x / by", False),
        ("by = 2", "by = 3", False),
        ("0.05", "0.01", False),
        ("# r", "# s", False),
        ("level, class", "2 * level, class", False),
    ],
)
def test_only_edits_that_an_r_function_reaches_count(write, old, new, same):
    digests = [r.read(write({"tests.R": text}), "f")[2] for text in (SCRIPT, SCRIPT.replace(old, new))]
    assert (digests[0] == digests[1]) == same


@pytest.mark.parametrize(
    "line",
    [
        "source('lib/g.R')",
        "source(file.path('code', 'lib', 'g.R'))",
        "source(file.path(dirname(sys.frame(1)$ofile), 'lib/g.R'))",
        "for (file in list.files('lib', full.names = TRUE)) source(file)",
        "source(paste0('lib/', 'g', '.R'))",
    ],
)
def test_r_reaches_what_it_sources(function, line):
    f = function({"code/f.R": f"{line}\nf <- function(x) g(x)", "code/lib/g.R": "g <- function(x) x + 1"})
    assert f(1) == 2
    assert f.__fingerprint__().keys() == {"the function", "f.R", "lib/g.R"}


def test_a_file_that_the_code_writes_is_no_input(write, tmp_path):
    log = write({"calls.log": "1"})
    file = write({"f.m": f"function y = f(x)\n fid = fopen('{log}', 'a');\n y = x;\nend"})
    assert octave.read(file, None)[2].keys() == {"f.m"}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_files_as_editors_save_them(write, encoding):
    for read, name, text in [
        (octave.read, "f.m", helper("f", "'é'")),
        (r.read, "f.R", "f <- function(x)\n'é'"),
    ]:
        plain = read(write({name: text}), None)
        assert read(write({name: text.replace("\n", "\r\n").encode(encoding)}), None) == plain


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("f.m", "x = 1;", "is not a function file"),
        ("f.m", "function f(x)\nend", "returns nothing"),
        ("f.m", "function y = f(x)\n y = (x;\nend", "parse error near line 2 of file f.m"),
        ("f.m", "function y = f(x)\n pkg load nosuch\n y = x;\nend", "needs the Octave package nosuch"),
        ("my-f.m", helper("f", 1), "letters, digits"),
        ("f.R", "f <- function(x) {\n x +* 1\n}", r"f.R:2:\d+: unexpected"),
        ("f.R", "library(nosuch)\nf <- function(x) x", r'install.packages\("nosuch"\)'),
        ("f.R", "f <- function(x) nosuch::fit(x)", "needs the R package nosuch"),
        ("f.R", "source('gone.R')\nf <- function(x) x", "gone.R"),
        ("f.R", "a <- function(x) x\nb <- function(x) x", "Name one, as in f.R:a"),
        ("f.R:welsh", "welch <- function(x) x", "Did you mean 'welch'"),
    ],
)
def test_a_bad_file_is_refused_when_it_is_loaded(write, tmp_path, name, text, message):
    write({name.partition(":")[0]: text})
    with pytest.raises(InputError, match=message):
        ForeignFunction(tmp_path / name)


def test_an_optional_package_may_be_missing(function):
    assert function({"f.R": "f <- function(x) if (requireNamespace('nosuch')) nosuch::fit(x) else x"})(1) == 1


def test_a_missing_file_or_interpreter_is_named(write, tmp_path, monkeypatch):
    file = write({"lrut.m": helper("lrut", 1)})
    with pytest.raises(InputError, match=r"Did you mean 'lrut\.m'"):
        ForeignFunction(tmp_path / "lurt.m")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="no `octave-cli` on the PATH"):
        ForeignFunction(file)
