"""Thinning: one read of the scores leaves a small pool of rows, and tells their exact marginals.

Row i of a cell that gets k draws has the marginal min(1, c · score_i), with the c for which those
sum to k. Thinning keeps each cell's total score and leaves heavy rows as they are, so its small
pool tells c exactly as all rows would. The pool's masses are not random, only its rows are. So
nothing that is decided from the masses can bias a draw.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._native import _core
from .._native.runtime import new_key
from .._types import Floats, Indices
from ._designs import Draw, Problem
from ._quotas import Cells, capped_marginals, check_room

_SLACK = 1.3  # The rows are read again if thinning has added this many times the variance planned.
_ROUNDING = 1e-9  # of sums, in a marginal


class Pool(NamedTuple):
    """The rows that thinning left, cell by cell, with masses whose expectations are the scores."""

    rows: Indices
    masses: Floats
    scores: Floats
    ends: Indices

    def each(self, values: Floats) -> Floats:
        """For each row, its cell's value."""
        return values.repeat(np.diff(self.ends, prepend=0)) if len(values) > 1 else values

    def at(self, places: Indices) -> Pool:
        """The rows at these places, which ascend."""
        ends = places.searchsorted(self.ends)
        return Pool(self.rows[places], self.masses[places], self.scores[places], ends)

    def totals(self, values: Floats) -> Floats:
        return np.add.reduceat(values, np.append(0, self.ends[:-1]))


