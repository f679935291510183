"""Rows without which a fitted estimator would refuse others that the fit on all rows accepts."""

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


def needed_rows(estimator: Any, X: Rows, m: int, live: Array, folds: Indices | None) -> Indices:
    """A row of each rare value that is encoded, and the extremes of a column that is bounded, in
    each fold. `live` marks the rows of positive weight."""
    table, found = as_table(X, "X"), [NO_INDICES]
    for steps, names in branches(estimator, X, table.names):
        first = next((step for step in steps if not isinstance(step, SimpleImputer)), None)
        encodes = (
            isinstance(first, OneHotEncoder | OrdinalEncoder) and first.handle_unknown == "error"
        )
        bounded = isinstance(first, IsotonicRegression | CategoricalNB)
        for name in names if encodes or bounded else ():
            column = table.column(name)
            values = (
                strata_of([column]).codes if encodes else as_table(column, "X").values().ravel()
            )
            for fold in [None] if folds is None else range(folds.max() + 1):
                rows = np.flatnonzero(live if folds is None else live & (folds == fold))
                if encodes:
                    _, firsts, sizes = np.unique(
                        values[rows], return_index=True, return_counts=True
                    )
                    found.append(rows[firsts[sizes * m < _SURE_DRAWS * table.n]])
                elif rows.size:
                    found.append(rows[[values[rows].argmin(), values[rows].argmax()]])
    rows = np.unique(np.concatenate(found))
    if 2 * len(rows) > m:
        raise ValueError(
            f"m={m} is too small: {len(rows):,} rows are needed for the rare categories alone, and "
            "the encoder would refuse any that it has not seen. Raise m to "
            f"{2 * len(rows):,}, or set the encoder's handle_unknown."
        )
    return rows
