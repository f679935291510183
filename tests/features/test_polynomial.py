"""Polynomial marginals against high-precision arithmetic, and on dependent features."""

from decimal import Decimal, localcontext
from itertools import chain, combinations_with_replacement, count

import numpy as np
import pytest
from numpy.testing import assert_allclose

from cases import assert_valid
from datasets import cities, flights, hubble
from dppcoreset import Sampler, coreset, features, methods, reference
from dppcoreset.__main__ import _clusters
from dppcoreset._native import _core
from dppcoreset.features import _cubature, _vandermonde
from laws import LEVEL, frequency_p_value

pytestmark = pytest.mark.native


def exact_marginals(X, m, digits=150, counts=None):
    """Gram-Schmidt on the plain monomials, skipping those that vanish exactly.

    With `counts`, a row stands for that many copies, and its marginal is their sum.
    """
    with localcontext(prec=digits):  # Decimal is written in C, and quicker than mpmath.
        copies = np.ones(len(X)) if counts is None else counts
        roots = np.array([Decimal(int(c)).sqrt() for c in copies])
        columns = np.array([[Decimal(float(value)) for value in column] for column in X.T])
        degrees = (combinations_with_replacement(range(X.shape[1]), k) for k in count())
        basis = []
        for axes in chain.from_iterable(degrees):
            v = roots * columns[list(axes)].prod(axis=0)
            size = v @ v
            for q in basis:
                v = v - (q @ v) * q
            if v @ v > size.scaleb(-3 * digits // 2):
                basis.append(v / (v @ v).sqrt())
            if len(basis) == m:
                return np.square(basis).sum(axis=0).astype(float)


def marginals(X, m, **options):
    return Sampler(X, m, method="polynomial", rng=0, **options).inclusion_probabilities()


RNG = np.random.default_rng(0)
ANGLES = np.linspace(0, 2 * np.pi, 40, endpoint=False)
HARD = {
    "degree 80": (RNG.standard_normal((160, 1)), 81),
    "degree 11 in two columns": (RNG.standard_normal((160, 2)), 75),
    "beyond the pilot": (RNG.lognormal(0, 1.5, (1500, 2)), 21),
    "Cauchy": (RNG.standard_cauchy((200, 2)), 45),
    "lognormal, degree 13": (RNG.lognormal(0, 1.5, (140, 2)), 105),
    "Cauchy beyond the pilot": (RNG.standard_cauchy((1500, 2)), 28),
    "one far outlier": (np.vstack([RNG.standard_normal((99, 2)), [3e4, 1e4]]), 21),
    "Cauchy and a 0/1 column": (
        np.c_[RNG.standard_cauchy((150, 2)), RNG.integers(2, size=150)],
        60,
    ),
    "Cauchy line": (RNG.standard_cauchy((200, 1)), 40),
    "correlated": (RNG.standard_normal((120, 2)) @ [[1, 1], [0, 1e-3]], 50),
    "calendar years": (RNG.integers(1990, 2027, (100, 1)).astype(float), 8),
    "near 1e9": (1e9 + RNG.standard_normal((100, 2)), 15),
    "a constant column": (np.c_[RNG.random(60), np.full(60, 7.0), RNG.random(60)], 12),
    "a 0/1 column": (np.c_[RNG.integers(2, size=80), RNG.random(80)], 14),
    "part of a degree": (RNG.standard_normal((60, 4)), 9),
    "two Cauchy columns, degree 10": (RNG.standard_cauchy((400, 2)), 66),
    "a tight far cluster": (np.r_[RNG.normal(size=(120, 2)), RNG.normal(1e3, 1e-2, (60, 2))], 66),
    "far clusters": (RNG.normal(size=(200, 2)) + np.tile(RNG.normal(0, 1e3, (5, 2)), (40, 1)), 100),
    "counts, to past their number": (np.c_[RNG.integers(6, size=200), RNG.lognormal(size=200)], 70),
}


@pytest.mark.parametrize(("X", "m"), HARD.values(), ids=HARD)
def test_marginals_match_high_precision(X, m):
    assert_allclose(marginals(X, m), exact_marginals(X, m, 300), rtol=1e-6)
    c = coreset(X, m, method="polynomial", rng=0)
    assert_valid(c, X, m)
    assert_allclose(c.probabilities, marginals(X, m)[c.indices], rtol=1e-12)


def test_far_clusters_are_wrong_without_double_double(monkeypatch):
    X, m = HARD["far clusters"]
    right = marginals(X, m)
    monkeypatch.setattr(_vandermonde, "_UNSTEADY", np.inf)
    assert np.abs(marginals(X, m) / right - 1).max() > 1e-5


def test_clusters_at_a_high_degree_take_one_gram_matrix_in_double(monkeypatch):
    X, precisions, grams = _clusters(40_000, np.random.default_rng(0)), [], []
    qr, gram = _core.VandermondeQR, _core.Features.gram
    monkeypatch.setattr(_core, "VandermondeQR", lambda *a: precisions.append(a[3]) or qr(*a))
    monkeypatch.setattr(_core.Features, "gram", lambda f, *a: grams.append(f.rows) or gram(f, *a))
    plain = marginals(X, 290)
    assert not any(precisions) and grams.count(len(X)) == 1
    monkeypatch.setattr(_vandermonde._Pilot, "scout", lambda _: None)
    assert_allclose(plain, marginals(X, 290), rtol=1e-8)
    assert grams.count(len(X)) > 2
    monkeypatch.setattr(_vandermonde, "_UNSTEADY", 0)
    assert_allclose(plain, marginals(X, 290), rtol=1e-8)


@pytest.mark.parametrize(("data", "m"), [(cities, 100), (hubble, 50), (flights, 50)])
def test_weighted_real_rows_match_high_precision(data, m):
    rng = np.random.default_rng(0)
    X, counts = data()[rng.choice(len(data()), 200, replace=False)], rng.integers(1, 1000, 200)
    assert_allclose(marginals(X, m, sample_weight=counts), exact_marginals(X, m, 60, counts), 1e-8)


@pytest.fixture
def cubatures(monkeypatch):
    """Records whether each attempt at a cubature was kept, after checking its bounds."""
    kept = []

    def recorded(qr, x, weights, pilot, bounds):
        gram = _cubature.gram_by_cubature(qr, x, weights, pilot, bounds)
        kept.append(gram is not None)
        if gram is not None:
            norms = np.empty(x.rows)
            _cubature._basis(qr, x, weights).gram(False, norms)
            assert np.all((norms * (1 - 1e-14) <= bounds) & (bounds <= norms * (1 + 1e-5)))
        return gram

    monkeypatch.setattr(_vandermonde, "gram_by_cubature", recorded)
    return kept


def copies_of(points):
    """Many rows with few distinct ones, which the oracle can afford. Outer ones are rarer."""
    ranks = np.linalg.norm(points - np.median(points, axis=0), axis=1).argsort().argsort()
    counts = np.ceil(3000 * 3000.0 ** -((ranks / len(points)) ** 2)).astype(int)
    return counts, np.random.default_rng(0).permutation(np.repeat(np.arange(len(points)), counts))


TALL_RNG = np.random.default_rng(1)
APART = np.vstack([TALL_RNG.normal(centre, 1, (100, 2)) for centre in ([0, 0], [60, 0], [0, 60])])
TALL = {
    "one column": (TALL_RNG.standard_normal((300, 1)), 24, True),
    "normal": (TALL_RNG.standard_normal((300, 2)), 36, True),
    "correlated": (TALL_RNG.standard_normal((300, 2)) @ [[1, 1], [0, 1]] + 1e6, 33, True),
    "three columns": (TALL_RNG.random((300, 3)), 56, True),
    "lognormal": (TALL_RNG.lognormal(0, 1.5, (300, 2)), 36, True),
    "Cauchy": (TALL_RNG.standard_cauchy((300, 2)), 36, True),
    "clusters with a void between": (APART, 28, False),
}


@pytest.mark.parametrize(("points", "m", "kept"), TALL.values(), ids=TALL)
def test_marginals_of_many_rows_match_high_precision(points, m, kept, cubatures):
    counts, kinds = copies_of(points)
    ours = np.bincount(kinds, marginals(points[kinds], m))
    assert any(cubatures) == kept
    assert_allclose(ours, exact_marginals(points, m, 100, counts), rtol=1e-8)


def test_a_cubature_is_wrong_where_its_check_refuses_it(monkeypatch):
    X = APART[copies_of(APART)[1]]
    right = marginals(X, 28)
    monkeypatch.setattr(_cubature, "_TOLERANCE", 1e6)
    assert np.abs(marginals(X, 28) / right - 1).max() > 1e-6


def test_a_box_with_no_width_is_refused(cubatures):
    X = np.zeros(60_000)
    X[:100] = np.linspace(1, 2, 100)
    assert_allclose(marginals(X, 20).sum(), 20, rtol=1e-10)
    assert cubatures and not any(cubatures)


def test_lonely_rows_lie_in_the_emptiest_cells():
    X = np.c_[cities()[:20_000], np.ones(20_000)]
    bins = int((len(X) // 8) ** (1 / 3))
    cells = np.minimum((X - X.min(axis=0))[:, :2] * (bins / np.ptp(X[:, :2], axis=0)), bins - 1)
    _, cell, sizes = np.unique(cells.astype(int), axis=0, return_inverse=True, return_counts=True)
    for wanted in 0, 700, 30_000:
        expected = np.sort(np.argsort(sizes[cell], kind="stable")[:wanted])
        assert np.array_equal(_core.Stored((X,)).lonely_rows(wanted), expected)


def test_the_pilot_grows_to_hold_the_extremes_of_correlated_columns(monkeypatch):
    X = np.random.default_rng(0).standard_normal((100_000, 2))
    plain = marginals(X, 105)
    # This is the first step of mending an ill-conditioned basis, which is far slower.
    monkeypatch.delattr("dppcoreset._numerics.basis.scale_of_small_rows")
    assert_allclose(marginals(X @ [[1, 1], [0, 0.5]], 105), plain, rtol=1e-8)


def test_a_cubature_takes_weights_and_any_number_of_threads(cubatures):
    points = TALL["normal"][0]
    kinds = np.arange(60_001) % len(points)
    weights = np.random.default_rng(0).integers(1, 100, len(kinds))
    one, two = (marginals(points[kinds], 28, sample_weight=weights, n_threads=t) for t in (1, 2))
    assert cubatures == [True, True] and np.array_equal(one, two)
    exact = exact_marginals(points, 28, 50, np.bincount(kinds, weights))
    assert_allclose(np.bincount(kinds, one), exact, rtol=1e-10)


def test_chebyshev_sums_match_numpy():
    rng = np.random.default_rng(0)
    x, weights = rng.uniform(-1.1, 1.1, (101, 3)), rng.random(101)
    x[5] = 1e300
    inside = np.abs(x).max(axis=1) <= 1
    products = np.polynomial.chebyshev.chebvander3d(*x[inside].T, [4, 4, 4])
    products = weights[inside, None] * products[:, np.indices((5, 5, 5)).sum(axis=0).ravel() <= 4]
    series, values = rng.standard_normal(35), np.empty(101)
    sums = _core.Stored((x,)).chebyshev_sums(weights, 4, series, values)
    assert_allclose(sums, products.sum(axis=0), atol=1e-13)
    assert_allclose(values[inside], products @ series, atol=1e-13)
    assert np.isnan(values[~inside]).all()
    with pytest.raises(ValueError, match="one coefficient per product"):
        _core.Stored((x,)).chebyshev_sums(weights, 5, series, values)


def test_beyond_any_precision_the_marginals_are_still_those_sampled():
    X = np.vstack([RNG.standard_normal((30, 2)), [3e12, 1e12]])
    sampler = Sampler(X, 21, method="polynomial", rng=0)
    counts = np.bincount(np.concatenate([sampler.draw().indices for _ in range(2000)]))
    assert frequency_p_value(counts, sampler.inclusion_probabilities(), 2000) > LEVEL


def test_any_m_on_very_heavy_tails():
    X = np.random.default_rng(0).standard_cauchy((50_000, 2))
    assert_allclose(marginals(X, 150).sum(), 150)


def test_points_on_a_circle():
    X = np.c_[np.cos(ANGLES), np.sin(ANGLES)]
    # y² depends on x², so the sixth feature is x³.
    Q = np.linalg.qr(np.c_[np.ones(40), X, X[:, 0] ** 2, X.prod(axis=1), X[:, 0] ** 3])[0]
    assert_allclose(marginals(X, 6), (Q**2).sum(axis=1), rtol=1e-10)


def test_a_rounded_sum_of_heavy_tailed_columns_is_skipped():
    X = RNG.lognormal(size=(300, 2))
    assert_allclose(marginals(np.c_[X, X.sum(axis=1)], 105), marginals(X, 105), rtol=1e-6)


def test_a_monomial_that_only_one_ordinary_row_needs_is_kept():
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, 50_000)
    X = np.c_[np.cos(angles), np.sin(angles)]
    X[31_234] = 0.1, 0.2
    assert_allclose(marginals(X, 6)[31_234], 1, rtol=1e-8)


def test_a_complete_degree_is_affine_invariant():
    X = RNG.standard_normal((3000, 3))
    assert_allclose(marginals(X @ RNG.standard_normal((3, 3)) + 50, 35), marginals(X, 35), 1e-8)


def test_the_basis_is_orthonormal_and_nested():
    X = RNG.random((500, 2))
    U, Q = features.vandermonde_basis(X, 17), reference.vandermonde_basis(X, 17)
    assert_allclose(np.abs(U.T @ Q), np.eye(17), atol=1e-9)
    assert_allclose(U.T @ U, np.eye(17), atol=1e-12)


def test_many_columns_build_only_m_monomials():
    X = RNG.random((1300, 784), np.float32)
    U = features.vandermonde_basis(X, 1000)
    assert U.shape == (1300, 1000)
    assert_allclose((U**2).sum(), 1000)


@pytest.mark.parametrize("d", [2, 300])
def test_too_few_distinct_rows(d):
    X = np.repeat(RNG.random((7, d)), 300, axis=0)
    with pytest.raises(ValueError, match=r"m=8 exceeds the numerical rank \(7\).*method='tree'"):
        coreset(X, 8, method="polynomial")


def test_the_gaussian_dpp_tends_to_the_polynomial_one():
    """The flat limit holds at a complete degree, for any frequencies that span its monomials."""
    X = np.random.default_rng(3).uniform(-1, 1, (200, 2))

    def distance(m, tau):
        sampler = Sampler(X, m, method=methods.Gaussian(tau, 60), rng=0)
        return np.abs(sampler.inclusion_probabilities() - marginals(X, m)).sum() / m

    distances = [distance(6, tau) for tau in (1, 4, 16, 64)]
    assert np.all(np.diff(distances) < 0) and distances[-1] < 1e-3
    assert distance(5, 64) > 0.02
