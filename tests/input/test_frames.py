"""Tables as users hold them."""

import datetime
from decimal import Decimal

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose

from cases import assert_same, blobs
from datasets import flights_table
from dppcoreset import CoresetStream, Sampler, coreset, evaluate, losses

N = 900
X = blobs(N)
X[:, 2] = X[:, 2].round()
NUMERIC = ["a", "b", "count"]
COLUMNS = {
    "id": [f"row {i}" for i in range(N)],
    "a": X[:, 0],
    "b": X[:, 1],
    "count": X[:, 2].astype(np.int16),
    "day": [datetime.datetime(2026, 1, 1 + i % 28) for i in range(N)],
    "gaps": [1.5] * (N - 1) + [None],
    "whole_gaps": [1] * (N - 1) + [None],
    "flag_gaps": [True] * (N - 1) + [None],
    "kind": ["common"] * (N - 2) + ["rare"] * 2,
}
LIBRARIES = {
    "pandas": lambda columns: pd.DataFrame(columns, index=np.arange(N)[::-1] * 10),
    "pandas nullable": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "pandas Arrow": lambda columns: pd.DataFrame(columns).convert_dtypes(dtype_backend="pyarrow"),
    "polars": pl.DataFrame,
    "Arrow": lambda columns: pa.Table.from_batches(pa.table(columns).to_batches(100)),
}


@pytest.fixture(params=LIBRARIES)
def table(request):
    return LIBRARIES[request.param](COLUMNS)


def column(table, name):
    return nw.from_native(table)[name]


def test_whole_rows_come_back_in_the_same_container(table):
    c = coreset(table, 40, columns=NUMERIC, scale=True, rng=0)
    assert_same(c, coreset(X, 40, scale=True, rng=0))
    assert type(c.points) is type(table)
    assert nw.from_native(c.points).schema == nw.from_native(table).schema
    assert column(c.points, "id").to_list() == [f"row {i}" for i in c.indices]
    if isinstance(table, pd.DataFrame):
        pd.testing.assert_frame_equal(c.points, table.iloc[c.indices])
    assert evaluate(c, table, rng=0) == evaluate(coreset(X, 40, scale=True, rng=0), X, rng=0)
    assert c.mean("a") == c.mean(X[c.indices, 0])


def test_per_row_arguments_may_be_names_or_series(table):
    expected = coreset(X[:, :2], 40, y=X[:, 2], strata=COLUMNS["kind"], scale=True, rng=0)
    by_name = coreset(table, 40, y="count", strata="kind", columns=["a", "b"], scale=True, rng=0)
    y, strata = (column(table, name).to_native() for name in ("count", "kind"))
    by_series = coreset(table, 40, y=y, strata=strata, columns=["a", "b"], scale=True, rng=0)
    narrow = nw.from_native(table).select(*NUMERIC, "kind").to_native()
    for c in (by_name, by_series, coreset(narrow, 40, y="count", strata="kind", scale=True, rng=0)):
        assert_same(c, expected)
        assert type(c.targets) is type(y)
    series = column(table, "a").to_native()
    assert type(coreset(series, 5).points) is type(series)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("id", "column 'id' holds text.*columns="),
        ("day", "column 'day' holds dates"),
        ("gaps", "column 'gaps', has a missing value.*row 899"),
        ("whole_gaps", "column 'whole_gaps', has a missing value.*row 899"),
        ("flag_gaps", "column 'flag_gaps', has a missing value.*row 899"),
        ("nothing", "no column 'nothing'. Its columns are 'id'"),
    ],
)
def test_a_bad_column_is_named(table, name, message):
    with pytest.raises((ValueError, TypeError), match=message):
        coreset(table, 40, columns=["a", name], loss=losses.KMeans(2))


def test_to_frame_is_ready_for_parquet(table, tmp_path):
    c = coreset(table, 40, y=COLUMNS["kind"], columns=NUMERIC, rng=0)
    nw.from_native(c.to_frame()).write_parquet(tmp_path / "c.parquet")
    saved = pq.read_table(tmp_path / "c.parquet")
    assert saved.column_names[: len(COLUMNS) + 2] == [*COLUMNS, "target", "weight"]
    assert np.array_equal(saved["weight"], c.weights) and saved["target"].to_pylist() == list(
        c.targets
    )
    assert "weight" not in nw.from_native(c.points).columns
    with pytest.raises(ValueError, match="already has a column 'a'"):
        c.to_frame(weight_column="a")


