"""Chunks are matched by name, and their types widen only within a kind."""

import datetime as dt

import duckdb
import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pytest

from cases import assert_same
from dppcoreset import Coreset, CoresetStream, coreset, losses
from dppcoreset._chunked import summary

N = 600
ROW = np.arange(N)
COLUMNS = {"price": np.sqrt(ROW), "store": ROW % 3, "day": ROW % 2, "w": 1.0 + ROW % 4}


def records(columns):
    return np.rec.fromarrays(list(columns.values()), names=list(columns))


def objects(columns):
    return pd.DataFrame(columns, dtype=object)


CONTAINERS = [pd.DataFrame, objects, pl.DataFrame, pa.table, records]
containers = pytest.mark.parametrize("make", CONTAINERS)


def started(how, rows, path, **arguments):
    if how == "fed":
        return CoresetStream(30, rng=0).update(rows, **arguments)
    coreset(rows, 30, **arguments, rng=0).save(path / "c")
    return CoresetStream.load(path / "c", 0)


starts = pytest.mark.parametrize("how", ["fed", "loaded"])


@containers
@starts
def test_numbers_that_arrive_as_text_are_refused_with_their_columns(make, how, tmp_path):
    stream = started(how, make(COLUMNS), tmp_path)
    before = stream.result()
    text = make(COLUMNS | {name: COLUMNS[name].astype(str) for name in ("store", "day")})
    with pytest.raises(TypeError, match=r"(?s)'store'.*'day'"):
        stream.update(text)
    with pytest.raises(TypeError, match=r"(?s)'store'.*'day'"):
        stream.merge(CoresetStream(30).update(text))
    assert_same(stream.result(), before)


KINDS = [
    [1, 2],
    ["1", "2"],
    [b"1", b"2"],
    [dt.date(2020, 1, 1)] * 2,
    [dt.datetime(2020, 1, 1)] * 2,
    [dt.datetime(2020, 1, 1, tzinfo=dt.UTC)] * 2,
    [dt.timedelta(1)] * 2,
]


@pytest.mark.parametrize("dtype", [None, object, "category"])
@pytest.mark.parametrize("first", KINDS, ids=lambda values: repr(values[0]))
def test_no_two_kinds_mix_even_after_a_chunk_of_gaps(first, dtype):
    def chunk(values):
        return pd.DataFrame({"x": [1, 2], "v": pd.Series(values, dtype=dtype)})

    stream = CoresetStream(9).update(chunk([None, None])).update(chunk(first))
    for later in KINDS:
        if later is not first:
            with pytest.raises(TypeError, match="column 'v' held"):
                stream.update(chunk(later))
    kept = stream.update(chunk([np.nan, None])).result().points["v"]
    assert kept[2:4].tolist() == first and kept.count() == 2


@pytest.mark.parametrize("argument", ["y", "strata"])
def test_labels_keep_their_kind_too(argument):
    stream = CoresetStream(9).update(ROW, **{argument: ROW % 2})
    with pytest.raises(TypeError, match=f"in {argument}: .* held numbers, and now text"):
        stream.update(ROW, **{argument: (ROW % 2).astype(str)})


def test_a_loss_refuses_vectors_that_change_their_length():
    first, second = (pd.DataFrame({"v": list(np.eye(9, d)), "x": 1}) for d in (2, 3))
    stream = CoresetStream(5, loss=losses.KMeans(2)).update(first)
    with pytest.raises(TypeError, match="held vectors of 2, and now vectors of 3"):
        stream.update(second)
    assert len(stream.result()) == 5
    assert "set aside" in repr(CoresetStream(99).update(first).update(second).result())


@containers
@starts
def test_columns_are_matched_by_name(make, how, tmp_path):
    named = {"y": "price", "strata": ["store", "day"]}
    stream = started(how, make(COLUMNS), tmp_path, **named)
    backwards = make(dict(reversed(COLUMNS.items())))
    stream.update(backwards, y="price", strata=["day", "store"])
    c = stream.merge(CoresetStream(30).update(backwards, **named)).result()
    rows = c.indices % N
    assert list(c.points.dtype.names if make is records else nw.from_native(c.points).columns) == [
        *COLUMNS
    ]
    for name, values in COLUMNS.items():
        assert np.array_equal(c.points[name], values[rows])
    assert np.array_equal(c._origin.strata, np.c_[rows % 3, rows % 2])


def test_targets_and_strata_in_frames_are_matched_by_name():
    frame, stream = pd.DataFrame(COLUMNS), CoresetStream(30, rng=0)
    for names in ["store", "day"], ["day", "store"]:
        stream.update(ROW, frame[names], strata=frame[names])
    c = stream.result()
    assert np.array_equal(c.targets, np.c_[c.indices % 3, c.indices % 2])
    assert np.array_equal(c._origin.strata, c.targets)


@starts
@pytest.mark.parametrize("argument", ["strata", "sample_weight"])
def test_another_column_in_the_same_part_is_refused(argument, how, tmp_path):
    frame = pd.DataFrame(COLUMNS)
    stream = started(how, frame, tmp_path, **{argument: "store"})
    with pytest.raises(ValueError, match=rf"{argument} were \['store'\], now \['day'\]"):
        stream.update(frame, **{argument: "day"})


