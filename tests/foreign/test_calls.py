"""How arguments reach a function, what comes back when it goes wrong, and what a call leaves behind."""

import pickle
import random
import shutil
from time import perf_counter

import numpy as np
import psutil
import pytest

from rbench import InputError, NotApplicable
from rbench.foreign import ForeignError, ForeignFunction, ForeignWarning
from rbench.overhead import OVERHEAD

RIDGE = {
    "ridge.m": """
        % A comment comes first.
        function [x, info] = ridge(A, y, ...  the data
                                   lambda, tol,
                                   steps)
          if nargin < 4 || isempty(tol), tol = 7; end
          x = (A' * A + lambda * eye(size(A, 2))) \\ (A' * y);
          info = struct('tol', tol, 'given', nargin);
        end
    """
}


def test_a_tuple_is_spread_and_settings_go_by_name_in_octave(function):
    ridge, rng = function(RIDGE), np.random.default_rng(0)
    A, y = rng.normal(size=(9, 3)), rng.normal(size=9)
    x, info = ridge((A, y), **{"lambda": 2})
    np.testing.assert_allclose(x, np.linalg.solve(A.T @ A + 2 * np.eye(3), A.T @ y))
    assert info == {"tol": 7, "given": 3}
    assert ridge((A, y), steps=1, **{"lambda": 2})[1] == {"tol": 7, "given": 5}
    with pytest.raises(InputError, match="needs a value for 'lambda', as a later"):
        ridge((A, y), tol=1)
    with pytest.raises(InputError, match="'y' is also a setting"):
        ridge((A, y), y=1)
    with pytest.raises(InputError, match="Did you mean 'lambda'"):
        ridge((A, y), lamda=1)


def test_a_missing_setting_is_not_taken_for_the_builtin_of_its_name(function):
    with pytest.raises(InputError, match="needs a value for 'eps'"):
        function({"f.m": "function y = f(x, eps)\n y = x + eps;\nend"})(1.0)
    with pytest.raises(InputError, match="needs a value for 'k'"):
        function({"f.R": "f <- function(x, k) x + k"})(1.0)


def test_further_settings_go_to_varargin_and_dots(function):
    f = function({"f.m": "function y = f(x, varargin)\n y = struct(varargin{:});\nend"})
    assert f(0.0, ranks=np.array([3, 4]))["ranks"].dtype == float
    g = function({"g.R": "g <- function(x, ..., conf.level = 0.9) mean(x, ...) * conf.level"})
    assert g([1, 3, np.nan], **{"na.rm": True, "conf.level": 2}) == 4


def test_an_error_has_the_languages_message_and_stack(function):
    files = {"f.m": "function y = f(x)\n disp('so far');\n y = g(x);\nend"}
    files["g.m"] = "function y = g(x)\n\n\n error('no %d', x);\nend"
    with pytest.raises(ForeignError, match="no 3") as octave:
        function(files)(3)
    assert octave.value.place == '  File "f.m", line 3, in f\n  File "g.m", line 4, in g'
    assert "so far" in octave.value.__notes__[-1]
    files = {
        "f.R": "source('g.R')\nf <- function(x) {\n g(x)\n}",
        "g.R": "\ng <- function(x) {\n\n stop('no ', x)\n}",
    }
    with pytest.raises(ForeignError, match="no 3") as r:
        function(files)(3)
    assert r.value.place == '  File "f.R", line 3, in f\n  File "g.R", line 4, in g'


TROUBLE = {
    "m": """
        function y = trouble(how)
          y = 1;
          switch how
            case 'warn', warning('careful');
            case 'skip', error('rbench:NotApplicable', 'too small');
            case 'print', disp(rand(300)), fprintf(2, 'x');
            case 'clear', clear all; close all; clc; fclose all; y = 1;
            case 'pause', pause;
            case 'ask', input('?');
            case 'exit', disp('bye'); system('sleep 3 &'); exit(3);
            case 'crash', kill(getpid(), 9);
            case 'recurse', y = trouble(how);
          end
        end
    """,
    "R": """
        trouble <- function(how) {
          switch(how,
            warn = warning("careful"),
            skip = stop(errorCondition("too small", class = "NotApplicable")),
            print = { print(matrix(runif(9e4), 300)); message("x"); plot(1); sink(tempfile()) },
            clear = { rm(list = ls(globalenv()), envir = globalenv()); closeAllConnections() },
            pause = readline(),
            ask = stop("keyboard"),
            exit = { print("bye"); system("sleep 3 &"); quit(status = 3) },
            crash = tools::pskill(Sys.getpid(), 9),
            recurse = trouble(how))
          1
        }
    """,
}


@pytest.mark.parametrize("language", "mR")
def test_trouble_costs_one_call(function, language, capfd):
    trouble = function({f"trouble.{language}": TROUBLE[language]})
    with pytest.warns(ForeignWarning, match="careful"):
        assert trouble("warn") == 1
    with pytest.raises(NotApplicable, match="too small"):
        trouble("skip")
    for how in ("print", "clear", "pause", "clear"):
        assert trouble(how) == 1
    for how, message in {
        "ask": "keyboard",
        "exit": "status 3",
        "crash": "signal 9",
        "recurse": "stack|nest|depth",
    }.items():
        with pytest.raises(ForeignError, match=message):
            trouble(how)
        assert trouble("fine") == 1
    assert capfd.readouterr() == ("", "")


