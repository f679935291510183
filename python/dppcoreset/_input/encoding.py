"""Turns any table into coordinates, which the core reads block by block.

Where an encoding is a matter of choice, it shapes only scores and geometry, so it cannot bias a
weight. Each choice depends on the values alone, never on how a library stores them.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple

import numpy as np

from .._checks import MAX_FEATURES
from .._native import _core
from .._native.runtime import Call
from .._types import Array, Floats, Indices
from . import sparse
from .categories import Embedded, embedded, indicators, is_nearly_distinct
from .groups import GLANCE_ROWS
from .tables import Category, Column, Numbers, Sparse, Table, Unreadable, UnreadableColumns

# What a loss can make of a table. "indicators" leave out the first level of each category, which
# an intercept stands for, and "indicators alone" keep that of the first category.
Reading = Literal["numbers", "indicators", "indicators alone", "anything"]
Part = Array | _core.Features


class Span(NamedTuple):
    """How one column was read, and the coordinates that it became."""

    name: Any
    how: str
    coordinates: Sequence[int]
    levels: Sequence[Any] = ()  # of indicators; if there is one too many, the first has none


class Encoding(NamedTuple):
    """What is known about a table that is more than plain numbers."""

    table: Table
    names: Sequence[Any]
    spans: list[Span]
    mixed: bool  # whether a category or a time makes the columns' units incomparable
    unitless: slice = slice(0)  # the coordinates that standardising must leave as they are
    categories: Sequence[Embedded] = ()  # of all rows of the table
    flagged: Sequence[int] = ()  # the coordinates with gaps, whose flags come before `unitless`
    wide: Any = None  # the CSR matrix, if the coordinates are only a projection of it
    vectors: Sequence[Sequence[int]] = ()  # the coordinates of each column of vectors


class Encoded(NamedTuple):
    parts: tuple[Part, ...]
    labels: Sequence[Any]  # the name of the column behind each coordinate
    encoding: Encoding | None = None


def width(part: Part) -> int:
    return part.cols if isinstance(part, _core.Features) else 1 if part.ndim == 1 else part.shape[1]


def encode(
    table: Table, names: Sequence[Any] | None, reading: Reading, lenient: bool = False
) -> Encoded:
    """`names` are the columns to read, or None for all. If `lenient`, those that have no
    coordinates are set aside, as long as another is left."""
    try:
        return _encoded(table, names, reading, lenient)
    except UnreadableColumns as error:
        if not lenient:
            raise
        faults = error.faults
    used = table.names if names is None else names
    if not (others := [name for name in used if name not in faults]):
        return _encoded(table, names, reading, lenient=False)
    parts, labels, encoding = encode(table, others, reading, lenient)
    encoding = encoding or Encoding(table, others, _number_spans(others), mixed=False)
    aside = [Span(name, f"set aside, for holding {fault}", ()) for name, fault in faults.items()]
    return Encoded(parts, labels, encoding._replace(spans=encoding.spans + aside))


def _encoded(table: Table, names: Sequence[Any] | None, reading: Reading, lenient: bool) -> Encoded:
    columns = table.read(names)
    used = table.names if names is None else names
    if isinstance(columns[0], Sparse):
        return _sparse(table, used, columns[0], reading)
    numbers = [column for column in columns if isinstance(column, Numbers)]
    plain = len(numbers) == len(columns) and all(c.kind in ("number", "matrix") for c in numbers)
    parts = tuple(column.values for column in numbers)
    # Other losses find a gap when they read it, but here it changes the coordinates.
    if plain and (reading != "anything" or _are_finite(parts)):
        return Encoded(parts, used)
    if lenient and (
        infinite := [n for n, c in zip(used, columns, strict=False) if _is_infinite(c)]
    ):
        raise table.refusal(dict.fromkeys(infinite, Unreadable("an infinity")))
    if reading == "anything":
        return _with_gaps_and_categories(table, used, columns)
    return _as_terms(table, used, columns, reading)


def _sparse(table: Table, names: Sequence[Any], column: Sparse, reading: Reading) -> Encoded:
    """Only a reader of "anything" is given a projection, so no exact result can rest on one."""
    matrix = sparse.checked(column.matrix, table.name, names)
    if reading == "anything" and len(names) > sparse.WIDE:
        features = sparse.projected(matrix)
        coordinates = range(features.cols)
        spans = [Span(f"all {len(names):,}", f"sparse, projected to {features.cols}", coordinates)]
        return Encoded((features,), coordinates, Encoding(table, names, spans, False, wide=matrix))
    if len(names) > MAX_FEATURES:
        raise ValueError(
            f"{table.name} has {len(names):,} sparse columns. This loss or function works on dense "
            f"blocks of them all, which limits it to {MAX_FEATURES:,}. Use fewer columns. A draw "
            "with no loss, KMeans, KMedian, Logistic or a loss of your own takes any number."
        )
    spans = [Span(name, "sparse", [j]) for j, name in enumerate(names)]
    return Encoded(
        sparse.as_parts(matrix, column.matrix), names, Encoding(table, names, spans, False)
    )


def _are_finite(parts: tuple[Array, ...]) -> bool:
    with (
        Call(),
        suppress(ValueError),
    ):  # a call of its own, so that the error is not worded at length
        _core.Stored(parts).scan()
        return True
    return False


def _is_infinite(column: Column) -> bool:
    """Whether it holds an infinity. The columns of a matrix cannot be set aside one by one."""
    if not isinstance(column, Numbers) or column.kind == "matrix":
        return False
    return column.values.dtype.kind == "f" and bool(np.isinf(column.values).any())


def gaps_in(values: Array) -> Array:
    """For each column of the values, whether it holds a NaN."""
    if values.dtype.kind != "f":
        return np.zeros(width(values), bool)
    return np.atleast_1d(np.isnan(values.min(axis=0)))


def _number_spans(names: Sequence[Any], start: int = 0) -> list[Span]:
    return [Span(name, "number", [start + j]) for j, name in enumerate(names)]


def _spans(name: Any, column: Numbers, start: int, names: Sequence[Any]) -> list[Span]:
    if column.kind == "matrix":
        return _number_spans(names, start)
    count = width(column.values)
    how = f"vectors of {count}" if column.kind == "vectors" else column.kind
    return [Span(name, how, range(start, start + count))]


def _labels(spans: list[Span]) -> list[Any]:
    return [name for _, name in sorted((j, s.name) for s in spans for j in s.coordinates)]


def _as_terms(
    table: Table, names: Sequence[Any], columns: list[Column], reading: Reading
) -> Encoded:
    """For a loss whose parameters refer to the coordinates, which therefore follow the columns."""
    parts: list[Part] = []
    spans: list[Span] = []
    faults, keep_first, start = [], reading == "indicators alone", 0
    for name, column in zip(names, columns, strict=False):
        if isinstance(column, Numbers):
            if column.kind == "time" and reading == "numbers":
                faults.append(f"column {name!r} holds dates or times")
            elif gaps_in(column.values).any():
                faults.append(_first_gap(name, np.isnan(column.values)))
            parts.append(column.values)
            spans += _spans(name, column, start, names)
        elif reading == "numbers" or not isinstance(column, Category):
            faults.append(f"column {name!r} holds text or categories")
            continue
        elif isinstance(found := indicators(column, keep_first), str):
            faults.append(f"column {name!r} {found}")
            continue
        else:
            parts.append(found.features)
            own = range(start, start + found.features.cols)
            spans.append(Span(name, f"{len(own)} indicators", own, found.levels))
            keep_first = False
        start += width(parts[-1])
    if faults:
        error = TypeError if any(" holds " in fault for fault in faults) else ValueError
        raise error(
            f"This loss or function is not defined on {table.name}: {'; '.join(faults)}. Convert "
            "or fill these, or name the others with columns=. A draw with no loss takes them all."
        )
    mixed = any(isinstance(c, Category) or getattr(c, "kind", "") == "time" for c in columns)
    return Encoded(tuple(parts), _labels(spans), Encoding(table, names, spans, mixed))


def _first_gap(name: Any, missing: Array) -> str:
    row = np.argwhere(missing)[0, 0]
    return f"column {name!r} has a missing value (NaN or null) in row {row}"


def _with_gaps_and_categories(table: Table, names: Sequence[Any], columns: list[Column]) -> Encoded:
    """The numbers come first, then a flag for each column with gaps, and then the categories."""
    named = list(zip(names, columns, strict=False))
    numbers = [(name, column) for name, column in named if isinstance(column, Numbers)]
    parts: list[Part] = [column.values for _, column in numbers]
    spans: list[Span] = []
    for name, column in numbers:
        spans += _spans(name, column, spans[-1].coordinates[-1] + 1 if spans else 0, names)

    vectors = [span.coordinates for span in spans if len(span.coordinates) > 1]
    gaps = np.concatenate([np.empty(0, bool), *(gaps_in(column.values) for _, column in numbers)])
    flagged: list[int] = []
    for place, (name, how, coordinates, _) in enumerate(spans):
        if own := [j for j in coordinates if gaps[j]]:
            spans[place] = Span(name, f"{how} with gaps", [*coordinates, len(gaps) + len(flagged)])
            flagged.append(own[0])
    if flagged:
        parts = [_filled(tuple(column.values for _, column in numbers), np.array(flagged))]

    first = end = len(gaps) + len(flagged)
    categories = []
    for name, category in named:
        if not isinstance(category, Category):
            continue
        if is_nearly_distinct(category, table.n):
            spans.append(Span(name, "set aside, as its values rarely repeat", ()))
            continue
        _, count, features = found = embedded(category)
        spans.append(Span(name, f"{count} categories", range(end, end + features.cols)))
        categories.append(found)
        parts.append(features)
        end += features.cols
    mixed = bool(categories) or any(column.kind == "time" for _, column in numbers)
    order = {name: place for place, name in enumerate(names)}
    spans.sort(key=lambda span: order[span.name])
    encoding = Encoding(
        table, names, spans, mixed, slice(first, end), categories, flagged, vectors=vectors
    )
    if not parts:  # all rows are then alike
        return Encoded((np.broadcast_to(0.0, table.n),), names[:1], encoding)
    return Encoded(tuple(parts), _labels(spans), encoding)


def _filled(parts: tuple[Array, ...], flagged: Indices) -> _core.Features:
    """A gap takes a usual value of its column, and its flag is as large as that column's spread."""
    step = len(parts[0]) // GLANCE_ROWS + 1
    sample: Floats = np.column_stack([part[::step].astype(np.float64) for part in parts])
    sample.sort(axis=0)  # NaN goes last
    known = np.count_nonzero(~np.isnan(sample), axis=0)
    low, middle, high = (
        np.nan_to_num(sample[known * eighths // 8, np.arange(len(known))], posinf=0, neginf=0)
        for eighths in (1, 4, 7)
    )
    sizes = (0.75 * high - 0.75 * low)[flagged]
    return _core.Filled(_core.Stored(parts), middle, flagged, np.where(sizes > 0, sizes, 1))
