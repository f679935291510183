"""The file itself: Parquet columns, and one versioned JSON document in the footer."""

import base64
import hashlib
import json
import os
import shutil
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import SoftFileLock

from ..._optional import require
from ..._types import Seen

pa, pq = require("pyarrow"), require("pyarrow.parquet")

VERSION = 2
_VERSION, _DOCUMENT, _CHECKSUM = b"dppcoreset.version", b"dppcoreset", b"dppcoreset.crc32"
_MAGIC = b"PAR1"
_LOCK_LETTERS = 50  # of the file's name, which may already be as long as a name can be
_LOCK_SECONDS = 30  # A lock is held for moments, so an older one was left by a crash.
_LARGEST_FOOTER = 2**31 - 1

Description = dict[str, Any]


class Store:
    """Arrow arrays on their way to or from a file."""

    def __init__(self, columns: dict[str, Any] | None = None) -> None:
        self.columns = columns or {}
        self._taken: set[str] = set()

    def put(self, name: str | None, array: Any) -> Description:
        """Adds a column, under a name that is free. With no name, the array goes in the footer."""
        if name is None:
            sink, table = pa.BufferOutputStream(), pa.table([array], ["values"])
            options = pa.ipc.IpcWriteOptions(compression="zstd")
            with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
                writer.write_table(table)
            return {"ipc": as_text(sink.getvalue())}
        while not name or name.casefold() in self._taken:  # SQL ignores case
            name = f"_{name}"
        self._taken.add(name.casefold())
        self.columns[name] = array
        return {"column": name}

    def get(self, place: Description) -> Any:
        """A chunked array."""
        if "column" in place:
            return self.columns[place["column"]]
        table = pa.ipc.open_stream(base64.b64decode(place["ipc"])).read_all()
        table.validate(full=True)
        return table.column(0)


def as_text(data: Any) -> str:
    return base64.b64encode(data).decode()


def write_schema(schema: Any) -> str:
    return as_text(schema.serialize())


def read_schema(text: str | bytes) -> Any:
    return pa.ipc.read_schema(pa.py_buffer(base64.b64decode(text)))


def write(
    path: str | os.PathLike[str], store: Store, document: Description, seen: Seen | None
) -> None:
    table = pa.table(store.columns)
    document = document | {"types": write_schema(table.schema)}
    text = json.dumps(document, allow_nan=False).encode()
    footer = {_VERSION: str(VERSION), _DOCUMENT: text, _CHECKSUM: str(zlib.crc32(text))}
    # A dictionary only makes a column of distinct numbers larger.
    repeating = [name for name, column in store.columns.items() if _repeats(column)]
    options = {"compression": "zstd", "write_page_checksum": True, "use_dictionary": repeating}
    with (
        _replacing(path, seen) as file,
        pq.ParquetWriter(file, table.schema, **options) as writer,
    ):
        writer.write_table(table)
        writer.add_key_value_metadata(footer)


def _repeats(column: Any) -> bool:
    flat = not (pa.types.is_nested(column.type) or pa.types.is_null(column.type))
    return flat and 4 * len(column.unique()) < len(column)


@contextmanager
def _replacing(path: str | os.PathLike[str], seen: Seen | None) -> Iterator[Any]:
    """A new file, which takes the place of `path` only once it is whole and on the disk."""
    target = _local(path).resolve()
    if target.exists() and not target.is_file():
        error = IsADirectoryError if target.is_dir() else OSError
        raise error(f"Cannot save to {path}: it exists, and is not a regular file.")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot save to {path}: there is no folder {target.parent}.")
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        if seen is None:
            draft.replace(target)
        else:
            _replace_unless_changed(draft, target, seen)
    finally:
        draft.unlink(missing_ok=True)


def _replace_unless_changed(draft: Path, target: Path, seen: Seen) -> None:
    """Otherwise, of two programs that each add rows to one file, the first would lose them."""
    lock = target.with_name(f".{target.name[:_LOCK_LETTERS]}.lock")
    with SoftFileLock(lock, timeout=_LOCK_SECONDS):
        if target in seen and target.exists() and _digest(target.read_bytes()) not in seen[target]:
            raise OSError(
                f"Cannot save to {target}: it has changed since it was loaded or last saved, and "
                "those changes would be lost. Load it again and repeat the update, or save to "
                "another path."
            )
        written = _digest(draft.read_bytes())
        draft.replace(target)
        seen[target] = frozenset([written])


def _digest(contents: bytes) -> bytes:
    return hashlib.sha256(contents).digest()


def _local(path: str | os.PathLike[str]) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"path must be a str or a Path, not {type(path).__name__}.")
    if "://" in str(path):
        raise ValueError(f"path must be a local file, not the address {path}.")
    return Path(path).expanduser()


@contextmanager
def reading(path: str | os.PathLike[str]) -> Iterator[tuple[Store, Description, Seen]]:
    """The contents of a file. A fault in making sense of them is reported as damage."""
    data = _local(path).open("rb")
    with data:
        if not _MAGIC.startswith(data.read(4)):
            raise ValueError(f"{path} is not a saved coreset: it is not a Parquet file.")
        data.seek(max(data.seek(0, os.SEEK_END) - 4, 4))
        if data.read() != _MAGIC:
            raise ValueError(f"{path} is truncated: its end is missing. Copy or save it again.")
        with _as_damage(path):
            file = pq.ParquetFile(
                data, page_checksum_verification=True, thrift_string_size_limit=_LARGEST_FOOTER
            )
            footer = file.metadata.metadata or {}
            version = int(footer.get(_VERSION, 0))
        if version < 1:
            raise ValueError(
                f"{path} is a Parquet file, but not a saved coreset. Coreset.save did not write "
                "it, or another program has rewritten it without its metadata."
            )
        if version > VERSION:
            raise ValueError(
                f"{path} has format version {version}, and this release reads up to version "
                f"{VERSION}. Upgrade dppcoreset."
            )
        with _as_damage(path):
            if zlib.crc32(footer[_DOCUMENT]) != int(footer[_CHECKSUM]):
                raise ValueError("its settings do not match their checksum")
            table = file.read(use_threads=False)
            document = json.loads(footer[_DOCUMENT])
            # Parquet's checksums leave out its own record of the types, so a copy checks that.
            if table.schema != read_schema(document.get("types") or footer[b"ARROW:schema"]):
                raise ValueError("its columns are not those that were saved")
            columns = dict(zip(table.column_names, table.columns, strict=True))
            data.seek(0)
            yield (
                Store(columns),
                document,
                {_local(path).resolve(): frozenset([_digest(data.read())])},
            )


@contextmanager
def _as_damage(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except ImportError as error:
        raise ImportError(f"Cannot load the rows in {path}. {error}", name=error.name) from error
    except Exception as error:  # each table library has its own
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).strip()
        raise ValueError(f"{path} is damaged, or was changed after saving: {cause}") from error
