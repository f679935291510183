"""What a table is, and which values count as real numbers."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Iterable, Sequence
from decimal import Decimal
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from ..._native.runtime import missing_value_error
from ..._types import Array, Indices
from ._column import Category, Column, Levels, Numbers
from ._numpy import as_category
from ._reading import Unreadable, UnreadableColumns, is_null, native

_KINDS = {"U": "text", "S": "text", "T": "text", "M": "dates", "m": "durations", "c": "complex"}
_MANY = 2**22
_CONVERT = "Convert it to real numbers."


def real_array(values: Array, place: str) -> Array:
    """`values` in a form that the core reads, copied only if it cannot read them in place."""
    kind = values.dtype.kind
    if kind in "fiub":
        return native(values)
    if kind != "O":
        what = _KINDS.get(kind, "non-numeric")
        raise TypeError(f"{place} is not real numbers: it is {what} ({values.dtype}). {_CONVERT}")
    for index, value in np.ndenumerate(values):
        if not isinstance(value, Real | Decimal | np.bool_):
            where = place if values.ndim == 1 else f"{place}, column {index[1]},"
            if is_null(value):
                raise missing_value_error(where, index[0])
            raise TypeError(f"{where} has {value!r}, not a number, in row {index[0]}. {_CONVERT}")
    return values.astype(np.float64)


def finite_array(values: Array, name: str) -> Array:
    if values.size > _MANY and np.isfinite([values.min(), values.max()]).all():
        return values  # which spares an array of flags
    finite = np.isfinite(values)
    if np.count_nonzero(finite) < finite.size:  # far quicker than all() on small arrays
        place = np.unravel_index(np.argmin(finite), values.shape)
        raise missing_value_error(name, int(place[0]), float(values[place]))
    return values


def plain(values: Array) -> Any:
    """In a form that every frame library makes a column of."""
    return values.tolist() if values.dtype.kind in "OUT" else values


class Table(ABC):
    """Rows as the user holds them. `names` lists every column."""

    name: str
    n: int
    names: Sequence[Any]
    coded: Collection[Any] = ()  # the columns whose numbers stand for categories

    @property
    def has_names(self) -> bool:
        """Whether the columns have names, and not only positions as in a plain array."""
        return not isinstance(self.names, range)

    @abstractmethod
    def take(self, rows: Indices, trim: bool = False) -> Any:
        """These rows in the user's own container, sharing no buffer or label with the others.

        Models are fitted on the codes of categories, so unused ones stay unless `trim` drops them.
        Ordered ones always stay.
        """

    @abstractmethod
    def stacked(self, others: Sequence[Any]) -> Any:
        """These rows, then those of other tables of the same layout and types."""

    @abstractmethod
    def types(self) -> Any:
        """The types of the columns, in a form that can be compared."""

    @abstractmethod
    def common_types(self, others: Sequence[Any]) -> Any:
        """The types to which this table and others of its layout would be widened."""

    @abstractmethod
    def cast(self, types: Any) -> Any:
        """The container with these types. Raises an error if a value would change."""

    def kinds(self) -> dict[Any, frozenset[str]]:
        """What each column holds, where widening its type could mix values of several kinds."""
        return {}

    def reordered(self, names: Sequence[Any]) -> Any:
        """The container with its columns in this order."""
        return self.select(names)

    @abstractmethod
    def column(self, name: Any) -> Any:
        """One column, in the container's own type for it."""

    @abstractmethod
    def values(self) -> Array:
        """The contents, of whatever dtype."""

    @abstractmethod
    def layout(self) -> str:
        """Equal for tables that differ only in their rows, their types and the order of named
        columns. It is readable in an error."""

    @abstractmethod
    def frame_names(self) -> Sequence[Any]:
        """The names of the columns in `frame_with`."""

    @abstractmethod
    def frame_with(self, extra: dict[str, Array]) -> Any:
        """A new data frame of these columns and then the extra ones."""

    @abstractmethod
    def _read_column(self, name: Any) -> Column:
        """Raises Unreadable for values that have no coordinates."""

    def select(self, names: Sequence[Any]) -> Any:
        """These columns, as a container of their own."""
        columns = [self.column(name) for name in names]
        return (np.ma if any(map(np.ma.is_masked, columns)) else np).column_stack(columns)

    def index_names(self) -> list[Any]:
        """The columns that only store the index of a pandas frame."""
        return []

    def has_categories(self) -> bool:
        """Whether taken rows bring along a dictionary of values, which `trim` prunes."""
        return False

    def read(self, names: Sequence[Any] | None = None) -> list[Column]:
        """The named columns, or all. A plain array gives all of its columns as one matrix."""
        columns, faults = [], {}
        for name in self.names if names is None else names:
            try:
                column = self._read_column(name)
            except Unreadable as fault:
                faults[name] = fault
            else:
                if name in self.coded and isinstance(column, Numbers):
                    column = as_category(column.values)
                is_late = isinstance(column, Category)
                columns.append(Category(partial(self._levels, name, column)) if is_late else column)
        if faults:
            raise self.refusal(faults)
        return columns

    def _levels(self, name: Any, category: Any, rows: Indices | None) -> Levels:
        """A category is read later, so its faults come to light only here."""
        try:
            levels: Levels = category.levels(rows)
        except Unreadable as fault:
            raise self.refusal({name: fault}) from None
        return levels

    def refusal(self, faults: dict[Any, Unreadable]) -> UnreadableColumns:
        listed = "; ".join(f"column {name!r} holds {fault}" for name, fault in faults.items())
        error = UnreadableColumns(
            f"{self.name} cannot be read: {listed}. Convert these, or name others with columns=."
        )
        error.faults = faults
        return error

    def take_columns(self, rows: Indices, names: Sequence[Any]) -> Any:
        """As `take`, with only these columns."""
        return self.take(rows)[list(names)]

    def resolve(self, columns: Any) -> list[Any]:
        """The names that `columns` stands for."""
        many = isinstance(columns, Iterable) and not isinstance(columns, str)
        given = columns if many else [columns]
        wanted = [name.item() if isinstance(name, np.generic) else name for name in given]
        known = set(self.names)
        for name in wanted:
            if isinstance(name, bool) or not isinstance(name, Hashable) or name not in known:
                shown = ", ".join(map(repr, self.names[:20])) + ", ..." * (len(self.names) > 20)
                raise ValueError(f"{self.name} has no column {name!r}. Its columns are {shown}.")
        if not wanted or len(set(wanted)) < len(wanted):
            raise ValueError(f"columns must name at least one column, each once, not {wanted}.")
        return wanted
