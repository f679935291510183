"""Cuts all rows into folds, for any of scikit-learn's splitters."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import KFold, StratifiedKFold, check_cv

from .._native.runtime import new_key
from .._types import Indices
from ..methods import Balanced
from ..methods._cells import Candidates, Choice
from ..methods._designs import Problem

_TRAIN, _TEST = 1, 2  # These flags make up a role, as a row may have both or neither.
_ROWS_PER_FOLD = 4  # With fewer, a draw would follow the folds and no longer the loss.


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


def splitter_for(cv: Any, y: Any, classifier: bool, groups: Any, rng: np.random.Generator) -> Any:
    splitter = check_cv(cv, y, classifier=classifier)
    if cv is not None and not isinstance(cv, Integral):
        return splitter
    if groups is not None:
        raise ValueError(f"cv={cv} would ignore groups. Pass a splitter such as GroupKFold.")
    kind = StratifiedKFold if isinstance(splitter, StratifiedKFold) else KFold
    return kind(splitter.n_splits, shuffle=True, random_state=rng.integers(2**31))


def cut_folds(splits: Any, n: int, m: int) -> tuple[Indices, Indices]:
    """Each row's fold, and each fold's role in each split.

    A fold is a set of rows that every split treats alike, so any splitter has folds.
    """
    folds, roles = np.zeros(n, np.int64), np.zeros((1, 0), np.int64)
    kinds = (_TRAIN | _TEST) + 1
    for train, test in splits:
        role = np.zeros(n, np.int8)
        for rows, flag in (np.asarray(train), _TRAIN), (np.asarray(test), _TEST):
            role[rows] |= flag
            if rows.dtype != bool and np.count_nonzero(role & flag) < len(rows):
                raise ValueError("cv repeats a row within a split. Use one that does not.")
        keys = folds * kinds + role
        occurs = np.bincount(keys) > 0
        folds, found = (np.cumsum(occurs) - 1)[keys], np.flatnonzero(occurs)
        roles = np.column_stack([roles[found // kinds], found % kinds])
        if m < n and m < len(roles) * _ROWS_PER_FOLD:
            raise ValueError(
                f"cv cuts the rows into {len(roles)} or more parts, too many to draw m={m} rows "
                f"from, at {_ROWS_PER_FOLD} each. Use fewer splits or repeats, or raise m."
            )
    return folds, roles.T


def splits_of(roles: Indices) -> list[tuple[Indices, Indices]]:
    """The train and test rows of each split, from each row's role in it."""
    return [(np.flatnonzero(role & _TRAIN), np.flatnonzero(role & _TEST)) for role in roles]
