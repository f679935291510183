"""The same values are read alike in every library and storage, with any nulls and chunks."""

import datetime as dt
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cases import assert_same, blobs
from dppcoreset import coreset, dpp
from dppcoreset._input.tables import Category, as_table
from dppcoreset._input.tables._reading import seconds

N = 120
EPOCH = dt.datetime(1970, 1, 1)
ZONE = ZoneInfo("Asia/Kolkata")
UNITS = "ms", "us", "ns"
NULLS = {
    "none": lambda rng: np.zeros(N, bool),
    "some": lambda rng: rng.random(N) < 0.2,
    "first half": lambda rng: np.arange(N) < N // 2,
    "all but one": lambda rng: np.arange(N) != rng.integers(N),
    "all": lambda rng: np.ones(N, bool),
}


def lists_of(item):
    return [pa.list_(item), pa.large_list(item), pa.list_(item, 3), pa.list_view(item)]


def milliseconds(k):
    return dt.timedelta(milliseconds=k * 123_456_789)


def exact_seconds(duration):
    return duration / dt.timedelta(seconds=1)


# For each type: how it is read, a value for each integer, its number, and its Arrow types.
TYPES = {
    "integers": ("number", int, float, [pa.int8(), pa.int64()]),
    "floats": ("number", lambda k: k / 8, float, [pa.float32(), pa.float64()]),
    "booleans": ("number", lambda k: k > 0, float, [pa.bool_()]),
    "decimals": (
        "number",
        lambda k: Decimal(k * 1234567890123456789) / 10**7,
        float,
        [pa.decimal128(30, 7), pa.decimal128(38, 12)],
    ),
    "dates": (
        "time",
        lambda k: EPOCH.date() + dt.timedelta(99 * k),
        lambda day: exact_seconds(day - EPOCH.date()),
        [pa.date32(), pa.date64()],
    ),
    "datetimes": (
        "time",
        lambda k: EPOCH + 999 * milliseconds(k),
        lambda time: exact_seconds(time - EPOCH),
        [pa.timestamp(unit) for unit in UNITS],
    ),
    "zoned": (
        "time",
        lambda k: (EPOCH + milliseconds(k)).replace(tzinfo=ZONE),
        dt.datetime.timestamp,
        [pa.timestamp("ms", "UTC"), pa.timestamp("ns", "America/Lima")],
    ),
    "times of day": (
        "time",
        lambda k: (EPOCH + milliseconds(k)).time(),
        lambda time: exact_seconds(dt.datetime.combine(EPOCH, time) - EPOCH),
        [pa.time32("ms"), pa.time64("us"), pa.time64("ns")],
    ),
    "durations": ("time", milliseconds, exact_seconds, [pa.duration(unit) for unit in UNITS]),
    "text": (
        "category",
        lambda k: "é" * (k % 3) * 9 + "x" * (k % 4),
        None,
        [pa.string(), pa.large_string(), pa.string_view()],
    ),
    "bytes": (
        "category",
        lambda k: b"\xff%d" % (k % 7),
        None,
        [pa.binary(), pa.large_binary(), pa.binary_view(), pa.binary(2)],
    ),
    "vectors": (
        "vectors",
        lambda k: [k / 4, float(k % 5), -k / 2],
        list,
        [*lists_of(pa.float32()), pa.list_(pa.float64())],
    ),
    "gappy vectors": (
        "vectors",
        lambda k: [k, None if k % 3 else 1, 2],
        list,
        lists_of(pa.int16()),
    ),
}


def objects(values):
    return np.fromiter(values, object)


def chunked(array, rng):
    """Slices of the array, of which one is empty."""
    cuts = [0, 0, *sorted(rng.integers(N, size=3)), N]
    return pa.chunked_array([array[start:end] for start, end in pairwise(cuts)])


def in_each_library(column):
    table = pa.table({"v": column})
    yield from (table, table.to_pandas(types_mapper=pd.ArrowDtype))
    if not pa.types.is_list_view(column.type):  # polars has none
        yield pl.from_arrow(table, rechunk=False)


