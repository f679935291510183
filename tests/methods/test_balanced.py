"""The balanced draw: its size, its marginals, and the variance of what it does not balance."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from cases import assert_same, assert_valid, blobs
from dppcoreset import Sampler, coreset, losses, reference
from dppcoreset._native import _core
from laws import LEVEL, frequency_p_value

pytestmark = pytest.mark.native


def indicators(sampler, draws):
    """A row for each draw, which marks the rows that it took."""
    marginals = sampler.inclusion_probabilities()
    taken = np.zeros((draws, len(marginals)), bool)
    for row in taken:
        c = sampler.draw()
        row[c.indices] = True
        assert len(c) == round(marginals.sum())
        assert np.allclose(c.probabilities, marginals[c.indices], 1e-12, 0)
    return taken


def p_value(sampler, draws, groups=None):
    """Of the rows' frequencies, or of those of groups if single rows are too rare to tell."""
    counts, marginals = indicators(sampler, draws).sum(axis=0), sampler.inclusion_probabilities()
    single = frequency_p_value(counts, marginals, draws)
    if groups is None:
        return single
    expected = draws * np.bincount(groups, marginals)
    gaps = np.abs(np.bincount(groups, counts) - expected) / np.sqrt(expected)
    return min(single, 2 * stats.norm.sf(gaps.max()) * len(gaps))


def uneven(n, m, **options):
    """A sampler with very unequal marginals, of which one is 1."""
    X = blobs(n, 2)
    X[7] = 300
    sampler = Sampler(X, m, loss=losses.OneMeans(), rng=0, n_threads=1, **options)
    assert sampler.inclusion_probabilities()[7] == 1
    return sampler


@pytest.mark.parametrize("stratified", [False, True])
@pytest.mark.parametrize(("n", "m"), [(40, 12), (4000, 6)], ids=["all_rows", "thinned"])
def test_frequencies_are_the_reported_marginals(n, m, stratified):
    sampler = uneven(n, m, strata=np.arange(n) % 5 == 0 if stratified else None)
    tenths = sampler.inclusion_probabilities().argsort().argsort() * 10 // n
    assert p_value(sampler, 800, tenths) > LEVEL


def test_frequencies_are_wrong_if_balance_overrules_chance(monkeypatch):
    """The best of a few draws is better balanced, and has other marginals."""
    sample = _core.sample_balanced

    def best_of_three(points, masses, *others):
        draws = [sample(points, masses, *others[:-1], others[-1] // part) for part in (1, 2, 3)]
        return min(draws, key=lambda draw: abs((1 / masses)[draw[0]].sum() - len(masses)))

    monkeypatch.setattr(_core, "sample_balanced", best_of_three)
    assert p_value(uneven(40, 12), 800) < LEVEL


def test_the_reference_has_its_marginals():
    X, rng, draws = blobs(20, 2), np.random.default_rng(0), 800
    marginals = reference.capped_marginals(np.append(rng.exponential(size=19), 50), 6)
    samples = [reference.sample_balanced(marginals, X, X.__getitem__, rng) for _ in range(draws)]
    assert {len(set(rows)) for rows in samples} == {6}
    counts = np.bincount(np.concatenate(samples), minlength=20)
    assert frequency_p_value(counts, marginals, draws) > LEVEL


@pytest.mark.parametrize("loss", [losses.OneMeans(), losses.KMeans(3)], ids=repr)
@pytest.mark.parametrize(("m", "weights"), [(8, "importance"), (12, "equal"), (24, "equal")])
def test_no_linear_statistic_has_much_more_variance_than_under_independence(loss, m, weights):
    sampler = Sampler(blobs(48, 2), m, loss=loss, weights=weights, rng=0, n_threads=1)
    marginals = sampler.inclusion_probabilities()
    free = marginals < 1
    z = (indicators(sampler, 600) - marginals)[:, free] / np.sqrt(marginals * (1 - marginals))[free]
    # The worst statistic is found on some draws and measured on others, or noise would inflate it.
    worst = np.linalg.eigh(z[:300].T @ z[:300])[1][:, -1]
    squares = (z[300:] @ worst) ** 2
    assert squares.mean() - stats.norm.isf(LEVEL) * stats.sem(squares) < 3.5


def test_a_quantity_unrelated_to_the_columns_varies_no_more_than_under_the_tree():
    X, noise = blobs(2000), np.random.default_rng(1).standard_normal((2000, 200))

    def variance(method):
        sampler = Sampler(X, 50, loss=losses.KMeans(4), method=method, rng=0, n_threads=1)
        totals = [c.weights @ noise[c.indices] for c in (sampler.draw() for _ in range(100))]
        return np.mean((totals - noise.sum(axis=0)) ** 2)

    assert variance("balanced") < 1.1 * variance("tree")


def test_one_seed_gives_one_result_on_any_threads():
    X = blobs(60_000)
    first, *others = (coreset(X, 1500, rng=0, n_threads=threads) for threads in (1, 2, 5))
    for other in others:
        assert_same(first, other)


@pytest.mark.parametrize("m", [1, 2, 3, 17, 1000, 100_000])
def test_any_size(m):
    X = blobs(max(3 * m // 2, 5000), 2)
    c = coreset(X, m, loss=losses.KMeans(3), rng=0)
    assert_valid(c, X, m)
    if m >= 1000:
        assert_allclose(c.weights.sum(), len(X), rtol=0.01)
