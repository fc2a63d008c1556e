"""The exceptions that users raise and catch."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A bad study, setting or argument. Raised in the trial, it ends the run with exit status 2.

    Examples
    --------
    >>> def problem(rng, n):
    ...     if n < 2:
    ...         raise InputError(f"n must be at least 2, not {n}.")
    ...     return rng.standard_normal(n), 0.0
    """


class NotApplicable(Exception):
    """Raised by a method, with the reason, where it does not apply. The cell is not a failure.

    Examples
    --------
    >>> import numpy as np
    >>> def least_squares(data):
    ...     features, targets = data
    ...     if len(features) < features.shape[1]:
    ...         raise NotApplicable("there are fewer samples than features")
    ...     return np.linalg.lstsq(features, targets)[0]
    """


class RunError(RuntimeError):
    """The run could not finish. What it had computed is kept."""


def did_you_mean(word: object, choices: Iterable[object]) -> str:
    """Return " Did you mean 'x'?" for the closest choice, or "" if none is close."""
    by_lower_case = {str(choice).lower(): str(choice) for choice in choices}
    typed = str(word).lower()
    longer = [choice for choice in by_lower_case if choice.startswith(f"{typed}_")]  # snr for snr_db
    close = longer or get_close_matches(typed, by_lower_case, n=1)
    return f" Did you mean {by_lower_case[close[0]]!r}?" if close else ""
