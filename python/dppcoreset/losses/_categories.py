"""Makes a profile serve questions about the groups of a table's categories."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from .._input.pilots import sample_of, seen_through
from .._input.rows import Data
from .._input.scaling import standard_scaling
from .._native import _core
from .._types import Floats, Indices
from ._balance import MOST_FEATURES, all_products, together
from ._geometry import leading_directions, side_by_side, weighted_rows, weighted_vectors
from ._profile import Profile, Scores, Term


class _Tuning(NamedTuple):
    """The choices behind a draw from a table with categories. None of them can bias it."""

    rare_share: float = 0.1  # of the scores, which is shared equally among a category's values,
    least_rows_per_value: int = 4  # unless they would get fewer rows than this.
    rows_per_value: int = 20  # A category whose values get fewer cannot be answered for anyway.
    few_values: int = 16  # One with more counts for less, as the tree cannot part all of them.
    dimensions: int = 12  # of each part of the geometry, as the tree slows with more
    sums_importance: float = 2  # of sums by value, which are what a table is mostly asked for
    other_spread: float = 0.8  # of the rest of the geometry, over that of the categories


_TUNING = _Tuning()


def with_categories(profile: Profile, data: Data, m: int, rng: np.random.Generator) -> Profile:
    """Rare values get more than their share, and rows of one value are neighbours in the tree."""
    categories = data.encoding.categories if data.encoding else ()
    shared = [own.groups for own in categories if own.n_values * _TUNING.least_rows_per_value <= m]
    if not (shared and data.encoding):
        return profile
    by_value = (Scores.by_group(data, groups.subset(data.positions)) for groups in shared)
    scores = profile.scores.mixed(*((own, _TUNING.rare_share / len(shared)) for own in by_value))
    if not (few := [own for own in categories if own.n_values * _TUNING.rows_per_value <= m]):
        return profile._replace(scores=scores)

    lookups: list[_core.Features] = [
        _core.Scaled(lookup, np.full(lookup.cols, min(_TUNING.few_values / count, 1) ** 0.5))
        for _, count, lookup in few
    ]
    values = reduce(_core.Joined, lookups)
    values = values if data.positions is None else _core.Subset(values, data.positions)
    # With nothing to predict, the questions are about sums of the columns themselves.
    count = max(data.encoding.unitless.start, 1)
    x = data.features(standard_scaling(seen_through(data, sample_of(data, rng))))
    numbers = np.eye(data.d, count)

    def by_numbers(rows: Indices, weights: Floats) -> _core.Features:
        weighted = weighted_rows(_core.Subset(x, rows), weights)
        return leading_directions(weighted, _TUNING.dimensions, numbers)

    def balance(rows: Indices, masses: Floats, rng: np.random.Generator) -> list[Term]:
        """The count of each value, and the sums of the numbers for each."""
        own = _core.Remembered(leading_directions(_core.Subset(values, rows)))
        sums = leading_directions(_core.Subset(x, rows), MOST_FEATURES // own.cols, numbers)
        return [Term(own), Term(all_products(own, _core.Remembered(sums)), _TUNING.sums_importance)]

    others = by_numbers if data.y is None else profile.geometry
    geometry = side_by_side(
        weighted_vectors(values, _TUNING.dimensions), others, _TUNING.other_spread
    )
    # Questions by group gain from every digit of balance, so this is no flexible profile.
    return Profile(scores, geometry, together(profile.balance, balance), profile.classes)
