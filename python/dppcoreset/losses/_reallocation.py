"""Moves the scores of clusters to where a tree's cells vary most, as Neyman allocation does.

A dense region has small cells, so a draw that spreads its rows needs fewer of them there than an
independent one would. A small trial tree gives each cluster a factor for its slope, and one for
its offset. Like all scores, they cannot bias a draw.
"""

from collections.abc import Callable

import numpy as np

from .._input.rows import Data
from .._native import _core
from .._types import Floats
from ._rough_clusters import RoughClusters

_TREE_ROWS, _CELL_ROWS = 4096, 8
FEWEST_ROWS = 8 * _TREE_ROWS  # With fewer, the trial tree would be a large part of the work.
# The scores follow the variation only this weakly and this far, so that rare clusters stay safe.
_DAMPING, _FACTOR_RANGE = 0.3, (0.5, 3)
_STEADYING_ROWS = 2  # imaginary typical rows in each cluster


def reallocated(
    rough: RoughClusters,
    data: Data,
    geometry: Callable[[_core.Features, Floats], _core.Features],
    rng: np.random.Generator,
) -> RoughClusters:
    """`data` are the rows of the clusters. `geometry` takes some of them, and their weights."""
    pilot = rough.scores(data).pilot(_TREE_ROWS, rng)
    x = _core.Subset(data.features(rough.scaling), pilot.rows)
    costs, labels = np.empty(x.rows), np.empty(x.rows, np.int32)
    rough.assign(x, costs, labels)
    slopes, offsets = rough.formula()
    scores = slopes[labels] * costs + offsets[labels]

    # A heavy row is repeated, so that each row of the tree stands for as much of the scores.
    repeats = np.rint(pilot.weights * scores * _TREE_ROWS).astype(int)
    count = repeats.sum() // _CELL_ROWS * _CELL_ROWS
    rows = np.arange(x.rows).repeat(repeats)[:count]
    points = geometry(_core.Subset(x, rows), scores.min() / scores[rows]).points()
    order = _core.DuelTree(points, np.full(count, 1 / _CELL_ROWS), np.array([count])).order()
    cells = points[order].astype(float).reshape(count // _CELL_ROWS, _CELL_ROWS, -1)
    variation = np.square(cells - cells.mean(axis=1, keepdims=True)).sum(axis=2).ravel()
    if not variation.any():
        return rough
    variation /= variation.mean()
    labels, from_offset = labels[rows[order]], (offsets[labels] / scores)[rows[order]]

    def factor(share: Floats) -> Floats:
        total = np.bincount(labels, share * variation, len(slopes)) + _STEADYING_ROWS
        mean = total / (np.bincount(labels, share, len(slopes)) + _STEADYING_ROWS)
        return np.asarray(np.clip(mean**_DAMPING, *_FACTOR_RANGE))

    return rough._replace(factors=np.array([factor(1 - from_offset), factor(from_offset)]))