def as_categories(values, kind, rng):
    labels = list(dict.fromkeys(value for value in values if value is not None))
    levels = [*labels[::-1], 99 if kind == pa.int64() else type(labels[0])() if labels else "new"]
    levels = list(dict.fromkeys(levels))
    yield pd.DataFrame({"v": pd.Categorical(values, levels, ordered=True)})
    pieces = chunked(pa.array(values, kind), rng).chunks
    for nulls in ("mask", "encode"):
        table = pa.table({"v": pa.chunked_array([p.dictionary_encode(nulls) for p in pieces])})
        yield from (table, table.to_pandas(types_mapper=pd.ArrowDtype))
    repeated = pa.DictionaryArray.from_arrays(np.arange(N, dtype=np.uint8), pa.array(values, kind))
    yield pa.table({"v": chunked(repeated, rng)})
    if kind == pa.string():
        for dtype in (pl.Categorical, pl.Enum(levels)):
            yield pl.DataFrame({"v": pl.Series(values, dtype=dtype)})


def storages(name, values, rng):
    how, _, _, kinds = TYPES[name]
    for null in (None, np.nan, pd.NA, pd.NaT):
        column = objects(null if value is None else value for value in values)
        yield pd.DataFrame({"v": pd.Series(column, dtype=object)})
    yield objects(values)[:, None]
    for kind in kinds:
        yield from in_each_library(chunked(pa.array(values, kind), rng))
    frame = pa.table({"v": pa.array(values, kinds[0])}).to_pandas()
    yield from (frame, frame.convert_dtypes(), frame.to_numpy())
    if how == "category":
        yield from as_categories(values, kinds[0], rng)
    if how != "vectors":
        yield pa.table({"v": pc.run_end_encode(pa.array(values, kinds[0]))})
        known = next((value for value in values if value is not None), 0)
        filled = np.array([known if value is None else value for value in values])
        yield np.ma.array(filled, mask=[value is None for value in values])
    if name == "text":
        yield pd.DataFrame({"v": pd.array(values, "string[python]")})
        yield np.array(values, np.dtypes.StringDType(na_object=None))


def read(source):
    (column,) = as_table(source, "X").read()
    return column


def assert_holds(column, values):
    assert isinstance(column, Category)
    for rows in (None, np.arange(3, len(values), 7)):
        codes, read_labels, size = column.levels(rows)
        labels = read_labels()
        assert codes.dtype == np.int32 and codes.min() >= 0
        assert len(labels) == len(set(labels)) == size
        assert [labels[code] for code in codes] == (values if rows is None else values[3::7])


def sample(name, nulls, rng):
    make = TYPES[name][1]
    integers = rng.integers(-20, 20, N).tolist()
    return [None if null else make(k) for k, null in zip(integers, NULLS[nulls](rng), strict=True)]


@pytest.mark.parametrize("nulls", NULLS)
@pytest.mark.parametrize("name", TYPES)
def test_every_storage_is_read_alike(name, nulls):
    rng = np.random.default_rng(0)
    how, _, number, _ = TYPES[name]
    values = sample(name, nulls, rng)
    columns = [read(source) for source in storages(name, values, rng)]
    for column in columns:
        if nulls == "all":
            assert column.kind in ("number", "matrix") and np.isnan(column.values).all()
            assert column.values.size == N
        elif how == "category":
            assert_holds(column, values)
        else:
            gap = [None] * 3 if how == "vectors" else None
            expected = np.array([gap if v is None else number(v) for v in values], float)
            assert column.kind.replace("matrix", "number") == how
            found = column.values.reshape(expected.shape)
            assert_allclose(found, expected, rtol=1e-15 * (how == "time"), atol=0)
            assert_array_equal(found, columns[0].values)


