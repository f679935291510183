"""How good a coreset is: its worst relative error, and what fitting on it costs."""

import math
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np

from .._draw.plan import Request
from .._input.arguments import Inputs
from .._input.rows import Data
from .._result.coreset import Coreset
from .._types import Floats, Indices, PerRow, Rows, Seed
from ..losses import Loss
from ..losses._base import Exact
from ..losses._pickling import HoldsLoss
from ..losses._unspecified import resolve_loss
from .provenance import check_source
from .rounding import is_rounding_error

_OF_INPUT, _OF_CALL = ("sample_weight", "strata", "columns"), ("n_threads", "progress")
_UNDERFLOW = 1e-145  # squares of smaller values lose their digits


@dataclass(frozen=True)
class Report(HoldsLoss):
    """What `evaluate` found.

    Examples
    --------
    >>> import numpy as np
    >>> from dppcoreset import coreset, evaluate
    >>> X = np.random.default_rng(0).normal(size=(1000, 2))
    >>> evaluate(coreset(X, 100), X).loss
    KMeans(k=10)
    """

    epsilon: float
    """The largest relative error of the coreset's loss. Unless `exact`, it is a lower bound."""
    exact: bool
    """Whether `epsilon` is the true worst case over all parameters."""
    search: str
    """The parameters that `epsilon` covers."""
    excess_cost: float | None
    """How much more the coreset's solution costs on all rows than the best one found, as a share
    of that. If the best costs nothing, it is 0 for a fit that does too, and else infinite. None if
    the loss cannot be fitted."""
    loss: Loss
    m: int
    n: int

    def _lines(self) -> list[tuple[str, str]]:
        kind = "exact" if self.exact else "a lower bound"
        lines = [("epsilon", f"{self.epsilon:.3g} ({kind})"), ("over", self.search)]
        if self.excess_cost is not None:
            best = "the optimum" if self.exact else "the best solution found on all rows"
            lines.append(("excess cost", f"{self.excess_cost:.3g} of {best}"))
        return lines

    def _title(self) -> str:
        return f"{self.loss!r} on {self.m:,} of {self.n:,} rows"

    def __repr__(self) -> str:
        return "\n".join([self._title(), *(f"  {name:<12} {text}" for name, text in self._lines())])

    def _repr_html_(self) -> str:
        rows = "".join(
            f'<tr><th>{name}</th><td style="text-align:left">{escape(text)}</td></tr>'
            for name, text in self._lines()
        )
        return f"<table><caption>{escape(self._title())}</caption>{rows}</table>"


def _relative(estimates: Floats, truths: Floats) -> Floats:
    """A true cost of 0 is 0 on every row, so a coreset has no error there."""
    return np.divide(np.abs(estimates - truths), truths, np.zeros(len(truths)), where=truths > 0)


