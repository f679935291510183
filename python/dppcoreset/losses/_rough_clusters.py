"""A rough clustering of the rows, from centres that are fitted on a pilot; and its scores."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._input.pilots import draw_pilot
from .._input.rows import Data, Scaling
from .._input.scaling import distance_scaling, robust_scaling
from .._native import _core
from .._native.runtime import new_key
from .._types import Codes, Floats, Indices
from ._base import PILOT_ROWS
from ._profile import Scores


class ClusteringTuning(NamedTuple):
    """The choices behind a draw for clustering. None of them can bias it."""

    # The rough clusters
    uniform_share: float = 0.2  # of the scores
    pilot_entries: int = 2**19  # A pilot stays in cache,
    fewest_pilot_rows: int = 1000  # unless fewer rows than these would,
    pilot_rows_per_centre: int = 20  # or it would place its centres poorly.
    blindness: float = 1.25  # A pilot that underestimates the cost by more has missed something,
    rounds: int = 6  # and is redrawn, at most this often.
    rows_to_weigh: int = 16  # So many rows of a sample tell a cluster's weight within a quarter.
    tight_draws: int = 8  # Under so many a centre, a missed cluster is lost, so seeding tries more.
    # Centres beyond `enough_centres` help only the rarest clusters, so they are left out when they
    # would take more multiply-adds than `centre_work`, for all rows or for a million of them.
    enough_centres: int = 64
    centre_work: int = 2**34
    # A coreset for any k gives a share to finer clusters, or it would lose small ones.
    fine_share: float = 0.25
    most_fine_centres: int = 64
    draws_per_fine_centre: int = 20  # Finer clusters would get too few draws to matter.
    # An isolated cluster that expects fewer draws than this is kept as a class. It is isolated at
    # so many radii from the next centre: parts of one even spread are at most √12 apart.
    safe_draws: int = 7
    isolated_radii: float = 4
    # The geometry: costs under trial solutions, and the rows themselves
    geometry_trials: int = 32
    trial_dimensions: int = 16
    row_dimensions: int = 8
    geometry_centres: int = 384  # These two bound the work per row.
    geometry_entries: int = 2**14
    seeding_rows: int = 1024  # of the pilots in which trials are seeded
    # The balance: costs under many more trials, and second moments
    fewest_trials: int = 128
    trial_entries: int = 2**21  # At large m, there are only so many trials over m.
    balance_centres: int = 768  # These two bound the work per row.
    balance_entries: int = 2**16
    most_trial_centres: int = 32  # Finer clusters are left to the pairing of neighbours.
    finer: int = 3  # A quarter of the trials have this many times the centres.
    moment_importance: float = 0.5
    moment_dimensions: int = 24


TUNING = ClusteringTuning()

_RESOLUTION = 1e-4  # single precision blurs a cluster whose radius is a smaller share of its reach
_FARTHEST = _core.FARTHEST / 10  # single precision saturates not far beyond this
_CLIP = 1e100  # a pilot's coordinates stop here, so that sums of their squares are finite
_CLIPPED_COST = 1e180  # a total this large may come from rows that the pilot would clip
NO_COST = 1e-280  # a smaller total counts as 0, as dividing by it could overflow
_NARROW = 16  # rows up to this wide are quicker to read column by column


def gathered(x: _core.Features, rows: Indices | None = None) -> Floats:
    """A pilot's rows, laid out for many quick passes, and near enough for finite costs."""
    points = (x if rows is None else _core.Subset(x, rows)).matrix()
    np.clip(points, -_CLIP, _CLIP, out=points)
    return np.asfortranarray(points) if x.cols <= _NARROW else points


