"""The tree method as a whole, and what the default shares with it: scores and thinning."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from cases import assert_valid, blobs
from datasets import RARE
from dppcoreset import Sampler, coreset, evaluate, losses, methods
from laws import LEVEL, frequency_p_value, is_unbiased

pytestmark = pytest.mark.native


def test_marginals_above_one_are_capped():
    scores = np.sqrt([100, 1, 1, 1])
    sampler = Sampler(scores, 2, y=np.zeros(4), loss=losses.LeastSquares(fit_intercept=False))
    assert_allclose(sampler.inclusion_probabilities(), [1, 1 / 3, 1 / 3, 1 / 3])


@pytest.mark.parametrize("order", ["shuffled", "sorted", "periodic"])
def test_reported_marginals_are_the_frequencies_after_thinning(order):
    X = blobs(3000, 2)
    if order != "shuffled":
        X = X[np.argsort(X[:, 0])]
    if order == "periodic":
        X = X.reshape(6, -1, 2).transpose(1, 0, 2).reshape(-1, 2)
    X[77] = 40
    loss, draws = losses.OneMeans(), 2500
    sampler = Sampler(X, 4, loss=loss, method="tree", rng=0)
    coresets = [sampler.draw() for _ in range(draws)]
    counts = np.bincount(np.concatenate([c.indices for c in coresets]), minlength=len(X))
    marginals = sampler.inclusion_probabilities()
    assert frequency_p_value(counts, marginals, draws) > LEVEL
    for groups in (
        np.arange(3000) % 6,
        np.arange(3000) // 100,
        np.argsort(np.argsort(marginals)) // 300,
    ):
        expected = draws * np.bincount(groups, marginals)
        assert np.all(np.abs(np.bincount(groups, counts) - expected) < 4.5 * np.sqrt(expected))
    assert frequency_p_value(counts, np.full(len(X), 4 / len(X)), draws) < LEVEL
    costs = [loss.cost([1, 1], c.points, None, c.weights) for c in coresets]
    assert is_unbiased(costs, loss.cost([1, 1], X))
    assert not is_unbiased(costs, 1.03 * loss.cost([1, 1], X))


@pytest.mark.parametrize("weighted", [False, True])
def test_the_whole_pipeline_is_unbiased_with_less_variance_than_its_matched_sampler(weighted):
    X, loss = blobs(40_000), losses.KMeans(4)
    w = np.random.default_rng(0).exponential(size=len(X)) if weighted else None
    costs = {}
    for method in ("tree", methods.Matched("tree")):
        samplers = [
            Sampler(X, 60, loss=loss, method=method, sample_weight=w, rng=s) for s in range(8)
        ]
        coresets = [sampler.draw() for sampler in samplers for _ in range(15)]
        costs[method] = [loss.cost(X[:4], c.points, None, c.weights) for c in coresets]
        assert is_unbiased(costs[method], loss.cost(X[:4], X, None, w))
    assert np.var(costs["tree"]) < np.var(costs[methods.Matched("tree")]) / 3


@pytest.mark.parametrize(("make", "k", "m", "told"), RARE.values(), ids=RARE)
def test_rare_things_are_kept(make, k, m, told):
    X, loss = make(), losses.KMeans(k)
    c = coreset(X, m, loss=loss if told else None, rng=0)
    centres = loss.fit(c.points, None, c.weights)
    assert_allclose(loss.cost(centres, c.points, None, c.weights), loss.cost(centres, X), 0.1)


@pytest.mark.parametrize("loss", [None, losses.KMeans(5), losses.OneMeans(), losses.LowRank(1)])
@pytest.mark.parametrize("copies", [10, 20_000])
@pytest.mark.parametrize("places", [np.zeros((3, 2)), np.ones((3, 2)), blobs(3, 2)])
def test_zero_cost_is_no_obstacle(loss, copies, places):
    X = np.repeat(places, copies, axis=0)
    c = coreset(X, 24, loss=loss, rng=0)
    assert_valid(c, X, 24)
    assert_allclose(c.weights.sum(), len(X), rtol=0.3)


def test_a_regression_that_fits_exactly():
    X = blobs(5000)
    c = coreset(X, 50, y=X @ [1, 2, 3] + 4, loss=losses.LeastSquares(), rng=0)
    assert_valid(c, X, 50)
    assert_allclose(losses.LeastSquares().fit(c.points, c.targets, c.weights), [4, 1, 2, 3])


@pytest.mark.parametrize("m", [1, 2, 5000, 29_999])
def test_any_size(m):
    X = np.random.default_rng(0).standard_t(2, (30_000, 2))
    sampler = Sampler(X, m, method="tree", rng=0)
    assert_valid(sampler.draw(), X, m)
    assert_allclose(sampler.inclusion_probabilities().sum(), m)


@pytest.mark.parametrize("loss", [None, losses.Logistic()])
@pytest.mark.parametrize("labels", [[0, 1, 2], [0.0, 1.0, 2.0], ["x", "y", "rare"]])
def test_rare_classes_are_kept(loss, labels):
    X = blobs(50_000)
    codes = (X[:, 0] > 0).astype(int)
    codes[[5, 49_000]] = 2
    for seed in range(3):
        c = coreset(X, 30, y=np.array(labels)[codes], loss=loss, rng=seed)
        assert set(c.targets.tolist()) == set(labels) and len(c) == 30


def test_with_y_and_no_loss_a_regression_is_served():
    X = blobs(40_000) * [1, 1000, 0.001]
    y = X @ [1, 0.001, 1000] + np.random.default_rng(1).standard_normal(len(X))

    def error(method):
        return np.mean(
            [evaluate(coreset(X, 300, y=y, method=method, rng=s), X, y).epsilon for s in range(60)]
        )

    assert max(2 * error("tree"), 3.5 * error("balanced")) < error("uniform")


@pytest.mark.parametrize("gap", [1e3, 1e9, 1e30])
def test_rows_beyond_single_precision_are_still_spread(gap):
    """A quarter of the rows lie far off in one column, as a fill value would put them."""
    X, loss = np.random.default_rng(0).standard_normal((40_000, 2)), losses.KMeans(4)
    X[30_000:, 0] += gap
    theta = np.array([[8, 0], [gap + 8, 0]])

    def error(method):
        draws = [coreset(X, 200, loss=loss, method=method, rng=seed) for seed in range(20)]
        return np.std([loss.cost(theta, c.points, None, c.weights) for c in draws])

    assert max(error("tree"), error("balanced")) < error("sensitivity") / 3


def test_further_draws_without_thinning_are_independent():
    sampler = Sampler(blobs(200), 5, loss=losses.KMeans(2), method="tree", rng=0)
    marginals, draws = sampler.inclusion_probabilities(), 3000
    samples = [sampler.draw().indices for _ in range(draws)]
    counts = np.bincount(np.concatenate(samples), minlength=200)
    assert frequency_p_value(counts, marginals, draws) > LEVEL
    shared = [len(np.intersect1d(a, b)) for a, b in zip(samples[::2], samples[1::2], strict=True)]
    assert is_unbiased(shared, marginals @ marginals)
