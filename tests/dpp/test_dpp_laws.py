"""Every sampler against enumerated determinants."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg

from dppcoreset import Sampler, dpp, features, methods, reference
from laws import (
    LEVEL,
    correlated_rows,
    determinant_law,
    marginals_of,
    projection_law,
    subset_p_value,
    variance_of,
)

pytestmark = pytest.mark.native

BASIS = correlated_rows(6, 3)
ORTHONORMAL = np.linalg.qr(BASIS)[0]
PSI = correlated_rows(6, 5, seed=1)
KERNEL = PSI @ PSI.T
MARGINALS = np.array([0.9, 0.15, 0.6, 0.35, 0.3, 0.7])
TREE = dpp.TreeDPP(MARGINALS, BASIS)

LAWS = {
    "projection": (lambda: dpp.ProjectionDPP(BASIS), projection_law(BASIS)),
    "fixed kernel": (lambda: dpp.FixedSizeDPP(3, kernel=KERNEL), determinant_law(KERNEL, [3])),
    "fixed features": (lambda: dpp.FixedSizeDPP(3, features=PSI), determinant_law(KERNEL, [3])),
    "wide features": (
        lambda: dpp.FixedSizeDPP(3, features=np.c_[PSI, PSI]),
        determinant_law(KERNEL, [3]),
    ),
    "ensemble kernel": (lambda: dpp.LEnsemble(kernel=KERNEL), determinant_law(KERNEL, range(7))),
    "ensemble features": (lambda: dpp.LEnsemble(features=PSI), determinant_law(KERNEL, range(7))),
    "tree": (lambda: TREE, projection_law(TREE.basis())),
}


@pytest.mark.parametrize(("make", "law"), LAWS.values(), ids=LAWS)
class TestEveryDPP:
    def test_subset_counts(self, make, law):
        assert subset_p_value(make().sample, law) > LEVEL

    def test_marginals(self, make, law):
        assert_allclose(make().inclusion_probabilities(), marginals_of(law, 6), rtol=1e-10)

    def test_log_prob(self, make, law):
        process = make()
        found = [np.exp(process.log_prob(subset[::-1])) for subset in law]
        assert_allclose(found, list(law.values()), atol=1e-12)
        assert process.log_prob([0, 0, 1]) == process.log_prob(range(6)) == -np.inf
        with pytest.raises(ValueError, match="between 0 and 5"):
            process.log_prob([0, 1, 6])


@pytest.mark.parametrize("algorithm", ["chain", "reject"])
@pytest.mark.parametrize("basis", [BASIS, ORTHONORMAL, BASIS @ np.vander([1, 1.001, 1.002])])
def test_both_algorithms_on_any_basis(algorithm, basis):
    process = dpp.ProjectionDPP(basis)
    assert subset_p_value(lambda rng: process.sample(rng, algorithm), projection_law(BASIS)) > LEVEL


@pytest.mark.parametrize("copies", [300, 40_000])
def test_loose_bounds_keep_the_law(copies):
    """Copies of three rows: many leave the bounds loose, and fewer have some of them tightened."""
    rows = np.array([[1, 1], [1, 1.6], [3, 2.5], [90, 100]])
    kinds = np.append(np.arange(3 * copies) % 3, 3)
    process = dpp.ProjectionDPP(rows[kinds])
    law = projection_law(rows * np.sqrt(np.bincount(kinds))[:, None])
    assert subset_p_value(lambda rng: np.sort(kinds[process.sample(rng)]), law) > LEVEL


@pytest.mark.parametrize("batched", [False, True])
def test_a_basis_that_is_halved_twice_keeps_the_law(batched):
    """100 of 102 rows. The two left out follow the DPP of the complement, of six kinds of row."""
    rows, kinds = correlated_rows(6, 2), np.arange(102) % 6
    process = dpp.ProjectionDPP(linalg.null_space(rows[kinds].T) @ correlated_rows(100, 100))
    batch = iter(process.sample(0, "reject", size=800 * batched))

    def left_out(rng):
        return np.sort(np.delete(kinds, next(batch) if batched else process.sample(rng, "reject")))

    assert subset_p_value(left_out, projection_law(rows), 800) > LEVEL


def test_the_test_rejects_wrong_samplers():
    law = projection_law(BASIS)
    shares = marginals_of(law, 6) / 3
    same_marginals = dpp.TreeDPP(marginals_of(law, 6))
    for wrong in (
        lambda rng: np.sort(rng.choice(6, 3, replace=False)),
        lambda rng: np.sort(rng.choice(6, 3, replace=False, p=shares)),
        same_marginals.sample,
        dpp.ProjectionDPP(BASIS + 0.1 * correlated_rows(6, 3, seed=5)).sample,
    ):
        assert subset_p_value(wrong, law) < 1e-9


def test_reference_samplers():
    for sample in (reference.sample_chain, reference.sample_reject):
        assert (
            subset_p_value(lambda rng, f=sample: f(ORTHONORMAL, rng), projection_law(BASIS)) > LEVEL
        )
    law = determinant_law(KERNEL, [3])
    assert subset_p_value(lambda rng: reference.sample_fixed_size(PSI, 3, rng)[0], law) > LEVEL
    rows, marginals = reference.sample_fixed_size(PSI, 3, 0)
    assert_allclose(marginals, marginals_of(law, 6)[rows])
    line = np.arange(6.0)[:, None]
    law = projection_law(dpp.TreeDPP([0.5] * 6, line).basis())
    assert (
        subset_p_value(lambda rng: reference.sample_tree(np.full(6, 0.5), line, rng), law) > LEVEL
    )


@pytest.mark.parametrize("weights", [np.ones(6), np.array([1, 4, 0.5, 2, 1, 9])])
def test_the_papers_algorithms_follow_their_kernels(weights):
    X, roots = BASIS[:, :2], np.sqrt(weights)[:, None]
    # One seed gives the same frequencies here as in the sampler, and the kernel ignores a shift.
    psi = features.random_fourier(X, 20, 1.5, rng=7) * roots
    for method, law in [
        (methods.Gaussian(1.5, 20), determinant_law(psi @ psi.T, [3])),
        ("polynomial", projection_law(np.c_[np.ones(6), X] * roots)),
    ]:
        sampler = Sampler(X, 3, method=method, sample_weight=weights, rng=7)
        assert_allclose(sampler.inclusion_probabilities(), marginals_of(law, 6), rtol=1e-9)
        assert subset_p_value(lambda rng, s=sampler: s.draw(rng).indices, law) > LEVEL


@pytest.mark.parametrize("seed", range(12))
def test_random_trees_are_projection_dpps(seed):
    rng = np.random.default_rng(seed)
    n, m = 8, rng.integers(1, 7)
    scores = rng.exponential(size=n) ** 2 * (np.arange(n) != seed)
    marginals = reference.capped_marginals(scores, m)
    tree = dpp.TreeDPP(marginals, rng.standard_normal((n, 2)) if seed % 3 else None)
    U = tree.basis()
    assert_allclose(U.T @ U, np.eye(m), atol=1e-12)
    assert_allclose((U**2).sum(axis=1), marginals, atol=1e-12)
    law = projection_law(U)
    assert_allclose([np.exp(tree.log_prob(s)) for s in law], list(law.values()), atol=1e-12)
    assert max(law.values()) > 0.99 or subset_p_value(tree.sample, law, 2000) > LEVEL


@pytest.mark.parametrize("name", ["projection", "tree"])
def test_variance_is_exact_and_below_that_of_independent_draws(name):
    process, law = LAWS[name][0](), LAWS[name][1]
    marginals = process.inclusion_probabilities()
    for values in np.random.default_rng(0).standard_normal((20, 6)):
        assert_allclose(process.variance(values), variance_of(law, values / marginals), rtol=1e-9)
        assert process.variance(values) <= (values**2 / marginals).sum() - values.sum() ** 2 / 3


def test_a_large_tree_agrees_with_its_basis():
    rng = np.random.default_rng(0)
    X = rng.standard_t(3, (20_000, 3))
    marginals = reference.capped_marginals(1 + (X**2).sum(axis=1), 60)
    tree, values = dpp.TreeDPP(marginals, X), np.abs(X[:, 0])
    projection = dpp.ProjectionDPP(tree.basis())
    assert_allclose(projection.inclusion_probabilities(), marginals, rtol=1e-9)
    assert_allclose(tree.variance(values), projection.variance(values), rtol=1e-8)
    assert_allclose(tree.log_prob(tree.sample(0)), projection.log_prob(tree.sample(0)), rtol=1e-8)
    assert tree.variance(values) < dpp.TreeDPP(marginals).variance(values) / 2


@pytest.mark.parametrize("scales", [[1e-60, 1, 1e60], [1e-200, 1e-200, 1e200]])
def test_columns_of_any_size_keep_probabilities_and_variances(scales):
    process, law = dpp.ProjectionDPP(BASIS * scales), projection_law(BASIS)
    assert_allclose([np.exp(process.log_prob(s)) for s in law], list(law.values()), rtol=1e-9)
    values = np.arange(6.0)
    assert_allclose(process.variance(values), variance_of(law, values / marginals_of(law, 6)))


@pytest.mark.parametrize("height", [1e-2, 1e-5, 1e-9])
def test_log_prob_of_nearly_dependent_rows(height):
    rows = np.array([[1, 0], [1, height], [0, 1], [2, 0]])
    process = dpp.ProjectionDPP(rows)
    expected = 2 * np.log(height) - np.linalg.slogdet(rows.T @ rows)[1]
    assert_allclose(process.log_prob([0, 1]), expected, rtol=1e-7)
    assert process.log_prob([0, 3]) == -np.inf


def test_marginals_of_many_rows_with_many_features():
    psi = correlated_rows(2000, 40) * np.geomspace(0.1, 0.001, 40)
    expected = np.einsum("ij,ji->i", psi, np.linalg.solve(np.eye(40) + psi.T @ psi, psi.T))
    assert_allclose(dpp.LEnsemble(features=psi).inclusion_probabilities(), expected, rtol=1e-9)
