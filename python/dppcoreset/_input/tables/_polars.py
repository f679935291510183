"""polars frames."""

from typing import Any

import numpy as np

from ..._optional import require
from ..._types import Array, Indices
from . import _numpy
from ._column import Category, Column, Levels, Numbers
from ._reading import Unreadable, all_missing, at, vectors

pl = require("polars")


def take(frame: Any, rows: Indices, trim: bool = False) -> Any:
    taken = frame[rows]
    for place, dtype in enumerate(taken.dtypes):
        if _shares_values(dtype):
            taken.replace_column(place, _owning(taken.to_series(place)))
    return taken


def take_column(column: Any, rows: Indices, trim: bool = False) -> Any:
    return _owning(column[rows]) if _shares_values(column.dtype) else column[rows]


def _shares_values(dtype: Any) -> bool:
    """Gathered text still points into all the buffers of its source, at any depth."""
    return bool(dtype.is_nested() or dtype in (pl.String, pl.Binary, pl.Object))


def _owning(column: Any) -> Any:
    if column.dtype == pl.Object:
        objects = _numpy.owning(np.fromiter(column, object, len(column)))
        return pl.Series(column.name, objects.tolist(), pl.Object)
    # polars has no call that copies text out. Appending does, and so does its oldest format.
    if column.dtype == pl.String:
        return column + ""
    written = column.to_frame().write_ipc_stream(None, compat_level=pl.CompatLevel.oldest())
    return pl.read_ipc_stream(written.getvalue()).to_series().cast(column.dtype)


def stack(frames: list[Any]) -> Any:
    return pl.concat(frames, rechunk=True)  # Columns in one piece are read in place.


def has_categories(frame: Any) -> bool:
    return False  # polars keeps them outside the frame


def types(frame: Any) -> list[Any]:
    return list(frame.dtypes)


def common_types(frames: list[Any]) -> list[Any]:
    return types(pl.concat([frame.clear() for frame in frames], how="vertical_relaxed"))


def cast(frame: Any, place: int, dtype: Any) -> Any:
    before = frame.to_series(place)
    after = before.cast(dtype)
    # Python's own times end at microseconds, so comparing lists would miss lost nanoseconds.
    if before.dtype != pl.Null and not after.cast(before.dtype).equals(before):
        raise ValueError(f"values of type {before.dtype} would change as {dtype}")
    return frame.with_columns(after)


def kinds(frame: Any) -> dict[Any, frozenset[str]]:
    """Only objects can be of two kinds."""
    objects = (name for name, dtype in frame.schema.items() if dtype == pl.Object)
    return {name: _numpy.kinds_in(np.fromiter(frame[name], object)) for name in objects}


def values(column: Any) -> Array:
    if str(column.dtype) in ("Int128", "UInt128"):  # NumPy has no such integers
        return np.array(column.to_list(), object)
    return np.asarray(column.to_numpy())


def read(column: Any) -> Column:
    dtype, nulls = column.dtype, column.null_count()
    if nulls == len(column):
        return all_missing(nulls)
    if dtype.is_float():
        return Numbers("number", column.to_numpy())
    if dtype.is_decimal() or str(dtype) in ("Int128", "UInt128"):
        # Parsing the digits rounds correctly, as Python does. A direct cast does not.
        return read(column.cast(pl.String).cast(pl.Float64))
    if dtype.is_integer() or dtype == pl.Boolean:
        return Numbers("number", (column.cast(pl.Float64) if nulls else column).to_numpy())
    if dtype == pl.Time:
        return read(column.to_physical().cast(pl.Duration("ns")))
    if dtype.is_temporal() or dtype == pl.Object:
        return _numpy.read(column.to_numpy())
    if dtype.base_type() in (pl.String, pl.Binary, pl.Categorical, pl.Enum):
        return Category(lambda rows: _levels(at(column, rows)))
    if dtype in (pl.List, pl.Array):
        present = column.is_not_null().to_numpy() if nulls else None
        lists = column.drop_nulls()
        lengths = lists.list.len().to_numpy() if dtype == pl.List else np.array([dtype.size])
        return vectors(lengths, lambda: read(lists.explode()), present)
    raise Unreadable(f"values of type {dtype}")


def _levels(column: Any) -> Levels:
    """Values are told apart by their 64-bit hashes, which is several times quicker than any exact
    way in polars. Two of 10,000 values share a hash with a chance below 1e-11."""
    codes, firsts = _numpy.by_bytes(column.hash().to_numpy())
    return Levels(codes, lambda: column[firsts].to_list(), len(firsts))