class Thinning:
    """It thins to `factor` rows a draw, which adds at most 1/factor of the variance of independent
    draws. The factor must be 2 or more, and for equal weights the scores must be flat."""

    def __init__(self, problem: Problem, factor: float, rng: np.random.Generator) -> None:
        self._problem, self._factor, self._scores = problem, factor, problem.profile.scores
        data, m, classes = problem.data, problem.m, problem.profile.classes
        keys = new_key(rng), new_key(rng)
        if problem.strata:
            check_room(problem.strata.sizes, m, problem.minimum)
        if classes and not 1 < np.count_nonzero(classes.sizes) <= m:
            classes = None
        pool = self._set_up(Cells.of(data.n, problem.strata, classes), *keys)
        if pool is None:  # m is too small to keep every class too.
            pool = self._set_up(Cells.of(data.n, problem.strata, None), *keys)
        self.is_random = bool(self._levels.any() or np.any(self._quotas % 1))
        self._pool = pool if problem.once or not self._levels.any() else None

    def _set_up(self, cells: Cells, thinning_key: int, rounding_key: int) -> Pool | None:
        """Finds the quotas, their scales, and levels that suit those. Returns the last pool, or
        None if there are no such quotas."""
        problem, self._cells = self._problem, cells
        self._levels = self._forecast_levels()
        while True:
            pool = self._thin(thinning_key)
            self._scores.check(float(pool.masses.sum()))
            if (quotas := self._quotas_for(pool, rounding_key)) is None:
                return None
            self._quotas, counts = quotas, (np.floor(quotas), np.ceil(quotas))
            self._scales = [_core.marginal_scales(pool.masses, pool.ends, own) for own in counts]
            down, up = self._scales
            # A survivor of duels stands for several rows, so no cap may cut its mass.
            light = pool.totals(pool.masses * (pool.masses <= pool.each(self._levels)))
            self.merged = np.minimum(self._levels, light)
            sizes = np.diff(pool.ends, prepend=0)
            is_exact = np.all((up * self.merged <= 1 + _ROUNDING) & (sizes >= counts[1]))
            added = np.sum(quotas * (down + quotas % 1 * (up - down)) * self.merged)
            if is_exact and added <= _SLACK * problem.m / self._factor:
                break
            self._levels = np.minimum(self._levels, self._levels_for(light, quotas))
        if problem.equal:
            self._check_equal(pool)
        return pool

    def _levels_for(self, masses: Floats, quotas: Floats) -> Floats:
        """A cell that has few rows for its draws keeps them all."""
        is_thinned = self._cells.sizes > self._factor * np.ceil(quotas)
        return np.where(is_thinned, masses / (self._factor * quotas), 0)

    def _forecast_levels(self) -> Floats:
        """As if all rows scored alike. A group that needs more than its share is thinned less."""
        cells, (data, m) = self._cells, self._problem[:2]
        shares = cells.sizes / data.n
        boosts = [
            np.maximum(needs / (m * np.bincount(groups, shares)), 1)[groups]
            for groups, _, needs in cells.sides(self._problem.minimum)
        ]
        quotas = m * shares * (1 if self._problem.equal else np.maximum(*boosts))
        return self._levels_for(self._scores.total * shares, quotas)

    def _thin(self, key: int) -> Pool:
        cells, levels = self._cells, np.zeros(self._cells.n_codes)
        levels[cells.numbers] = self._levels
        column, weights = self._scores.column, self._problem.data.weights
        rows, masses, scores, ends = _core.thin(column, weights, cells.codes, levels, key)
        return Pool(rows, masses, scores, ends[cells.numbers])

    def _quotas_for(self, pool: Pool, key: int) -> Floats | None:
        cells, m, minimum = self._cells, self._problem.m, self._problem.minimum
        if len(cells.sizes) == 1:
            return np.array([float(m)])
        if self._problem.equal:
            quotas: Floats = pool.totals(pool.masses) * (m / pool.masses.sum())
            cells.check_equal(quotas, m, minimum)
            return np.minimum(quotas, cells.sizes)
        # A survivor of duels that is capped makes these only rough, and the rows are read again.
        masses = pool.totals(capped_marginals(pool.masses, m))
        found = cells.quotas(masses, m, minimum if self._problem.strata else 1)
        return None if found is None else cells.settled(found, key)

    def _check_equal(self, pool: Pool) -> None:
        data, m = self._problem[:2]
        wanted = data.weights_of(pool.rows) * (m / data.total)
        if not np.allclose(self.marginals_of(pool), wanted, _ROUNDING, 0):
            raise ValueError(
                "weights='equal' is impossible: some rows have more sample_weight than one row of "
                f"the coreset can, which is about {data.total * data.unit / m:.3g}. Lower m."
            )

    def _marginals(self, scores: Floats, each: Callable[[Floats], Floats]) -> Floats:
        """A mixture of those for the cell's quota rounded down and rounded up. `each` gives every
        row its cell's value."""
        down, up = self._scales
        marginals = np.minimum(scores * each(down), 1)
        if np.any(chances := self._quotas % 1):
            marginals += each(chances) * (np.minimum(scores * each(up), 1) - marginals)
        return marginals

    def marginals_of(self, pool: Pool) -> Floats:
        return self._marginals(pool.scores, pool.each)

    def marginals(self) -> Floats:
        codes, numbers = self._cells.codes, self._cells.numbers
        places = numbers.searchsorted(np.arange(self._cells.n_codes))
        cells = np.zeros(1, np.int64) if codes is None else places[codes]
        return self._marginals(self._scores.values(), lambda values: values[cells])

    def pool_and_scales(self, rng: np.random.Generator) -> tuple[Pool, Floats]:
        """A pool, and the scales that give each of its cells a whole number of draws."""
        pool = self._pool or self._thin(new_key(rng))
        counts = self._cells.rounded(self._quotas, new_key(rng))
        return pool, np.where(counts > self._quotas, *reversed(self._scales))


def thinned(problem: Problem, rng: np.random.Generator) -> Draw:
    """m rows by their scores alone, for a summary or a pool. Every stratum and class is kept."""
    n = problem.data.n
    if problem.m >= n:
        return Draw.certain(n, np.arange(n))
    thinning = Thinning(problem._replace(once=True), 2, rng)
    pool, scales = thinning.pool_and_scales(rng)
    masses = np.minimum(pool.masses * pool.each(scales), 1)
    pool = pool.at(np.flatnonzero(_core.round_in_order(masses, pool.ends, new_key(rng))))
    chances = thinning.marginals_of(pool)
    # The order of storage says nothing of the next rows, so each counts as drawn by itself.
    return Draw.certain(n, pool.rows)._replace(
        weights=1 / chances, probabilities=chances, own=1 - chances
    )
