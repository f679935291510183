"""The estimator gets the drawn rows as the user holds them."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils import get_tags

from dppcoreset import losses
from dppcoreset.sklearn import CoresetEstimator, tune

N = 4000
rng = np.random.default_rng(0)
KIND, X = rng.integers(3, size=N), rng.normal(size=N)
Y = 3.0 * KIND
SHOP = np.array(["north", "south", "west"], object)[KIND]
GAPS = np.column_stack([X, np.array([0, np.nan, 2])[KIND]])
FRAME = pd.DataFrame({"x": X, "shop": pd.Categorical(SHOP)})
ONE_HOT = make_column_transformer((OneHotEncoder(), ["shop"]))
BOOSTING = HistGradientBoostingRegressor(max_iter=5, learning_rate=1)

CASES = {
    "gaps for boosting": (BOOSTING, GAPS),
    "gaps for a tree": (DecisionTreeRegressor(), GAPS),
    "gaps for an imputer": (make_pipeline(SimpleImputer(), StandardScaler(), Ridge()), GAPS),
    "categories": (BOOSTING, FRAME),
    "raw frame": (make_pipeline(ONE_HOT, Ridge()), FRAME.assign(extra=[{"a": 1}] * N)),
    "raw frame for a tree": (make_pipeline(ONE_HOT, DecisionTreeRegressor()), FRAME),
    "text array": (make_pipeline(OneHotEncoder(), Ridge()), SHOP[:, None]),
    "documents": (
        make_pipeline(TfidfVectorizer(token_pattern="[a-z]+"), Ridge()),
        [f"{shop} {i}" for i, shop in enumerate(SHOP)],
    ),
    "dictionaries": (make_pipeline(DictVectorizer(), Ridge()), [{"shop": s} for s in SHOP]),
    "sparse": (Ridge(), sparse.csr_array(np.eye(3)[KIND])),
    "sparse for a tree": (DecisionTreeRegressor(), sparse.coo_matrix(np.eye(3)[KIND])),
}


@pytest.mark.parametrize(("estimator", "rows"), CASES.values(), ids=CASES)
def test_whatever_the_estimator_takes(estimator, rows):
    model = CoresetEstimator(estimator, 300, random_state=0).fit(rows, Y)
    assert len(model.coreset_) == 300 and model.score(rows, Y) > 0.99
    assert tune(estimator, {}, rows, Y, m=400, cv=2, random_state=0).best_score_ > 0.99


def test_lightgbm_gets_its_categories():
    lightgbm = pytest.importorskip("lightgbm")
    model = CoresetEstimator(lightgbm.LGBMRegressor(verbose=-1, n_jobs=1), 300, random_state=0)
    assert model.fit(FRAME, Y).booster_.pandas_categorical == [["north", "south", "west"]]
    assert model.score(FRAME, Y) > 0.99


def test_sparse_rows_after_an_encoder():
    model = CoresetEstimator(LogisticRegression(), 100, random_state=0)
    assert (
        make_pipeline(OneHotEncoder(), model).fit(SHOP[:, None], KIND).score(SHOP[:, None], KIND)
        == 1
    )
    assert sparse.issparse(model.coreset_.points)


def test_the_scale_and_loss_follow_a_mixed_table():
    frame = pd.DataFrame({"x": 1000 * X, "kind": pd.Categorical(KIND)})
    model = CoresetEstimator(KMeans(2), 50, random_state=0).fit(frame)
    assert model.coreset_._origin.scale


def test_tags_are_the_estimators():
    assert get_tags(CoresetEstimator(HistGradientBoostingRegressor())).input_tags.allow_nan
    assert get_tags(CoresetEstimator(Ridge())).input_tags.sparse


def test_tune_takes_several_strata():
    frame = pd.DataFrame({"x": X, "shop": SHOP, "rare": [None, *["a"] * (N - 1)]})
    search = tune(Ridge(), {}, frame, X, m=60, strata=["shop", "rare"], random_state=0)
    assert 0 in search.coreset_.indices and list(search.feature_names_in_) == ["x"]


WIDER = FRAME.assign(code=np.arange(N) % 5, unused=np.where(X > 0, np.nan, X), z=X**3)
ENCODER = make_column_transformer(
    (StandardScaler(), slice(0, 1)), (OneHotEncoder(), ["shop", "code"]), ("drop", ["unused"]),
    remainder="passthrough",
)  # fmt: skip


@pytest.mark.parametrize(
    ("model", "loss"), [(Ridge(), losses.LeastSquares()), (LogisticRegression(), losses.Logistic())]
)
def test_a_linear_model_has_its_loss_on_the_columns_that_it_uses(model, loss):
    y = (np.sin(np.arange(N)) + X > 0) * 1
    fitted = CoresetEstimator(make_pipeline(ENCODER, model), 100, random_state=0).fit(WIDER, y)
    by_hand = WIDER.drop(columns="unused").astype({"code": "category"})
    expected = CoresetEstimator(make_pipeline(ENCODER, model), 100, loss=loss, random_state=0)
    expected.set_params(columns=list(by_hand)).fit(by_hand.assign(unused=0)[list(WIDER)], y)
    assert np.array_equal(fitted.coreset_.indices, expected.coreset_.indices)
    assert fitted.coreset_.points.equals(WIDER.iloc[fitted.coreset_.indices])


@pytest.mark.parametrize(
    "branch",
    [
        (OneHotEncoder(), ["unused"]),
        (OneHotEncoder(handle_unknown="ignore"), ["x"]),
        (SimpleImputer(), ["x"]),
    ],
)
def test_no_loss_is_chosen_where_it_is_not_the_models(branch):
    pipeline = make_pipeline(make_column_transformer(branch), Ridge())
    rows = WIDER.assign(unused=np.where(X > 0, np.nan, 1))
    summary = repr(CoresetEstimator(pipeline, 100).fit(rows, Y).coreset_)
    assert "none given" in summary or "Model(Pipeline)" in summary


def test_y_names_several_columns():
    frame, names = pd.DataFrame({"up": 2 * X, "x": X, "down": -X}), ["up", "down"]
    model = CoresetEstimator(Ridge(1e-9), 50, random_state=0).fit(frame, names)
    assert np.allclose(model.predict(frame), frame[names])
    search = tune(Ridge(), {}, frame, names, m=100, cv=2, random_state=0)
    assert list(search.feature_names_in_) == ["x"]
