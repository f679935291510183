"""The walk against the exact law, and the greedy searches on points against naive ones."""

import pickle
from functools import partial
from itertools import combinations, permutations

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import entropy
from sklearn.metrics.pairwise import rbf_kernel

from dppcoreset import features, select
from dppcoreset.dpp import FixedSizeDPP, KernelDPP, _walk, greedy
from laws import LEVEL, determinant_law, frequency_p_value, subset_p_value

rng = np.random.default_rng(0)
X, FEW = rng.standard_t(5, (300, 4)), np.array([0, 0.3, 0.6, 1, 1.5, 2.2, 3])[:, None]


def gaussian(A, B):
    return np.exp(-cdist(A, B, "sqeuclidean") / 8)


@pytest.mark.parametrize("steps", [None, 0])
def test_the_law_is_the_determinants_unless_the_walk_is_cut_short(steps, monkeypatch):
    quality = np.array([1, 2, 1, 3, 1, 1, 0.5])
    law = determinant_law(gaussian(FEW, FEW) * np.outer(quality, quality), [3])
    if steps is not None:
        monkeypatch.setattr(_walk, "_steps", lambda m: steps)
    p_value = subset_p_value(KernelDPP(3, FEW, tau=2, quality=quality).sample, law, 3000)
    assert (p_value > LEVEL) == (steps is None)


def test_frequencies_are_the_exact_marginals():
    marginals = FixedSizeDPP(8, kernel=gaussian(X, X)).inclusion_probabilities()
    counts = np.bincount(KernelDPP(8, X, tau=2).sample(0, size=1200).ravel(), minlength=300)
    assert frequency_p_value(counts, marginals, 1200) > LEVEL
    assert frequency_p_value(counts, np.full(300, 8 / 300), 1200) < LEVEL


def test_a_function_gives_what_the_gaussian_does():
    own = pickle.loads(pickle.dumps(KernelDPP(5, X, kernel=gaussian)))
    assert np.array_equal(own.sample(0), KernelDPP(5, X, tau=2).sample(0))


def test_steep_qualities_and_copies_do_not_stall_it():
    quality = np.tile(10.0 ** np.linspace(0, -3000, 300).clip(-150), 2)
    rows = KernelDPP(6, np.vstack([X, X]), tau=2, quality=quality).sample(0)
    assert sorted(rows % 300) == list(range(6))


def test_an_m_beyond_the_rank_is_refused():
    with pytest.raises(ValueError, match="numerical rank: after 7 rows"):
        KernelDPP(8, np.tile(FEW, (10_000, 1)), tau=0.3).sample(0)


@pytest.mark.parametrize("options", [{"tau": 2}, {"kernel": gaussian}], ids=["tau", "function"])
def test_greedy_on_points_is_pivoted_cholesky(options):
    quality = np.exp(X[:, 0] / 3)
    left, wanted = gaussian(X, X) * np.outer(quality, quality), []
    for _ in range(40):
        wanted.append(i := left.diagonal().argmax())
        left = left - np.outer(left[i], left[i]) / left[i, i]
    assert greedy(40, points=X, quality=quality, **options).tolist() == wanted


@pytest.mark.parametrize("given", [[], [5, 9]])
def test_farthest_is_greedy_k_centre(given):
    wanted = list(given) or [np.linalg.norm(X - X.mean(axis=0), axis=1).argmax()]
    while len(wanted) < 50 + len(given):
        wanted.append(cdist(X, X[wanted]).min(axis=1).argmax())
    assert select(X, 50, objective="farthest", given=given).tolist() == wanted[len(given) :]
    assert sorted(select([0, 0, 1], 3, objective="farthest")) == [0, 1, 2]


@pytest.mark.parametrize("seed", range(4))
def test_the_two_bounds_behind_the_number_of_steps(seed):
    """The first rows are within a factor m! of the m-DPP, and a step shrinks the divergence."""
    rng, n, m = np.random.default_rng(seed), 7, 3
    root = rng.standard_normal((n, 4)) * rng.lognormal(0, seed / 2, (n, 1))
    K, sets = root @ root.T, list(combinations(range(n), m))

    def volume(rows):
        return max(np.linalg.det(K[np.ix_(rows, rows)]), 0) if len(set(rows)) == len(rows) else 0

    def chance(rows, row):
        return volume([*rows, row]) / sum(volume([*rows, other]) for other in range(n))

    exact = np.array([volume(s) for s in sets]) / sum(map(volume, sets))
    law = np.array([
        sum(np.prod([chance(order[:t], order[t]) for t in range(m)]) for order in permutations(s))
        for s in sets
    ])  # fmt: skip
    assert np.all(law <= 6 * exact)
    step = np.zeros((len(sets), len(sets)))
    for i, s in enumerate(sets):
        for rest in combinations(s, m - 1):
            for row in set(range(n)) - set(rest):
                step[i, sets.index(tuple(sorted((*rest, row))))] += chance(rest, row) / m
    for start in [law, *np.eye(len(sets))]:
        assert entropy(start @ step, exact) <= (1 - 1 / m) * entropy(start, exact)


def test_nystrom_stops_where_a_cancelling_kernel_has_no_more_digits():
    city = np.random.default_rng(0).normal([40.75, -73.98], 0.02, (3000, 2))
    kernel = partial(rbf_kernel, gamma=1000)
    with pytest.warns(UserWarning, match="numerical rank"):
        F = features.nystrom(city, 1000, kernel=kernel, rng=0)
    assert np.abs(F[:300] @ F[:300].T - kernel(city[:300])).max() < 1e-5


@pytest.mark.parametrize("d", [2, 40])
def test_farthest_rows_across_many_cells_and_ties(d):
    rows = np.random.default_rng(d).integers(60, size=(5000, d)).astype(float)
    costs, picks = cdist(rows, rows[:1], "sqeuclidean")[:, 0], []
    for _ in range(300):
        picks.append(costs.argmax())
        costs = np.minimum(costs, cdist(rows, rows[picks[-1:]], "sqeuclidean")[:, 0])
    assert select(rows, 300, objective="farthest", given=[0]).tolist() == picks


@pytest.mark.parametrize("spread", [1, 1e-5, 1e-9])
def test_farthest_wide_rows_are_exact_where_single_precision_is_not(spread):
    own = np.random.default_rng(1)
    rows = own.normal(size=(4, 70))[own.integers(4, size=900)] + own.normal(0, spread, (900, 70))
    picks = select(rows, 100, objective="farthest")
    costs = np.minimum.accumulate(cdist(rows[picks[:-1]], rows))
    assert np.array_equal(picks[1:], costs.argmax(axis=1))


def test_greedy_stops_where_the_digits_of_a_kernel_end():
    city = np.random.default_rng(0).normal([40.7, -74], 0.01, (5000, 2))
    with pytest.raises(ValueError, match="exceeds the numerical rank"):
        greedy(300, points=city, kernel=partial(rbf_kernel, gamma=1000))
    with pytest.raises(ValueError, match="semi-definite"):
        greedy(30, points=X, kernel=lambda A, B: 1 - cdist(A, B, "sqeuclidean"))


def test_greedy_does_not_take_a_slight_asymmetry_for_noise():
    def lopsided(A, B):
        return rbf_kernel(A, B) * (1 + 1e-6 * np.sign(A[:, :1] - B[:, 0]))

    with pytest.raises(ValueError, match="symmetric"):
        greedy(10, points=X, kernel=lopsided)
