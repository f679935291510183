"""Intervals lean with the skew, and hold no impossible value."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from dppcoreset import Coreset, CoresetStream, Sampler, coreset
from dppcoreset.losses import _unspecified

N = 50_000
rng = np.random.default_rng(0)
SALES = pd.DataFrame(
    {
        "amount": rng.lognormal(3, 1, N),
        "customer": rng.integers(400, size=N),
        "month": rng.integers(84, size=N),
        "shop": rng.choice(list("abcde"), N, p=[0.6, 0.3, 0.08, 0.019, 0.001]),
    }
)
SHOPS = SALES.groupby("shop").size().tolist()


def test_small_groups_have_no_end_below_what_was_seen():
    c = coreset(SALES, 500, rng=0)
    found, truth = c.sum("amount", by="customer"), SALES.groupby("customer")["amount"].sum()
    seen = c.points.groupby("customer")["amount"].sum().to_numpy()
    assert np.all(found["low"] >= seen * (1 - 1e-12))
    assert np.all(found["high"] - found["value"] > found["value"] - found["low"])
    assert truth[found["customer"]].between(*found[["low", "high"]].to_numpy().T).mean() > 0.92
    shares = c.mean(c.points["amount"] > 30, by="customer")
    assert shares["low"].min() >= 0 and shares["high"].max() <= 1


def test_sums_by_month_gain_and_their_intervals_show_it():
    truth = SALES.groupby("month")["amount"].sum().to_numpy()

    def error_width_and_coverage(method):
        sampler = Sampler(SALES, 2000, method=method, rng=0)
        found = pd.concat(sampler.draw().sum("amount", by="month") for _ in range(12))
        truths = truth[found["month"]]
        covered = (found["low"] <= truths) & (truths <= found["high"])
        return (
            (found["value"] - truths).std(),
            (found["high"] - found["low"]).median(),
            covered.mean(),
        )

    ours, uniform = map(error_width_and_coverage, ["balanced", "uniform"])
    assert ours[0] < 0.6 * uniform[0] and ours[1] < 0.6 * uniform[1] and ours[2] > 0.92


def test_counts_in_bins_are_balanced(monkeypatch):
    rows = pd.DataFrame(rng.normal(size=(N, 5))).add_prefix("x").assign(month=SALES["month"])
    sizes = np.bincount(rows["month"])

    def error(X):
        c = coreset(X, 2000, scale=True, rng=0)
        return np.std(np.bincount(rows["month"].iloc[c.indices], c.weights) - sizes)

    with_bins = error(rows)
    monkeypatch.setattr(_unspecified, "counts_in_bins", lambda data: lambda *_: [])
    assert with_bins < 0.75 * error(rows)


def test_a_total_whose_rows_were_all_drawn_is_nearly_known():
    claims = SALES.assign(claim=np.where(np.arange(N) < 38, 500 * SALES["amount"], 0))
    c = coreset(claims, 2000, rng=0)
    low, high = c.sum("claim").interval
    assert c.points["claim"].sum() <= low <= claims["claim"].sum() <= high < 2 * low


def test_what_was_not_seen_has_a_size_only_if_the_draw_tells_one():
    c, nothing = coreset(SALES, 500, rng=0), np.zeros(500, bool)
    low, high = c.sum("amount", where=nothing).interval
    assert low == 0 and 0.002 < high / SALES["amount"].sum() < 0.03
    assert c.sum(nothing * 1.0).interval == (0, np.inf) == c.mean(nothing * 1.0).interval
    assert c.sum(nothing).interval == c.count(where=nothing).interval
    assert 200 < c.sum(nothing).interval[1] < 800
    assert c.sum(-c.points["amount"], where=nothing).interval == (-high, 0)


def test_the_count_of_a_stratum_is_exact(tmp_path):
    c, stream = coreset(SALES, 20, strata="shop", rng=0), CoresetStream(20, rng=0)
    for start in range(0, N, 7000):
        stream.update(SALES[start : start + 7000], strata="shop")
    coreset(SALES[:30_000], 20, strata="shop", rng=0).save(path := tmp_path / "sales.parquet")
    resumed = CoresetStream.load(path).update(SALES[30_000:], strata="shop").result()
    both = coreset(SALES, 800, strata=["month", "shop"], method="sensitivity", rng=0)
    for own in c, stream.result(), resumed, both:
        found = own.count(by="shop")
        assert found["value"].tolist() == found["low"].tolist() == found["high"].tolist() == SHOPS
    assert c.count(by="shop", where=c.points["amount"] > 0)["standard_error"].any()
    weighted = coreset(SALES, 20, strata="shop", sample_weight="amount", rng=0).count(by="shop")
    assert np.allclose(weighted["value"], SALES.groupby("shop")["amount"].sum(), 1e-12)


def test_a_kept_file_of_version_2_has_its_census_and_one_of_version_1_has_none():
    folder = Path(__file__).parent
    found = Coreset.load(folder / "version_2/strata.parquet").count(by="shop")
    assert found["value"].tolist() == found["high"].tolist() == [334, 333, 333]
    assert np.isnan(Coreset.load(folder / "version_1/settings.parquet")._draw.census).all()


def test_the_ends_of_a_quantile_are_values_of_the_data():
    prices = rng.choice([0.99, 4.99, 9.99], N, p=[0.505, 0.3, 0.195])
    sampler = Sampler(SALES, 200, columns="amount", rng=0)
    found = [c.quantile(prices[c.indices], 0.5) for c in (sampler.draw() for _ in range(20))]
    assert {end for own in found for end in own.interval} == {0.99, 4.99}
    assert np.mean([own.interval[0] == 0.99 for own in found]) >= 0.9
    assert pickle.loads(pickle.dumps(found[0])).interval == found[0].interval
    for weight in 1, 0.7, 0.1:
        c = coreset(range(10), 10, sample_weight=np.full(10, weight))
        assert c.quantile(c.points, 0.5) == (4, 0)


@pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas, pa.table])
def test_times_and_durations(library):
    waits = pd.to_timedelta(rng.integers(10**16, size=5000))
    when = pd.Timestamp("2020-01-01", tz="Asia/Tokyo") + waits
    rows = pd.DataFrame(
        {"wait": waits, "when": when, "day": when.date, "half": np.arange(5000) % 2}
    )
    rows.loc[0, "wait"] = pd.NaT
    c = coreset(library(rows), 500, columns="half", rng=0)
    low, high = (mean := c.mean("wait")).interval
    assert low < mean.value < high and mean.standard_error < pd.Timedelta(days=3)
    assert abs(rows["wait"].mean() - mean.value) < 4 * mean.standard_error
    median = c.quantile("when", 0.5)
    assert np.isin([median.value, *median.interval], when.tz_convert(None).to_numpy()).all()
    assert np.isnat(c.quantile("when", 1).interval[1])
    assert np.asarray(c.mean("day", by="half")["value"]).dtype.kind == "M"
    with pytest.raises(TypeError, match="Times have no sum"):
        c.sum("when")