class Judge:
    """Measures coresets of one data set. What depends on the data alone is computed once."""

    def __init__(
        self, inputs: Inputs, loss: Loss, scale: bool | None, rng: np.random.Generator
    ) -> None:
        data, _ = loss._checked(inputs, scale)
        self.data, self._rng = data, rng
        self.loss = loss._concrete(data)
        self._way = self.loss._judge(data, rng)
        self.exact = isinstance(self._way, Exact)
        self._thetas = [] if isinstance(self._way, Exact) else self._way.thetas
        self._truths = self._costs(self._thetas, data)
        for place in self._truths.argsort(kind="stable"):
            self._truths[place] = self._settled(self._thetas[place], self._truths[place])
            if self._truths[place] > 0:
                break

    def _settled(self, theta: Any, cost: float) -> float:
        """The cost of `theta` on all rows, or 0 if that is only rounding error."""
        usual = self._truths.max(initial=0)
        return 0.0 if is_rounding_error(cost, self.loss, theta, self.data, usual) else cost

    def _true_cost(self, theta: Any) -> float:
        return self._settled(theta, float(self._costs([theta], self.data)[0]))

    def _costs(self, thetas: list[Any], data: Data) -> Floats:
        costs = self.loss._costs(thetas, data)
        if not np.isfinite(costs).all():
            raise ValueError("The loss overflows on this data. Rescale X.")
        if costs.size and costs.max() < _UNDERFLOW**2:
            extent = (
                data.with_targets() if self.exact and self.loss._needs_y else data
            ).moments.extent
            if np.any((extent > 0) & (extent < _UNDERFLOW)):
                raise ValueError("The loss underflows on this data. Rescale it.")
        return costs

    def _rows_of(self, c: Coreset) -> tuple[Indices, Floats]:
        positions = self.data.positions
        rows = c.indices if positions is None else np.searchsorted(positions, c.indices)
        return rows, c.weights / self.data.unit

    def own_fit(self, c: Coreset) -> tuple[float, float] | None:
        """The cost of the solution fitted on the coreset: as it estimates it, and truly."""
        few = self.data.subset(*self._rows_of(c))
        theta = self.loss._fit(few, self._rng)
        if theta is None:
            return None
        return self.loss._cost(theta, few), self._true_cost(theta)

    def epsilon(self, c: Coreset, own_fit: tuple[float, float] | None = None) -> float:
        if isinstance(self._way, Exact):
            return self._way.epsilon(*self._rows_of(c))
        estimates = self._costs(self._thetas, self.data.subset(*self._rows_of(c)))
        pairs = np.column_stack([estimates, self._truths])
        if own_fit := own_fit or self.own_fit(c):
            pairs = np.vstack([pairs, own_fit])
        return float(_relative(*pairs.T).max())

    def report(self, c: Coreset, n: int) -> Report:
        own_fit, excess = self.own_fit(c), None
        search = "all parameters" if isinstance(self._way, Exact) else self._way.description
        if own_fit:
            refit = self._true_cost(self.loss._fit(self.data, self._rng))
            best = min(refit, own_fit[1], *self._truths)
            extra = float(own_fit[1] - best)
            excess = extra / float(best) if best else math.inf if extra else 0.0
            search += "" if self.exact else ", and the coreset's own fit"
        return Report(self.epsilon(c, own_fit), self.exact, search, excess, self.loss, len(c), n)


def judge_for(
    X: Rows, y: Any, loss: Loss | None, rng: np.random.Generator, options: dict[str, Any]
) -> tuple[Judge, Inputs, Request]:
    """For the coresets that `coreset` would draw with these arguments, at any size."""
    settings = {name: value for name, value in options.items() if name not in _OF_INPUT + _OF_CALL}
    request = Request.checked(1, loss, **settings)
    inputs = Inputs(X, y, *map(options.get, _OF_INPUT))
    with inputs.call(*map(options.get, _OF_CALL)):
        return Judge(inputs, request.loss, request.scale, rng), inputs, request


def evaluate(
    c: Coreset,
    X: Rows,
    y: PerRow = None,
    loss: Loss | None = None,
    rng: Seed = None,
    *,
    sample_weight: PerRow = None,
) -> Report:
    """Compares a coreset's loss with that of all rows.

    Parameters
    ----------
    c : Coreset
    X, y, sample_weight
        Those that `c` was drawn from. y may be left out for a loss that ignores it, or added for a
        `loss` that is named here. The columns and their scaling are those of the draw.
    loss : Loss, optional
        Defaults to that of the draw. With none at all, it is `KMeans(10)`, or given y, `Logistic()`
        for labels and `LeastSquares()` otherwise.
    rng : seed or Generator, optional
        For the search among parameters.

    Returns
    -------
    Report

    Raises
    ------
    ValueError
        If the input differs from the draw's, or the loss overflows or underflows on it.

    Examples
    --------
    >>> import numpy as np
    >>> from dppcoreset import coreset, evaluate, losses
    >>> X = np.random.default_rng(0).normal(size=(10_000, 2))
    >>> report = evaluate(coreset(X, 200, loss=losses.OneMeans(), rng=0), X)
    >>> report.exact, report.epsilon < 0.05
    (True, True)
    """
    if not isinstance(c, Coreset):
        raise TypeError(f"c must be a Coreset, not {type(c).__name__}. Call evaluate(c, X).")
    origin = c._origin
    y = origin.y_column if y is None else y
    inputs = Inputs(X, y, sample_weight, None, origin.columns, strict=False)
    named = None if loss is None else resolve_loss(loss)
    with inputs.call():
        check_source(c, inputs, named)
        scale = origin.scale if named is None else origin.asked_scale
        judge = Judge(inputs, named or origin.loss, scale, np.random.default_rng(rng))
        return judge.report(c, c._draw.n)
