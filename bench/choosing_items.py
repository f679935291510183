"""Choosing items from embeddings: `select` beside exact greedy, its peers and uniform rows.

Usage: python bench/choosing_items.py [cost] [probe] [reranking] [evaluation] [speed] [large]
"""

import heapq
import time
import warnings
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics.pairwise import euclidean_distances

import datasets
from dppcoreset import coreset, dpp, select
from embeddings import embeddings
from report import row, run, table, verdict
from test_memory import memory
from timing import best_time

N, M, SEEDS = 10_000, 100, range(10)


def workloads():
    patches = np.random.default_rng(0).choice(datasets.patches(), N, replace=False)
    return {"embeddings": embeddings()[0][:N], "patches": patches}


def total_cost(X, rows):
    return euclidean_distances(X, X[rows], squared=True).min(axis=1).sum(dtype=float)


def exact_greedy(X, m):
    """Lazy greedy on the whole matrix of distances."""
    distances = euclidean_distances(X, squared=True)
    picks = [distances.sum(axis=1, dtype=float).argmin()]
    costs, queue = distances[picks[0]], [(-np.inf, i) for i in range(len(X))]
    while len(picks) < m:
        _, i = heapq.heappop(queue)
        entry = -np.maximum(costs - distances[i], 0).sum(dtype=float), i
        if entry > queue[0]:
            heapq.heappush(queue, entry)
        else:
            picks.append(i)
            costs = np.minimum(costs, distances[i])
    return picks


def apricot(X, m):
    """Its "euclidean" is the squared distance, and lazy greedy is its default."""
    from apricot import FacilityLocationSelection

    return FacilityLocationSelection(m, metric="euclidean").fit(X).ranking


def submodlib(X, m):
    """It is given the similarities, as scikit-learn makes them quicker than it would."""
    from submodlib import FacilityLocationFunction

    distances = euclidean_distances(X, squared=True)
    function = FacilityLocationFunction(
        len(X), "dense", separate_rep=False, sijs=distances.max() - distances
    )
    return [i for i, _ in function.maximize(m, "LazyGreedy", show_progress=False)]


def cost():
    table("Cost over exact greedy, 100 of 10,000", "Data", "select", "its worst", "uniform")
    means = []
    for name, X in workloads().items():
        exact = total_cost(X, exact_greedy(X, M))
        ours = [total_cost(X, select(X, M, rng=seed)) / exact for seed in SEEDS]
        uniform = [total_cost(X, uniform_rows(N, M, seed)) / exact for seed in SEEDS]
        row(name, *(f"{x:.3f}" for x in (np.mean(ours), max(ours), np.mean(uniform))))
        means.append(np.mean(ours))
    verdict("select costs at most 1.01 times exact greedy", max(means) <= 1.01)


def uniform_rows(n, m, seed):
    return np.random.default_rng(seed).choice(n, m, replace=False)


