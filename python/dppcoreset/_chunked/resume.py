"""Going on from a saved coreset: its rows are a stream's first summary, and its error is carried.

Each round adds an error of mean 0, so the variances add. A row that is kept with probability p has
its weight divided by p, so its earlier variance terms count p times as much.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._draw.plan import Request
from .._input.arguments import Inputs
from .._input.tables import as_table
from .._native import _core
from .._result.coreset import Coreset
from .._result.estimates import ErrorTerms
from .._types import Floats, Indices
from ..losses import Loss
from ..losses._pickling import _Missing
from ..methods import Method
from .summary import Reducer, Summary

_METHODS = {"Balanced()": "balanced", "Tree()": "tree"}
_WINDOW = 512  # rows among which a neighbour is sought


class Earlier(NamedTuple):
    """What a summary does not keep of a saved coreset. `indices` are positions in the stream."""

    indices: Indices
    probabilities: Floats
    sample_weights: Floats
    errors: ErrorTerms
    weighted: bool

    @classmethod
    def of(cls, c: Coreset) -> "Earlier":
        given = c._origin.sample_weights
        weights = np.ones(len(c)) if given is None else given
        return cls(c.indices, c.probabilities, weights, c._errors, given is not None)

    def after(self, n: int) -> "Earlier":
        return self._replace(indices=self.indices + n)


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


def _inputs(c: Coreset) -> Inputs:
    y = None if c.targets is None else as_table(c.targets, "y")
    origin = c._origin
    return Inputs(c.points, y, c._errors.unbiased, origin.strata, origin.columns, strict=False)


def summary_of(c: Coreset, reducer: Reducer, rng: np.random.Generator) -> Summary:
    """The rows count as certain here. `carried` restores their probabilities."""
    origin, inputs = c._origin, _inputs(c)
    inputs.y_column, inputs.named = origin.y_column, origin.named
    summary = reducer.summarise(inputs, len(c), rng)
    return replace(
        summary,
        n=origin.n,
        weighted=origin.sample_weights is not None,
        indices=c.indices,
    )


def carried(
    c: Coreset, earlier: Sequence[Earlier], request: Request, rng: np.random.Generator
) -> Coreset:
    """`c`, which was drawn from saved rows among others, with what the earlier draws add."""
    if not earlier:
        return c
    own, local = _by_row(c._errors)
    probabilities, given = c.probabilities.copy(), c._origin.sample_weights
    given = None if given is None else given.copy()
    for old in earlier:
        _, here, there = np.intersect1d(c.indices, old.indices, True, return_indices=True)
        kept = c.probabilities[here]
        old_own, old_local = _by_row(old.errors)
        # Where most rows stay, the few that go lie far apart, so neighbours understate their
        # error. Some of it counts as independent: all if one row goes, and less as more do. The
        # square root is empirical, and bench/resumed.py checks it.
        coarse = local[here] * kept / np.sqrt(max(len(old.indices) - len(here), 1))
        own[here] += kept * old_own[there] + coarse
        local[here] += kept * old_local[there] - coarse
        probabilities[here] *= old.probabilities[there]
        if given is not None:
            given[here] = old.sample_weights[there]
    unchanged = np.array_equal(c.indices, earlier[0].indices) and c.probabilities.min() == 1
    if unchanged:
        errors = earlier[0].errors
    else:
        pairs = _neighbours(c, np.flatnonzero(local), request, rng)
        errors = _laid_out(c._errors.unbiased, own, local, pairs)
    origin = c._origin._replace(sample_weights=given)
    return replace(c, probabilities=probabilities, _origin=origin, _errors=errors)


def _by_row(errors: ErrorTerms) -> tuple[Floats, Floats]:
    """The own and the local terms, in the order of the coreset's rows."""
    order = errors.places.argsort(kind="stable")
    return errors.own[order], errors.local[order]


def _neighbours(c: Coreset, rows: Indices, request: Request, rng: np.random.Generator) -> Indices:
    """Pairs of these rows, close in the loss's geometry and within a stratum.

    The last draw's own pairs would not do, as they leave out the saved rows that it had to keep.
    """
    if len(rows) < 2:
        return np.empty((0, 2), np.int64)
    inputs = _inputs(c)
    with inputs.call():
        data = request.loss._checked(inputs, request.scale)[0]
        profile, groups = (
            request.method._profile(request.loss, data, len(c) // 2, rng),
            inputs.groups(data),
        )
        assert profile is not None and profile.geometry is not None
        runs = np.zeros(len(c), np.int64) if groups is None else groups.codes.astype(np.int64)
        rows = rows[runs[rows].argsort(kind="stable")]
        points, runs = profile.geometry(rows, data.weights_of(rows)).points(), runs[rows]
        ends = np.append(np.flatnonzero(np.diff(runs)) + 1, len(rows))
        order = _core.tree_order(points, np.ones(len(rows)), ends)
        return np.asarray(rows[_core.pair_neighbours(points, order, runs[order], _WINDOW)])


def _laid_out(unbiased: Floats, own: Floats, local: Floats, pairs: Indices) -> ErrorTerms:
    """A pair's local variance goes on its link, and that of a single row on the row itself."""
    single = np.setdiff1d(np.arange(len(own)), pairs)
    links, swings = np.zeros((2, len(own)))
    links[1 : pairs.size : 2] = local[pairs].mean(axis=1)
    own = np.append(own[pairs], own[single] + local[single])
    signs = np.zeros(len(own), np.uint32)
    return ErrorTerms(unbiased, np.append(pairs, single), own, links, swings, signs)
