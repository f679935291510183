"""A user's loss, made from functions or from ready scores."""

import copy
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._checks import positive_number
from .._input.arguments import non_negative
from .._input.rows import Data
from .._input.tables import as_table
from .._types import Array, Floats, Rows
from ._array import ArrayLoss
from ._balance import by_position
from ._pickling import Packed
from ._profile import Profile

_NO_FUNCTION = "This Custom loss was given only scores. Pass loss=Custom(f, thetas)."


class Custom(ArrayLoss):
    """The loss Σ f(x_i, y_i, θ), for a vectorised `f`: an `ArrayLoss` that needs no class.

    Parameters
    ----------
    f : callable, optional
        `f(X, y, theta)` gets some rows as a float64 matrix, their targets as an array (or None)
        and a parameter. It returns one non-negative number per row.
    thetas : iterable
        Trial parameters, some 32 like those that will be used.
    scores : array_like, optional
        One per row of X, in place of the computed ones. With them, `f` and `thetas` are optional.
    fit : callable, optional
        `fit(X, y, sample_weight)` lets `evaluate` try the coreset's own solution.
    uniform_share : float
        The share of the scores that is spread evenly, as a row that is never drawn is a bias.

    Raises
    ------
    TypeError
        If `f` or `fit` is not a function.
    ValueError
        If there are neither trials nor scores, or a score is negative.

    Examples
    --------
    >>> from dppcoreset import losses
    >>> losses.Custom(lambda X, y, theta: abs(X[:, 0] - theta), [0, 3, 5]).cost(2, [1, 2, 6])
    5.0
    """

    def __init__(
        self,
        f: Callable[[Floats, Array | None, Any], ArrayLike] | None = None,
        thetas: Iterable[Any] = (),
        *,
        scores: Rows | None = None,
        fit: Callable[[Floats, Array | None, Floats], Any] | None = None,
        uniform_share: float = 0.1,
    ) -> None:
        if not all(function is None or callable(function) for function in (f, fit)):
            raise TypeError("f and fit must be functions.")
        self._f, self._thetas, self._fitter = f, list(thetas), fit
        if (self._thetas and f is None) or not (self._thetas or scores is not None):
            raise ValueError("Custom needs f and at least one trial parameter, or scores=.")
        self._given = None if scores is None else non_negative(as_table(scores, "scores"), "scores")
        self.uniform_share = positive_number("uniform_share", uniform_share, below=1)

    def __repr__(self) -> str:
        return f"Custom({getattr(self._f, '__name__', 'scores' if self._f is None else 'f')})"

    def row_costs(self, theta: Any, X: Floats, y: Array | None) -> ArrayLike:
        """Calls `f`. See `ArrayLoss.row_costs`."""
        if self._f is None:
            raise TypeError(_NO_FUNCTION)
        return self._f(X, y, theta)

    def trials(self, X: Floats, y: Array | None, weights: Floats, rng: object) -> list[Any]:
        """Gives `thetas`, whatever the pilot. See `ArrayLoss.trials`."""
        return self._thetas

    def solve(self, X: Floats, y: Array | None, weights: Floats) -> Any:
        """Calls the `fit` that was given, if any. See `ArrayLoss.solve`."""
        return self._fitter and self._fitter(X, y, weights)

    def _chosen(self, hook: object, data: Data, rng: np.random.Generator) -> list[Any]:
        """The parameters are fixed, so no pilot is drawn."""
        if not self._thetas:
            raise TypeError(_NO_FUNCTION)
        return self._thetas

    def _packed(self) -> Any:
        """The scores stay behind, as they are as long as X."""
        light = copy.copy(self)
        light._given = None
        return Packed(light)

    def _check(self, data: Data) -> None:
        if self._given is not None and len(self._given) != data.table_rows:
            raise ValueError(f"scores has {len(self._given)} rows but X has {data.table_rows}.")

    def _profile(self, data: Data, m: int, rng: np.random.Generator) -> Profile:
        if self._given is None:
            return super()._profile(data, m, rng)
        data.features().scan()
        given = self._given if data.positions is None else self._given[data.positions]
        scores = self._mixed(given / (given.max() or 1), data)
        if self._thetas:
            units = self._pilot_units(self._thetas, data, rng)
            return self._with_trials(scores, self._thetas, data, units)
        return by_position(scores)
