"""Least squares, with one target or several."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._checks import check_columns
from .._input.rows import Data, Scaling
from .._input.scaling import by_column
from .._native import _core
from .._native._core import reciprocal
from .._numerics.basis import ROUNDING, Basis, orthonormalise
from .._types import Array, Floats, Indices, Seed
from ._base import Exact, Statistics, parameters
from ._geometry import OUTER_COLUMNS, directions, outer_products, side_by_side
from ._linear import Linear
from ._profile import Geometry, Scores
from ._quadratic import Quadratic, Whitened, constant

_PLAIN_SPREAD = 0.5  # the rows' directions count for this much beside their products


@dataclass(frozen=True)
class LeastSquares(Quadratic, Linear):
    """f(x, y, θ) = ‖y − θᵀx‖². θ has one row per column of X, after one for the intercept if there
    is one, and as many columns as y (none if y has one dimension).

    Parameters
    ----------
    fit_intercept : bool
        Whether the model has a constant term.

    Examples
    --------
    >>> from dppcoreset import losses
    >>> losses.LeastSquares().fit([0, 1, 2], [1, 3, 5]).round(6)
    array([1., 2.])
    """

    def _check(self, data: Data) -> None:
        super()._check(data)
        assert data.y is not None
        data.y.parts()

    def _basis(self, data: Data) -> tuple[Basis, Scaling, int]:
        """Of [1, X, y], with its scaling and the number of columns before y."""
        joint = data.with_targets()
        check_columns(joint.d + 1)
        scaling = by_column(joint, self.fit_intercept)
        about_zero = scaling._replace(shift=np.zeros(joint.d))
        features, uncentred = (
            joint.weighted(self._features(joint, each)) for each in (scaling, about_zero)
        )
        p = data.d + self.fit_intercept
        basis = orthonormalise(features, leading=p, uncentred=uncentred)
        return basis, about_zero if basis.graded else scaling, p

    def _whiten(self, data: Data) -> Whitened:
        basis, scaling, p = self._basis(data)
        scales = scaling.scale[data.d :]
        if basis.pivots is None:
            span, residuals, unfitted = _regress(basis.coordinates[:, :p], basis.coordinates[:, p:])
            design, rest = basis.transform @ span, basis.transform
        else:
            rank = np.count_nonzero(basis.pivots < p)
            design, rest = basis.transform[:, :rank], basis.transform[:, rank:]
            residuals = basis.coordinates[rank:, p:]
            unfitted = np.asarray(residuals.any(axis=0))
        scales, residuals = scales[unfitted], residuals[:, unfitted]
        if len(scales):
            residuals = residuals * (scales.min() / scales)
            residuals *= reciprocal(np.abs(residuals).max())  # or its squares could underflow
        residuals = rest @ residuals / math.sqrt(np.vdot(residuals, residuals) or 1)
        transform = np.concatenate([residuals, design], axis=1)
        if transform.size == 0:  # X and y are all zero, and any rows will do
            return constant(data)
        return Whitened(
            basis.features, transform, slice(len(scales)), design.shape[1] + (len(scales) > 0)
        )

    def _geometry(self, data: Data, whitened: Whitened, scores: Scores) -> Geometry:
        features, transform = whitened[:2]
        plain = directions(features, transform, scores)
        if transform is None or (self.fit_intercept and transform.shape[1] > OUTER_COLUMNS):
            return plain
        products = outer_products(data, features, transform)
        return side_by_side(products, plain, _PLAIN_SPREAD) if self.fit_intercept else products

    # A draw with no loss may stand for this one, on projected rows, which serve only its profile.
    def _statistics(self, data: Data, rows: Indices, rng: np.random.Generator) -> Statistics:
        data.refuse_sketch("weights='calibrated'")
        return super()._statistics(data, rows, rng)

    def _judge(self, data: Data, rng: np.random.Generator) -> Exact:
        data.refuse_sketch("The exact error of LeastSquares", "Name another loss with loss=.")
        return super()._judge(data, rng)

    def _cost(self, theta: Any, data: Data) -> float:
        joint = data.with_targets()
        p, t = data.d + self.fit_intercept, joint.d - data.d
        theta = parameters(theta, (p, t), *[(p,)] * (t == 1)).reshape(p, t)
        return _core.regression_cost(self._features(joint, None), data.weights, theta)

    def _fit(self, data: Data, rng: Seed) -> Floats:
        assert data.y is not None
        basis, (shift, scale), p = self._basis(data)
        design, targets = basis.coordinates[:, :p], basis.coordinates[:, p:]
        if basis.pivots is None:
            theta = np.asarray(np.linalg.lstsq(design, targets, rcond=ROUNDING)[0], float)
        else:
            used = basis.pivots[basis.pivots < p]
            theta = np.zeros((p, targets.shape[1]))
            theta[used] = np.linalg.solve(design[: len(used), used], targets[: len(used)])
        theta /= scale[data.d :]
        theta[-data.d :] *= scale[: data.d, None]
        if self.fit_intercept:
            theta[0] += shift[data.d :] - shift[: data.d] @ theta[1:]
        return theta[:, 0] if data.y.values.ndim == 1 else theta


def _regress(design: Floats, targets: Floats) -> tuple[Floats, Floats, Array]:
    """A basis of a design of any rank, the residuals, and which of those are not 0."""
    lengths = np.linalg.norm(design, axis=0)
    span, sizes, _ = np.linalg.svd(design / np.where(lengths > 0, lengths, 1), False)
    span = span[:, sizes > ROUNDING]
    residuals = targets - span @ (span.T @ targets)
    unfitted = np.linalg.norm(residuals, axis=0) > ROUNDING * np.linalg.norm(targets, axis=0)
    return span, residuals, unfitted
