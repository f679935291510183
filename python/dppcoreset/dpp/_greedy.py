"""The greedy search for the most probable subset of an L-ensemble."""

from collections.abc import Set
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._checks import MAX_ENTRIES, integer, positions, within_limit
from .._input.arguments import Inputs, non_negative
from .._input.tables import as_table
from .._input.tables.per_row import check_order
from .._native import _core
from .._types import NO_INDICES, Indices, Rows
from ..features._kernels import KernelFunction, kernel_of

_REMEDY = "Lower m, or use a kernel of higher rank, such as greedy(points=) with a lower tau."


def greedy(
    m: int,
    *,
    features: Rows | None = None,
    kernel: Rows | KernelFunction | None = None,
    points: Rows | None = None,
    tau: float | None = None,
    quality: Rows | None = None,
    given: ArrayLike | Set[int] | None = None,
) -> Indices:
    """Picks m rows that are good and unlike each other, best first.

    Each pick is the row that most raises the determinant of diag(quality) · L · diag(quality) on
    the rows so far. Of equal rows, the first wins. Nothing is random, so there are no weights.

    Parameters
    ----------
    m : int
        The number of rows to pick.
    features : array_like of shape (n, p), optional
        Ψ, with L = Ψ Ψᵀ. It is read in place. A longer row counts as a better one, so give the
        rows unit length to compare them by cosine.
    kernel : array_like of shape (n, n), optional
        L, symmetric and positive semi-definite. That is checked only on the entries that the
        search uses. With `points`, it is a function, as for `features.nystrom`.
    points : array_like or table of shape (n, d), optional
        Rows, whose kernel is computed as it is needed. By default that is the Gaussian one.
    tau : float, optional
        Its bandwidth, as for `features.nystrom`.
    quality : array_like of shape (n,), optional
        Non-negative, and as steep as you like. A row of quality 0 is never picked.
    given : array_like or set of int, optional
        The positions of rows that are already chosen. The picks are unlike these too.

    Returns
    -------
    ndarray of shape (m,)
        Positions in the order picked, with none of `given`.

    Raises
    ------
    TypeError
        Unless exactly one of `features`, `points` and a matrix `kernel` is given.
    ValueError
        If the rank runs out before m rows are picked.

    Examples
    --------
    >>> from dppcoreset.dpp import greedy
    >>> rows = [[1.0, 0.0], [0.99, 0.14], [0.0, 1.0]]
    >>> greedy(2, features=rows, quality=[2, 3, 1]).tolist()
    [1, 2]
    >>> greedy(1, features=rows, quality=[2, 3, 1], given=[2]).tolist()
    [1]
    """
    m = integer("m", m)
    function = kernel if callable(kernel) else None
    given_as: dict[str, Any] = {
        "features": features,
        "kernel": None if function else kernel,
        "points": points,
    }
    forms = [(name, own) for name, own in given_as.items() if own is not None]
    if len(forms) != 1:
        raise TypeError(
            "Pass either kernel= (n × n) or features= (n × p), but not both; or points=."
        )
    if points is None and (tau is not None or function):
        raise TypeError("tau= and a kernel function need points=.")
    ((name, matrix),) = forms
    inputs = Inputs(matrix, name=name)
    with inputs.call():
        data = inputs.data()
        n, p = data.n, data.d if points is None else data.n
        if name == "kernel" and n != p:
            raise ValueError(f"kernel must be square, but is {n} × {p}. Did you mean features=?")
        if quality is not None:
            check_order({name: matrix, "quality": quality})
            quality = non_negative(as_table(quality, "quality"), "quality", n)
        chosen = NO_INDICES if given is None else np.unique(positions("given", given, n))
        if m > n - len(chosen):
            raise ValueError(f"m={m} exceeds the {n - len(chosen)} rows that can be picked.")
        if m > p:
            raise ValueError(f"m={m} exceeds the rank of features with {p} columns. {_REMEDY}")
        entries = 2 * p * min(m + len(chosen), n, p)
        within_limit("The size of the Cholesky factors", entries, MAX_ENTRIES, "Lower m.")
        if points is None:
            picked = _core.greedy_subset(
                data.features(), name == "kernel", quality, chosen, m, data.precision
            )
        else:
            own = kernel_of(data, tau, function, np.random.default_rng(0))
            picked = _core.greedy_points(own.native(), quality, chosen, m)
    if len(picked) < m:
        rows = "row" if quality is None or quality.all() else "row of positive quality"
        also = " and the given ones" if len(chosen) else ""
        raise ValueError(
            f"m={m} exceeds the numerical rank: after {len(picked)} picks, every other {rows} "
            f"lies in the span of those{also}. {_REMEDY}"
        )
    return picked
