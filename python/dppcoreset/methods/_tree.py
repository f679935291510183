"""The default method: a tree DPP with marginals in proportion to the loss's scores."""

from dataclasses import dataclass

import numpy as np

from .._data import Data
from .._profile import Profile
from ..losses import Loss
from ._base import Combined, Design, Method, Placed, Problem, Stratum
from ._forest import Forest, rows_per_draw
from ._strata import stratify

# A stratum with fewer draws or rows than these would not repay a geometry of its own.
_OWN_DRAWS, _OWN_ROWS = 32, 2048


@dataclass(frozen=True)
class Tree(Method):
    """A projection DPP with marginals in proportion to the loss's scores, drawn in linear time.

    Rows that the loss finds alike are rarely drawn together. Each class is drawn on its own, if
    the loss has classes and m allows a row for each.
    """

    def _profile(self, loss: Loss, data: Data, m: int, rng: np.random.Generator) -> Profile | None:
        return loss._profile(data, m, rng, for_tree=True)

    def _design(self, problem: Problem, rng: np.random.Generator) -> Design:
        if strata := _by_class(problem):
            return _forests(problem, strata)
        return Forest(problem, rows_per_draw(problem))

    def _prepare_strata(
        self, problem: Problem, strata: list[Stratum], rng: np.random.Generator
    ) -> Design:
        finer = []
        for stratum in strata:
            classes = _by_class(stratum.problem)
            finer += [Stratum(stratum.rows[rows], part) for rows, part in classes] or [stratum]
        return _forests(problem, finer)


def _by_class(problem: Problem) -> list[Stratum]:
    classes = problem.profile and problem.profile.classes
    if not classes or not 1 < sum(len(rows) > 0 for rows in classes.rows) <= problem.m:
        return []
    return stratify(problem, classes, 1) if problem.m < problem.data.n else []


def _forests(problem: Problem, strata: list[Stratum]) -> Design:
    data, _, profile = problem
    assert profile is not None
    factor, designs, small = rows_per_draw(problem), [], []
    for rows, part in strata:
        if part.m >= _OWN_DRAWS and len(rows) >= _OWN_ROWS:
            designs.append(Placed(Forest(part, factor), rows))
        else:
            small.append(Stratum(rows, part))
    if small:
        rows, parts = np.concatenate([s.rows for s in small]), [s.problem for s in small]
        scores = np.concatenate([part.profile.scores for part in parts if part.profile])
        pooled = Problem(data.subset(rows), sum(p.m for p in parts), profile.subset(rows, scores))
        designs.append(Placed(Forest(pooled, factor, [(p.data.n, p.m) for p in parts]), rows))
    return Combined(data.n, designs)
