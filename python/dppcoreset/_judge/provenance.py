"""Checks that a coreset is judged against the input that it was drawn from.

The draw keeps no copy or digest of its input, which would cost it a pass. So the input is compared
at the coreset's rows, and by its number of rows and its total weight.
"""

from typing import Any

import numpy as np

from .._input.arguments import Inputs
from .._input.tables import as_table, is_null
from .._result.coreset import Coreset
from .._types import Floats
from ..losses import Loss

# Weights are recovered from products of probabilities, so they differ by rounding.
_SAME_WEIGHT = 1e-9


def check_source(c: Coreset, inputs: Inputs, named: Loss | None) -> None:
    """`named` is the loss to judge, if the user chose one."""
    if inputs.table.n != c._draw.n:
        raise ValueError(
            f"X has {inputs.table.n} rows, but the coreset was drawn from {c._draw.n}."
        )
    given = Inputs(inputs.table.take(c.indices), columns=c._origin.columns, strict=False)
    if not _are_equal(given, Inputs(c.points, columns=c._columns, strict=False)):
        raise ValueError(
            "X differs from the coreset at its indices. Pass the rows it came from, and leave the "
            "values in c.points as they were drawn."
        )
    _check_targets(c, inputs, named)
    _check_weights(c, inputs.sample_weight)


def _are_equal(first: Inputs, second: Inputs) -> bool:
    ours, theirs = (own.data("anything", lenient=True) for own in (first, second))
    if ours.is_sketch and theirs.is_sketch:
        left, right = ours.sparse_rows(), theirs.sparse_rows()
        return bool(left.shape == right.shape and (left != right).nnz == 0)
    return np.array_equal(ours.features().matrix(), theirs.features().matrix())


def _check_targets(c: Coreset, inputs: Inputs, named: Loss | None) -> None:
    if c.targets is None:
        if inputs.y is not None and named is None:
            raise ValueError(
                "This coreset was drawn without y. Leave y out, or name the loss to judge it on "
                "with loss=."
            )
    elif inputs.y is None:
        if _reads_y(named or c._origin.loss, c):
            raise ValueError("This coreset was drawn with y, and the loss needs targets. Pass y=.")
    elif _entries(inputs.y.take(c.indices)) != _entries(c.targets):
        raise ValueError("y differs from the coreset's targets. Pass the y that it was drawn with.")


def _entries(targets: Any) -> list[Any]:
    """In a form that compares equal across containers and dtypes, missing values included."""
    values = as_table(targets, "y").values().ravel().tolist()
    return [None if is_null(value) else value for value in values]


def _reads_y(loss: Loss, c: Coreset) -> bool:
    inputs = Inputs(c.points, c.targets, columns=c._columns, strict=False)
    return loss._reads_y(loss._read(inputs))


def _check_weights(c: Coreset, weights: Floats | None) -> None:
    drawn, total = c._draw.given[c._draw.order], c._origin.total
    if not c._origin.weighted:
        if weights is not None and np.any(weights != 1):
            raise ValueError("This coreset was drawn without sample_weight. Leave it out here too.")
    elif weights is None:
        raise ValueError("This coreset was drawn with sample_weight. Pass the same here.")
    elif not np.allclose(
        np.append(weights[c.indices], weights.sum()),
        np.append(drawn, total or weights.sum()),
        _SAME_WEIGHT,
        0,
    ):
        raise ValueError(
            "sample_weight differs from the one that the coreset was drawn with. Pass the same."
        )
