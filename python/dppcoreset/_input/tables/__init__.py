"""The user's containers behind one interface: columns read in place, and entire rows taken out."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import is_pyarrow_table
from narwhals.exceptions import DuplicateError

from ..._optional import check_floor, require
from ._arrays import ArrayTable
from ._base import Table, finite_array, real_array
from ._column import Category, Column, Numbers, Sparse
from ._frames import FrameTable, SeriesTable
from ._reading import Unreadable, UnreadableColumns, is_null
from ._sparse import SparseTable, is_sparse

__all__ = [
    "Category",
    "Column",
    "Numbers",
    "Sparse",
    "SparseTable",
    "Table",
    "Unreadable",
    "UnreadableColumns",
    "finite_array",
    "is_null",
    "is_sparse",
    "real_array",
]

_PLAIN = np.ndarray, list, tuple


def as_table(source: Any, name: str) -> Table:
    if isinstance(source, Table):
        return source
    if isinstance(source, _PLAIN):  # The commonest inputs skip the slower tests below.
        return ArrayTable(source, name)
    check_floor(source)
    if is_sparse(source):
        return SparseTable(source, name)
    if type(source).__name__ == "RecordBatch":
        source = require("pyarrow").table(source)
    if type(source).__name__ == "DictionaryArray":
        from . import _arrow

        return ArrayTable(_arrow.values(_arrow.pa.chunked_array([source])), name)
    try:
        wrapped = nw.from_native(source, pass_through=True, allow_series=True)
    except DuplicateError:
        names = Counter(source.column_names if is_pyarrow_table(source) else source.columns)
        raise ValueError(
            f"{name} has several columns named {[n for n, count in names.items() if count > 1]}. "
            "Give it unique column names."
        ) from None
    if isinstance(wrapped, nw.DataFrame):
        return FrameTable(wrapped, name)
    if isinstance(wrapped, nw.Series):
        return SeriesTable(wrapped, name)
    if isinstance(wrapped, nw.LazyFrame) or is_dask(source):
        raise TypeError(
            f"{name} is lazy. Collect it into memory, or pass it as the X of coreset()."
        )
    return ArrayTable(source, name)


def with_common_types(containers: Sequence[Any], name: str) -> list[Any]:
    """Containers of one layout, with their columns in the first one's order, and widened so that
    they can be stacked with no value changed.

    Chunks of one file may type a column differently, such as integers and then floats. A container
    that needs no change is returned itself.
    """
    first = as_table(containers[0], name)
    containers = [_in_order(container, first) for container in containers]
    try:
        return _widened(containers, name)
    except Exception as error:  # each table library has its own
        faults = _faults_by_column(containers, first) if len(first.names) > 1 else []
        raise types_differ(name, faults or [str(error)]) from error


def types_differ(name: str, faults: list[str]) -> TypeError:
    return TypeError(
        f"Chunks must be alike, but their column types differ in {name}: {'; '.join(faults)}. "
        "Give every chunk the same types."
    )


def _in_order(container: Any, first: Table) -> Any:
    table = as_table(container, first.name)
    same = len(first.names) == 1 or table.names == first.names
    return container if same else table.reordered(first.names)


def _widened(containers: Sequence[Any], name: str) -> list[Any]:
    first, *others = tables = [as_table(container, name) for container in containers]
    types = [table.types() for table in tables]
    if all(own == types[0] for own in types[1:]):
        return list(containers)
    common = first.common_types(others)
    return [
        container if own == common else table.cast(common)
        for container, table, own in zip(containers, tables, types, strict=True)
    ]


def _faults_by_column(containers: Sequence[Any], first: Table) -> list[str]:
    """A library stops at the first column that it cannot widen, so each is tried by itself."""
    tables, faults = [as_table(container, first.name) for container in containers], []
    for name in first.names if first.has_names else ():
        try:
            _widened([table.column(name) for table in tables], str(name))
        except Exception as error:
            faults.append(f"column {name!r} ({error})")
    return faults


def trimmed(container: Any) -> Any:
    """The same rows without unused categories, which are values of rows that were dropped."""
    if container is None or not (table := as_table(container, "points")).has_categories():
        return container
    return table.take(np.arange(table.n), trim=True)


def is_dask(source: Any) -> bool:
    return type(source).__module__.startswith("dask")
