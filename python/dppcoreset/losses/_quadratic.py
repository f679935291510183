"""The base of 1-means and least squares, for which everything is exact.

Both regress targets on a design; for 1-means, X on a constant. Write each row as z = (r, u), where
u is its row of an orthonormal basis of the design, and r its residuals at the optimum over the
root of the optimal loss. Then f(x, θ) / L(θ) = |r + Aᵀu|² / (1 + |A|²) for a matrix A that θ
determines, so the sensitivity is |z|², and a coreset's error is an eigenvalue.
"""

from abc import abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from .._input.arguments import Inputs
from .._input.rows import Data
from .._native import _core
from .._numerics.linalg import squared_norms
from .._types import Floats, Indices, PerRow, Rows
from ._balance import quadratic_form
from ._base import Exact, Loss, Statistics, check_statistics
from ._geometry import directions, times
from ._profile import Geometry, Profile, Scores

# Without an intercept a row's sensitivity can be 0. It gets this share of a uniform one instead,
# so that the weights still estimate sums of anything.
_FLOOR = 1 / 32


class Whitened(NamedTuple):
    """Each row's z, times the root of its weight, is its `features`, times `transform` if there is
    one. `residuals` are the columns of r, and `total` is the sum of |z|²."""

    features: _core.Features
    transform: Floats | None
    residuals: slice
    total: float

    def z(self) -> _core.Features:
        return times(self.features, self.transform)

    def split(self, rows: Indices, factors: Floats) -> tuple[Floats, Floats]:
        """r and u of these rows, each times the root of its factor."""
        z = _core.Weighted(_core.Subset(self.z(), rows), factors).matrix()
        return z[:, self.residuals], np.delete(z, self.residuals, axis=1)


def squared_lengths(data: Data, z: _core.Features, total: float, least: float = 0) -> Scores:
    """The scores |z|², where z includes the root of the row's weight; or `least` · weight."""
    plain = z if data.weights is None else _core.Weighted(z, 1 / data.weights)
    return Scores(data, _core.SquaredLengths(plain, least), total)


def constant(data: Data) -> Whitened:
    column = _core.Stored((), constant=1 / np.sqrt(data.total), rows=data.n)
    return Whitened(data.weighted(column), None, slice(0), 1)


class Quadratic(Loss):
    _leading: ClassVar[int | None] = None  # the rows of z zᵀ that the loss depends on, if not all

    def sensitivities(self, X: Rows, y: PerRow = None, sample_weight: PerRow = None) -> Floats:
        """The exact sensitivities: for each row, the largest share of the loss that it can have.

        Parameters
        ----------
        X, y, sample_weight
            As for `scores`.

        Returns
        -------
        ndarray
            One number per row, between 0 and 1.

        Raises
        ------
        ValueError
            If a value is missing or infinite, or the shapes disagree.

        Examples
        --------
        >>> from dppcoreset import losses
        >>> losses.OneMeans().sensitivities([0, 0, 0, 4]).round(2)
        array([0.33, 0.33, 0.33, 1.  ])
        """
        inputs = Inputs(X, y, sample_weight)
        with inputs.call():
            data, _ = self._checked(inputs)
            return inputs.spread(data, squared_norms(self._whiten(data).z()))

    @abstractmethod
    def _whiten(self, data: Data) -> Whitened: ...

    def _geometry(self, data: Data, whitened: Whitened, scores: Scores) -> Geometry:
        return directions(whitened.features, whitened.transform, scores)

    def _profile(self, data: Data, m: int, rng: np.random.Generator) -> Profile:
        whitened = self._whiten(data)
        scores = squared_lengths(data, whitened.z(), whitened.total, _FLOOR / data.total)
        balance = quadratic_form(data, whitened.z(), self._leading)
        return Profile(scores, self._geometry(data, whitened, scores), balance)

    def _statistics(self, data: Data, rows: Indices, rng: np.random.Generator) -> Statistics:
        r, u = self._whiten(data).split(rows, 1 / data.weights_of(rows))
        left, right = np.triu_indices(u.shape[1])
        check_statistics(len(left) + r.shape[1] * u.shape[1] + 1, len(rows))
        cross = (r[:, :, None] * u[:, None, :]).reshape(len(rows), -1)
        values = np.column_stack([u[:, left] * u[:, right], cross, (r**2).sum(axis=1)])
        return values, np.concatenate([left == right, np.zeros(cross.shape[1]), [r.size > 0]])

    def _judge(self, data: Data, rng: np.random.Generator) -> Exact:
        whitened = self._whiten(data)

        def epsilon(rows: Indices, weights: Floats) -> float:
            r, u = whitened.split(rows, weights / data.weights_of(rows))
            if r.shape[1] < 2:
                z = np.hstack([r, u])
                values = np.linalg.eigvalsh(z.T @ z)
            else:
                # In the eigenbasis of the design, every target meets the same arrowhead matrix.
                values, vectors = np.linalg.eigh(u.T @ u)
                edge = np.linalg.norm(r.T @ u @ vectors, axis=0)
                arrow = np.diag(np.append(values, (r**2).sum()))
                arrow[-1, :-1] = edge
                values = np.linalg.eigvalsh(arrow)
            return float(np.abs(values - 1).max(initial=0))

        return Exact(epsilon)
