"""The rules by which values become a Column. Every library's reader ends in these."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..._native import _core
from ..._types import Array, Codes, Floats, Indices
from ._column import Column, Levels, Numbers

_SECONDS_IN = {"m": 60, "h": 3600, "D": 86_400, "W": 604_800}
_PER_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9, "ps": 10**12, "fs": 10**15, "as": 10**18}


class Unreadable(TypeError):
    """Says what a column holds. The table adds the column's name and the remedy."""


class UnreadableColumns(TypeError):
    """A table's refusal, for a reader that can do without those columns."""

    faults: dict[Any, Unreadable]


def is_null(value: Any) -> bool:
    if value is None or type(value).__name__ in ("NAType", "MaskedConstant"):
        return True
    unequal = value != value
    return isinstance(unequal, bool | np.bool_) and bool(unequal)  # an array is never null


def all_missing(n: int) -> Numbers:
    """Libraries give a column of nulls various types, so its type is ignored."""
    return Numbers("number", np.broadcast_to(np.nan, n))


def native(values: Array) -> Array:
    """Real numbers, copied only if the core cannot read them in place."""
    if values.dtype.isnative and values.itemsize <= 8:
        return values
    with np.errstate(over="ignore"):  # what overflows is then reported as infinite
        return values.astype(np.float64)


def with_nan(dtype: Any) -> Any:
    """The dtype that holds such numbers and NaN."""
    return dtype if dtype.kind == "f" else np.dtype(np.float64)


def seconds(times: Array) -> Floats:
    """The fraction of a second is added last, so that every unit rounds alike."""
    unit, _ = np.datetime_data(times.dtype)
    unit = unit if unit in _PER_SECOND | _SECONDS_IN else "s"
    ticks = times.astype(f"{times.dtype.kind}8[{unit}]", copy=False).view(np.int64)
    per_second = _PER_SECOND.get(unit, 1)
    whole = ticks // per_second
    result: Floats = (ticks - whole * per_second) / per_second
    result += whole
    if unit in _SECONDS_IN:  # As an integer, a far date's seconds could overflow.
        result *= _SECONDS_IN[unit]
    result[np.isnat(times)] = np.nan
    return result


def vectors(lengths: Array, read_items: Callable[[], Column], present: Array | None) -> Numbers:
    """`lengths` and the items are those of the vectors that are `present`, by default all."""
    shortest, longest = int(lengths.min()), int(lengths.max())
    if shortest != longest:
        raise Unreadable(f"lists of different lengths, from {shortest} to {longest}")
    if longest == 0:
        raise Unreadable("empty lists")
    items = read_items()
    if not isinstance(items, Numbers) or items.kind != "number":
        raise Unreadable("lists whose items are not numbers")
    rows = items.values.reshape(-1, longest)
    if present is None:
        return Numbers("vectors", rows)
    spread = np.full((len(present), longest), np.nan, with_nan(rows.dtype))
    spread[present] = rows
    return Numbers("vectors", spread)


def looked_up(entries: Levels, places: Codes) -> Levels:
    """The levels of rows that point into a dictionary, whose entries may repeat or be missing. It
    takes over `places`."""
    _core.recode(places, entries.codes)
    return entries._replace(codes=places)


def at(values: Any, rows: Indices | None) -> Any:
    return values if rows is None else values[rows]
