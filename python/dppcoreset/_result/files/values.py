"""Single Python values as JSON. What JSON lacks becomes {kind: contents}."""

import base64
import datetime as dt
import json
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from fractions import Fraction
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np

from ..._optional import require
from .store import as_text


class Unsavable(TypeError):
    """`what` is a type that a file cannot hold."""

    def __init__(self, what: str, place: str = "A label or name") -> None:
        super().__init__(what, place)

    def __str__(self) -> str:
        what, place = self.args
        return (
            f"{place} holds {what}, which a file cannot keep without code. Convert it to text or "
            "numbers, or drop it."
        )


@contextmanager
def naming(column: str | None) -> Iterator[None]:
    """Says in which column an unsavable value was."""
    try:
        yield
    except Unsavable as fault:
        if column is not None:
            fault.args = fault.args[0], f"Column {column!r}"
        raise


def write(value: Any) -> Any:
    kind = type(value)
    if value is None or kind in (bool, int, str):
        return value
    if kind is float:
        return value if math.isfinite(value) else {"float": repr(value)}
    if kind is list:
        return [write(item) for item in value]
    if value is np.ma.masked:
        return {"masked": None}
    name = "timezone" if isinstance(value, dt.tzinfo) else kind.__name__
    if isinstance(value, np.generic):
        return {"numpy": write(np.asarray(value))}
    if kind in _PARTS or name == "timezone":
        return {name: write(_zone_parts(value) if name == "timezone" else _PARTS[kind](value))}
    if name in _PANDAS_PARTS and kind.__module__.partition(".")[0] == "pandas":
        return {name: write(_PANDAS_PARTS[name](value))}
    raise Unsavable(f"objects of type {kind.__name__}")


def read(value: Any) -> Any:
    if isinstance(value, list):
        return [read(item) for item in value]
    if not isinstance(value, dict):
        return value
    ((kind, contents),) = value.items()
    return _MAKERS[kind](read(contents))


def write_dtype(dtype: Any) -> Any:
    if dtype.names is not None:
        fields = [dtype.fields[name] for name in dtype.names]
        return {
            "names": list(dtype.names),
            "formats": [write_dtype(field[0]) for field in fields],
            "offsets": [field[1] for field in fields],
            "itemsize": dtype.itemsize,
        }
    if dtype.shape:
        return [write_dtype(dtype.base), list(dtype.shape)]
    if dtype.kind == "T":
        return {"text": write([dtype.na_object] if hasattr(dtype, "na_object") else [])}
    if dtype.kind not in "biufcmMOSUV" or dtype.isbuiltin == 2:
        raise Unsavable(f"values of type {dtype}")
    return dtype.char if dtype.char in "gG" else dtype.str  # a long double's size varies


def read_dtype(described: Any) -> Any:
    if isinstance(described, str):
        return np.dtype(described)
    if isinstance(described, list):
        return np.dtype((read_dtype(described[0]), tuple(described[1])))
    if "text" in described:
        missing = read(described["text"])
        return np.dtypes.StringDType(**({"na_object": missing[0]} if missing else {}))
    return np.dtype(described | {"formats": list(map(read_dtype, described["formats"]))})


def _array_parts(array: Any) -> list[Any]:
    flat, dtype = array.ravel(), array.dtype
    if dtype.names is not None:
        items = [flat[name] for name in dtype.names]
    elif dtype.char in "gG":
        items = [str(part) for item in flat for part in (item.real, item.imag)]
    else:
        items = (flat.astype(np.int64) if dtype.kind in "Mm" else flat).tolist()
    return [json.dumps(write_dtype(dtype)), list(array.shape), items]


def _array(parts: list[Any]) -> Any:
    dtype, shape, items = read_dtype(json.loads(parts[0])), parts[1], parts[2]
    flat = np.zeros(math.prod(shape), dtype)
    if dtype.names is not None:
        for name, field in zip(dtype.names, items, strict=True):
            flat[name] = field
    elif dtype.char in "gG":
        flat.real = np.array(items[::2], "g")
        if dtype.char == "G":
            flat.imag = np.array(items[1::2], "g")
    else:
        flat[:] = np.array(items, np.int64) if dtype.kind in "Mm" else np.fromiter(items, object)
    return flat.reshape(shape)


def _zone_parts(zone: Any) -> Any:
    """A name in the IANA database, or a fixed offset."""
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):  # zoneinfo, or pytz
        return name
    if (offset := zone.utcoffset(None)) is not None:
        return offset
    if "dateutil" in sys.modules and "zoneinfo/" in (file := getattr(zone, "_filename", "")):
        return file.rpartition("zoneinfo/")[2]
    raise Unsavable(f"times in {zone!r}, a zone with no name")


def _clock(time: Any) -> list[Any]:
    return [time.hour, time.minute, time.second, time.microsecond, time.tzinfo, time.fold]


def _pandas() -> Any:
    return require("pandas")


def _timestamp(parts: list[Any]) -> Any:
    time, zone = _pandas().Timestamp(parts[0]), parts[1]
    return time if zone is None else time.tz_localize("UTC").tz_convert(zone)


_PARTS: dict[type, Callable[[Any], Any]] = {
    tuple: list,
    set: list,
    frozenset: list,
    dict: lambda value: [list(item) for item in value.items()],
    range: lambda value: [value.start, value.stop, value.step],
    bytes: as_text,
    complex: lambda value: [value.real, value.imag],
    Decimal: str,
    Fraction: str,
    UUID: str,
    dt.date: dt.date.isoformat,
    dt.time: _clock,
    dt.datetime: lambda value: [value.year, value.month, value.day, *_clock(value)],
    dt.timedelta: lambda value: [value.days, value.seconds, value.microseconds],
    np.ndarray: _array_parts,
    np.ma.MaskedArray: lambda value: [value.data, np.ma.getmaskarray(value)],
}
_PANDAS_PARTS: dict[str, Callable[[Any], Any]] = {
    "NAType": lambda value: None,
    "NaTType": lambda value: None,
    "Timestamp": lambda value: [value.asm8, value.tz],
    "Timedelta": lambda value: value.asm8,
    "Period": lambda value: [value.ordinal, value.freqstr],
    "Interval": lambda value: [value.left, value.right, value.closed],
}
_MAKERS: dict[str, Callable[[Any], Any]] = {
    "float": float,
    "tuple": tuple,
    "set": set,
    "frozenset": frozenset,
    "dict": dict,
    "range": lambda parts: range(*parts),
    "bytes": base64.b64decode,
    "complex": lambda parts: complex(*parts),
    "Decimal": Decimal,
    "Fraction": Fraction,
    "UUID": UUID,
    "date": dt.date.fromisoformat,
    "time": lambda parts: dt.time(*parts[:-1], fold=parts[-1]),
    "datetime": lambda parts: dt.datetime(*parts[:-1], fold=parts[-1]),
    "timedelta": lambda parts: dt.timedelta(*parts),
    "timezone": lambda zone: ZoneInfo(zone) if isinstance(zone, str) else dt.timezone(zone),
    "ndarray": _array,
    "numpy": lambda array: array[()],
    "MaskedArray": lambda parts: np.ma.MaskedArray(*parts),
    "masked": lambda _: np.ma.masked,
    "NAType": lambda _: _pandas().NA,
    "NaTType": lambda _: _pandas().NaT,
    "Timestamp": _timestamp,
    "Timedelta": lambda time: _pandas().Timedelta(time),
    "Period": lambda parts: _pandas().Period(ordinal=parts[0], freq=parts[1]),
    "Interval": lambda parts: _pandas().Interval(*parts),
}
