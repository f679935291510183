"""Sources that yield their rows in batches: lazy frames, data sets, queries and iterators."""

from collections.abc import Iterator
from typing import Any, Protocol, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import (
    is_duckdb_relation,
    is_into_dataframe,
    is_into_series,
    is_polars_lazyframe,
)

from .._draw.plan import Request
from .._input.preview import row_width
from .._input.strata import named_columns
from .._input.tables import as_table
from .._optional import require
from .._result.coreset import Coreset
from .._types import Columns
from .stream import CoresetStream

# A chunk of this many numbers is small beside the summary, yet repays the fit that scores it.
_CHUNK_ENTRIES = 2**22
_BATCH_ROWS = 2**15  # Readers hold several batches at once, so those are smaller.


class _LazyFrame(Protocol):
    def collect_batches(self) -> Any: ...


class _Dataset(Protocol):
    def to_batches(self) -> Any: ...


Batches: TypeAlias = _LazyFrame | _Dataset | Iterator[Any]


def is_lazy(X: Any) -> bool:
    kind = type(X)  # A frame would answer for a column of the same name.
    if is_polars_lazyframe(X) or isinstance(X, Iterator):
        return True
    if hasattr(kind, "__array__") or is_into_dataframe(X) or is_into_series(X):
        return False
    return hasattr(kind, "to_batches") or hasattr(kind, "__arrow_c_stream__")


def _batches(X: Any) -> Any:
    if is_polars_lazyframe(X):
        require("polars")
        return X.collect_batches(chunk_size=_BATCH_ROWS)
    if isinstance(X, Iterator):
        return X
    if is_duckdb_relation(X):
        require("duckdb")
    if hasattr(X, "get_fragments"):
        return _scanned(X)
    if hasattr(X, "to_arrow_reader"):  # DuckDB's own batches have a million rows.
        return X.to_arrow_reader(_BATCH_ROWS)
    if hasattr(X, "to_batches"):
        return X.to_batches()
    return require("pyarrow").RecordBatchReader.from_stream(X)


def _scanned(dataset: Any) -> Iterator[Any]:
    """Reads one file or row group at a time, as a scan runs far ahead of a slower consumer."""
    options = {"batch_size": _BATCH_ROWS, "batch_readahead": 0, "fragment_readahead": 0}
    try:
        files = dataset.get_fragments()
    except ValueError:  # A filtered data set does not give them out.
        yield from dataset.to_batches(use_threads=False, **options)
        return
    for file in files:
        for part in file.split_by_row_group() if hasattr(file, "row_groups") else [file]:
            yield from part.to_batches(dataset.schema, use_threads=False, **options)
    # The draw comes next, and cannot use the memory that Arrow keeps for itself.
    require("pyarrow").default_memory_pool().release_unused()


def _frame(batch: Any) -> nw.DataFrame[Any]:
    if not is_into_dataframe(batch):
        if not any(hasattr(batch, f"__arrow_c_{form}__") for form in ("array", "stream")):
            raise TypeError(
                "An iterator must yield Arrow batches or data frames, not "
                f"{type(batch).__name__}. Collect rows in a list, or feed arrays to CoresetStream."
            )
        batch = require("pyarrow").table(batch)
    frame: nw.DataFrame[Any] = nw.from_native(batch, eager_only=True)
    return frame


def _joined(frames: list[nw.DataFrame[Any]]) -> Any:
    """One frame, stored in one piece so that it is read in place. It empties the list."""
    first, *others = (as_table(frame.to_native(), "X") for frame in frames)
    frames.clear()
    return first.stacked(others)


def _width(frame: nw.DataFrame[Any]) -> int:
    """The values in a row. Most batches need no look at their rows, which would be slow."""
    nested = any(dtype.is_nested() for dtype in frame.schema.values())
    return row_width(as_table(frame.to_native(), "X")) if nested else max(len(frame.columns), 1)


def _chunks(X: Any) -> Iterator[Any]:
    """The rows in chunks of one size, because a reader's own cuts may depend on its threads."""
    waiting: list[nw.DataFrame[Any]] = []
    count = 0
    for frame in map(_frame, _batches(X)):
        size = _CHUNK_ENTRIES // _width(frame) + 1
        if waiting and (count >= size or not _can_join(waiting[0], frame)):
            yield _joined(waiting)
            count = 0
        while count + len(frame) >= size:
            waiting.append(frame[: size - count])
            frame, count = frame[size - count :], 0
            yield _joined(waiting)
        if len(frame):
            waiting.append(frame)
            count += len(frame)
    if waiting:
        yield _joined(waiting)


def _can_join(first: nw.DataFrame[Any], second: nw.DataFrame[Any]) -> bool:
    """Other batches go to the stream apart, as it checks that joining them changes no value."""
    alike = first.implementation == second.implementation and not first.implementation.is_pandas()
    return alike and bool(first.to_native().schema == second.to_native().schema)


def lazy_coreset(
    X: Any, per_row: dict[str, Any], columns: Columns, request: Request, rng: np.random.Generator
) -> Coreset:
    stream = CoresetStream(
        request.m, loss=request.loss, method=request.method, weights=request.weighting,
        columns=columns, scale=request.scale, min_per_stratum=request.min_per_stratum, rng=rng,
    )  # fmt: skip
    for chunk in _chunks(X):
        names = as_table(chunk, "X").names
        for name, values in per_row.items():
            if values is not None and not named_columns(values, names):
                raise ValueError(f"X is read in batches, so {name} must name its columns: {names}.")
        try:
            stream.update(chunk, **per_row)
        except (TypeError, ValueError) as error:
            if stream.n_rows == 0:
                raise
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"Counting rows from row {stream.n_rows}: {error}") from error
        del chunk  # It would otherwise stay in memory while the next is read.
    return stream.result()
