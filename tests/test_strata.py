"""Every group is represented, with exact marginals."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from cases import DPP_METHODS, METHODS, assert_valid, blobs
from dppcoreset import Sampler, coreset, losses
from laws import LEVEL, frequency_p_value, is_unbiased

pytestmark = pytest.mark.native

X = blobs(400, 2)
GROUPS = np.random.default_rng(0).permutation(np.repeat(list("abcd"), [330, 60, 8, 2]))


@pytest.mark.parametrize("method", METHODS)
def test_groups_get_their_minimum_and_exact_marginals(method):
    sampler = Sampler(X, 20, method=method, strata=GROUPS, min_per_stratum=3, rng=0)
    marginals = sampler.inclusion_probabilities()
    assert_allclose([marginals[g == GROUPS].sum() for g in "cd"], [3, 2])
    assert_allclose(marginals.sum(), 20)
    coresets = [sampler.draw() for _ in range(200)]
    for c in coresets:
        assert_valid(c, X, 20 if method in DPP_METHODS else None)
        assert set(GROUPS[c.indices]) == set("abcd")
        assert_allclose(c.probabilities, marginals[c.indices])
    assert is_unbiased([c.weights @ c.points for c in coresets], X.sum(axis=0))
    if method in DPP_METHODS:
        counts = np.bincount(np.concatenate([c.indices for c in coresets]), minlength=400)
        assert frequency_p_value(counts, marginals, 200) > LEVEL


def test_strata_with_weights_and_classes():
    w, y = (GROUPS != "c") * (1 + np.arange(400) % 3), X[:, 0] > 0
    c = coreset(X, 30, y=y, loss=losses.Logistic(), strata=GROUPS, sample_weight=w, rng=0)
    assert_valid(c, X, 30)
    assert set(GROUPS[c.indices]) == set("abd")


@pytest.mark.parametrize(
    "labels",
    [
        np.array([0.0, -0.0, 1.0, 2.0]),
        np.array(["2020-01-01", "2020-01-01", "2021-05-01", "1999-01-01"], "datetime64[D]"),
        np.array([1, 1.0, "one", (1, 2)], object),
        np.array(["a long label " * 3, "a long label " * 3, "b", "c"], "T"),
    ],
)
def test_labels_of_any_type(labels):
    kinds = np.repeat(range(4), [199, 199, 1, 1])
    c = coreset(X, 3, strata=labels[kinds], rng=0)
    assert c.indices[1:].tolist() == [398, 399]


def test_bad_strata_are_named():
    with pytest.raises(ValueError, match="Raise m to 17"):
        coreset(X, 10, strata=GROUPS, min_per_stratum=5)
    with pytest.raises(ValueError, match=r"strata has a missing value .* row 399"):
        coreset(X, 10, strata=[*GROUPS[1:], None])
    with pytest.raises(ValueError, match="strata has 399 rows"):
        coreset(X, 10, strata=GROUPS[1:])


def test_small_strata_share_a_geometry_but_keep_their_own_laws():
    """One stratum has its own geometry. Of the rest, one is thinned and some are drawn whole."""
    rows, sizes = blobs(6000, 5), [3000, 2500, 1, 1, 2, *[62] * 8]
    groups = np.random.default_rng(0).permutation(np.arange(len(sizes)).repeat(sizes))
    rows[groups == 0] *= 6
    loss = losses.OneMeans()
    sampler = Sampler(rows, 70, loss=loss, strata=groups, min_per_stratum=2, rng=0)
    marginals, draws = sampler.inclusion_probabilities(), 1500
    quotas = np.bincount(groups, marginals)
    assert quotas[0] >= 32 and 128 * quotas[1] < sizes[1]
    coresets = [sampler.draw() for _ in range(draws)]
    for c in coresets:
        assert_allclose(np.bincount(groups[c.indices]), quotas)
        assert_allclose(c.probabilities, marginals[c.indices])
    counts = np.bincount(np.concatenate([c.indices for c in coresets]), minlength=len(rows))
    assert frequency_p_value(counts, marginals, draws) > LEVEL
    assert frequency_p_value(counts, (quotas / sizes)[groups], draws) < LEVEL
    costs = [loss.cost(rows[0], c.points, None, c.weights) for c in coresets]
    assert is_unbiased(costs, loss.cost(rows[0], rows))
