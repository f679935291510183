"""One column that is held in a NumPy array, be it of Python objects."""

import copy
import datetime as dt
from collections import defaultdict
from collections.abc import Callable, Iterable, MutableMapping, MutableSequence, MutableSet
from decimal import Decimal
from functools import partial
from itertools import count, filterfalse
from numbers import Complex, Real
from operator import attrgetter, methodcaller
from typing import Any

import numpy as np

from ..._native import _core
from ..._types import Array, Codes, Floats, Indices
from ._column import Category, Column, Levels, Numbers
from ._reading import (
    Unreadable,
    all_missing,
    at,
    is_null,
    looked_up,
    native,
    seconds,
    vectors,
    with_nan,
)

_EPOCH = dt.datetime(1970, 1, 1)
_REUSES = 16  # with fewer rows per object, grouping by address costs more than it saves
_CONTAINERS = np.ndarray, np.void, tuple, MutableSequence, MutableMapping, MutableSet
_KINDS: dict[str, Any] = {  # The first that fits names a value.
    "durations": dt.timedelta | np.timedelta64,
    "numbers": Complex | Decimal | np.bool_,
    "text": str,
    "bytes": bytes,
    "times": dt.datetime | np.datetime64,
    "lists": list | tuple | np.ndarray,
}
_NULL_TYPES = "NoneType", "NAType", "NaTType", "MaskedConstant"


def read(values: Array) -> Column:
    values = unmasked(values)
    kind = values.dtype.kind
    if values.ndim > 2:
        raise Unreadable(f"arrays of shape {values.shape[1:]}")
    if kind in "fiub" and values.size:
        return Numbers("number" if values.ndim == 1 else "vectors", native(values))
    if len(values) == 0:
        return all_missing(0)
    if values.ndim == 2:
        return vectors(np.array(values.shape[1:]), lambda: read(values.ravel()), None)
    if kind in "Mm":
        missing = np.isnat(values).all()
        return all_missing(len(values)) if missing else Numbers("time", seconds(values))
    if kind in "US":
        return Category(lambda rows: _text_levels(at(values, rows)))
    if kind in "OT":
        return _read_objects(values.astype(object, copy=False))
    raise Unreadable("complex numbers" if kind == "c" else f"values of type {values.dtype}")


def unmasked(values: Any) -> Array:
    """A plain array, with NaN, NaT or None for each masked entry."""
    if type(values) is np.ndarray:
        return values
    plain, kind = np.asarray(values), values.dtype.kind
    if kind in "Vc" or not np.ma.is_masked(values):
        return plain
    filled = plain.astype(
        with_nan(plain.dtype) if kind in "fiub" else plain.dtype if kind in "Mm" else object
    )
    filled[values.mask] = None  # NumPy stores it as NaN or NaT
    return filled


def owning(rows: Any) -> Any:
    """Gives newly taken rows their own copy of each object that is a view, or could be changed."""
    plain = np.asarray(rows)
    if plain.dtype.hasobject:
        for name in plain.dtype.names or ():
            owning(plain[name])
        if plain.dtype.kind == "O" and _has_containers(plain.flat):
            plain[...] = _each(_copy, plain.ravel()).reshape(plain.shape)
    return rows


def _has_containers(items: Iterable[Any]) -> bool:
    return any(map(_is_container, set(map(type, items))))


def _is_container(kind: type) -> bool:
    return issubclass(kind, _CONTAINERS) or kind.__name__ in ("Tensor", "Series")


def _copy(item: Any) -> Any:
    """Other objects are shared, because a copy of one need not equal it."""
    kind = type(item)
    if not _is_container(kind):
        return item
    if issubclass(kind, np.ndarray | np.void):
        return owning(item.copy())
    if kind in (list, tuple):
        return kind(map(_copy, item) if _has_containers(item) else item)
    if kind is dict:
        return {key: _copy(value) for key, value in item.items()}
    return item.detach().clone() if kind.__name__ == "Tensor" else copy.deepcopy(item)


def by_bytes(values: Array) -> tuple[Codes, Indices]:
    """Each item's code, and each code's first row. Objects are told apart by their addresses."""
    codes = np.empty(len(values), np.int32)
    firsts = _core.encode(values, len(values), codes)
    assert firsts is not None
    return codes, firsts


def _text_levels(values: Array) -> Levels:
    codes, firsts = by_bytes(values)
    return Levels(codes, values[firsts].tolist, len(firsts))


