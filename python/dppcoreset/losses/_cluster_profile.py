"""Scores, geometry and balance for clustering.

Rows are alike if they add the same to the estimated cost of typical solutions. So the geometry is
their weighted costs under some k-means++ seedings, joined to the rows themselves, and a balanced
draw keeps the costs of many more. Those trials mix the centres of one pool, so each costs only k
comparisons a row.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from .._input.groups import Groups
from .._input.pilots import sample_of, seen_through
from .._input.rows import Data
from .._native import _core
from .._native.runtime import new_key
from .._types import Floats, Indices
from ._balance import MOST_FEATURES, products
from ._geometry import joined, leading_directions, weighted_rows
from ._profile import Misled, Profile, Scores, Term
from ._reallocation import FEWEST_ROWS, reallocated
from ._rough_clusters import (
    NO_COST,
    TUNING,
    RoughClusters,
    cluster_scores,
    gathered,
    rough_clusters,
)

_MILLION = 2**20


def clustering_profile(
    data: Data, k: int, m: int, power: int, rng: np.random.Generator, any_k: bool = False
) -> Profile:
    sample = sample_of(data, rng)
    seen = seen_through(data, sample)
    affordable = TUNING.centre_work // (min(data.table_rows, _MILLION) * data.d)
    count = min(k, m, max(affordable, TUNING.enough_centres))
    rough = rough_clusters(seen, count, power, rng, 8 if m < TUNING.tight_draws * k else 2)
    if sample is not None:
        # The sample can neither weigh a cluster of a few of its rows, nor scale costs of 0.
        rarest = rough.masses.min() / sample.weights.min()
        if rarest < TUNING.rows_to_weigh or not rough.costs.sum() > NO_COST:
            raise Misled
    shares = [(rough, 1.0)]
    finer = min(m // TUNING.draws_per_fine_centre, TUNING.most_fine_centres)
    if any_k and finer > count:
        fine = rough_clusters(seen, finer, power, rng, coarser=rough)
        if fine.scaling is rough.scaling:  # Otherwise, far rows leave it nothing to resolve.
            shares = [(rough, 1 - TUNING.fine_share), (fine, TUNING.fine_share)]
    trials = _Trials(data, seen, rough, m, key := new_key(rng))

    def scored(shares: list[tuple[RoughClusters, float]]) -> Scores:
        return replace(cluster_scores(data, shares), is_forecast=sample is not None)

    def refine() -> Scores:
        moved = reallocated(rough, seen, trials.by_cost, np.random.default_rng([key, 1]))
        return scored([(moved, shares[0][1]), *shares[1:]])

    scores = replace(scored(shares), refine=refine if data.n > FEWEST_ROWS else None)
    return Profile(scores, trials.geometry, trials.balance, _fragile_clusters(data, rough, m))


def _fragile_clusters(data: Data, rough: RoughClusters, m: int) -> Groups | None:
    """A group for each cluster that a draw could miss, and one for all the others.

    None unless one of those clusters is isolated, as otherwise its neighbours stand in for it.
    """
    (slopes, offsets), live, power = rough.formula(), np.flatnonzero(rough.masses), rough.power
    masses, costs = rough.masses[live], rough.costs[live]
    draws = m * (offsets[live] * masses + slopes[live] * costs)
    at_risk = np.flatnonzero(draws < TUNING.safe_draws)
    if len(live) < 2 or at_risk.size == 0:
        return None
    centres = rough.centres[live]
    # Each trial holds one centre, so this gives the cost of each centre at every other.
    singly = np.arange(len(live))[:, None]
    gaps = _core.TrialCosts(_core.Stored((centres[at_risk],)), centres, singly, power).matrix()
    gaps[np.arange(len(at_risk)), at_risk] = np.inf
    costs_if_lost = masses[at_risk] * gaps.min(axis=1)
    bearable = np.maximum(TUNING.isolated_radii**power * costs[at_risk], costs.mean())
    if not np.any(costs_if_lost > bearable):
        return None
    codes, table = np.empty(data.n, np.int32), np.zeros(len(rough.centres), np.int32)
    table[live[at_risk]] = np.arange(1, len(at_risk) + 1)
    rough.assign(data.features(rough.scaling), None, codes)
    _core.recode(codes, table)
    return Groups(np.arange(len(at_risk) + 1), codes)


class _Trials:
    """The rows' costs under trial solutions. `seen` is the sample that the clusters come from."""

    def __init__(self, data: Data, seen: Data, rough: RoughClusters, m: int, key: int) -> None:
        self._x, self._seen, self._rough = data.features(rough.scaling), seen, rough
        self._data, self._m, self._key, self._power = data, m, key, rough.power
        self._costs = _core.RoughTrialCosts if rough.single else _core.TrialCosts

    def _units(self, pilot: Floats, weights: Floats, pool: Floats, trials: Indices) -> Floats:
        """What gives every trial the same mean cost."""
        costs = self._costs(_core.Stored((pilot,)), pool, trials, self._power)
        totals = costs.column_moments(weights)[2]
        return np.asarray(weights.sum() / np.where(totals > NO_COST, totals, np.inf))

    def _seeds(self, pilot: Floats, weights: Floats, k: int, runs: int, key: int) -> Indices:
        return _core.seed_centres(_core.Stored((pilot,)), weights, k, self._power, 1, runs, key)[0]

    @cached_property
    def _seedings(self) -> tuple[Floats, Indices, Floats]:
        """The geometry's pool of centres, its trials and their units."""
        rng, seen, centres = np.random.default_rng(self._key), self._seen, self._rough.centres
        k = len(centres)
        few = self._rough.scores(seen).pilot(min(seen.n // 8, TUNING.seeding_rows) + 8 * k, rng)
        pilot = gathered(seen.features(self._rough.scaling), few.rows)
        # When seedings are dear, the remaining trials are random mixtures of those made.
        seedings = min(TUNING.geometry_centres // k, TUNING.geometry_entries // centres.size)
        seedings = max(min(seedings, TUNING.geometry_trials, len(pilot) // 32), 2)
        seeds = self._seeds(pilot, few.weights, k, seedings - 1, new_key(rng))
        pool = np.vstack([centres, pilot[seeds.ravel()]])
        mixtures = rng.random((TUNING.geometry_trials - seedings, len(pool))).argsort(kind="stable")
        trials = np.vstack([np.arange(len(pool)).reshape(seedings, k), mixtures[:, :k]])
        return pool, trials, self._units(pilot, few.weights, pool, trials)

    def by_cost(self, x: _core.Features, weights: Floats) -> _core.Features:
        pool, trials, units = self._seedings
        costs = _core.Scaled(self._costs(x, pool, trials, self._power), units)
        return leading_directions(weighted_rows(costs, weights), TUNING.trial_dimensions)

    def geometry(self, rows: Indices, weights: Floats) -> _core.Features:
        x = _core.Subset(self._x, rows)
        by_place = leading_directions(x, TUNING.row_dimensions)
        return _core.Sharing(x, joined(self.by_cost(x, weights), by_place))

    def balance(self, rows: Indices, masses: Floats, rng: np.random.Generator) -> list[Term]:
        k, d = min(len(self._rough.centres), TUNING.most_trial_centres), self._x.cols
        count = min(MOST_FEATURES, len(rows), 16 * self._m, TUNING.trial_entries // self._m)
        count = max(count, TUNING.fewest_trials)
        # The pilot follows the scores, or it would hold few of the far rows that trials are about.
        scores = self._rough.scores(self._data.subset(rows, masses / masses.max())).stored()
        few, weights = Scores.of(scores.data, scores.column, None).pilot(TUNING.seeding_rows, rng)
        pilot = gathered(self._x, rows[few])
        # Half of the pool is k-means++ seedings, and half is random rows.
        seedings = max(min(TUNING.balance_centres, count, TUNING.balance_entries // d) // 2 // k, 2)
        seeds = self._seeds(pilot, weights, k, seedings, new_key(rng))
        plain = rng.choice(len(few), seeds.size, p=weights / weights.sum())
        pool = pilot[np.append(seeds, plain)]
        # A mixture of seedings takes its j-th centre from the j-th centres of them all.
        seeded = rng.integers(seedings, size=(count // 2, k)) * k + np.arange(k)
        random = seeds.size + rng.integers(seeds.size, size=(count // 4, k))
        fine = rng.integers(len(pool), size=(count // 4, TUNING.finer * k))
        coarse = np.pad(np.vstack([seeded, random]), ((0, 0), (0, fine.shape[1] - k)), "edge")
        trials = np.vstack([coarse, fine])

        x = _core.Remembered(_core.Subset(self._x, rows))
        units = self._units(pilot, weights, pool, trials)
        moments = products(leading_directions(x, TUNING.moment_dimensions))
        return [
            Term(_core.Scaled(self._costs(x, pool, trials, self._power), units)),
            Term(moments, TUNING.moment_importance),
        ]
