"""A few rows that stand in for all, for work that may be rough."""

from typing import NamedTuple

import numpy as np

from .._native import _core
from .._native.runtime import new_key
from .._types import Floats, Indices
from .rows import Data

# A sample has a quarter of the rows, within these bounds. Up to twice the first, all rows serve.
_LEAST_SAMPLE, _GREATEST_SAMPLE = 2**14, 2**16


class Pilot(NamedTuple):
    """A few distinct rows, with weights that estimate sums over all rows."""

    rows: Indices
    weights: Floats


def draw_pilot(data: Data, size: int, rng: np.random.Generator) -> Pilot:
    """All rows if there are few; otherwise a draw in proportion to weight."""
    if data.n <= size:
        rows = np.arange(data.n)
        return Pilot(rows, data.weights_of(rows))
    if data.weights is None:
        rows, counts = _core.sample_uniform(data.n, size, new_key(rng))
    else:
        rows, counts = _core.Categorical(data.weights).sample(size, new_key(rng))
    return Pilot(rows, counts * (data.total / size))


def sample_of(data: Data, rng: np.random.Generator) -> Pilot | None:
    """Enough rows to forecast a total to about a per cent, or None if all rows must be read."""
    if data.is_thorough or data.n <= 2 * _LEAST_SAMPLE:
        return None
    return draw_pilot(data, min(max(data.n // 4, _LEAST_SAMPLE), _GREATEST_SAMPLE), rng)


def seen_through(data: Data, sample: Pilot | None) -> Data:
    return data if sample is None else data.subset(*sample)
