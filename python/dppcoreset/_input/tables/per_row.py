"""An argument that names columns of a table, or holds a value for each of its rows."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
from narwhals.dependencies import is_pandas_dataframe, is_pandas_series

from . import Table, as_table


def named_columns(values: Any, names: Sequence[Any]) -> list[str]:
    """The columns that an argument names, or none if it holds a value per row."""
    if isinstance(values, str):
        return [values]
    short = isinstance(values, list | tuple) and len(values) <= len(names)
    if short and all(isinstance(v, str) and v in names for v in values):
        return list(values) if len(set(values)) == len(values) else []
    return []


def per_row(table: Table, given: Any, name: str) -> Table:
    """The values of the argument, which is called `name` in errors."""
    if names := named_columns(given, table.names):
        table.resolve(names)
        given = table.column(given) if isinstance(given, str) else table.select(names)
    elif (
        isinstance(given, list | tuple)
        and 0 < len(given) != table.n
        and named_columns(given[:1], table.names)
    ):
        table.resolve(given)  # A later name is mistyped, and this says which.
    values = as_table(given, name)
    if values.n != table.n:
        raise ValueError(
            f"{name} has {values.n} rows but {table.name} has {table.n}. They must have the same "
            f"length: {table.n} values, one per row."
        )
    return values


def check_order(arguments: dict[str, Any]) -> None:
    """Rows are matched by position, so pandas labels in another order would pair them wrongly."""
    indexes = [
        (name, values.index)
        for name, values in arguments.items()
        if is_pandas_series(values) or is_pandas_dataframe(values)
    ]
    for (first, ours), (name, theirs) in combinations(indexes, 2):
        if len(ours) != len(theirs) or ours.nlevels != theirs.nlevels or ours.equals(theirs):
            continue
        if _are_reordered(ours, theirs):
            raise ValueError(
                f"{name} has the index labels of {first} in another order. Pass "
                f"{name}.loc[{first}.index] to match rows by label, or {name}.to_numpy() to match "
                "them by position."
            )


def was_reset(index: Any) -> bool:
    return np.array_equal(index, np.arange(len(index)))


def _are_reordered(ours: Any, theirs: Any) -> bool:
    """Whether two pandas indexes hold the labels that they share in different orders."""
    if ours.is_monotonic_increasing and theirs.is_monotonic_increasing:
        return False
    shared, again = ours[ours.isin(theirs)], theirs[theirs.isin(ours)]
    # An index that was reset to 0, 1, 2, ... shares some labels with another only by accident.
    if (was_reset(ours) or was_reset(theirs)) and min(len(shared), len(again)) < len(ours):
        return False
    return not shared.equals(again)
