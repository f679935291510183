"""Where each part of a coreset goes in its file."""

import dataclasses
import os
from contextlib import suppress
from typing import Any

import numpy as np

from ... import losses
from ..._input.arguments import Named
from ..._input.encoding import Span
from ..._input.strata import strata_of
from ..._input.tables import as_table, trimmed
from ..._types import Floats, Seen
from ...losses._pickling import _Missing
from ...losses._unspecified import Unspecified
from ...methods._designs import Draw
from ..origin import Origin
from . import _numpy, containers, store, values
from .store import Description, Store, pa

# Any other loss is code, and only its name is saved.
_LOSSES: dict[str, Any] = {
    "Unspecified": Unspecified,
    "KMeans": losses.KMeans,
    "KMedian": losses.KMedian,
    "LeastSquares": losses.LeastSquares,
    "Logistic": losses.Logistic,
    "LowRank": losses.LowRank,
    "OneMeans": losses.OneMeans,
}
_SETTINGS = (
    "m", "method", "weighting", "scale", "asked_scale", "min_per_stratum", "columns", "names",
    "y_column", "total",
)  # fmt: skip
_TERMS = "own", "links", "swings", "signs"  # in the order of the draw

Contents = tuple[Draw, Floats, Any, Any, Origin]  # the middle three: weights, points and targets


def save(path: str | os.PathLike[str], contents: Contents, seen: Seen | None) -> None:
    (draw, weights, points, targets, origin), file = contents, Store()
    order = draw.order
    for name, part in ("points", points), ("targets", targets), ("weights", weights):
        if part is not None and (count := as_table(part, name).n) != len(order):
            raise ValueError(
                f"{name} has {count} rows, but the coreset was drawn with {len(order)}."
            )
    document: Description = {"rows": len(order)}
    document["points"] = containers.write(file, "x", trimmed(points))
    if targets is not None:
        document["targets"] = containers.write(file, "target", trimmed(targets), "target.")
    vectors = {
        "weight": weights,
        "_row": draw.rows[order],
        "_probability": draw.probabilities[order],
        "_sample_weight": draw.given[order] if origin.weighted else None,
        "_unbiased": None if np.array_equal(draw.weights[order], weights) else draw.weights[order],
        "_census": None if origin.strata is None else draw.census[order],
        "_order": order,
        **{f"_{term}": getattr(draw, term)[order] for term in _TERMS},
    }
    document["vectors"] = {
        name.lstrip("_"): file.put(name, pa.array(np.asarray(vector)))
        for name, vector in vectors.items()
        if vector is not None
    }
    if origin.strata is not None:
        document["strata"] = containers.write(file, "_stratum", origin.strata)
    settings = {"n": draw.n} | {name: getattr(origin, name) for name in _SETTINGS}
    document["settings"] = {name: values.write(value) for name, value in settings.items()}
    document["loss"] = _write_loss(origin.loss)
    document["deviations"] = _numpy.write(file, None, origin.deviations)
    document["spans"] = [
        [values.write(span.name), span.how, list(map(int, span.coordinates))]
        for span in origin.spans or ()
    ]
    document["named"] = values.write(list(origin.named))
    store.write(path, file, document, seen)


def load(path: str | os.PathLike[str]) -> tuple[Contents, Seen]:
    with store.reading(path) as (file, document, seen):
        vectors = {name: np.array(file.get(place)) for name, place in document["vectors"].items()}
        rows, order, weights = vectors["row"], vectors["order"], vectors["weight"]
        if len(rows) != document["rows"] or (np.diff(rows) <= 0).any():
            raise ValueError("rows were added, removed or reordered")
        points, targets, strata = (
            containers.read(file, document[part]) if part in document else None
            for part in ("points", "targets", "strata")
        )
        settings = {name: values.read(document["settings"][name]) for name in _SETTINGS}
        origin = Origin(
            **settings,
            named=Named(*values.read(document["named"]))
            if "named" in document
            else _inferred_names(points, settings["columns"], strata),
            loss=_read_loss(document["loss"]),
            spans=[Span(values.read(name), *rest) for name, *rest in document["spans"]] or None,
            deviations=_numpy.read(file, document["deviations"]),
            weighted="sample_weight" in vectors,
            strata=strata,
        )
        places = order.argsort(kind="stable")
        given, unbiased = (
            vectors.get("sample_weight", np.ones(len(rows))),
            vectors.get("unbiased", weights),
        )
        by_row = rows, given, unbiased, vectors["probability"], *(vectors[term] for term in _TERMS)
        # Version 1 has no census.
        census = vectors.get("census", np.full(len(rows), 0 if strata is None else np.nan, float))
        n = values.read(document["settings"]["n"])
        draw = Draw(n, *(own[places] for own in (*by_row, census)))
        return (draw, weights, points, targets, origin), seen


def _inferred_names(points: Any, columns: list[Any] | None, strata: Any) -> Named:
    """For a file that does not say them. Strata were the unsampled columns with their labels."""
    table = as_table(points, "points")
    if columns is None or strata is None or not table.has_names:
        return Named(columns is not None)
    others = [name for name in table.names if name not in columns]
    found = [[name for name in others if _holds(table.column(name), own)] for own in strata.T]
    return Named(True, None, [n for (n,) in found] if all(len(n) == 1 for n in found) else None)


def _holds(column: Any, labels: Any) -> bool:
    with suppress(TypeError, ValueError):  # It may hold what no stratum could.
        groups = strata_of([column])
        return bool(groups.labels[groups.codes, 0].tolist() == labels.tolist())
    return False


def _write_loss(loss: Any) -> Description:
    kind = type(loss).__name__
    if _LOSSES.get(kind) is not type(loss):
        return {"name": repr(loss)}
    arguments = {name: values.write(value) for name, value in dataclasses.asdict(loss).items()}
    return {"name": repr(loss), "kind": kind, "arguments": arguments}


def _read_loss(described: Description) -> Any:
    if described.get("kind") not in _LOSSES:
        return _Missing(described["name"])
    arguments = {name: values.read(value) for name, value in described["arguments"].items()}
    return _LOSSES[described["kind"]](**arguments)
