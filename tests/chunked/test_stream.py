"""CoresetStream."""

import datetime
import pickle
import time
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

from cases import LOSSES, absolute_residual, assert_same, assert_valid, blobs
from dppcoreset import CoresetStream, coreset, evaluate, losses
from laws import is_unbiased

X = blobs(30_000)


def feed(stream, X, size, *per_row):
    for start in range(0, len(X), size):
        chunk = (None if a is None else a[start : start + size] for a in (X, *per_row))
        stream.update(*chunk)
    return stream


@pytest.mark.parametrize("size", [7, 1000, 9000, 30_000])
def test_indices_are_positions_in_the_whole_stream(size):
    rows = np.arange(30_000)
    c = feed(CoresetStream(5, rng=0), rows, size).result()
    assert_valid(c, rows, 5)
    assert_allclose(c.weights * c.probabilities, 1)


@pytest.mark.parametrize(("loss", "make_y"), LOSSES.values(), ids=LOSSES)
def test_unbiased_for_every_loss_on_sorted_weighted_rows(loss, make_y):
    rows = X[:8000][np.argsort(X[:8000, 0])]
    y, w = make_y(rows), np.arange(8000) % 4
    theta = loss.fit(rows, y)

    def estimate(seed):
        c = feed(CoresetStream(4, loss=loss, rng=seed), rows, 700 + 30 * seed, y, w).result()
        return loss.cost(theta, rows, y, np.bincount(c.indices, c.weights, 8000)), c.weights.sum()

    assert is_unbiased(
        [estimate(seed) for seed in range(40)], [loss.cost(theta, rows, y, w), w.sum()]
    )


def weights_of(summary):
    return summary.draw.weights[summary.draw.order]


def test_reductions_alone_are_unbiased():
    """The summary is far more precise than the coreset, so it shows a far smaller bias."""

    def totals(seed):
        halves = [feed(CoresetStream(2, rng=seed), half, 1500) for half in np.split(X, 2)]
        pieces = halves[0].merge(halves[1])._state.held
        return sum(weights_of(p) @ np.c_[np.ones(len(p)), p.points**2] for p in pieces)

    estimates, truth = [totals(seed) for seed in range(60)], np.r_[len(X), (X**2).sum(axis=0)]
    assert is_unbiased(estimates, truth) and not is_unbiased(estimates, 1.02 * truth)


@pytest.mark.parametrize("order", ["shuffled", "sorted"])
@pytest.mark.parametrize("method", ["balanced", "tree"])
def test_nearly_as_accurate_as_in_memory(order, method):
    """The rows in memory stay shuffled, as sorting makes thinning there unusually precise."""
    shuffled, options = blobs(150_000), {"loss": losses.OneMeans(), "method": method}
    rows = shuffled[np.argsort(shuffled[:, 0])] if order == "sorted" else shuffled

    def error(draw, rows):
        return np.mean([evaluate(draw(seed), rows).epsilon for seed in range(80)])

    streamed = error(lambda s: feed(CoresetStream(50, rng=s, **options), rows, 5000).result(), rows)
    assert streamed < 1.3 * error(lambda s: coreset(shuffled, 50, rng=s, **options), shuffled)


def test_memory_does_not_grow():
    stream, sizes = CoresetStream(4, rng=0), []
    for _ in range(12):
        sizes.append(len(pickle.dumps(feed(stream, X, 500))))
    assert max(sizes) < 4 * 256 * 4 * (X[0].nbytes + 24) + 10_000


def test_merged_rows_follow_on_and_results_change_nothing():
    first, second = feed(CoresetStream(9, rng=0), X[:11_111], 999), CoresetStream(9, rng=0)
    feed(second, X[11_111:20_000], 5000)
    before = second.result()
    first.result()
    first.merge(CoresetStream(9)).merge(second).update(X[20_000:])
    assert_valid(first.result(), X, 9)
    assert first.n_rows == len(X)
    assert_same(second.result(), before)
    assert_same(pickle.loads(pickle.dumps(first)).result(), first.result())


def test_a_reused_buffer_is_safe():
    stream, buffer = CoresetStream(50, rng=0), np.empty((100, 3))
    for chunk in np.split(X[:3000], 30):
        buffer[:] = chunk
        stream.update(buffer)
    assert_valid(stream.result(), X, 50)


