"""Low-rank approximation."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _core
from .._checks import check_columns, whole_number
from .._core import reciprocal
from .._data import Data, Frame
from .._linalg import WELL_CONDITIONED, orthonormalise, product_norms
from .._profile import Profile
from .._types import NONE, Floats, Indices, Seed
from ._base import Loss, Search, mix_uniform, parameters
from ._geometry import outer_products
from ._quadratic import check_statistics

_UNIFORM_SHARE = 0.1
# Seven digits of the smallest singular values serve scores and fits, and often spare a pass.
_ROUGHLY = 1e-9


@dataclass(frozen=True)
class LowRank(Loss):
    """f(x, θ) is the squared distance from x to the span of the rows of θ, a k × d matrix.

    The subspace passes through the origin, as for a truncated SVD. For PCA, centre X first.
    """

    k: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "k", whole_number("k", self.k))

    def _principal(
        self, data: Data, least: float = _ROUGHLY
    ) -> tuple[_core.Features, Floats, Floats]:
        """The rows, their singular values, and all d right singular vectors as rows."""
        check_columns(data.d)
        x = data.features()
        gram = data.weighted(x).gram(False, NONE)
        if not 1e-100 < gram.trace() < 1e100:
            mean, deviation, _ = data.moments
            scale = reciprocal(np.maximum(np.abs(mean), deviation).max())
            x = data.features(Frame(np.zeros(data.d), np.full(data.d, scale)))
            gram = data.weighted(x).gram(False, NONE)
        coordinates = orthonormalise(data.weighted(x), gram=gram, least=least).coordinates
        if len(coordinates) < data.d:
            coordinates = np.pad(coordinates, ((0, data.d - len(coordinates)), (0, 0)))
        _, sizes, directions = np.linalg.svd(coordinates)
        return x, sizes, directions

    def _scores(self, data: Data, rng: Seed) -> Floats:
        return self._ridge_leverage(data)[0]

    def _ridge_leverage(self, data: Data) -> tuple[Floats, _core.Features, Floats]:
        """The scores, and the rows and the matrix whose product they come from.

        With a ridge of the optimal loss over k, leverage bounds each row's share of the loss up to
        a constant (Cohen, Musco and Musco, 2017).
        """
        x, sizes, directions = self._principal(data)
        x, tail = data.weighted(x), sizes[self.k :]
        ridge = math.sqrt(tail @ tail / self.k + (1e-8 * sizes[0]) ** 2) or 1.0
        whitening = directions.T / np.hypot(sizes, ridge)
        return mix_uniform(product_norms(x, whitening), data, _UNIFORM_SHARE), x, whitening

    def _profile(self, data: Data, m: int, rng: np.random.Generator, for_tree: bool) -> Profile:
        scores, x, whitening = self._ridge_leverage(data)
        return Profile(scores, outer_products(data, x, whitening) if for_tree else None)

    def _cost(self, theta: Any, data: Data) -> float:
        spanning = parameters(theta, (None, data.d), (data.d,)).reshape(-1, data.d)
        return _core.subspace_cost(data.features(), data.weights, spanning)

    def _fit(self, data: Data, rng: Seed) -> Floats:
        return self._principal(data)[2][: self.k]

    def _statistics(
        self, data: Data, rows: Indices, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        x, sizes, directions = self._principal(data, WELL_CONDITIONED)
        real = sizes > 1e-10 * sizes[0]
        left, right = np.triu_indices(int(real.sum()))
        check_statistics(len(left), len(rows))
        u = _core.Subset(x, rows).matrix() @ (directions[real].T / sizes[real])
        return u[:, left] * u[:, right], (left == right).astype(float)

    def _judge(self, data: Data, rng: np.random.Generator) -> Search:
        best, k = self._fit(data, rng), min(self.k, data.d)
        pilot = data.subset(*data.pilot(4000, rng))
        rows = pilot.features().matrix()
        thetas = list(rows[rng.choice(pilot.n, (40, k), p=pilot.weights / pilot.total)])
        thetas += list(rng.standard_normal((20, k, data.d)))
        for size in np.geomspace(1e-3, 1, 40):
            thetas.append(best + size * rng.standard_normal(best.shape) / np.sqrt(data.d))
        return Search(thetas, "40 spans of random rows, 20 random subspaces, 40 near the optimum")
