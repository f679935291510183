"""Every group is represented, with exact marginals."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

from cases import DPP_METHODS, METHODS, assert_valid, blobs
from dppcoreset import Sampler, coreset, losses
from dppcoreset._native import _core
from laws import LEVEL, frequency_p_value, is_unbiased

pytestmark = pytest.mark.native

X = blobs(400, 2)
GROUPS = np.random.default_rng(0).permutation(np.repeat(list("abcd"), [330, 60, 8, 2]))


@pytest.mark.parametrize("method", METHODS)
def test_groups_get_their_minimum_and_exact_marginals(method):
    sampler = Sampler(X, 20, method=method, strata=GROUPS, min_per_stratum=3, rng=0)
    marginals = sampler.inclusion_probabilities()
    assert_allclose([marginals[g == GROUPS].sum() for g in "cd"], [3, 2])
    assert_allclose(marginals.sum(), 20)
    coresets = [sampler.draw() for _ in range(200)]
    for c in coresets:
        assert_valid(c, X, 20 if method in DPP_METHODS else None)
        assert set(GROUPS[c.indices]) == set("abcd")
        assert_allclose(c.probabilities, marginals[c.indices])
    assert is_unbiased([c.weights @ c.points for c in coresets], X.sum(axis=0))
    if method in DPP_METHODS:
        counts = np.bincount(np.concatenate([c.indices for c in coresets]), minlength=400)
        assert frequency_p_value(counts, marginals, 200) > LEVEL


def test_strata_with_weights_and_classes():
    w, y = (GROUPS != "c") * (1 + np.arange(400) % 3), X[:, 0] > 0
    c = coreset(X, 30, y=y, loss=losses.Logistic(), strata=GROUPS, sample_weight=w, rng=0)
    assert_valid(c, X, 30)
    assert set(GROUPS[c.indices]) == set("abd")


@pytest.mark.parametrize(
    "labels",
    [
        np.array([0.0, -0.0, 1.0, 2.0]),
        np.array(["2020-01-01", "2020-01-01", "2021-05-01", "1999-01-01"], "datetime64[D]"),
        np.array([1, 1.0, "one", (1, 2)], object),
        np.array(["a long label " * 3, "a long label " * 3, "b", "c"], "T"),
    ],
)
def test_labels_of_any_type(labels):
    kinds = np.repeat(range(4), [199, 199, 1, 1])
    c = coreset(X, 3, strata=labels[kinds], rng=0)
    assert c.indices[1:].tolist() == [398, 399]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_several_columns_are_crossed(frame):
    shop, day = [*GROUPS[:-3].tolist(), None, None, None], np.arange(400) % 2
    codes = 2 * np.array(["abcd".index(s) if s else 4 for s in shop]) + day
    expected = coreset(X, 12, strata=codes, rng=0)
    assert set(codes[expected.indices]) == set(codes)
    table = frame({"u": X[:, 0], "shop": shop, "v": X[:, 1], "day": day})
    for c in (
        coreset(table, 12, strata=["shop", "day"], scale=False, rng=0),
        coreset(X, 12, strata=frame({"shop": shop, "day": day}), rng=0),
        coreset(X, 12, strata=list(zip(shop, day, strict=True)), rng=0),
    ):
        assert c.indices.tolist() == expected.indices.tolist()
        assert_allclose(c.weights, expected.weights)


KINDS = np.repeat([0, 1, 2], [398, 1, 1])
LARGE = [[2**60, 2**60 + 1, None][kind] for kind in KINDS]


@pytest.mark.parametrize(
    "labels",
    [
        np.array([0.5, 1.5, np.nan])[KINDS],
        np.array(["2020", "2021", "NaT"], "M8[ns]")[KINDS],
        np.ma.masked_array(KINDS % 2, KINDS == 2),
        pd.Series(LARGE, dtype="Int64"),
        pl.Series(LARGE),
        pa.chunked_array([LARGE]),
        pd.Series(pd.Categorical.from_codes(np.array([1, 2, -1])[KINDS], list("zab"))),
        pl.Series([["a", "b", None][kind] for kind in KINDS], dtype=pl.Categorical),
        pa.array([["a", "b", None][kind] for kind in KINDS]).dictionary_encode(),
    ],
)
def test_a_missing_label_is_a_group_of_its_own(labels):
    c = coreset(X, 3, strata=labels, rng=0)
    assert c.indices.tolist() == coreset(X, 3, strata=KINDS, rng=0).indices.tolist()
    assert c.indices[1:].tolist() == [398, 399]


def test_all_spellings_of_a_missing_label_are_one_group():
    labels = np.array([*["a"] * 396, None, np.nan, pd.NA, pd.NaT], object)
    assert np.count_nonzero(coreset(X, 2, strata=labels, rng=0).indices >= 396) == 1


def test_bad_strata_are_named():
    with pytest.raises(ValueError, match="Raise m to 17"):
        coreset(X, 10, strata=GROUPS, min_per_stratum=5)
    with pytest.raises(ValueError, match="no column 'c'"):
        coreset(pd.DataFrame(X, columns=["a", "b"]), 10, strata=["a", "c"])
    with pytest.raises(ValueError, match="strata has 399 rows"):
        coreset(X, 10, strata=GROUPS[1:])


def test_small_strata_share_a_geometry_but_keep_their_own_laws():
    """One stratum has its own geometry. Of the rest, one is thinned and some are drawn whole."""
    rows, sizes = blobs(6000, 5), [3000, 2500, 1, 1, 2, *[62] * 8]
    groups = np.random.default_rng(0).permutation(np.arange(len(sizes)).repeat(sizes))
    rows[groups == 0] *= 6
    loss = losses.OneMeans()
    sampler = Sampler(rows, 70, loss=loss, strata=groups, min_per_stratum=2, rng=0)
    marginals, draws = sampler.inclusion_probabilities(), 1500
    quotas = np.bincount(groups, marginals)
    assert quotas[0] >= 32 and 128 * quotas[1] < sizes[1]
    coresets = [sampler.draw() for _ in range(draws)]
    for c in coresets:
        assert_allclose(np.bincount(groups[c.indices]), quotas)
        assert_allclose(c.probabilities, marginals[c.indices])
    counts = np.bincount(np.concatenate([c.indices for c in coresets]), minlength=len(rows))
    assert frequency_p_value(counts, marginals, draws) > LEVEL
    assert frequency_p_value(counts, (quotas / sizes)[groups], draws) < LEVEL
    costs = [loss.cost(rows[0], c.points, None, c.weights) for c in coresets]
    assert is_unbiased(costs, loss.cost(rows[0], rows))


@pytest.mark.parametrize("kind", [float, object])
@pytest.mark.parametrize("weighted", [False, True])
def test_continuous_strata_are_refused_without_grouping_them(kind, weighted, monkeypatch):
    values = np.random.default_rng(0).random(100_000)
    w = values > 0.5 if weighted else None
    monkeypatch.delattr(_core, "encode")
    with pytest.raises(ValueError, match="more than 100 strata"):
        coreset(values, 100, strata=values.astype(kind), sample_weight=w)


def test_strata_of_weight_zero_do_not_count_against_m():
    strata = np.maximum(np.arange(100_000), 50_000)
    c = coreset(blobs(100_000), 5, strata=strata, sample_weight=strata < 50_005, rng=0)
    assert sorted(strata[c.indices]) == list(range(50_000, 50_005))


def uneven_labels(count, most, seed=0):
    sizes = np.maximum(most // np.arange(1, count + 1) ** 2, 3)
    return np.random.default_rng(seed).permutation(np.arange(count).repeat(sizes))


@pytest.mark.parametrize(
    "form", [np.asarray, lambda y: y.astype(bool), lambda y: pd.DataFrame(y.astype(bool))]
)
@pytest.mark.parametrize("m", [30, 100])
def test_one_hot_targets_keep_every_class(form, m):
    labels = uneven_labels(30, 6000)
    rows, y = blobs(len(labels)), form(np.eye(30)[labels])
    for seed in range(3):
        assert len(set(labels[coreset(rows, m, y=y, rng=seed).indices])) == 30


def test_multilabel_targets_keep_rare_labels():
    y = np.random.default_rng(0).random((10_000, 30)) < 0.6 / np.arange(1, 31) ** 2
    for seed in range(3):
        assert coreset(blobs(10_000), 40, y=y, rng=seed).targets.any(axis=0).all()


@pytest.mark.parametrize("loss", [None, losses.Logistic()])
@pytest.mark.parametrize(("count", "minimum", "m"), [(12, 1, 12), (5, 1, 13), (20, 2, 60)])
def test_every_class_and_every_stratum_is_kept(loss, count, minimum, m):
    y = uneven_labels(12, 4000)
    rows, strata = blobs(len(y)), np.random.default_rng(1).integers(count, size=len(y))
    sampler = Sampler(rows, m, y=y, loss=loss, strata=strata, min_per_stratum=minimum, rng=0)
    for c in (sampler.draw() for _ in range(20)):
        assert_valid(c, rows, m)
        assert len(set(c.targets)) == 12
        assert np.bincount(strata[c.indices], minlength=count).min() >= minimum


@pytest.mark.parametrize("m", [6, 9])
def test_classes_within_strata_have_exact_marginals(m):
    rows, y = blobs(120), np.repeat(range(6), [70, 30, 12, 5, 2, 1])
    strata = np.random.default_rng(0).integers(5, size=120)
    sampler, draws = Sampler(rows, m, y=y, strata=strata, rng=0), 2000
    marginals, coresets = sampler.inclusion_probabilities(), [sampler.draw() for _ in range(draws)]
    assert marginals.min() > 0
    assert_allclose(marginals.sum(), m)
    for c in coresets:
        assert (len(c), len(set(c.targets)), len(set(strata[c.indices]))) == (m, 6, 5)
    assert_allclose(c.probabilities, marginals[c.indices])
    counts = np.bincount(np.concatenate([c.indices for c in coresets]), minlength=120)
    assert frequency_p_value(counts, marginals, draws) > LEVEL
    assert is_unbiased([c.weights @ c.points for c in coresets], rows.sum(axis=0))


def test_a_class_is_not_kept_at_the_price_of_a_bias():
    """With two draws, keeping both classes would rule out class 0 in the first stratum."""
    y, strata = np.repeat([0, 1, 0], 20), np.repeat([0, 0, 1], 20)
    marginals = Sampler(blobs(60), 2, y=y, strata=strata, rng=0).inclusion_probabilities()
    assert marginals[:20].sum() > 0.1
    assert_allclose(np.bincount(strata, marginals), 1)


@pytest.mark.parametrize(
    "encode",
    [
        lambda labels: 2 * np.eye(30)[labels] - 1,
        lambda labels: 0.9 * np.eye(30)[labels] + 0.003,
        lambda labels: np.c_[labels, np.arange(len(labels)) % 2],
        lambda labels: np.c_[np.arange(len(labels)) % 2, labels].astype(str),
    ],
    ids=["signs", "smoothed", "two outputs", "text"],
)
def test_classes_are_kept_however_several_columns_hold_them(encode):
    labels = np.minimum(np.random.default_rng(0).geometric(0.25, 20_000) - 1, 29)
    c = coreset(blobs(20_000), 100, y=encode(labels), rng=0)
    assert set(labels[c.indices]) == set(labels)
