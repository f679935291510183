"""Merge and reduce: the logic that streams and Dask share.

A summary is a weighted subset, many times larger than the coreset. Reducing one keeps each row
with a known probability and divides its weight by that, so the loss stays unbiased however often
summaries are merged and reduced. The method draws once, at the end.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from .._draw.plan import Plan, Request, in_table
from .._input.arguments import Inputs
from .._input.preview import row_width
from .._input.tables import as_table, trimmed, with_common_types
from .._result.coreset import Coreset
from .._result.origin import Origin
from .._types import NO_INDICES, Array
from ..losses import Loss
from ..losses._pickling import _Missing
from ..losses._profile import Profile
from ..losses._unspecified import Summarising, Unspecified
from ..methods import Method
from ..methods._designs import Draw, Problem
from ..methods._quotas import check_room
from ..methods._spreading import Spreading
from ..methods._thinning import thinned
from .layout import Layout

_MOST_ROWS_PER_DRAW, _LEAST_ROWS_PER_DRAW = 256, 64
_METHODS = {"Balanced()": "balanced", "Tree()": "tree"}
_LEAST_KEPT = 4  # rows for each draw, from any chunk
_ENTRIES = 2**23  # for wide rows, the capacity falls towards this many numbers


@dataclass(frozen=True)
class Summary:
    """The rows of a draw, sorted. They count from the first row that it summarises."""

    draw: Draw
    layout: Layout | None = None  # None while there is no row of positive weight
    weighted: bool = False
    points: Any = None
    targets: Any = None
    strata: Array | None = None  # objects, so that chunks need not agree on their type

    @staticmethod
    def empty(n: int) -> Summary:
        return Summary(Draw.certain(n, NO_INDICES))

    def __len__(self) -> int:
        return len(self.draw.rows)

    @property
    def weight(self) -> float:
        return float(self.draw.weights.sum())

    @property
    def width(self) -> int:
        return 1 if self.layout is None else row_width(as_table(self.points, "X"))

    def laid_out(self, common: Layout) -> Summary:
        assert self.layout is not None
        strata, names = self.strata, self.layout.named.strata
        if strata is not None and names and common.named.strata:
            strata = strata[:, [names.index(name) for name in common.named.strata]]
        return replace(self, layout=common, strata=strata)

    def trimmed(self) -> Summary:
        return replace(self, points=trimmed(self.points), targets=trimmed(self.targets))

    def has_categories(self) -> bool:
        parts = (rows for rows in (self.points, self.targets) if rows is not None)
        return any(as_table(rows, "X").has_categories() for rows in parts)

    def inputs(self) -> Inputs:
        assert self.layout is not None
        return self.as_inputs(self.layout)

    def as_inputs(self, first: Layout | Origin) -> Inputs:
        """The rows with their weights, described as the user's own arguments were."""
        # As a table, y is matched to the points by position, whatever its index.
        y = None if self.targets is None else as_table(self.targets, "y")
        weights = self.draw.weights[self.draw.order]
        inputs = Inputs(self.points, y, weights, self.strata, first.columns, strict=False)
        inputs.y_column, inputs.weighted = first.y_column, self.weighted
        inputs.named, inputs.census = first.named, self.draw.census[self.draw.order]
        return inputs


def _stack(containers: Sequence[Any]) -> Any:
    if containers[0] is None or len(containers) == 1:
        return containers[0]
    first, *others = (as_table(container, "X") for container in containers)
    return first.stacked(others)


def made_alike(summaries: Sequence[Summary]) -> list[Summary]:
    """These summaries in types that `concatenate` can join, or an error if a value would change.

    A summary that needs no change is returned itself.
    """
    alike = list(summaries)
    layouts = {i: summary.layout for i, summary in enumerate(alike) if summary.layout}
    if len(layouts) < 2:
        return alike
    common = reduce(Layout.joined, layouts.values())
    for i, layout in layouts.items():
        if layout != common:
            alike[i] = alike[i].laid_out(common)
    for part, name in ("points", "X"), ("targets", "y"):
        given = [getattr(alike[i], part) for i in layouts]
        if given[0] is not None:
            for i, old, new in zip(layouts, given, with_common_types(given, name), strict=True):
                alike[i] = alike[i] if new is old else replace(alike[i], **{part: new})
    return alike


def concatenate(summaries: Sequence[Summary]) -> Summary:
    """One summary of the rows that these summarise, in order. They must be alike."""
    draw = Draw.joined([summary.draw for summary in summaries or [Summary.empty(0)]])
    if not (held := [summary for summary in summaries if summary.layout]):
        return Summary(draw)
    parts = (_stack([getattr(s, name) for s in held]) for name in ("points", "targets", "strata"))
    return Summary(draw, held[0].layout, any(s.weighted for s in held), *parts)


