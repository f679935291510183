"""Names for the array types that the package passes around."""

from collections.abc import Hashable, Iterable, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Points: TypeAlias = NDArray[np.float32]
Indices: TypeAlias = NDArray[np.int64]
Bits: TypeAlias = NDArray[np.uint32]
Codes: TypeAlias = NDArray[np.int32]


class ArrowStream(Protocol):
    """A pandas, polars or Arrow table, among others."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Rows: TypeAlias = ArrayLike | ArrowStream
PerRow: TypeAlias = Rows | str | None  # a value per row, or the name of a column
Columns: TypeAlias = Hashable | Iterable[Hashable] | None
Seed: TypeAlias = (
    int | Sequence[int] | np.integer[Any] | np.random.SeedSequence | np.random.BitGenerator
    | np.random.Generator | np.random.RandomState | None
)  # fmt: skip

# The digests that each file had when some rows were loaded from it, or last saved to it.
Seen: TypeAlias = dict[Path, frozenset[bytes]]

NO_INDICES: Indices = np.empty(0, np.int64)