def test_a_rejected_chunk_leaves_the_stream_as_it_was():
    clean, tried = (feed(CoresetStream(3, rng=0), X[:2000], 500) for _ in range(2))
    for chunk, message in [
        ((np.vstack([X[:9], [0, -np.inf, 0]]),), "row 9"),
        ((np.vstack([X, [0, np.inf, 0]]),), "row 30000"),
        ((X[:9, :2],), "must be alike"),
        ((X[:9], np.ones(9)), "must be alike"),
        ((pd.DataFrame(X[:9]),), "must be alike"),
        ((X[:9], None, -np.ones(9)), "negative"),
    ]:
        with pytest.raises(ValueError, match=message):
            tried.update(*chunk)
    with pytest.raises(ValueError, match="settings agree"):
        tried.merge(CoresetStream(4))
    assert_same(*(stream.update(X[2000:]).result() for stream in (clean, tried)))


def test_empty_chunks_and_rows_of_no_weight():
    stream = CoresetStream(10).update(X[:0]).update([]).update(X[:3], None, np.zeros(3))
    with pytest.raises(ValueError, match="empty"):
        stream.result()
    c = stream.update(X[3:6], None, [2, 0, 5]).result()
    assert c.indices.tolist() == [3, 5] and c.weights.tolist() == [2, 5]


def test_column_types_may_widen_but_not_clash():
    stream = CoresetStream(9, columns=["x"]).update(
        pl.DataFrame({"x": [1, 2], "note": [None, None]})
    )
    stream.update(pl.DataFrame({"x": [0.5], "note": ["a"]}))
    with pytest.raises(TypeError, match="column types differ"):
        stream.update(pl.DataFrame({"x": [3], "note": [[1, 2]]}))
    assert stream.result().points.to_dict(as_series=False) == {
        "x": [1, 2, 0.5],
        "note": [None, None, "a"],
    }


def test_rare_classes_survive():
    y = np.where(np.arange(len(X)) == 1234, "rare", "common")
    for loss in (None, losses.Logistic()):
        assert 1234 in feed(CoresetStream(4, loss=loss, rng=0), X, 900, y).result().indices


def many_late_groups(groups, size):
    """One large group, and then many small ones that get few of a reduction's rows."""
    late = np.repeat(np.arange(1, groups), size)
    return [np.zeros(30_000, int)] * 16 + [
        np.random.default_rng(0).permutation(np.r_[np.zeros(30_000, int), late])
    ]


@pytest.mark.parametrize(("groups", "minimum"), [(95, 1), (33, 3)])
def test_every_stratum_survives_streaming_and_merging(groups, minimum):
    chunks, rows = many_late_groups(groups, 20), blobs(32_000, 1)
    labels, totals = np.concatenate(chunks), []
    common = CoresetStream(100, loss=losses.OneMeans(), min_per_stratum=minimum, rng=0)
    for chunk in chunks[:-1]:
        common.update(rows[: len(chunk)], strata=chunk)
    for seed in range(20):
        stream = CoresetStream(100, loss=losses.OneMeans(), min_per_stratum=minimum, rng=seed)
        stream.merge(common).update(rows[: len(chunks[-1])], strata=chunks[-1])
        c = stream.merge(common).result()
        drawn = np.r_[labels, np.zeros(common.n_rows, int)][c.indices]
        assert np.bincount(drawn, minlength=groups).min() >= minimum
        totals.append(c.weights[drawn > 0].sum())
    assert is_unbiased(totals, 20 * (groups - 1))


@pytest.mark.parametrize("loss", [None, losses.Logistic()])
def test_every_class_survives(loss):
    y = np.random.default_rng(0).permutation(np.r_[np.zeros(4000), np.arange(400) % 11 + 1])
    y = y.astype(str)
    weights = np.where(y == "0.0", 1, 1e-3)
    for seed in range(30):
        stream = CoresetStream(12, loss=loss, rng=seed).update(X[:1], ["0.0"], [1e6])
        assert len(set(stream.update(X[:4400], y, weights).result().targets)) == 12


def test_rows_that_are_kept_for_their_stratum_add_no_bias():
    rows, strata = X[:3000], np.arange(3000) // 750

    def totals(seed):
        stream = CoresetStream(8, min_per_stratum=2, rng=seed)
        piece = stream.update(rows[:1], None, [1e6], strata=[0]).update(rows, strata=strata)
        piece = piece._state.held[-1]
        assert np.bincount(piece.strata[:, 0].astype(int)).min() >= 2
        return np.bincount(piece.strata[:, 0].astype(int), weights_of(piece))

    estimates = [totals(seed) for seed in range(200)]
    assert is_unbiased(estimates, 750) and not is_unbiased(estimates, 800)