def test_the_strata_of_a_file_that_does_not_name_them_are_recognised(tmp_path, monkeypatch):
    from dppcoreset._result.files import store

    def unnamed(path, file, document, loaded):
        del document["named"]
        write(path, file, document, loaded)

    write, frame = store.write, pd.DataFrame(COLUMNS)
    monkeypatch.setattr(store, "write", unnamed)
    stream = started("loaded", frame, tmp_path, strata="store", sample_weight="w")
    with pytest.raises(ValueError, match="strata were"):
        stream.update(frame, strata="day", sample_weight="w")
    assert stream.update(frame, strata="store", sample_weight="w").n_rows == 2 * N


TABLE = pa.table(COLUMNS)
SOURCES = {
    "LazyFrame": (pl.DataFrame, lambda: pl.LazyFrame(COLUMNS)),
    "dataset": (pa.table, lambda: ds.dataset(TABLE)),
    "reader": (pa.table, lambda: TABLE.to_reader(70)),
    "DuckDB": (pa.table, lambda: duckdb.from_arrow(TABLE)),
    "iterator": (pd.DataFrame, lambda: iter([pd.DataFrame(COLUMNS)])),
}


@starts
@pytest.mark.parametrize(("make", "source"), SOURCES.values(), ids=SOURCES)
def test_an_update_takes_a_lazy_source(make, source, how, tmp_path):
    stream = started(how, make(COLUMNS), tmp_path, strata="store")
    c = stream.update(source(), strata="store").result()
    assert stream.n_rows == 2 * N and np.array_equal(c.points["price"], np.sqrt(c.indices % N))


def test_a_source_that_fails_part_way_changes_nothing():
    def failing():
        yield pd.DataFrame(COLUMNS)
        raise OSError("The disk is gone.")

    stream = CoresetStream(30, rng=0).update(pd.DataFrame(COLUMNS))
    before = stream.result()
    with pytest.raises(OSError, match="disk"):
        stream.update(failing())
    assert_same(stream.result(), before)
    late = pl.LazyFrame({"x": ["1"] * 200_000 + ["x"]}).select(pl.col("x").cast(int))
    with pytest.raises(pl.exceptions.PolarsError):
        coreset(late, 30)


def test_a_merge_looks_at_none_of_the_earlier_pieces(monkeypatch):
    def counted(containers, name):
        sizes.append(len(containers))
        return original(containers, name)

    sizes, original, stream = [], summary.with_common_types, CoresetStream(20)
    monkeypatch.setattr(summary, "with_common_types", counted)
    for _ in range(30):
        stream.merge(CoresetStream(20).update(pd.DataFrame(COLUMNS)[:20]))
        stream = CoresetStream(20).update(pd.DataFrame(COLUMNS)[:20]).merge(stream)
    assert max(sizes) == 2


def test_the_second_of_two_updates_of_one_file_is_refused(tmp_path, monkeypatch):
    path = tmp_path / "c"
    coreset(ROW, 30).save(path)
    monkeypatch.chdir(tmp_path)
    first, second, plain = CoresetStream.load(path), CoresetStream.load("c"), Coreset.load(path)
    for _ in range(2):  # A stream may go on saving.
        first.update(ROW).result().save(path)
    merged = CoresetStream(30).update(ROW).merge(second)
    for stale in second.update(ROW).result(), merged.result(), plain:
        with pytest.raises(OSError, match="changed since it was loaded"):
            stale.save(path)
    assert CoresetStream.load(path).n_rows == 3 * N and list(tmp_path.iterdir()) == [path]
    second.result().save(tmp_path / "other")
    coreset(ROW, 30).save(path)  # A new draw replaces the file, as any writer would.


def test_a_stream_does_not_save_over_rows_that_were_added_to_its_file(tmp_path):
    path, stream = tmp_path / ("long" * 62), CoresetStream(30).update(ROW)
    stream.result().save(path)
    CoresetStream.load(path).update(ROW).result().save(path)
    with pytest.raises(OSError, match="changed since"):
        stream.update(ROW).result().save(path)


def test_a_column_of_numbers_may_not_gain_text():
    mixed = pd.DataFrame({"store": [1, "2", "?"], "x": 1})
    with pytest.raises(TypeError, match="held numbers, and now numbers and text"):
        CoresetStream(9).update(mixed.assign(store=1)).update(mixed)
    assert CoresetStream(9).update(mixed).update(mixed[:1]).update(mixed).n_rows == 7


def test_index_levels_are_matched_by_name():
    frame = pd.DataFrame(COLUMNS).set_index(["store", "day"])
    c = CoresetStream(30, rng=0).update(frame).update(frame.swaplevel()).result()
    assert c.points.index.equals(frame.index[c.indices % N])


def test_columns_keep_their_type_when_only_its_storage_differs():
    def chunk(storage, unit):
        kind = pd.ArrowDtype(pa.timestamp(unit, "America/New_York"))
        times = pd.arrays.ArrowExtensionArray(pa.array([0, 0], kind.pyarrow_dtype))
        return pd.DataFrame({"text": pd.array(["a", "b"], f"string[{storage}]"), "time": times})

    first, second = chunk("pyarrow", "us"), chunk("python", "ns")
    points = CoresetStream(9).update(first).update(second).result().points
    assert points.dtypes.tolist() == [first["text"].dtype, second["time"].dtype]
    assert points["time"].nunique() == 1
