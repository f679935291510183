"""Strata: a group for each combination of labels that occurs. A missing label is one of them."""

from collections.abc import Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from .._native import _core
from .._types import Array, Indices
from .groups import Groups, group_by, surely_more_labels
from .tables import Category, Table, as_table


def label_columns(table: Table) -> list[Any]:
    """Each column by itself, since one array of them all would give them a common type."""
    if not table.names:
        raise ValueError(f"{table.name} has no columns.")
    return [table.column(name) for name in table.names]


def strata_of(columns: Sequence[Any], m: int | None = None, rows: Indices | None = None) -> Groups:
    """The groups of these rows, by default all. Each label is a row of objects, one per column,
    with None for a missing one. Far more than m groups are refused before they are all found."""
    first, *others = (_by_label(column, m, rows) for column in columns)
    groups = Groups(first.labels[:, None], first.codes)
    for other in others:
        pairs = groups.crossed(other)
        left, right = pairs.labels.T
        groups = Groups(np.column_stack([groups.labels[left], other.labels[right]]), pairs.codes)
    return groups.subset(rows)


def _by_label(column: Any, m: int | None, rows: Indices | None) -> Groups:
    series = nw.from_native(column, series_only=True, pass_through=True)
    if isinstance(series, nw.Series) and series.dtype in (nw.String, nw.Categorical, nw.Enum):
        (text,) = as_table(column, "strata").read()
        if isinstance(text, Category):  # The table's own library numbers the values quickly.
            codes, labels, _ = text.levels(None)
            levels = _by_label(np.fromiter(labels(), object), None, None)
            _core.recode(codes, levels.codes)
            return Groups(levels.labels, codes)
    values, missing = _values(column, series)
    if m is not None and missing is None and surely_more_labels(values, m, rows):
        raise ValueError(
            f"m={m} is too small: there are more than {m} strata, and each needs a row. "
            "Raise m, or merge some strata. If strata is continuous, cut it into bins."
        )
    groups = group_by(values, "strata", len(values), missing_allowed=True)
    assert groups is not None
    if missing is None:
        return groups
    groups.codes[missing] = len(groups)
    return Groups(np.append(groups.labels, np.array([None])), groups.codes)


def _values(column: Any, series: Any) -> tuple[Array, Array | None]:
    """The labels, and a mask of the missing ones where their type cannot show it."""
    if isinstance(column, np.ma.MaskedArray):
        return column.data, np.ma.getmaskarray(column)
    # Beside a null, integers would be read as floats, which merges large ones.
    if isinstance(series, nw.Series) and series.dtype.is_integer() and series.null_count():
        filled = series.fill_null(0).to_native()
        return as_table(filled, "strata").values(), series.is_null().to_numpy()
    return as_table(column, "strata").values(), None
