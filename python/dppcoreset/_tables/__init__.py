"""The user's containers behind one interface: columns read in place, and whole rows taken out."""

from importlib import import_module
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from ._arrays import ArrayTable
from ._base import Table, is_null, real_array
from ._frames import FrameTable, SeriesTable

__all__ = ["Table", "as_table", "is_dask", "is_null", "real_array"]

_PLAIN = np.ndarray, list, tuple


def as_table(source: Any, name: str) -> Table:
    if isinstance(source, _PLAIN):
        return ArrayTable(source, name)
    if type(source).__name__ == "RecordBatch":
        source = import_module("pyarrow").table(source)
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


def is_dask(source: Any) -> bool:
    return type(source).__module__.startswith("dask")
