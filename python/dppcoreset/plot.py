"""Pictures of coresets and comparisons. Needs the `plot` extra."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from ._input.arguments import Inputs
from ._input.tables import Numbers, Sparse, Table, as_table
from ._judge.compare import Comparison
from ._native import _core
from ._optional import require
from ._result.coreset import Coreset
from ._types import Array, Columns, Rows

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

plt, ticker = require("matplotlib.pyplot"), require("matplotlib.ticker")

__all__ = ["comparison", "coreset"]

_BACKGROUND_ROWS = 100_000  # More rows would slow the drawing and show nothing new.
_TOTAL_AREA = 9000.0  # of the markers, in square points


def comparison(result: Comparison) -> Figure:
    """The error against m and against time, one line per method.

    Parameters
    ----------
    result : Comparison
        What `compare` returned.

    Returns
    -------
    matplotlib.figure.Figure
        A new figure of two panels.

    Examples
    --------
    >>> import numpy as np
    >>> import dppcoreset as dc
    >>> from dppcoreset import plot
    >>> X = np.random.default_rng(0).normal(size=(500, 2))
    >>> result = dc.compare(X, [20, 40], loss=dc.losses.OneMeans(), rng=0)
    >>> len(plot.comparison(result).axes)
    2
    """
    figure: Figure = plt.figure(figsize=(9.5, 4), layout="constrained")
    axes = figure.subplots(1, 2, sharey=True)
    for label in dict.fromkeys(trial.method for trial in result.trials):
        trials = sorted((t for t in result.trials if t.method == label), key=lambda t: t.m)
        errors = [t.epsilon for t in trials]
        axes[0].loglog([t.m for t in trials], errors, "o-", label=label)
        axes[1].loglog([t.seconds for t in trials], errors, "o-")
    kind = "exact" if result.exact else "lower bound"
    axes[0].set(xlabel="rows in the coreset, m", ylabel=f"worst relative error ({kind})")
    axes[1].set(xlabel="seconds to draw it")
    for ax in axes:
        ax.grid(alpha=0.3)
        for axis in (ax.xaxis, ax.yaxis):
            low, high = axis.get_view_interval()
            steps = (1, 2, 5) if high < 100 * low else (1,)
            axis.set_major_locator(ticker.LogLocator(subs=steps))
            axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: f"{value:g}"))
            axis.set_minor_formatter(ticker.NullFormatter())
    axes[0].legend()
    figure.suptitle(repr(result.loss))
    return figure


def coreset(
    c: Coreset, X: Rows | None = None, columns: Columns = None, ax: Axes | None = None
) -> Axes:
    """Shows the coreset's rows over those of X, with area in proportion to weight.

    Parameters
    ----------
    c : Coreset
        The rows to show.
    X : array_like or table, optional
        The data, shown in grey behind them.
    columns : sequence, optional
        Two columns of numbers. They default to the first two that vary, of those that `c` was
        drawn by.
    ax : matplotlib.axes.Axes, optional
        Where to draw. Left out, a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Raises
    ------
    ValueError
        If there are not two columns to show.

    Examples
    --------
    >>> import numpy as np
    >>> import dppcoreset as dc
    >>> from dppcoreset import plot
    >>> X = np.random.default_rng(0).normal(size=(500, 2))
    >>> plot.coreset(dc.coreset(X, 20, rng=0), X).get_title()
    '20 rows; area shows weight'
    """
    chosen = Inputs(c.points, columns=c._columns if columns is None else columns)
    names = _default_columns(chosen.table, chosen.names) if columns is None else chosen.names
    if len(names) != 2:
        raise ValueError(f"A picture needs exactly two columns of numbers, not {len(names)}.")
    x, y = (_numbers(chosen.table, name) for name in names)
    ax = ax or plt.subplots(figsize=(7, 5), layout="constrained")[1]
    if X is not None:
        table = as_table(X, "X")
        few = _core.sample_uniform(table.n, _BACKGROUND_ROWS, 0)[0]
        rows = few if table.n > _BACKGROUND_ROWS else slice(None)
        left, up = (_numbers(table, name)[rows] for name in table.resolve(names))
        size = float(np.clip(20_000 / len(left), 1, 12))
        ax.scatter(left, up, s=size, c="0.75", linewidths=0, rasterized=True)
    areas = _TOTAL_AREA * c.weights / c.weights.sum()
    ax.scatter(x, y, s=areas, facecolors="#1f77b460", edgecolors="C0", linewidths=0.7)
    labels = [name if isinstance(name, str) else f"column {name}" for name in names]
    ax.set(xlabel=labels[0], ylabel=labels[1], title=f"{len(c):,} rows; area shows weight")
    return ax


def _numbers(table: Table, name: Any) -> Array:
    """A missing value is NaN, which leaves its row out of the picture."""
    (column,) = table.read([name])
    if isinstance(column, Sparse):
        return np.asarray(table.column(name))
    if not isinstance(column, Numbers) or column.kind != "number":
        raise TypeError(f"A picture needs numbers, and column {name!r} does not hold one per row.")
    return column.values


def _default_columns(table: Table, names: Sequence[Any]) -> list[Any]:
    """The first two columns of numbers that vary. Constant ones make up for any that lack."""
    varying: list[Any] = []
    constant: list[Any] = []
    for name in names:
        with suppress(TypeError):
            values = _numbers(table, name)
            (varying if np.fmin.reduce(values) < np.fmax.reduce(values) else constant).append(name)
        if len(varying) == 2:
            break
    return (varying + constant)[:2]
