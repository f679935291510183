"""The features whose totals a balanced draw keeps: functions in which a loss is about linear."""

import math

import numpy as np

from .._input.rows import Data
from .._input.scaling import by_column, robust_scaling
from .._native import _core
from .._types import Floats, Indices
from ._geometry import leading_directions
from ._profile import Balance, Grids, Profile, Scores, Term

MOST_FEATURES = 1024  # of one term; more would gain little, as a level has about as many signs
# Waves run in a few leading directions. From a row to the mean, they turn by these many radians.
_WAVE_DIMENSIONS, _RADIANS = 24, np.geomspace(0.5, 8, 256)
_WAVE_IMPORTANCE, _MEANS_IMPORTANCE = 2, 0.2
_BINS, _MOST_BINNED, _BINS_IMPORTANCE = 128, 32, 1  # bins of a column; columns; beside other terms
_SCALING_ROWS = 1024  # enough to find each column's spread


def together(*balances: Balance) -> Balance:
    return lambda rows, masses, rng: [term for own in balances for term in own(rows, masses, rng)]


def products(z: _core.Features, leading: int | None = None) -> _core.Features:
    """The entries of z zᵀ, for as many of its leading rows as fit, or as are asked for."""
    count = min(leading or MOST_FEATURES, z.cols)
    left, right = np.nonzero(np.arange(count)[:, None] <= np.arange(min(z.cols, MOST_FEATURES)))
    left, right = left[:MOST_FEATURES].copy(), right[:MOST_FEATURES].copy()
    return _core.Scaled(_core.Products(z, left, right), np.where(left == right, 1, np.sqrt(2)))


def all_products(a: _core.Features, b: _core.Features) -> _core.Features:
    """The entries of a bᵀ."""
    left, right = np.indices((a.cols, b.cols)).reshape(2, -1)
    return _core.Products(_core.Joined(a, b), left, a.cols + right)


def quadratic_form(data: Data, z: _core.Features, leading: int | None = None) -> Balance:
    """For a loss that is linear in z zᵀ, where z includes the root of the row's weight."""
    return lambda rows, masses, rng: [
        Term(products(_core.Weighted(_core.Subset(z, rows), 1 / data.weights_of(rows)), leading))
    ]


def waves(x: _core.Features, rng: np.random.Generator) -> Term:
    """Random Fourier features at many bandwidths, which span most smooth functions of x."""
    x = leading_directions(x, _WAVE_DIMENSIONS)
    turns = rng.standard_normal((x.cols, len(_RADIANS))) * _RADIANS / (2 * math.pi)
    phases = _core.Transformed(x, turns * x.inverse_spread())
    return Term(_core.Fourier(phases, 1.0, False), _WAVE_IMPORTANCE)


def column_means(data: Data) -> Balance:
    """Each column in its own unit, as distances leave out those that a larger one dwarfs."""

    def balance(rows: Indices, masses: Floats, rng: np.random.Generator) -> list[Term]:
        few = _core.sample_uniform(len(rows), _SCALING_ROWS, 0)[0]
        scaling = by_column(data.subset(rows[few], masses[few] / masses[few].max()))
        return [Term(_core.Subset(data.features(scaling), rows), _MEANS_IMPORTANCE)]

    return balance


def quantile_cuts(values: Floats, count: int) -> Floats:
    """One row of cuts for each column."""
    ordered = np.sort(values[:: len(values) // (16 * count) + 1], axis=0)
    return ordered[np.arange(1, count + 1) * len(ordered) // (count + 1)].T.copy()


def counts_in_bins(data: Data) -> Balance:
    """The count in each of many bins of every column, so that groups by any column gain."""
    spans = data.encoding.spans if data.encoding else ()
    firsts = [span.coordinates[0] for span in spans if len(span.coordinates)]
    columns = np.array(firsts or range(data.d))[:_MOST_BINNED]

    def balance(rows: Indices, masses: Floats, rng: np.random.Generator) -> list[Grids]:
        x = _core.Subset(data.features(), rows)
        few = _core.Subset(x, _core.sample_uniform(len(rows), 16 * _BINS, 0)[0]).matrix()
        ranks = _core.Ranked(x, columns, quantile_cuts(few[:, columns], 2 * _BINS - 1))
        ones, divisions = (
            _core.Stored((), constant=1.0, rows=len(rows)),
            _BINS * np.eye(len(columns)),
        )
        return [Grids(ranks, ones, divisions, rng.random(divisions.shape), _BINS_IMPORTANCE)]

    return balance


def smooth_functions(data: Data) -> Balance:
    """For a loss whose form is unknown, or known only for a few parameters."""
    return lambda rows, masses, rng: [
        waves(_core.Subset(data.features(robust_scaling(data)), rows), rng)
    ]


def by_position(scores: Scores) -> Profile:
    """For a loss of which only the scores are known."""
    data = scores.data

    def geometry(rows: Indices, weights: Floats) -> _core.Features:
        return leading_directions(_core.Subset(data.features(robust_scaling(data)), rows))

    return Profile(scores, geometry, smooth_functions(data))
