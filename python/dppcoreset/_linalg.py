"""Orthonormal bases for feature maps that are never stored."""

from typing import NamedTuple

import numpy as np

from . import _core
from ._checks import check_columns
from ._core import reciprocal
from ._types import NONE, Floats, Indices

EPSILON = float(np.finfo(np.float64).eps)
# A Gram matrix with eigenvalues closer than this gives a basis orthonormal to about 1e-11.
WELL_CONDITIONED = 1e-5
# What is left of a direction after one preconditioning, if it was under 1e-12 of the largest.
_ROUNDING_ONLY = 1e-10


class Basis(NamedTuple):
    """U = features · transform is orthonormal, and the original matrix is U · coordinates."""

    features: _core.Features
    transform: Floats
    coordinates: Floats
    norms: Floats  # of the rows of `features`, squared, if they were asked for
    triangular: bool = False  # then the first j columns of U span the first j of the matrix

    @property
    def rank(self) -> int:
        return int(self.transform.shape[1])

    def bound_scale(self) -> float:
        """A c for which |u_i|² ≤ c · norms_i."""
        products = _core.Stored((self.transform,)).gram(False, NONE)
        return float((1 + 1e-9) * eigh(products, vectors=False)[0][-1])


def eigh(matrix: Floats, *, vectors: bool = True) -> tuple[Floats, Floats]:
    """Ascending eigenvalues and their vectors: from the core while that is about as quick."""
    if len(matrix) <= (160 if vectors else 400):
        return _core.symmetric_eigen(matrix, vectors)
    values, columns = np.linalg.eigh(matrix) if vectors else (np.linalg.eigvalsh(matrix), NONE)
    return np.asarray(values, float), np.asarray(columns, float)


def triangular_factor(matrix: Floats) -> Floats:
    """R of the QR factorisation."""
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def product(left: Floats, right: Floats) -> Floats:
    """Through the core, where a pass follows: BLAS would leave its threads spinning."""
    return _core.Transformed(_core.Stored((left,)), right).matrix()


def squared_norms(
    features: _core.Features, rows: Indices | None = None, coefficients: Floats = NONE
) -> Floats:
    """Σ_j coefficients_j φ_ij² for these rows, or for all."""
    if rows is not None:
        features = _core.Subset(features, rows)
    out = np.empty(features.rows)
    features.row_norms(coefficients, out)
    return out


def product_norms(features: _core.Features, matrix: Floats) -> Floats:
    """|φ_i · matrix|² for all rows, through a triangular matrix if there are enough to repay it."""
    p, count = matrix.shape
    if 32 < p < 2 * count and features.rows > 32 * p:
        matrix = triangular_factor(matrix[::-1].T).T[::-1, ::-1]
    return squared_norms(_core.Transformed(features, matrix))


def orthonormalise(
    features: _core.Features,
    norms: Floats = NONE,
    gram: Floats | None = None,
    least: float = WELL_CONDITIONED,
) -> Basis:
    """A basis of the column space, without directions that are only rounding error.

    A Gram matrix resolves half the digits. If that is too few, the features are preconditioned
    by what it did resolve, and the next Gram matrix resolves the rest. `norms`, unless
    empty, is filled for the result. Pass `gram` if the first pass has been made. The error is
    about the machine's epsilon over `least`.
    """
    check_columns(features.cols)
    gram = features.gram(False, norms) if gram is None else gram
    if factors := _core.cholesky(gram, least):
        return Basis(features, factors[1], factors[0], norms, triangular=True)
    lengths = np.sqrt(gram.diagonal())
    if not np.all((lengths > 1e-100) & (lengths < 1e100)):
        extremes = features.column_moments(NONE)
        if np.isnan(extremes[2]).any() or not np.isfinite(extremes[:2]).all():
            raise ValueError("The features overflow: X has extreme outliers. Use method='tree'.")
        scale = reciprocal(np.abs(extremes[:2]).max(axis=0))
        if np.any((scale < 1e-50) | (scale > 1e50)):
            basis = orthonormalise(_core.Scaled(features, scale), norms)
            return basis._replace(coordinates=basis.coordinates / scale)
    live = lengths > 0
    if not live.any():
        return Basis(features, np.empty((len(live), 0)), np.empty((0, len(live))), norms)
    lengths = lengths[live]
    values, rotation = eigh(gram[np.ix_(live, live)] / np.outer(lengths, lengths))
    forward = np.zeros((len(live), len(values)))
    backward = forward.T.copy()
    forward[live], backward[:, live] = rotation / lengths[:, None], rotation.T * lengths

    while values[0] <= WELL_CONDITIONED * values[-1]:
        roots = np.sqrt(np.maximum(values, len(values) * EPSILON * values[-1]))
        features = _core.Transformed(features, forward / roots)
        values, rotation = eigh(features.gram(False, norms))
        real = values > _ROUNDING_ONLY
        values, forward = values[real], rotation[:, real]
        backward = forward.T @ (roots[:, None] * backward)

    roots = np.sqrt(values)
    return Basis(features, forward / roots, roots[:, None] * backward, norms)