def test_a_call_is_repeated_once_if_its_interpreter_is_killed(function, tmp_path):
    f = function(
        {"f.R": "f <- function(flag) if (dir.create(flag, FALSE)) tools::pskill(Sys.getpid(), 9) else 7"}
    )
    assert f(tmp_path / "flag") == 7


LEAKY = {
    "m": {
        "leaky.m": """
            function seen = leaky(x)
              global g
              persistent p
              [~, folder] = fileparts(pwd());
              seen = {isempty(g), isempty(p), counter(), hidden(), inner(), folder, evalin('base', 'exist("b")'), ...
                      exist('extra'), warning('query', 'a:b').state, rand(), randn(), randg(2)};
              g = p = 1; assignin('base', 'b', 1);
              if true, addpath([pwd '/lib']); end; extra(); cd lib; warning('off', 'a:b');
              rand('seed', 1); randn('seed', 1);
            end
            function n = inner()
              persistent count; count(end + 1) = 1; n = numel(count);
            end
        """,
        "counter.m": "function n = counter()\n persistent c; c(end + 1) = 1; n = numel(c);\nend",
        "private/hidden.m": "function n = hidden()\n persistent c; c(end + 1) = 1; n = numel(c);\nend",
        "lib/extra.m": "function extra()\nend",
    },
    "R": {
        "leaky.R": """
            total <- 0
            cache <- new.env()
            box <- setRefClass("Box", fields = list(n = "numeric"))$new(n = 0)
            counter <- local({ n <- 0; function() n <<- n + 1 })
            leaky <- function(x) {
              seen <- list(total, box$n, exists("made"), length(cache), counter(), basename(getwd()),
                           getOption("digits"), is.null(getOption("mine")), RNGkind()[1], runif(1), rnorm(1))
              total <<- 5; box$n <- 1; made <<- 1; cache$a <- 1; setwd(".."); options(digits = 3, mine = 1)
              set.seed(1, "Wichmann-Hill", "Box-Muller")
              seen
            }
        """
    },
}


@pytest.mark.parametrize("language", "mR")
def test_a_call_leaves_nothing_behind_and_follows_pythons_seed(function, language):
    leaky = function(LEAKY[language])
    seen = []
    for seed in (0, 1, 0, 0):
        random.seed(seed)
        seen.append(leaky(0))
    assert seen[0] == seen[2] == seen[3]
    assert all(a != b for a, b in zip(seen[0][-2:], seen[1][-2:], strict=True))


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("f.m", "function y = f(x)\n y = [rand, randn];\nend"),
        ("f.R", "f <- function(x) c(runif(1), rnorm(1))"),
    ],
)
def test_the_first_draws_of_successive_calls_are_a_random_sample(function, name, code):
    from scipy import stats

    f = function({name: code})
    random.seed(0)
    uniform, normal = np.array([f(0) for _ in range(300)]).T
    assert stats.kstest(uniform, "uniform").pvalue > 0.001
    assert stats.kstest(normal, "norm").pvalue > 0.001
    assert stats.spearmanr(uniform, normal).pvalue > 0.001


def test_functions_share_an_interpreter_unless_they_would_disturb_each_other(write, tmp_path):
    def octave(folder, name, body, **helpers):
        files = {f"{name}.m": f"function y = {name}(x)\n y = [{body}, getpid()];\nend"}
        files |= {f"{key}.m": f"function y = {key}(x)\n y = {value};\nend" for key, value in helpers.items()}
        return ForeignFunction(write(files, tmp_path / folder))

    functions = [
        octave("a", "one", "step(x)", step=1),
        octave("b", "two", "median(x)"),
        octave("c", "three", "step(x)", step=3),
        octave("d", "four", "median(x)", median=4),
    ]
    values, processes = np.array([f(2.0) for f in functions * 2]).T
    assert values.tolist() == [1, 2, 3, 4] * 2
    assert processes[0] == processes[1]
    assert psutil.Process(int(processes[0])).environ()["OPENBLAS_NUM_THREADS"] == "1"

    first, second = (
        ForeignFunction(f"{write({name: code})}:f")
        for name, code in {
            "first.R": "f <- function(x) c(median(x), Sys.getpid())",
            "second.R": "median <- function(x) 5\nf <- function(x) c(median(x), Sys.getpid())",
        }.items()
    )
    values, processes = np.array([f(2.0) for f in (first, second, first, second)]).T
    assert values.tolist() == [2, 5, 2, 5]
    assert len(set(processes)) == 1


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("f.m", "function y = f(x)\n t = tic; pause(0.05); y = toc(t);\nend"),
        ("f.R", "f <- function(x) { t <- Sys.time(); Sys.sleep(0.05); as.double(Sys.time() - t) }"),
    ],
)
def test_the_bridges_time_is_discounted(function, name, code):
    f = function({name: code})
    start, discounted = perf_counter(), OVERHEAD.seconds
    own = f(np.zeros(2_000_000))
    whole, bridge = perf_counter() - start, OVERHEAD.seconds - discounted
    assert own * 0.99 <= whole - bridge < whole


def test_a_pickled_function_brings_its_files(write, tmp_path):
    files = {
        "f.R": "source('lib/g.R')\nf <- function(x) g(x)",
        "lib/g.R": "g <- function(x) x * scan('k.txt')",
        "k.txt": "3\n",
    }
    pickled = pickle.dumps(ForeignFunction(write(files, tmp_path / "gone")))
    shutil.rmtree(tmp_path / "gone")
    assert pickle.loads(pickled)(2) == 6
