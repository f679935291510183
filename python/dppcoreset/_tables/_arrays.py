"""Tables that NumPy can read."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

import numpy as np

from .._types import Array, Indices
from ._base import LEAVE_OUT, Table, plain, real_array


class ArrayTable(Table):
    """NumPy arrays, memory maps, lists, CPU tensors and whatever else NumPy converts."""

    def __init__(self, source: Any, name: str) -> None:
        self.name = name
        self._tensor: Any = None
        self._mask: Any = None
        array = source if type(source) is np.ndarray else self._convert(source)
        if array.ndim not in (1, 2):
            raise ValueError(
                f"{name} must have one or two dimensions (rows, columns), but has shape "
                f"{array.shape}. Reshape it to one row per sample."
            )
        self._array: Array = array
        self.n = len(array)
        self.names = array.dtype.names or range(array.shape[1] if array.ndim == 2 else 1)

    def _convert(self, source: Any) -> Array:
        if hasattr(source, "toarray") or getattr(source, "is_sparse", False):
            raise TypeError(
                f"{self.name} is a sparse matrix. Make it dense with .toarray(), or reduce its "
                "dimension first."
            )
        if hasattr(source, "detach"):
            self._tensor, source = source, source.detach()
            source = source.float() if "bfloat" in str(source.dtype) else source
        if isinstance(source, np.ma.MaskedArray) and source.dtype.names is None:
            self._mask = source
        try:
            array = np.asarray(source)
        except ValueError as error:
            raise ValueError(f"The rows of {self.name} must all have the same length.") from error
        if array.ndim == 0 and array.dtype.kind in "OU":
            raise TypeError(
                f"{self.name} must be an array, a list or a data frame, not "
                f"{type(source).__name__}. Load it first, or feed its chunks to CoresetStream."
            )
        # NumPy turns every item of a list into text if one is.
        mixed = array.dtype.kind == "U" and isinstance(source, list | tuple)
        return np.array(source, object) if mixed else array

    def take(self, rows: Indices) -> Any:
        if self._tensor is not None:
            return self._tensor[rows]
        source = self._source()
        # take() is quicker than indexing, but would first copy an array of any other layout.
        simple = source.flags.c_contiguous and source.flags.aligned
        return source.take(rows, 0) if simple else source[rows]

    def _source(self) -> Any:
        return self._array if self._mask is None else self._mask

    def stacked(self, others: Sequence["ArrayTable"]) -> Any:
        if self._tensor is not None:
            return import_module("torch").cat([table._tensor for table in (self, *others)])
        arrays = [table._source() for table in (self, *others)]
        masked = any(table._mask is not None for table in (self, *others))
        join: Any = np.ma.concatenate if masked else np.concatenate
        return join(arrays)

    def column(self, name: Any) -> Any:
        source = self._source()
        if source.dtype.names:
            return source[name]
        return source if source.ndim == 1 else source[:, name]

    def values(self) -> Array:
        if self._mask is not None and np.ma.is_masked(self._mask):
            row, *column = np.argwhere(self._mask.mask)[0]
            place = f"{self.name}, column {column[0]}," if column else self.name
            raise ValueError(
                f"{place} has a masked entry in row {row}. Drop such rows or fill them in first."
            )
        return self._array

    def layout(self) -> str:
        kind = "an array" if self._tensor is None else "a tensor"
        fields = self._array.dtype.names
        text = self._array.size > 0 and isinstance(self._array.flat[0], str)
        contents = fields or ("text" if text else "numbers")
        return f"{kind} of {contents} with rows of shape {self._array.shape[1:]}"

    def frame_names(self) -> Sequence[Any]:
        return self._array.dtype.names or [f"x{j}" for j in self.names]

    def frame_with(self, extra: dict[str, Array]) -> Any:
        source = self._source()
        source = source.astype(source.dtype.newbyteorder("="))
        frame = import_module("pandas").DataFrame(source, columns=self.frame_names(), copy=False)
        for name, values in extra.items():
            frame[name] = plain(values)
        return frame

    def _column_values(self, name: Any) -> Array:
        return ArrayTable(self.column(name), f"{self.name}, column {name!r},").values()

    def parts(self, names: Sequence[Any] | None = None) -> tuple[Array, ...]:
        if names is None and not self._array.dtype.names:
            return (real_array(self.values(), self.name, LEAVE_OUT),)
        return super().parts(names)
