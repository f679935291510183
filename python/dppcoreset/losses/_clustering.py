"""k-means and k-median."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from .. import _core
from .._checks import whole_number
from .._data import Data
from .._inputs import Inputs
from .._profile import Profile
from .._runtime import new_key
from .._types import NO_CODES, NONE, Floats, Indices, Seed
from ._base import Loss, Search, parameters
from ._cluster_profile import clustering_profile
from ._quadratic import OneMeans
from ._rough_clusters import fit_centres

_RESTART_WORK = 4e5  # rows · columns · k up to which a fit affords one more start
_SEARCH_ROWS = 20_000


@dataclass(frozen=True)
class _Clustering(Loss):
    k: int
    _power: ClassVar[int]

    def __post_init__(self) -> None:
        object.__setattr__(self, "k", whole_number("k", self.k))

    def sensitivities(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, rng: Seed = 0
    ) -> Floats:
        """Upper bounds on the sensitivities (Bachem, Lucic and Krause, 2017).

        They hold if the best of five k-means++ seedings costs at most four times its proven
        expectation, which fails with probability under 0.001. They are looser than `scores`.
        """
        rng, inputs = np.random.default_rng(rng), Inputs(X, y, sample_weight)
        with inputs.call():
            data = inputs.data()
            x, power = data.features(data.centred()), self._power
            seeds, totals = _core.seed_centres(x, data.weights, self.k, power, 1, 5, new_key(rng))
            centres, total = _core.Subset(x, seeds[totals.argmin()]).matrix(), totals.min()
            bounds, labels = np.empty(data.n), np.empty(data.n, np.int32)
            masses, costs = _core.assign(x, data.weights, centres, power, bounds, labels).T
            # The triangle inequality, twice, with the optimum at least total / alpha.
            alpha = 4 * (4 * power) * (math.log(self.k) + 2)
            slope = alpha / total if total > 0 else 0.0
            offsets = power**2 * (slope * costs + 1) / np.where(masses > 0, masses, 1)
            slopes = np.full(len(centres), power * slope)
            _core.costs_to_scores(bounds, labels, data.weights, slopes, offsets)
            return inputs.spread(data, np.minimum(bounds, 1, out=bounds))

    def _profile(self, data: Data, m: int, rng: np.random.Generator, for_tree: bool) -> Profile:
        return clustering_profile(data, self.k, m, self._power, rng, for_tree)

    def _cost(self, theta: Any, data: Data) -> float:
        shapes = [(None, data.d)] + [(None,)] * (data.d == 1)
        centres = parameters(theta, *shapes).reshape(-1, data.d)
        totals = _core.assign(data.features(), data.weights, centres, self._power, NONE, NO_CODES)
        return float(totals[:, 1].sum())

    def _fit(self, data: Data, rng: Seed, starts: int | None = None) -> Floats:
        frame, rng = data.centred(), np.random.default_rng(rng)
        x, tries = data.features(frame), 2 + int(math.log(self.k))
        starts = starts or (3 if data.n * data.d * self.k < _RESTART_WORK else 1)
        runs = [
            fit_centres(x, data.weights, self.k, self._power, rng, tries, 300, 1e-5)
            for _ in range(starts)
        ]
        return min(runs, key=lambda run: run[1])[0] / frame.scale + frame.shift

    def _statistics(
        self, data: Data, rows: Indices, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        return OneMeans()._statistics(data, rows, rng)

    def _judge(self, data: Data, rng: np.random.Generator) -> Search:
        # This pilot follows the scores, so that seedings can reach the rare rows.
        pilot = data.subset(*data.pilot(_SEARCH_ROWS, rng, self._scores(data, rng)))
        x, raw = pilot.features(pilot.centred()), pilot.features().matrix()
        chances = pilot.weights / pilot.total
        seeds, _ = _core.seed_centres(x, pilot.weights, self.k, self._power, 1, 40, new_key(rng))
        thetas = list(raw[seeds])
        thetas += list(raw[rng.choice(pilot.n, (40, self.k), p=chances)])
        thetas += [self._fit(pilot, rng, 1) for _ in range(20)]
        return Search(thetas, "40 k-means++ seedings, 40 sets of random rows, 20 local optima")


@dataclass(frozen=True)
class KMeans(_Clustering):
    """f(x, θ) is the squared distance to the nearest row of θ, a k × d matrix of centres."""

    _power = 2


@dataclass(frozen=True)
class KMedian(_Clustering):
    """f(x, θ) is the Euclidean distance to the nearest row of θ, a k × d matrix of centres."""

    _power = 1
