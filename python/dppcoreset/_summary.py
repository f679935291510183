"""Merge and reduce: the logic that streams and Dask share.

A summary is a weighted subset, many times larger than the coreset. Reducing one keeps each row
with a known probability and divides its weight by that, so the loss stays unbiased however often
summaries are merged and reduced. The tree is built once, at the end.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._coreset import Coreset
from ._inputs import Inputs
from ._runtime import new_key
from ._sampler import Sampler
from ._tables import as_table
from ._types import NO_INDICES, NONE, Array, Floats, Indices
from .losses import Loss
from .losses._base import share_among

_MOST_ROWS_PER_DRAW, _LEAST_ROWS_PER_DRAW = 256, 64
_ENTRIES = 2**24  # for wide rows, the capacity falls towards this many numbers
_REDUCTIONS = 3  # reductions add about this many times the variance of one


class Layout(NamedTuple):
    """What every chunk must have in common."""

    points: str
    targets: str
    strata: str
    columns: list[Any] | None
    y_column: Any
    width: int


@dataclass(frozen=True)
class Summary:
    """`indices` count from the first row that it summarises, and `n` is how many those are."""

    n: int
    layout: Layout | None = None  # None while there is no row of positive weight
    weighted: bool = False
    points: Any = None
    targets: Any = None
    strata: Array | None = None
    weights: Floats = field(default_factory=NONE.copy)
    probabilities: Floats = field(default_factory=NONE.copy)
    indices: Indices = field(default_factory=NO_INDICES.copy)

    def __len__(self) -> int:
        return len(self.indices)

    @property
    def width(self) -> int:
        return 1 if self.layout is None else self.layout.width

    def first_row(self) -> "Summary":
        """Enough to check other chunks against."""
        if self.layout is None:
            return self
        points, targets = (
            None if rows is None else as_table(rows, "X").take(np.zeros(1, np.int64))
            for rows in (self.points, self.targets)
        )
        return Summary(1, self.layout, points=points, targets=targets)

    def inputs(self) -> Inputs:
        assert self.layout is not None
        return Inputs(self.points, self.targets, self.weights, self.strata, self.layout.columns)


def _stack(containers: Sequence[Any]) -> Any:
    if containers[0] is None or len(containers) == 1:
        return containers[0]
    first, *others = (as_table(container, "X") for container in containers)
    return first.stacked(others)


def common_example(example: Summary, other: Summary) -> Summary:
    """One row, of the types that both can take. Refuses now what `concatenate` would later."""
    if example.layout is None or other.layout is None:
        return example if other.layout is None else other.first_row()
    for name, before, now in zip(Layout._fields, example.layout, other.layout, strict=True):
        if before != now:
            raise ValueError(f"Chunks must be alike, but the {name} were {before}, now {now}.")
    if all(isinstance(rows, np.ndarray | None) for rows in (other.points, other.targets)):
        return example
    row = other.first_row()
    try:
        points, targets = (
            _stack([example.points, row.points]),
            _stack([example.targets, row.targets]),
        )
    except Exception as error:  # each table library has its own
        raise TypeError(f"Chunks must be alike, but their column types differ: {error}") from error
    return replace(example, points=points, targets=targets).first_row()


def concatenate(summaries: Sequence[Summary]) -> Summary:
    """One summary of the rows that these summarise, one after another."""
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
    """The settings of the coreset that summaries lead to."""

    m: int
    loss: Loss
    scale: bool
    min_per_stratum: int

    def capacity(self, d: int) -> int:
        """The rows that a full summary keeps."""
        per_draw = min(max(_ENTRIES // (d * self.m), _LEAST_ROWS_PER_DRAW), _MOST_ROWS_PER_DRAW)
        return per_draw * self.m

    def summarise(self, inputs: Inputs, keep: int, rng: np.random.Generator) -> Summary:
        """About `keep` of the rows, or a copy of them all if there are no more."""
        n, given = inputs.table.n, inputs.sample_weight
        if n == 0 or (given is not None and not given.any()):
            return Summary(n)
        with inputs.call():
            data = inputs.data()
            self.loss._check(data)
            groups = inputs.groups(data)
            if data.n <= keep:
                data.features().scan()
                rows, probabilities = np.arange(data.n), np.ones(data.n)
            else:
                geometry = data.standardised() if self.scale else data
                scores = self.loss._profile(geometry, self.m, rng, for_tree=False).scores
                if groups:
                    scores = share_among(groups, scores / scores.sum(), data)
                rows, probabilities = _thin(scores, keep, rng)
        indices = inputs.in_table(data, rows)
        points, targets = (t.layout() if t else "absent" for t in (inputs.table, inputs.y))
        strata = "present" if groups else "absent"
        return Summary(
            n,
            Layout(points, targets, strata, inputs.columns, inputs.y_column, data.d),
            given is not None,
            inputs.table.take(indices),
            inputs.y and inputs.y.take(indices),
            None if groups is None else groups.labels[groups.codes[rows]],
            data.weights_of(rows) * data.unit / probabilities,
            probabilities,
            indices,
        )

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
        c = Sampler(
            summary.points,
            self.m,
            y=summary.targets,
            loss=self.loss,
            sample_weight=summary.weights,
            strata=summary.strata,
            min_per_stratum=self.min_per_stratum,
            columns=summary.layout.columns,
            scale=self.scale,
            rng=rng,
        ).draw()
        draw = c._errors.draw
        own, links = draw.variance_terms()
        own = own + _REDUCTIONS * self.m / len(summary) * (summary.probabilities[draw.rows] < 1)
        return replace(
            c,
            indices=summary.indices[c.indices],
            probabilities=c.probabilities * summary.probabilities[c.indices],
            _errors=c._errors._replace(draw=draw._replace(own=own, links=links)),
            _origin=c._origin._replace(
                n=summary.n, weighted=summary.weighted, y_column=summary.layout.y_column
            ),
        )


def _thin(scores: Floats, keep: int, rng: np.random.Generator) -> tuple[Indices, Floats]:
    scale = _core.marginal_scale(scores, keep)
    rows, masses = _core.thin(scores, scale, 1.0, new_key(rng))
    # Each chain leaves one survivor with a fraction of a draw, which a coin settles.
    partial = np.flatnonzero(masses < 1)
    rows = np.delete(rows, partial[rng.random(len(partial)) >= masses[partial]])
    return rows, np.minimum(scale * scores[rows], 1)
