"""polars' columns. They cross to Arrow only in types that polars does not encode in its own way."""

from typing import Any

import numpy as np

from ..._optional import require
from . import _arrow, _numpy, values
from .store import Description, Store, pa

pl = require("polars")

_AS_TEXT = "Int128", "UInt128", "Categorical", "Enum"
_SIMPLE = (
    "Int8", "Int16", "Int32", "Int64", "Int128", "UInt8", "UInt16", "UInt32", "UInt64", "UInt128",
    "Float16", "Float32", "Float64", "Boolean", "String", "Binary", "Date", "Time", "Null",
)  # fmt: skip
_ARGUMENTS = dict.fromkeys(_SIMPLE, ()) | {
    "Datetime": ("time_unit", "time_zone"),
    "Duration": ("time_unit",),
    "Decimal": ("precision", "scale"),
}


def write(store: Store, name: str, column: Any) -> Description:
    if column.dtype == pl.Object:
        return {"objects": _numpy.write(store, name, np.fromiter(column, object, len(column)))}
    with values.naming(name):
        dtype = _write_dtype(column.dtype)
    plain = column.cast(_plain(column.dtype)).to_arrow(compat_level=pl.CompatLevel.oldest())
    return {"dtype": dtype, "values": _arrow.write(store, name, pa.chunked_array([plain]))}


def read(store: Store, name: str, described: Description) -> Any:
    if "objects" in described:
        return pl.Series(name, _numpy.read(store, described["objects"]).tolist(), pl.Object)
    # polars 1.33 corrupts nested text that arrives as a lone column, so it comes in a table.
    table = pa.table({"values": _arrow.read(store, described["values"])})
    return pl.from_arrow(table).to_series().cast(_read_dtype(described["dtype"])).alias(name)


def _plain(dtype: Any) -> Any:
    if dtype == pl.Struct:
        return pl.Struct({field.name: _plain(field.dtype) for field in dtype.fields})
    if dtype == pl.List:
        return pl.List(_plain(dtype.inner))
    if dtype == pl.Array:
        return pl.Array(_plain(dtype.inner), dtype.size)
    if dtype.base_type().__name__ == "Map":
        return _plain(pl.List(pl.Struct({"key": dtype.key, "value": dtype.value})))
    return pl.String if dtype.base_type().__name__ in _AS_TEXT else dtype


def _write_dtype(dtype: Any) -> list[Any]:
    name = dtype.base_type().__name__
    if name == "Struct":
        return [name, *([field.name, _write_dtype(field.dtype)] for field in dtype.fields)]
    if name in ("List", "Array"):
        return [name, _write_dtype(dtype.inner), *([dtype.size] if name == "Array" else [])]
    if name == "Map":
        return [name, _write_dtype(dtype.key), _write_dtype(dtype.value)]
    if name == "Enum":
        return [name, *dtype.categories]
    if name == "Categorical":
        if (own := getattr(dtype, "categories", None)) is None or not own.name():
            return [name]
        return [name, own.name(), own.namespace(), _write_dtype(own.physical())]
    if name not in _ARGUMENTS:
        raise values.Unsavable(f"values of type {dtype}")
    return [name, *(getattr(dtype, argument) for argument in _ARGUMENTS[name])]


def _read_dtype(described: list[Any]) -> Any:
    name, *parts = described
    if name == "Struct":
        return pl.Struct({field: _read_dtype(dtype) for field, dtype in parts})
    if name in ("List", "Array"):
        return (pl.List if name == "List" else pl.Array)(_read_dtype(parts[0]), *parts[1:])
    if name == "Map":
        return _type_named(name)(*map(_read_dtype, parts))
    if name == "Enum":
        return pl.Enum(parts)
    if name == "Categorical":
        own = [pl.Categories(*parts[:2], _read_dtype(parts[2]))] if parts else []
        return pl.Categorical(*own)
    arguments = dict(zip(_ARGUMENTS[name], parts, strict=True))
    return _type_named(name)(**arguments)


def _type_named(name: str) -> Any:
    if not hasattr(pl, name):
        raise ImportError(f"polars {pl.__version__} has no type {name}. Upgrade it.", name="polars")
    return getattr(pl, name)
