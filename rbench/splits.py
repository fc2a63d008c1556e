"""Problems that split one data set at random, for comparing classifiers and regressors."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rbench import InputError

__all__ = ["holdout"]


def holdout(
    rng: np.random.Generator, data: Any, test_share: float = 0.2, stratify: bool | None = None
) -> tuple[tuple[Any, Any, Any], Any]:
    """Hold out a random part of a data set for testing.

    Splits share their samples, so they are not independent evidence about the world. A study with this problem
    widens its comparisons as in Nadeau and Bengio (2003), "Inference for the generalization error".

    Parameters
    ----------
    rng
        The source of the split.
    data
        The pair (features, targets), with a sample in each row: arrays, sparse matrices, data frames or lists. A
        mapping with `data` and `target`, as scikit-learn's loaders return, works too.
    test_share
        The share of the samples to hold out.
    stratify
        Whether each class keeps its share on both sides. By default it does if the targets are labels or whole
        numbers, each of which occurs at least twice and on average at least five times.

    Returns
    -------
    data : (training features, training targets, test features)
    truth : the test targets

    Examples
    --------
    >>> features, labels = np.arange(40).reshape(20, 2), np.repeat(["a", "b"], [15, 5])
    >>> (train, _, test), truth = holdout(np.random.default_rng(0), (features, labels))
    >>> train.shape, test.shape, sorted(truth.tolist())
    ((16, 2), (4, 2), ['a', 'a', 'a', 'b'])
    """
    from sklearn.model_selection import train_test_split

    if isinstance(data, Mapping) and {"data", "target"} <= data.keys():
        data = data["data"], data["target"]
    if not isinstance(data, tuple | list) or len(data) != 2:
        raise InputError(f"holdout needs data as the pair (features, targets), not a {type(data).__name__}.")
    features, targets = data
    stratify = _are_classes(np.asarray(targets)) if stratify is None else stratify
    try:
        train, test, train_targets, test_targets = train_test_split(
            features,
            targets,
            test_size=float(test_share),
            stratify=targets if stratify else None,
            random_state=int(rng.integers(2**32)),
        )
    except ValueError as error:
        cure = " Raise test_share, or set stratify: false." if "class" in str(error) else ""
        raise InputError(f"holdout cannot split the data. {error}{cure}") from None
    return (train, train_targets, test), test_targets


holdout.test_share_setting = "test_share"  # type: ignore[attr-defined]


def _are_classes(targets: np.ndarray) -> bool:
    if targets.size != len(targets) or (targets.dtype.kind == "f" and (targets % 1 != 0).any()):
        return False
    counts = np.unique(targets, return_counts=True)[1]
    return bool(counts.min(initial=2) >= 2 and len(targets) >= 5 * len(counts))
