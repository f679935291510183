"""A table's column in the one form that all containers are read into."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from ..._types import Array, Codes, Indices


class Levels(NamedTuple):
    """Row i holds `labels[codes[i]]`. A missing value has the label None. Labels are distinct, in
    any order, and may be unused."""

    codes: Codes  # a new array, which its reader may change
    labels: Callable[[], list[Any]]
    size: int  # the number of labels


class Numbers(NamedTuple):
    """Real values that the core can read, with NaN for a missing one.

    A "number" or a "time", in seconds, has one value per row. "vectors" have a row of them, and so
    does a "matrix", which is all the columns of a plain array.
    """

    kind: Literal["number", "time", "vectors", "matrix"]
    values: Array


class Category(NamedTuple):
    """Text, or any values that are only equal or unequal. Reading them is dear, so it is put off.

    `levels` reads the given rows, or with None all of them.
    """

    levels: Callable[[Indices | None], Levels]


class Sparse(NamedTuple):
    """All the columns of a SciPy sparse matrix."""

    matrix: Any


Column = Numbers | Category | Sparse
