"""Takes rows from Arrow columns so that they share no buffer with the rows that stay behind."""

from typing import Any

import numpy as np

from ..._optional import require
from ..._types import Indices

pa, pc = require("pyarrow"), require("pyarrow.compute")

_WITHOUT_VIEWS = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
_VIEW = np.dtype("V16")


def take_column(column: Any, rows: Indices, trim: bool = False) -> Any:
    """Arrow's own take first joins the chunks, which copies them all and fails at 2 GB of text."""
    chunks = column.chunks
    if len(chunks) == 1 and len(rows):
        return pa.chunked_array([_take(chunks[0], rows, trim)])
    starts = np.cumsum([0, *map(len, chunks)])
    owners = starts.searchsorted(rows, "right") - 1
    runs = np.flatnonzero(np.diff(owners, prepend=-1))
    pieces = [
        _take(chunks[owner], run - starts[owner], trim)
        for owner, run in zip(owners[runs], np.split(rows, runs[1:]), strict=False)
    ]
    return joined(pieces, column.type)


def joined(pieces: list[Any], kind: Any) -> Any:
    """One column of these pieces. Dictionaries that differ lose their unused entries, or a stream
    would keep every string that it has seen."""
    if pa.types.is_dictionary(kind) and any(
        not piece.dictionary.equals(pieces[0].dictionary) for piece in pieces[1:]
    ):
        pieces = [_trimmed(piece) for piece in pieces]
        if kind.ordered:  # a joint dictionary would have another order
            return pa.chunked_array(pieces, kind)
    try:
        return pa.chunked_array([pa.concat_arrays(pieces)] if len(pieces) > 1 else pieces, kind)
    except pa.ArrowException:  # one chunk's offsets or dictionary indices cannot hold it all
        return pa.chunked_array(pieces, kind)


def _trimmed(coded: Any) -> Any:
    used = coded.indices.drop_null().unique().sort()
    indices = pc.index_in(coded.indices, used).cast(used.type)
    entries = _take(coded.dictionary, used.to_numpy().astype(np.int64))
    return pa.DictionaryArray.from_arrays(indices, entries, ordered=coded.type.ordered)


def _is_copied(kind: Any) -> bool:
    """Whether Arrow has a take for this type, and it copies all that it takes."""
    if isinstance(kind, pa.BaseExtensionType):
        return _is_copied(kind.storage_type)
    types = pa.types
    if kind in _WITHOUT_VIEWS or types.is_dictionary(kind) or types.is_run_end_encoded(kind):
        return False
    children = (kind.field(place).type for place in range(kind.num_fields))
    return not _is_list_view(kind) and all(map(_is_copied, children))


def _is_list_view(kind: Any) -> bool:
    return bool(pa.types.is_list_view(kind) or pa.types.is_large_list_view(kind))


def _take(array: Any, rows: Indices, trim: bool = True) -> Any:
    """Only a dictionary that is a whole column can escape `trim`, as `joined` looks no deeper."""
    kind, types = array.type, pa.types
    if _is_copied(kind):
        return array.take(rows)
    if isinstance(kind, pa.BaseExtensionType):
        return kind.wrap_array(_take(array.storage, rows))
    if types.is_dictionary(kind):
        return _trimmed(array.take(rows)) if trim and not kind.ordered else array.take(rows)
    if types.is_run_end_encoded(kind):
        runs = array.run_ends.to_numpy().searchsorted(rows + array.offset, "right")
        ends = pa.array(np.arange(1, len(rows) + 1), kind.run_end_type)
        return pa.RunEndEncodedArray.from_arrays(ends, _take(array.values, runs))
    if types.is_union(kind):
        return _take_union(array, rows)

    valid = array.is_valid().take(rows)
    buffers, children = [valid.buffers()[1] if valid.false_count else None], None
    if kind in _WITHOUT_VIEWS:
        _, views, *text = array.buffers()
        views = np.frombuffer(views, _VIEW, array.offset + len(array))[array.offset + rows]
        shared = pa.Array.from_buffers(kind, len(rows), [*buffers, pa.py_buffer(views), *text])
        return shared.cast(_WITHOUT_VIEWS[kind]).cast(kind)
    if types.is_struct(kind):
        children = [_take(array.field(place), rows) for place in range(kind.num_fields)]
    else:
        offsets, items = _items_of_lists(array, rows, valid.to_numpy(zero_copy_only=False))
        buffers, children = buffers + offsets, [_take(array.values, items)]
    return pa.Array.from_buffers(kind, len(rows), buffers, children=children)


def _items_of_lists(array: Any, rows: Indices, valid: Any) -> tuple[list[Any], Indices]:
    """The buffers that lay these lists end to end, and the places of their items."""
    if pa.types.is_fixed_size_list(array.type):
        size = array.type.list_size
        return [], ((array.offset + rows[:, None]) * size + np.arange(size)).ravel()
    offsets, is_view = array.offsets.to_numpy(), _is_list_view(array.type)
    sizes = valid * (array.sizes.to_numpy()[rows] if is_view else offsets[rows + 1] - offsets[rows])
    bounds = np.append(0, sizes.cumsum())
    items = np.arange(bounds[-1]) + np.repeat(offsets[rows] - bounds[:-1], sizes)
    layout = [bounds[:-1], sizes] if is_view else [bounds]
    return [pa.py_buffer(part.astype(offsets.dtype)) for part in layout], items


def _take_union(array: Any, rows: Indices) -> Any:
    kind, (_, codes, *others), places = array.type, array.buffers(), array.offset + rows
    codes = np.frombuffer(codes, np.int8)[places]
    buffers, chosen = [None, pa.py_buffer(codes)], [rows] * kind.num_fields
    if kind.mode == "dense":  # Each child holds only its own rows.
        offsets, chosen = np.frombuffer(others[0], np.int32)[places], []
        for code in kind.type_codes:
            chosen.append(offsets[codes == code].astype(np.int64))
            offsets[codes == code] = np.arange(len(chosen[-1]))
        buffers.append(pa.py_buffer(offsets))
    children = [_take(array.field(place), own) for place, own in enumerate(chosen)]
    return pa.Array.from_buffers(kind, len(rows), buffers, children=children)