def test_too_many_strata_are_refused_and_not_hoarded():
    with pytest.raises(ValueError, match="too small"):
        CoresetStream(4).update(X, strata=np.arange(len(X)))


def test_threads_lose_no_rows():
    def slow(X, y, theta):
        time.sleep(0.001)  # the other threads run meanwhile
        return (X @ theta) ** 2

    loss = losses.Custom(slow, [np.ones(3)])
    stream, other = (CoresetStream(20, loss=loss, rng=seed).update(X) for seed in range(2))
    jobs = [lambda: stream.update(X), lambda: stream.merge(other), stream.result] * 10
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda job: job(), jobs))
    assert stream.n_rows == 21 * len(X)
    c = stream.result()
    assert np.array_equal(c.points, X[c.indices % len(X)])


@pytest.mark.parametrize("name", [None, "kmeans", "custom"])
def test_an_unpickled_stream_merges(name):
    loss, make_y = LOSSES.get(name, (None, lambda X: None))
    stream = CoresetStream(5, loss=loss, rng=0).update(X[:2000], make_y(X[:2000]))
    copy = pickle.loads(pickle.dumps(stream)).update(X[2000:3000], make_y(X[2000:3000]))
    assert stream.merge(copy).n_rows == 5000 and len(stream.result()) == 5
    for f in (absolute_residual, lambda X, y, theta: y**2):
        with pytest.raises(ValueError, match="settings agree"):
            stream.merge(CoresetStream(5, loss=losses.Custom(f, np.eye(3))))


def test_large_targets_are_not_rounded():
    stream = CoresetStream(9)
    for labels in ([1, 2], [2**60, 2**60 + 1]):
        stream.update(X[:2], np.array(labels))
    for labels in (np.array([0.5]), np.array([2**63 + 5], np.uint64)):
        with pytest.raises(TypeError, match="types differ in y"):
            stream.update(X[:1], labels)
        with pytest.raises(TypeError, match="types differ"):
            stream.merge(CoresetStream(9).update(X[:1], labels))
    assert len(stream.result()) == 4


def test_strata_stay_apart_whatever_their_types():
    stream = CoresetStream(5, rng=0)
    for labels in ([None], [2**60, 2**60 + 1], [0.5], [np.nan], [True]):
        stream.update(X[: 10 * len(labels)], strata=np.repeat(labels, 10))
    groups = np.repeat([0, 1, 2, 3, 0, 4], 10)
    assert sorted(groups[stream.result().indices]) == [0, 1, 2, 3, 4]


def test_chunks_whose_labels_cross_are_matched_by_position():
    stream = CoresetStream(9)
    for ours, theirs in ([0], [1]), ([1], [0]):
        stream.update(pd.DataFrame({"x": ours}, ours), pd.Series(ours, theirs))
    assert stream.result().targets.tolist() == [0, 1]


@pytest.mark.parametrize("library", ["pandas", "pandas Arrow", "Arrow", "Arrow views"])
def test_new_categories_do_not_pile_up(library):
    stream, sizes = CoresetStream(1, columns=["x"], rng=0), []
    for start in range(0, 24_000, 400):
        names = [f"the name of row {i}" for i in range(start, start + 400)]
        kind = pa.string_view() if library == "Arrow views" else pa.string()
        coded = pa.DictionaryArray.from_arrays(np.arange(400), pa.array(names, kind))
        chunk = pa.table({"x": X[start : start + 400, 0], "name": coded})
        if library.startswith("pandas"):
            chunk = chunk.to_pandas(types_mapper=pd.ArrowDtype if "Arrow" in library else None)
        sizes.append(len(pickle.dumps(stream.update(chunk))))
    assert max(sizes) < 8 * sizes[0]
    c = stream.result()
    points = nw.from_native(c.points)
    assert points.schema["name"] == nw.Categorical
    assert points["name"].to_list() == [f"the name of row {i}" for i in c.indices]


@pytest.mark.parametrize("index", ["id", ["id", "x"]])
def test_index_labels_are_not_rounded(index):
    stream = CoresetStream(9, columns=["x"])
    for label in (2**60 + 1, 0.5):
        stream.update(pd.DataFrame({"id": [label], "x": [1]}).set_index(index).assign(x=1))
    points = stream.result().points
    for rows in (points, CoresetStream(9).update(points[:1]).update(points[1:]).result().points):
        assert rows.index.get_level_values("id").tolist() == [2**60 + 1, 0.5]


