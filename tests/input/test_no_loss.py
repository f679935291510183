"""With no loss, no column spoils a table's draw."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from cases import assert_same
from dppcoreset import Coreset, CoresetStream, Sampler, coreset, evaluate, losses, select

N, M = 20_000, 200
rng = np.random.default_rng(0)
TOWNS = pd.DataFrame(
    {
        "pop": rng.lognormal(11, 1.3, N),
        "rate": rng.normal(5, 1, N),
        "year": rng.integers(1990, 2025, N),
    }
)


def error_over_uniform(X, **options):
    draws = [coreset(X, M, rng=seed, **options) for seed in range(25)]
    means = [np.average(np.asarray(c.points), 0, c.weights) for c in draws]
    errors = np.sqrt(np.mean((means - TOWNS.mean().to_numpy()) ** 2, axis=0))
    return errors / (TOWNS.std().to_numpy() / np.sqrt(M))


def test_a_large_unit_does_not_spoil_the_other_columns():
    assert error_over_uniform(TOWNS).max() < 0.15
    assert error_over_uniform(TOWNS.to_numpy()).max() < 0.7


@pytest.mark.parametrize("make", [pd.DataFrame, pl.from_pandas, pa.table, pd.DataFrame.to_records])
def test_a_table_is_standardised_unless_told_not_to_be(make):
    options = {"columns": list(TOWNS), "rng": 0}
    c = coreset(make(TOWNS), M, **options)
    assert_same(c, coreset(TOWNS.to_numpy(), M, scale=True, rng=0))
    assert "(standardised)" in repr(c)
    plain = coreset(make(TOWNS), M, scale=False, **options)
    assert_same(plain, coreset(TOWNS.to_numpy(), M, rng=0))


def test_a_named_loss_and_select_keep_the_distances():
    X, loss = TOWNS.to_numpy(), losses.KMeans(3)
    assert np.array_equal(select(TOWNS, 9, rng=0), select(X, 9, rng=0))
    assert_same(*(coreset(rows, M, loss=loss, rng=0) for rows in (TOWNS, X)))
    c = coreset(TOWNS, M, rng=0)
    exact = losses.OneMeans().cost(X.mean(axis=0), c.points, None, c.weights) / (N * X.var(0).sum())
    assert evaluate(c, TOWNS, loss=losses.OneMeans()).epsilon >= abs(exact - 1)


def test_a_column_of_vectors_is_scaled_as_a_whole():
    vectors = np.random.default_rng(0).normal(size=(N, 3)) * [30, 4, 0.01]
    deviations = coreset(TOWNS[["pop"]].assign(v=list(vectors)), M, rng=0)._origin.deviations
    assert deviations == pytest.approx([1, *vectors.std(0) / np.linalg.norm(vectors.std(0))], 0.25)


ROW = range(2000)
ODD = {
    "lists of different lengths": [[1.0] * (i % 3) for i in ROW],
    "": [{"a": i % 2} for i in ROW],
    "an infinity": [np.inf if i == 777 else i for i in ROW],
    "lists whose items": [["a", "b"]] * len(ROW),
}


@pytest.mark.parametrize("make", [pd.DataFrame, lambda c: pl.DataFrame(c, strict=False), pa.table])
@pytest.mark.parametrize("reason", ODD)
def test_a_column_with_no_coordinates_is_set_aside(make, reason, tmp_path):
    plain = {name: TOWNS[name].to_numpy()[: len(ROW)] for name in TOWNS}
    table = make(plain | {"odd": ODD[reason]})
    for y in None, "rate":
        c = coreset(table, 50, y=y, rng=0)
        assert_same(c, coreset(make(plain), 50, y=y, rng=0))
        assert f"set aside, for holding {reason}" in repr(c) and ": 'odd'" in repr(c)
        assert evaluate(c, table).epsilon < 1
        assert len(pickle.loads(pickle.dumps(Sampler(table, 50, y=y))).draw()) == 50
        c.save(tmp_path / "c")
        assert repr(Coreset.load(tmp_path / "c")) == repr(c)
        assert len(CoresetStream.load(tmp_path / "c").update(table, y).result()) == 50
    for refused in (
        lambda: coreset(table, 50, columns=["pop", "odd"]),
        lambda: CoresetStream(50, columns=["pop", "odd"]).update(table),
        lambda: coreset(make({"odd": ODD[reason]}), 50),
        lambda: coreset(table, 50, loss=losses.KMeans(2)),
        lambda: select(table, 5),
    ):
        with pytest.raises((TypeError, ValueError), match="'odd'"):
            refused()


def test_json_among_text_is_set_aside():
    table = TOWNS[:90].assign(odd=["none"] * 89 + [{"a": 1}])
    assert "set aside, for holding values that cannot be" in repr(coreset(table, 9))
