"""What every loss must do with every method."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from cases import DPP_METHODS, LOSSES, METHODS, USER_METHOD, assert_same, assert_valid, blobs
from dppcoreset import Sampler, coreset, evaluate, losses, methods
from laws import is_unbiased

pytestmark = pytest.mark.native

X = blobs(601)
WEIGHTS = np.random.default_rng(0).integers(0, 4, len(X))
every_loss = pytest.mark.parametrize(("loss", "make_y"), LOSSES.values(), ids=LOSSES)
every_method = pytest.mark.parametrize(
    "method", [*METHODS, methods.Matched("polynomial"), USER_METHOD], ids=str
)


@every_loss
@every_method
def test_unbiased_for_the_weighted_loss(loss, make_y, method):
    y = make_y(X)
    theta = loss.fit(X[::7], None if y is None else y[::7])
    sampler = Sampler(X, 40, y=y, loss=loss, method=method, sample_weight=WEIGHTS, rng=0)
    marginals = sampler.inclusion_probabilities()
    assert_allclose(marginals.sum(), 40)
    assert np.array_equal(marginals > 0, WEIGHTS > 0)

    estimates = []
    for _ in range(80):
        c = sampler.draw()
        assert_valid(c, X, 40 if method in DPP_METHODS else None)
        assert_allclose(c.probabilities, marginals[c.indices], rtol=1e-10)
        counts = c.weights * c.probabilities / WEIGHTS[c.indices]
        assert_allclose([*counts, counts.sum()], [*counts.round(), 40])
        assert y is None or np.array_equal(c.targets, y[c.indices])
        spread = np.bincount(c.indices, c.weights, len(X))
        estimates.append([loss.cost(theta, X, y, spread), c.weights.sum()])
    assert is_unbiased(estimates, [loss.cost(theta, X, y, WEIGHTS), WEIGHTS.sum()])


@every_loss
def test_whole_weights_act_as_repeated_rows(loss, make_y):
    y = make_y(X)
    repeated = X.repeat(WEIGHTS, axis=0), None if y is None else y.repeat(WEIGHTS, axis=0)
    theta = loss.fit(X, y, WEIGHTS)
    assert_allclose(loss.cost(theta, X, y, WEIGHTS), loss.cost(theta, *repeated))
    assert_allclose(loss.cost(theta, *repeated), loss.cost(loss.fit(*repeated), *repeated), 0.03)
    scores = loss.scores(X, y, WEIGHTS)
    assert np.array_equal(scores > 0, WEIGHTS > 0) and np.isfinite(scores).all()


@every_loss
def test_the_default_method_beats_uniform_sampling(loss, make_y):
    rows = blobs(4000)
    y = make_y(rows)

    def error(method):
        coresets = (coreset(rows, 200, y=y, loss=loss, method=method, rng=s) for s in range(3))
        return np.mean([evaluate(c, rows, y, rng=0).epsilon for c in coresets])

    assert error("balanced") < error("uniform") / 2


@every_loss
@pytest.mark.parametrize("weights", ["voronoi", "calibrated"])
def test_other_weights_are_positive_and_total_n(loss, make_y, weights):
    c = coreset(X, 150, y=make_y(X), loss=loss, weights=weights, sample_weight=WEIGHTS, rng=0)
    assert_valid(c, X, 150)
    assert_allclose(c.weights.sum(), WEIGHTS.sum())


@every_loss
@every_method
def test_a_missing_value_is_found_and_no_array_is_changed(loss, make_y, method):
    rows, y, w = X.copy(), make_y(X), WEIGHTS + 1.0
    before = [np.copy(array) for array in (rows, y, w)]
    coreset(rows, 10, y=y, loss=loss, method=method, sample_weight=w, rng=0)
    assert all(np.array_equal(a, b) for a, b in zip((rows, y, w), before, strict=True))
    # A user's own loss may be defined on missing values.
    rows[-1, 1] = np.inf if isinstance(loss, losses.ArrayLoss) else np.nan
    with pytest.raises(ValueError, match=r"X, column 1, has (a missing value|inf).* row 600"):
        coreset(rows, 10, y=y, loss=loss, method=method)


@every_method
class TestEveryMethod:
    def test_edge_sizes(self, method):
        few = X[:13]
        for m in (1, 12):
            assert_valid(
                coreset(few, m, method=method, rng=0), few, m if method in DPP_METHODS else None
            )
        for rows, m in [(few, 13), (few, 14), (few, 10**30), (few[:1], 1)]:
            c = coreset(rows, m, method=method)
            assert_valid(c, rows, len(rows))
            assert np.all(c.weights == 1) and np.all(c.probabilities == 1)
        c = coreset(few[:4], 3, method=method, sample_weight=[2, 0, 0.5, 7], weights="voronoi")
        assert c.indices.tolist() == [0, 2, 3] and c.weights.tolist() == [2, 0.5, 7]
        with pytest.raises(ValueError, match="m must be at least 1"):
            coreset(few, 0, method=method)

    def test_one_seed_gives_one_result_on_any_threads(self, method):
        rows = blobs(150_001)
        one, *others = (coreset(rows, 30, method=method, rng=5, n_threads=t) for t in (1, 2, 7))
        for other in others:
            assert_same(one, other)

    def test_seeds_and_global_state(self, method):
        before = np.random.get_bit_generator().state
        generator = np.random.default_rng(5)
        first, second = (coreset(X, 30, method=method, rng=generator) for _ in range(2))
        assert_same(first, coreset(X, 30, method=method, rng=5))
        assert not np.array_equal(first.indices, second.indices)
        assert_valid(coreset(X, 30, method=method, rng=np.random.MT19937(0)), X)
        assert_valid(coreset(X, 30, method=method), X)
        np.testing.assert_equal(np.random.get_bit_generator().state, before)

    def test_very_unequal_weights(self, method):
        rows, w = np.array([1.0, 5, 100]), np.array([1e8, 1e8, 1e-8])
        sampler = Sampler(rows, 2, method=method, sample_weight=w, rng=0)
        marginals = sampler.inclusion_probabilities()
        # The light row is too light for any estimate to miss it, so its marginal is checked.
        assert marginals[2] > 0
        assert_allclose(marginals.sum(), 2)
        for c in (sampler.draw() for _ in range(20)):
            counts = c.weights * marginals[c.indices] / w[c.indices]
            assert_allclose([*counts, counts.sum()], [*counts.round(), 2])

    def test_a_light_row_that_carries_the_loss(self, method):
        rows, w = np.array([1.0, 5, 3, 300]), np.array([1e3, 1e3, 1e3, 30])
        sampler = Sampler(rows, 2, method=method, sample_weight=w, rng=0)
        estimates = [c.weights @ c.points**2 for c in (sampler.draw() for _ in range(2000))]
        assert is_unbiased(estimates, w @ rows**2)
        assert not is_unbiased(estimates, w[:3] @ rows[:3] ** 2)

    def test_a_coreset_of_a_coreset(self, method):
        def estimate(seed):
            outer = coreset(X, 100, method=method, rng=seed)
            inner = coreset(
                outer.points, 15, method=method, sample_weight=outer.weights, rng=1000 + seed
            )
            return inner.weights @ (inner.points**2).sum(axis=1)

        assert is_unbiased([estimate(seed) for seed in range(40)], (X**2).sum())

    def test_rows_far_from_the_origin(self, method):
        rows = np.round(X * 1024) / 1024  # so that the shift is exact
        near, far = (Sampler(x, 20, method=method, rng=0) for x in (rows, rows + 1e9))
        assert_allclose(far.inclusion_probabilities(), near.inclusion_probabilities(), rtol=1e-6)


@pytest.mark.parametrize(
    ("hook", "value", "message"),
    [
        ("probabilities", np.r_[np.ones(10), np.zeros(591)], "601 positive numbers"),
        ("probabilities", np.ones(601), "sum to m"),
        ("sample", [0.5], "integer positions"),
        ("sample", [601], "from 0 to 600"),
    ],
)
def test_a_users_method_is_checked(hook, value, message):
    wrong = type("Wrong", (type(USER_METHOD),), {hook: lambda *arguments: value})
    with pytest.raises(ValueError, match=message):
        coreset(X, 10, method=wrong())
