"""Arrow tables."""

from typing import Any

import numpy as np

from ..._optional import require
from ..._types import Array, Indices
from . import _numpy
from ._arrow_rows import joined, take_column
from ._column import Category, Column, Levels, Numbers
from ._reading import Unreadable, all_missing, at, looked_up, vectors

pa = require("pyarrow")
pc = require("pyarrow.compute")

_INTERVAL = np.dtype([("months", "i4"), ("days", "i4"), ("nanoseconds", "i8")])
_SECONDS_PER_DAY = 86_400


def take(table: Any, rows: Indices, trim: bool = False) -> Any:
    columns = [take_column(column, rows, trim) for column in table.columns]
    return pa.Table.from_arrays(columns, schema=table.schema)


def stack(tables: list[Any]) -> Any:
    table = pa.concat_tables(tables)
    columns = [joined(column.chunks, column.type) for column in table.columns]
    return pa.Table.from_arrays(columns, schema=table.schema)


def has_categories(table: Any) -> bool:
    return any(map(pa.types.is_dictionary, table.schema.types))


def types(table: Any) -> list[Any]:
    return list(table.schema)


def common_types(tables: list[Any]) -> list[Any]:
    return list(pa.unify_schemas([t.schema for t in tables], promote_options="permissive"))


def cast(table: Any, place: int, field: Any) -> Any:
    return table.set_column(place, field, table.column(place).cast(field.type))


def kinds(table: Any) -> dict[Any, frozenset[str]]:
    return {}  # Arrow has no type that could hold two kinds.


def values(column: Any) -> Array:
    """Arrow's own conversion reads a null in a dictionary column as one of the entries."""
    if not pa.types.is_dictionary(column.type) or len(column) == 0:
        return np.asarray(column)
    return np.concatenate([_decoded(chunk) for chunk in column.chunks if len(chunk)])


def _decoded(chunk: Any) -> Array:
    entries: Array = chunk.dictionary.to_numpy(zero_copy_only=False)
    if chunk.indices.null_count == 0:
        return np.asarray(entries[chunk.indices.to_numpy()])
    places = chunk.indices.cast(pa.int64()).fill_null(-1).to_numpy()
    return np.asarray(np.append(entries, np.array([None]))[places])


def read(column: Any) -> Column:
    kind, types = column.type, pa.types
    if column.null_count == len(column):
        return all_missing(len(column))
    if types.is_integer(kind) or types.is_floating(kind):
        return Numbers("number", column.to_numpy())
    if types.is_boolean(kind):
        return read(column.cast(pa.uint8()))
    if types.is_decimal(kind):
        # Parsing the digits rounds correctly, as Python does. A direct cast does not.
        return read(column.cast(pa.large_string()).cast(pa.float64()))
    if types.is_time(kind):
        return read(column.cast(pa.time64("ns")).cast(pa.int64()).cast(pa.duration("ns")))
    if types.is_timestamp(kind) or types.is_date(kind) or types.is_duration(kind):
        return _numpy.read(column.to_numpy())
    if types.is_interval(kind):
        return _durations(column.combine_chunks())
    if _is_text(kind):
        return Category(lambda rows: _text_levels(column, rows))
    if types.is_dictionary(kind):
        if all(chunk.is_null(nan_is_null=True).false_count == 0 for chunk in column.chunks):
            return all_missing(len(column))
        return Category(lambda rows: _dictionary_levels(column, rows))
    if types.is_run_end_encoded(kind):
        return read(pc.run_end_decode(column))
    if isinstance(kind, pa.BaseExtensionType):
        if kind.extension_name == "pandas.period":  # it stores only a count of periods
            return _numpy.read(column.to_pandas().dt.start_time.to_numpy())
        return read(pa.chunked_array([chunk.storage for chunk in column.chunks]))
    if hasattr(kind, "value_field"):  # lists of every sort
        present = column.is_valid().to_numpy() if column.null_count else None
        lengths = pc.list_value_length(column).drop_null().to_numpy()
        return vectors(lengths, lambda: read(pc.list_flatten(column)), present)
    raise Unreadable(f"values of type {kind}")


def _durations(intervals: Any) -> Numbers:
    """Arrow cannot cast intervals, so their fields are read from its buffer."""
    fields = np.frombuffer(
        intervals.buffers()[1], _INTERVAL, len(intervals), _INTERVAL.itemsize * intervals.offset
    )
    present = intervals.is_valid().to_numpy(zero_copy_only=False)
    if fields["months"][present].any():
        raise Unreadable("intervals of months, which have no fixed length")
    whole, rest = np.divmod(fields["nanoseconds"], 10**9)
    whole += fields["days"].astype(np.int64) * _SECONDS_PER_DAY
    return Numbers("time", np.where(present, rest / 10**9 + whole, np.nan))


def _is_text(kind: Any) -> bool:
    return any(word in str(kind).partition("<")[0] for word in ("string", "binary"))


def _text_levels(column: Any, rows: Indices | None) -> Levels:
    if rows is not None:
        column = take_column(column, rows)
    # Nulls stay out of the dictionary, because Arrow would encode a null view as empty text.
    coded = column.dictionary_encode().combine_chunks()
    entries = coded.dictionary
    codes = coded.indices.fill_null(len(entries)).to_numpy().astype(np.int32)
    return Levels(codes, lambda: [*entries.to_pylist(), None], len(entries) + 1)


def _dictionary_levels(column: Any, rows: Indices | None) -> Levels:
    """The rows point into all the chunks' dictionaries in a row, after one null entry."""
    dictionaries, places, start = [pa.nulls(1, column.type.value_type)], [], 0
    for chunk in column.chunks:
        if not chunk.dictionary.equals(dictionaries[-1]):
            start += len(dictionaries[-1])
            dictionaries.append(chunk.dictionary)
        places.append(chunk.indices.cast(pa.int32()).fill_null(-start).to_numpy() + start)
    entries = pa.chunked_array(dictionaries)
    if _is_text(entries.type):
        levels = _text_levels(entries, None)
    else:
        # pandas' intervals arrive as dicts, which cannot be hashed.
        labels = [tuple(e.values()) if isinstance(e, dict) else e for e in entries.to_pylist()]
        levels = _numpy.object_levels(np.fromiter(labels, object))
    return looked_up(levels, at(np.concatenate(places), rows))
