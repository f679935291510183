"""Checks the arguments that describe data, once, and turns them into Data."""

from typing import Any, NamedTuple

import numpy as np

from .._native.runtime import Call, missing_value_error
from .._types import Floats, Indices
from .encoding import Reading, encode, gaps_in
from .groups import Groups
from .rows import Data
from .strata import label_columns, strata_of
from .tables import Numbers, Table, as_table, finite_array, real_array
from .tables.per_row import check_order, named_columns, per_row
from .targets import Targets

_WEIGHT_RANGE = 1e60


class Named(NamedTuple):
    """Which arguments named columns. Later chunks must name the same."""

    columns: bool = False  # A column that was asked for by name is never set aside.
    sample_weight: list[Any] | None = None
    strata: list[Any] | None = None


class Inputs:
    """X with whatever is given per row. For a table, those may be names of its columns.

    `strict` is false if `columns` only repeats the default of an earlier call.
    """

    def __init__(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        strata: Any = None,
        columns: Any = None,
        *,
        name: str = "X",
        strict: bool = True,
    ) -> None:
        self.table = as_table(X, name)
        self._reserved: list[Any] = []
        check_order({name: X, "y": y, "sample_weight": sample_weight, "strata": strata})
        self.y = None if y is None else self._per_row("y", y)
        self.y_column = y if isinstance(y, str) else named_columns(y, self.table.names) or None
        self.strata: list[Any] | None
        self.strata, strata_names = (None, None) if strata is None else self._strata(strata)
        self.sample_weight = None
        if sample_weight is not None:
            weights = self._per_row("sample_weight", sample_weight)
            self.sample_weight = non_negative(weights, "sample_weight")
        self.census = self.sample_weight  # what each row adds to the true weight of its stratum
        self.weighted = sample_weight is not None
        weight_names = named_columns(sample_weight, self.table.names) or None
        self.named = Named(strict and columns is not None, weight_names, strata_names)

        # A target, weight, stratum or stored index is no coordinate unless it is asked for.
        self._reserved += self.table.index_names()
        self.columns = None if columns is None else self.table.resolve(columns)
        if columns is None and self._reserved:
            self.columns = [name for name in self.table.names if name not in self._reserved]
        self.names = self.table.names if self.columns is None else self.columns
        self.labels = self.names  # the column behind each coordinate, once `data` has encoded them
        if len(self.names) == 0:
            raise ValueError(f"{name} has no columns to sample by.")

    def _per_row(self, name: str, values: Any) -> Table:
        """Also reserves the columns that the argument names, if any."""
        table = per_row(self.table, values, name)
        self._reserved += named_columns(values, self.table.names)
        return table

    def _strata(self, strata: Any) -> tuple[list[Any], list[Any] | None]:
        """The columns of labels, and their names if those tell them apart."""
        table = self._per_row("strata", strata)
        if names := named_columns(strata, self.table.names):
            return [self.table.column(name) for name in names], names
        named = table.has_names and len(table.names) > 1
        return label_columns(table), list(table.names) if named else None

    def call(self, n_threads: int | None = None, progress: bool | None = None) -> Call:
        return Call(n_threads, progress, self._not_finite_error)

    def _not_finite_error(self, row: int, coordinate: int, value: float) -> ValueError:
        """The core stops at the first gap, but the user wants to hear of every column with one."""
        label = self.labels[coordinate]
        error = missing_value_error(f"{self.table.name}, column {label!r},", row, value)
        columns = self.table.read(self.columns) if np.isnan(value) else []
        gaps = (gap for c in columns if isinstance(c, Numbers) for gap in gaps_in(c.values))
        others = [
            name for name, gap in zip(self.labels, gaps, strict=False) if gap and name != label
        ]
        return ValueError(f"{error} The columns {others} have some too.") if others else error

    def data(self, reading: Reading = "numbers", lenient: bool = False) -> Data:
        """The rows of positive weight. Call this inside `call()`, which words its errors.

        If `lenient`, a column that has no coordinates is set aside, unless it was asked for.
        """
        if self.table.n == 0:
            raise ValueError(f"{self.table.name} is empty: it has no rows.")
        targets = None if self.y is None else Targets(self.y)
        lenient = lenient and not self.named.columns
        parts, self.labels, encoding = encode(self.table, self.columns, reading, lenient)
        data = Data(parts, len(self.labels), targets, encoding=encoding)
        tabular = self.table.has_names or bool(encoding and encoding.vectors)
        data.has_units = (tabular and len(self.names) > 1) or bool(encoding and encoding.mixed)
        if (weights := self.sample_weight) is not None:
            least, unit = weights.min(), weights.max()
            if unit == 0:
                raise ValueError("sample_weight is zero for every row. One must be positive.")
            if least == 0:
                data.features().scan()
                data = data.subset(np.flatnonzero(weights))
                weights = weights[data.positions]
                least = weights.min()
            if least < unit / _WEIGHT_RANGE or unit > 1e300 / data.n:
                raise ValueError(
                    f"sample_weight runs from {least:.3g} to {unit:.3g}. Rescale it, and set "
                    f"weights below {1 / _WEIGHT_RANGE:g} of the largest to 0."
                )
            data.weights, data.unit = None if least == unit else weights / unit, float(unit)
        return data

    def groups(self, data: Data, m: int | None = None) -> Groups | None:
        """The strata of these rows, if any were given. Far more than m are refused at once."""
        return None if self.strata is None else strata_of(self.strata, m, data.positions)

    def take(self, rows: Indices) -> tuple[Any, Any]:
        """These rows of X and of y, in their containers."""
        return self.table.take(rows), None if self.y is None else self.y.take(rows)

    def in_table(self, data: Data, rows: Indices) -> Indices:
        return rows if data.positions is None else data.positions[rows]

    def spread(self, data: Data, values: Floats) -> Floats:
        """One value per row of the table, 0 for rows of weight 0."""
        if data.positions is None:
            return values
        full = np.zeros(self.table.n)
        full[data.positions] = values
        return full


def vector(table: Table, name: str, length: int | None = None) -> Floats:
    """One finite number per row."""
    values = table.values()
    if values.ndim == 2 and values.shape[1] != 1:
        raise ValueError(f"{name} must hold one number per row, but has shape {values.shape}.")
    if length is not None and table.n != length:
        raise ValueError(f"{name} must hold {length} values, one per row, not {table.n}.")
    values = real_array(values.reshape(-1), name)
    return finite_array(np.ascontiguousarray(values, np.float64), name)


def non_negative(table: Table, name: str, length: int | None = None) -> Floats:
    values = vector(table, name, length)
    if values.size and values.min() < 0:
        row = int(np.argmax(values < 0))
        raise ValueError(f"{name} must not be negative, but is {values[row]} in row {row}.")
    return values
