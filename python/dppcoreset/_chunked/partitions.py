"""Cuts a Dask collection, and what is given per row, into pieces that match."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise, permutations
from typing import Any

import numpy as np
from dask.array.core import Array as DaskArray
from dask.delayed import delayed

from .._input.tables import as_table, is_dask, with_common_types
from .._input.tables.per_row import check_order, named_columns, was_reset
from .._optional import require

_REPEATABLE = "builtins", "_operator", "dask", "numpy", "pandas", "pyarrow", "toolz"


def _is_frame(values: Any) -> bool:
    """Whether it is a Dask data frame or series. The type is asked, as columns are attributes."""
    return is_dask(values) and hasattr(type(values), "divisions")


def _partitions(collection: Any, optimise: bool = False) -> list[Any]:
    if _is_frame(collection):
        return list(collection.to_delayed(optimize_graph=optimise))
    if not isinstance(collection, DaskArray):
        raise TypeError(f"Expected a Dask array or data frame, not {type(collection).__name__}.")
    if collection.ndim not in (1, 2):
        raise ValueError(f"Arrays must have one or two dimensions, not {collection.ndim}.")
    array: Any = collection
    whole_rows = array.rechunk({1: -1}) if array.ndim == 2 and array.numblocks[1] > 1 else array
    return list(whole_rows.to_delayed(optimize_graph=optimise).ravel())


def _pack(*partitions: Any) -> tuple[Any, ...]:
    return partitions


def _pruned(frame: Any) -> Any:
    """The frame reading only the columns in use, if each of its steps works within a partition.

    Pruning gives X and y a shuffle each, and two shuffles may order the same rows differently.
    """
    blockwise = require("dask.dataframe.dask_expr._expr").Blockwise
    within = all(isinstance(step, blockwise) for step in frame.expr.walk())
    return frame.simplify() if within else frame


def _check_labels(names: list[str], partitions: tuple[Any, ...]) -> tuple[Any, ...]:
    """Frames are paired partition by partition, which would go wrong if those were reordered."""
    check_order(dict(zip(names, partitions, strict=True)))
    ours, *others = (partition.index for partition in partitions)
    for name, theirs in zip(names[1:], others, strict=True):
        if not (ours.equals(theirs) or was_reset(ours) or was_reset(theirs)):
            raise ValueError(
                f"The partitions of {name} have other index labels than those of X. Make it a "
                f"column of X, or to match rows by position, pass {name}.reset_index(drop=True)."
            )
    return partitions


def _frame_partitions(frames: dict[str, Any]) -> dict[str, list[Any]]:
    """The partitions of frames that are partitioned alike, pruned together to share their steps."""
    first, *others = frames.values()
    packed = first.map_partitions(
        _pack, *others, meta=(None, object), enforce_metadata=False, transform_divisions=False
    )
    pieces = _partitions(_pruned(packed))
    checked = [delayed(_check_labels)(list(frames), piece) for piece in pieces]
    return {name: [piece[i] for piece in checked] for i, name in enumerate(frames)}


def _known_lengths(values: Any) -> list[int] | None:
    known = isinstance(values, DaskArray) and not np.isnan(values.shape[0])
    return list(values.chunks[0]) if known else None


def _counted(pieces: list[Any]) -> list[int]:
    return list(delayed(list)([delayed(len)(piece) for piece in pieces]).compute())


def _rows(name: str, begin: int, end: int, *pieces: Any) -> Any:
    """Some consecutive rows of these pieces."""
    first, *others = (as_table(piece, name) for piece in with_common_types(pieces, name))
    return (as_table(first.stacked(others), name) if others else first).take(np.arange(begin, end))


def _cut(name: str, values: Any, sizes: list[int]) -> list[Any]:
    """A per-row argument in pieces of these sizes."""
    if is_dask(values):
        pieces = _partitions(_pruned(values) if _is_frame(values) else values)
        lengths = _known_lengths(values) or _counted(pieces)
    else:
        table = as_table(values, name)
        lengths = [table.n]
    if sum(lengths) != sum(sizes):
        raise ValueError(f"{name} has {sum(lengths)} rows but X has {sum(sizes)}.")
    if not is_dask(values):
        bounds = list(pairwise(np.cumsum([0, *sizes])))
        if name == "strata":  # One array of the labels could round them, or fail on a gap.
            return [table.take(np.arange(*span)) for span in bounds]
        values = values if isinstance(values, np.ndarray) else table.values()
        return [values[low:high] for low, high in bounds]
    if lengths == sizes:
        return pieces
    starts, cut = np.cumsum([0, *lengths[:-1]]), []
    for low, high in pairwise(np.cumsum([0, *sizes])):
        first, last = starts.searchsorted([low, max(low, high - 1)], "right") - 1
        span = low - starts[first], high - starts[first]
        cut.append(delayed(_rows)(name, *span, *pieces[first : last + 1]))
    return cut


def _pieces_like(X: Any, partitions: list[Any], name: str, values: Any) -> list[Any]:
    """One piece of a per-row argument for each partition of X."""
    if sizes := _known_lengths(X):
        return _cut(name, values, sizes)
    if not is_dask(values) or (_is_frame(X) and _is_frame(values)):
        raise ValueError(f"{name} must name a column, or be a Dask collection partitioned like X.")
    pieces = _partitions(_pruned(values) if _is_frame(values) else values)
    # Dask may join partitions when it turns a frame into an array.
    return pieces if len(pieces) == len(partitions) else _cut(name, values, _counted(partitions))


def _fields(X: Any) -> list[str]:
    return list(X.dtype.names or ()) if isinstance(X, DaskArray) else []


def _calls(task: Any) -> Iterator[Any]:
    """The functions in a task, and in the tasks that were fused into it."""
    if isinstance(task, dict | list | tuple):
        for item in task.values() if isinstance(task, dict) else task:
            yield from _calls(item)
    elif callable(task):
        parts = [getattr(task, name, None) for name in ("func", "args", "kwargs", "keywords")]
        yield from _calls(parts) if callable(parts[0]) and parts[1] is not None else [task]


def _steps(collection: Any) -> dict[tuple[str, str], set[Any]]:
    """For the module and name of each function that computes it, the keys of those tasks."""
    steps, graph = defaultdict(set), collection.__dask_graph__()
    for key, task in dict(graph).items():
        for call in _calls(task):
            module = getattr(call, "__module__", None) or "builtins"
            steps[module, getattr(call, "__qualname__", type(call).__name__)].add(key)
    return steps


def _may_not_repeat(module: str) -> bool:
    """A shuffle orders rows as they arrive, and the user's own code may be random."""
    return "shuffle" in module or "random" in module or module.split(".")[0] not in _REPEATABLE