def test_a_stream_of_tables(table):
    stream = CoresetStream(2, columns=["a", "b"], loss=losses.LeastSquares(), rng=0)
    for _ in range(2):
        for start in range(0, N, 300):
            stream.update(
                nw.from_native(table)[start : start + 300].to_native(), "count", strata="kind"
            )
    c = stream.result()
    assert type(c.points) is type(table) and column(c.points, "kind").n_unique() == 2
    assert column(c.points, "id").to_list() == [f"row {i % N}" for i in c.indices]
    assert np.array_equal(c.targets, X[c.indices % N, 2])


def test_an_array_becomes_a_pandas_frame():
    c = coreset(X, 9, y=X[:, :2], rng=0)
    frame = c.to_frame()
    assert list(frame) == ["x0", "x1", "x2", "target0", "target1", "weight"]
    assert np.array_equal(frame, np.c_[c.points, c.targets, c.weights])


def test_other_pandas_and_arrow_forms():
    expected = coreset(X, 40, scale=True, rng=0)
    for frame in (
        pd.DataFrame(X),
        pd.DataFrame(X, copy=False, index=pd.MultiIndex.from_product([range(30)] * 2)),
        pd.DataFrame(X, columns=pd.MultiIndex.from_tuples([("p", 1), ("p", 2), ("q", 1)])),
        pd.DataFrame(X).astype(object),
        pa.record_batch(list(X.T.copy()), NUMERIC),
        pa.table([X[:, 0].copy(), X[:, 1].copy(), [Decimal(int(v)) for v in X[:, 2]]], NUMERIC),
    ):
        c = coreset(frame, 40, scale=True, rng=0)
        assert_same(c, expected)
        assert type(c.points) is (pd.DataFrame if isinstance(frame, pd.DataFrame) else pa.Table)
    categories = pd.Series(COLUMNS["kind"], dtype="category")
    assert coreset(X, 9, y=categories, loss=losses.Logistic()).targets.dtype == categories.dtype
    with pytest.raises(TypeError, match="column 0 holds text or categories"):
        coreset(pd.DataFrame(X).astype("category"), 9, loss=losses.KMeans(2))
    with pytest.raises(ValueError, match="unique column names"):
        coreset(pd.DataFrame(X, columns=["a", "a", "b"]), 9)
    with pytest.raises(TypeError, match=r"lazy\. Collect"):
        Sampler(pl.LazyFrame(X), 9)


def test_scale_changes_the_geometry_only():
    stretched = X * [1, 1e6, 1e-6] + 5
    c = coreset(stretched, 40, scale=True, rng=0)
    standard = coreset((X - X.mean(axis=0)) / X.std(axis=0), 40, scale=True, rng=0)
    assert_allclose(c.weights, standard.weights, rtol=1e-6)
    assert np.array_equal(c.points, stretched[standard.indices])


def test_the_flights_table():
    flights = flights_table().dropna()
    numeric = list(flights.select_dtypes("number"))
    raw = coreset(flights, 500, columns=numeric, scale=False, rng=0)
    assert "variance by column: 'flight' 6" in repr(raw)
    c = coreset(
        flights, 500, columns=numeric, scale=True, strata="carrier", min_per_stratum=4, rng=0
    )
    assert c.points["carrier"].value_counts().reindex(flights["carrier"].unique()).min() == 4


@pytest.mark.parametrize("argument", ["y", "sample_weight", "strata"])
def test_a_permuted_index_is_refused(argument):
    frame = pd.DataFrame(X, index=[f"row {i}" for i in range(N)])
    values = pd.Series(np.arange(N) % 3 + 1, frame.index)
    shuffled = values.sample(frac=1, random_state=0)
    message = rf"{argument}\.loc\[X\.index\].*{argument}\.to_numpy\(\)"
    with pytest.raises(ValueError, match=message):
        coreset(frame, 9, **{argument: shuffled})
    with pytest.raises(ValueError, match=message):
        CoresetStream(9).update(frame, **{argument: shuffled.to_frame()})
    expected = coreset(X, 9, **{argument: values.to_numpy()}, scale=True, rng=0)
    for aligned in (shuffled.loc[frame.index], values.reset_index(drop=True)):
        assert_same(coreset(frame, 9, **{argument: aligned}, scale=True, rng=0), expected)