@pytest.mark.parametrize("seed", range(12))
def test_a_mixed_table_gives_the_same_rows_in_every_library(seed):
    rng = np.random.default_rng(seed)
    names = ["text", *rng.choice([name for name in TYPES if name != "text"], 4, replace=False)]
    columns = {"x": rng.normal(size=N)}
    for name in map(str, names):
        values = sample(name, rng.choice(list(NULLS)), rng)
        columns[name] = chunked(pa.array(values, TYPES[name][3][0]), rng)
    table = pa.table(columns)
    frame, polars = table.to_pandas(), pl.from_arrow(table, rechunk=False)
    expected = coreset(table, 15, rng=seed)
    for X in (
        table.set_column(1, "text", table["text"].dictionary_encode()),
        table.to_pandas(types_mapper=pd.ArrowDtype),
        frame,
        frame.astype({"text": "category"}),
        frame.to_numpy(),
        frame.to_numpy().tolist(),
        polars,
        polars.cast({"text": pl.Categorical}),
        pa.table(polars),
    ):
        assert_same(coreset(X, 15, rng=seed), expected)


@pytest.mark.parametrize("nulls", ["none", "some"])
def test_a_categorical_of_numbers_is_a_category(nulls):
    rng = np.random.default_rng(0)
    values = sample("integers", nulls, rng)
    for source in as_categories(values, pa.int64(), rng):
        assert_holds(read(source), values)


def test_mixed_objects_are_a_category():
    values = [1.5, "a", None, dt.date(2020, 1, 1), b"a", Fraction(1, 3), "1.5"] * 40
    assert_holds(read(objects(values)), values)
    assert_holds(read([[value] for value in values]), values)
    assert_holds(read([[b"a"], [1]] * 9), [b"a", 1] * 9)


def test_pandas_bins_are_a_category_in_arrow_too():
    X = pd.DataFrame({"x": blobs(N)[:, 0], "bin": pd.cut(blobs(N)[:, 1], 4)})
    assert_same(coreset(pa.table(X), 9, rng=0), coreset(X, 9, rng=0))


def test_periods_and_coarse_units_are_read_at_their_start():
    months = np.array(["1969-12", "NaT", "2024-02"], "M8[M]")
    periods = pd.DataFrame({"v": pd.PeriodIndex(["1969-12", None, "2024-02"], freq="M")})
    for source in (
        months,
        months.astype(">M8[6h]"),
        periods,
        periods.to_numpy(),
        pa.table(periods),
    ):
        column = read(source)
        assert column.kind == "time"
        assert_array_equal(column.values, [-31 * 86400, np.nan, 1706745600])


def test_objects_keep_their_own_units_and_masks():
    times = [pd.Timestamp("1500-01-01"), pd.Timestamp(1)]
    for source in (objects(times), objects(time.asm8 for time in times)):
        assert read(source).values.tolist() == [times[0].timestamp(), 1e-9]
    durations, numbers = as_table([[np.timedelta64(1, "D"), 2]], "X").read()
    assert (durations.values[0], numbers.values[0]) == (86400, 2)
    masked = objects(np.ma.masked_equal([[1, 2], [3, 4]], 2))
    assert_array_equal(read(masked).values, [[1, np.nan], [3, 4]])


def test_nanoseconds_are_kept():
    times = pd.Series(np.array([1, 2], "m8[ns]"))
    for source in (times, times.astype(object), objects(times.to_numpy()), pl.from_pandas(times)):
        assert read(source).values.tolist() == [1e-9, 2e-9]


@pytest.mark.parametrize("dtype", [np.float32, np.int8])
def test_vectors_give_the_rows_of_the_matrix_and_stay_in_place(dtype):
    X = (blobs(N, 5) * 4).astype(dtype, order="C")
    fixed = pa.FixedSizeListArray.from_arrays(X.ravel(), 5)[7:]
    listed = pa.ListArray.from_arrays(np.arange(N + 1) * 5, X.ravel())[7:]
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(X)[7:]
    X = X[7:]
    in_place = [*in_each_library(fixed), *in_each_library(listed), pa.table({"v": tensors})]
    in_place.append(X.view([("v", dtype, 5)])[:, 0])
    for source in (*in_place, pd.DataFrame({"v": list(X)})):
        assert read(source).values.dtype == dtype
        assert_same(coreset(source, 9, rng=0), coreset(X, 9, rng=0))
    assert all(np.shares_memory(read(source).values, X) for source in in_place)


