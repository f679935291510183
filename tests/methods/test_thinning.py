"""Scoring and thinning in one read."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dppcoreset import Sampler, coreset, losses
from dppcoreset._native import _core
from laws import LEVEL, frequency_p_value, is_unbiased

pytestmark = pytest.mark.native
N = 40_000


def blobs():
    rng = np.random.default_rng(0)
    return 4 * rng.standard_normal((6, 5))[rng.integers(6, size=N)] + rng.standard_normal((N, 5))


@pytest.mark.parametrize("level", [0.3, 3, 10])
def test_thinning_keeps_each_cells_total_and_each_rows_expected_mass(level):
    rng = np.random.default_rng(0)
    scores, weights = rng.exponential(size=203) ** 3, rng.uniform(0.5, 2, 203)
    cells, levels = rng.integers(3, size=203).astype(np.int32), level * np.array([1, 0.5, 0])
    wanted, totals = scores * weights, np.zeros((6000, 203))
    for key, total in enumerate(totals):
        rows, masses, _, ends = _core.thin(_core.Stored((scores,)), weights, cells, levels, key)
        assert np.array_equal(cells[rows], np.arange(3).repeat(np.diff(ends, prepend=0)))
        total[rows] = masses
    assert np.allclose(totals @ np.eye(3)[cells], np.bincount(cells, wanted))
    # A row's mass lies between 0 and the larger of level and its score, which bounds its variance.
    margin = 4.5 * np.sqrt(wanted * np.maximum(level, wanted) / 6000) + 2 * level / 6000
    assert np.all(np.abs(totals.mean(axis=0) - wanted) <= margin)
    assert not np.all(np.abs(totals.mean(axis=0) - scores) <= margin)


@pytest.mark.parametrize("kind", [_core.ClusterScores, _core.RoughClusterScores])
def test_scores_are_the_formula(kind):
    X, rng = blobs()[:101], np.random.default_rng(1)
    clusterings = [(X[:k], rng.random(k), rng.random(k)) for k in (3, 23)]
    wanted = 0
    for centres, slopes, offsets in clusterings:
        costs = np.square(X[:, None] - centres).sum(axis=2)
        wanted += slopes[costs.argmin(axis=1)] * costs.min(axis=1) + offsets[costs.argmin(axis=1)]
    assert_allclose(kind(_core.Stored((X,)), clusterings, 2).matrix()[:, 0], wanted, rtol=1e-5)


@pytest.mark.parametrize("n", [500, N])
@pytest.mark.parametrize("case", ["plain", "weighted", "strata", "equal", "classes", "numbers"])
@pytest.mark.parametrize("loss", [None, losses.KMeans(6)], ids=repr)
def test_coreset_has_the_marginals_of_a_sampler(n, case, loss):
    X, rng = blobs()[:n], np.random.default_rng(1)
    options = {
        "plain": {},
        "weighted": {"sample_weight": rng.uniform(0.5, 2, n)},
        "strata": {"strata": rng.poisson(1, n), "min_per_stratum": 3},
        "equal": {"weights": "equal", "sample_weight": rng.uniform(0.5, 2, n)},
        "classes": {"y": X[:, 0] > 3},
        "numbers": {"y": X[:, 0] ** 2},
    }[case] | {"loss": loss, "rng": 0}
    c, marginals = coreset(X, 100, **options), Sampler(X, 100, **options).inclusion_probabilities()
    assert len(c) == 100 and marginals.sum() == pytest.approx(100, rel=1e-9)
    assert_allclose(c.probabilities, marginals[c.indices], rtol=1e-9)
    assert_array_equal(coreset(X, 100, n_threads=1, **options).indices, c.indices)


def test_costs_are_unbiased():
    X, loss = blobs(), losses.KMeans(3)
    draws = [coreset(X, 100, loss=loss, method="tree", rng=seed) for seed in range(60)]
    assert is_unbiased(
        [loss.cost(X[:3], c.points, None, c.weights) for c in draws], loss.cost(X[:3], X)
    )


@pytest.mark.parametrize("count", [1, 5, 60])
@pytest.mark.parametrize("distance", [1e3, 1e30, 1e200])
def test_far_rows_that_the_sample_misses_or_barely_sees_are_kept_in_proportion(count, distance):
    X = blobs()
    X[:count] += distance
    for seed in range(5):
        c = coreset(X, 50, loss=losses.KMeans(7), rng=seed)
        far = c.indices < count
        assert 1 <= far.sum() <= 25
        assert c.weights[far].sum() == pytest.approx(count, rel=0.5)


def test_an_infinity_in_the_last_row_is_reported():
    X = blobs()
    X[-1, 2] = np.inf
    with pytest.raises(ValueError, match=f"row {N - 1}"):
        coreset(X, 100, loss=losses.KMeans(6), rng=0)


def test_rounding_in_order_keeps_each_mean_and_each_sum():
    values, ends = np.array([0.2, 3.5, 0, 1, 0.9, 0.4, 0.75, 2.25]), np.array([6, 6, 8])
    rounded = np.array([_core.round_in_order(values, ends, key) for key in range(4000)])
    assert np.all(np.add.reduceat(rounded, [0, 6], axis=1) == [6, 3])
    raised = (rounded - np.floor(values)).sum(axis=0)
    assert frequency_p_value(raised, values % 1, 4000) > LEVEL
    assert frequency_p_value(raised, np.roll(values % 1, 1), 4000) < 1e-9
    with pytest.raises(ValueError, match="not whole"):
        _core.round_in_order(values, np.array([5, 8]), 0)
