"""scikit-learn estimators on coresets. Needs the `sklearn` extra."""

from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from typing import Any, Self

import numpy as np
from narwhals.dependencies import is_into_dataframe
from sklearn import config_context
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone, is_classifier, is_regressor
from sklearn.cluster import BisectingKMeans, KMeans, MiniBatchKMeans
from sklearn.linear_model import ElasticNet, LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, has_fit_parameter, validate_data

from . import losses
from ._api import coreset
from ._coreset import Coreset
from ._tables import as_table
from ._types import Seed
from .methods import Method

__all__ = ["CoresetEstimator", "tune"]


def _final(estimator: Any) -> Any:
    return _final(estimator.steps[-1][1]) if isinstance(estimator, Pipeline) else estimator


def _check_takes_weights(estimator: Any) -> None:
    if not has_fit_parameter(_final(estimator), "sample_weight"):
        raise TypeError(
            f"{type(_final(estimator)).__name__}.fit takes no sample_weight, and a coreset is "
            "biased without its weights. Choose an estimator that does."
        )


def _parts(estimator: Any) -> Iterator[Any]:
    """The estimator and every one inside it."""
    for part in (estimator, *estimator.get_params(deep=True).values()):
        if isinstance(part, BaseEstimator):
            yield part


def _requesting_weights(estimator: Any) -> Any:
    """A clone in which every step that can use the weights asks for them. Needs routing on."""
    estimator = clone(estimator)
    for part in _parts(estimator):
        if has_fit_parameter(part, "sample_weight") and hasattr(part, "set_fit_request"):
            part.set_fit_request(sample_weight=True)
        if hasattr(part, "set_score_request") and not isinstance(part, Pipeline):
            part.set_score_request(sample_weight=True)
    return estimator


def _loss_for(estimator: Any) -> losses.Loss | None:
    """The estimator's own loss, if it sees the columns as they are or standardised."""
    before = [step for _, step in estimator.steps[:-1]] if isinstance(estimator, Pipeline) else []
    if not all(isinstance(step, StandardScaler) for step in before):
        return None
    final = _final(estimator)
    if isinstance(final, KMeans | MiniBatchKMeans | BisectingKMeans):
        return losses.KMeans(final.n_clusters)
    if isinstance(final, LinearRegression | Ridge | ElasticNet):
        return losses.LeastSquares(final.fit_intercept or bool(before))
    if isinstance(final, LogisticRegression):
        return losses.Logistic(final.fit_intercept or bool(before))
    return None


def _delegate(name: str) -> Any:
    def method(self: "CoresetEstimator", X: Any, *args: Any, **kwargs: Any) -> Any:
        check_is_fitted(self)
        return getattr(self.estimator_, name)(X, *args, **kwargs)

    method.__name__, method.__doc__ = name, f"`{name}` of the fitted estimator."
    return available_if(_inner_has(name))(method)


def _inner_has(name: str) -> Callable[[Any], bool]:
    return lambda self: hasattr(vars(self).get("estimator_", self.estimator), name)


