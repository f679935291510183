"""Predictions are at the level of a fit on all rows, and a fitted model accepts all rows."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.feature_selection import RFECV
from sklearn.impute import SimpleImputer
from sklearn.isotonic import IsotonicRegression
from sklearn.metrics import log_loss
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder, TargetEncoder

from datasets import flights_table
from dppcoreset import coreset, losses
from dppcoreset._estimators.weights import fit_weighted
from dppcoreset.sklearn import CoresetEstimator, LevelledClassifier, folds, tune
from sklearn import ensemble
from sklearn import linear_model as lm

lightgbm, xgboost = pytest.importorskip("lightgbm"), pytest.importorskip("xgboost")

N = 100_000
rng = np.random.default_rng(0)
X = rng.normal(size=(N, 8))
CHANCES = 1 / (1 + np.exp(5.2 - X[:, 0] - 0.7 * X[:, 1]))
RARE = rng.random(N) < CHANCES
CLAIMS = (rng.random(N) < 4 * CHANCES) * rng.lognormal(0, 0.7, N)
TEST = slice(20_000)
NEW = rng.normal(size=(20_000, 8))  # A drawn positive would be known to the model.
NEW_CHANCES = 1 / (1 + np.exp(5.2 - NEW[:, 0] - 0.7 * NEW[:, 1]))
NEW_RARE = rng.random(20_000) < NEW_CHANCES


def boosting(**settings):
    return lightgbm.LGBMClassifier(n_estimators=40, verbose=-1, n_jobs=1, **settings)


def fitted(estimator, y=RARE, m=3000, x=X, **params):
    return CoresetEstimator(estimator, m, random_state=0).fit(x, y, **params)


def level(model):
    return model.predict_proba(NEW)[:, 1].mean() / NEW_CHANCES.mean()


@pytest.mark.parametrize(
    "estimator",
    [
        boosting(),
        make_pipeline(SimpleImputer(), boosting()),
        ensemble.RandomForestClassifier(30),
        ensemble.ExtraTreesClassifier(30),
        make_pipeline(SimpleImputer(), lm.LogisticRegression()),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_a_rare_class_has_its_true_level(estimator):
    model = fitted(estimator)
    assert level(model) == pytest.approx(1, abs=0.2)
    assert model.coreset_.targets.sum() > 500


def test_the_weights_alone_give_the_wrong_level():
    c = coreset(X, 3000, y=RARE, rng=0)
    estimator = boosting().set_params(n_estimators=100)
    assert level(clone(estimator).fit(c.points, c.targets, c.relative_weights)) > 1.5
    model = losses.Model(estimator).fit(c.points, c.targets, c.weights)
    assert level(model) == pytest.approx(1, abs=0.2)


def test_every_way_to_predict_agrees():
    y = np.where(RARE, "rare", np.where(X[:, 2] > 1, "some", "usual"))
    model = pickle.loads(pickle.dumps(fitted(boosting(), y)))
    chances, x = model.predict_proba(X[TEST]), X[TEST]
    assert_allclose(chances.mean(axis=0), np.unique(y, return_counts=True)[1] / N, rtol=0.2)
    assert_array_equal(model.predict(x), model.classes_[chances.argmax(axis=1)])
    assert_allclose(model.decision_function(x), model.predict_log_proba(x))
    assert model.score(x, y[TEST]) == np.mean(model.predict(x) == y[TEST])
    assert_array_equal(model.estimator_.predict_proba(x), chances)
    assert isinstance(model.estimator_, LevelledClassifier) and model.n_estimators_ == 40
    assert isinstance(clone(model.estimator_), lightgbm.LGBMClassifier)
    with pytest.raises(ValueError, match="raw_score lacks the offsets"):
        model.predict(x, raw_score=True)


def test_tune_scores_and_refits_at_the_level():
    search = tune(boosting(), {}, X, RARE, m=3000, scoring="neg_log_loss", random_state=0)
    assert level(search) == pytest.approx(1, abs=0.2)
    assert -search.best_score_ == pytest.approx(
        log_loss(NEW_RARE, search.predict_proba(NEW)), rel=0.15
    )


def logistic_objective(y, margins):
    chances = 1 / (1 + np.exp(-margins))
    return chances - y, chances * (1 - chances)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "settings",
    [
        {"scale_pos_weight": 5},
        {"class_weight": {True: 5, False: 1}},
        {"is_unbalance": "+"},
        {"is_unbalance": True, "objective": "cross_entropy"},
        {"is_unbalance": True, "application": "cross_entropy"},
        {"objective": logistic_objective},
    ],
    ids=lambda settings: " ".join(settings),
)
def test_a_tilt_that_was_asked_for_stays(settings):
    estimator, y = boosting(num_leaves=3, **settings), rng.random(N) < 5 * CHANCES
    ours, whole = (
        one.predict_proba(X[TEST]) for one in (fitted(estimator, y), estimator.fit(X, y))
    )
    means = [np.mean(1 / (1 + np.exp(-p)) if p.ndim == 1 else p[:, 1]) for p in (ours, whole)]
    assert_allclose(*means, rtol=0.15)


def test_a_mostly_zero_target_has_its_true_level():
    estimator = xgboost.XGBRegressor(n_jobs=1)
    model = fitted(estimator, CLAIMS)
    assert model.predict(X).mean() == pytest.approx(CLAIMS.mean(), rel=0.2)
    c = coreset(X, 3000, y=CLAIMS, rng=0)
    estimator.fit(c.points, c.targets, sample_weight=c.relative_weights)
    assert estimator.predict(X).mean() > 1.5 * CLAIMS.mean()


def test_there_is_no_out_of_bag_score():
    model = fitted(ensemble.RandomForestClassifier(30, oob_score=True), m=500)
    assert not hasattr(model, "oob_score_")


def test_ransac_is_not_fed_outliers():
    y = np.where(rng.random(N) < 0.3, 20 * rng.normal(size=N), 2 * X[:, 0] + 0.1 * X[:, 1])
    model = fitted(lm.RANSACRegressor(), y, 1000, X[:, :1])
    assert np.ptp(model.coreset_.weights) == 0
    assert model.estimator_.estimator_.coef_[0] == pytest.approx(2, abs=0.1)


def test_every_category_is_kept_or_the_fit_says_why_not():
    table = pd.DataFrame({"x": X[:, 0], "kind": rng.choice(list("abc"), N), "code": 0})
    table.loc[:23, "kind"], table.loc[50:52, "code"] = "rare", [1, 2, 3]
    steps = make_column_transformer((OneHotEncoder(), ["kind", "code"]), (SimpleImputer(), ["x"]))
    estimator, y = make_pipeline(steps, lm.LogisticRegression()), X[:, 0] > X[:, 1]
    assert len(fitted(estimator, y, 100, table).predict(table)) == N
    with pytest.raises(ValueError, match="too small: 200 rows are needed for the rare categories"):
        fitted(estimator, y, 100, table.assign(code=np.arange(N) % 200, kind="a"))


def test_isotonic_regression_covers_all_rows():
    model = fitted(IsotonicRegression(), X[:, 0] + X[:, 1], 200, X[:, :1])
    assert np.isfinite(model.predict(X[:, :1])).all()


def test_a_tiny_class_can_be_split_for_early_stopping():
    stopping = ensemble.HistGradientBoostingClassifier(max_iter=5, early_stopping=True)
    model = fitted(make_pipeline(SimpleImputer(), stopping), np.arange(N) < 50, 1000)
    assert model.coreset_.targets.sum() == 50


@pytest.mark.parametrize("first", ["selector", "selecting step", "encoder", "bins"])
def test_transformers_and_selectors(first):
    linear, x, y = lm.LogisticRegression(), X[:, :3].round(), X[:, 0] > X[:, 3]
    exact = {"quantile_method": "linear"} if hasattr(KBinsDiscretizer(), "quantile_method") else {}
    estimator = {
        "selector": RFECV(linear),
        "selecting step": make_pipeline(RFECV(linear), clone(linear)),
        "encoder": make_pipeline(TargetEncoder(), linear),
        "bins": make_pipeline(KBinsDiscretizer(3, **exact), linear),
    }[first]
    x = X[:, :3] if first == "bins" else x
    assert fitted(estimator, y, 500, x).score(x, y) > 0.68


def test_a_mixture_has_its_criteria():
    model = fitted(GaussianMixture(), None, 500)
    assert model.bic(X) == pytest.approx(GaussianMixture().fit(X).bic(X), rel=0.01)


@pytest.mark.filterwarnings("ignore:.*eval_set.*")
@pytest.mark.parametrize("step", ["", "lgbmclassifier__"])
def test_early_stopping_sees_the_same_classes_as_the_fit(step):
    estimator = boosting(early_stopping_round=3).set_params(n_estimators=200)
    estimator = make_pipeline(SimpleImputer(), estimator) if step else estimator
    model = fitted(estimator, **{f"{step}eval_set": [(NEW, NEW_RARE)]})
    assert 10 < model.best_iteration_ < 200 and level(model) == pytest.approx(1, abs=0.2)


def test_an_argument_with_an_item_for_each_row_follows_the_draw():
    exposure = rng.lognormal(0, 1, N)
    counts, margins = rng.poisson(0.5 * exposure), {"base_margin": np.log(exposure)}
    estimator = xgboost.XGBRegressor(objective="count:poisson", max_depth=1, n_jobs=1)
    search = tune(estimator, {}, X, counts, m=3000, params=margins, random_state=0)
    for model in fitted(estimator, counts, **margins), search.best_estimator_:
        assert model.predict(X, base_margin=np.zeros(N)).mean() == pytest.approx(0.5, rel=0.1)


def test_a_ranker_is_refused():
    with pytest.raises(ValueError, match="cannot be sampled singly"):
        fitted(xgboost.XGBRanker())


class OwnRidge(RegressorMixin, BaseEstimator):
    def fit(self, X, y, sample_weight=None):
        self.coef_ = lm.Ridge(1000).fit(X, y, sample_weight).coef_
        return self


def test_the_weights_can_be_chosen():
    slopes = [
        CoresetEstimator(OwnRidge(), 500, fit_weights=kind, random_state=0).fit(X, X[:, 0]).coef_[0]
        for kind in ("totals", "relative")
    ]
    assert_allclose(slopes, [0.99, 1 / 3], atol=0.03)
    with pytest.raises(ValueError, match="fit_weights"):
        CoresetEstimator(OwnRidge(), fit_weights="sum").fit(X, X[:, 0])


def test_strata_get_their_rows():
    table = pd.DataFrame(X[:, :2], columns=["a", "b"]).assign(shop=np.minimum(np.arange(N), 9))
    given = CoresetEstimator(lm.Ridge(), 40, random_state=0).fit(table, X[:, 0], strata="shop")
    named = CoresetEstimator(lm.Ridge(), 40, strata="shop", random_state=0).fit(table, X[:, 0])
    assert (given.n_features_in_, named.n_features_in_) == (2, 3)
    for model in given, named:
        assert set(range(9)) < set(model.coreset_.indices)


def test_folds_are_what_tune_draws():
    estimator = lm.LogisticRegression()
    splits = folds(X, RARE, m=1000, cv=4, estimator=estimator, random_state=0)
    search = tune(estimator, {}, X, RARE, m=1000, cv=4, scoring="neg_log_loss", random_state=0)
    for split, (train, test) in enumerate(splits):
        assert_array_equal(np.sort([*train.indices, *test.indices]), search.coreset_.indices)
        assert_array_equal(test.points, X[test.indices])
        assert test.count().value == pytest.approx(N / 4, rel=0.05)
        model = clone(estimator).fit(train.points, train.targets, train.weights)
        found = log_loss(test.targets, model.predict_proba(test.points), sample_weight=test.weights)
        assert found == pytest.approx(-search.cv_results_[f"split{split}_test_score"][0], rel=1e-3)
    for y in RARE, CLAIMS, None:
        assert [len(a) + len(b) for a, b in folds(X, y, m=100, cv=2)] == [100, 100]


def test_a_mostly_zero_count_does_not_get_a_row_for_each_value():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100_000, 3))
    y = (rng.random(len(X)) < 0.02) * rng.geometric(0.02, len(X))
    c = CoresetEstimator(ensemble.HistGradientBoostingRegressor(max_iter=5), 3000, random_state=0)
    assert c.fit(X, y).coreset_.targets.mean() < 1.3 * y.mean()


def test_logistic_regression_on_many_indicators_has_its_true_level(monkeypatch):
    flights = flights_table()[::3]
    X = flights[["dest", "carrier", "hour"]].assign(day=flights["month"] * 31 + flights["day"])
    y = flights["dep_time"].isna()
    pipeline = make_pipeline(OneHotEncoder(), lm.LogisticRegression(max_iter=500))
    fitted = CoresetEstimator(pipeline, 5000, random_state=0).fit(X, y)
    c = fitted.coreset_

    def level(model):
        return model.predict_proba(X)[:, 1].mean() / y.mean()

    assert level(fitted) == pytest.approx(1, abs=0.1)
    monkeypatch.setattr("dppcoreset._estimators.weights._ROWS_PER_COEFFICIENT", 0)
    assert level(fit_weighted(clone(pipeline), c.points, c.targets, c.weights)) > 1.15
