"""Floors for speed. Each is a ratio against a baseline that is timed in the same run, and lies a
little under what two AVX2 cores give. So a failure means a slowdown."""

from functools import partial

import faiss
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from dppy.finite_dpps import FiniteDPP
from sklearn.cluster import KMeans
from sklearn.linear_model import LinearRegression, LogisticRegression

import peers
from datasets import clusters, flights_table, normal, patches
from dppcoreset import Sampler, coreset, dpp, losses, reference
from timing import best_time

PAPER = {"polynomial": (2, 105, 150), "gaussian": (10, 100, 15)}  # d, m, floor
SECOND_THREAD = {"polynomial": 1.1, "gaussian": 1.6}


def dppy_sample(U):
    process = FiniteDPP("correlation", projection=True, K_eig_dec=(np.ones(U.shape[1]), U))
    return process.sample_exact(random_state=0)


@pytest.fixture(scope="module")
def basis():
    return reference.vandermonde_basis(normal(10**6, 2), 105)


@pytest.fixture(scope="module")
def tall():
    return clusters(10**7, 8, 20)


@pytest.mark.parametrize("method", PAPER)
def test_paper_algorithms(race, note, method):
    d, m, floor = PAPER[method]
    X = normal(10**6, d)
    ours = partial(coreset, X, m, method=method, rng=0)
    one, two = (best_time(partial(ours, n_threads=count), 4) for count in (1, 2))
    note(f"two threads are {one / two:.2f} times one")
    race(ours, reference=(partial(reference.coreset, X, m, method=method, rng=0), floor))
    assert one / two >= SECOND_THREAD[method]


def test_projection_with_set_up(race, basis):
    race(
        lambda: dpp.ProjectionDPP(basis).sample(0),
        DPPy=(partial(dppy_sample, basis), 250),
        numpy_reject_trusting_the_basis=(partial(reference.sample_reject, basis, 0), None),
    )


@pytest.mark.parametrize(("algorithm", "floor"), [("auto", 5000), ("chain", 0.95)])
def test_projection_further_draw(race, basis, algorithm, floor):
    ours = partial(dpp.ProjectionDPP(basis).sample, 0, algorithm)
    race(ours, numpy_chain=(partial(reference.sample_chain, basis, 0), floor))


def test_tree(race, note, tall):
    arguments = tall, 1000, 10, 0
    mine = race(
        partial(peers.ours("tree"), *arguments),
        lightweight=(partial(peers.lightweight, *arguments), 4.8),
        coresets=(partial(peers.coresets_package, *arguments), 27),
        BICO=(partial(peers.bico, *arguments), None),
        KMeans=(partial(KMeans(10, random_state=0).fit, tall), None),
    )
    one_read = best_time(partial(coreset, tall, 1, method="uniform"))
    note(f"{one_read / mine:.0%} of memory bandwidth, {tall.nbytes / one_read / 1e9:.0f} GB/s")
    again = best_time(Sampler(tall, 1000, loss=losses.KMeans(10), method="tree", rng=0).draw)
    note(f"a further draw takes {again:.3g} s")


@pytest.mark.parametrize("n", [10**5, 10**6, 10**7])
@pytest.mark.parametrize("loss", [losses.KMeans(10), None], ids=["KMeans", "no loss"])
def test_default(race, note, tall, loss, n):
    draw = partial(coreset, tall[:n], 1000, loss=loss, rng=0)
    race(
        draw,
        tree=(partial(draw, method="tree"), {10**5: 0.24, 10**6: 0.3, 10**7: 0.43}[n]),
        lightweight=(
            partial(peers.lightweight, tall[:n], 1000, 10, 0),
            (3.1 if loss else 1.9) if n == len(tall) else None,
        ),
    )
    note(f"a further draw takes {best_time(Sampler(tall[:n], 1000, loss=loss).draw, 0.5):.3g} s")


@pytest.mark.parametrize(
    ("method", "m", "floor"),
    [("tree", 1000, 2.3), ("tree", 100_000, 0.26), ("balanced", 100_000, 0.12)],
)
def test_with_no_loss(race, tall, method, m, floor):
    race(
        partial(coreset, tall, m, method=method, rng=0),
        lightweight=(partial(peers.lightweight, tall, m, 10, 0), floor),
    )


@pytest.mark.parametrize("method", ["tree", "gaussian", "polynomial", "sensitivity", "uniform"])
def test_small(race, method):
    X = normal(1000, 2)
    ours, theirs = (partial(f, X, 21, method=method, rng=0) for f in (coreset, reference.coreset))
    race(ours, reference=(theirs, 0.8 if method == "polynomial" else 1.2))


