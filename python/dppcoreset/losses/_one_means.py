"""1-means: the squared distance to one centre."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._input.rows import Data, Scaling
from .._native._core import reciprocal
from .._types import Floats, Seed
from ._base import parameters
from ._quadratic import Quadratic, Whitened, constant

# Under this deviation, the mean is rounded by over a millionth of it.
_LEAST_DEVIATION = 1e-317


@dataclass(frozen=True)
class OneMeans(Quadratic):
    """f(x, θ) = ‖x − θ‖², for a centre θ of length d.

    Examples
    --------
    >>> from dppcoreset import losses
    >>> losses.OneMeans().cost([1], [0, 1, 3])
    5.0
    """

    _movable = True
    _leading = 1  # the marginals already fix the sum of |z|²

    def _whiten(self, data: Data) -> Whitened:
        mean, deviation, _ = data.moments
        root, unit = math.sqrt(data.total), reciprocal(deviation.max())
        spread = math.hypot(*(deviation * unit).tolist()) * root
        if spread == 0:
            return constant(data)
        if deviation.max() < _LEAST_DEVIATION:
            raise ValueError("X is too near 0 for double precision to hold its mean. Rescale it.")
        scaling = Scaling(mean, np.full(data.d, unit / spread))
        return Whitened(data.weighted(data.features(scaling, 1 / root)), None, slice(1, None), 2)

    def _cost(self, theta: Any, data: Data) -> float:
        centre = parameters(theta, (data.d,), (1, data.d), *[()] * (data.d == 1))
        return data.features(Scaling(centre.ravel(), np.ones(data.d))).power_sum(2, data.weights)

    def _fit(self, data: Data, rng: Seed) -> Floats:
        return data.moments.mean
