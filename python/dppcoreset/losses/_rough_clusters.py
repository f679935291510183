"""A rough clustering of all rows, from centres that are fitted on a pilot."""

from typing import NamedTuple

import numpy as np

from .. import _core
from .._data import Data, Pilot
from .._runtime import new_key
from .._types import Codes, Floats, Indices

_UNIFORM_SHARE = 0.2
_ROUNDS = 6
# A pilot that underestimates the cost on all rows by more than this has missed something.
_BLIND = 1.25
_RESOLUTION, _SATURATED = 1e-4, 1e17


def gathered(x: _core.Features, rows: Indices) -> Floats:
    """A pilot's rows, laid out for many quick passes, and near enough for finite costs."""
    points = _core.Subset(x, rows).matrix()
    np.clip(points, -1e100, 1e100, out=points)
    return np.asfortranarray(points) if x.cols <= 16 else points


def pilot_size(d: int, k: int) -> int:
    """Smaller for wide rows, so that the pilot stays in cache."""
    return max(min(max(2**19 // d, 1000), 4000), 20 * k)


def fit_centres(
    rows: _core.Features,
    weights: Floats,
    k: int,
    power: int,
    rng: np.random.Generator,
    tries: int,
    steps: int,
    tolerance: float = 1e-3,
) -> tuple[Floats, float]:
    """Centres and their cost: k-means++ with `tries` candidates, then `steps` of Lloyd's."""
    seeds, _ = _core.seed_centres(rows, weights, k, power, tries, 1, new_key(rng))
    start = _core.Subset(rows, seeds[0]).matrix()
    return _core.refine_centres(rows, weights, start, power, steps, tolerance)


class RoughClusters(NamedTuple):
    """Row i scores w_i · (slope · cost_i + offsets[label_i]), and the scores sum to 1."""

    x: _core.Features
    centres: Floats
    labels: Codes
    scores: Floats
    offsets: Floats


def rough_clusters(
    data: Data, k: int, power: int, rng: np.random.Generator, pilot: Pilot | None = None
) -> RoughClusters:
    """A row of cost c in cluster A scores c/Σc + mean_A(c)/Σc + 1/(k|A|), plus a uniform share.

    That has the form of the proven bound, with the constants that did best. A pilot can miss far
    rows, or be blinded by them, so it is redrawn from the scores until it predicts the true cost.
    """
    size = pilot_size(data.d, k)
    x, pilot = data.features(data.robust_frame()), pilot or data.pilot(size, rng)
    scores, labels = np.empty(data.n), np.empty(data.n, np.int32)
    for _ in range(_ROUNDS):
        centres, expected, masses, costs = _assign(data, x, pilot, k, power, rng, scores, labels)
        if not costs.sum() < 1e180:  # rows far outside the frame
            x = data.features(data.centred())
            centres, expected, masses, costs = _assign(
                data, x, pilot, k, power, rng, scores, labels
            )
        total, live = costs.sum(), masses > 0
        slope = 1 / total if total > 1e-280 else 0.0
        share = (1 - _UNIFORM_SHARE) / (2 * slope * total + 1)
        offsets = share * (slope * costs + 1 / live.sum()) / np.where(live, masses, 1)
        offsets += _UNIFORM_SHARE / data.total
        slopes = np.full(len(centres), share * slope)
        _core.costs_to_scores(scores, labels, data.weights, slopes, offsets)
        if total <= _BLIND * expected:
            break
        pilot = data.pilot(size, rng, scores)
    return RoughClusters(x, centres, labels, scores, offsets)


def _assign(
    data: Data,
    x: _core.Features,
    pilot: Pilot,
    k: int,
    power: int,
    rng: np.random.Generator,
    costs: Floats,
    labels: Codes,
) -> tuple[Floats, float, Floats, Floats]:
    """Centres, the cost that the pilot expects, and each cluster's true weight and cost."""
    few = _core.Stored((gathered(x, pilot.rows),))
    centres, expected = fit_centres(few, pilot.weights, k, power, rng, 2, 3)
    arguments = x, data.weights, centres, power, costs, labels
    # Single precision is twice as fast, where it resolves the clusters and no row saturates it.
    resolved = (expected / data.total) ** (1 / power) > _RESOLUTION * max(np.abs(centres).max(), 1)
    lightest = data.weights.min() if data.weights.size else 1
    totals = _core.assign_roughly(*arguments) if resolved else None
    if totals is None or not totals[:, 1].sum() < _SATURATED**power * lightest:
        totals = _core.assign(*arguments)
    return centres, expected, totals[:, 0], totals[:, 1]
