"""A kept row holds nothing but itself, in every container and for every type of column."""

import copy
import gc
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dppcoreset import Coreset, CoresetStream, coreset, losses
from dppcoreset._input.tables import as_table

WORD = 40  # bytes, too long to lie inside a view


def secrets(start, n):
    return [f"secret-{i:07}-".ljust(WORD, "x") for i in range(start, start + n)]


def told(data):
    """The rows whose secrets stand in these bytes."""
    return {int(part[:7]) for part in data.split(b"secret-")[1:] if part[:7].isdigit()}


def arrow_columns(words):
    n, text = len(words), pa.array(words)
    view, coded, steps = text.cast(pa.string_view()), text.dictionary_encode(), np.arange(n + 1)
    return {
        "text": text,
        "view": view,
        "binary view": text.cast(pa.binary()).cast(pa.binary_view()),
        "dictionary": coded,
        "dictionary of views": pa.DictionaryArray.from_arrays(steps[:-1], view),
        "list view": pa.ListViewArray.from_arrays(steps[:-1], np.ones(n, int), text),
        "large list view": pa.LargeListViewArray.from_arrays(steps[:-1], np.ones(n, int), view),
        "list of views": pa.ListArray.from_arrays(steps, view),
        "list of codes": pa.LargeListArray.from_arrays(steps, coded),
        "fixed list": pa.FixedSizeListArray.from_arrays(view, 1),
        "struct": pa.StructArray.from_arrays([view, coded], ["a", "b"]),
        "map": pa.MapArray.from_arrays(steps, text, view),
        "runs": pa.RunEndEncodedArray.from_arrays(steps[1:], text),
        "extension": pa.opaque(pa.string_view(), "words", "tests").wrap_array(view),
        "sparse union": pa.UnionArray.from_sparse(pa.array(steps[1:] % 2, "i1"), [view, coded]),
        "dense union": pa.UnionArray.from_dense(
            pa.array(steps[1:] % 2, "i1"), pa.array(steps[:-1], "i4"), [view, coded]
        ),
    }


def rows_of_a_matrix(words):
    return np.fromiter(np.frombuffer("".join(words).encode(), "u1").reshape(-1, WORD), object)


def with_index(make):
    return lambda x, words: pd.DataFrame({"x": x}, make(x, words))


def in_polars(change):
    return lambda x, words: pl.DataFrame({"x": x, "v": words}).with_columns(v=change(pl.col("v")))


def in_pandas(make):
    return lambda x, words: pd.DataFrame({"x": x, "v": make(words)})


def in_arrow(name):
    return lambda x, words: pa.table({"x": x, "v": arrow_columns(words)[name]})


def arrow_in_pandas(name):
    return in_pandas(lambda words: pd.arrays.ArrowExtensionArray(arrow_columns(words)[name]))


def records(make):
    return lambda x, words: np.rec.fromarrays([x, make(words)], names="x,v").view(np.ndarray)


TABLES = {
    **{f"Arrow {name}": in_arrow(name) for name in arrow_columns(["a"])},
    **{f"pandas {n}": arrow_in_pandas(n) for n in ("dictionary", "list view", "list of codes")},
    "pandas text": in_pandas(list),
    "pandas categories": in_pandas(pd.Categorical),
    "pandas vectors": in_pandas(rows_of_a_matrix),
    "pandas nested vectors": in_pandas(lambda w: [{"v": [v]} for v in rows_of_a_matrix(w)]),
    "pandas index": with_index(lambda x, words: pd.Index(words)),
    "pandas coded index": with_index(lambda x, words: pd.CategoricalIndex(words)),
    "pandas levels": with_index(lambda x, words: pd.MultiIndex.from_arrays([x > 0, words])),
    "pandas coded levels": with_index(
        lambda x, words: pd.MultiIndex.from_arrays([x, pd.Categorical(words)])
    ),
    "polars text": in_polars(lambda v: v),
    "polars bytes": in_polars(lambda v: v.cast(pl.Binary)),
    "polars categories": in_polars(lambda v: v.cast(pl.Categorical)),
    "polars list": in_polars(pl.concat_list),
    "polars array": in_polars(lambda v: pl.concat_list(v).list.to_array(1)),
    "polars struct": in_polars(pl.struct),
    "records": records(lambda words: np.array(words, bytes)),
    "records of vectors": records(rows_of_a_matrix),
}


