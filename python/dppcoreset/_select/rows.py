"""The public call that chooses representative rows."""

from collections.abc import Set

import numpy as np
from numpy.typing import ArrayLike

from .._checks import integer, one_of, positions
from .._chunked.lazy import is_lazy
from .._input.arguments import Inputs
from .._input.tables import is_dask
from .._types import Columns, Indices, PerRow, Rows, Seed
from ..losses import Loss
from ..losses._unspecified import Unspecified
from .pools import farthest, representatives


class _Distances(Unspecified):
    """Reads any table, but leaves distances between numbers as they are, and drops no column."""

    _reading = "anything"
    _read, _scaled = Loss._read, Loss._scaled


def select(
    X: Rows,
    m: int,
    *,
    objective: str = "facility",
    given: ArrayLike | Set[int] | None = None,
    sample_weight: PerRow = None,
    columns: Columns = None,
    scale: bool | None = None,
    rng: Seed = None,
    n_threads: int | None = None,
    progress: bool | None = None,
) -> Indices:
    """Chooses m representative rows of X, best first, such as items to label.

    Each pick lowers the total squared distance from the rows to their nearest chosen one about as
    far as any could. This is greedy facility location, and it is exact up to 2,048 rows. The rows
    are no random sample and carry no weights: to estimate a mean or a loss, use `coreset`.

    Parameters
    ----------
    X : array or table
        Any table in memory, with its text, times and gaps.
    m : int
        The number of rows. If no more than m can be chosen, all of those are returned.
    objective : {"facility", "farthest"}
        "farthest" is greedy k-centre, which covers the outliers: each pick is the row farthest from
        those chosen. With none given, the first is the farthest from the mean. It is not random.
    given : array_like or set of int, optional
        The positions of rows already chosen. They count as representatives, and are never returned.
    sample_weight : array or str, optional
        Non-negative weights of the rows, or the name of a column. A row of weight 0 is never
        returned, but may be in `given`.
    scale : bool, optional
        Whether to standardise the columns. By default, only if one holds categories or times.
    columns, rng, n_threads, progress
        As for `coreset`.

    Returns
    -------
    ndarray of int
        Distinct positions in X. Copies of chosen rows come only once no other row is left.

    Raises
    ------
    ValueError, TypeError
        If an argument cannot be used. The message names it, with the column and row at fault.

    Examples
    --------
    >>> from dppcoreset import select
    >>> X = [0, 1, 2, 10, 11, 12, 13, 14, 30]
    >>> select(X, 3).tolist()
    [3, 8, 1]
    >>> select(X, 1, given=[1, 8]).tolist()
    [5]
    """
    m, generator = integer("m", m), np.random.default_rng(rng)
    search = one_of("objective", objective, {"facility": representatives, "farthest": farthest})
    if is_dask(X) or is_lazy(X):
        raise TypeError(
            "select needs X in memory, but it is lazy. Collect it, or draw c = coreset(X, 40 * m) "
            "and take c.indices[select(c.points, m, sample_weight=c.weights)]."
        )
    inputs = Inputs(X, sample_weight=sample_weight, columns=columns)
    chosen = positions("given", () if given is None else given, inputs.table.n)
    with inputs.call(n_threads, progress):
        data, _ = _Distances()._checked(inputs, scale)
        m = min(m, data.n)
        picks = search(data, m, np.unique(chosen), generator)
    if len(picks) == m:
        return picks
    # Every row that is left equals a chosen one, so each is as good a pick as any other.
    rows = inputs.in_table(data, np.arange(data.n))
    return np.append(picks, rows[~np.isin(rows, np.append(chosen, picks))][: m - len(picks)])
