"""How many draws each cell gets. A cell holds the rows of one class in one stratum.

Each cell gets a positive quota, which need not be whole, such that every stratum and class has its
minimum. Rounding the quotas at random keeps their means and those minimums.
"""

from typing import NamedTuple, Self

import numpy as np

from .._input.groups import Groups
from .._native import _core
from .._types import Array, Codes, Floats, Indices

_HALVINGS = 56  # of an interval of logs, which leaves only rounding error
# Quotas that have not settled after this many rounds are starving some cell of its chance.
_ROUNDS = 1000
_SETTLED = 1e-10  # the largest shortfall in a sum of quotas, which is the chance of missing it


class Cells(NamedTuple):
    """Those that have rows. `numbers` are their codes, among `n_codes`."""

    codes: Codes | None  # of each row, unless all are in one cell
    n_codes: int
    numbers: Indices
    sizes: Floats
    strata: Indices
    classes: Indices

    @classmethod
    def of(cls, n: int, strata: Groups | None, classes: Groups | None) -> Self:
        groups = strata.crossed(classes) if strata and classes else strata or classes
        if groups is None:
            one = np.zeros(1, np.int64)
            return cls(None, 1, one, np.array([float(n)]), one, one)
        numbers = np.flatnonzero(groups.sizes)
        if strata and classes:
            sides = groups.labels[numbers].T
        else:
            sides = np.outer([bool(strata), bool(classes)], numbers)
        places = (np.unique(side, return_inverse=True)[1] for side in sides)
        return cls(groups.codes, len(groups), numbers, groups.sizes[numbers], *places)

    def sides(self, minimum: int) -> list[tuple[Indices, Floats, Floats]]:
        """For the classes and the strata: each cell's group, and each group's rows and need."""
        sides = []
        for groups, least in (self.classes, 1), (self.strata, minimum):
            sizes = np.bincount(groups, self.sizes).astype(float)
            sides.append((groups, sizes, np.minimum(sizes, least)))
        return sides

    def quotas(self, masses: Floats, m: int, minimum: int) -> Floats | None:
        """Near to `masses`, which sum to m. None if no quotas keep every stratum and class, and
        give every row a chance. The classes and the strata are scaled in turn."""
        sides = self.sides(minimum)
        factors = [np.ones(len(sizes)) for _, sizes, _ in sides]
        quotas, wanted = masses, masses.copy()
        for _ in range(_ROUNDS):
            for (groups, sizes, needs), factor in zip(sides, factors, strict=True):
                sums = np.bincount(groups, quotas)
                change = _fill(sums / factor, needs, sizes, m) / sums
                factor *= change
                wanted *= change[groups]
                quotas = np.minimum(wanted, self.sizes)
            shortfall = max((needs - np.bincount(own, quotas)).max() for own, _, needs in sides)
            if shortfall < _SETTLED and abs(quotas.sum() / m - 1) < _SETTLED / 100:
                return quotas
            if quotas.min() < _SETTLED * masses.min():
                break
        return None

    def check_equal(self, quotas: Floats, m: int, minimum: int) -> None:
        """Quotas that follow the weights alone cannot make room for a small stratum."""
        groups, _, needs = self.sides(minimum)[1]
        draws = np.bincount(groups, quotas)
        if (shortfall := (needs / draws).max() - _SETTLED) > 1 and len(draws) > 1:
            raise ValueError(
                f"weights='equal' is impossible: at equal weights, the smallest stratum gets "
                f"{draws.min():.3g} of the {m} rows, under min_per_stratum={minimum}. Raise m "
                f"to {int(np.ceil(m * shortfall)):,}, or merge some strata."
            )

    def rounded(self, quotas: Floats, key: int) -> Floats:
        """A spare class tops up each stratum to a whole sum, and a spare stratum each class."""
        if not np.any(quotas % 1):
            return quotas
        by_stratum, by_class = (np.bincount(own, quotas) for own in (self.strata, self.classes))
        s, c = len(by_stratum), len(by_class)
        values = np.concatenate([quotas, -by_stratum % 1, -by_class % 1], dtype=np.float64)
        left = np.concatenate([self.strata, np.arange(s), np.full(c, s)])
        right = np.concatenate([self.classes, np.full(s, c), np.arange(c)]) + s + 1
        return _core.round_table(values, left, right, s + c + 2, key)[: len(quotas)]

    def settled(self, quotas: Floats, key: int) -> Floats:
        """Rounded once and for all, if that leaves no cell empty. The weights then make up for the
        rounding, which would otherwise add to the variance."""
        if quotas.min() < 1 - _SETTLED:
            return quotas
        return self.rounded(np.maximum(quotas, 1), key)


def _fill(masses: Array, least: Floats, sizes: Floats, m: int) -> Floats:
    """Numbers that sum to m, in proportion to `masses` where they lie between their bounds."""
    shares = masses / masses.sum()
    if np.all((least <= m * shares) & (m * shares <= sizes)):
        return np.asarray(m * shares)
    low, high = -1.0, float(np.log(m / shares.min())) + 1  # the log of the multiplier
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        too_many = np.minimum(np.maximum(shares * np.exp(middle), least), sizes).sum() > m
        low, high = (low, middle) if too_many else (middle, high)
    return np.asarray(np.clip(shares * np.exp(low), least, sizes))


def check_room(sizes: Floats, m: int, minimum: int) -> None:
    if (needed := int(np.minimum(sizes, minimum).sum())) > m:
        raise ValueError(
            f"m={m} is too small for {np.count_nonzero(sizes)} strata with {minimum} row(s) from "
            f"each. Raise m to {needed}, or merge some strata."
        )


def capped_marginals(scores: Floats, count: int) -> Floats:
    """min(1, c · score), with the c for which they sum to `count`."""
    scale = _core.marginal_scales(scores, np.array([len(scores)]), np.array([float(count)]))
    return np.minimum(scores * scale, 1)
