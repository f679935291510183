"""coreset() on Dask collections, on a real cluster of two worker processes."""

import io

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from dask.diagnostics import ProgressBar
from distributed import Client, LocalCluster

from cases import assert_same, assert_valid, blobs
from dppcoreset import coreset, evaluate, losses
from laws import is_unbiased

X = blobs(60_000)
FRAME = pd.DataFrame(X, columns=list("abc"), index=np.arange(len(X)) * 2).assign(
    kind=np.where(np.arange(len(X)) == 41_000, "rare", "common"), w=np.arange(len(X)) % 3
)


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    cluster = LocalCluster(n_workers=2, processes=True, **options)
    with cluster, Client(cluster, set_as_default=False) as client:
        yield client


def test_one_seed_gives_one_result_on_any_scheduler(client):
    rows, results = da.from_array(X, chunks=(3100, 2)), []
    for scheduler in ("synchronous", "threads", client):
        with dask.config.set(scheduler=scheduler):
            results.append(coreset(rows, 8, y=X[:, 0], loss=losses.LeastSquares(), rng=0))
    assert_valid(results[0], X, 8)
    assert np.array_equal(results[0].targets, X[results[0].indices, 0])
    assert_same(results[0], results[1])
    assert_same(results[0], results[2])


def test_only_summaries_leave_the_workers(client):
    rows = da.random.default_rng(0).standard_normal((2_000_000, 4), chunks=(250_000, 4))

    def bytes_sent(dask_worker):
        return dask_worker.transfer_outgoing_bytes_total

    before = sum(client.run(bytes_sent).values())
    with dask.config.set(scheduler=client):
        assert len(coreset(rows, 20, rng=0)) == 20
    assert 0 < sum(client.run(bytes_sent).values()) - before < rows.nbytes / 50


def test_a_frame_from_parquet_with_empty_partitions(client, tmp_path):
    table = FRAME.assign(time=FRAME.index)
    dd.from_pandas(table, npartitions=12).to_parquet(tmp_path)
    frame = dd.read_parquet(tmp_path)
    frame, expected = frame[frame["time"] >= 30_000], table[table["time"] >= 30_000]
    with dask.config.set(scheduler=client):
        c = coreset(
            frame, 10, y=frame["c"], columns=["a", "b"], strata="kind", sample_weight="w", rng=0
        )
    pd.testing.assert_frame_equal(
        c.points, expected.iloc[c.indices], check_dtype=False, check_names=False
    )
    assert np.array_equal(c.targets, c.points["c"])
    assert "rare" in set(c.points["kind"]) and c.points["w"].min() > 0 and len(c) == 10


def test_unknown_chunk_sizes():
    rows = da.from_array(X, chunks=(7000, 3))
    rows, expected = rows[rows[:, 0] > 0], X[X[:, 0] > 0]
    c = coreset(rows, 200, y=rows[:, 1] > 0, rng=0)
    assert_valid(c, expected, 200)
    assert evaluate(c, expected, loss=losses.OneMeans()).epsilon < 0.1


def test_unbiased():
    rows = da.from_array(np.sort(X[:12_000, 0]), chunks=1100)
    with dask.config.set(scheduler="synchronous"):
        coresets = [coreset(rows, 3, loss=losses.OneMeans(), rng=seed) for seed in range(60)]
    assert is_unbiased([c.weights @ c.points**2 for c in coresets], (X[:12_000, 0] ** 2).sum())


