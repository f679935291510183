"""The design of the balanced and tree methods: thin, round the quotas, choose."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._native.runtime import new_key
from .._types import NO_INDICES, Bits, Floats, Indices
from ._designs import Design, Draw, Problem
from ._thinning import Thinning


class Candidates(NamedTuple):
    """The rows of a pool that are left to chance. Their masses have a whole sum in each cell."""

    rows: Indices
    masses: Floats
    weights: Floats  # those that the rows would get
    thinned: Floats  # what thinning adds to each row's own term of the variance
    ends: Indices

    def between(self, start: int, end: int) -> Candidates:
        """Some whole cells."""
        masses, weights, thinned = (own[start:end] for own in self[1:4])
        ends = self.ends[(self.ends > start) & (self.ends <= end)] - start
        return Candidates(self.rows[start:end], masses, weights, thinned, ends)


# Places among the candidates, and the four terms of their variance, as in a Draw.
Choice = tuple[Indices, Floats, Floats, Floats, Bits]
# For some candidates, it makes a function that chooses among them, given a key.
Chooser = Callable[[Problem, Candidates, np.random.Generator], Callable[[int], Choice]]


class CellDesign(Design):
    """The chooser gets a pool of about `factor` rows a draw."""

    def __init__(
        self, problem: Problem, chooser: Chooser, factor: float, rng: np.random.Generator
    ) -> None:
        self._problem, self._chooser = problem, chooser
        self._thinning = Thinning(problem, factor, rng)
        self._choose: Callable[[int], Choice] | None = None  # kept if every draw has one pool

    def marginals(self) -> Floats:
        return self._thinning.marginals()

    def draw(self, rng: np.random.Generator) -> Draw:
        problem, thinning = self._problem, self._thinning
        pool, scales = thinning.pool_and_scales(rng)
        own_scales = pool.each(scales)
        masses, marginals = pool.masses * own_scales, thinning.marginals_of(pool)
        # Each row's marginal once its cell has its count, and the mass at which duels left it.
        given_count = np.minimum(pool.scores * own_scales, 1)
        thinned = np.maximum(pool.each(np.minimum(scales * thinning.merged, 1)) - given_count, 0)

        # Certain rows are often outliers, and stay out of the geometry.
        certain, free = np.flatnonzero(masses >= 1), np.flatnonzero((masses > 0) & (masses < 1))
        chosen = Draw.certain(0, NO_INDICES)
        if free.size:
            rows = pool.rows[free]
            weights = problem.data.weights_of(rows) / marginals[free]
            ends = free.searchsorted(pool.ends)
            candidates = Candidates(rows, masses[free], weights, thinned[free], ends)
            choose = self._choose or self._chooser(problem, candidates, rng)
            self._choose = None if thinning.is_random else choose
            places, own, links, swings, signs = choose(new_key(rng))
            chosen = Draw.certain(0, free[places])
            chosen = chosen._replace(own=own, links=links, swings=swings, signs=signs)
        draw = Draw.joined(
            [chosen, Draw.certain(problem.data.n, certain)._replace(own=thinned[certain])]
        )
        at = draw.rows
        # Rounding the quotas adds variance, even to a row that is certain once it is done.
        own = draw.own + np.maximum(given_count[at] - marginals[at], 0)
        probabilities = marginals[at]
        return draw._replace(
            rows=pool.rows[at], weights=1 / probabilities, probabilities=probabilities, own=own
        )
