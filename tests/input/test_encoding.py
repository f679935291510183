"""Mixed tables, from the draw through to the answer or the model."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from cases import METHODS, assert_same
from dppcoreset import Sampler, coreset, evaluate, losses
from laws import LEVEL, frequency_p_value, is_unbiased

pytestmark = pytest.mark.native


def mixed(n):
    rng = np.random.default_rng(0)
    kind = rng.choice(list("dcba"), n, p=[0.6, 0.3, 0.09, 0.01])
    x = rng.standard_normal(n)
    return pd.DataFrame(
        {
            "x": x,
            "gappy": np.where(rng.random(n) < 0.2, np.nan, 50 * rng.standard_normal(n)),
            "kind": kind,
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(365, size=n), "D"),
            "id": [f"row {i}" for i in range(n)],
            "y": x + 3 * (kind == "b") - (kind == "c") + rng.standard_normal(n),
        }
    )


TABLE = mixed(6000)


@pytest.mark.parametrize("y", [None, "y", "kind"])
@pytest.mark.parametrize("method", METHODS)
def test_unbiased(method, y):
    table, w = TABLE[:600], np.arange(600) % 3
    values = np.c_[table["kind"] == "a", table["gappy"].isna(), table["gappy"].fillna(0) ** 2]
    sampler = Sampler(table, 90, y=y, method=method, sample_weight=w, rng=0)
    coresets = [sampler.draw() for _ in range(150)]
    assert is_unbiased([c.weights @ values[c.indices] for c in coresets], w @ values)
    pd.testing.assert_frame_equal(coresets[0].points, table.iloc[coresets[0].indices])
    if method == METHODS[0]:
        counts = np.bincount(np.concatenate([c.indices for c in coresets]), minlength=600)
        assert frequency_p_value(counts, sampler.inclusion_probabilities(), 150) > LEVEL
        assert frequency_p_value(counts, w * 90 / w.sum(), 150) < LEVEL


def test_counts_by_category_beat_a_uniform_sample_and_rare_values_get_more():
    truth = TABLE["kind"].value_counts()

    def error(method):
        frames = (coreset(TABLE, 200, method=method, rng=s).to_frame() for s in range(10))
        return np.mean([(f.groupby("kind")["weight"].sum() - truth).abs().sum() for f in frames])

    assert error(METHODS[0]) < error("uniform") / 3
    chances = pd.Series(Sampler(TABLE, 200, rng=0).inclusion_probabilities())
    assert chances[TABLE["kind"] == "a"].mean() > 1.5 * chances.mean()


def test_the_summary_says_how_each_column_was_read():
    text = repr(coreset(TABLE, 50, y="y", rng=0))
    for line in (
        "number: 'x'",
        "number with gaps: 'gappy'",
        "4 categories: 'kind'",
        "time: 'day'",
        "set aside, as its values rarely repeat: 'id'",
        "(standardised)",
    ):
        assert line in text
    assert "(standardised)" not in repr(coreset(TABLE[["x", "gappy"]].to_numpy(), 50))
    assert "(standardised)" not in repr(coreset(TABLE, 50, scale=False))


def test_gaps_in_an_array_are_those_of_a_table():
    table = TABLE[["x", "gappy"]].assign(empty=np.nan)
    assert_same(
        coreset(table.to_numpy(), 40, scale=True, rng=0), coreset(table, 40, scale=True, rng=0)
    )
    assert len(coreset(TABLE[["id"]], 40)) == 40
    with pytest.raises(ValueError, match=r"column 'gappy', has infinity .* row 5999"):
        coreset(TABLE.assign(gappy=np.r_[TABLE["gappy"][1:], np.inf]), 40, columns=["x", "gappy"])
    with pytest.raises(ValueError, match="y has a missing value"):
        coreset(TABLE, 40, y="gappy")


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("kind", [losses.LeastSquares, losses.Logistic])
def test_linear_losses_take_categories_as_indicators(kind, intercept):
    table, loss = TABLE[["kind", "x"]], kind(intercept)
    y = TABLE["y"] > 0 if kind is losses.Logistic else TABLE["y"]
    by_hand = np.c_[pd.get_dummies(table["kind"], drop_first=intercept, dtype=float), table["x"]]
    theta = loss.fit(table, y)
    assert_allclose(theta, loss.fit(by_hand, y), rtol=1e-6)
    assert_allclose(loss.cost(theta, table, y), loss.cost(theta, by_hand, y))
    c = coreset(table, 200, y=y, loss=loss, scale=False, rng=0)
    assert np.array_equal(c.indices, coreset(by_hand, 200, y=y, loss=loss, rng=0).indices)
    assert evaluate(coreset(table, 200, y=y, loss=loss, rng=0), table, y).excess_cost < 0.01


def test_one_message_lists_every_column_that_a_loss_cannot_take():
    with pytest.raises(TypeError, match=r"'gappy' has a missing.*'kind'.*'day'.*'id'"):
        coreset(TABLE, 40, loss=losses.KMeans(3))
    with pytest.raises(ValueError, match=r"'gappy' has a missing.*'id' has 6,000 values"):
        coreset(TABLE, 40, y="y", loss=losses.LeastSquares())
    with pytest.raises(ValueError, match=r"column 0, has a missing value.*columns \[2\]"):
        coreset(TABLE[["gappy", "x", "gappy"]].to_numpy(), 40, loss=losses.KMeans(3))


def test_a_users_loss_sees_the_rows_as_they_are():
    def f(rows, y, theta):
        assert list(rows) == ["gappy", "kind"]
        return (rows["kind"] == theta) * rows["gappy"].fillna(1).abs()

    loss = losses.Custom(f, list("abc"))
    c = coreset(TABLE, 100, loss=loss, columns=["gappy", "kind"], rng=0)
    assert evaluate(c, TABLE).epsilon < 0.15


def test_a_mixed_table_is_judged_only_against_itself():
    c = coreset(TABLE, 300, rng=0)
    assert evaluate(c, TABLE, rng=0).epsilon < 0.2
    with pytest.raises(ValueError, match="X differs"):
        evaluate(c, TABLE.assign(kind=TABLE["kind"].to_numpy()[::-1]))


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("kind", [losses.LeastSquares, losses.Logistic])
@pytest.mark.parametrize("kept", ["abcd", "bcd", "ad", "c"])
def test_a_fit_is_matched_to_other_rows_by_name(kind, intercept, kept):
    table, loss = mixed(2000), kind(intercept)
    X = table[["kind", "x"]].assign(side=np.resize(list("uvw"), 2000))
    y = table.y if kind is losses.LeastSquares else np.digitize(table.y, [-1, 1])
    theta = pickle.loads(pickle.dumps(loss.fit(X, y))).copy() * 0.9
    rows = (X.kind.isin(list(kept)) & (X.side != "u")).to_numpy()
    expected = loss.cost(np.asarray(theta), X, y, sample_weight=rows * 1.0)
    for order in (["kind", "x", "side"], ["side", "x", "kind"]):
        assert_allclose(loss.cost(theta, X.loc[rows, order], y[rows]), expected)
    assert type(theta.sum()) is np.float64


def test_what_a_fit_never_saw_is_refused():
    table, loss = mixed(2000)[["x", "kind", "y"]], losses.LeastSquares()
    theta = loss.fit(table[table.kind != "b"], "y")
    with pytest.raises(ValueError, match=r"'kind'.*never saw: 'b'"):
        loss.cost(theta, table[table.kind != "c"], "y")
    with pytest.raises(ValueError, match="fitted on the columns"):
        loss.cost(theta, table.rename(columns={"x": "z"}), "y")


@pytest.mark.parametrize("name", [None, "key"])
def test_a_stored_index_is_no_coordinate(name, tmp_path):
    pa, ds, pl = map(pytest.importorskip, ["pyarrow", "pyarrow.dataset", "polars"])
    frame, path = mixed(2000)[["x", "y"]].sample(frac=1, random_state=0), tmp_path / "t.parquet"
    frame.rename_axis(name).to_parquet(path)
    stored = pa.table(frame.rename_axis(name))
    assert np.array_equal(*(coreset(X, 50, rng=0).indices for X in (stored, frame)))
    expected = coreset(iter([frame]), 50, rng=0).indices
    for source in [ds.dataset(path), *[pl.scan_parquet(path)] * (name is None)]:
        assert np.array_equal(coreset(source, 50, rng=0).indices, expected)


def test_intervals_are_durations():
    pa = pytest.importorskip("pyarrow")
    parts = [(i % 7 - 3, 123_456_789 * i * i) for i in range(500)]
    spans = pa.array(
        [(1, 0, 0), None, *((0, *part) for part in parts)], pa.month_day_nano_interval()
    )
    plain = pa.array([None, *(86_400 * 10**9 * d + ns for d, ns in parts)], pa.duration("ns"))
    first, second = (coreset(pa.table({"t": t}), 40, rng=0) for t in (spans[1:], plain))
    assert np.array_equal(first.indices, second.indices)
    assert np.array_equal(first.weights, second.weights)
    with pytest.raises(TypeError, match="'t' holds intervals of months"):
        coreset(pa.table({"t": spans}), 40)


def test_y_names_several_columns():
    table, names = mixed(2000)[["x", "kind", "y"]].eval("z = x * y"), ["z", "y"]
    options = {"loss": losses.LeastSquares(), "rng": 0}
    expected = coreset(table[["x", "kind"]], 50, y=table[names], **options)
    for X in (table.to_records(index=False), table):
        c = coreset(X, 50, y=names, **options)
        assert np.array_equal(c.indices, expected.indices)
        assert np.array_equal(c.targets, expected.targets)
    assert list(c.to_frame()) == [*table, "weight"] and evaluate(c, table).exact
    assert list(coreset(iter([table, table]), 50, y=names, **options).targets) == names
    with pytest.raises(ValueError, match="no column 'w'"):
        coreset(table, 50, y=["z", "w"])


def test_a_picture_shows_numbers_that_vary():
    plot = pytest.importorskip("dppcoreset.plot")
    table = mixed(500).assign(year=2024)[["year", "kind", "day", "gappy", "x"]]
    ax = plot.coreset(coreset(table, 40, rng=0), table)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("gappy", "x")
