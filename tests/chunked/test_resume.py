"""A stream goes on from a saved coreset."""

import pickle

import numpy as np
import pandas as pd
import pytest

from dppcoreset import Coreset, CoresetStream, coreset, evaluate, losses
from dppcoreset._chunked import stream as stream_module
from saved_containers import CASES, N, exactly

X = np.random.default_rng(0).normal(size=(3000, 2))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "c.parquet"


@pytest.mark.parametrize("name", CASES)
def test_every_container_goes_on(name, path):
    make, columns = CASES[name]
    coreset(make(), 12, columns=columns, rng=0).save(path)
    stream = CoresetStream.load(path, 0).update(make())
    stream.result().save(path)
    assert (stream.n_rows, len(Coreset.load(path))) == (2 * N, 12)


def test_with_no_new_rows_nothing_changes(path):
    c = coreset(X, 50, rng=0)
    c.save(path)
    again = CoresetStream.load(path).result()
    assert exactly(again.points) == exactly(c.points) and np.array_equal(again.indices, c.indices)
    assert np.allclose(again.weights, c.weights)
    assert np.allclose(again.probabilities, c.probabilities)
    assert again.mean(c.points[:, 0]).interval == pytest.approx(c.mean(c.points[:, 0]).interval)


def test_the_settings_are_kept(path):
    rows = pd.DataFrame({"a": X[:, 0], "y": X[:, 1], "w": 1 + np.arange(3000) % 3, "g": "common"})
    rows.loc[:4, "g"] = None
    given = {"y": "y", "sample_weight": "w", "strata": "g"}
    settings = {"loss": losses.LeastSquares(), "method": "tree", "min_per_stratum": 3}
    coreset(rows[:1000], 40, **given, **settings, scale=False, rng=0).save(path)
    stream = CoresetStream.load(path, 0)
    assert stream._reducer == CoresetStream(40, **settings, scale=False)._reducer
    with pytest.raises(ValueError, match="Chunks must be alike, but the strata"):
        stream.update(rows[1000:], "y", "w")
    c = pickle.loads(pickle.dumps(stream)).update(rows[1000:], **given).result()
    assert c.points.equals(rows.iloc[c.indices]) and c.points["g"].isna().sum() >= 3
    assert np.allclose(c.weights * c.probabilities, c.points["w"])
    assert np.allclose(c._draw.given[c._draw.order], c.points["w"])
    assert evaluate(c, rows, y="y", sample_weight="w").epsilon < 1


@pytest.mark.parametrize("m", [1, 2, 3, 30, 500])
@pytest.mark.parametrize(
    ("loss", "y"),
    [
        (losses.KMeans(5), None), (losses.LowRank(1), None), (losses.OneMeans(), None),
        (losses.LeastSquares(), X[:, 0] ** 2), (losses.Logistic(), X[:, 0] > 1),
        (None, X[:, 0] ** 2), (None, np.where(X[:, 0] > 2, "rare", "common")),
    ],
)  # fmt: skip
def test_every_loss_goes_on_at_any_size(loss, y, m, path):
    first, second = (None, None) if y is None else (y[:300], y[300:])
    coreset(X[:300], m, y=first, loss=loss, rng=0).save(path)
    c = CoresetStream.load(path, 0).update(X[300:], second).result()
    assert np.array_equal(c.points, X[c.indices]) and len(c) == m
    assert np.allclose(c.weights * c.probabilities, 1)
    assert c.mean(c.points[:, 0]).standard_error > 0


def test_equal_weights_stay_equal(path):
    coreset(X[:1000], 50, weights="equal", rng=0).save(path)
    assert np.allclose(CoresetStream.load(path, 0).update(X[1000:]).result().weights, 60)


def test_saved_coresets_merge(path):
    streams = []
    for part in np.split(X, 3):
        coreset(part, 50, rng=0).save(path)
        streams.append(CoresetStream.load(path, 0))
    c = streams[0].merge(streams[1].merge(streams[2])).result()
    assert np.array_equal(c.points, X[c.indices])
    assert np.allclose(c.weights * c.probabilities, 1)


CUSTOM = losses.Custom(lambda rows, y, theta: ((rows - theta) ** 2).sum(axis=1), thetas=X[:5])


@pytest.mark.parametrize(
    ("drawn", "message", "given"),
    [
        ({"loss": CUSTOM}, "Custom.*only its name", {"loss": CUSTOM}),
        ({"method": "sensitivity"}, r"Sensitivity\(\).*method=", {"method": "tree"}),
        ({"weights": "voronoi"}, "voronoi.*weights='importance'", {"weights": "importance"}),
    ],
)
def test_what_cannot_go_on_must_be_given(drawn, message, given, path):
    coreset(X, 50, **drawn, rng=0).save(path)
    with pytest.raises(ValueError, match=message):
        CoresetStream.load(path)
    assert len(CoresetStream.load(path, 0, **given).update(X).result()) == 50


@pytest.mark.parametrize("method", ["balanced", "tree"])
def test_results_are_unbiased_and_intervals_carry_the_earlier_error(method, monkeypatch):
    """A small update adds little error of its own, so intervals that forget the first draw fail."""
    noise = np.random.default_rng(1).normal(size=len(X))
    values, totals, covered, forgetful = X[:, 0] ** 2 + noise, [], [], []
    for seed in range(150):
        saved = coreset(X[:2800], 60, method=method, rng=seed)
        monkeypatch.setattr(stream_module.Coreset, "load", lambda path, c=saved: c)
        stream = CoresetStream.load("", seed).update(X[2800:])
        c = stream.result()
        totals.append(c.weights @ values[c.indices])
        none = dict.fromkeys(["own", "links", "swings"], np.zeros(60))
        saved._draw = saved._draw._replace(**none)
        stream = CoresetStream.load("", seed).update(X[2800:])
        for hits, result in (covered, c), (forgetful, stream.result()):
            low, high = result.mean(values[result.indices]).interval
            hits.append(low <= values.mean() <= high)
    assert abs(np.mean(totals) - values.sum()) < 3.9 * np.std(totals) / np.sqrt(len(totals))
    assert np.mean(covered) > 0.9 and np.mean(forgetful) < 0.85