@pytest.mark.parametrize("method", ["balanced", "tree", *PAPER])
def test_ten_times_the_rows(race, note, method):
    d, m, _ = PAPER.get(method, (8, 1000, 0))
    X = normal(10**7, d) if method in PAPER else clusters(10**7, d, 20)
    draw = partial(coreset, m=m, loss=losses.KMeans(10), method=method, rng=0)
    ratio = best_time(partial(draw, X)) / race(partial(draw, X[: 10**6]))
    note(f"{ratio:.3g} times as long")
    assert ratio <= 11


def test_kmeans_with_the_fit(race):
    X = clusters(10**6, 64, 100)

    def ours():
        c = coreset(X, 4000, loss=losses.KMeans(100), rng=0)
        return KMeans(100, random_state=0).fit(c.points, sample_weight=c.weights)

    race(ours, KMeans=(partial(KMeans(100, random_state=0).fit, X), 5.2))


@pytest.fixture(scope="module")
def wide():
    return clusters(10**6, 384, 200, dtype=np.float32)


def test_many_centres(race, wide):
    draw = partial(coreset, wide, 40_000, rng=0)
    race(partial(draw, loss=losses.KMeans(1000)), no_loss=(draw, 0.72))


def test_wide_with_y(race, wide):
    draw = partial(coreset, wide, 1000, rng=0)
    race(partial(draw, y=wide[:, 0] + wide[:, 1] ** 2), without_y=(draw, 1.8))


@pytest.mark.parametrize(("method", "m"), [("balanced", 6000), ("sensitivity", 12_000)])
def test_beside_faiss(race, note, method, m):
    X, loss = patches().astype(np.float32), losses.KMeans(100)

    def ours(seed=0):
        c = coreset(X, m, loss=loss, method=method, rng=seed)
        return loss.fit(c.points, None, c.weights, rng=seed)

    def theirs(seed=0):
        start = faiss.ClusteringInitMethod_KMEANS_PLUS_PLUS
        model = faiss.Kmeans(X.shape[1], loss.k, seed=seed, init_method=start)
        model.train(X)
        return model.centroids

    full = loss.cost(KMeans(loss.k, random_state=0).fit(X).cluster_centers_, X)
    mine, other = (
        np.mean([loss.cost(f(s), X) / full - 1 for s in range(5)]) for f in (ours, theirs)
    )
    note(f"{mine:.1%} over the full fit's cost, and faiss {other:.1%}")
    race(ours, faiss=(theirs, 0.16 if method == "balanced" else 0.5))
    assert mine <= 0.55 * other


@pytest.mark.parametrize("kind", ["linear", "logistic"])
def test_regression_with_the_fit(race, kind):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((5_000_000, 20))
    y = X @ rng.standard_normal(20) + rng.logistic(size=len(X))
    model, loss = LinearRegression, losses.LeastSquares()
    if kind == "logistic":
        model, loss, y = LogisticRegression, losses.Logistic(), y > 0

    def ours():
        c = coreset(X, 1000, y=y, loss=loss, rng=0)
        return model().fit(c.points, c.targets, c.weights)

    def normal_equations():
        sums = np.ones(len(X)) @ X
        gram = np.block([[X.T @ X, sums[:, None]], [sums, len(X)]])
        return np.linalg.solve(gram, np.append(y @ X, y.sum()))

    extra = {"normal_equations": (normal_equations, None)} if kind == "linear" else {}
    race(ours, scikit_learn=(partial(model().fit, X, y), 8), **extra)


@pytest.mark.parametrize("library", ["pandas", "polars", "Arrow"])
def test_frame(race, tall, library):
    columns = {f"x{j}": column for j, column in enumerate(tall.T.copy())}
    frame = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "Arrow": pa.table}[library](columns)
    draw = partial(coreset, m=1000, loss=losses.KMeans(10), rng=0)
    race(partial(draw, frame), array=(partial(draw, tall), 0.68))


@pytest.mark.parametrize("library", ["pandas", "polars", "Arrow"])
def test_mixed_table(race, library):
    """Beside the same table with its categories as indicators and its gaps filled, by hand."""
    flights = flights_table().drop(columns=["tailnum", "time_hour"])
    encoded = pd.get_dummies(flights.fillna(0)).to_numpy(float)
    frame = {"pandas": pd.DataFrame, "polars": pl.from_pandas, "Arrow": pa.table}[library](flights)
    draw = partial(coreset, m=5000, scale=True, rng=0)
    race(partial(draw, frame), encoded=(partial(draw, encoded), 1.15))
