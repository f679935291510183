"""What a loss tells a method: which rows matter, which are alike, and which totals to keep."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from .._input.groups import Groups
from .._input.pilots import Pilot
from .._input.rows import Data
from .._native import _core
from .._native.runtime import new_key
from .._types import Floats, Indices

GROUP_SHARE = 0.2  # of the scores, which keeps a rare class from going without rows
_GREATEST_SURPRISE = 1.05  # A total this far from its forecast comes from rows that it did not see.


class Misled(Exception):
    """Scores were fitted to a sample that missed something. They must be fitted to all rows."""


@dataclass(frozen=True)
class Scores:
    """How much each row matters: its value in `column`, which is positive, times its weight.

    The column is computed as the rows are read. `total` is the sum of the scores, or a forecast.
    `refine` fits other scores, which suit a draw that spreads its rows better than these do.
    """

    data: Data
    column: _core.Features
    total: float
    is_forecast: bool = False
    refine: Callable[[], Scores] | None = None

    @staticmethod
    def of(data: Data, column: _core.Features, sample: Pilot | None) -> Scores:
        """With the total that a sample forecasts, or with None the true one."""
        if sample is None:
            return Scores(data, column, column.power_sum(1, data.weights))
        return Scores(
            data, column, _core.Subset(column, sample.rows).power_sum(1, sample.weights), True
        )

    @staticmethod
    def uniform(data: Data) -> Scores:
        return Scores(data, _core.Stored((), constant=1 / data.total, rows=data.n), 1.0)

    @staticmethod
    def by_group(data: Data, groups: Groups) -> Scores:
        """The same total for each group."""
        masses = groups.totals(data.weights)
        table = 1 / np.where(masses > 0, masses, np.inf)
        return Scores(
            data, _core.LookedUp(table[:, None], groups.codes), float(np.count_nonzero(masses))
        )

    def mixed(self, *others: tuple[Scores, float]) -> Scores:
        """Scores that sum to 1, of which each of the others has its share and these the rest."""
        parts = [(self, 1 - sum(share for _, share in others)), *others]
        whole = sum(share for scores, share in parts if scores.total)
        factors = np.array([[share / whole / (scores.total or np.inf)] for scores, share in parts])
        columns = reduce(_core.Joined, (scores.column for scores, _ in parts))
        is_forecast = self.is_forecast or any(scores.is_forecast for scores, _ in others)
        refine = self.refine and (lambda: self.refined().mixed(*others))
        return Scores(self.data, _core.Transformed(columns, factors), 1.0, is_forecast, refine)

    def refined(self) -> Scores:
        return self.refine() if self.refine else self

    def check(self, total: float) -> None:
        """`total` is the true one. This depends on the scores alone, so it cannot bias a draw."""
        close = self.total / _GREATEST_SURPRISE < total < self.total * _GREATEST_SURPRISE
        if self.is_forecast and not close:
            raise Misled

    def values(self) -> Floats:
        values = self.column.matrix()[:, 0]
        values *= self.data.row_weights
        self.check(float(values.sum()))
        return values

    def stored(self) -> Scores:
        """The same, for many reads."""
        values = self.column.matrix()[:, 0]
        self.check(
            float((values if self.data.weights is None else values * self.data.weights).sum())
        )
        return replace(self, column=_core.Stored((values,)), is_forecast=False)

    def subset(self, rows: Indices) -> Scores:
        return Scores.of(self.data.subset(rows), _core.Subset(self.column, rows), None)

    def pilot(self, size: int, rng: np.random.Generator, cells: Groups | None = None) -> Pilot:
        """About `size` rows by their scores, or fewer if some are heavy. Each cell gets a row."""
        levels = np.full(
            1 if cells is None else len(cells), self.total / size * (size < self.data.n)
        )
        codes = None if cells is None else cells.codes
        rows, masses, scores, _ = _core.thin(
            self.column, self.data.weights, codes, levels, new_key(rng)
        )
        return Pilot(rows, self.data.weights_of(rows) * (masses / scores))


# A geometry takes rows and the weights that they would get if drawn. Its vectors are close when
# the rows' weighted losses are alike for the parameters that matter.
Geometry = Callable[[Indices, Floats], _core.Features]


class Term(NamedTuple):
    """Some features of the rows, for a weight of 1, and their spread beside that of other terms."""

    features: _core.Features
    importance: float = 1.0


class Grids(NamedTuple):
    """The sums of `amounts` in the cells of random grids over `ranks`, which lie in [0, 1).

    Grid g has `divisions[g, j]` cells along rank j, or with 0 ignores it. They are shifted by
    `shifts[g, j]` of a cell. `importance` is as for a Term.
    """

    ranks: _core.Features
    amounts: _core.Features
    divisions: Floats
    shifts: Floats
    importance: float = 1.0


# It takes rows, the weight that each of them stands for, and a generator.
Balance = Callable[[Indices, Floats, np.random.Generator], Sequence[Term | Grids]]


class Profile(NamedTuple):
    """Only `scores` are fitted at once: a method that needs no more calls neither function.
    `classes` are groups that should each have a row in the coreset. A profile `is_flexible` if it
    is for models whose own noise hides the last digits of balance."""

    scores: Scores
    geometry: Geometry
    balance: Balance
    classes: Groups | None = None
    is_flexible: bool = False

    def flat(self, data: Data) -> Profile:
        """Favours no row. Unlike `weights="equal"`, it still makes room for a rare class."""
        data.features().scan()  # No score will now read the rows, which is what checks them.
        return self._replace(scores=Scores.uniform(data))

    def subset(self, rows: Indices) -> Profile:
        geometry, balance = self.geometry, self.balance
        return Profile(
            self.scores.subset(rows),
            lambda few, weights: geometry(rows[few], weights),
            lambda few, masses, rng: balance(rows[few], masses, rng),
            self.classes and self.classes.subset(rows),
            self.is_flexible,
        )
