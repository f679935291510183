"""Coordinates for a category: each row looks its value up in a small table."""

from typing import Any, NamedTuple

import numpy as np

from .._native import _core
from .._types import Floats
from .groups import GLANCE_ROWS, Groups
from .tables import Category

_NEARLY_ALL = 0.9
_MOST_INDICATORS = 2048  # a pass with more would take minutes, and no coreset could fit them
_WIDTH = 16  # up to this many values get a coordinate each; more share random directions
_NARROW_WIDTH, _MANY_VALUES = 4, 256  # so many values rarely meet, so they get few coordinates


class Embedded(NamedTuple):
    """The rows grouped by value, and coordinates in which equal values are alike."""

    groups: Groups  # of which some may be empty
    n_values: int
    features: _core.Features


class Indicators(NamedTuple):
    """The values in sorted order, and a column for each, except perhaps the first."""

    levels: list[Any]
    features: _core.Features


def is_nearly_distinct(category: Category, n: int) -> bool:
    # Evenly spaced rows of a sorted table would all differ, so these are random.
    codes = category.levels(_core.sample_uniform(n, GLANCE_ROWS, 0)[0]).codes
    return len(np.unique(codes)) > _NEARLY_ALL * len(codes)


def indicators(category: Category, keep_first: bool) -> Indicators | str:
    """One column for each value, in sorted order. Where that cannot be, it says why."""
    codes, read_labels, count = category.levels(None)
    used = np.flatnonzero(_core.tally_codes(codes, count, None)[0])
    if len(used) > _MOST_INDICATORS:
        return f"has {len(used):,} values, above the limit of {_MOST_INDICATORS:,} indicators"
    labels = read_labels()
    for code in used:
        if labels[code] is None:
            return f"has a missing value (null) in row {np.argmax(codes == code)}"
    ordered = sorted(used, key=lambda code: (type(labels[code]).__name__, labels[code]))
    # A column of one value keeps its indicator, so that every column has a parameter.
    kept = ordered if keep_first or len(ordered) == 1 else ordered[1:]
    table = np.zeros((count, len(kept)))
    table[kept, np.arange(len(kept))] = 1
    return Indicators([labels[code] for code in ordered], _core.LookedUp(table, codes))


def embedding(count: int, width: int) -> Floats:
    """A unit vector for each value: an axis of its own if there is room, or else a random one."""
    if count <= width:
        return np.eye(count)
    points = np.random.default_rng(0).standard_normal((count, width))
    return np.asarray(points / np.linalg.norm(points, axis=1, keepdims=True))


def embedded(category: Category) -> Embedded:
    """Values are numbered as they first appear, which is the same in every library."""
    codes, _, size = category.levels(None)
    firsts = _core.tally_codes(codes, size, None)[1]
    count = int(np.count_nonzero(firsts < len(codes)))
    points = embedding(count, _WIDTH if count <= _MANY_VALUES else _NARROW_WIDTH)
    points *= np.sqrt(points.shape[1] / _WIDTH) if count > _WIDTH else 1
    table = np.zeros((size, points.shape[1]))
    table[firsts.argsort(kind="stable")[:count]] = points
    return Embedded(Groups(np.arange(size), codes), count, _core.LookedUp(table, codes))
