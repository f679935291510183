"""Merge and reduce: the logic that streams and Dask share.

A summary is a weighted subset, many times larger than the coreset. Reducing one keeps each row
with a known probability and divides its weight by that, so the loss stays unbiased however often
summaries are merged and reduced. The method draws once, at the end.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

import numpy as np

from .._draw.plan import Plan, Request, Source
from .._input.arguments import Inputs
from .._input.groups import Groups
from .._input.preview import row_width
from .._input.tables import as_table, trimmed, with_common_types
from .._native import _core
from .._native.runtime import new_key
from .._result.coreset import Coreset
from .._types import NO_INDICES, Array, Floats, Indices
from ..losses._profile import share_among
from ..losses._unspecified import Unspecified
from ..methods._spreading import Spreading
from ..methods._strata import check_room
from .layout import Layout

_MOST_ROWS_PER_DRAW, _LEAST_ROWS_PER_DRAW = 256, 64
_ENTRIES = 2**23  # for wide rows, the capacity falls towards this many numbers


@dataclass(frozen=True)
class Summary:
    """`indices` count from the first row that it summarises, and `n` is how many those are."""

    n: int
    layout: Layout | None = None  # None while there is no row of positive weight
    weighted: bool = False
    points: Any = None
    targets: Any = None
    strata: Array | None = None  # objects, so that chunks need not agree on their type
    weights: Floats = field(default_factory=lambda: np.empty(0))
    probabilities: Floats = field(default_factory=lambda: np.empty(0))
    indices: Indices = field(default_factory=NO_INDICES.copy)

    def __len__(self) -> int:
        return len(self.indices)

    @property
    def width(self) -> int:
        return 1 if self.layout is None else row_width(as_table(self.points, "X"))

    @property
    def y(self) -> Any:
        """The targets as a table, which is matched to the points by position whatever its index."""
        return None if self.targets is None else as_table(self.targets, "y")

    def laid_out(self, common: Layout) -> "Summary":
        assert self.layout is not None
        strata, names = self.strata, self.layout.named.strata
        if strata is not None and names and common.named.strata:
            strata = strata[:, [names.index(name) for name in common.named.strata]]
        return replace(self, layout=common, strata=strata)

    def trimmed(self) -> "Summary":
        return replace(self, points=trimmed(self.points), targets=trimmed(self.targets))

    def has_categories(self) -> bool:
        parts = (rows for rows in (self.points, self.targets) if rows is not None)
        return any(as_table(rows, "X").has_categories() for rows in parts)

    def inputs(self) -> Inputs:
        assert self.layout is not None
        columns = self.layout.columns
        return Inputs(self.points, self.y, self.weights, self.strata, columns, strict=False)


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
    starts = np.cumsum([0] + [summary.n for summary in summaries])
    held = [(s, start) for s, start in zip(summaries, starts, strict=False) if s.layout]
    if not held:
        return Summary(int(starts[-1]))
    fields = ("points", "targets", "strata", "weights", "probabilities")
    return Summary(
        int(starts[-1]),
        held[0][0].layout,
        any(s.weighted for s, _ in held),
        **{name: _stack([getattr(s, name) for s, _ in held]) for name in fields},
        indices=np.concatenate([s.indices + start for s, start in held]),
    )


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
        """About `keep` of the rows, or a copy of them all if there are no more."""
        n, given = inputs.table.n, inputs.sample_weight
        if n == 0 or (given is not None and not given.any()):
            return Summary(n)
        with inputs.call():
            data, _ = self.request.loss._checked(inputs)
            groups = inputs.groups(data)
            if data.n <= keep:
                data.features().scan()
                rows, probabilities = np.arange(data.n), np.ones(data.n)
            elif self.request.weighting == "equal":
                # The loss's scores could leave a row heavier than a row of the coreset may be.
                data.features().scan()
                scores = data.weights_of(np.arange(data.n))
                rows, probabilities = _thin(scores, keep, self._certain(groups, None), rng)
            else:
                geometry = self.request.loss._scaled(data, self.request.scale)
                profile = self.request.loss._rough_profile(geometry, self.request.m, rng)
                scores, certain = profile.scores, self._certain(groups, profile.classes)
                if groups:
                    scores = share_among(groups, scores / scores.sum(), data)
                rows, probabilities = _thin(scores, keep, certain, rng)
        indices = inputs.in_table(data, rows)
        points, targets = (t.take(indices) if t else None for t in (inputs.table, inputs.y))
        strata = None if groups is None else groups.labels[groups.codes[rows]]
        # With no loss, a column whose vectors change their length is set aside instead.
        fixed = not isinstance(self.request.loss, Unspecified)
        spans = data.encoding.spans if data.encoding and fixed else []
        return Summary(
            n,
            Layout.of(inputs, spans, groups),
            given is not None,
            points,
            targets,
            strata,
            data.weights_of(rows) * data.unit / probabilities,
            probabilities,
            indices,
        )

    def _certain(self, strata: Groups | None, classes: Groups | None) -> Indices:
        """Rows that a reduction must keep, so that the coreset can have every stratum and class.

        Any rows would do: each is kept with probability 1, and so with its own weight.
        """
        firsts = [NO_INDICES]
        if strata:
            minimum = self.request.min_per_stratum
            check_room(strata.totals(None), self.request.m, minimum)
            firsts += [rows[:minimum] for rows in strata.rows]
        if classes and np.count_nonzero(classes.totals(None)) <= self.request.m:
            firsts += [rows[:1] for rows in classes.rows]
        return np.concatenate(firsts)

    def reduce(self, summary: Summary, keep: int, rng: np.random.Generator) -> Summary:
        if len(summary) <= keep:
            return summary
        kept = self.summarise(summary.inputs(), keep, rng)
        return replace(
            kept,
            n=summary.n,
            layout=summary.layout,
            weighted=summary.weighted,
            probabilities=kept.probabilities * summary.probabilities[kept.indices],
            indices=summary.indices[kept.indices],
        )

    def finish(self, summary: Summary, rng: np.random.Generator) -> Coreset:
        if summary.layout is None:
            raise ValueError("The data is empty: there is no row of positive weight yet.")
        inputs, names = summary.inputs(), (summary.layout.y_column, summary.layout.named)
        source = Source(summary.n, summary.weighted, *names, summary.indices, summary.probabilities)
        with inputs.call():
            return Plan(inputs, self.request, rng).draw(rng, source)


def _thin(
    scores: Floats, keep: int, certain: Indices, rng: np.random.Generator
) -> tuple[Indices, Floats]:
    scale = _core.marginal_scale(scores, keep)
    scores[certain] = 2 / scale  # safely above the cap, at which a row is always kept
    rows, masses = _core.thin(scores, scale, 1.0, new_key(rng))
    # Each chain leaves one survivor with a fraction of a draw, which a coin settles.
    partial = np.flatnonzero(masses < 1)
    rows = np.delete(rows, partial[rng.random(len(partial)) >= masses[partial]])
    return rows, np.minimum(scale * scores[rows], 1)
