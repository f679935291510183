"""What each estimator is handed: penalties, step sizes and class totals, alone or nested."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import recall_score
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from datasets import flights_table
from dppcoreset.sklearn import CoresetEstimator, tune
from sklearn import config_context, ensemble
from sklearn import linear_model as lm

rng = np.random.default_rng(0)
X = rng.normal(size=(50_000, 3))
Y = X @ [1, 2, 3] + rng.normal(size=len(X))
NOISY = Y + 3 * rng.normal(size=len(X))
RARE = np.where(np.quantile(NOISY, 0.98) < NOISY, "rare", "usual")


def fitted(estimator, y, m=1000, x=X):
    return CoresetEstimator(estimator, m, random_state=0).fit(x, y)


@pytest.mark.parametrize(
    "estimator", [lm.SGDRegressor(), lm.Ridge(solver="sag"), lm.Ridge(solver="saga")], ids=str
)
def test_stochastic_solvers_do_not_overflow(estimator):
    x = np.random.default_rng(1).normal(size=(10**6, 3))
    y = x @ [1, 2, 3] + np.random.default_rng(2).normal(size=len(x))
    plain = clone(estimator).set_params(random_state=0).fit(x[:1000], y[:1000]).score(x, y)
    assert fitted(estimator, y, x=x).score(x, y) > plain - 1e-3


@pytest.mark.parametrize(
    "estimator",
    [
        *[lm.Ridge(5e4, solver=solver) for solver in ("auto", "sag", "saga")],
        *[lm.LogisticRegression(C=1e-4, solver=s) for s in ("lbfgs", "liblinear", "sag", "saga")],
        lm.RidgeClassifier(5e4, solver="sag"),
        lm.HuberRegressor(alpha=1e4),
        LinearSVC(C=1e-5, dual=True),
    ],
    ids=str,
)
def test_a_penalty_means_what_it_does_on_all_rows(estimator):
    y = Y > 0 if hasattr(estimator, "decision_function") else Y
    model, whole = fitted(estimator, y), clone(estimator).fit(X, y)
    assert_allclose(model.coef_, whole.coef_, atol=0.06 * np.abs(whole.coef_).max())
    assert model.estimator_.get_params() | {"random_state": 0} == (
        estimator.get_params() | {"random_state": 0}
    )


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_penalty_that_the_estimator_chooses_is_on_the_users_scale():
    model = fitted(lm.LogisticRegressionCV(Cs=[1e-4], solver="sag"), Y > 0)
    assert_allclose(model.C_, 1e-4)
    assert_allclose(model.coef_, lm.LogisticRegression(C=1e-4).fit(X, Y > 0).coef_, atol=0.05)


def test_a_default_penalty_or_grid_is_rescaled_too():
    wanted = lm.LogisticRegression().fit(X, NOISY > 0).coef_
    assert_allclose(fitted(lm.LogisticRegression(solver="sag"), NOISY > 0).coef_, wanted, atol=0.1)
    model = fitted(lm.LogisticRegressionCV(solver="sag", cv=2, tol=0.01), NOISY > 0, 200)
    assert_allclose(model.Cs_, np.logspace(-4, 4, 10))


def test_a_penalty_in_the_grid():
    pipeline = make_pipeline(StandardScaler(), lm.Ridge(solver="sag"))
    search = tune(pipeline, {"ridge__alpha": [4e4, 4e5]}, X, Y, random_state=0)
    whole = GridSearchCV(make_pipeline(StandardScaler(), lm.Ridge()), search.param_grid).fit(X, Y)
    assert_allclose(*(s.cv_results_["mean_test_score"] for s in (search, whole)), atol=0.02)
    assert search.best_params_ == {"ridge__alpha": 4e4} and search.best_estimator_[1].alpha == 4e4


@pytest.mark.parametrize("routing", [False, True])
def test_each_member_of_an_ensemble_gets_its_own_weights(routing):
    members = {
        "ridge": make_pipeline(StandardScaler(), lm.Ridge(5e4)),
        "sgd": lm.SGDRegressor(),
        "bagged": ensemble.BaggingRegressor(lm.Ridge(5e4), n_jobs=2),
        "boosted": make_pipeline(StandardScaler(), ensemble.AdaBoostRegressor(n_estimators=3)),
    }
    with config_context(enable_metadata_routing=routing):
        model = fitted(ensemble.VotingRegressor(list(members.items())), Y)
    assert b"_Fit" not in pickle.dumps(model.estimator_)
    ridge, sgd, bagged, _ = model.estimators_
    assert_allclose(ridge[0].mean_, np.average(model.coreset_.points, 0, model.coreset_.weights))
    assert_allclose(ridge[1].coef_, [0.5, 1, 1.5], atol=0.1)
    assert_allclose(sgd.coef_, [1, 2, 3], atol=0.1)
    assert_allclose(bagged.predict(np.eye(3)), [0.5, 1, 1.5], atol=0.15)


def test_a_stack_inside_a_pipeline():
    stack = ensemble.StackingRegressor([("ridge", lm.Ridge(5e4))])
    model = fitted(make_pipeline(StandardScaler(), stack), Y)
    assert_allclose(model.estimators_[0].coef_, [0.5, 1, 1.5], atol=0.1)


def test_a_frozen_step_is_left_alone():
    scaler = StandardScaler().fit(X[:10])
    before = pickle.dumps(scaler)
    assert fitted(make_pipeline(FrozenEstimator(scaler), lm.Ridge()), Y).score(X, Y) > 0.9
    assert pickle.dumps(scaler) == before


RIDGE = lm.RidgeClassifier(class_weight="balanced")
TREE = DecisionTreeClassifier(max_depth=3, class_weight="balanced")


@pytest.mark.parametrize(
    "estimator",
    [
        RIDGE,
        TREE,
        lm.LogisticRegression(class_weight="balanced", solver="saga"),
        ensemble.RandomForestClassifier(10, max_depth=3, class_weight="balanced_subsample"),
        ensemble.HistGradientBoostingClassifier(max_iter=10, max_depth=2, class_weight="balanced"),
        make_pipeline(StandardScaler(), RIDGE),
        ensemble.VotingClassifier([("a", RIDGE), ("b", make_pipeline(StandardScaler(), RIDGE))]),
        ensemble.BaggingClassifier(RIDGE),
        ensemble.AdaBoostClassifier(TREE, n_estimators=1),
        OneVsRestClassifier(RIDGE),
        GridSearchCV(RIDGE, {"alpha": [1]}, cv=2),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_classes_are_balanced_by_their_weighted_totals(estimator):
    # A single tree gets equal weights, and so needs more rows to see as many of the rare class.
    model, whole = fitted(estimator, RARE, 10_000 if estimator is TREE else 2000), clone(estimator)
    if isinstance(whole, lm.LogisticRegression):  # saga diverges under all rows' class weights
        whole.set_params(solver="lbfgs")
    whole.fit(X, RARE)
    recalls = [recall_score(RARE, one.predict(X), average=None) for one in (model, whole)]
    assert_allclose(*recalls, atol=0.1)
    assert "balanced" in str(model.estimator_.get_params())


def test_calibration_sees_the_true_share_of_a_class():
    model = fitted(CalibratedClassifierCV(RIDGE), RARE, 2000)
    assert_allclose(model.predict_proba(X)[:, 0].mean(), 0.02, atol=0.004)


@pytest.mark.parametrize("setting", [{"is_unbalance": True}, {"class_weight": "balanced"}])
def test_lightgbm_balances_by_weighted_totals(setting):
    lightgbm = pytest.importorskip("lightgbm")
    estimator = lightgbm.LGBMClassifier(num_leaves=3, n_estimators=40, verbose=-1, n_jobs=1)
    model = fitted(estimator.set_params(**setting), RARE, 2000)
    whole = clone(estimator).fit(X, RARE)
    recalls = [recall_score(RARE, one.predict(X), average=None) for one in (model, whole)]
    assert_allclose(*recalls, atol=0.07)
    assert setting.items() <= model.estimator_.get_params().items()


def test_a_kernel_machine_is_no_worse_than_on_uniform_rows():
    y, test = NOISY > 0, slice(-5000, None)
    uniform = SVC().fit(X[:1000], y[:1000]).score(X[test], y[test])
    model = fitted(SVC(), y)
    assert model.score(X[test], y[test]) > uniform - 0.01
    assert np.abs(model.dual_coef_).max() <= model.coreset_.relative_weights.max() + 1e-9


def on_flights(estimator):
    """The mean R² of fits on uniform rows, that of fits on coresets, and one of the latter."""
    table = flights_table().dropna().sample(frac=1, random_state=0)
    x = table[["month", "day", "sched_dep_time", "distance", "dep_delay"]].to_numpy(float)
    x, y = (x - x.mean(0)) / x.std(0), table["arr_delay"].to_numpy()
    uniform = [
        clone(estimator).fit(x[i : i + 2000], y[i : i + 2000]) for i in range(0, 16_000, 2000)
    ]
    ours = [
        CoresetEstimator(estimator, 2000, random_state=seed).fit(x[:-20_000], y[:-20_000])
        for seed in range(8)
    ]
    scores = [[one.score(x[-20_000:], y[-20_000:]) for one in fits] for fits in (uniform, ours)]
    return *np.mean(scores, axis=1), ours[0]


def test_xgboost_gets_weights_of_mean_1():
    estimator = pytest.importorskip("xgboost").XGBRegressor(n_jobs=1)
    uniform, ours, model = on_flights(estimator)
    assert ours > uniform - 0.03
    c = model.coreset_
    by_hand = estimator.fit(c.points, c.targets, sample_weight=c.relative_weights)
    assert_allclose(model.predict(c.points), by_hand.predict(c.points), atol=1e-3)


def test_a_full_tree_is_not_fed_odd_targets():
    uniform, ours, _ = on_flights(DecisionTreeRegressor(random_state=0))
    assert ours > uniform - 0.02


def test_a_full_tree_gets_equal_weights_unless_a_class_is_rare():
    x = np.random.default_rng(0).standard_normal((3000, 2))
    model = CoresetEstimator(DecisionTreeRegressor(), 50, random_state=0).fit(x, x[:, 0] ** 3)
    assert np.all(model.coreset_.weights == 60) and "equal," in repr(model.coreset_)
    model = CoresetEstimator(DecisionTreeClassifier(), 50, random_state=0)
    assert model.fit(x, np.arange(3000) == 5).classes_.tolist() == [False, True]
    with pytest.raises(ValueError, match="weights='equal' is impossible"):
        model.set_params(weights="equal").fit(x, np.arange(3000) == 5)
