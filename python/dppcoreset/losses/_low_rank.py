"""Low-rank approximation."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._checks import check_columns, integer
from .._input.pilots import draw_pilot
from .._input.rows import Data, Scaling
from .._native import _core
from .._native._core import reciprocal
from .._numerics.basis import WELL_CONDITIONED, Basis, orthonormalise
from .._numerics.linalg import same_lengths
from .._types import Floats, Indices, Seed
from ._balance import quadratic_form
from ._base import PILOT_ROWS, Loss, Search, Statistics, check_statistics, parameters
from ._geometry import outer_products
from ._profile import Profile, Scores
from ._quadratic import squared_lengths

_UNIFORM_SHARE = 0.1
# Seven digits of the smallest singular values serve scores and fits, and often spare a pass.
_ROUGHLY = 1e-9
_BALANCED_DIRECTIONS = 64  # later ones have too little leverage to matter
_SAFE = 1e100  # a Gram matrix within this factor of 1 neither overflows nor underflows


@dataclass(frozen=True)
class LowRank(Loss):
    """f(x, θ) is the squared distance from x to the span of the rows of θ, a k × d matrix.

    The subspace passes through the origin, as for a truncated SVD. For PCA, centre X first.

    Parameters
    ----------
    k : int
        The dimension of the subspace.

    Raises
    ------
    TypeError, ValueError
        If k is not a positive integer.

    Examples
    --------
    >>> from dppcoreset import losses
    >>> round(losses.LowRank(1).cost([[1, 0]], [[5, 1], [7, 2]]), 6)
    5.0
    """

    k: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "k", integer("k", self.k))

    def _basis(self, data: Data, least: float = _ROUGHLY) -> Basis:
        """Of the weighted rows, in a unit that keeps their squares in range."""
        check_columns(data.d)
        x = data.weighted(data.features())
        gram = x.gram(False, None) if data.n >= data.d else None
        if gram is None or not 1 / _SAFE < gram.trace() < _SAFE:
            mean, deviation, _ = data.moments
            scale = reciprocal(np.maximum(np.abs(mean), deviation).max())
            x = data.weighted(data.features(Scaling(np.zeros(data.d), np.full(data.d, scale))))
            gram = None
        return orthonormalise(x, gram=gram, least=least)

    def _profile(self, data: Data, m: int, rng: np.random.Generator) -> Profile:
        """With a ridge of the optimal loss over k, leverage bounds each row's share of the loss up
        to a constant (Cohen, Musco and Musco, 2017)."""
        basis = self._basis(data)
        x, (to_left, sizes, _) = basis.features, basis.principal()
        ridge = math.hypot(*sizes[self.k :]) / math.sqrt(self.k)
        shrinking = sizes / np.hypot(sizes, ridge)
        whitening = to_left * shrinking if len(sizes) else np.zeros((x.cols, 1))
        leverage = squared_lengths(data, same_lengths(x, whitening), float(shrinking @ shrinking))
        return Profile(
            leverage.mixed((Scores.uniform(data), _UNIFORM_SHARE)),
            outer_products(data, x, whitening),
            quadratic_form(data, _core.Transformed(x, whitening[:, :_BALANCED_DIRECTIONS])),
        )

    def _cost(self, theta: Any, data: Data) -> float:
        spanning = parameters(theta, (None, data.d), (data.d,)).reshape(-1, data.d)
        return _core.subspace_cost(data.features(), data.weights, spanning)

    def _fit(self, data: Data, rng: Seed) -> Floats:
        directions = self._basis(data).principal()[2][: self.k]
        missing = min(self.k, data.d) - len(directions)
        if missing:  # the rows span less than k dimensions, so any others will do
            spanning = np.vstack([directions, np.eye(min(self.k, data.d), data.d)])
            return _core.span_of_rows(spanning).T[: self.k]
        return directions

    def _statistics(self, data: Data, rows: Indices, rng: np.random.Generator) -> Statistics:
        basis = self._basis(data, WELL_CONDITIONED)
        check_statistics(basis.rank * (basis.rank + 1) // 2, len(rows))
        left, right = np.triu_indices(basis.rank)
        u = _core.Subset(basis.features, rows).matrix() @ basis.transform
        u /= np.sqrt(data.weights_of(rows))[:, None]
        return u[:, left] * u[:, right], (left == right).astype(float)

    def _judge(self, data: Data, rng: np.random.Generator) -> Search:
        best, k = self._fit(data, rng), min(self.k, data.d)
        pilot = data.subset(*draw_pilot(data, PILOT_ROWS, rng))
        rows = pilot.features().matrix()
        thetas = list(
            rows[rng.choice(pilot.n, (40, k), p=pilot.weights_of(np.arange(pilot.n)) / pilot.total)]
        )
        thetas += list(rng.standard_normal((20, k, data.d)))
        for size in np.geomspace(1e-3, 1, 40):
            thetas.append(best + size * rng.standard_normal(best.shape) / np.sqrt(data.d))
        return Search(thetas, "40 spans of random rows, 20 random subspaces, 40 near the optimum")
