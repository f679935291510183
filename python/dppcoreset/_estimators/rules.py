"""Which weights an estimator gets: "totals", "relative" or "equal" ones."""

from collections.abc import Iterator
from inspect import Parameter, signature
from typing import Any

from sklearn.base import ClassifierMixin, OutlierMixin, RegressorMixin, is_classifier
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline
from sklearn.tree import BaseDecisionTree
from sklearn.utils import get_tags

from sklearn import cluster, ensemble, linear_model, naive_bayes, preprocessing, svm

from .._checks import one_of
from .parts import children, final, parts

# These have few parameters, so weights that sum to n bring them close to their fit on all rows.
APPROACH_ALL_ROWS = (
    cluster.BisectingKMeans, cluster.KMeans, cluster.MiniBatchKMeans,
    linear_model.BayesianRidge, linear_model.ElasticNet, linear_model.ElasticNetCV,
    linear_model.GammaRegressor, linear_model.HuberRegressor, linear_model.LassoCV,
    linear_model.LinearRegression, linear_model.LogisticRegression,
    linear_model.LogisticRegressionCV, linear_model.MultiTaskElasticNetCV,
    linear_model.MultiTaskLassoCV, linear_model.PoissonRegressor, linear_model.QuantileRegressor,
    linear_model.Ridge, linear_model.RidgeClassifier, linear_model.RidgeClassifierCV,
    linear_model.RidgeCV, linear_model.TweedieRegressor,
    naive_bayes.BernoulliNB, naive_bayes.CategoricalNB, naive_bayes.ComplementNB,
    naive_bayes.GaussianNB, naive_bayes.MultinomialNB,
    svm.LinearSVC, svm.LinearSVR,
)  # fmt: skip
# These pass sample_weight on without metadata routing, although their fit does not name it.
_PASS_WEIGHTS_ON = (
    ensemble.StackingClassifier, ensemble.StackingRegressor, ensemble.VotingClassifier,
    ensemble.VotingRegressor, GridSearchCV, RandomizedSearchCV, TransformedTargetRegressor,
    Pipeline,
)  # fmt: skip
# Weights cannot offset a draw that favours odd rows. A tree gives such a row a leaf of its own, an
# outlier detector and RANSAC count rows, and a support vector machine caps each row's pull.
_COUNT_ROWS = BaseDecisionTree | OutlierMixin | linear_model.RANSACRegressor | svm.SVC | svm.SVR
_BAGGING = ensemble.BaggingClassifier | ensemble.BaggingRegressor
_VOTES = 20  # Fewer neighbours often agree on a class that the coreset has made common.
_OBJECTIVE_NAMES = "objective_type", "app", "application", "loss", "objective"  # LightGBM's
_UNBALANCE_NAMES = "is_unbalance", "unbalance", "unbalanced_sets"


def names_weights(function: Any) -> bool:
    return "sample_weight" in signature(function).parameters


def needs_routing(estimator: Any) -> bool:
    return not (names_weights(type(estimator).fit) or isinstance(estimator, _PASS_WEIGHTS_ON))


def is_model(estimator: Any) -> bool:
    """Whether it is more than a transformer. An unfitted stack may still lack `predict`."""
    supervised = isinstance(estimator, ClassifierMixin | RegressorMixin)
    return supervised or hasattr(estimator, "predict") or not hasattr(estimator, "transform")


def is_supervised(estimator: Any) -> bool:
    tags = get_tags(final(estimator))  # A search does not say that it needs y, only what it is.
    return bool(tags.target_tags.required or tags.estimator_type in ("classifier", "regressor"))


def _leaves(estimator: Any) -> Iterator[Any]:
    """The models that have no other inside."""
    inner = list(filter(is_model, children(final(estimator))))
    yield from (leaf for model in inner for leaf in _leaves(model)) if inner else [final(estimator)]


def _objective(params: dict[str, Any]) -> Any:
    return next((params[name] for name in _OBJECTIVE_NAMES if params.get(name) is not None), None)