@pytest.mark.parametrize("argument", ["y", "strata"])
@pytest.mark.parametrize("labels", [["a", None, "b"], [5, None, 6]])
@pytest.mark.parametrize("nulls", ["mask", "encode"])
def test_a_null_in_a_dictionary_is_missing(argument, labels, nulls):
    coded = pa.array(labels * 300).dictionary_encode(nulls)
    column = pa.chunked_array([coded[:1], coded[1:]])
    for values in (
        coded,
        column,
        pa.table({"v": column}),
        pd.Series(column, dtype=pd.ArrowDtype(coded.type)),
    ):
        if argument == "strata":
            expected = coreset(X, 9, strata=labels * 300, rng=0)
            assert_same(coreset(X, 9, strata=values, rng=0), expected)
            assert set(expected.indices % 3) == {0, 1, 2}
            continue
        with pytest.raises(ValueError, match=r"missing value.*row 1\b"):
            coreset(X, 9, **{argument: values})


def test_arrow_from_polars_works_and_lets_go_of_its_text():
    text = [f"{i:0500}" for i in range(N)]
    frame = pl.DataFrame({"a": X[:, 0], "text": text, "kind": COLUMNS["kind"]}).with_columns(
        category=pl.col("kind").cast(pl.Categorical),
        listed=pl.concat_list("text", "kind"),
        record=pl.struct("text", "a"),
        raw=pl.col("text").cast(pl.Binary),
    )
    table = pa.table(frame)
    assert table.schema.field("text").type == pa.string_view()
    c = coreset(table, 10, columns=["a"], y="category", strata="kind", rng=0)
    assert c.points.schema == table.schema
    assert c.points.to_pylist() == frame[c.indices].to_dicts()
    assert c.points.get_total_buffer_size() < 40_000
    stream = CoresetStream(2, columns=["a"], rng=0)
    for _ in range(6):
        stream.update(table, "category", strata="kind")
    c = stream.result()
    assert c.to_frame().drop_columns("weight").to_pylist() == frame[c.indices % N].to_dicts()


@pytest.mark.parametrize("library", ["Arrow", "pandas"])
def test_over_two_gigabytes_of_chunked_text(library):
    chunk = pa.array([f"{i:0100000}" for i in range(30)])  # 3 MB, which all chunks share
    table = pa.table({"a": np.tile(X[:, 0], 30), "text": pa.chunked_array([chunk] * N)})
    if library == "pandas":
        table = table.to_pandas(types_mapper=pd.ArrowDtype)
    c = coreset(table, 10, columns=["a"], rng=0)
    assert [int(text[-2:]) for text in column(c.points, "text").to_list()] == list(c.indices % 30)


def test_polars_128_bit_integers():
    frame = pl.DataFrame(X).with_columns(wide=pl.Series(X[:, 2]).cast(pl.Int128))
    c = coreset(frame.drop("column_2"), 40, scale=True, rng=0)
    assert_same(c, coreset(X, 40, scale=True, rng=0))
    assert_same(
        coreset(frame, 40, y="wide", scale=True, rng=0),
        coreset(X, 40, y=X[:, 2], scale=True, rng=0),
    )
    labels = pl.Series([2**100] * (N - 1) + [2**100 + 1], dtype=pl.Int128)
    assert N - 1 in coreset(X, 2, strata=labels, scale=True, rng=0).indices
    assert c.to_frame()["wide"].dtype == pl.Int128


@pytest.mark.parametrize(
    "table", [pd.DataFrame(np.eye(3), columns=list("aba")), pa.table(list(np.eye(3)), list("aba"))]
)
def test_columns_of_one_name_are_refused(table):
    for X in table, iter([table]):
        with pytest.raises(ValueError, match=r"X has several columns named \['a'\]"):
            coreset(X, 2)