def in_batches(X, m, seed):
    rows = np.empty(0, int)
    for batch in range(5):
        rows = np.append(rows, select(X, m // 5, given=rows, rng=[seed, batch]))
    return rows


def probe():
    X, y = embeddings()
    pool, sizes = X[:N], (30, 100, 300, 1000)
    warnings.filterwarnings("ignore", "The number of unique classes")

    def accuracy(rows):
        model = LogisticRegression(alpha=0.1, max_iter=300).fit(X[rows], y[rows])
        return 100 * model.score(X[-5000:], y[-5000:])

    ranking = apricot(pool.astype(float), max(sizes))  # In float32, its rows cost more.
    ways = {
        "select": lambda m, seed: select(pool, m, rng=seed),
        "select, in 5 batches": lambda m, seed: in_batches(pool, m, seed),
        "uniform": lambda m, seed: uniform_rows(N, m, seed),
    }
    table("Accuracy of a probe in %, by labels, ± its standard error", "Rows", *sizes)
    row("apricot", *(f"{accuracy(ranking[:m]):.1f}" for m in sizes))
    for name, way in ways.items():
        scores = [[accuracy(way(m, seed)) for seed in SEEDS[:5]] for m in sizes]
        row(name, *(f"{np.mean(s):.1f} ± {np.std(s, ddof=1) / len(s) ** 0.5:.1f}" for s in scores))


def reranking():
    """Each of 200 held-out items is a query, for which the 500 nearest items are re-ranked."""
    X = embeddings()[0]
    table("Mean cosine of the top 20", "Ranking", "To the query", "To the nearest other result")
    for steepness in None, 10, 3, 1:
        figures = []
        for query in X[-200:]:
            relevance = X[:N] @ query
            near = np.argsort(-relevance, kind="stable")[:500]
            top = near[:20]
            if steepness:
                quality = np.exp(steepness * relevance[near])
                top = near[dpp.greedy(20, features=X[near], quality=quality)]
            alike = X[top] @ X[top].T - 2 * np.eye(20)
            figures.append((relevance[top].mean(), alike.max(axis=1).mean()))
        name = f"greedy, steepness {steepness}" if steepness else "by relevance"
        row(name, *(f"{figure:.2f}" for figure in np.mean(figures, axis=0)))


def item_scores(models):
    """Whether each of some probes gets each item right. They differ in rows, columns, penalty."""
    (X, y), rng, scores = embeddings(), np.random.default_rng(0), []
    for _ in range(models):
        rows = N + rng.choice(len(X) - N, int(10 ** rng.uniform(2.3, 3.5)), replace=False)
        columns = rng.choice(384, rng.integers(48, 385), replace=False)
        model = RidgeClassifier(10 ** rng.uniform(-1, 0.5)).fit(X[np.ix_(rows, columns)], y[rows])
        scores.append(model.predict(X[:N, columns]) == y[:N])
    return np.array(scores, float).T


def evaluation():
    past, new = np.hsplit(item_scores(40), 2)
    X, truth = embeddings()[0][:N], new.mean(axis=0)
    print(f"The new models' accuracies run from {truth.min():.2f} to {truth.max():.2f}.")

    def by_coreset(items, seed):
        c = coreset(items, M, rng=seed)
        return np.average(new[c.indices], axis=0, weights=c.weights)

    ways = {
        "coreset of 20 past models' scores": (lambda seed: by_coreset(past, seed), 100),
        "coreset of 3 past models' scores": (lambda seed: by_coreset(past[:, :3], seed), 100),
        "coreset of the embeddings": (lambda seed: by_coreset(X, seed), 100),
        "select on the embeddings": (lambda seed: new[select(X, M, rng=seed)].mean(axis=0), 10),
    }
    uniform = np.mean(truth * (1 - truth)) / M * (N - M) / (N - 1)
    table("20 new models' accuracy from 100 items", "Items", "RMS error, points", "Worth")
    row("uniform, exactly", 100 * uniform**0.5, 1.0)
    for name, (way, runs) in ways.items():
        error = np.mean([np.square(way(seed) - truth) for seed in range(runs)])
        row(name, 100 * error**0.5, uniform / error)


def speed():
    table("100 of 10,000", "Data", "select, s", "Peer", "its time, s", "Ratio", "Our cost over its")
    ratios = []
    for name, X in workloads().items():
        ours, left = best_time(lambda X=X: select(X, M, rng=0)), total_cost(X, select(X, M, rng=0))
        for peer in apricot, submodlib:
            theirs = total_cost(X, peer(X, M))  # This also warms it up.
            seconds = best_time(lambda X=X, peer=peer: peer(X, M))
            row(name, ours, peer.__name__, seconds, seconds / ours, f"{left / theirs:.3f}")
            ratios.append(seconds / ours)
    verdict("select is 30 times as quick as each peer", min(ratios) >= 30)


def large():
    X = datasets.clusters(10**6, 384, 2000, dtype=np.float32)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, start = memory("VmRSS"), time.perf_counter()
    select(X, 1000, rng=0)
    seconds, gigabytes = time.perf_counter() - start, (memory("VmHWM") - before) / 1e9
    table("1,000 of 10⁶ × 384", "", "Seconds", "GB beyond X")
    row("select", seconds, gigabytes)
    verdict("a few seconds, in under 1 GB", seconds < 5 and gigabytes < 1)


if __name__ == "__main__":
    run({part.__name__: part for part in (cost, probe, reranking, evaluation, speed, large)})