def _check_shared_steps(arguments: dict[str, Any]) -> None:
    """An array that is made from a frame gets its own copy of the frame's steps. Values in memory
    can only have come from another run of a shuffle."""
    if len(arguments) < 2 or not any(isinstance(c, DaskArray) for c in arguments.values()):
        return
    steps = {name: _steps(values) if is_dask(values) else {} for name, values in arguments.items()}
    for (name, ours), (other, theirs) in permutations(steps.items(), 2):
        from_frame = any(module.startswith("dask.dataframe") for module, _ in ours)
        twice = [step for step in ours if step in theirs and ours[step] != theirs[step]]
        twice += [step for step in ours if "shuffle" in step[0] and not is_dask(arguments[other])]
        if from_frame and any(_may_not_repeat(module) for module, _ in twice):
            raise ValueError(
                f"{name} and {other} come from a frame with a shuffle or a function of yours. "
                "Dask would run that once for each, so their rows might not match. Call persist() "
                "on the frame first, or pass the frame itself and name its columns."
            )


def aligned(X: Any, per_row: dict[str, Any]) -> list[tuple[Any, ...]]:
    """For each partition of X: itself, and its piece of each per-row argument."""
    check_order(per_row)
    names = list(X.columns) if _is_frame(X) and X.ndim == 2 else _fields(X)
    given = {name: v for name, v in per_row.items() if not (v is None or named_columns(v, names))}
    _check_shared_steps({"X": X, **given})
    frames = {name: v for name, v in given.items() if _is_frame(X) and _is_frame(v)}
    if frames := {name: v for name, v in frames.items() if v.npartitions == X.npartitions}:
        pieces = _frame_partitions({"X": X, **frames})
    else:
        # Optimising fuses steps, so one that X shares with y would run twice. If it is random,
        # the two results would not match.
        pieces = {"X": _partitions(X, optimise=not any(map(is_dask, given.values())))}
    for name, values in per_row.items():
        if name not in given:
            pieces[name] = [values] * len(pieces["X"])
        elif name not in frames:
            pieces[name] = _pieces_like(X, pieces["X"], name, values)
    return list(zip(*(pieces[name] for name in ("X", *per_row)), strict=True))
