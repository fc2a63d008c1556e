"""Turn what a study names as a function into one."""

from rbench.study.model import Study


def with_functions(study: Study) -> Study:
    return study
