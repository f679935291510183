"""pandas, polars and Arrow tables, through narwhals."""

from collections.abc import Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from .._types import Array, Indices
from ._base import LEAVE_OUT, Table, plain


class FrameTable(Table):
    """A pandas, polars or Arrow table."""

    def __init__(self, frame: nw.DataFrame[Any], name: str) -> None:
        self.name, self._frame, self.n, self.names = name, frame, len(frame), frame.columns

    def take(self, rows: Indices) -> Any:
        return self._frame[rows, :].to_native()

    def stacked(self, others: Sequence["FrameTable"]) -> Any:
        frames = [table._frame for table in (self, *others)]
        return nw.concat(_with_common_types(frames)).to_native()

    def column(self, name: Any) -> Any:
        return self._frame.get_column(name).to_native()

    def _column_values(self, name: Any) -> Array:
        if self._frame.implementation.is_pandas():  # narwhals is slow for its many plain columns
            native = self._frame.to_native()[name]
            if isinstance(native.dtype, np.dtype) and native.dtype.kind in "fiub":
                return np.asarray(native.values)
        series = self._frame.get_column(name)
        dtype = series.dtype
        if not (dtype.is_numeric() or dtype in (nw.Boolean, nw.Object, nw.Unknown)):
            raise TypeError(
                f"{self.name}, column {name!r}, is not real numbers: it is {dtype}. {LEAVE_OUT}"
            )
        return (series.cast(nw.Float64) if dtype == nw.Decimal else series).to_numpy()

    def values(self) -> Array:
        return self._frame.to_numpy()

    def layout(self) -> str:
        return f"a {self._frame.implementation} table with columns {list(self.names)}"

    def frame_names(self) -> Sequence[Any]:
        return self._named().columns

    def _named(self) -> nw.DataFrame[Any]:
        return self._frame

    def frame_with(self, extra: dict[str, Array]) -> Any:
        frame = self._named()
        return frame.with_columns(
            nw.new_series(name, plain(values), backend=frame.implementation)
            for name, values in extra.items()
        ).to_native()


class SeriesTable(FrameTable):
    """One pandas, polars or Arrow column."""

    def __init__(self, series: nw.Series[Any], name: str) -> None:
        self._series = series
        super().__init__(series.alias(series.name or name).to_frame(), name)

    def take(self, rows: Indices) -> Any:
        return self._series[rows].to_native()

    def stacked(self, others: Sequence["FrameTable"]) -> Any:
        column = nw.from_native(super().stacked(others), eager_only=True).get_column(self.names[0])
        return column.alias(self._series.name).to_native()

    def values(self) -> Array:
        return self._series.to_numpy()

    def layout(self) -> str:
        return f"a {self._frame.implementation} column"

    def _named(self) -> nw.DataFrame[Any]:
        return self._series.alias(self._series.name or "x0").to_frame()


def _with_common_types(frames: list[nw.DataFrame[Any]]) -> list[nw.DataFrame[Any]]:
    """Chunks of one file may type a column differently, such as integers and then floats."""
    schemas = [frame.schema for frame in frames]
    casts = []
    for name in schemas[0]:
        dtypes = {schema[name] for schema in schemas}
        known = dtypes - {nw.Unknown()}  # the type of a column of nothing but nulls
        if len(known) == 1 < len(dtypes):
            casts.append(nw.col(name).cast(*known))
        elif len(known) > 1 and all(dtype.is_numeric() for dtype in known):
            whole = all(dtype.is_integer() for dtype in known)
            casts.append(nw.col(name).cast(nw.Int64 if whole else nw.Float64))
    return [frame.with_columns(casts) for frame in frames] if casts else frames
