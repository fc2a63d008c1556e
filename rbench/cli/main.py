"""Choose the command, and turn its end into an exit status."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

import rbench
from rbench import system
from rbench.errors import InputError, RunError, did_you_mean

USAGE = """\
rbench runs Monte Carlo benchmarks.

  rbench STUDY [OVERRIDE ...]          run a study: +exp=NAME or a .yaml file
  rbench list                          the built-in experiments
  rbench plan STUDY [OVERRIDE ...]     cells left, CPU time and disk; stores nothing
  rbench status OUT                    done, failed and missing cells
  rbench report OUT [baseline=NAME] [only=[A,B]]
                                       rebuild the report from the results alone
  rbench replay OUT [estimator=NAME] [AXIS=VALUE ...] [realization=R] [--pdb]
                                       run one cell again in this process
  rbench clean OUT [--delete]          list, or delete, old versions and estimates
  rbench job FILE [OVERRIDE ...]       run a list of studies on one cluster
  rbench submit STUDY|job FILE [...]   put a run or a job into the SLURM queue

Overrides:
  realizations=5000  realizations=paper  seed=1  out=DIR  only=[a,b]
  precision=0.02  events=100  floor=1e-6  timeout=SECONDS  retry=true
  keep=[mine]  reuse=[DIR]  estimates=true  vectorized=true  block=1000
  grid.n=[10,20]  problem.df=5  methods.trimmed.proportiontocut=0.2
  +methods.mine._target_=mine.fit  ~methods.lrut
  cluster=local|serial|slurm|allocation|remote|site.yaml  cluster.workers=2

Exit status: 0 done; 1 cells failed or the run could not finish; 2 bad input;
130 interrupted.
"""
_MODULES = {
    "list": "listing",
    "plan": "planning",
    "status": "results",
    "report": "results",
    "replay": "replaying",
    "clean": "cleaning",
    "job": "running",
    "submit": "running",
    "submitted": "running",  # what the job that `submit` queues runs
}


def main(arguments: Sequence[str] | None = None) -> int:
    system.prepare_streams()
    if arguments is None:  # the process is ours
        gc.set_threshold(200_000)  # imports make many objects and free few
        atexit.register(gc.freeze)
    try:
        status = _run(list(sys.argv[1:] if arguments is None else arguments))
        sys.stdout.flush()
    except OSError as error:
        if not system.is_closed_pipe(error):
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes it again at exit
        return 141  # as a shell reports a command that `head` has cut short
    return status


def _run(words: list[str]) -> int:
    if not words or words[0] == "help" or {"-h", "--help"} & set(words):
        print(USAGE, end="")
        return 0
    if words[0] == "--version":
        print(f"rbench {rbench.__version__}")
        return 0
    # `python -m` puts the working folder first, where a user's random.py would shadow Python's own.
    sys.path[:] = sorted(sys.path, key=lambda entry: entry == os.getcwd())  # noqa: PTH109
    for number in system.STOP_SIGNALS:
        if signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    try:
        command = words.pop(0) if words[0] in _MODULES else "run"
        if command == "run" and words[0].isalpha() and (hint := did_you_mean(words[0], _MODULES)):
            raise InputError(f"there is no command {words[0]!r}.{hint}")
        module = import_module(f"rbench.cli.{_MODULES.get(command, 'running')}")
        return int(getattr(module, f"{command}_command")(words))
    except (InputError, RunError) as error:
        print(f"rbench: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        return 130