def table(name, start, n):
    words = secrets(start, n)
    x = np.random.default_rng(start).normal(size=n)
    return TABLES[name](x, words)


def held(rows):
    """The bytes that these rows keep alive, which a pickle may leave out."""
    if isinstance(rows, pl.DataFrame | pa.Table):
        chunks = (chunk for column in pa.table(rows).columns for chunk in column.chunks)
        return b"".join(bytes(b) for chunk in chunks for b in chunk.buffers() if b is not None)
    names = rows.dtype.names if isinstance(rows, np.ndarray) else rows.columns
    items = [item["v"][0] if isinstance(item, dict) else item for item in rows[names[-1]]]
    return b"".join(i.base.tobytes() for i in items if getattr(i, "base", None) is not None)


def saved(c, path):
    """All that a file holds, unpacked."""
    c.save(path)
    return pickle.dumps(Coreset.load(path).points) + pickle.dumps(pq.read_table(path))


@pytest.mark.parametrize("name", TABLES)
@settings(max_examples=3)
@given(n=st.integers(30, 900), m=st.integers(1, 20), seed=st.integers(0, 99))
def test_a_coreset_holds_no_value_of_another_row(name, n, m, seed, tmp_path):
    c = coreset(table(name, 0, n), m, columns="x", rng=seed)
    assert told(pickle.dumps(c)) == told(saved(c, tmp_path / "c")) == set(c.indices)
    assert told(held(c.points)) <= set(c.indices)


@pytest.mark.parametrize("name", TABLES)
@settings(max_examples=2)
@given(sizes=st.lists(st.sampled_from([1, 50, 700, 1500]), min_size=1, max_size=5))
def test_a_stream_holds_only_the_rows_of_its_summary(name, sizes):
    stream = CoresetStream(2, columns="x", rng=0)
    for size in [*sizes, 3000]:
        stream.update(table(name, stream.n_rows, size))
    pieces, pickled = stream._state.pieces(), pickle.dumps(stream)
    starts = np.cumsum([0, *(piece.draw.n for piece in pieces)])
    kept = {row for p, start in zip(pieces, starts, strict=False) for row in p.draw.rows + start}
    assert told(pickled) == kept and len(kept) <= 4 * 512
    assert len(pickled) < 600 * len(kept)
    assert all(told(held(piece.points)) <= kept for piece in pieces)
    c = pickle.loads(pickled).result()
    assert told(pickle.dumps(c)) == set(c.indices)


@pytest.mark.parametrize("name", arrow_columns(["a"]))
@settings(max_examples=8)
@given(rows=st.lists(st.integers(0, 19), max_size=8), cut=st.integers(0, 20))
def test_arrow_rows_keep_their_values_in_sliced_chunks(name, rows, cut):
    whole = arrow_columns(secrets(0, 23))[name]
    if whole.type.num_fields and not ("union" in name or name == "runs"):
        whole = pa.concat_arrays([whole[:9], pa.nulls(2, whole.type), whole[11:]])
    column = pa.chunked_array([whole[3 : 3 + cut], whole[3 + cut :]])
    for trim in False, True:
        taken = as_table(pa.table({"v": column}), "X").take(np.array(rows, int), trim)["v"]
        taken.validate(full=True)
        assert taken.type == column.type
        assert taken.to_pylist() == [column[row].as_py() for row in rows]


def test_a_regression_does_not_remember_the_values_that_it_did_not_draw():
    rows = pd.DataFrame({"v": secrets(0, 300) * 2, "y": np.arange(600.0) ** 2})
    c = coreset(rows, 5, y="y", loss=losses.LeastSquares(), rng=0)
    assert told(pickle.dumps(c)) == set(c.indices % 300)


