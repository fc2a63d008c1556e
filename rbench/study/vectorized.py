"""Which of a study's functions take a block of realizations at once."""

from collections.abc import Mapping
from contextlib import suppress

from rbench.errors import InputError, did_you_mean
from rbench.study import checks
from rbench.study.expected import signature
from rbench.study.model import Study

MAX_BLOCK = 10_000_000


def vectorized_places(study: Study) -> frozenset[str]:
    """Return places such as "problem" and "methods.mine". `vectorized` lists them, or only their names."""
    places = ["problem"]
    for section in ("methods", "metrics", "examples"):
        if isinstance(entries := getattr(study, section), Mapping):
            places += [f"{section}.{name}" for name in entries]
    if isinstance(study.vectorized, bool):
        chosen = set(places if study.vectorized else ())
    else:
        chosen = {_place(str(name), places) for name in checks.listed(study.vectorized)}
    if "problem" in chosen and not _takes_block(study.problem):
        raise InputError(
            "the problem is declared vectorized, but has no parameter 'block'. Write problem(rng, block, ...) to "
            "draw that many realizations along the first axis, or list only the others: vectorized: [NAME, ...]."
        )
    return frozenset(chosen)


def _place(name: str, places: list[str]) -> str:
    names = [place.partition(".")[2] or place for place in places]
    found = [place for place, short in zip(places, names, strict=True) if name in (place, short)]
    if not found:
        raise InputError(
            f"vectorized lists {name!r}, which is not the problem, a method or a metric.{did_you_mean(name, names)}"
        )
    if len(found) > 1:
        raise InputError(f"vectorized lists {name!r}, which is ambiguous. Write {' or '.join(found)}.")
    return found[0]


def _takes_block(problem: object) -> bool:
    with suppress(TypeError, ValueError):
        parameters = signature(problem).parameters.values()  # type: ignore[arg-type]
        return any(each.name == "block" or each.kind is each.VAR_KEYWORD for each in parameters)
    return True
