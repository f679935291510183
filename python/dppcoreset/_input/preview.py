"""What a few rows tell about a table's columns, without a pass over it."""

from typing import Any

import numpy as np

from .encoding import width
from .tables import Column, Numbers, Sparse, Table, UnreadableColumns, as_table

_ROWS = 32


def preview(table: Table) -> tuple[list[Column], list[Any]]:
    """The columns as read from a few rows, and the names of those that cannot be read."""
    step = table.n // _ROWS + 1
    few = table if step == 1 else as_table(table.take(np.arange(0, table.n, step)), table.name)
    try:
        return few.read(), []
    except UnreadableColumns as error:
        readable = [name for name in few.names if name not in error.faults]
        return few.read(readable), list(error.faults)


def row_width(table: Table) -> int:
    """About how many values a whole row holds, in any library."""
    if table.n == 0:
        return 1
    columns, unreadable = preview(table)
    return max(sum(map(_width, columns)) + len(unreadable), 1)


def _width(column: Column) -> int:
    if isinstance(column, Sparse):  # Each entry is stored with its place.
        return int(2 * column.matrix.nnz // column.matrix.shape[0])
    return width(column.values) if isinstance(column, Numbers) else 1
