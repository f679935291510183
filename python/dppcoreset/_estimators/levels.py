"""Puts a classifier's chances at the level of all rows.

A model that fits each row closely forgets the weights, and takes the coreset's share of a rare
class for the true one. So it is given weights of mean 1 within each class, and Bayes' rule then
multiplies each class's chance by the mean weight that was left out. Any tilt of the user's stays.
"""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import get_tags

from .._types import Array, Floats, Rows

_RAW_OUTPUTS = {"raw_score", "pred_contrib", "pred_leaf", "output_margin"}  # LightGBM's, XGBoost's


class LevelledClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A fitted classifier, whose log chances get an offset for each class.

    Its parameters and fitted attributes are those of `estimator`, and its clone is one of that.

    Parameters
    ----------
    estimator : estimator
        Fitted on rows whose classes have other shares than the true ones.
    offsets : ndarray of shape (n_classes,)
        What is added to the log chances, in the order of `classes_`.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> from dppcoreset.sklearn import LevelledClassifier
    >>> even = DummyClassifier().fit([[0], [1]], [0, 1])
    >>> LevelledClassifier(even, [2.197, 0]).predict_proba([[0]]).round(2).tolist()
    [[0.9, 0.1]]
    """

    def __init__(self, estimator: Any, offsets: Floats) -> None:
        self.estimator, self.offsets = estimator, offsets

    def fit(self, X: Rows, y: Any, **params: Any) -> Self:
        """Fits `estimator` anew. These rows are taken as they are, so the offsets become 0."""
        self.offsets = np.zeros(len(self.estimator.fit(X, y, **params).classes_))
        return self

    def predict_proba(self, X: Rows, **params: Any) -> Floats:
        """The chance of each class."""
        if raw := _RAW_OUTPUTS.intersection(name for name in params if params[name] is True):
            raise ValueError(
                f"{min(raw)} lacks the offsets that put the chances at their level. Use "
                "decision_function, or ask estimator_.estimator and add estimator_.offsets."
            )
        chances = self.estimator.predict_proba(X, **params) * np.exp(self.offsets)
        return np.asarray(chances / chances.sum(axis=1, keepdims=True))

    def predict_log_proba(self, X: Rows, **params: Any) -> Floats:
        """The log of each class's chance."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X, **params))

    def decision_function(self, X: Rows, **params: Any) -> Floats:
        """The log-odds of the second class, or the log chances if there are more."""
        logs = np.log(np.maximum(self.predict_proba(X, **params), np.finfo(float).tiny))
        return np.asarray(logs[:, 1] - logs[:, 0] if logs.shape[1] == 2 else logs)

    def predict(self, X: Rows, **params: Any) -> Array:
        """The likeliest class."""
        return np.asarray(self.estimator.classes_[self.predict_proba(X, **params).argmax(axis=1)])

    def get_params(self, deep: bool = True) -> Any:
        """Those of `estimator`."""
        return self.estimator.get_params(deep)

    def set_params(self, **params: Any) -> Self:
        """Sets those of `estimator`."""
        self.estimator.set_params(**params)
        return self

    def __getitem__(self, step: Any) -> Any:
        return self.estimator[step]

    def __getattr__(self, name: str) -> Any:
        # Other ways to predict would lack the offsets.
        if name.startswith(("_", "staged_", "predict_")) or "estimator" not in vars(self):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return getattr(self.estimator, name)

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return f"{type(self).__name__}({self.estimator!r}, offsets={np.round(self.offsets, 3)})"

    def __sklearn_clone__(self) -> Any:
        return clone(self.estimator)

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Any:
        return get_tags(self.estimator)


def unlevelled(model: Any) -> Any:
    return model.estimator if isinstance(model, LevelledClassifier) else model
