"""A class or an object with `fit` and `predict`, such as one of scikit-learn's, as a method."""

import copy
import inspect
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from inspect import Parameter
from typing import Any

import numpy as np

from rbench.errors import InputError
from rbench.study.expected import signature
from rbench.study.nested import map_leaves


def is_estimator(target: Any) -> bool:
    """An object that can be called is a function like any other."""
    can_learn = hasattr(target, "fit") and hasattr(target, "predict")
    return can_learn and (isinstance(target, type) or not callable(target))


class FitAndPredict:
    """Fits a fresh copy of an estimator to `(X_train, y_train, X_test)`, and returns its predictions.

    Its settings are the estimator's parameters, with those of a pipeline's steps named as in `svc__C`. Each
    `random_state` that is None gets a number from the cell's generator.
    """

    vectorized = False

    def __init__(self, estimator: Any, settings: Mapping[str, Any]) -> None:
        self.estimator = estimator
        kind = estimator if isinstance(estimator, type) else type(estimator)
        self.__name__, self.__module__ = kind.__name__, kind.__module__
        self._nested: list[str] = []
        with suppress(Exception):  # a required setting may come from the grid
            own = {name: value for name, value in settings.items() if "__" not in name}
            self._nested = [name for name in self._built(own).get_params() if "__" in name]

    @property
    def __signature__(self) -> inspect.Signature:
        if isinstance(self.estimator, type):
            own = [x for x in signature(self.estimator).parameters.values() if x.kind is not x.VAR_POSITIONAL]
        else:
            values = self.estimator.get_params(deep=False) if hasattr(self.estimator, "get_params") else {}
            own = [Parameter(name, Parameter.KEYWORD_ONLY, default=value) for name, value in values.items()]
        nested = [Parameter(x, Parameter.KEYWORD_ONLY, default=...) for x in self._nested if x.isidentifier()]
        rest = [x if x.kind is x.VAR_KEYWORD else x.replace(kind=x.KEYWORD_ONLY) for x in (*nested, *own)]
        first = [Parameter("_split", Parameter.POSITIONAL_ONLY), Parameter("rng", Parameter.KEYWORD_ONLY)]
        return inspect.Signature(first + [x for x in rest if x.name != "rng"])

    def __call__(self, split: Any, /, *, rng: np.random.Generator, **settings: Any) -> Any:
        if not isinstance(split, tuple | list) or len(split) != 3:
            raise InputError(
                f"{self.__name__} needs the data (X_train, y_train, X_test), as rbench.splits.holdout gives them."
            )
        if isinstance(self.estimator, type) and "rng" in signature(self.estimator).parameters:
            settings["rng"] = rng
        model = self._built(settings)
        if hasattr(model, "get_params"):
            parameters = model.get_params()
            seeds = [name for name in parameters if name.split("__")[-1] == "random_state"]
            unset = [name for name in seeds if parameters[name] is None]
            model.set_params(**{name: int(rng.integers(2**32)) for name in unset})
        model.fit(split[0], split[1])
        return model.predict(split[2])

    def _built(self, settings: Mapping[str, Any]) -> Any:
        settings = map_leaves(_fresh, dict(settings))
        if isinstance(self.estimator, type):
            model = self.estimator(
                **{name: settings.pop(name) for name in list(settings) if "__" not in name}
            )
        else:
            model = _fresh(self.estimator)
        return model.set_params(**settings) if settings else model


def _fresh(value: Any) -> Any:
    """An unfitted estimator for one that is an object, or a class with its settings. Other values stay."""
    kind = value.func if type(value) is partial else value
    if not hasattr(kind, "fit"):
        return value
    if isinstance(kind, type):
        return kind(**map_leaves(_fresh, getattr(value, "keywords", {})))
    if hasattr(value, "get_params"):
        from sklearn.base import clone

        return clone(value)
    return copy.deepcopy(value)
