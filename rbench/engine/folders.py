"""Find the results folder that a study continues, or name a new one."""

import itertools
from collections.abc import Callable
from pathlib import Path

from rbench.engine.checking import Checker
from rbench.engine.continuing import Continuation, OtherStudy, continue_from, same_study
from rbench.engine.preparation import Prepared
from rbench.errors import InputError
from rbench.store.arrays import RESULTS
from rbench.store.catalog import Catalog, empty_catalog
from rbench.store.layout import read_catalog
from rbench.store.records import check_unclaimed

type Claim = Callable[[Path], list[str]]  # is called before a folder is read, and returns notes on it


def likely_folder(prepared: Prepared) -> Path:
    """The results folder, as far as that can be told without computing. Refuse an `out` that is not the study's."""
    if (out := prepared.options.out) is None:
        return next(iter(_candidates(prepared)), None) or _new_folder(prepared)
    if (stored := read_catalog(out)) is None:
        check_unclaimed(out)
    elif difference := _difference(prepared, out, stored):
        raise _refusal(difference)
    return out


def open_folder(
    prepared: Prepared, checker: Checker, claim: Claim
) -> tuple[Path, Catalog | None, Continuation]:
    """Return the folder, its catalog as it is stored, and what the study has in it."""
    out, differences = prepared.options.out, dict[Path, str]()
    for folder in [likely_folder(prepared)] if out else _candidates(prepared):
        notes = claim(folder) if (folder / RESULTS).exists() else []
        if stored := read_catalog(folder):
            try:
                own = continue_from(prepared, checker, folder, stored)
            except OtherStudy as difference:
                if out:
                    raise _refusal(str(difference)) from None
                differences[folder] = str(difference)
            else:
                own.reasons[:0] = notes
                return folder, stored, own
    bound = prepared.bound
    catalog = empty_catalog(prepared.identities.problem, bound)
    own = Continuation(catalog, rows=[None] * len(bound.methods), slots=[None] * len(bound.outputs))
    own.catalog.choose_grid(bound)
    if not out and (latest := next(iter(differences or prepared.neighbours), None)):
        why = differences.get(latest) or _difference(prepared, latest, prepared.neighbours[latest])
        own.reasons.append(f"This starts a new folder beside {latest.name}: {why}.")
    return out or _new_folder(prepared), None, own


def _candidates(prepared: Prepared) -> list[Path]:
    """The default folders that may hold this study. With `keep=[problem]`, its code may differ from theirs."""
    identity, found = prepared.identities.problem.identity, dict[Path, bool]()
    for folder, catalog in prepared.neighbours.items():
        stored = catalog.problem.identity
        is_in_doubt = catalog.format1 or "problem" in prepared.options.keep
        is_alike = is_in_doubt and not identity.settings().changes_from(stored.settings())
        if (stored.id == identity.id or is_alike) and not _difference(prepared, folder, catalog):
            found[folder] = stored.id == identity.id
    return sorted(found, key=lambda folder: not found[folder])


def _difference(prepared: Prepared, folder: Path, catalog: Catalog) -> str:
    try:
        same_study(prepared, folder, catalog)
    except OtherStudy as difference:
        return str(difference)
    return ""


def _new_folder(prepared: Prepared) -> Path:
    """The same problem gets a further folder if its data have changed."""
    stem = prepared.identities.problem.identity.id[:12]
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    folders = (prepared.storage / name for name in names)
    folder = next(folder for folder in folders if folder not in prepared.neighbours)
    if not read_catalog(folder):  # which says why a store that is there cannot be read
        check_unclaimed(folder)
    return folder


def _refusal(difference: str) -> InputError:
    return InputError(
        f"`out` holds a different study: {difference}. Choose another `out`, or leave it unset."
    )
