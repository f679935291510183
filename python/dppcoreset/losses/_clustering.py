"""k-means and k-median."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from .._checks import integer
from .._input.arguments import Inputs
from .._input.rows import Data, Scaling
from .._input.scaling import UNDERFLOWED, distance_scaling, fine_scaling
from .._input.sparse import largest, native, with_values
from .._native import _core
from .._native.runtime import new_key
from .._types import Floats, Indices, PerRow, Rows, Seed
from ._base import ANY_SIZE, Compact, Loss, Search, Statistics, parameters, stored_scores
from ._cluster_profile import clustering_profile
from ._profile import Profile
from ._rough_clusters import fit_centres, gathered, pilot_size

_RESTART_WORK = 4e5  # rows · columns · k up to which a fit affords one more start
_STEPS, _TOLERANCE = 300, 1e-5  # Lloyd's steps stop here, or at a relative gain this small
_SEARCH_ROWS = 20_000  # a pilot this large keeps the search for the worst error quick
# With fewer rows for each statistic than these, calibration adds more noise than it removes.
_ROWS_PER_MOMENT, _ROWS_PER_TRIAL = 16, 8
_TRIALS, _TRIAL_CENTRES = 128, 4096  # these bound calibration's work per row
# A balanced draw keeps many costs, so calibrating only a few would spoil the others.
_MIXTURES_PER_TRIAL, _MIXTURE_ENTRIES = 8, 2**24  # the second bounds rows × mixtures, for memory
_ROWS_FOR_TOTALS = 4096  # per row of the coreset, so that the totals err less than a balanced draw
_RESCALE = 2.0**600  # brings back into range any square that has left it


def _views(data: Data) -> Iterator[tuple[_core.Features, Callable[[Floats], Floats]]]:
    """The rows in a unit that keeps their squares in range, and what turns centres back.

    The second is for when far rows have centres of their own, and all other costs underflow.
    """
    if not data.is_sketch:
        for shift, scale in distance_scaling(data), fine_scaling(data):
            yield data.features(Scaling(shift, scale)), partial(_unscaled, shift, scale)
        return
    rows = data.sparse_rows()
    used, places = np.unique(np.append(rows.indices, 0), return_inverse=True)
    unit = _core.reciprocal(largest(rows.data))

    def widened(centres: Floats) -> Floats:
        wide = np.zeros((len(centres), rows.shape[1]))
        wide[:, used] = centres / unit
        return wide

    yield (
        native(type(rows)((rows.data * unit, places[:-1], rows.indptr), (data.n, len(used)))),
        widened,
    )


def _unscaled(shift: Floats, scale: Floats, centres: Floats) -> Floats:
    return centres / scale + shift


@dataclass(frozen=True)
class _Clustering(Loss):
    k: int
    _power: ClassVar[int]
    _movable = True
    _takes_wide = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "k", integer("k", self.k))

    def sensitivities(
        self, X: Rows, y: PerRow = None, sample_weight: PerRow = None, *, rng: Seed = 0
    ) -> Floats:
        """Upper bounds on the sensitivities (Bachem, Lucic and Krause, 2017).

        They hold if the best of five k-means++ seedings costs at most four times its proven
        expectation, which fails with probability under 0.001. They are looser than `scores`.

        Parameters
        ----------
        X, y, sample_weight, rng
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
        >>> losses.KMeans(2).sensitivities([0, 1, 100]).tolist()
        [1.0, 1.0, 1.0]
        """
        rng, inputs = np.random.default_rng(rng), Inputs(X, y, sample_weight)
        with inputs.call():
            data, _ = self._checked(inputs)
            data.refuse_sketch("A proven bound", "Use scores instead.")
            power = self._power
            x, seeds, totals = self._seedings(data, 5, rng)
            centres, total = _core.Subset(x, seeds[totals.argmin()]).matrix(), totals.min()
            bounds, labels = np.empty(data.n), np.empty(data.n, np.int32)
            masses, costs = _core.assign(x, data.weights, centres, power, bounds, labels).T
            # The triangle inequality, twice, with the optimum at least total / alpha.
            alpha = 4 * (4 * power) * (math.log(self.k) + 2)
            slope = alpha / total if total > 0 else 0.0
            offsets = power**2 * (slope * costs + 1) / np.where(masses > 0, masses, 1)
            bounds = (power * slope * bounds + offsets[labels]) * data.row_weights
            return inputs.spread(data, np.minimum(bounds, 1, out=bounds))

    def _seedings(
        self, data: Data, runs: int, rng: np.random.Generator
    ) -> tuple[_core.Features, Indices, Floats]:
        """The rows in a scaling that resolves their costs, and k-means++ seedings with theirs."""
        for x, _ in _views(data):
            key = new_key(rng)
            seeds, totals = _core.seed_centres(x, data.weights, self.k, self._power, 1, runs, key)
            if self._resolved(totals.min()):
                break
        return x, seeds, totals

    def _resolved(self, cost: float) -> bool:
        return bool(cost > UNDERFLOWED ** (self._power / 2))

    def _profile(self, data: Data, m: int, rng: np.random.Generator) -> Profile:
        return clustering_profile(data, self.k, m, self._power, rng)

    def _sparse_cost(self, theta: Any, data: Data) -> float:
        """Distances are taken in a unit that keeps their squares in range."""
        rows = data.sparse_rows()
        centres = parameters(theta, (None, rows.shape[1]))
        unit = 1.0 if self._power == 2 else _core.reciprocal(largest(rows.data) or largest(centres))
        with np.errstate(over="ignore"):  # A centre that overflows is too far to be the nearest.
            x, centres = native(with_values(rows, rows.data * unit)), centres * unit
        totals = _core.assign(x, data.weights, centres, self._power, None, None)
        return float(totals[:, 1].sum()) / unit

    def _cost(self, theta: Any, data: Data) -> float:
        if data.is_sketch:
            return self._sparse_cost(theta, data)
        shapes = [(None, data.d)] + [(None,)] * (data.d == 1)
        centres = parameters(theta, *shapes).reshape(-1, data.d)

        def total(scaling: Scaling | None, centres: Floats) -> float:
            x = data.features(scaling)
            totals = _core.assign(x, data.weights, centres, self._power, None, None)
            return float(totals[:, 1].sum())

        cost = total(None, centres)
        if self._power == 2 or (self._resolved(cost) and cost < math.inf):
            return cost
        # The distances are roots of squares that have overflowed or underflowed.
        shift, scale = np.zeros(data.d), np.full(data.d, 1 / _RESCALE)
        if cost < math.inf:
            shift, scale = fine_scaling(data)
            scale = np.minimum(scale, _RESCALE)
        with np.errstate(over="ignore"):
            centres = np.nan_to_num((centres - shift) * scale)
        return total(Scaling(shift, scale), centres) / float(scale[0])

    def _fit(self, data: Data, rng: Seed, starts: int | None = None) -> Floats:
        rng, tries = np.random.default_rng(rng), 2 + int(math.log(self.k))
        starts = starts or (3 if data.n * data.d * self.k < _RESTART_WORK else 1)
        for x, restored in _views(data):
            runs = [
                fit_centres(x, data.weights, self.k, self._power, rng, tries, _STEPS, _TOLERANCE)
                for _ in range(starts)
            ]
            centres, cost = min(runs, key=lambda run: run[1])
            found = restored(centres)
            if self._resolved(cost):
                break
        return found

    def _statistics(self, data: Data, rows: Indices, rng: np.random.Generator) -> Statistics:
        data.refuse_sketch("weights='calibrated'")
        if len(rows) < _ROWS_PER_MOMENT * (data.d + 1):
            return super()._statistics(data, rows, rng)
        # The mean is taken after scaling, as that of subnormal rows has too few digits.
        x = data.features(distance_scaling(data, 0))
        mean, deviation, _ = x.moments(data.weights)
        offsets = _core.Subset(x, rows).matrix() - mean
        totals = np.append(np.zeros(data.d), data.total * (deviation @ deviation))
        return np.column_stack([offsets, np.square(offsets).sum(axis=1)]), totals

    def _trial_costs(self, data: Data, rows: Indices, rng: np.random.Generator) -> Statistics:
        """The costs of `rows` under some seedings, local optima and mixtures of them, and close
        estimates of the totals on all rows."""
        k, power = self.k, self._power
        count = max(min(len(rows) // _ROWS_PER_TRIAL, _TRIALS, _TRIAL_CENTRES // k), 1)
        x = data.features(distance_scaling(data, 0))
        scores = self._with_profile(data, ANY_SIZE, rng, stored_scores)
        pilot = scores.pilot(pilot_size(data.d, k), rng)
        few = _core.Stored((gathered(x, pilot.rows),))
        steps = [3 * (trial % 2) for trial in range(count)]
        pool = np.vstack([fit_centres(few, pilot.weights, k, power, rng, 1, s)[0] for s in steps])
        # A mixture takes its j-th centre from the j-th centres of all these solutions.
        mixtures = max(min(_MIXTURES_PER_TRIAL * count, _MIXTURE_ENTRIES // len(rows)), count)
        sources = rng.integers(count, size=(mixtures, k))
        sources[:count] = np.arange(count)[:, None]
        costs = _core.TrialCosts(x, pool, sources * k + np.arange(k), power)
        many = scores.pilot(_ROWS_FOR_TOTALS * len(rows), rng)
        totals = _core.Subset(costs, many.rows).column_moments(many.weights)[2]
        return _core.Subset(costs, rows).matrix(), totals

    def _judge(self, data: Data, rng: np.random.Generator) -> Search:
        # This pilot follows the scores, so that seedings can reach the rare rows.
        scores = self._with_profile(data, ANY_SIZE, rng, stored_scores)
        pilot = data.subset(*scores.pilot(_SEARCH_ROWS, rng))
        if data.is_sketch:
            rows, seedings = pilot.sparse_rows(), self._seedings(pilot, 10, rng)[1]
            found = [Compact(rows[seeds]) for seeds in seedings]
            found += [Compact(self._fit(pilot, rng, 1)) for _ in range(3)]
            return Search(found, "10 k-means++ seedings, 3 local optima")
        raw, chances = pilot.features().matrix(), pilot.weights_of(np.arange(pilot.n)) / pilot.total
        thetas = list(raw[self._seedings(pilot, 40, rng)[1]])
        thetas += list(raw[rng.choice(pilot.n, (40, self.k), p=chances)])
        thetas += [self._fit(pilot, rng, 1) for _ in range(20)]
        return Search(thetas, "40 k-means++ seedings, 40 sets of random rows, 20 local optima")


@dataclass(frozen=True)
class KMeans(_Clustering):
    """f(x, θ) is the squared distance to the nearest row of θ, a k × d matrix of centres.

    Parameters
    ----------
    k : int
        The number of centres.

    Raises
    ------
    TypeError, ValueError
        If k is not a positive integer.

    Examples
    --------
    >>> from dppcoreset import losses
    >>> losses.KMeans(2).cost([[0], [10]], [0, 2, 13])
    13.0
    """

    _power = 2


@dataclass(frozen=True)
class KMedian(_Clustering):
    """f(x, θ) is the Euclidean distance to the nearest row of θ, a k × d matrix of centres.

    Parameters
    ----------
    k : int
        The number of centres.

    Raises
    ------
    TypeError, ValueError
        If k is not a positive integer.

    Examples
    --------
    >>> from dppcoreset import losses
    >>> losses.KMedian(2).cost([[0], [10]], [0, 2, 13])
    5.0
    """

    _power = 1