def object_levels(values: Array) -> Levels:
    """Parsers reuse one object for equal strings, and then each is compared only once."""
    codes = np.empty(len(values), np.int32)
    firsts = _core.encode(values, len(values) // _REUSES, codes)
    return (
        _by_equality(values) if firsts is None else looked_up(_by_equality(values[firsts]), codes)
    )


def _by_equality(values: Array) -> Levels:
    seen: dict[Any, int] = defaultdict(count().__next__)  # numbers each key as it first comes
    try:
        codes = np.fromiter(map(seen.__getitem__, values.tolist()), np.int32, len(values))
    except TypeError as error:
        raise Unreadable(f"values that cannot be compared ({error})") from error
    places: dict[Any, int] = {}  # Here None, NaN, NaT and NA become one label.
    merged = [places.setdefault(None if is_null(label) else label, len(places)) for label in seen]
    return looked_up(Levels(np.array(merged, np.int32), lambda: list(places), len(places)), codes)


def _each(function: Callable[[Any], Any], values: Array) -> Array:
    return np.fromiter(map(function, values), object, len(values))


def _read_objects(values: Array) -> Column:
    """The objects of each type are converted together. Any mixture of kinds is a category."""
    category = Category(lambda rows: object_levels(at(values, rows)))
    if isinstance(values[0], str | bytes):  # This spares text a pass over its types.
        return category
    codes, firsts = by_bytes(_each(type, values))
    numbers, listed, kinds = np.full(len(values), np.nan), np.zeros(len(values), bool), set()
    for code, own in enumerate(map(type, values[firsts])):
        rows = codes == code
        if own.__name__ in _NULL_TYPES:
            continue
        if issubclass(own, list | tuple | np.ndarray):
            listed |= rows
            if issubclass(own, np.ma.MaskedArray):
                values = values.copy()
                values[rows] = _each(unmasked, values[rows])
        elif (found := _scalars(own, values[rows])) is None:
            kinds.add("category")
        elif not np.isnan(found.values).all():
            numbers[rows] = found.values
            kinds.add(found.kind)
    if listed.any():
        if kinds:
            raise Unreadable("lists among single values")
        return _read_lists(values[listed], None if listed.all() else listed)
    if kinds <= {"number"}:
        return Numbers("number", numbers)
    return Numbers("time", numbers) if kinds == {"time"} else category


def _scalars(own: type, values: Array) -> Numbers | None:
    """Objects of one type as numbers, or None if they are only equal or unequal."""
    if (times := _seconds_of(own, values)) is not None:
        return Numbers("time", times)
    if issubclass(own, Real | Decimal | np.bool_):
        try:
            return Numbers("number", values.astype(np.float64))
        except OverflowError as error:
            raise Unreadable("numbers too large for float64") from error
    if issubclass(own, Complex):
        raise Unreadable("complex numbers")
    if own.__hash__ is None:
        raise Unreadable(f"objects of type {own.__name__}")
    return None


def _seconds_of(own: type, values: Array) -> Floats | None:
    if own.__name__ == "Period":
        values = _each(attrgetter("start_time"), values)
    if hasattr(values[0], "asm8"):  # pandas' times, whose nanoseconds Python's would lose
        return _seconds_by_unit(_each(attrgetter("asm8"), values))
    if issubclass(own, np.datetime64 | np.timedelta64):
        return _seconds_by_unit(values)
    if issubclass(own, dt.time):
        values = _each(partial(dt.datetime.combine, _EPOCH), values)
    if issubclass(own, dt.datetime | dt.time):
        naive = np.equal(_each(methodcaller("utcoffset"), values), np.array(None))
        values = values - np.where(naive, np.array(_EPOCH), np.array(_EPOCH.replace(tzinfo=dt.UTC)))
    elif issubclass(own, dt.date):
        return seconds(values.astype("M8[D]"))
    elif not issubclass(own, dt.timedelta):
        return None
    return seconds(values.astype("m8[us]"))


def _seconds_by_unit(times: Array) -> Floats:
    """One array of them all would take the finest unit, in which distant times overflow."""
    result = np.empty(len(times))
    units = _by_equality(_each(attrgetter("dtype"), times))
    for code, dtype in enumerate(units.labels()):
        result[units.codes == code] = seconds(times[units.codes == code].astype(dtype))
    return result


def _read_lists(lists: Array, present: Array | None) -> Numbers:
    def items() -> Column:
        try:
            rows = np.array(lists.tolist())
        except ValueError as error:
            raise Unreadable("nested lists") from error
        return read(rows.reshape(-1, *rows.shape[2:]))

    try:
        lengths = np.fromiter(map(len, lists), np.int64, len(lists))
    except TypeError as error:
        raise Unreadable("arrays of no dimensions") from error
    return vectors(lengths, items, present)


def kinds_in(values: Array) -> frozenset[str]:
    """The kinds of the values that are not missing. A chunk's type may widen only within one."""
    values = unmasked(values).ravel()
    if values.dtype.kind in "OT":
        values = values.astype(object, copy=False)
        codes, firsts = by_bytes(_each(type, values))
        each_type = (values[codes == code] for code in range(len(firsts)))
        known = (next(filterfalse(is_null, own), None) for own in each_type)
        return frozenset(_kind_of(value) for value in known if value is not None)
    first = values[:1] if np.all(values[:1] == values[:1]) else values[values == values][:1]
    return frozenset(map(_kind_of, first))


def _kind_of(value: Any) -> str:
    if isinstance(value, dt.datetime) and value.tzinfo:
        return "times with a zone"
    kinds = (name for name, types in _KINDS.items() if isinstance(value, types))
    return next(kinds, f"values of type {type(value).__name__}")


def as_category(numbers: Array) -> Category:
    def levels(rows: Indices | None) -> Levels:
        values, codes = np.unique(at(numbers, rows), return_inverse=True)
        labels = [None if is_null(value) else value for value in values.tolist()]
        return Levels(codes.astype(np.int32), lambda: labels, len(labels))

    return Category(levels)