def pilot_size(d: int, k: int) -> int:
    in_cache = min(max(TUNING.pilot_entries // d, TUNING.fewest_pilot_rows), PILOT_ROWS)
    return max(in_cache, TUNING.pilot_rows_per_centre * k)


def fit_centres(
    rows: _core.Features,
    weights: Floats | None,
    k: int,
    power: int,
    rng: np.random.Generator,
    tries: int,
    steps: int,
    tolerance: float = 1e-3,
    seeding_power: int | None = None,
) -> tuple[Floats, float]:
    """Centres and their cost: k-means++ with `tries` candidates, then `steps` of Lloyd's."""
    seeds, _ = _core.seed_centres(rows, weights, k, seeding_power or power, tries, 1, new_key(rng))
    start = _core.Subset(rows, seeds[0]).matrix()
    return _core.refine_centres(rows, weights, start, power, steps, tolerance)


class RoughClusters(NamedTuple):
    """A row of cost c in cluster A scores c/Σc + mean_A(c)/Σc + 1/(k|A|), plus a uniform share.

    That has the form of the proven bound, with the constants that did best.
    """

    scaling: Scaling  # of the rows, for their costs
    centres: Floats
    power: int
    single: bool  # whether single precision is enough for distances
    masses: Floats  # of each cluster
    costs: Floats
    factors: Floats | None = None  # on each cluster's slope, and on its offset

    def formula(self) -> tuple[Floats, Floats]:
        """For each cluster, a slope and an offset that turn costs into scores that sum to 1."""
        total, live = self.costs.sum(), self.masses > 0
        slope = 1 / total if total > NO_COST else 0.0
        share = (1 - TUNING.uniform_share) / (2 * slope * total + 1)
        offsets = share * (slope * self.costs + 1 / live.sum()) / np.where(live, self.masses, 1)
        offsets += TUNING.uniform_share / self.masses.sum()
        slopes = np.full(len(live), share * slope)
        if self.factors is None:
            return slopes, offsets
        slopes, offsets = self.factors * (slopes, offsets)
        whole = np.sum(slopes * self.costs + offsets * self.masses)
        return slopes / whole, offsets / whole

    def assign(self, x: _core.Features, costs: Floats | None, labels: Codes) -> None:
        assign = _core.assign_roughly if self.single else _core.assign
        assign(x, None, self.centres, self.power, costs, labels)

    def scores(self, data: Data) -> Scores:
        return cluster_scores(data, [(self, 1.0)])


def cluster_scores(data: Data, shares: Sequence[tuple[RoughClusters, float]]) -> Scores:
    """A mixture of the scores of several clusterings in one scaling, from one read of each row."""
    first = shares[0][0]
    parts = []
    for own, share in shares:
        slopes, offsets = own.formula()
        parts.append((own.centres, share * slopes, share * offsets))
    single = all(own.single for own, _ in shares)
    kind = _core.RoughClusterScores if single else _core.ClusterScores
    return Scores(data, kind(data.features(first.scaling), parts, first.power), 1.0)


def rough_clusters(
    data: Data,
    k: int,
    power: int,
    rng: np.random.Generator,
    tries: int = 2,
    coarser: RoughClusters | None = None,
) -> RoughClusters:
    """A pilot can miss far rows, or be blinded by them, so it is redrawn from the scores until it
    predicts the true cost. The first follows the scores of `coarser`, if that is given."""
    size, found = pilot_size(data.d, k), coarser
    scaling = coarser.scaling if coarser else robust_scaling(data)
    for _ in range(TUNING.rounds):
        rows = found.scores(data).pilot(size, rng) if found else draw_pilot(data, size, rng)
        found, expected = _fitted(data, data.subset(*rows), scaling, k, power, rng, tries)
        if not found.costs.sum() < _CLIPPED_COST:
            scaling = distance_scaling(data, 0)
            found, expected = _fitted(data, data.subset(*rows), scaling, k, power, rng, tries)
        if found.costs.sum() <= TUNING.blindness * expected:
            break
    assert found is not None
    return found


def _fitted(
    data: Data,
    pilot: Data,
    scaling: Scaling,
    k: int,
    power: int,
    rng: np.random.Generator,
    tries: int,
) -> tuple[RoughClusters, float]:
    """The clusters of a fit to the pilot, and their cost as the pilot estimates it."""
    few = _core.Stored((gathered(pilot.features(scaling)),))
    # Seeding by plain distance often misses a small cluster, so squares are tried as well.
    fits = [
        fit_centres(few, pilot.weights, k, power, rng, tries, 3, seeding_power=seeding_power)
        for seeding_power in range(power, 3)
    ]
    centres, expected = min(fits, key=lambda fit: fit[1])
    reach, radius = max(np.abs(centres).max(), 1), (expected / data.total) ** (1 / power)
    saturated, x = _FARTHEST**power * data.least_weight, data.features(scaling)
    # Single precision is twice as fast, but must resolve the clusters and reach every row.
    if _RESOLUTION * reach < radius and reach < _FARTHEST and expected < saturated:
        totals = _core.assign_roughly(x, data.weights, centres, power, None, None)
        if totals[:, 1].sum() < saturated:
            return RoughClusters(scaling, centres, power, True, *totals.T), expected
    totals = _core.assign(x, data.weights, centres, power, None, None)
    return RoughClusters(scaling, centres, power, False, *totals.T), expected
