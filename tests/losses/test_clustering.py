"""Clustering beside far rows, at extreme scales, and with small isolated clusters."""

from decimal import Decimal

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from cases import METHODS, assert_valid, blobs
from dppcoreset import Sampler, coreset, evaluate, losses
from dppcoreset._native import _core
from laws import LEVEL, frequency_p_value

pytestmark = pytest.mark.native

every_loss = pytest.mark.parametrize("make", [losses.KMeans, losses.KMedian])
FAR = [1e20, -1e100, 1e300, np.finfo(float).max]


def exact_squares(X, centres):
    """In 28 digits, with exponents that cannot overflow."""
    decimals = np.vectorize(Decimal, [object])
    return ((decimals(X)[:, None] - decimals(centres)) ** 2).sum(axis=2)


@every_loss
@pytest.mark.parametrize("far", FAR)
@pytest.mark.parametrize("copies", [2, 1000])
def test_far_rows_do_not_merge_the_others(make, far, copies):
    X = np.repeat([0, 10, far], [50, 50, copies])
    assert sorted(make(3).fit(X).ravel()) == sorted([0, 10, far])


@every_loss
@pytest.mark.parametrize("far", FAR)
def test_sensitivities_see_a_lone_row_beside_far_ones(make, far):
    X = np.repeat([0, 10, far], [500, 1, 2])
    assert_allclose(make(3).sensitivities(X)[500], 1)


@every_loss
def test_the_search_for_the_worst_error_sees_past_far_rows(make):
    X = np.repeat([0, 10, 1e20], [500, 500, 2]) + np.random.default_rng(0).normal(0, 0.1, 1002)
    report = evaluate(coreset(X, 100, loss=make(3), rng=0), X, rng=0)
    near = evaluate(coreset(X.clip(max=1e4), 100, loss=make(3), rng=0), X.clip(max=1e4), rng=0)
    assert near.epsilon / 4 < report.epsilon < 0.2 and report.excess_cost < 0.02


@pytest.mark.parametrize("seed", range(24))
def test_fits_costs_and_cells_match_an_oracle_under_extreme_rows(seed):
    rng = np.random.default_rng(seed)
    d, unit = rng.integers(1, 4), 10.0 ** rng.integers(-100, 1)
    labels = rng.permutation(np.arange(4).repeat([60, 40, rng.choice([2, 150]), 3]))
    X = (rng.standard_normal((len(labels), d)) + 1000 * labels[:, None]) * unit
    for label in (2, 3):
        X[labels == label] = rng.standard_normal(d) * 10.0 ** rng.integers(10, 300)
    w = rng.uniform(0.5, 2, len(X))

    centres = losses.KMeans(4).fit(X, None, w)
    cells = exact_squares(X, centres).argmin(axis=1)
    assert len(set(cells)) == len(set(zip(cells, labels, strict=True))) == 4
    for cell, centre in enumerate(centres):
        mean = np.average(X[cells == cell], 0, w[cells == cell])
        assert_allclose(centre, mean, rtol=1e-13, atol=1e-12 * unit)
    for theta in (centres, centres[:2]):
        roots = [float(square.sqrt()) for square in exact_squares(X, theta).min(axis=1)]
        assert_allclose(losses.KMedian(4).cost(theta, X, None, w), w @ roots, rtol=1e-12)

    c = coreset(X, 12, weights="voronoi", sample_weight=w, rng=seed)
    owners = exact_squares(c.points, c.points).argmin(axis=1)
    true = np.bincount(exact_squares(X, c.points).argmin(axis=1), w, 12)
    assert_allclose(np.bincount(owners, c.weights, 12), true)


@pytest.mark.parametrize("far", FAR)
def test_voronoi_weights_beside_far_rows(far):
    X = blobs(1000, 2)
    X[::50] = far
    c = coreset(X, 30, weights="voronoi", rng=0)
    true, near = (
        np.bincount(exact_squares(X, c.points).argmin(axis=1), None, 30),
        c.indices % 50 > 0,
    )
    assert np.array_equal(c.weights[near], true[near])
    assert_allclose(c.weights[~near].sum(), 20)


