"""The one call that most users need."""

import numpy as np

from ._chunked.lazy import Batches, is_lazy
from ._chunked.stream import CoresetStream
from ._draw.plan import Plan, Request
from ._input.arguments import Inputs
from ._input.tables import is_dask
from ._native.runtime import Call
from ._optional import require
from ._result.coreset import Coreset
from ._types import Columns, PerRow, Rows, Seed
from .losses import Loss
from .methods import Method


def coreset(
    X: Rows | Batches,
    m: int,
    *,
    y: PerRow = None,
    loss: Loss | None = None,
    method: str | Method = "balanced",
    weights: str = "importance",
    sample_weight: PerRow = None,
    strata: PerRow = None,
    min_per_stratum: int = 1,
    columns: Columns = None,
    scale: bool | None = None,
    rng: Seed = None,
    n_threads: int | None = None,
    progress: bool | None = None,
) -> Coreset:
    """Draws m weighted rows of X on which the loss is nearly what it is on all rows.

    Parameters
    ----------
    X : array, table or lazy source
        One row per sample: an array, list, CPU tensor, pandas, polars or Arrow table, or a Dask
        array or data frame. A polars `LazyFrame`, a pyarrow dataset, a DuckDB relation or any other
        source of Arrow batches is read once, in bounded memory.
    m : int
        The number of rows. If there are no more than m, all are returned.
    y : array or str, optional
        Targets or labels, one per row, or the names of one or more columns of X.
    loss : Loss, optional
        What will be fitted; see `losses`. Left out, the coreset serves k-means with any k, or with
        `y`, regression and classification.
    method : str or Method
        `"balanced"`, `"tree"`, `"gaussian"`, `"polynomial"`, `"sensitivity"`, `"uniform"`, or an
        object from `methods`. The last two merge repeated draws, so may return fewer than m rows.
    weights : str
        `"importance"` (unbiased), `"equal"` (also unbiased, for tools that take no weights),
        `"voronoi"` or `"calibrated"`.
    sample_weight : array or str, optional
        Non-negative weights of the rows, or the name of a column.
    strata : array, table, str or list of str, optional
        One or more labels per row, or the names of their columns. Every combination that occurs is
        represented. A missing label counts as a label.
    min_per_stratum : int
        The least number of draws from each group that has as many rows.
    columns : list, optional
        The columns to sample by. `points` still holds whole rows.
    scale : bool, optional
        Whether to standardise those columns, for a fit that will do so too. By default, that is
        done to a table with no loss, and wherever a column holds categories or times.
    rng : seed or Generator, optional
        Anything that `numpy.random.default_rng` takes.
    n_threads : int, optional
        Defaults to the CPUs available, limited by `OMP_NUM_THREADS`. It does not change the result.
    progress : bool, optional
        Whether to show a bar. By default, long calls do in a terminal or notebook.

    Returns
    -------
    Coreset

    Raises
    ------
    ValueError, TypeError
        If an argument cannot be used. The message names it, with the column and row at fault.

    Examples
    --------
    >>> import numpy as np
    >>> from dppcoreset import coreset, losses
    >>> X = np.random.default_rng(0).normal(size=(10_000, 2))
    >>> c = coreset(X, 100, loss=losses.KMeans(5), rng=0)
    >>> c.points.shape, round(float(c.weights.sum()), -3)
    ((100, 2), 10000.0)
    """
    request = Request.checked(m, loss, method, weights, scale, min_per_stratum)
    generator = np.random.default_rng(rng)
    with Call(n_threads, progress):
        per_row = {"y": y, "sample_weight": sample_weight, "strata": strata}
        if is_dask(X):
            require("dask")
            from ._chunked.dask import dask_coreset

            return dask_coreset(X, per_row, columns, request, generator)
        if is_lazy(X):
            stream = CoresetStream(
                m, loss=loss, method=method, weights=weights, columns=columns, scale=scale,
                min_per_stratum=min_per_stratum, rng=generator,
            )  # fmt: skip
            return stream.update(X, y, sample_weight, strata=strata).result()
        inputs = Inputs(X, y, sample_weight, strata, columns)
        with inputs.call():
            return Plan(inputs, request, generator, once=True).draw(generator)
