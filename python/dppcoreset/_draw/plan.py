"""The set-up of a draw, and the steps from it to a Coreset."""

import sys
from dataclasses import dataclass
from typing import Self

import numpy as np

from .._checks import integer, one_of
from .._input.arguments import Inputs
from .._input.groups import Groups
from .._input.rows import Data
from .._native import _core
from .._result.coreset import Coreset
from .._result.origin import Origin
from .._types import Floats, Indices
from ..losses import Loss
from ..losses._profile import Profile
from ..losses._unspecified import resolve_loss
from ..methods import Method
from ..methods._designs import Draw, Everything, Problem
from ..methods._names import resolve
from .weights import WEIGHTINGS


@dataclass(frozen=True)
class Request:
    """The checked settings of a coreset, apart from its data."""

    m: int
    loss: Loss
    method: Method
    weighting: str
    scale: bool | None
    min_per_stratum: int

    @classmethod
    def checked(
        cls,
        m: int,
        loss: Loss | None = None,
        method: str | Method = "balanced",
        weights: str = "importance",
        scale: bool | None = None,
        min_per_stratum: int = 1,
    ) -> Self:
        m, minimum = integer("m", m), integer("min_per_stratum", min_per_stratum)
        minimum = min(minimum, sys.maxsize)  # No stratum has more rows.
        if not isinstance(weights, str):
            raise TypeError("weights names a weighting. For the rows' own, use sample_weight=.")
        one_of("weights", weights, WEIGHTINGS)
        return cls(m, resolve_loss(loss), resolve(method), weights, scale, minimum)


class Plan:
    """What all draws from one input share. Use it inside `inputs.call()`.

    `once` promises that `draw` is called once, and nothing else. No score is then stored.
    """

    def __init__(
        self, inputs: Inputs, request: Request, rng: np.random.Generator, once: bool = False
    ) -> None:
        self._inputs, self._request = inputs, request
        data, m = request.loss._checked(inputs, request.scale)[0], request.m
        equal = request.weighting == "equal"
        strata = inputs.groups(data, m)
        self._problem = Problem(data, m, None, strata, request.min_per_stratum, equal, once)

        def set_up(profile: Profile) -> None:
            if not (once or equal):
                profile = profile._replace(scores=profile.scores.stored())
            self._problem = self._problem._replace(given_profile=profile)
            self.resize(m, rng)

        if request.method._needs_profile and m < data.n:
            request.loss._with_profile(data, m, rng, set_up)
        else:
            self.resize(m, rng)

    def resize(self, m: int, rng: np.random.Generator) -> None:
        """Repeats the part of the set-up that follows the loss's profile."""
        data = self._problem.data
        if self._problem.equal and m >= data.n and data.weights is not None:
            raise ValueError(
                f"weights='equal' is impossible: m={m} takes all {data.n} rows, and their "
                "sample_weight differs. Lower m."
            )
        self._design = self._request.method._prepare(self._problem._replace(m=m), rng)

    def marginals(self) -> Floats:
        return self._inputs.spread(self._problem.data, self._design.marginals())

    def draw(self, rng: np.random.Generator, earlier: Draw | None = None) -> Coreset:
        """If the input is itself a draw from the user's rows, `earlier` is that draw."""
        inputs, data, request = self._inputs, self._problem.data, self._request
        draw = self._design.draw(rng)
        order = draw.order
        rows = draw.rows[order]
        weights = draw.weights[order] * data.weights_of(rows)
        if not isinstance(self._design, Everything):
            weights = WEIGHTINGS[request.weighting](data, request.loss, rows, weights, rng)
        draw = in_table(draw, inputs, data, self._problem.strata)
        points, targets = inputs.take(draw.rows[order])
        if earlier is not None:
            draw = earlier.then(draw)
            if earlier.local.any() and draw is not earlier:
                draw = self._paired(draw, rows[draw.places], weights[draw.places])
        origin = self._origin(rows, weights, draw.n)
        return Coreset._of(draw, weights * data.unit, points, targets, origin)

    def _paired(self, draw: Draw, rows: Indices, weights: Floats) -> Draw:
        """Pairs the rows that have local terms, within strata, by the loss's geometry. The last
        draw's own pairs would leave out the earlier rows that it had to keep."""
        strata = self._problem.strata
        cells = np.zeros(len(rows), np.int32) if strata is None else strata.codes[rows]
        turns = np.flatnonzero(draw.local)
        turns = turns[cells[turns].argsort(kind="stable")]
        if len(turns) < 2:
            return draw.paired(np.empty((0, 2), np.int64))
        points = self._problem.profile.geometry(rows[turns], weights[turns]).points()
        ends = np.append(np.flatnonzero(np.diff(cells[turns])) + 1, len(turns))
        return draw.paired(turns[_core.pair_rows(points, ends)])

    def _origin(self, rows: Indices, weights: Floats, n: int) -> Origin:
        inputs, request = self._inputs, self._request
        data, strata = self._problem.data, self._problem.strata
        return Origin(
            loss=request.loss,
            method=repr(request.method),
            weighting=request.weighting,
            scale=data.scaling is not None,
            # The levels of a category are values of other rows too.
            spans=data.encoding and [span._replace(levels=()) for span in data.encoding.spans],
            deviations=data.subset(rows, weights).moments.deviation,
            columns=inputs.columns,
            names=None if isinstance(inputs.names, range) else list(inputs.names),
            y_column=inputs.y_column,
            weighted=inputs.weighted,
            # The total weight of a summary is only an estimate.
            total=data.total * data.unit if inputs.table.n == n else None,
            m=request.m,
            asked_scale=request.scale,
            min_per_stratum=request.min_per_stratum,
            strata=None if strata is None else strata.labels[strata.codes[rows]],
            named=inputs.named,
        )


def in_table(draw: Draw, inputs: Inputs, data: Data, strata: Groups | None) -> Draw:
    """A draw from `data`, with the table's positions, the user's weights and the census."""
    given, rows = data.weights_of(draw.rows), inputs.in_table(data, draw.rows)
    weights = draw.weights * given * data.unit
    census, counted = np.zeros(len(rows)), inputs.census
    if strata is not None:
        counted = counted if counted is None or data.positions is None else counted[data.positions]
        codes, firsts = np.unique(strata.codes[draw.rows], return_index=True)
        census[firsts] = strata.totals(counted)[codes]
    draw = draw._replace(n=inputs.table.n, rows=rows, census=census)
    return draw._replace(given=given * data.unit, weights=weights)
