"""From a draw to weights. Each weighting refines the importance weights, count · w / π."""

from collections.abc import Callable

import numpy as np

from .._input.rows import Data, Scaling
from .._input.scaling import UNDERFLOWED, distance_scaling, fine_scaling
from .._native import _core
from .._numerics.basis import orthonormalise
from .._numerics.newton import minimise
from .._types import Codes, Floats, Indices
from ..losses import Loss

Weighting = Callable[[Data, Loss, Indices, Floats, np.random.Generator], Floats]

_CALIBRATED = 1e-9  # the largest error left in a whitened statistic
_VANISHED = 1e-100  # a weight this far below its importance weight stands for 0
_CONSTANT = 1e-13  # a statistic that varies by less than this share of its size is constant
_DEPENDENT = 1e-10  # a direction of the statistics that is smaller is only their rounding error
_TOLERANCE, _STEPS = 1e-13, 60  # Newton's method stops near rounding error, or gives up
_GREATEST_LOG = 200  # keeps a wild trial step from overflowing
_RIDGE = 3e-3  # keeps a nudge from chasing totals that the rows barely tell apart
_NUDGE = 4  # the largest factor by which a nudge changes a weight


def _equal(
    data: Data, loss: Loss, rows: Indices, weights: Floats, rng: np.random.Generator
) -> Floats:
    """The design has made the importance weights equal, up to rounding."""
    return np.full(len(rows), data.total / len(rows))


def _voronoi(
    data: Data, loss: Loss, rows: Indices, weights: Floats, rng: np.random.Generator
) -> Floats:
    data.refuse_sketch("weights='voronoi'")

    def nearest(scaling: Scaling, among: Indices | None = None) -> tuple[Floats, Codes]:
        x = data.features(scaling)
        centres = _core.Subset(x, rows).matrix()
        x = x if among is None else _core.Subset(x, among)
        costs, cells = np.empty(x.rows), np.empty(x.rows, np.int32)
        _core.assign(x, None, centres, 2, costs, cells)
        return costs, cells

    costs, cells = nearest(distance_scaling(data))
    close = np.flatnonzero(costs < UNDERFLOWED)
    cells[close] = nearest(fine_scaling(data), close)[1]
    masses = np.bincount(cells, data.weights, len(rows))
    # Rows that coincide lose every tie to the first of them, so they share its cell equally.
    owners = cells[rows]
    return np.asarray(masses[owners] / np.bincount(owners)[owners])


def _whitening(rows: _core.Features) -> Floats:
    """Makes the columns orthonormal, without those that depend on others."""
    basis = orthonormalise(rows, least=_DEPENDENT)
    if basis.features is rows:
        return basis.transform
    _, roots, rotation = np.linalg.svd(basis.coordinates, full_matrices=False)
    return np.asarray(rotation[roots > _DEPENDENT].T / roots[roots > _DEPENDENT])


def _nudged(weights: Floats, values: Floats, totals: Floats) -> Floats:
    """Positive weights that come close to these totals, by a ridge regression that cannot fail.

    Each weight moves in proportion to its square, as that is how much its row adds to the variance.
    """
    terms = weights[:, None] * values
    sizes = np.abs(terms).sum(axis=0) + np.abs(totals)
    sizes[sizes == 0] = 1
    terms /= sizes
    gram = terms.T @ terms + _RIDGE / len(weights) * np.eye(len(totals))
    changes = terms @ np.linalg.solve(gram, totals / sizes - terms.sum(axis=0))
    return np.asarray(weights * np.clip(1 + changes, 1 / _NUDGE, _NUDGE))


def _calibrated(
    data: Data, loss: Loss, rows: Indices, weights: Floats, rng: np.random.Generator
) -> Floats:
    """The weights nearest in relative entropy that reproduce the loss's statistics.

    They are weights · exp(statistics · λ), so they are positive, and λ minimises the convex dual.
    """
    concrete = loss._concrete(data)
    values, totals = concrete._statistics(data, rows, rng)
    values, totals = np.column_stack([np.ones(len(rows)), values]), np.append(data.total, totals)
    if trials := concrete._trial_costs(data, rows, rng):
        # No statistics determine this loss, and matching moments alone would spoil its estimates.
        costs, cost_totals = trials
        weights = _nudged(weights, np.hstack([values, costs]), np.append(totals, cost_totals))
    shares, means = weights / data.total, totals / data.total
    least, greatest, _, squares = _core.Stored((values,)).column_moments(shares)
    sizes = np.sqrt(squares) + np.abs(means)
    sizes[sizes == 0] = 1
    means /= sizes
    used = np.append(0, np.flatnonzero(greatest - least > _CONSTANT * sizes))
    scaled = _core.Stored((values.take(used, axis=1),), np.zeros(len(used)), 1 / sizes[used])
    whitening = _whitening(_core.Weighted(scaled, shares))
    statistics, target = _core.Transformed(scaled, whitening).matrix(), means[used] @ whitening

    def dual(multipliers: Floats) -> tuple[float, Floats, Callable[[Floats], Floats]]:
        tilted = shares * np.exp(np.minimum(statistics @ multipliers, _GREATEST_LOG))
        return (
            float(tilted.sum() - target @ multipliers),
            tilted @ statistics - target,
            lambda step: (tilted * (statistics @ step)) @ statistics,
        )

    best = minimise(dual, np.zeros(len(target)), _TOLERANCE, _STEPS)
    tilts = np.exp(np.minimum(statistics @ best, _GREATEST_LOG))
    error = np.abs((shares * tilts) @ values / sizes - means).max()
    if not (error < _CALIBRATED and tilts.min() > _VANISHED):
        too_few = len(rows) < len(means)
        reason = "they are too few" if too_few else "the totals lie outside their range"
        raise ValueError(
            f"Calibration failed: no positive weights on these {len(rows)} rows reproduce the "
            f"{len(means)} statistics of {loss!r}, because {reason}. "
            "Raise m, or use weights='importance'."
        )
    return np.asarray(weights * tilts)


WEIGHTINGS: dict[str, Weighting] = {
    "importance": lambda data, loss, rows, weights, rng: weights,
    "equal": _equal,
    "voronoi": _voronoi,
    "calibrated": _calibrated,
}
