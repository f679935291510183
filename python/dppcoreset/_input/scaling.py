"""The scalings in which passes read the rows, so that no sum overflows or loses its digits."""

import math
from dataclasses import replace

import numpy as np

from .._native._core import reciprocal
from .._numerics.linalg import spread_rows
from .._types import Floats
from .origin import near_origin
from .rows import Data, Scaling
from .sparse import in_deviations, projected
from .targets import Targets

# Subtracting a mean that is this many times a value costs that value four digits.
_DRAGGED = 1e4
_INVERTIBLE = 1e-300  # a column of smaller deviation is left as it is
# Squares of distances up to about 2 to this power can be summed over any rows without overflow.
_SQUARABLE = 460
_FINITE = 1015  # differences between values up to about 2 to this power are finite
UNDERFLOWED = 1e-270  # a smaller squared distance may have lost digits to underflow


def moved_to_origin(data: Data) -> tuple[Data, Floats | None]:
    """The same rows, with columns and targets that lie far from 0 moved there; and what was
    subtracted from the columns, if anything."""
    parts, origin = near_origin(data.parts)
    return replace(data, parts=parts, y=data.y and Targets(data.y.table, movable=True)), origin


def standardised(data: Data, centre: bool = True, whole_vectors: bool = False) -> Data:
    """The true columns, which a sketch is then made from again. With `whole_vectors`, a column of
    vectors keeps its shape, and has a variance of 1 in all."""
    if not data.is_sketch:
        return replace(data, scaling=data.absolute(standard_scaling(data, centre, whole_vectors)))
    assert data.encoding is not None
    weights = np.zeros(data.table_rows)
    weights[slice(None) if data.positions is None else data.positions] = data.row_weights
    matrix = in_deviations(data.encoding.wide, weights)
    return replace(
        data,
        parts=(projected(matrix),),
        scaling=Scaling(np.zeros(data.d), np.ones(data.d)),
        encoding=data.encoding._replace(wide=matrix),
    )


def standard_scaling(data: Data, centre: bool = True, whole_vectors: bool = False) -> Scaling:
    deviation = data.moments.deviation.copy()
    for coordinates in data.encoding.vectors if data.encoding and whole_vectors else ():
        deviation[coordinates] = math.hypot(*deviation[coordinates])
    scale = 1 / np.where(deviation > _INVERTIBLE, deviation, 1.0)
    if data.encoding:
        unitless, flagged = data.encoding.unitless, list(data.encoding.flagged)
        scale[unitless] = 1
        if flagged:  # a flag is in the unit of its column, or a rare gap would lie far out
            scale[unitless.start - len(flagged) : unitless.start] = scale[flagged]
    shift = _centre(data) if centre else np.zeros(data.d)
    return Scaling(shift, scale)


def _centre(data: Data) -> Floats:
    """The mean of each column, unless huge rows have dragged it so far that subtracting it
    would erase the digits of the others. It is then a small value of that column."""
    mean, deviation, _ = data.moments
    rows = spread_rows(data.features())
    small = rows[np.where(rows == 0, np.inf, np.abs(rows)).argmin(axis=0), np.arange(data.d)]
    dragged = (np.abs(mean) / _DRAGGED > np.abs(small)) & (np.abs(mean) / _DRAGGED < deviation)
    return np.where(dragged, small, mean)


def by_column(data: Data, centre: bool = True) -> Scaling:
    """Each column brought near 1 on its own, about its centre or about 0."""
    mean, deviation, _ = data.moments
    if centre:
        return Scaling(_centre(data), reciprocal(deviation))
    return Scaling(np.zeros(data.d), reciprocal(np.maximum(np.abs(mean), deviation)))


def robust_scaling(data: Data) -> Scaling:
    """About the median of a few rows, scaled by their spread. It takes no pass over the data,
    and outliers cannot drag it away from the bulk, but they may lie far outside it."""
    rows = spread_rows(data.features())
    rows.sort(axis=0)
    centre = rows[len(rows) // 2]
    spread = np.maximum(rows[-1] / 2 - centre / 2, centre / 2 - rows[0] / 2)
    return Scaling(centre, np.full(data.d, reciprocal(spread.max() or data.moments.extent.max())))


def distance_scaling(data: Data, exponent: int = _SQUARABLE) -> Scaling:
    """One scale for all columns, which brings the widest near 2^exponent if it can.

    It changes no digit of any row. Distances need no centring, and a centre that far rows had
    dragged away would round the others to one point.
    """
    mean, _, extent = data.moments
    # Subtraction is exact between numbers that are within a factor of 2 of each other.
    shift = np.where(extent < np.abs(mean) / 8, mean, 0.0)
    earlier = 1.0 if data.scaling is None else max(data.scaling.scale.max(), 1.0)
    power = min(exponent - math.frexp(extent.max())[1], _FINITE - math.frexp(earlier)[1])
    return Scaling(shift, np.full(data.d, math.ldexp(1.0, power)))


def fine_scaling(data: Data) -> Scaling:
    """For distances that `distance_scaling` leaves unresolved. Other squares may overflow."""
    return distance_scaling(data, _FINITE)
