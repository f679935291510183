"""The default method, for rows that are cut into folds."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._native.runtime import new_key
from .._types import Indices
from ..methods import Balanced
from ..methods._cells import Candidates, Choice
from ..methods._designs import Problem


@dataclass(frozen=True, eq=False, repr=False)
class BalancedByFold(Balanced):
    """If folds were balanced together, the errors of one would oppose those of the others, and a
    flexible model would score worse than it is."""

    folds: Indices  # of the table's rows

    def __repr__(self) -> str:
        return repr(Balanced())

    def _chooser(
        self, problem: Problem, candidates: Candidates, rng: np.random.Generator
    ) -> Callable[[int], Choice]:
        rows, positions = candidates.rows, problem.data.positions
        folds = self.folds[rows if positions is None else positions[rows]]
        starts = np.flatnonzero(np.diff(folds, prepend=-1)).tolist()
        choosers = [
            Balanced._chooser(self, problem, candidates.between(start, end), rng)
            for start, end in zip(starts, [*starts[1:], len(rows)], strict=True)
        ]

        def choose(key: int) -> Choice:
            chosen = (
                own(new_key(np.random.default_rng([key, i]))) for i, own in enumerate(choosers)
            )
            parts = ((c[0] + start, *c[1:]) for c, start in zip(chosen, starts, strict=True))
            places, own, links, swings, signs = map(np.concatenate, zip(*parts, strict=True))
            return places, own, links, swings, signs

        return choose