@dataclass(frozen=True)
class Reducer:
    """Makes and shrinks the summaries that lead to the coreset of a request."""

    request: Request

    def __post_init__(self) -> None:
        method, weighting = self.request.method, self.request.weighting
        if not isinstance(method, Spreading) or weighting not in ("importance", "equal"):
            raise ValueError(
                "Chunked data needs method='balanced' or 'tree', and weights='importance' or "
                "'equal'. For the others, load it into memory first."
            )

    def capacity(self, d: int) -> int:
        """The rows that a full summary keeps, if each holds d values."""
        per_draw = min(
            max(_ENTRIES // (d * self.request.m), _LEAST_ROWS_PER_DRAW), _MOST_ROWS_PER_DRAW
        )
        return per_draw * self.request.m

    def summarise(self, inputs: Inputs, keep: int, rng: np.random.Generator) -> Summary:
        """`keep` of the rows, or a copy of them all if there are no more."""
        request, given = self.request, inputs.sample_weight
        if inputs.table.n == 0 or (given is not None and not given.any()):
            return Summary.empty(inputs.table.n)
        with inputs.call():
            data, _ = request.loss._checked(inputs)
            strata = inputs.groups(data)
            draw = self._thin(Problem(data, max(keep, _LEAST_KEPT * request.m), None, strata), rng)
        rows = draw.rows[draw.order]
        labels = None if strata is None else strata.labels[strata.codes[rows]]
        # With no loss, a column whose vectors change their length is set aside instead.
        fixed = not isinstance(request.loss, Unspecified)
        layout = Layout.of(inputs, data.encoding.spans if data.encoding and fixed else [], strata)
        points, targets = inputs.take(inputs.in_table(data, rows))
        return Summary(
            in_table(draw, inputs, data, strata), layout, inputs.weighted, points, targets, labels
        )

    def _thin(self, problem: Problem, rng: np.random.Generator) -> Draw:
        request, (data, keep) = self.request, problem[:2]
        if data.n <= keep:
            data.features().scan()
            return Draw.certain(data.n, np.arange(data.n))
        if problem.strata:
            check_room(problem.strata.sizes, request.m, request.min_per_stratum)
        data = request.loss._scaled(data, request.scale)
        # A small stratum keeps many rows for each that it will get, as the others do.
        problem = problem._replace(
            data=data, minimum=request.min_per_stratum * (keep // (2 * request.m))
        )

        def thin(profile: Profile) -> Draw:
            if request.weighting == "equal":  # Scores could leave a row too heavy for that.
                profile = profile.flat(data)
            return thinned(problem._replace(given_profile=profile), rng)

        loss = Summarising() if isinstance(request.loss, Unspecified) else request.loss
        return loss._with_profile(data, request.m, rng, thin)

    def reduce(self, summary: Summary, keep: int, rng: np.random.Generator) -> Summary:
        if len(summary) <= keep:
            return summary
        kept = self.summarise(summary.inputs(), keep, rng)
        return replace(kept, draw=summary.draw.then(kept.draw), layout=summary.layout)

    def resumed(self, c: Coreset, rng: np.random.Generator) -> Summary:
        """The rows of a saved coreset, with their unbiased weights and their errors."""
        origin = c._origin
        saved = Summary(c._draw, None, origin.weighted, c.points, c.targets, origin.strata)
        return replace(self.summarise(saved.as_inputs(origin), len(c), rng), draw=c._draw)

    def finish(self, summary: Summary, rng: np.random.Generator) -> Coreset:
        if summary.layout is None:
            raise ValueError("The data is empty: there is no row of positive weight yet.")
        inputs = summary.inputs()
        with inputs.call():
            return Plan(inputs, self.request, rng, once=True).draw(rng, summary.draw)


def request_of(
    c: Coreset, loss: Loss | None, method: str | Method | None, weights: str | None
) -> Request:
    """The saved settings, apart from those that are given."""
    origin = c._origin
    if loss is None and isinstance(origin.loss, _Missing):
        raise ValueError(
            f"This coreset was drawn for {origin.loss!r}, which is code, so the file has only its "
            "name. Pass it again as loss=."
        )
    if method is None and origin.method not in _METHODS:
        raise ValueError(
            f"This coreset was drawn by {origin.method}, which a stream cannot use. To go on with "
            "another, pass method='balanced' or 'tree'."
        )
    if weights is None and origin.weighting not in ("importance", "equal"):
        raise ValueError(
            f"This coreset has weights={origin.weighting!r}, which a stream cannot give. To go on "
            "from its unbiased weights, pass weights='importance'."
        )
    return Request.checked(
        origin.m,
        origin.loss if loss is None else loss,
        _METHODS[origin.method] if method is None else method,
        origin.weighting if weights is None else weights,
        origin.asked_scale,
        origin.min_per_stratum,
    )
