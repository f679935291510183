"""Judging coresets, and fitting scikit-learn on them."""

from functools import partial

import numpy as np
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV

import dppcoreset as dc
from dppcoreset import losses
from dppcoreset.sklearn import CoresetEstimator, tune
from sklearn import cluster

from .numpy_ways import DRAW, clustered, distances, draw, leverage


def judging(X, y, m):
    """On at most a million rows, as the baselines make hundreds of passes."""
    X, y, ones = X[: 10**6], y[: 10**6], np.ones(min(len(X), 10**6))
    squares = {"y": y, "loss": losses.LeastSquares(), "rng": 0}

    def exact_epsilon(Q, rows, weights):
        return np.abs(np.linalg.eigvalsh(Q[rows].T * weights @ Q[rows]) - 1).max()

    def basis():
        return np.linalg.qr(np.column_stack([ones, X, y]))[0]

    def exact_report(c):
        LinearRegression().fit(c.points, c.targets, c.weights).score(X, y)
        return exact_epsilon(basis(), c.indices, c.weights)

    c = dc.coreset(X, m, **squares)
    ours, theirs = partial(dc.evaluate, c, X, y), partial(exact_report, c)
    yield "evaluate, LeastSquares", ours, theirs, "NumPy, scikit-learn"

    def searched_report(c):
        pilot, rng = X[:20_000], np.random.default_rng(0)
        thetas = [cluster.kmeans_plusplus(pilot, 10)[0] for _ in range(40)]
        thetas += list(X[rng.integers(len(X), size=(40, 10))])
        thetas += [cluster.KMeans(10).fit(rows).cluster_centers_ for rows in [pilot] * 20 + [X]]
        return max(
            abs(c.weights @ distances(c.points, t) ** 2 / np.sum(distances(X, t) ** 2) - 1)
            for t in thetas
        )

    c = dc.coreset(X, m, loss=losses.KMeans(10), rng=0)
    ours, theirs = partial(dc.evaluate, c, X, rng=0), partial(searched_report, c)
    yield "evaluate, KMeans", ours, theirs, "scikit-learn"

    def errors(Q, size, count):
        scores = np.einsum("ij,ij->i", Q, Q)
        return [exact_epsilon(Q, *draw(X, scores, size)[::2]) for _ in range(count)]

    def search(epsilon):
        """Doubles the size and then bisects, on 20 draws a step."""
        Q, fails, works, size = basis(), 0, len(X), min(256, len(X) // 2)
        while works > 1.1 * fails + 1:
            if np.quantile(errors(Q, size, 20), 0.9) > epsilon:
                fails = size
            else:
                works = size
            size = min(2 * size, (fails + works) // 2)
        return works

    epsilon = min(2 * np.sqrt(X.shape[1] / m), 0.9)
    ours = partial(dc.choose_size, X, epsilon, **squares)
    yield "choose_size", ours, partial(search, epsilon), DRAW

    def timed_draws():
        Q = basis()
        return [exact_epsilon(Q, *draw(X, leverage(ones, X, y), m)[::2]) for _ in range(3)]

    ours = partial(dc.compare, X, m, methods=["tree"], repeats=3, **squares)
    yield "compare", ours, timed_draws, DRAW


def estimators(X, y, m):
    kmeans, labels = cluster.KMeans(10, random_state=0), y > 1

    def by_hand():
        _, points, weights = clustered(X, m)
        return kmeans.fit(points, sample_weight=weights)

    ours = partial(CoresetEstimator(kmeans, m, random_state=0).fit, X)
    yield "CoresetEstimator.fit", ours, by_hand, f"{DRAW}, scikit-learn"

    X, labels = X[:100_000] - 20, labels[:100_000]
    model, grid = LogisticRegression(max_iter=1000), {"alpha": [100, 1]}

    tuned = partial(tune, model, grid, X, labels, m=m, cv=3, random_state=0)
    theirs = partial(GridSearchCV(model, grid, cv=3).fit, X, labels)
    yield "coreset and tune", tuned, theirs, "`GridSearchCV` on all rows"
