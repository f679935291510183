"""Arrow's columns. Each type is recorded in Arrow's IPC format, which is stable."""

from contextlib import suppress
from typing import Any

from .store import Description, Store, pa, pq, read_schema, write_schema

_FAULTS = pa.ArrowException, OSError, ValueError, OverflowError


def write(store: Store, name: str | None, column: Any) -> Description:
    """A column that Parquet would change goes whole into the footer, beside a readable copy."""
    if name is None:
        return store.put(None, column)
    kind = column.type
    if pa.types.is_dictionary(kind) and all(
        chunk.dictionary.equals(column.chunk(0).dictionary) for chunk in column.chunks
    ):
        column = pa.chunked_array([column.combine_chunks()])  # or each would repeat it
    with suppress(*_FAULTS):
        plain = _through_parquet(_storage(column).cast(_plain(kind)))
        place = store.put(name, plain)
        with suppress(*_FAULTS):
            if "dictionary<" not in str(kind) and _same(_restored(plain, kind), column):
                return place | {"type": write_schema(pa.schema([("values", kind)]))}
        return store.put(None, column)
    with suppress(*_FAULTS):
        texts = [None if item is None else str(item) for item in column.to_pylist()]
        store.put(name, pa.array(texts, pa.large_string()))
    return store.put(None, column)


def read(store: Store, described: Description) -> Any:
    column = store.get(described)
    return (
        _restored(column, read_schema(described["type"]).types[0])
        if "type" in described
        else column
    )


def _storage(column: Any) -> Any:
    if not isinstance(column.type, pa.BaseExtensionType):
        return column
    return pa.chunked_array([chunk.storage for chunk in column.chunks], column.type.storage_type)


def _restored(column: Any, kind: Any) -> Any:
    if isinstance(kind, pa.BaseExtensionType):
        return kind.wrap_array(column.cast(kind.storage_type))
    return column.cast(kind)


def _plain(kind: Any) -> Any:
    """The nearest type that every reader of Parquet knows."""
    types = pa.types
    if isinstance(kind, pa.BaseExtensionType):
        return _plain(kind.storage_type)
    if types.is_dictionary(kind):
        return _plain(kind.value_type)
    if types.is_struct(kind):
        return pa.struct([(field.name, _plain(field.type)) for field in kind])
    if types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        return pa.large_list(_plain(kind.value_type))
    if types.is_decimal(kind) and kind.bit_width < 128:
        return pa.decimal128(kind.precision, kind.scale)
    others = {
        "string_view": pa.large_string(),
        "binary_view": pa.large_binary(),
        "halffloat": pa.float32(),
    }
    return others.get(str(kind), kind)


def _through_parquet(column: Any) -> Any:
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table([column], ["values"]), sink, compression="none")
    return pq.ParquetFile(pa.BufferReader(sink.getvalue())).read(use_threads=False).column(0)


def _same(first: Any, second: Any) -> bool:
    """To Arrow, NaN differs from itself."""
    return bool(first.equals(second)) or repr(first.to_pylist()) == repr(second.to_pylist())
