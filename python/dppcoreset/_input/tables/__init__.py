"""The user's containers behind one interface: columns read in place, and entire rows taken out."""

from collections.abc import Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from ..._optional import require
from ._arrays import ArrayTable
from ._base import Table, finite_array, real_array
from ._column import Category, Column, Numbers, Sparse
from ._frames import FrameTable, SeriesTable
from ._reading import is_null
from ._sparse import SparseTable, is_sparse

__all__ = [
    "Category",
    "Column",
    "Numbers",
    "Sparse",
    "SparseTable",
    "Table",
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
    if is_sparse(source):
        return SparseTable(source, name)
    if type(source).__name__ == "RecordBatch":
        source = require("pyarrow").table(source)
    if type(source).__name__ == "DictionaryArray":
        from . import _arrow

        return ArrayTable(_arrow.values(_arrow.pa.chunked_array([source])), name)
    wrapped = nw.from_native(source, pass_through=True, allow_series=True)
    if isinstance(wrapped, nw.DataFrame):
        return FrameTable(wrapped, name)
    if isinstance(wrapped, nw.Series):
        return SeriesTable(wrapped, name)
    if isinstance(wrapped, nw.LazyFrame) or is_dask(source):
        raise TypeError(
            f"{name} is lazy. Collect it into memory, feed its chunks to CoresetStream, or pass a "
            "Dask collection as the X of coreset()."
        )
    return ArrayTable(source, name)


def with_common_types(containers: Sequence[Any], name: str) -> list[Any]:
    """Containers of one layout, widened so that they can be stacked with no value changed.

    Chunks of one file may type a column differently, such as integers and then floats. A container
    that needs no change is returned itself.
    """
    first, *others = tables = [as_table(container, name) for container in containers]
    types = [table.types() for table in tables]
    if all(own == types[0] for own in types[1:]):
        return list(containers)
    try:
        common = first.common_types(others)
        return [
            container if own == common else table.cast(common)
            for container, table, own in zip(containers, tables, types, strict=True)
        ]
    except Exception as error:  # each table library has its own
        raise TypeError(
            f"Chunks must be alike, but their column types differ in {name}: {error}. "
            "Give every chunk the same types."
        ) from error


def trimmed(container: Any) -> Any:
    """The same rows without unused categories, which are values of rows that were dropped."""
    if container is None or not (table := as_table(container, "points")).has_categories():
        return container
    return table.take(np.arange(table.n), trim=True)


def is_dask(source: Any) -> bool:
    return type(source).__module__.startswith("dask")
