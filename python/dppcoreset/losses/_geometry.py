"""Turns per-row vectors, in which a loss is about linear, into a geometry for the tree."""

import numpy as np

from .._input.rows import Data
from .._native import _core
from .._numerics.linalg import product
from .._types import Floats, Indices
from ._profile import Geometry, Scores

# The tree's time grows with the dimension, and its cuts follow only the leading directions.
_MAX_DIMENSION = 48
OUTER_COLUMNS = 9  # their 45 products stay under that dimension
_DIRECTION_ROWS = 512  # enough to find the leading directions roughly


def weighted_rows(vectors: _core.Features, weights: Floats) -> _core.Features:
    """Each row's vector times the weight that it would get: what it adds to an estimate."""
    return _core.Weighted(vectors, np.square(weights * (1 / weights.max())))


def weighted_vectors(vectors: _core.Features, count: int = _MAX_DIMENSION) -> Geometry:
    return lambda rows, weights: leading_directions(
        weighted_rows(_core.Subset(vectors, rows), weights), count
    )


def times(features: _core.Features, matrix: Floats | None) -> _core.Features:
    return features if matrix is None else _core.Transformed(features, matrix)


def outer_products(data: Data, features: _core.Features, transform: Floats) -> Geometry:
    """For a loss that is linear in z zᵀ, where z = features · transform includes the root of the
    row's weight. The first columns of z must be those that matter most."""
    z = _core.Transformed(features, transform[:, :OUTER_COLUMNS])
    left, right = np.triu_indices(z.cols)
    vectors = _core.Scaled(_core.Products(z, left, right), np.where(left == right, 1, np.sqrt(2)))
    return lambda rows, weights: weighted_rows(
        _core.Subset(vectors, rows), weights / data.weights_of(rows)
    )


def directions(features: _core.Features, transform: Floats | None, scores: Scores) -> Geometry:
    """The same in fewer dimensions, when `scores` are |z|² and z lies in a half-space."""

    def geometry(rows: Indices, weights: Floats) -> _core.Features:
        own = _core.Subset(scores.column, rows).matrix()[:, 0] * scores.data.weights_of(rows)
        scaled = _core.Weighted(_core.Subset(features, rows), 1 / own)
        return leading_directions(scaled, transform=transform)

    return geometry


def _centred_sample(features: _core.Features) -> Floats:
    if features.rows > _DIRECTION_ROWS:
        features = _core.Subset(
            features, _core.sample_uniform(features.rows, _DIRECTION_ROWS, 0)[0]
        )
    sample = features.points().astype(np.float64)
    return np.asarray(sample - sample.mean(axis=0))


def leading_directions(
    features: _core.Features, count: int = _MAX_DIMENSION, transform: Floats | None = None
) -> _core.Features:
    """features · transform in about its first `count` principal directions, if it has more."""
    full = times(features, transform)
    if full.cols <= count:
        return full
    # One step of subspace iteration.
    sample = _centred_sample(full)
    start = sample[np.linspace(0, len(sample) - 1, count).astype(int)].T
    axes = np.zeros((full.cols, count))
    found = _core.span_of_rows(product(sample.T, product(sample, start)).T)
    axes[:, : found.shape[1]] = found
    return _core.RoughlyTransformed(
        features, axes if transform is None else product(transform, axes)
    )


def joined(first: _core.Features, second: _core.Features, ratio: float = 1.0) -> _core.Features:
    """Side by side, the second scaled to `ratio` times the spread of the first."""
    spreads = [np.sqrt(np.square(_centred_sample(part)).sum()) for part in (first, second)]
    scale = ratio * spreads[0] / spreads[1] if min(spreads) > 0 else 1.0
    return _core.Joined(first, _core.Scaled(second, np.full(second.cols, scale)))


def side_by_side(first: Geometry, second: Geometry, ratio: float = 1.0) -> Geometry:
    return lambda rows, weights: joined(first(rows, weights), second(rows, weights), ratio)