@pytest.mark.parametrize("ordered", [False, True])
def test_a_file_keeps_unused_categories_only_if_they_are_ordered(ordered, tmp_path):
    words = pd.Categorical(secrets(0, 5000), ordered=ordered)
    rows = pd.DataFrame({"x": np.arange(5000.0), "v": words})[:1000]
    for X in rows, pa.table(rows):
        c = coreset(X, 20, y=X["v"], columns="x", rng=0)
        assert len(told(saved(c, tmp_path / "c"))) == (5000 if ordered else 20)
        assert len(told(pickle.dumps(Coreset.load(tmp_path / "c").targets))) in (20, 5000 * ordered)
    # A model that is fitted on the codes must be able to predict on all rows.
    c = coreset(rows, 20)
    assert all(own.points["v"].dtype == words.dtype for own in (c, copy.copy(c), copy.deepcopy(c)))


def refilled(container, days=4, n=1000):
    """One buffer, which holds each day in turn."""
    buffer = np.zeros((n, 2), order="F")
    columns = {"x": buffer[:, 0], "day": buffer[:, 1]}
    chunk = {
        "array": lambda: buffer,
        "pandas": lambda: pd.DataFrame(buffer, buffer[:, 1], list(columns), copy=False),
        "pandas vectors": lambda: pd.DataFrame({"v": list(buffer)}),
        "pandas lists": lambda: pd.DataFrame({"v": buffer.tolist()}),
        "polars": lambda: pl.DataFrame(columns),
        "polars objects": lambda: pl.DataFrame({"v": pl.Series(list(buffer), dtype=pl.Object)}),
        "Arrow": lambda: pa.table(columns),
        "Arrow batch": lambda: pa.record_batch(columns),
    }[container]()
    for day in range(days):
        buffer[:] = np.c_[np.arange(n), np.full(n, day)]
        if container == "pandas lists":
            for items in chunk["v"]:
                items[1] = day
        yield chunk


def days_of(points):
    table = as_table(points, "points")
    return table.read(table.names[-1:])[0].values.reshape(table.n, -1)[:, -1]


REFILLED = "array", "pandas", "pandas vectors", "pandas lists", "polars", "polars objects", "Arrow"


@pytest.mark.parametrize("container", [*REFILLED, "Arrow batch"])
@pytest.mark.parametrize("m", [2, 4000])
def test_changing_a_chunk_after_it_was_handed_over_changes_nothing(container, m):
    stream = CoresetStream(m, rng=0)
    for chunk in refilled(container):
        stream.update(chunk)
    for c in stream.result(), coreset(refilled(container), m, rng=0):
        assert np.array_equal(days_of(c.points), c.indices // 1000)
        if container == "pandas":
            assert np.array_equal(c.points.index, c.indices // 1000)


def test_a_generator_may_reuse_its_frame():
    def days():
        frame = pd.DataFrame({"x": np.arange(1000.0)})
        for day in range(4):
            frame["day"] = day
            yield frame

    c = coreset(days(), 4000)
    assert c.points["day"].value_counts().to_dict() == dict.fromkeys(range(4), 1000)


def test_a_reader_may_refill_its_buffer():
    schema = pa.schema({"x": "f8", "day": "f8"})
    c = coreset(pa.RecordBatchReader.from_batches(schema, refilled("Arrow batch")), 4000)
    assert np.array_equal(c.points["day"], c.indices // 1000)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_nothing_that_a_source_gave_is_held_while_it_is_asked_for_more(frame):
    def traced():
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    def source():
        for _ in range(3):
            sizes.append(traced())
            yield frame({"x": np.arange(2e6)})[:1000]

    sizes = []
    tracemalloc.start()
    try:
        coreset(source(), 5)
    finally:
        tracemalloc.stop()
    assert max(sizes) - sizes[0] < 8e6


def test_a_data_set_of_views_takes_no_more_memory_than_one_of_text():
    def peak(kind):
        rows = pa.table({"x": np.arange(20_000.0), "v": pa.array(secrets(0, 20_000), kind)})
        before, pool = pa.default_memory_pool(), pa.proxy_memory_pool(pa.default_memory_pool())
        POOLS.append(pool)  # It must outlive all that it has allocated.
        pa.set_memory_pool(pool)
        try:
            coreset(ds.dataset(rows.to_batches(500)), 100, rng=0)
        finally:
            pa.set_memory_pool(before)
        return pool.max_memory()

    assert peak(pa.string_view()) < 2 * peak(pa.string())


POOLS = []