@pytest.mark.parametrize("series", [pd.Series, pl.Series])
def test_series_may_change_their_name(series):
    stream = CoresetStream(9).update([1], series([3]).rename("a")).update([2], series([0.5]))
    assert stream.result().targets.to_list() == [3, 0.5]


def test_fixed_categories_are_kept():
    kind = pd.CategoricalDtype([f"c{i}" for i in range(50)])
    chunk = pd.DataFrame({"x": [1, 2], "kind": pd.Series(["c7", "c3"], dtype=kind)})
    points = CoresetStream(9, columns=["x"]).update(chunk).update(chunk).result().points
    assert points["kind"].cat.categories.equals(kind.categories)


MOMENT = datetime.datetime(2026, 1, 1, 0, 0, 0, 5)
COLUMNS = [
    pa.array([1, -2], pa.int8()),
    pa.array([3, None]),
    pa.array([4, 5]),
    pa.array([2**60 + 1, -1]),
    pa.array([2**63 - 1, 0]),
    pa.array([2**63 + 5, 1], pa.uint64()),
    pa.array([0.1, np.nan], pa.float32()),
    pa.array([0.1, None]),
    pa.array([True, False]),
    pa.array([Decimal("12345678901234567890.1"), None]),
    pa.array([Decimal("0.123456789"), Decimal(1)]),
    pa.array(["1", None]),
    pa.array([b"1", b"b"]),
    pa.array(["a", None]).dictionary_encode(),
    pa.array(["c", "b"]).dictionary_encode(),
    pa.array([2**60 + 3, 7]).dictionary_encode(),
    pa.array([MOMENT, None]),
    pa.array([datetime.datetime(9000, 1, 1)] * 2, pa.timestamp("ms")),
    pa.array([None, None]),
]


def records(table):
    fields = [np.asarray(table["x"]), table["v"].to_pandas().to_numpy()]
    return np.rec.fromarrays(fields, names=["x", "v"])


# How to make each container from an Arrow table, and how to read its column as Python values.
CONTAINERS = {
    "Arrow": (lambda table: table, lambda rows: rows["v"].to_pylist()),
    "polars": (pl.from_arrow, lambda rows: rows["v"].to_list()),
    "pandas": (pa.Table.to_pandas, lambda rows: rows["v"].tolist()),
    "pandas Arrow": (
        lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
        lambda rows: rows["v"].tolist(),
    ),
    "records": (records, lambda rows: rows["v"].tolist()),
}


@pytest.mark.parametrize(("make", "read"), CONTAINERS.values(), ids=CONTAINERS)
def test_rows_equal_the_input_or_the_chunk_is_refused(make, read):
    def values(rows):
        return [None if pd.isna(value) else value for value in read(rows)]

    rng, mixtures = np.random.default_rng(0), 0
    for _ in range(80):
        m = int(rng.choice([2, 2000]))  # with and without reductions
        stream, expected, accepted = CoresetStream(m, columns=["x"], rng=0), [], set()
        kinds = rng.integers(len(COLUMNS)) + rng.integers(-3, 4, 4)
        for kind in kinds % len(COLUMNS):
            size = rng.choice([1, 2, 30, 520])
            chunk = make(
                pa.table({"x": X[:size, 0], "v": COLUMNS[kind].take(rng.integers(2, size=size))})
            )
            try:
                if rng.random() < 0.3:
                    stream.merge(CoresetStream(m, columns=["x"], rng=1).update(chunk))
                else:
                    stream.update(chunk)
            except TypeError as error:
                assert "types differ" in str(error) and accepted - {kind}
            else:
                expected += values(chunk)
                accepted.add(kind)
        c = stream.result()
        assert stream.n_rows == len(expected)
        assert values(c.points) == [expected[i] for i in c.indices], kinds
        mixtures += len(accepted) > 1
    assert mixtures > 20


def test_nanoseconds_are_not_dropped():
    stream = CoresetStream(9, columns=["x"])
    stream.update(pl.DataFrame({"x": [1], "t": pl.Series([1001]).cast(pl.Datetime("ns"))}))
    with pytest.raises(TypeError, match="types differ"):
        stream.update(pl.DataFrame({"x": [1], "t": [MOMENT]}))


def test_categories_of_several_types_keep_their_values():
    labels = [2**60 + 1, 0.5, None, 2**60 + 3, 1.5]
    stream = CoresetStream(10, columns=["x"], rng=0)
    for x, label in enumerate(labels):
        stream.update(pd.DataFrame({"x": [float(x)], "label": pd.Categorical([label])}))
    kept = stream.result().points["label"]
    assert [None if pd.isna(label) else label for label in kept] == labels
