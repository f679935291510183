import pickle

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    VotingRegressor,
)
from sklearn.linear_model import LogisticRegression, RANSACRegressor, Ridge
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, SVR
from xgboost import XGBClassifier

from cases import assert_same
from datasets import flights_table
from dppcoreset import Sampler, coreset, evaluate, losses
from dppcoreset.sklearn import CoresetEstimator, tune

RNG = np.random.default_rng(0)
X = RNG.standard_normal((6000, 4))
Y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + 0.3 * RNG.standard_normal(len(X))
CLASSES = np.digitize(Y, [-0.5, 0.5])
WEIGHTS = RNG.uniform(0.5, 2, len(X))
QUIET = {"n_jobs": 1, "verbose": -1}


def test_a_regressor_costs_its_squared_error():
    loss = losses.Model(LGBMRegressor(n_estimators=5, **QUIET))
    model = loss.fit(X, Y)
    expected = mean_squared_error(Y, model.predict(X), sample_weight=WEIGHTS) * WEIGHTS.sum()
    assert_allclose(loss.cost(model, X, Y, WEIGHTS), expected)


@pytest.mark.parametrize(
    ("estimator", "y"),
    [
        (LogisticRegression(), np.array(["low", "mid", "high"])[CLASSES]),
        (LGBMClassifier(n_estimators=5, **QUIET), Y > 0),
        (XGBClassifier(n_estimators=5, n_jobs=1), CLASSES),
    ],
)
def test_a_classifier_costs_its_log_loss(estimator, y):
    loss = losses.Model(estimator)
    model = loss.fit(X, y)
    expected = log_loss(y, model.predict_proba(X), normalize=False)
    assert_allclose(loss.cost(model, X, y), expected, rtol=1e-5)


def test_a_classifier_without_chances_is_judged_by_its_margins():
    loss, x, y = losses.Model(SVC()), X[:300], Y[:300] > 0
    model = loss.fit(x, y)
    margins = model.decision_function(x) * np.where(y, 1, -1)
    assert_allclose(loss.cost(model, x, y), np.log1p(np.exp(-margins)).sum())


def test_a_raw_table_is_drawn_judged_and_pickled():
    table = pd.DataFrame({"a": X[:, 0], "b": np.where(X[:, 1] > 2, np.nan, X[:, 1]), "y": Y})
    table["kind"] = pd.Categorical(np.array(list("uvw"))[CLASSES])
    loss = losses.Model(HistGradientBoostingRegressor(max_iter=5))
    c = pickle.loads(pickle.dumps(coreset(table, 500, y="y", loss=loss, rng=0)))
    report = evaluate(c, table, "y", rng=0)
    assert report.epsilon < 0.2 and 0 <= report.excess_cost < 0.3


@pytest.mark.parametrize(
    "estimator",
    [KNeighborsClassifier(), HistGradientBoostingClassifier(max_iter=3, early_stopping=True)],
)
def test_trials_see_a_rare_class_and_need_no_weights(estimator):
    y = np.append([2, 2], Y[2:] > 0)
    c = coreset(X, 400, y=y, loss=losses.Model(estimator), strata=y, min_per_stratum=2, rng=0)
    assert evaluate(c, X, y, rng=0).epsilon < 1


@pytest.mark.parametrize("wrong", [KMeans(2), Ridge, "ridge", None])
def test_only_regressors_and_classifiers_are_taken(wrong):
    with pytest.raises(TypeError, match="needs a regressor or classifier"):
        losses.Model(wrong)


@pytest.mark.native
@pytest.mark.parametrize("y", [Y, CLASSES, np.c_[Y, X[:, 0]], np.ones(len(X))], ids=range(4))
def test_the_pilot_leaves_the_weights_unbiased(y):
    sampler = Sampler(X[:300], 30, y=y[:300], sample_weight=WEIGHTS[:300], rng=0, n_threads=1)
    totals = [c.weights @ Y[c.indices] ** 2 for c in (sampler.draw() for _ in range(200))]
    assert abs(np.mean(totals) - WEIGHTS[:300] @ Y[:300] ** 2) < 4 * np.std(totals) / 200**0.5


@pytest.mark.native
def test_the_pilot_gives_one_result_on_any_threads():
    assert_same(*(coreset(X, 400, y=CLASSES, rng=0, n_threads=count) for count in (1, 3)))


def test_boosting_on_flights_gains_more_than_from_twice_the_uniform_rows():
    table = flights_table().dropna().sample(80_000, random_state=0)
    x = table[["month", "day", "sched_dep_time", "distance", "dep_delay"]].to_numpy()
    y = table["arr_delay"].to_numpy() > 15
    (x_test, x), (y_test, y) = np.split(x, [20_000]), np.split(y, [20_000])

    def error(rows, weights=None):
        model = LGBMClassifier(**QUIET).fit(x[rows], y[rows], sample_weight=weights)
        return log_loss(y_test, model.predict_proba(x_test))

    coresets = [coreset(x, 1000, y=y, rng=seed) for seed in range(3)]
    ours = np.mean([error(c.indices, c.relative_weights) for c in coresets])
    assert ours < np.mean([error(slice(start, start + 2000)) for start in (0, 2000, 4000)])


def test_logistic_fits_no_pilot_with_more_coefficients_than_drawn_rows():
    labels = np.digitize(Y, np.quantile(Y, np.arange(1, 30) / 30))
    named, unnamed = (
        coreset(X, 100, y=labels, loss=own, rng=0) for own in (losses.Logistic(), None)
    )
    assert_array_equal(named.indices, unnamed.indices)


@pytest.mark.parametrize(
    "estimator",
    [
        KNeighborsRegressor(),
        VotingRegressor([("a", Ridge()), ("b", KNeighborsRegressor())]),
        make_pipeline(PCA(3), KMeans(3)),
        GaussianMixture(2),
        RANSACRegressor(KNeighborsRegressor(), min_samples=50),
    ],
)
def test_what_takes_no_weights_gets_equal_ones(estimator):
    assert_allclose(CoresetEstimator(estimator, 300, random_state=0).fit(X, Y).coreset_.weights, 20)


def test_a_support_vector_machine_gets_equal_weights():
    assert np.ptp(coreset(X, 200, y=Y, loss=losses.Model(SVR()), rng=0).relative_weights) < 1e-9


def test_a_step_before_a_supervised_model_does_not_need_equal_weights():
    model = CoresetEstimator(make_pipeline(TruncatedSVD(3), LGBMRegressor(**QUIET)), 300)
    c = model.set_params(random_state=0).fit(X, Y).coreset_
    assert "Model(Pipeline)" in repr(c) and c.weights.max() > 2 * c.weights.min()


def test_neighbours_see_a_rare_class_and_can_be_tuned():
    y = np.append(CLASSES[:-1], 3)
    model = CoresetEstimator(KNeighborsClassifier(), 300, random_state=0).fit(X, y)
    assert_array_equal(model.classes_, range(4))
    search = tune(
        KNeighborsClassifier(), {"n_neighbors": [7, 200]}, X, CLASSES, m=400, random_state=0
    )
    assert search.best_params_ == {"n_neighbors": 7}


def test_unequal_weights_are_never_dropped():
    model = CoresetEstimator(KNeighborsRegressor(), 300, random_state=0)
    assert_allclose(model.fit(X, Y, WEIGHTS).coreset_.relative_weights, 1)
    with pytest.raises(ValueError, match="takes no sample_weight"):
        model.set_params(loss=losses.LeastSquares()).fit(X, Y)
