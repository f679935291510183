"""Scores, geometry and features for a model whose form is unknown.

Any flexible model predicts about the mean target of some cell of rows, and errs by the noise in
that mean. So a rough pilot model takes out what is predictable. Rows are scored by its residual,
and the residuals are balanced within the cells of many random grids.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from .._input.categories import embedding
from .._input.groups import Groups
from .._input.pilots import Pilot, draw_pilot, sample_of, seen_through
from .._input.rows import Data
from .._input.scaling import standard_scaling
from .._native import _core
from .._native.runtime import new_key
from .._numerics.linalg import product
from .._numerics.whitening import inverse_root
from .._types import Floats, Indices
from ._balance import all_products, products, quantile_cuts
from ._geometry import joined, leading_directions, weighted_rows
from ._profile import Grids, Profile, Scores, Term


class _Tuning(NamedTuple):
    """The choices behind a draw for any model. None of them can bias it."""

    # The pilot model. A larger or wider one gave no better coresets.
    pilot_rows: int = 8192
    pilot_entries: int = 2**20
    trees: int = 16
    cuts: int = 31
    outputs: int = 6  # More targets or classes are mixed into this many directions.
    linear_columns: int = 1024  # A wider linear fit would take longer than the rest of the draw.
    ridge: float = 2  # times columns over rows, on standardised columns
    # The scores. What these shares leave follows the residuals.
    uniform_share: float = 0.25
    leverage_share: float = 0.1
    least_residual: float = 1e-6  # A smaller one is rounding error, which should favour no row.
    # The geometry: the ranks of the columns that the trees gained most from, and further parts.
    ranked_columns: int = 12
    least_gain: float = 0.02  # beside the best column's, as one that the pilot missed may matter
    other_directions: int = 6
    further_spread: float = 0.4  # of each further part, beside the ranks
    # The balance
    fine_cuts: int = 255
    grids: int = 32
    most_sides: int = 4
    most_draws: int = 32  # A grid's cell expects from one drawn row up to this many.
    most_divisions: int = 64
    most_cells: int = 2**14  # in a grid, so that the sums stay in cache
    gradient_directions: int = 48
    moment_directions: int = 12
    gradient_importance: float = 0.7  # These two are beside that of the residuals in cells.
    count_importance: float = 0.3


_TUNING = _Tuning()


def _targets(data: Data, classes: Groups | None, sample: Pilot | None) -> _core.Features:
    """The numbers in y, standardised, or a few coordinates for each class."""
    if classes is None:
        assert data.y is not None
        y = Data(data.y.parts(), len(data.y.table.names), None, data.weights, 1, data.positions)
        return leading_directions(
            y.features(standard_scaling(seen_through(y, sample))), _TUNING.outputs
        )
    table = np.eye(2)[:, 1:] if len(classes) == 2 else embedding(len(classes), _TUNING.outputs)
    if (
        len(classes) > _TUNING.outputs
    ):  # The classes may be ranks or counts, so their order is kept too.
        table[:, 0] = np.linspace(-1, 1, len(classes))
    return _core.LookedUp(table, classes.codes)


def _ridge_fit(x: Floats, y: Floats, shares: Floats) -> Floats:
    """The first column of x is constant."""
    used = min(x.shape[1], _TUNING.linear_columns)
    gram = _core.Weighted(_core.Stored((x[:, :used], y)), shares).gram(False, None)
    ridge = np.diag(np.append(0, np.full(used - 1, _TUNING.ridge * used / len(x))))
    root = inverse_root(gram[:used, :used] + ridge)
    coefficients = np.zeros((x.shape[1], y.shape[1]))
    coefficients[:used] = product(root, product(root.T, gram[:used, used:]))
    return coefficients


class _Pilot:
    """A linear fit and a few boosted trees, and the profile that follows from their residuals."""

    def __init__(self, data: Data, classes: Groups | None, m: int, rng: np.random.Generator):
        self._data, self._m, self._sample = data, m, sample_of(data, rng)
        self._x = data.features(standard_scaling(seen_through(data, self._sample)), constant=1.0)
        y, d = _targets(data, classes, self._sample), self._x.cols
        rows, weights = draw_pilot(
            data, max(min(_TUNING.pilot_rows, _TUNING.pilot_entries // d), 256), rng
        )
        few, targets = (_core.Subset(part, rows).matrix() for part in (self._x, y))
        shares = weights / weights.sum()

        linear = _ridge_fit(few, targets, shares)
        left, cuts = targets - product(few, linear), quantile_cuts(few, _TUNING.cuts)
        trees = _core.BoostedTrees(few, left, shares, cuts, _TUNING.trees, new_key(rng))
        low, high = (-np.inf, np.inf) if classes is None else (targets.min(), targets.max())
        self._model = partial(_core.Predicted, _core.Joined(self._x, y), linear, trees, low, high)
        self._predictions, self._residuals = (
            _core.Transformed(self._model(None), np.eye(2 * y.cols, y.cols, -first))
            for first in (0, y.cols)
        )
        predicted = _core.Subset(self._predictions, rows).matrix()
        self._usual_residual = float(np.sum(shares * np.linalg.norm(targets - predicted, axis=1)))

        self._columns = np.argsort(-trees.gains[1:], kind="stable")[: _TUNING.ranked_columns] + 1
        gains = trees.gains[self._columns] / (trees.gains.max() or 1)
        self._importance = (gains + _TUNING.least_gain) ** 0.25  # softened, as the trees are rough
        self._seen = few[:, self._columns], predicted

    def scores(self) -> Scores:
        by_residual = (1 - _TUNING.uniform_share - _TUNING.leverage_share) / max(
            self._usual_residual, _TUNING.least_residual
        )
        shares = np.array([by_residual, _TUNING.leverage_share / self._x.cols])
        parts = _core.Stored((self._model(shares),), constant=_TUNING.uniform_share)
        return Scores.of(self._data, _core.Transformed(parts, np.ones((2, 1))), self._sample)

    def _ranks(self, rows: Indices, cuts: int) -> tuple[_core.Features, _core.Features]:
        """Of the chosen columns, and of the predictions."""
        x, predicted = _core.Subset(self._x, rows), _core.Subset(self._predictions, rows)
        return (
            _core.Ranked(x, self._columns, quantile_cuts(self._seen[0], cuts)),
            _core.Ranked(predicted, np.arange(predicted.cols), quantile_cuts(self._seen[1], cuts)),
        )

    def geometry(self, rows: Indices, weights: Floats) -> _core.Features:
        ranks, predicted = self._ranks(rows, _TUNING.cuts)
        places: _core.Features = _core.Scaled(ranks, self._importance)
        if self._x.cols - 1 > _TUNING.ranked_columns:
            others = leading_directions(_core.Subset(self._x, rows), _TUNING.other_directions)
            places = joined(places, others, _TUNING.further_spread)
        residuals = weighted_rows(_core.Subset(self._residuals, rows), weights)
        return joined(
            joined(places, predicted, _TUNING.further_spread), residuals, _TUNING.further_spread
        )

    def _divisions(self, rng: np.random.Generator) -> Floats:
        """Into how many parts each grid (down) cuts each rank (across), or 0 if it ignores it."""
        chances = np.pad(self._importance, (0, self._predictions.cols), "mean")
        sides = np.minimum(
            rng.integers(1, _TUNING.most_sides + 1, (_TUNING.grids, 1)), len(chances)
        )
        # Exponential times over the chances put the columns in the order of successive draws.
        times = rng.exponential(size=(_TUNING.grids, len(chances))) / chances
        chosen = times <= np.take_along_axis(np.sort(times), sides - 1, axis=1)
        cells = np.clip(
            self._m / np.geomspace(1, _TUNING.most_draws, _TUNING.grids), 2, _TUNING.most_cells
        )
        return np.asarray(
            chosen * np.minimum(cells[:, None] ** (1 / sides), _TUNING.most_divisions)
        )

    def balance(self, rows: Indices, _: Floats, rng: np.random.Generator) -> list[Term | Grids]:
        """The residuals and counts in cells; and all that a linear model's loss depends on."""
        ranks = _core.Remembered(_core.Joined(*self._ranks(rows, _TUNING.fine_cuts)))
        own, divisions = _core.Remembered(_core.Subset(self._residuals, rows)), self._divisions(rng)
        shifts, ones = rng.random(divisions.shape), _core.Stored((), constant=1.0, rows=len(rows))
        z = leading_directions(_core.Subset(self._x, rows), _TUNING.gradient_directions)
        z = _core.Remembered(z)
        return [
            Grids(ranks, own, divisions, shifts),
            Grids(ranks, ones, divisions[::4], shifts[::4], _TUNING.count_importance),
            Term(all_products(own, z), _TUNING.gradient_importance),
            Term(
                products(leading_directions(z, _TUNING.moment_directions)), _TUNING.count_importance
            ),
            Term(products(own), _TUNING.count_importance),
        ]


def any_model_profile(
    data: Data, classes: Groups | None, m: int, rng: np.random.Generator
) -> Profile:
    """The targets are `classes`, or if that is None, numbers."""
    pilot = _Pilot(data, classes, m, rng)
    return Profile(pilot.scores(), pilot.geometry, pilot.balance, classes, is_flexible=True)
