"""The greedy search for the most probable subset of an L-ensemble."""

from collections.abc import Set
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._checks import MAX_ENTRIES, integer, positions, within_limit
from .._input.arguments import Inputs, non_negative
from .._input.rows import Data
from .._input.tables import as_table
from .._input.tables.per_row import check_order
from .._native import _core
from .._numerics.basis import NOISE_FACTOR
from .._numerics.linalg import squared_norms
from .._types import NO_INDICES, Indices, Rows
from ..features._kernels import KernelFunction, allowing_for_noise, kernel_of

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
        The number of rows to pick. If no more than m can be picked, all of those are returned.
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
    ndarray of int
        Positions in the order picked, with none of `given`. Copies of picked rows come only once
        no other row is left, in the order of their qualities.

    Raises
    ------
    TypeError
        Unless exactly one of `features`, `points` and a matrix `kernel` is given.
    ValueError
        If the rank runs out before m rows are picked, and some rows are no copies.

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
        is_left = np.ones(n, bool) if quality is None else quality > 0
        is_left[chosen] = False
        m = min(m, int(np.count_nonzero(is_left)))
        entries = 2 * p * min(m + len(chosen), n, p)
        within_limit("The size of the Cholesky factors", entries, MAX_ENTRIES, "Lower m.")
        if points is None:
            picked = _core.greedy_subset(
                data.features(), name == "kernel", quality, chosen, m, data.precision
            )
        else:
            own = kernel_of(data, tau, function, np.random.default_rng(0))
            picked = allowing_for_noise(
                own, lambda: _core.greedy_points(own.native(), quality, chosen, m)
            )
        if len(picked) == m:
            return picked
        is_left[picked] = False
        left = np.flatnonzero(is_left)
        if _are_copies(data, left, np.append(chosen, picked)):
            by_quality = (
                left if quality is None else left[np.argsort(-quality[left], kind="stable")]
            )
            return np.append(picked, by_quality[: m - len(picked)])
    rows = "row" if quality is None or quality.all() else "row of positive quality"
    also = " and the given ones" if len(chosen) else ""
    raise ValueError(
        f"m={m} exceeds the numerical rank: after {len(picked)} picks, every other {rows} "
        f"lies in the span of those{also}. {_REMEDY}"
    )


def _are_copies(data: Data, rows: Indices, of: Indices) -> bool:
    """Whether each of `rows` equals one of the others, but for rounding."""
    if not len(of):
        return False
    scale = _core.reciprocal(np.abs(data.features().column_moments(None)[:2]).max())
    x, costs = _core.Scaled(data.features(), np.full(data.d, scale)), np.empty(len(rows))
    _core.assign(_core.Subset(x, rows), None, _core.Subset(x, of).matrix(), 2, costs, None)
    return bool(np.all(costs <= (NOISE_FACTOR * data.precision) ** 2 * squared_norms(x, rows)))
