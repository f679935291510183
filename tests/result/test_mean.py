"""The standard error of `Coreset.mean`."""

import numpy as np
import pandas as pd
import pytest

from cases import METHODS, blobs
from dppcoreset import Sampler, coreset

X = blobs(5000)
VALUES = np.c_[X[:, 0], (X**2).sum(axis=1), X[:, 1] > 0, np.random.default_rng(0).random(5000)]


def coverage_and_width(coresets, values):
    """Per column: how often the interval holds the truth, and its width over the ideal one."""
    found = np.array(
        [[(e.value, *e.interval) for e in map(c.mean, values[c.indices].T)] for c in coresets]
    )
    (value, low, high), truth = found.transpose(2, 0, 1), values.mean(axis=0)
    covered = ((low <= truth) & (truth <= high)).mean(axis=0)
    return covered, np.median(high - low, axis=0) / (
        3.92 * np.sqrt(((value - truth) ** 2).mean(axis=0))
    )


@pytest.mark.parametrize(
    "options",
    [
        *({"method": method} for method in METHODS),
        {"weights": "voronoi"},
        {"strata": np.arange(5000) % 7},
    ],
    ids=[*METHODS, "voronoi", "strata"],
)
def test_intervals_cover(options):
    sampler = Sampler(X, 100, rng=0, **options)
    covered, width = coverage_and_width([sampler.draw() for _ in range(400)], VALUES)
    assert covered.min() >= 0.93
    assert options != {"method": "tree"} or width.max() < 2.5


def test_the_estimate():
    c = coreset(X, 100, rng=0)
    estimate = c.mean(c.points[:, 0])
    assert estimate.value == pytest.approx(np.average(c.points[:, 0], weights=c.weights))
    assert 3.9 < np.diff(estimate.interval) / estimate.standard_error < 6
    assert coreset(X, 5000).mean(X[:, 0]) == pytest.approx((X[:, 0].mean(), 0))
    assert coreset(X, 1).mean([3]) == (3, np.inf)
    with pytest.raises(ValueError, match="100 values"):
        c.mean(X[:, 0])


@pytest.mark.parametrize("method", ["tree", "sensitivity", "uniform"])
def test_intervals_cover_rare_events(method):
    rows, chance = blobs(20_000), np.random.default_rng(0).random(20_000)
    distance = np.linalg.norm(rows - np.median(rows, axis=0), axis=1)
    scattered = [chance < share for share in (0.002, 0.01, 0.03)]
    # The central rows weigh the most, and the far ones the least.
    central, far = distance < np.quantile(distance, 0.004), distance > np.quantile(distance, 0.998)
    events = np.column_stack([*scattered, central, far, chance > 0.002, 7 - 3 * scattered[0]])
    sampler = Sampler(rows, 300, method=method, rng=0)
    coresets = [sampler.draw() for _ in range(200)]
    assert coverage_and_width(coresets, events)[0].min() >= 0.93
    ends = [c.mean(scattered[0][c.indices]).interval[1] for c in coresets]
    assert 0 < min(ends) <= max(ends) < 0.15


def test_only_all_rows_give_an_interval_of_no_width():
    groups = np.arange(5000) % 2
    c = coreset(X, 100, strata=groups, rng=0)
    for values in (np.zeros(100), np.full(100, 1e-30), groups[c.indices]):
        assert np.diff(c.mean(values).interval) > 0
    assert coreset(X, 5000).mean(np.zeros(5000)) == (0, 0)


def test_values_in_another_order_are_refused():
    c = coreset(pd.DataFrame(X, columns=list("abc")), 100, rng=0)
    assert c.mean(c.points["a"]) == c.mean(c.points["a"].reset_index(drop=True)) == c.mean("a")
    with pytest.raises(ValueError, match="another order"):
        c.mean(c.points["a"].sort_values())
