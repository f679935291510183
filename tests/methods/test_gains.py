"""What balancing gains over the tree, which has the same marginals and geometry.

With coins in place of the balanced signs, each ratio here is above 0.8.
"""

import numpy as np
import pandas as pd
import pytest

from dppcoreset import Sampler, evaluate, losses
from dppcoreset.sklearn._by_fold import BalancedByFold

N, M, DRAWS = 20_000, 400, 12
rng = np.random.default_rng(0)
X = rng.normal(0, 3, (12, 6))[rng.integers(12, size=N)] + rng.standard_t(8, (N, 6))
Y = X @ rng.normal(size=6) / 4 + rng.logistic(size=N)
STRATA = rng.integers(16, size=N)


def error(of, X, method="balanced", **options):
    sampler = Sampler(X, M, method=method, rng=0, **options)
    return np.mean([of(sampler.draw()) for _ in range(DRAWS)])


def over_the_tree(of, X, **options):
    return error(of, X, **options) / error(of, X, "tree", **options)


COSTS = np.array([np.square(X[:, None] - c).sum(2).min(1) for c in rng.choice(X, (40, 8))])


def kmeans_error(c):
    return np.abs(COSTS[:, c.indices] @ c.weights / COSTS.sum(axis=1) - 1).max()


def logistic_excess(c, loss=losses.Logistic()):  # noqa: B008
    fits = loss.fit(c.points, c.targets, c.weights), loss.fit(X, Y > 0)
    ours, best = (loss.cost(theta, X, Y > 0) for theta in fits)
    return np.sqrt(ours / best - 1)


@pytest.mark.parametrize("loss", [losses.KMeans(8), None])
def test_kmeans(loss):
    assert over_the_tree(kmeans_error, X, loss=loss) < 0.6


def test_least_squares():
    loss = losses.LeastSquares()
    assert over_the_tree(lambda c: evaluate(c, X, Y).epsilon, X, y=Y, loss=loss) < 0.5


def test_logistic_regression():
    assert over_the_tree(logistic_excess, X, y=Y > 0, loss=losses.Logistic()) < 0.6


def test_a_raw_table():
    table = pd.DataFrame(X).assign(
        shop=pd.Categorical(STRATA % 5), city=pd.Categorical(STRATA // 4)
    )
    by_group = np.hstack([np.eye(5)[STRATA % 5], np.eye(4)[STRATA // 4]])
    values = (by_group[:, :, None] * (X - X.mean(axis=0))[:, None]).reshape(N, -1)

    def sums_error(c):
        return np.linalg.norm(c.weights @ values[c.indices] - values.sum(axis=0))

    assert over_the_tree(sums_error, table) < 0.65


def test_strata_are_balanced_together():
    """Apart, each of 16 strata would leave the error of a draw of a sixteenth the size."""
    rng = np.random.default_rng(0)
    X, strata = rng.normal(size=(8000, 6)), rng.integers(16, size=8000)
    options = {"loss": losses.OneMeans(), "strata": strata, "rng": 0}

    def error(method):
        sampler = Sampler(X, 320, method=method, **options)
        draws = (sampler.draw() for _ in range(20))
        return np.sqrt(np.mean([(c.weights @ c.points - X.sum(axis=0)) ** 2 for c in draws]))

    assert error("balanced") < 0.8 * error(BalancedByFold(strata))
