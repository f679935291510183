"""Reads the `values`, `where` and `by` of a question, each a column's name or one item per row."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from .._input.strata import label_columns, strata_of
from .._input.tables import Table, as_table, finite_array, is_null, real_array
from .._input.tables.per_row import check_order, named_columns, per_row
from .._optional import require
from .._types import Array, Floats, Indices

_NAME = str, int, np.integer
_MOST_KEYS = 32  # A longer list is taken for labels, so that a wrong length is reported as such.


def _per_row(points: Any, given: Any, name: str) -> Table:
    whole = as_table(points, "points")
    if isinstance(given, int | np.integer):
        given = whole.column(whole.resolve(given)[0])
    check_order({"points": points, name: given})
    return per_row(whole, given, name)


def _numbers(points: Any, m: int, given: Any, name: str) -> Floats:
    """One number per row, with NaN for a missing one."""
    if type(given) is np.ndarray and given.shape == (m,) and given.dtype.kind in "biuf":
        return np.asarray(
            given, np.float64
        )  # Reading it as a table would cost more than the answer.
    column, *others = label_columns(_per_row(points, given, name))
    if isinstance(column, np.ma.MaskedArray):
        column = np.ma.filled(column.astype(object), np.nan)
    values = as_table(column, name).values()
    if others or values.size != len(values):
        raise ValueError(f"{name} must hold one number per row, but has several columns.")
    values = values.reshape(-1)
    if values.dtype.hasobject:
        values = np.where([is_null(value) for value in values], np.nan, values)
    return real_array(values, name).astype(np.float64)


def read_rows(points: Any, m: int, values: Any, where: Any) -> tuple[Floats, Indices]:
    """The values, and each row's group: 0 if it is chosen, and otherwise -1."""
    groups = np.zeros(m, np.int64)
    if where is not None:
        mask = _numbers(points, m, where, "where")
        if not (np.isnan(mask) | (mask == 0) | (mask == 1)).all():
            raise ValueError("where must hold True or False for each row of the coreset.")
        groups[mask != 1] = -1  # A missing condition is false, as in SQL.
    numbers = _numbers(points, m, values, "values")
    if np.count_nonzero(infinite := np.isinf(numbers)):
        finite_array(np.where(infinite & (groups == 0), numbers, 0), "values")
    return numbers, groups


def _keys(points: Any, by: Any) -> dict[str, Any]:
    """The columns of labels, under the names that they get in the answer."""
    whole = as_table(points, "points")
    # A list holds several keys, unless it is a label for each row.
    several = isinstance(by, list | tuple) and (
        len(by) < min(whole.n, _MOST_KEYS) or named_columns(by, whole.names)
    )
    keys: list[tuple[str, Any]] = []
    for item in by if several else [by]:
        table = _per_row(points, item, "by")
        if isinstance(item, _NAME):
            keys.append((item if isinstance(item, str) else f"x{item}", label_columns(table)[0]))
            continue
        for name, column in zip(table.names, label_columns(table), strict=True):
            keys.append((name if isinstance(name, str) else f"by{len(keys)}", column))
    if not keys or len(dict(keys)) < len(keys):
        names = [name for name, _ in keys]
        raise ValueError(f"by must give at least one column, each name once, not {names}.")
    return dict(keys)


def _ranks(column: Any) -> Array:
    """Each row's place among the sorted labels, or among the categories if those are ordered."""
    groups = strata_of([column])
    series = nw.from_native(column, series_only=True, pass_through=True)
    if hasattr(getattr(column, "dtype", None), "pyarrow_dtype"):
        series = nw.from_native(column.array.__arrow_array__(), series_only=True)
    if not (isinstance(series, nw.Series) and nw.is_ordered_categorical(series)):
        return groups.codes
    places = {label: place for place, label in enumerate(series.cat.get_categories().to_list())}
    return np.array([places.get(label, len(places)) for label in groups.labels[:, 0]])[groups.codes]


class Grouping:
    """The groups that have a chosen row, sorted by label. A missing label makes a last group."""

    def __init__(self, points: Any, by: Any, chosen: Array) -> None:
        frame = nw.from_native(points, eager_only=True, allow_series=True, pass_through=True)
        in_frame = isinstance(frame, nw.DataFrame | nw.Series)
        self._backend = frame.implementation if in_frame else nw.Implementation.PANDAS
        self._columns = _keys(points, by)
        groups = strata_of(list(self._columns.values()))
        rows = np.flatnonzero(chosen)
        kept, firsts, codes = np.unique(groups.codes[rows], return_index=True, return_inverse=True)
        order = np.lexsort([_ranks(own)[rows[firsts]] for own in reversed(self._columns.values())])
        self._labels, self._firsts = groups.labels[kept[order]], rows[firsts[order]]
        self.codes: Indices = np.full(len(chosen), -1, np.int64)
        self.codes[rows] = order.argsort(kind="stable")[codes]

    def __len__(self) -> int:
        return len(self._firsts)

    def table(self, **results: Array) -> Any:
        """The groups' labels and then the results, in the library of the points."""
        keys = {}
        for (name, column), labels in zip(self._columns.items(), self._labels.T, strict=True):
            if name in results:
                raise ValueError(
                    f"The answer has its own column {name!r}, so it cannot be grouped by one of "
                    "that name. Pass the labels as an array, or rename the column."
                )
            series = nw.from_native(column, series_only=True, pass_through=True)
            if isinstance(series, nw.Series) and series.implementation == self._backend:
                taken = nw.from_native(as_table(column, "by").take(self._firsts), series_only=True)
                keys[name] = nw.maybe_reset_index(taken).to_native()  # This keeps the labels' type.
            else:
                keys[name] = labels.tolist()
        library = require(self._backend.value)
        make = library.table if self._backend.is_pyarrow() else library.DataFrame
        return make(keys | results)