def test_an_array_takes_a_table_of_strata_with_gaps():
    labels = pd.DataFrame({"kind": FRAME.kind.where(FRAME.kind == "common"), "w": FRAME.w})
    c = coreset(da.from_array(X, chunks=(9000, 3)), 4, strata=labels, rng=0)
    assert 41_000 in c.indices and set(c.indices[c.indices != 41_000] % 3) == {0, 1, 2}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "gaussian"}, "needs method='balanced' or 'tree'"),
        ({"y": np.ones(5)}, "y has 5 rows"),
        ({"X": dd.from_pandas(FRAME, 3), "y": X[:, 0]}, "partitioned like X"),
        ({"X": dd.from_pandas(FRAME, 3), "loss": losses.KMeans(2)}, "column 'kind'"),
        ({"X": da.from_array(np.r_[X[:, 0], np.inf], chunks=25_000)}, "partition 2.*row 10000"),
        ({"X": da.ones((0, 3))}, "empty"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        coreset(**{"X": da.from_array(X, chunks=(9000, 3)), "m": 5, **arguments})


def test_a_random_step_that_is_shared_runs_once():
    calls = []

    def noisy(block):
        calls.append(len(block))
        return block + np.random.default_rng(len(calls)).normal(size=block.shape)

    B = da.zeros((4000, 3), chunks=(1000, 3)).map_blocks(noisy, meta=np.empty((0, 3)))
    c = coreset(B[:, :2], 50, y=B[:, 0], rng=0)
    assert np.array_equal(c.targets, c.points[:, 0]) and len(calls) == 4
    numbers = FRAME[list("abc")]
    B = dd.from_pandas(numbers, 4).map_partitions(noisy, meta=numbers[:0])
    c = coreset(B[["a", "b"]], 50, y=B["a"], sample_weight=B["c"].abs(), rng=0)
    assert np.array_equal(c.targets, c.points["a"]) and len(calls) == 8


def test_a_shuffle_that_is_shared_runs_once():
    frame = dd.from_pandas(FRAME, 12).set_index("w")
    c = coreset(frame[["a", "b"]], 50, y=frame["a"], rng=0)
    assert np.array_equal(c.targets, c.points["a"])


def test_an_array_from_parquet_with_a_series(tmp_path):
    dd.from_pandas(FRAME, 12).to_parquet(tmp_path)
    frame = dd.read_parquet(tmp_path)
    c = coreset(frame[["a", "b"]].values, 9, y=frame["c"], rng=0)
    assert np.array_equal(np.c_[c.points, c.targets], X[c.indices])


def test_a_permuted_partition_is_refused():
    frame = dd.from_pandas(FRAME[list("abc")], 3)
    with pytest.raises(ValueError, match=r"y\.loc"):
        coreset(frame, 9, y=frame["a"].map_partitions(lambda part: part[::-1]))


def test_categories_stay_categorical():
    frame = dd.from_pandas(FRAME, 12).astype({"kind": "category"})
    c = coreset(frame, 9, columns=["a"], y="kind", rng=0)
    for column in (c.points["kind"], c.targets):
        assert column.dtype == "category" and set(column) == {"common", "rare"}
        assert column.tolist() == FRAME["kind"].iloc[c.indices].tolist()


def test_every_stratum_survives():
    strata = np.r_[np.zeros(30_000, int), np.repeat(np.arange(1, 34), 20)]
    rows = da.from_array(X[: len(strata), 0], chunks=(*[1] * 15, len(strata) - 15))
    weights = np.where(
        (strata > 0) & (np.arange(len(strata)) % 20 > 0), 1e-9, 1
    )  # one row outweighs its stratum
    options = {"sample_weight": weights, "min_per_stratum": 3, "loss": losses.OneMeans()}
    c = coreset(rows, 102, strata=strata, rng=0, **options)
    assert np.bincount(strata[c.indices]).tolist() == [3] * 34


def test_a_column_named_chunks():
    frame = dd.from_pandas(FRAME[list("abc")].rename(columns={"a": "chunks"}), 3)
    assert len(coreset(frame, 9, y=frame["b"])) == len(coreset(frame, 9)) == 9


@pytest.mark.parametrize("chunks", [20_000, 7000, (0, 59_999, 1, 0)])
def test_an_array_with_a_series(chunks):
    frame = dd.from_pandas(FRAME, 3)
    rows = da.from_array(X, chunks=(chunks, 3))
    c = coreset(rows, 9, y=frame["a"], strata=frame["kind"], rng=0)
    assert np.array_equal(c.targets, c.points[:, 0]) and 41_000 in c.indices
    c = coreset(frame[["a", "b"]].values, 9, y=frame["a"], rng=0)
    assert np.array_equal(c.targets, c.points[:, 0])


def test_only_the_columns_in_use_are_read(tmp_path, monkeypatch):
    dd.from_pandas(FRAME, 6).to_parquet(tmp_path, write_index=False)
    frame, read, original = dd.read_parquet(tmp_path), [], pq.ParquetFile.read

    def spy(self, columns=None, **options):
        read.append(sorted(columns))
        return original(self, columns, **options)

    monkeypatch.setattr(pq.ParquetFile, "read", spy)
    c = coreset(frame[["a", "b"]], 9, y=frame["c"], rng=0)
    assert read == [["a", "b", "c"]] * 6
    assert np.array_equal(np.c_[c.points, c.targets], X[c.indices])


def test_dasks_own_progress_bar_shows():
    with ProgressBar(out=(shown := io.StringIO())):
        coreset(da.from_array(X, chunks=(9000, 3)), 9)
    assert "100% Completed" in shown.getvalue()


def test_targets_that_were_shuffled_across_partitions_are_refused():
    shuffled = dd.from_pandas(FRAME["c"].sample(frac=1, random_state=0), 4, sort=False)
    with pytest.raises(ValueError, match="another order"):
        coreset(dd.from_pandas(FRAME[["a"]], 4), 20, y=shuffled)
    with pytest.raises(ValueError, match="another order"):
        coreset(FRAME[["a"]][1:], 20, y=shuffled.compute().drop(2))
    some = FRAME.sample(frac=0.5, random_state=0)
    c = coreset(some[["a"]], 20, y=some["c"].reset_index(drop=True))
    assert np.array_equal(c.targets, some["c"].iloc[c.indices])


def jittered(part):
    return part + np.random.default_rng().normal(size=part.shape)


STEPS = {
    "sort": lambda frame: frame.sort_values("w"),
    "index": lambda frame: frame.set_index("w"),
    "join": lambda frame: frame.merge(frame[["b"]].repartition(npartitions=5), on="b"),
    "random": lambda frame: frame.map_partitions(jittered),
}


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("as_array", [False, True])
def test_a_step_that_would_run_once_for_an_array_and_again_for_y_is_refused(step, as_array):
    def draw(frame):
        y = frame["a"].values if as_array else frame["a"]
        return coreset(frame[["a", "b"]].values, 80, y=y, rng=0)

    frame = STEPS[step](dd.from_pandas(FRAME.drop(columns="kind")[:6000], 6))
    with pytest.raises(ValueError, match=r"persist\(\)"):
        draw(frame)
    c = draw(frame.persist())
    assert np.array_equal(c.targets, c.points[:, 0])


def test_arrays_from_a_frame_with_repeatable_steps_are_taken(tmp_path):
    dd.from_pandas(FRAME, 4).to_csv(tmp_path / "*.csv")
    frame = dd.read_csv(tmp_path / "*.csv").dropna().sample(frac=0.5)
    frame = frame[frame["a"] > 0]
    c = coreset(frame[["a", "b"]].values, 80, y=frame["a"].values, rng=0)
    assert np.array_equal(c.targets, c.points[:, 0])


def test_partitions_in_another_order_are_refused():
    frame = dd.from_pandas(FRAME[list("abc")], 3)
    with pytest.raises(ValueError, match="other index labels"):
        coreset(frame, 9, y=frame["a"].partitions[::-1].clear_divisions())


def test_a_shuffled_array_is_refused_beside_targets_in_memory():
    frame = dd.from_pandas(FRAME[:6000], 6).sort_values("w")
    with pytest.raises(ValueError, match=r"persist\(\)"):
        coreset(frame[["a"]].to_dask_array(lengths=True), 80, y=frame["a"].compute().to_numpy())
