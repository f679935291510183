"""The errors of draws with 16 strata, overall and within a stratum, beside draws with none.

python bench/strata.py
"""

import numpy as np

from datasets import REAL
from dppcoreset import coreset, losses
from report import row, run, table
from scoring import kmeans_costs, kmeans_parameters

ROWS, M, K, RUNS = 100_000, 1000, 10, 12


def kmeans_errors(X, strata):
    costs = np.array([kmeans_costs(X, theta) for theta in kmeans_parameters(X[:20_000], K)])
    members = np.eye(strata.max() + 1)[strata]
    truths = costs @ members

    def errors(seed, **options):
        c = coreset(X, M, loss=losses.KMeans(K), rng=seed, **options)
        found = costs[:, c.indices] * c.weights @ members[c.indices]
        overall = np.abs(found.sum(axis=1) / truths.sum(axis=1) - 1).max()
        return overall, np.abs(found / truths - 1).max(axis=0).mean()

    return errors


def logistic_errors(X, strata):
    """The root of the excess loss; and the error of each stratum's loss near the optimum."""
    loss, X, y = losses.Logistic(), X[:, :-1], X[:, -1] > np.quantile(X[:, -1], 0.8)
    best, members = loss.fit(X, y), np.eye(strata.max() + 1)[strata]
    near = best * np.random.default_rng(0).normal(1, 0.05, (40, len(best)))
    costs = np.logaddexp(0, (1 - 2 * y) * (near[:, :1] + near[:, 1:] @ X.T))
    least, truths = loss.cost(best, X, y), costs @ members

    def errors(seed, **options):
        c = coreset(X, M, y=y, loss=loss, rng=seed, **options)
        excess = loss.cost(loss.fit(c.points, c.targets, c.weights), X, y) / least - 1
        found = costs[:, c.indices] * c.weights @ members[c.indices]
        return np.sqrt(excess), np.abs(found / truths - 1).max(axis=0).mean()

    return errors


def sixteen():
    table(f"Errors, m = {M}", "loss", "data", "no strata", "16 strata", "within a stratum")
    rng = np.random.default_rng(0)
    for label, measure, names in (
        ("k-means", kmeans_errors, REAL),
        ("logistic", logistic_errors, ["hubble", "flights"]),
    ):
        for name in names:
            strata = rng.choice(16, ROWS, p=np.arange(8, 24) / 248)
            errors = measure(rng.choice(REAL[name](), ROWS, replace=False), strata)
            plain = np.mean([errors(seed)[0] for seed in range(RUNS)])
            found = np.mean([errors(seed, strata=strata) for seed in range(RUNS)], axis=0)
            row(label, name, plain, *found)


if __name__ == "__main__":
    run({"sixteen": sixteen})