def unbalance_settings(params: dict[str, Any]) -> list[str]:
    """The names under which LightGBM was told to balance two classes, if its objective will."""
    names = [name for name in _UNBALANCE_NAMES if str(params.get(name)).lower() in ("true", "+")]
    if names and "ov" in str(_objective(params)):  # multiclassova and its aliases
        raise ValueError(
            f"{names[0]} with a one-against-all objective counts rows and ignores their "
            'weights. Use class_weight="balanced".'
        )
    return names if _objective(params) in (None, "binary") else []


def without_weights(estimator: Any) -> Any:
    """The model that would be fitted without the weights, or None."""
    estimator = final(estimator)
    if isinstance(estimator, _BAGGING):  # It can resample the rows by their weights.
        return None
    models = list(filter(is_model, children(estimator)))
    kinds = [p.kind for p in signature(type(estimator).fit).parameters.values()]
    passes_on = models and Parameter.VAR_KEYWORD in kinds
    # A selector such as RFECV routes weights to its fits alone, and an objective may drop them.
    if needs_routing(estimator) and (not passes_on or hasattr(estimator, "get_support")):
        return estimator
    if callable(estimator.get_params(deep=False).get("objective")):
        return estimator
    return next((found for found in map(without_weights, models) if found is not None), None)


def _counts_rows(part: Any, supervised: bool) -> bool:
    if hasattr(part, "bootstrap") and not isinstance(part, OutlierMixin):
        return not part.bootstrap  # Resampling the rows by their weights undoes the draw.
    if isinstance(part, _COUNT_ROWS):
        return True
    # A supervised model makes up for whatever a transformer has learnt from the coreset.
    is_transformer = hasattr(part, "fit") and not is_model(part) and not list(children(part))
    return is_transformer and not supervised and not isinstance(part, preprocessing.StandardScaler)


def weights_for(estimator: Any, asked: str = "auto") -> str:
    one_of("fit_weights", asked, dict.fromkeys(["auto", "totals", "relative", "equal"]))
    if "group" in signature(type(final(estimator)).fit).parameters:
        raise ValueError(
            f"{type(final(estimator)).__name__} ranks the rows of a group together, so its rows "
            "cannot be sampled singly. Draw whole groups, from a table with a row for each."
        )
    if asked != "auto":
        if asked != "equal" and (model := without_weights(estimator)) is not None:
            raise ValueError(f"fit_weights={asked!r}, but {type(model).__name__} takes no weights.")
        return asked
    supervised = is_supervised(estimator)
    if without_weights(estimator) is not None or any(
        _counts_rows(part, supervised) for part in parts(estimator)
    ):
        return "equal"
    few_parameters = all(isinstance(leaf, APPROACH_ALL_ROWS) for leaf in _leaves(estimator))
    return "totals" if few_parameters else "relative"


def _sets_own_level(part: Any) -> bool:
    """Whether it ignores the classes' shares, or does not predict by true chances."""
    params = part.get_params(deep=False) if hasattr(part, "get_params") else {}
    return bool(
        params.get("class_weight") in ("balanced", "balanced_subsample")
        or unbalance_settings(params)
        or callable(params.get("objective"))
        or params.get("priors") is not None
        or (is_model(part) and "threshold" in params)
        or isinstance(part, TunedThresholdClassifierCV | ensemble.AdaBoostClassifier)
    )


def takes_offsets(estimator: Any, kind: str) -> bool:
    """Whether it may be fitted at the coreset's shares of the classes. See levels.py."""
    has_chances = is_classifier(estimator) and hasattr(estimator, "predict_proba")
    if not has_chances or kind == "totals" or any(map(_sets_own_level, parts(estimator))):
        return False
    # One tree, or a vote of few neighbours, often gives a chance of 1, which no offset can move.
    return any(hasattr(part, "n_estimators") for part in parts(estimator)) or not any(
        isinstance(leaf, BaseDecisionTree) or getattr(leaf, "n_neighbors", _VOTES) < _VOTES
        for leaf in _leaves(estimator)
    )