class CoresetEstimator(MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Fits `estimator`, which must take `sample_weight`, on a coreset of m rows.

    Left out, `loss` is the estimator's own for k-means and for linear and logistic models, and
    `scale` is true for a pipeline that holds a `StandardScaler`. A classifier sees every class.
    The fitted estimator is `estimator_`, whose fitted attributes are also read through this one,
    and the coreset is `coreset_`.
    """

    def __init__(
        self,
        estimator: Any,
        m: int = 1000,
        *,
        loss: losses.Loss | None = None,
        method: str | Method = "tree",
        weights: str = "importance",
        columns: Any = None,
        scale: bool | None = None,
        random_state: Seed = None,
        n_threads: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.m = m
        self.loss = loss
        self.method = method
        self.weights = weights
        self.columns = columns
        self.scale = scale
        self.random_state = random_state
        self.n_threads = n_threads

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Draws a coreset of these rows, and fits a clone of the estimator on it."""
        _check_takes_weights(self.estimator)
        supervised = get_tags(_final(self.estimator)).target_tags.required
        X, y = self._validated(X, y, supervised)
        loss = self.loss or _loss_for(self.estimator)
        # Only the tree with a logistic loss keeps every class by itself.
        keeps_classes = isinstance(loss, losses.Logistic) and self.method == "tree"
        by_class = is_classifier(self) and not keeps_classes and np.ndim(y) == 1
        standardises = any(isinstance(part, StandardScaler) for part in _parts(self.estimator))
        seed = self.random_state
        c = coreset(
            X,
            self.m,
            y=y,
            loss=loss,
            method=self.method,
            weights=self.weights,
            sample_weight=sample_weight,
            strata=y if by_class else None,
            columns=self.columns,
            scale=standardises if self.scale is None else self.scale,
            rng=seed.randint(2**31) if isinstance(seed, np.random.RandomState) else seed,
            n_threads=self.n_threads,
        )
        with config_context(enable_metadata_routing=isinstance(self.estimator, Pipeline)):
            routed = isinstance(self.estimator, Pipeline)
            estimator = (_requesting_weights if routed else clone)(self.estimator)
            self.estimator_ = estimator.fit(c.points, c.targets, sample_weight=c.weights)
        self.coreset_ = c
        return self

    def _validated(self, X: Any, y: Any, supervised: bool) -> tuple[Any, Any]:
        # A table keeps its columns for the estimator. The core checks that values are finite.
        options = (
            {"skip_check_array": True} if is_into_dataframe(X) else {"ensure_all_finite": False}
        )
        if not supervised:
            return validate_data(self, X, **options), None
        X, y = validate_data(self, X, y, multi_output=True, **options)
        if is_classifier(self) and as_table(y, "y").values().dtype.kind in "fO":
            check_classification_targets(y)
        return X, y

    predict = _delegate("predict")
    predict_proba = _delegate("predict_proba")
    predict_log_proba = _delegate("predict_log_proba")
    decision_function = _delegate("decision_function")
    score_samples = _delegate("score_samples")
    transform = _delegate("transform")

    @available_if(_inner_has("score"))  # type: ignore[untyped-decorator]
    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """`score` of the fitted estimator, on the rows given."""
        check_is_fitted(self)
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        return float(self.estimator_.score(X, y, **weights))

    @available_if(_inner_has("fit_predict"))  # type: ignore[untyped-decorator]
    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Fits on a coreset, then labels all rows."""
        return self.fit(X, y, sample_weight).predict(X)

    @available_if(_inner_has("transform"))  # type: ignore[untyped-decorator]
    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Fits on a coreset, then transforms all rows."""
        return self.fit(X, y, sample_weight).transform(X)

    def __getattr__(self, name: str) -> Any:
        # labels_ would be those of the coreset's rows, and easily mistaken for those of X.
        fitted = name.endswith("_") and not name.startswith("_") and name != "labels_"
        if fitted and "estimator_" in vars(self) and name != "feature_names_in_":
            return getattr(_final(self.estimator_), name)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __sklearn_tags__(self) -> Any:
        tags = deepcopy(get_tags(self.estimator))
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.array_api_support = False
        return tags


def tune(
    estimator: Any,
    param_grid: Mapping[str, Any] | list[Mapping[str, Any]],
    c: Coreset,
    *,
    scoring: Any = None,
    cv: Any = 5,
    **options: Any,
) -> Any:
    """A fitted `GridSearchCV` on a coreset, with its weights in every fit and every score.

    That includes each step of a pipeline. A coreset over-represents hard rows, so unweighted scores
    are far too low. `scoring` is one scorer or its name, and `options` go to `GridSearchCV`.
    """
    _check_takes_weights(estimator)
    with config_context(enable_metadata_routing=True):
        grids = [
            {
                name: [
                    _requesting_weights(v) if isinstance(v, BaseEstimator) else v for v in values
                ]
                for name, values in grid.items()
            }
            for grid in ([param_grid] if isinstance(param_grid, Mapping) else param_grid)
        ]
        if scoring is None and (is_classifier(estimator) or is_regressor(estimator)):
            scoring = "accuracy" if is_classifier(estimator) else "r2"
        if scoring is not None:
            scoring = deepcopy(get_scorer(scoring)).set_score_request(sample_weight=True)
        if isinstance(cv, int):
            # A coreset is sorted by position, so unshuffled folds would follow the order of X.
            folds = StratifiedKFold if is_classifier(estimator) else KFold
            cv = folds(cv, shuffle=True, random_state=0)
        options = {"error_score": "raise", **options}
        search = GridSearchCV(
            _requesting_weights(estimator), grids, scoring=scoring, cv=cv, **options
        )
        return search.fit(c.points, c.targets, sample_weight=c.weights)
