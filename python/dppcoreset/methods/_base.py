"""What a method is: it turns a problem into a design, and a design makes draws."""

from abc import ABC, abstractmethod

import numpy as np

from .._native.runtime import new_key
from ._designs import Design, Everything, Problem, Stratified
from ._quotas import Cells, capped_marginals, check_room


class Method(ABC):
    """The base class of the sampling methods.

    A method gives every row a probability, and draws rows with exactly those probabilities. The
    weights come from them. To write your own, subclass `ArrayMethod`.

    Examples
    --------
    >>> from dppcoreset import methods
    >>> isinstance(methods.Tree(), methods.Method)
    True
    """

    @property
    def _needs_profile(self) -> bool:
        return False

    @abstractmethod
    def _design(self, problem: Problem, rng: np.random.Generator) -> Design:
        """For fewer draws than rows, with no strata and any weights."""

    def _prepare(self, problem: Problem, rng: np.random.Generator) -> Design:
        if problem.m >= problem.data.n:
            problem.data.features().scan()
            return Everything(problem.data.n)
        if problem.strata or problem.equal:
            return self._constrained(problem, rng)
        return self._design(problem, rng)

    def _constrained(self, problem: Problem, rng: np.random.Generator) -> Design:
        """For strata or equal weights. Here each stratum is a problem of its own, with draws in
        proportion to its scores."""
        data, m, profile, strata, minimum = problem[:5]
        if problem.equal or strata is None:
            raise ValueError(f"weights='equal' needs method='balanced' or 'tree', not {self!r}.")
        check_room(strata.sizes, m, minimum)
        cells = Cells.of(data.n, strata, None)
        profile = profile and profile._replace(scores=profile.scores.stored())
        masses = strata.totals(
            capped_marginals(profile.scores.values(), m) if profile else data.weights
        )
        quotas = cells.quotas(masses[cells.numbers] * (m / masses.sum()), m, minimum)
        assert quotas is not None
        members = [strata.rows[number] for number in cells.numbers]
        parts = (
            Problem(data.subset(rows), int(count), profile and profile.subset(rows))
            for rows, count in zip(members, cells.settled(quotas, new_key(rng)), strict=True)
        )
        return Stratified([self._prepare(part, rng) for part in parts], np.concatenate(members))
