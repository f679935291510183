"""Questions about all rows, answered from a coreset."""

from numbers import Real
from typing import Any

import numpy as np

from .._native import _core
from .._types import Floats, PerRow, Rows
from ..methods._designs import Draw
from .estimates import Estimate, ReplicateWeights
from .origin import Origin
from .selection import Grouping, read_rows


class Questions:
    """The methods of `Coreset` that estimate."""

    points: Any
    weights: Floats
    _origin: Origin
    _draw: Draw

    def sum(self, values: Rows | str, *, where: PerRow = None, by: Any = None) -> Any:
        """The sum of `values` over all rows, with its standard error from this one draw.

        Parameters
        ----------
        values : array or str
            One number per row of the coreset, or the name of a column of `points`. Missing values
            are skipped.
        where : array of bool or str, optional
            Which rows of the coreset count, or the name of a column that says so.
        by : str, list of str or array, optional
            The columns to group by, or one label per row of the coreset.

        Returns
        -------
        Estimate or data frame
            With `by`, a frame in the library of X, or in pandas for an array. It has a row for each
            group in the coreset: its labels, value, standard_error, low, high and rows.

        Raises
        ------
        ValueError
            If an argument is neither a column nor one item per row, or a value is infinite.

        Examples
        --------
        >>> import numpy as np
        >>> from dppcoreset import coreset
        >>> X = np.random.default_rng(0).normal(size=(10_000, 2))
        >>> c = coreset(X, 500, rng=0)
        >>> round(c.sum(c.points[:, 0] ** 2).value, -3)
        10000.0
        """
        return self._ask("sum", values, where, by)

    def mean(self, values: Rows | str, *, where: PerRow = None, by: Any = None) -> Any:
        """The mean of `values` over all rows, with its standard error from this one draw.

        The interval allows for rare values that the draw missed. Values may be times or durations.

        Parameters
        ----------
        values : array or str
            One number per row of the coreset, or the name of a column of `points`. Missing values
            are skipped.
        where : array of bool or str, optional
            Which rows of the coreset count, or the name of a column that says so.
        by : str, list of str or array, optional
            The columns to group by, or one label per row of the coreset.

        Returns
        -------
        Estimate or data frame
            With `by`, a frame in the library of X, or in pandas for an array. It has a row for each
            group in the coreset: its labels, value, standard_error, low, high and rows.

        Raises
        ------
        ValueError
            If an argument is neither a column nor one item per row, or a value is infinite.

        Examples
        --------
        >>> import numpy as np
        >>> from dppcoreset import coreset
        >>> X = np.random.default_rng(0).normal(size=(10_000, 2))
        >>> c = coreset(X, 500, rng=0)
        >>> round(c.mean(c.points[:, 0] ** 2).value, 1)
        1.0
        """
        return self._ask("mean", values, where, by)

    def count(self, *, where: PerRow = None, by: Any = None) -> Any:
        """The number of rows, or their total `sample_weight`, with its standard error.

        Parameters
        ----------
        where : array of bool or str, optional
            Which rows of the coreset count, or the name of a column that says so.
        by : str, list of str or array, optional
            The columns to group by, or one label per row of the coreset.

        Returns
        -------
        Estimate or data frame
            With `by`, a frame in the library of X, or in pandas for an array. It has a row for each
            group in the coreset: its labels, value, standard_error, low, high and rows.

        Raises
        ------
        ValueError
            If an argument is neither a column nor one item per row.

        Examples
        --------
        >>> import numpy as np
        >>> from dppcoreset import coreset
        >>> X = np.random.default_rng(0).normal(size=(10_000, 2))
        >>> c = coreset(X, 500, rng=0)
        >>> round(c.count(where=c.points[:, 0] > 0).value, -3)
        5000.0
        """
        if where is None and by is None and self._total is not None:
            return Estimate(self._total, 0.0)
        return self._ask("count", np.ones(len(self.weights)), where, by)

    def quantile(
        self, values: Rows | str, q: float, *, where: PerRow = None, by: Any = None
    ) -> Any:
        """The least value with a share `q` of all rows at or below it, with its standard error.

        The interval's ends are values of the rows, or infinite if too few rows lie on that side.
        Values may be times or durations.

        Parameters
        ----------
        values : array or str
            One number per row of the coreset, or the name of a column of `points`. Missing values
            are skipped.
        q : float
            From 0 to 1.
        where : array of bool or str, optional
            Which rows of the coreset count, or the name of a column that says so.
        by : str, list of str or array, optional
            The columns to group by, or one label per row of the coreset.

        Returns
        -------
        Estimate or data frame
            With `by`, a frame in the library of X, or in pandas for an array. It has a row for each
            group in the coreset: its labels, value, standard_error, low, high and rows.

        Raises
        ------
        ValueError
            If `q` is out of range, or as for `mean`.

        Examples
        --------
        >>> import numpy as np
        >>> from dppcoreset import coreset
        >>> X = np.random.default_rng(0).normal(size=(10_000, 2))
        >>> c = coreset(X, 500, rng=0)
        >>> round(c.quantile(c.points[:, 0], 0.975).value)
        2
        """
        if not (isinstance(q, Real) and 0 <= q <= 1):
            raise ValueError(f"q must be one number from 0 to 1, such as 0.99, not {q!r}.")
        return self._ask("quantile", values, where, by, float(q))

    def replicate_weights(self) -> ReplicateWeights:
        """Weights that give error bars for any smooth statistic, such as a model's coefficients.

        Returns
        -------
        ReplicateWeights

        Examples
        --------
        >>> import numpy as np
        >>> from dppcoreset import coreset
        >>> X = np.random.default_rng(0).normal(size=(10_000, 2))
        >>> c = coreset(X, 500, rng=0)
        >>> x, y = c.points.T
        >>> slope, _ = c.replicate_weights().estimate(lambda w: np.polyfit(x, y, 1, w=w**0.5))
        >>> slope.standard_error < 0.1
        True
        """
        return ReplicateWeights._of(self.weights, self._draw)

    @property
    def _total(self) -> float | None:
        """The weight of all rows, if it is known."""
        return self._origin.total if self._origin.weighted else float(self._draw.n)

    def _ask(self, kind: str, values: Any, where: Any, by: Any, q: float = 0) -> Any:
        draw, counts = self._draw, kind == "count"
        read, groups = read_rows(self.points, len(self.weights), values, where)
        found = None if by is None else Grouping(self.points, by, groups == 0)
        *answers, rows = _core.estimate(
            "sum" if counts else kind, q, read.numbers, read.is_indicator,
            groups if found is None else found.codes, 1 if found is None else len(found),
            self._total, self.weights, draw.places, draw.given, draw.weights, *draw.terms,
        ).T  # fmt: skip
        if counts and where is None and found and self._are_strata(found):
            exact = np.bincount(found.codes, draw.census[draw.order])
            answers = [exact, np.zeros(len(exact)), exact, exact]
        value, error, low, high = read.in_own_type(kind, *answers)
        if found is None:
            ends = (
                own.item() if own.dtype.kind == "f" else own[0] for own in (value, error, low, high)
            )
            return Estimate._between(*ends)
        return found.table(
            value=value, standard_error=error, low=low, high=high, rows=rows.astype(np.int64)
        )

    def _are_strata(self, found: Grouping) -> bool:
        """Whether the groups are by columns of the strata, whose totals the draw has counted."""
        strata, names = self._origin.strata, self._origin.named.strata
        if strata is None or np.isnan(self._draw.census).any():
            return False
        if names is not None and not set(found.names) <= set(names):
            return False
        labels = found.labels[found.codes].T
        return all(any(np.array_equal(column, own) for own in strata.T) for column in labels)
