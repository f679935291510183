"""Every estimator that takes weights does about as well as on m uniform rows, or better."""

import numpy as np
import pytest
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import adjusted_rand_score
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils import all_estimators, get_tags
from sklearn.utils.validation import has_fit_parameter

from dppcoreset.sklearn import CoresetEstimator, tune

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning", "ignore::FutureWarning"
)

N, M, HELD_OUT = 100_000, 400, 4000
rng = np.random.default_rng(0)
X = rng.normal(size=(N, 3))
SIGNAL = X @ [1, 2, 3] / 4
Y = SIGNAL + 0.3 * rng.normal(size=N)
CLUSTER = rng.choice(3, N, p=[0.6, 0.3, 0.1])
BLOBS = 0.2 * X + 3 * np.eye(3)[CLUSTER]

REGRESSORS = [("linear", Ridge()), ("tree", DecisionTreeRegressor(max_depth=4))]
CLASSIFIERS = [("linear", LogisticRegression()), ("tree", DecisionTreeClassifier(max_depth=4))]
# The arguments that have no default. These estimators take weights whatever their fit names.
REQUIRED = {
    "FixedThresholdClassifier": [LogisticRegression()],
    "MultiOutputClassifier": [LogisticRegression()],
    "MultiOutputRegressor": [Ridge()],
    "OneVsOneClassifier": [LogisticRegression()],
    "OneVsRestClassifier": [LogisticRegression()],
    "RegressorChain": [Ridge()],
    "ClassifierChain": [LogisticRegression()],
    "StackingClassifier": [CLASSIFIERS],
    "StackingRegressor": [REGRESSORS],
    "TransformedTargetRegressor": [],
    "TunedThresholdClassifierCV": [LogisticRegression()],
    "VotingClassifier": [CLASSIFIERS],
    "VotingRegressor": [REGRESSORS],
}
ESTIMATORS = {
    name: kind
    for name, kind in all_estimators(["regressor", "classifier", "cluster"])
    if has_fit_parameter(kind, "sample_weight") or name in REQUIRED
}
# Of R², accuracy or the Rand index. These models vary that much between two uniform samples.
MARGIN, NOISY_MARGIN = 0.03, 0.08
NOISY = "DecisionTree", "ExtraTreeC", "ExtraTreeR", "Perceptron", "SGDC", "RANSAC", "Tuned"


def problem(name):
    estimator = ESTIMATORS[name](*REQUIRED.get(name, []))
    wanted = {"random_state": 0, "n_clusters": 3, "n_estimators": 30}
    estimator.set_params(**{k: v for k, v in wanted.items() if k in estimator.get_params()})
    if name.endswith(("Lasso", "ElasticNet")):
        estimator.set_params(alpha=0.05)  # The default leaves next to nothing, even of all rows.
    tags = get_tags(estimator)
    if not (is_classifier(estimator) or is_regressor(estimator)):
        return estimator, BLOBS, CLUSTER
    x, y = X, Y > 0.5 if is_classifier(estimator) else Y
    if tags.input_tags.positive_only or name == "CategoricalNB":
        x = np.digitize(X, [-1, -0.3, 0.3, 1])
    if name == "IsotonicRegression":
        x = SIGNAL[:, None]
        estimator.set_params(out_of_bounds="clip")
    if tags.target_tags.positive_only or name in ("GammaRegressor", "PoissonRegressor"):
        y = np.exp(Y / 2)
    if not tags.target_tags.single_output:
        y = np.column_stack([y, y[::-1] if is_regressor(estimator) else Y > 0])
    return estimator, x, y


def clustering_score(model, x, y):
    labels = model.predict(x) if hasattr(model, "predict") else clone(model).fit_predict(x)
    return adjusted_rand_score(y, labels)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_no_worse_than_uniform_rows(name):
    estimator, x, y = problem(name)
    supervised = is_classifier(estimator) or is_regressor(estimator)
    scoring = None if supervised else clustering_score

    def score(model):
        held_out = x[:HELD_OUT], y[:HELD_OUT]
        return model.score(*held_out) if supervised else clustering_score(model, *held_out)

    # The rows are in random order, so any slice is a uniform sample.
    samples = [slice(HELD_OUT + i * M, HELD_OUT + (i + 1) * M) for i in range(3)]
    uniform = np.mean([score(clone(estimator).fit(x[rows], y[rows])) for rows in samples])
    least = uniform - (NOISY_MARGIN if name.startswith(NOISY) else MARGIN)

    data = x[HELD_OUT:], y[HELD_OUT:]
    wrapped = CoresetEstimator(estimator, M, random_state=0)
    if supervised:
        assert score(wrapped.fit(*data)) > least
    else:
        assert adjusted_rand_score(data[1], wrapped.fit_predict(data[0])) > least
    search = tune(estimator, {}, *data, m=M, cv=3, scoring=scoring, random_state=0)
    assert score(search.best_estimator_) > least
    assert abs(search.best_score_ - score(search.best_estimator_)) < 0.15


RARE = rng.random(N) < 1 / (1 + np.exp(4.3 - SIGNAL))
MOSTLY_ZERO = RARE * rng.uniform(1, 2, N)
# Their predictions are no means, or they cannot fit such a target.
NOT_AT_A_LEVEL = (
    "AdaBoost", "Gamma", "Huber", "LinearSVR", "Quantile", "RANSAC", "SVR", "NuSV", "SGDC",
    "ComplementNB", "Multi", "RegressorChain", "ClassifierChain", "KernelRidge",
)  # fmt: skip


@pytest.mark.parametrize("name", [n for n in ESTIMATORS if not n.startswith(NOT_AT_A_LEVEL)])
def test_predictions_are_at_the_true_level(name):
    estimator, x, _ = problem(name)
    if not (is_regressor(estimator) or hasattr(estimator, "predict_proba")):
        pytest.skip("It predicts neither a mean nor a chance.")
    y = RARE if is_classifier(estimator) else MOSTLY_ZERO

    def level(seed):
        model = CoresetEstimator(estimator, 2000, random_state=seed).fit(x[20_000:], y[20_000:])
        new = x[:20_000]
        return model.predict_proba(new)[:, 1] if is_classifier(estimator) else model.predict(new)

    seeds = range(8 if name.startswith(("DecisionTree", "ExtraTreeC")) else 1)  # One tree is noisy.
    assert np.mean([level(seed) for seed in seeds]) == pytest.approx(y.mean(), rel=0.35)
