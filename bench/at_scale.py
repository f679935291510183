"""Choosing many rows, and DPPs from a kernel, beside what people use in our place.

python bench/at_scale.py [facility] [farthest] [walk] [pivots] [law]
"""

import multiprocessing
from contextlib import redirect_stdout
from functools import partial
from time import perf_counter

import numpy as np
from sklearn.metrics import pairwise_distances_argmin_min
from sklearn.metrics.pairwise import rbf_kernel

from datasets import cities, clusters
from dppcoreset import dpp, features, select
from embeddings import embeddings
from report import row, run, table
from timing import best_time

PATIENCE = 60  # seconds, for a peer


def wide():
    return embeddings(63_000)[0][:60_000]


def timed(call):
    start = perf_counter()
    with redirect_stdout(None):
        return call(), perf_counter() - start


def facility():
    import faiss

    X = wide()

    def nearest_to_centres(m):
        kmeans = faiss.Kmeans(X.shape[1], m, niter=10, min_points_per_centroid=1)
        kmeans.train(X)
        return faiss.knn(kmeans.centroids, X, 1)[1].ravel()

    def cost(rows):
        return np.square(pairwise_distances_argmin_min(X, X[rows])[1]).sum(dtype=float)

    table("`select` of 60,000 embeddings", "m", "s", "faiss, s", "our cost over its")
    for m in 1000, 6000:
        ours, theirs = timed(partial(select, X, m, rng=0)), timed(partial(nearest_to_centres, m))
        row(m, ours[1], theirs[1], f"{cost(ours[0]) / cost(theirs[0]):.3f}")


def numpy_farthest(X, m, first):
    lengths, costs, picks = np.einsum("ij,ij->i", X, X), np.full(len(X), np.inf, X.dtype), [first]
    while len(picks) < m:
        np.minimum(costs, lengths - 2 * (X @ X[picks[-1]]) + lengths[picks[-1]], out=costs)
        picks.append(costs.argmax())
    return picks


def farthest():
    import fpsample

    table("1,000 farthest rows", "data", "s", "peer", "its s", "ratio")
    places = cities().astype(np.float32)
    for name, X in ("embeddings", wide()), ("clusters", clusters(10**5, 384, 100, dtype="f4")):
        ours = partial(select, X, 1000, objective="farthest")
        mine, theirs = best_time(ours), best_time(partial(numpy_farthest, X, 1000, ours()[0]))
        row(f"{name}, {len(X):,} × 384", mine, "a NumPy loop", theirs, theirs / mine)
    mine = best_time(partial(select, places, 1000, objective="farthest"))
    peer = partial(fpsample.bucket_fps_kdline_sampling, places, 1000)
    theirs = min(best_time(partial(peer, h=height), 0.5) for height in (5, 7, 9))
    row("cities", mine, "`fpsample`", theirs, theirs / mine)


def alpha_time(X, m, tau):
    from dppy.finite_dpps import FiniteDPP

    def kernel(A, B=None):
        return rbf_kernel(A, B, gamma=0.5 / tau**2)

    kernel.diag = lambda A: np.ones(len(A))

    def sample(rows, m):
        process = FiniteDPP("likelihood", L_eval_X_data=(kernel, rows))
        process.sample_exact_k_dpp(m, "alpha", random_state=0, verbose=False)

    timed(partial(sample, X[:1000], 5))  # A new process has yet to load what the sampler uses.
    return timed(partial(sample, X, m))[1]


def walk():
    table("One sample, with its set-up", "data", "m", "`KernelDPP`, s", "α-DPP, s", "ratio")
    for name, X in ("clusters, 10⁶ × 8", clusters(10**6, 8, 20)), ("embeddings", wide()):
        tau = dpp.KernelDPP(1, X).tau / 2
        for m in 20, 50:
            mine = best_time(lambda X=X, m=m, tau=tau: dpp.KernelDPP(m, X, tau=tau).sample(0))
            with multiprocessing.Pool(1) as pool:
                job = pool.apply_async(alpha_time, (X.astype(float), m, tau))
                job.wait(PATIENCE)
                if job.ready():
                    row(name, m, mine, job.get(), job.get() / mine)
                else:
                    row(name, m, mine, f"stopped at {PATIENCE}", "")


def numpy_pivots(X, m, tau):
    lengths, residuals = np.einsum("ij,ij->i", X, X), np.ones(len(X))
    factor, picks = np.empty((m, len(X))), []
    for t in range(m):
        picks.append(i := residuals.argmax())
        column = np.exp((X @ X[i] - (lengths + lengths[i]) / 2) / tau**2)
        factor[t] = (column - factor[:t, i] @ factor[:t]) / np.sqrt(residuals[i])
        residuals -= factor[t] ** 2
    return picks


def pivots():
    table("`greedy(200, points=)`", "data", "s", "NumPy, s", "ratio", "same picks")
    for name, X in ("clusters, 10⁵ × 8", clusters(10**5, 8, 20)), ("embeddings", wide()):
        tau = dpp.KernelDPP(1, X).tau / 2
        ours = partial(dpp.greedy, 200, points=X, tau=tau)
        theirs = partial(numpy_pivots, X.astype(float), 200, tau)
        mine, its = best_time(ours), best_time(theirs)
        row(name, mine, its, its / mine, int(np.sum(ours() == theirs())))


def law():
    """A mean square near 1 is what exact samples give."""
    X, m, draws = wide()[:300], 20, 1000
    table("Frequencies of 300 embeddings", "τ", "sampler", "mean squared z-score")
    for tau in 1.0, 0.5:
        K = rbf_kernel(X.astype(float), gamma=0.5 / tau**2)
        exact = dpp.FixedSizeDPP(m, kernel=K).inclusion_probabilities()
        by_features = dpp.FixedSizeDPP(m, features=features.nystrom(X, 40, tau, rng=0))
        for name, process in ("walk", dpp.KernelDPP(m, X, tau=tau)), ("Nyström", by_features):
            counts = np.bincount(process.sample(0, size=draws).ravel(), minlength=len(X))
            row(tau, name, np.mean((counts - draws * exact) ** 2 / (draws * exact * (1 - exact))))


if __name__ == "__main__":
    run({part.__name__: part for part in (facility, farthest, walk, pivots, law)})
