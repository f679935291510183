"""The default method and the tree. Both follow the loss's scores and geometry."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._native import _core
from .._types import Points
from ..losses._profile import Grids, Term
from ._base import Method
from ._cells import Candidates, CellDesign, Choice
from ._designs import Design, Problem

_LEAST_ROWS_PER_DRAW = 16
# Each of these is for a flexible profile, and then for any other. Beyond the pool's rows, fewer are
# kept per draw, so time and memory stay bounded. A balanced draw halves its rows once a level.
_POOL_ROWS, _LEVELS = {True: 2**18, False: 2**22}, {True: 3, False: 4}


def _rows_per_draw(problem: Problem) -> float:
    """The pool's size matters less in more dimensions, where more variance is left anyway."""
    d = problem.data.d
    wanted = 512 if d <= 2 else 256 if d <= 4 else 128 if d <= 128 else 64
    return min(
        max(_POOL_ROWS[problem.profile.is_flexible] / problem.m, _LEAST_ROWS_PER_DRAW), wanted
    )


def _points(problem: Problem, candidates: Candidates) -> Points:
    return problem.profile.geometry(candidates.rows, candidates.weights).points()


class Spreading(Method):
    """A method whose design has cells, and so serves classes, strata and equal weights."""

    _needs_profile = True

    @abstractmethod
    def _chooser(
        self, problem: Problem, candidates: Candidates, rng: np.random.Generator
    ) -> Callable[[int], Choice]: ...

    def _design(self, problem: Problem, rng: np.random.Generator) -> Design:
        profile = problem.profile.flat(problem.data) if problem.equal else problem.profile
        problem = problem._replace(given_profile=profile._replace(scores=profile.scores.refined()))
        return CellDesign(problem, self._chooser, _rows_per_draw(problem), rng)

    _constrained = _design


@dataclass(frozen=True)
class Balanced(Spreading):
    """Draws with the marginals of `Tree`, choosing the rows together so that their errors cancel.

    The marginals are exact and there are exactly m rows. The law is no DPP, so the variance bound
    of `Tree` does not cover it.

    Examples
    --------
    >>> import numpy as np
    >>> from dppcoreset import coreset, methods
    >>> X = np.random.default_rng(0).normal(size=(1000, 2))
    >>> len(coreset(X, 20, method=methods.Balanced()))
    20
    """

    def _chooser(
        self, problem: Problem, candidates: Candidates, rng: np.random.Generator
    ) -> Callable[[int], Choice]:
        rows, masses, weights, thinned, ends = candidates
        points = _points(problem, candidates)

        def choose(key: int) -> Choice:
            wanted = problem.profile.balance(rows, masses * weights, np.random.default_rng(key))
            terms = [term for term in wanted if isinstance(term, Term)]
            grids = [term for term in wanted if isinstance(term, Grids)]
            n, levels = problem.data.n, _LEVELS[problem.profile.is_flexible]
            return _core.sample_balanced(
                points, masses, weights, thinned, ends, terms, grids, n, levels, key
            )

        return choose


@dataclass(frozen=True)
class Tree(Spreading):
    """A projection DPP with marginals in proportion to the loss's scores, drawn in linear time.

    Rows that the loss finds alike are rarely drawn together. Every class, and every isolated
    cluster that the loss finds, is kept if m allows a row for each.

    Examples
    --------
    >>> import numpy as np
    >>> from dppcoreset import coreset, methods
    >>> X = np.random.default_rng(0).normal(size=(1000, 2))
    >>> len(coreset(X, 20, method=methods.Tree()))
    20
    """

    def _chooser(
        self, problem: Problem, candidates: Candidates, rng: np.random.Generator
    ) -> Callable[[int], Choice]:
        trees = _core.DuelTree(_points(problem, candidates), candidates.masses, candidates.ends)

        def choose(key: int) -> Choice:
            places, own, links, swings, signs = trees.sample_with_errors(key)
            return places, own + candidates.thinned[places], links, swings, signs

        return choose
