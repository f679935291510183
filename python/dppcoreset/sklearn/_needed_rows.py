"""Rows without which a fitted estimator would refuse others that the fit on all rows accepts."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.isotonic import IsotonicRegression
from sklearn.naive_bayes import CategoricalNB
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder

from .._input.strata import strata_of
from .._input.tables import as_table
from .._types import NO_INDICES, Array, Indices, Rows
from ._own_loss import branches

_SURE_DRAWS = 100  # A uniform sample would hold this many rows of a value that no draw misses.


def needed_rows(
    estimators: Sequence[Any], X: Rows, m: int, live: Array, folds: Indices | None
) -> Indices:
    """A row of each rare value that is encoded, and the extremes of a column that is bounded, in
    each fold. `live` marks the rows of positive weight."""
    table = as_table(X, "X")

    @cache  # The candidates of a search mostly need the same, and this reads a whole column.
    def of_column(name: Any, is_encoded: bool) -> Indices:
        column, found = table.column(name), [NO_INDICES]
        values = strata_of([column]).codes if is_encoded else as_table(column, "X").values().ravel()
        for fold in [None] if folds is None else range(folds.max() + 1):
            rows = np.flatnonzero(live if folds is None else live & (folds == fold))
            if is_encoded:
                _, firsts, sizes = np.unique(values[rows], return_index=True, return_counts=True)
                found.append(rows[firsts[sizes * m < _SURE_DRAWS * table.n]])
            elif rows.size:
                found.append(rows[[values[rows].argmin(), values[rows].argmax()]])
        return np.concatenate(found)

    needed = NO_INDICES
    for estimator in estimators:
        columns = _strict_columns(estimator, X, table.names)
        rows = np.unique(np.concatenate([NO_INDICES, *(of_column(*own) for own in columns)]))
        if 2 * len(rows) > m:
            raise ValueError(
                f"m={m} is too small: {len(rows):,} rows are needed for the rare categories alone, "
                "and the encoder would refuse any that it has not seen. Raise m to "
                f"{2 * len(rows):,}, or set the encoder's handle_unknown."
            )
        needed = np.union1d(needed, rows)
    return needed


def _strict_columns(estimator: Any, X: Rows, names: Sequence[Any]) -> Iterator[tuple[Any, bool]]:
    """Those in which it refuses what it has not seen, and whether each is encoded or bounded."""
    for steps, own in branches(estimator, X, names):
        first = next((step for step in steps if not isinstance(step, SimpleImputer)), None)
        if isinstance(first, OneHotEncoder | OrdinalEncoder) and first.handle_unknown == "error":
            yield from ((name, True) for name in own)
        elif isinstance(first, IsotonicRegression | CategoricalNB):
            yield from ((name, False) for name in own)
