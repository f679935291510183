"""The set-up of a draw, and the steps from it to a Coreset."""

import sys
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from .._checks import integer, one_of
from .._input.arguments import Inputs, Named
from .._result.coreset import Coreset, Origin
from .._result.estimates import ErrorTerms
from .._types import Floats, Indices
from ..losses import Loss
from ..losses._unspecified import resolve_loss
from ..methods import Method
from ..methods._designs import Design, Everything, Problem
from ..methods._names import resolve
from ..methods._strata import stratify
from .weights import WEIGHTINGS

# The reductions of a stream add about this many times the variance of a single one.
_REDUCTIONS = 3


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


class Source(NamedTuple):
    """The user's data. If a plan sees only a summary of it, the last two fields say where each of
    the summary's rows came from, and with what probability."""

    n: int
    weighted: bool
    y_column: str | list[str] | None
    named: Named
    indices: Indices | None = None
    probabilities: Floats | None = None


class Plan:
    """What all draws from one input share. Use it inside `inputs.call()`.

    `once` promises that `draw` is called once, and nothing else.
    """

    def __init__(
        self, inputs: Inputs, request: Request, rng: np.random.Generator, once: bool = False
    ) -> None:
        self._inputs, self._request = inputs, request
        data = self._data = request.loss._checked(inputs, request.scale)[0]
        self._groups, self._profile = inputs.groups(data, request.m), None
        plain = once and self._groups is None and request.weighting != "equal"
        if plain and (design := request.method._for_one_draw(request.loss, data, request.m, rng)):
            self._design: Design = design
            return
        if request.m < data.n:
            self._profile = request.method._profile(request.loss, data, request.m, rng)
        self.resize(request.m, rng)

    def resize(self, m: int, rng: np.random.Generator) -> None:
        """Repeats the part of the set-up that follows the loss's profile."""
        problem, method = Problem(self._data, m, self._profile), self._request.method
        minimum = self._request.min_per_stratum
        equal, given = self._request.weighting == "equal", self._data.weights
        if equal and m >= self._data.n and given is not None and given.min() < given.max():
            raise ValueError(
                f"weights='equal' is impossible: m={m} takes all {self._data.n} rows, and their "
                "sample_weight differs. Lower m."
            )
        if equal and m < self._data.n:
            self._design = method._prepare_equal(problem, self._groups, minimum)
        elif self._groups is None or m >= self._data.n:
            self._design = method._prepare(problem, rng)
        else:
            strata = stratify(problem, self._groups, minimum)
            self._design = method._prepare_strata(problem, strata, rng)

    def marginals(self) -> Floats:
        return self._inputs.spread(self._data, self._design.marginals())

    def draw(self, rng: np.random.Generator, source: Source | None = None) -> Coreset:
        inputs, data, request = self._inputs, self._data, self._request
        weighted = inputs.sample_weight is not None
        source = source or Source(inputs.table.n, weighted, inputs.y_column, inputs.named)
        draw = self._design.draw(rng)
        order = draw.rows.argsort(kind="stable")
        rows, probabilities = draw.rows[order], draw.probabilities[order]
        given = data.weights_of(rows)
        weights = unbiased = draw.counts[order] / probabilities * given
        if not isinstance(self._design, Everything):
            weights = WEIGHTINGS[request.weighting](data, request.loss, rows, unbiased, rng)

        indices = taken = inputs.in_table(data, rows)
        own, places = draw.own, order.argsort(kind="stable")
        if source.indices is not None and source.probabilities is not None:
            indices, earlier = source.indices[taken], source.probabilities[taken]
            probabilities, given = probabilities * earlier, given * earlier
            own = own + _REDUCTIONS * request.m / data.n * (earlier[places] < 1)
        groups = self._groups
        origin = Origin(
            n=source.n,
            loss=request.loss,
            method=repr(request.method),
            weighting=request.weighting,
            scale=data.scaling is not None,
            # The levels of a category are values of other rows too.
            spans=data.encoding and [span._replace(levels=()) for span in data.encoding.spans],
            deviations=data.subset(rows, weights).moments.deviation,
            columns=inputs.columns,
            names=None if isinstance(inputs.names, range) else list(inputs.names),
            y_column=source.y_column,
            sample_weights=given * data.unit if source.weighted else None,
            # The total weight of a summary is only an estimate.
            total=data.total * data.unit if inputs.table.n == source.n else None,
            m=request.m,
            asked_scale=request.scale,
            min_per_stratum=request.min_per_stratum,
            strata=None if groups is None else groups.labels[groups.codes[rows]],
            named=source.named,
        )
        return Coreset(
            indices,
            weights * data.unit,
            inputs.table.take(taken),
            inputs.y and inputs.y.take(taken),
            probabilities,
            _origin=origin,
            _errors=ErrorTerms(
                unbiased * data.unit, places, own, draw.links, draw.swings, draw.signs
            ),
        )
