"""The features whose totals a balanced draw keeps: functions in which a loss is about linear."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from .._input.rows import Data
from .._input.scaling import by_column, robust_scaling
from .._native import _core
from .._types import Codes, Floats, Indices, Points
from ._geometry import leading_directions
from ._profile import Balance, Cells, Term

_SAMPLE_ROWS = 256  # enough to find a term's spread roughly
_STORED_ENTRIES = 2**24  # 128 MB
_FINITE = 1e300  # scaling can take a far row to infinity, which an array may not hold
_LEAST_SPREAD = 1e-290  # a smaller one could not be inverted
_WEIGHT_IMPORTANCE = 0.1  # of the constant, whose total is the sum of the weights
MOST_FEATURES = 1024  # of one term; more would gain little, as a level has about as many signs
# Waves run in a few leading directions. From a row to the mean, they turn by these many radians.
_WAVE_DIMENSIONS, _RADIANS = 24, np.geomspace(0.5, 8, 256)
_WAVE_IMPORTANCE = 2
_MEANS_IMPORTANCE = 0.2


class Totals(NamedTuple):
    """Dense features, and sparse ones as in `Cells`."""

    dense: _core.Features
    places: Codes
    values: Points


def together(*balances: Balance) -> Balance:
    return lambda rows, masses, rng: [term for own in balances for term in own(rows, masses, rng)]


def stored(features: _core.Features) -> _core.Features:
    """The same values, kept in an array if that is small. A draw reads each row many times, and in
    an order that is slow for a table of many columns."""
    if features.rows * features.cols > _STORED_ENTRIES:
        return features
    values = features.matrix()
    return _core.Stored((np.clip(values, -_FINITE, _FINITE, out=values),))


def _inverse_spread(features: _core.Features) -> float:
    """Roughly one over the rows' distance from their mean, or 0 if that cannot be found."""
    few = _core.sample_uniform(features.rows, _SAMPLE_ROWS, 0)[0]
    spread = math.hypot(*_core.Subset(features, few).moments(None)[1].tolist())
    return 1 / spread if _LEAST_SPREAD < spread < math.inf else 0.0


def side_by_side(terms: Sequence[Term | Cells], weights: Floats) -> Totals:
    """What each row would add to the totals, if it were drawn with this weight."""
    squares = np.square(weights / weights.max())
    parts: list[_core.Features] = []
    for features, importance in (term for term in terms if isinstance(term, Term)):
        scale = importance * _inverse_spread(_core.Weighted(features, squares))
        parts.append(_core.Scaled(features, np.full(features.cols, scale)))
    constant = _WEIGHT_IMPORTANCE / np.sqrt(squares.mean())
    parts.append(_core.Stored((), constant=constant, rows=len(weights)))
    dense = _core.Weighted(reduce(_core.Joined, parts), squares)

    places, values = np.empty((len(weights), 0), np.int32), np.empty((len(weights), 0), np.float32)
    for cells in (term for term in terms if isinstance(term, Cells)):
        own = cells.values * np.sqrt(squares, dtype=np.float32)[:, None]
        own *= cells.importance / (math.sqrt(np.einsum("ij,ij", own, own) / len(own)) or 1)
        places = np.hstack([places, cells.places + (places.max(initial=-1) + 1)])
        values = np.hstack([values, own])
    return Totals(dense, places, values)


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
    phases = _core.Transformed(x, turns * _inverse_spread(x))
    return Term(_core.Fourier(phases, 1.0, False), _WAVE_IMPORTANCE)


def column_means(data: Data) -> Balance:
    """Each column in its own unit, as distances leave out those that a larger one dwarfs."""

    def balance(rows: Indices, masses: Floats, rng: np.random.Generator) -> list[Term]:
        own = data.subset(rows, masses / masses.max())
        return [Term(own.features(by_column(own)), _MEANS_IMPORTANCE)]

    return balance


def smooth_functions(data: Data) -> Balance:
    """For a loss whose form is unknown, or known only for a few parameters."""
    return lambda rows, masses, rng: [
        waves(_core.Subset(data.features(robust_scaling(data)), rows), rng)
    ]
