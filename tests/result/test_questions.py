"""Sums, means, counts and quantiles with `where` and `by`, and replicate weights."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from cases import METHODS, blobs
from dppcoreset import CoresetStream, Sampler, coreset

N = 5000
X, RNG = blobs(N), np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "x": X[:, 0],
        "y": X[:, 1],
        "amount": np.where(RNG.random(N) < 0.1, np.nan, RNG.gamma(2, size=N)),
        "shop": RNG.choice(["a", "b", "c", None], N, p=[0.6, 0.3, 0.03, 0.07]),
        "paid": pd.array(RNG.choice([True, True, False, None], N), "boolean"),
        "year": pd.array(RNG.choice([2**60, 2**60 + 1, None], N), "Int64"),
    }
)
CONTAINERS = {"pandas": pd.DataFrame, "polars": pl.from_pandas, "arrow": pa.table}
KINDS = {"sum": ["amount"], "mean": ["amount"], "count": [], "quantile": ["amount", 0.7]}


def draw(table=TABLE, m=300, **options):
    return coreset(table, m, columns=["x", "y"], rng=0, **options)


def exact(kind, rows, weights=None):
    weights = np.ones(len(rows)) if weights is None else weights
    known = rows["amount"].notna().to_numpy()
    amounts = rows["amount"].to_numpy()[known]
    if kind == "quantile":
        return float(np.quantile(amounts, 0.7, weights=weights[known], method="inverted_cdf"))
    total = amounts @ weights[known]
    return {"sum": total, "mean": total / weights[known].sum(), "count": weights.sum()}[kind]


def holds(estimate, truth):
    return estimate.interval[0] <= truth <= estimate.interval[1]


@pytest.mark.native
@pytest.mark.parametrize("kind", KINDS)
def test_a_group_is_answered_as_its_mask_is(kind):
    c = draw()
    paid = c.points["paid"].fillna(False).to_numpy(bool)
    found = getattr(c, kind)(*KINDS[kind], where="paid", by="shop")
    assert list(found) == ["shop", "value", "standard_error", "low", "high", "rows"]
    assert list(found["shop"].fillna("none")) == ["a", "b", "c", "none"]
    for row in found.fillna({"shop": "none"}).itertuples():
        mask = paid & (c.points["shop"].fillna("none") == row.shop).to_numpy()
        alone = getattr(c, kind)(*KINDS[kind], where=mask)
        answer = row.value, row.standard_error, row.low, row.high
        np.testing.assert_array_equal(answer, (*alone, *alone.interval))
        assert row.rows == 0 or row.value == pytest.approx(
            exact(kind, c.points[mask], c.weights[mask])
        )
        assert row.rows == c.points["x" if kind == "count" else "amount"][mask].count()


@pytest.mark.parametrize("kind", KINDS)
def test_all_rows_give_exact_answers(kind):
    found = getattr(draw(m=N), kind)(*KINDS[kind], by="shop")
    truths = [exact(kind, rows) for _, rows in TABLE.groupby("shop", dropna=False)]
    assert list(found["value"]) == pytest.approx(truths)
    assert not found["standard_error"].any()


@pytest.mark.parametrize("container", CONTAINERS)
def test_the_answer_is_in_the_library_of_the_data(container):
    table = CONTAINERS[container](TABLE)
    found = draw(table).mean("amount", where="paid", by=["shop", "year"])
    assert type(found) is type(table)
    expected = pa.table(draw().mean("amount", where="paid", by=["shop", "year"])).to_pydict()
    for name, column in pa.table(found).to_pydict().items():
        assert [None if pd.isna(item) else item for item in column] == expected[name]
    assert expected["year"][:3] == [2**60, 2**60 + 1, None]
    assert len(draw(table).count(where=np.zeros(300, bool), by="shop")) == 0


def test_groups_may_be_names_or_labels():
    c = draw()
    right = (c.points["x"] > 0).to_numpy()
    mixed = c.count(by=["shop", right])
    named = c.count(by=c.points[["shop"]].assign(by1=right))
    pd.testing.assert_frame_equal(mixed, named)
    assert c.count(by=list(right)).equals(c.count(by=right))
    assert list(coreset(X.round(), 50, rng=0).count(by=[0, 1]))[:2] == ["x0", "x1"]


def test_missing_values_are_skipped_however_they_are_written():
    c = draw()
    amounts = c.points["amount"]
    nones = [None if np.isnan(amount) else amount for amount in amounts]
    masked = np.ma.array(amounts.fillna(-99).to_numpy(), mask=amounts.isna())
    for values in (nones, masked, amounts.astype("Float64"), pl.Series(nones), pa.array(nones)):
        assert c.sum(values) == c.sum("amount")


@pytest.mark.native
def test_what_too_few_rows_cannot_tell():
    c, none = draw(), np.zeros(300, bool)
    assert np.isnan([*c.mean("x", where=none), *c.quantile("x", 0.5, where=none)]).all()
    assert c.count(where=none).value == 0 < c.count(where=none).interval[1]
    assert c.mean("x", where=np.arange(300) == c.weights.argmax()).standard_error == np.inf
    assert c.quantile("amount", 1) == (c.points["amount"].max(), np.inf)


def test_the_count_of_all_rows_is_exact():
    assert draw().count() == (N, 0)
    assert draw(sample_weight=np.full(N, 0.5)).count() == pytest.approx((N / 2, 0))


@pytest.mark.parametrize("unit", [1e-200, 1e200])
@pytest.mark.parametrize("kind", ["sum", "mean"])
def test_errors_scale_with_the_values(kind, unit):
    c = draw()
    scaled = getattr(c, kind)(c.points["amount"] * unit)
    assert np.divide(scaled, unit) == pytest.approx(getattr(c, kind)("amount"))


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda c: c.sum("price"), "no column 'price'"),
        (lambda c: c.sum(np.full(300, np.inf)), "values"),
        (lambda c: c.sum(c.points[["x", "y"]]), "several columns"),
        (lambda c: c.count(where="x"), "True or False"),
        (lambda c: c.count(where=TABLE["x"] > 0), "300 values"),
        (lambda c: c.count(where=c.points["x"].sort_values() > 0), "another order"),
        (lambda c: c.count(by=TABLE["shop"]), "300 values"),
        (lambda c: c.count(by=list(TABLE["x"])), "300 values"),
        (lambda c: c.count(by=["shop", "shop"]), "each name once"),
        (lambda c: c.count(by=c.points["shop"].rename("rows")), "its own column 'rows'"),
        (lambda c: c.quantile("x", 99), "from 0 to 1"),
        (lambda c: c.replicate_weights().estimate(np.diag), "a number or a vector"),
    ],
)
def test_bad_questions_are_refused(ask, message):
    with pytest.raises(ValueError, match=message):
        ask(draw())


def draws(design, count):
    if design != "stream":
        options = {"strata": "shop"} if design == "strata" else {"method": design}
        sampler = Sampler(TABLE, 200, columns=["x", "y"], rng=0, **options)
        return [sampler.draw() for _ in range(count)]
    streams = [CoresetStream(200, columns=["x", "y"], rng=seed) for seed in range(count)]
    for stream in streams:
        stream.update(TABLE)
    return [stream.result() for stream in streams]


@pytest.mark.parametrize("design", [*METHODS, "strata", "stream"])
def test_intervals_cover(design):
    # The default covers about 95% here, so it takes more draws to tell that from 92%.
    coresets = draws(design, 250 if design in ("balanced", "strata", "stream") else 100)
    shops = {shop: (TABLE["shop"] == shop).to_numpy() for shop in "abc"}
    amounts = TABLE["amount"].to_numpy()

    def coverage(kind, coresets):
        hits = []
        for mask in shops.values():
            truth = exact(kind, TABLE[mask])
            for c in coresets:
                arguments = [amounts[c.indices], *KINDS[kind][1:]][: len(KINDS[kind])]
                found = getattr(c, kind)(*arguments, where=mask[c.indices])
                hits += [holds(found, truth)] * bool(np.isfinite(found.standard_error))
        return np.mean(hits)

    assert min(coverage(kind, coresets) for kind in KINDS) >= 0.92
    # The same check rejects errors that are a third of what they should be.
    shrunk = [
        replace(c, _draw=e._replace(own=e.own / 9, links=e.links / 9, swings=e.swings / 3))
        for c in coresets
        for e in [c._draw]
    ]
    assert coverage("mean", shrunk) < 0.9


def test_intervals_cover_heavy_tails():
    amounts = np.random.default_rng(0).lognormal(sigma=2, size=N)
    hits = [holds(c.mean(amounts[c.indices]), amounts.mean()) for c in draws("tree", 400)]
    assert np.mean(hits) >= 0.9


@pytest.mark.parametrize("design", ["balanced", "tree", "sensitivity", "strata"])
def test_replicate_weights_cover_a_regression(design):
    x, y = np.c_[np.ones(N), X], np.sin(X[:, 0]) + TABLE["amount"].fillna(0).to_numpy()

    def fit(rows, weights):
        weighted = x[rows].T * weights
        return np.linalg.solve(weighted @ x[rows], weighted @ y[rows])

    found = [
        c.replicate_weights().estimate(lambda w, c=c: fit(c.indices, w)) for c in draws(design, 200)
    ]
    values, errors = np.transpose(found, (2, 0, 1))
    misses = values - fit(np.arange(N), np.ones(N))
    assert (np.abs(misses) <= 1.96 * errors).mean() >= 0.93
    assert (errors.mean(axis=0) < 2 * misses.std(axis=0)).all()


def test_replicate_weights_serve_statsmodels():
    import statsmodels.api as sm  # Importing it takes gigabytes under Wine.

    c = draw()
    replicates = pickle.loads(pickle.dumps(c.replicate_weights()))
    assert replicates.weights.min() > 0
    assert np.array_equal(replicates.weights, c.replicate_weights().weights)
    amounts = c.points["amount"].fillna(1)
    (found,) = replicates.estimate(
        lambda w: sm.GLM(amounts, np.ones(300), freq_weights=w).fit().params
    )
    assert found.value == pytest.approx(c.mean(amounts).value)
    assert found.standard_error == pytest.approx(c.mean(amounts).standard_error, rel=0.35)


@pytest.mark.parametrize("container", CONTAINERS)
def test_ordered_categories_keep_their_order(container):
    levels = ["low", "middle", "high"]
    size = pd.Categorical(np.resize([*levels, None], N), levels, ordered=True)
    table = CONTAINERS[container](TABLE.assign(size=size, rank=size.codes))
    if container == "polars":
        table = table.cast({"size": pl.Enum(levels)})
    answer = pa.table(draw(table).mean("rank", by="size"))
    assert answer["size"].to_pylist() == [*levels, None]
    assert answer["value"].to_pylist() == [0, 1, 2, -1]


def test_ordered_arrow_categories_in_pandas_keep_their_order():
    sizes = ["small", "medium", "large"]
    coded = pa.array(pd.Categorical.from_codes(np.arange(90) % 3, sizes, ordered=True))
    c = coreset(pd.DataFrame({"size": pd.arrays.ArrowExtensionArray(coded)}), 30, rng=0)
    assert c.count(by="size")["size"].tolist() == sizes