@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_complete_numbers_stay_in_place(dtype):
    x = np.arange(N, dtype=dtype)
    for source in (*in_each_library(pa.array(x)), pd.Series(x, copy=False)):
        assert np.shares_memory(read(source).values, x)
    nullable = pd.Series(pd.array(x))
    assert np.shares_memory(read(nullable).values, read(nullable).values)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([[1, 2], [3], None], "lists of different lengths, from 1 to 2"),
        ([[], [], []], "empty lists"),
        ([["a"], ["b"], ["c"]], "lists whose items are not numbers"),
        ([[[1, 2]], [[3, 4]], [[5, 6]]], "(lists whose items are not numbers|nested lists)"),
        ([{"a": 1}, {"a": 2}, None], "(values|objects) of type"),
    ],
)
def test_what_has_no_coordinates_is_refused_by_name(values, message):
    columns = {"x": [1, 2, 3], "u": values, "v": values}
    for X in (pd.DataFrame(columns), pl.DataFrame(columns), pa.table(columns)):
        with pytest.raises(TypeError, match=f"'u' holds {message}.*'v' holds .*columns="):
            coreset(X, 2, columns=list(columns))
        assert len(coreset(X, 2).points) == 2


@pytest.mark.parametrize("values", [[1j, 2j], [None, 1j], ["a", ["b"]], [1, [2]], [1, 10**400]])
def test_odd_objects_are_refused_by_name(values):
    for dtype in (object, complex) if values[0] == 1j else (object,):
        with pytest.raises(TypeError, match=r"column 'v' holds .*columns="):
            coreset(pd.DataFrame({"v": pd.Series(values, dtype=dtype)}), 1)


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ([[1, "a"], [0, "b"]], "column 1 holds text"),
        ([[1, 0], [0, None]], "missing value.*row 1"),
        (np.ma.masked_equal([[1, 0], [0, 2]], 2), "missing value.*row 1"),
    ],
)
def test_a_dpp_refuses_text_and_gaps(matrix, message):
    for make, name in (
        (dpp.ProjectionDPP, "basis"),
        (dpp.LEnsemble, "kernel"),
        (dpp.LEnsemble, "features"),
    ):
        with pytest.raises((TypeError, ValueError), match=message):
            make(**{name: matrix})


def test_take_columns_keeps_the_container_and_the_values():
    columns, rows = {"a": [1, 2, 3], "b": ["x", None, "z"], "c": [0.5, 1.5, 2.5]}, np.array([2, 0])
    for make in (pd.DataFrame, pl.DataFrame, pa.table):
        taken = as_table(make(columns), "X").take_columns(rows, ["c", "b"])
        assert type(taken) is type(make(columns))
        assert as_table(taken, "X").values().tolist() == [[2.5, "z"], [0.5, "x"]]
    frame = pd.DataFrame(columns)
    for X, names, expected in (
        (frame.to_numpy(), [2, 1], [[2.5, "z"], [0.5, "x"]]),
        (frame.to_records(), ["c", "b"], [(2.5, "z"), (0.5, "x")]),
        (frame["b"], ["b"], ["z", "x"]),
        (frame["b"].to_numpy(), [0], ["z", "x"]),
    ):
        assert as_table(X, "X").take_columns(rows, names).tolist() == expected


def test_a_far_date_does_not_overflow():
    days = np.array([0, 10**15, "NaT"], "M8[D]")
    np.testing.assert_array_equal(seconds(days), [0, 8.64e19, np.nan])