@pytest.mark.parametrize("loss", [None, losses.KMeans(3), losses.KMedian(3)])
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("weights", ["importance", "voronoi", "calibrated"])
@pytest.mark.parametrize("unit", [1e-320, 1e-310])
def test_subnormal_data_gives_a_valid_coreset(loss, method, weights, unit):
    X = blobs(2000) * unit
    c = coreset(X, 100, loss=loss, method=method, weights=weights, rng=0)
    assert_valid(c, X)
    assert_allclose(c.weights.sum(), 2000, rtol=0.3)


@every_loss
def test_subnormal_data_is_fitted(make):
    X = np.repeat([1e-320, 5e-320, 9e-320], 20)
    assert sorted(make(3).fit(X).ravel()) == [1e-320, 5e-320, 9e-320]
    assert losses.KMedian(1).cost([5e-320], X) == np.abs(X - 5e-320).sum()


def tight_clusters(k, most=12_000):
    rng = np.random.default_rng(k)
    labels = rng.permutation(np.arange(k).repeat(most // np.arange(1, k + 1) ** 2))
    return rng.normal(0, 10, (k, 3))[labels] + rng.normal(0, 0.01, (len(labels), 3)), labels


@every_loss
@pytest.mark.parametrize(("k", "m"), [(16, 64), (16, 16), (16, 20), (5, 8), (40, 100)])
def test_every_tight_cluster_is_kept(make, k, m):
    X, labels = tight_clusters(k)
    for seed in range(20):
        assert len(set(labels[coreset(X, m, loss=make(k), rng=seed).indices])) == k


@pytest.mark.parametrize("m", [64, 128, 400])
def test_reallocation_on_larger_data_starves_no_cluster(m):
    X, labels = tight_clusters(16, 40_000)
    for seed in range(20):
        assert len(set(labels[coreset(X, m, loss=losses.KMeans(16), rng=seed).indices])) == 16


def test_reallocation_lowers_the_error_on_skewed_data(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.lognormal(0, 2, (40_000, 2))
    reach = np.linalg.norm(X, axis=1)
    solutions = rng.choice(X, (50, 10), p=reach / reach.sum())
    costs = np.array([cdist(X, centres, "sqeuclidean").min(axis=1) for centres in solutions])
    costs /= costs.sum(axis=1, keepdims=True)

    def error():
        draws = (coreset(X, 300, loss=losses.KMeans(10), method="tree", rng=s) for s in range(60))
        return np.mean([np.square(costs[:, c.indices] @ c.weights - 1) for c in draws]) ** 0.5

    with_it = error()
    monkeypatch.setattr("dppcoreset.losses._cluster_profile.FEWEST_ROWS", len(X))
    assert with_it < 0.9 * error()


@pytest.mark.parametrize("costs", [_core.TrialCosts, _core.RoughTrialCosts])
def test_trials_may_differ_in_their_number_of_centres(costs):
    rng = np.random.default_rng(0)
    X, pool = rng.normal(size=(50, 3)), rng.normal(size=(40, 3))
    sizes = np.repeat([1, 9, 2, 5], 7)
    trials = np.array([np.pad(rng.choice(40, size), (0, 9 - size), "edge") for size in sizes])
    wanted = cdist(X, pool, "sqeuclidean")[:, trials].min(axis=2)
    assert_allclose(costs(_core.Stored((X,)), pool, trials, 2).matrix(), wanted, rtol=1e-5)


def test_keeping_every_cluster_leaves_the_marginals_exact():
    X, _ = tight_clusters(6, 200)
    sampler, draws = Sampler(X, 9, loss=losses.KMeans(6), rng=0), 2000
    counts = np.bincount(np.concatenate([sampler.draw().indices for _ in range(draws)]))
    assert frequency_p_value(counts, sampler.inclusion_probabilities(), draws) > LEVEL
