"""Sparse rows: equal to dense ones when narrow, and exact or refused when wide."""

import pickle
import tracemalloc
from fractions import Fraction

import dask.array as da
import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression

from dppcoreset import CoresetStream, Sampler, coreset, dpp, evaluate, features, losses


def scattered(n, d, seed=0, entries=6):
    """Rows that share 40 columns, which are spread over all d."""
    rng = np.random.default_rng(seed)
    used = np.sort(rng.choice(d, 40, replace=False))
    places = np.arange(n).repeat(entries), rng.choice(used, n * entries)
    X = sparse.csr_array((rng.integers(1, 9, n * entries) * 1.0, places), (n, d))
    few = X[:, used].toarray()
    return X, used, few, few @ rng.normal(size=40) + 8 * rng.normal(size=n) > 0


NARROW, _, DENSE, LABELS = scattered(1500, 40)
WIDE, USED, FEW, Y = scattered(1500, 20_000)
WEIGHTS = np.random.default_rng(1).integers(0, 4, 1500) * 1.5


def same(first, second):
    np.testing.assert_array_equal(first.indices, second.indices)
    np.testing.assert_allclose(first.weights, second.weights, rtol=1e-9)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"y": LABELS, "scale": True},
        {"loss": losses.KMeans(3), "sample_weight": WEIGHTS},
        {"loss": losses.KMedian(3), "strata": LABELS, "weights": "voronoi"},
        {"loss": losses.OneMeans(), "weights": "calibrated"},
        {"loss": losses.LowRank(2), "method": "sensitivity"},
        {"loss": losses.LeastSquares(), "y": LABELS * 1.0},
        {"loss": losses.Logistic(), "y": LABELS, "columns": [7, 2, 30]},
        {"method": "gaussian"},
    ],
)
def test_narrow_rows_give_the_dense_coreset(options):
    same(coreset(NARROW, 200, rng=0, **options), coreset(DENSE, 200, rng=0, **options))


@pytest.mark.parametrize("kind", ["array", "matrix"])
@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"])
@pytest.mark.filterwarnings("ignore:Constructing a DIA")
def test_every_format_gives_the_same_rows(form, kind):
    X = getattr(sparse, f"{form}_{kind}")(NARROW[:200].astype(np.int16))
    c = coreset(X, 20, rng=0)
    same(c, coreset(DENSE[:200], 20, rng=0))
    assert type(c.points).__name__ == f"{'csr' if form in ('bsr', 'dia') else form}_{kind}"
    assert c.points.dtype == np.int16
    np.testing.assert_array_equal(c.points.toarray(), DENSE[c.indices])


@pytest.mark.parametrize("X", [NARROW, WIDE])
@pytest.mark.parametrize("index", [np.int32, np.int64])
def test_untidy_entries_change_nothing_and_stay_untidy(X, index):
    columns = np.column_stack([X.indices, np.zeros(X.nnz), X.indices]).ravel().astype(index)
    values = np.outer(X.data, [0.25, 0, 0.75]).ravel().astype(np.float32)
    untidy = sparse.csr_array((values, columns.copy(), 3 * X.indptr.astype(index)), X.shape)
    same(coreset(untidy, 50, rng=0), coreset(X, 50, rng=0))
    np.testing.assert_array_equal(untidy.indices, columns)


@pytest.mark.parametrize("X", [NARROW, WIDE])
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_a_bad_value_is_reported_at_its_true_place(X, value, word):
    X = X.tolil()
    X[77, X.shape[1] - 3] = value
    for columns in None, range(5, X.shape[1]):
        with pytest.raises(ValueError, match=f"column {X.shape[1] - 3}, has .*{word}.* row 77"):
            coreset(X, 20, columns=columns)
    assert len(coreset(X, 20, columns=[0, 1])) == 20


@pytest.mark.parametrize("loss", [losses.KMeans(3), losses.KMedian(3)])
def test_wide_clustering_costs_are_exact(loss):
    centres = np.random.default_rng(0).normal(size=(3, WIDE.shape[1])) / 50
    outside = np.square(np.delete(centres, USED, axis=1)).sum(axis=1)
    squares = np.square(FEW[:, None] - centres[:, USED]).sum(axis=2) + outside
    expected = WEIGHTS @ squares.min(axis=1) ** (loss._power / 2)
    assert loss.cost(centres, WIDE, sample_weight=WEIGHTS) == pytest.approx(expected, rel=1e-13)
    assert loss.cost(WIDE[:3], WIDE[:3]) == 0


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_wide_medians_survive_extreme_units(unit):
    loss = losses.KMedian(1)
    expected = loss.cost(loss.fit(WIDE), WIDE)
    assert loss.cost(loss.fit(WIDE * unit), WIDE * unit) / unit == pytest.approx(expected, rel=1e-4)


def test_a_narrow_column_of_huge_integers_keeps_its_digits():
    X = DENSE[:, :5].astype(np.int64)
    X[:, 2] += 2**60
    expected = losses.OneMeans().scores(DENSE[:, :5])
    np.testing.assert_allclose(losses.OneMeans().scores(sparse.csr_array(X)), expected, rtol=1e-9)


def test_a_far_column_does_not_cancel_the_others():
    X, centre = sparse.lil_array((1, 5000)), np.zeros((1, 5000))
    X[0, 9], centre[0, [3, 9, 4000]] = 1.7e9 + 0.5, [0.1, 1.7e9, 0.3]
    expected = Fraction(1, 4) + Fraction(0.1) ** 2 + Fraction(0.3) ** 2
    assert losses.KMeans(1).cost(centre, X) == pytest.approx(float(expected), rel=1e-12)


@pytest.mark.parametrize("loss", [losses.KMeans(1), losses.KMedian(1), losses.KMeans(4)])
def test_wide_clustering_fits_match_dense_ones(loss):
    costs = [loss.cost(loss.fit(X, None, WEIGHTS), X, None, WEIGHTS) for X in (WIDE, FEW)]
    assert costs[0] == pytest.approx(costs[1], rel=1e-4 if loss.k == 1 else 0.02)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("y", [Y, Y + np.arange(1500) % 2])
def test_wide_logistic_matches_the_used_columns(y, intercept):
    loss, places = losses.Logistic(intercept), np.append([0] * intercept, USED + intercept)
    theta, small = loss.fit(WIDE, y, WEIGHTS), loss.fit(FEW, y, WEIGHTS)
    own = theta[places.astype(int)]
    assert loss.cost(theta, WIDE, y) == pytest.approx(loss.cost(own, FEW, y), rel=1e-12)
    costs = [loss.cost(each, FEW, y, WEIGHTS) for each in (own, small)]
    assert costs[0] == pytest.approx(costs[1], rel=1e-6)


@pytest.mark.parametrize(
    "options",
    [{}, {"y": Y}, {"y": FEW[:, 0] + 0.5}, {"y": Y, "loss": losses.Logistic()}, {"scale": True}],
)
def test_wide_draws_are_unbiased(options):
    sampler = Sampler(WIDE, 60, sample_weight=WEIGHTS, rng=0, **options)
    draws = (sampler.draw() for _ in range(300))
    totals = np.array([c.weights @ FEW[c.indices] for c in draws])
    errors = (totals.mean(axis=0) - WEIGHTS @ FEW) / totals.std(axis=0) * np.sqrt(300)
    assert np.abs(errors).max() < 4.2  # about one chance in a thousand, over 40 columns


def test_the_projection_finds_a_rare_far_cluster():
    X = WIDE.tolil()
    X[700:703, 19_999] = 500
    for seed in range(5):
        assert {700, 701, 702} & set(coreset(X, 30, loss=losses.KMeans(2), rng=seed).indices)


def test_scale_standardises_the_true_columns():
    units = sparse.diags_array(2.0 ** np.random.default_rng(0).integers(-30, 30, WIDE.shape[1]))
    same(coreset(WIDE @ units, 50, scale=True, rng=0), coreset(WIDE, 50, scale=True, rng=0))
    c = coreset(WIDE, 50, loss=losses.KMeans(1), scale=True, rng=0)
    z = (FEW - FEW.mean(axis=0)) / FEW.std(axis=0)
    excess = np.square(np.average(z[c.indices], 0, c.weights)).sum() / 40
    assert evaluate(c, WIDE, rng=0).excess_cost == pytest.approx(excess, rel=1e-9)


@pytest.mark.parametrize("y", [None, Y, Y + np.arange(1500) % 2])
def test_evaluate_uses_the_true_columns(y):
    c = coreset(WIDE, 500, y=y, rng=0)
    report = evaluate(c, WIDE, y, rng=0)
    assert not report.exact
    assert 0 < report.epsilon < 1
    with pytest.raises(ValueError, match="X differs"):
        evaluate(c, 2 * WIDE, y)


@pytest.mark.parametrize(
    "call",
    [
        lambda: coreset(WIDE, 50, loss=losses.OneMeans()),
        lambda: coreset(WIDE, 50, loss=losses.LowRank(2)),
        lambda: losses.LeastSquares().fit(WIDE, Y),
        lambda: losses.KMeans(2).sensitivities(WIDE),
        lambda: coreset(WIDE, 50, weights="voronoi"),
        lambda: coreset(WIDE, 50, weights="calibrated"),
        lambda: coreset(WIDE, 50, y=Y, weights="calibrated"),
        lambda: coreset(WIDE, 50, y=FEW[:, 0] + 0.5, weights="calibrated"),
        lambda: evaluate(coreset(WIDE, 50, y=FEW[:, 0] + 0.5), WIDE, FEW[:, 0] + 0.5),
        lambda: features.vandermonde_basis(WIDE, 5),
        lambda: dpp.TreeDPP(np.full(1500, 0.01), WIDE),
    ],
)
def test_nothing_exact_rests_on_a_projection(call):
    with pytest.raises(ValueError, match=r"random projection|dense blocks"):
        call()


def test_exact_losses_read_the_true_columns_while_they_can():
    X, _, few, _ = scattered(200, 3000)
    expected = losses.OneMeans().scores(few)
    np.testing.assert_allclose(losses.OneMeans().scores(X), expected, rtol=1e-12)


def test_a_million_columns_take_little_memory():
    X, _, _, y = scattered(3000, 1_000_000)
    tracemalloc.start()
    for options in {}, {"y": y}, {"loss": losses.KMeans(3)}, {"y": y, "loss": losses.Logistic()}:
        c = coreset(X, 100, rng=0, **options)
        assert "1,000,000" in repr(c)
        copy = pickle.loads(pickle.dumps(c))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 16e6
    assert (copy.points != X[c.indices]).nnz == 0
    with pytest.raises(TypeError, match="rows are sparse"):
        c.to_frame()


@pytest.mark.parametrize("X", [NARROW, WIDE])
def test_streams_and_dask_stack_sparse_chunks(X):
    stream = CoresetStream(5, rng=0)
    for start in range(0, 1500, 100):
        chunk = X[start : start + 100]
        stream.update(chunk.astype(np.int32) if start % 200 else chunk.tocoo())
    blocks = da.from_array(sparse.csr_matrix(X), (500, -1), asarray=False)
    for c in stream.result(), coreset(blocks, 5, rng=0):
        assert len(c) == 5
        assert (c.points != X[c.indices]).nnz == 0


def test_rows_of_zeros_share_the_weight():
    c = coreset(sparse.csr_array((100, 5000)), 10, rng=0)
    np.testing.assert_allclose(c.weights, 10)


def documents(n, rng, words=5000, topics=8):
    """Each has 12 words from a Zipf law, of which about a third follow its topic."""
    y = rng.choice(topics, n, p=(chances := 1 / np.arange(1, topics + 1)) / chances.sum())
    ranks = (words ** rng.random((n, 12))).astype(int) - 1
    vocabularies = np.array([rng.permutation(words) for _ in range(topics)])
    tokens = np.where(rng.random((n, 12)) < 0.3, vocabularies[y[:, None], ranks], ranks)
    counts = sparse.csr_matrix((np.ones(12 * n), (np.arange(n).repeat(12), tokens.ravel())))
    return TfidfTransformer().fit_transform(counts), y


@pytest.mark.parametrize("loss", [None, losses.Logistic()])
def test_a_text_classifier_is_no_worse_than_on_a_uniform_sample(loss):
    rng = np.random.default_rng(0)
    X, y = documents(12_000, rng)

    def accuracy(rows, weights=None):
        model = LogisticRegression(C=10).fit(X[rows], y[rows], weights)
        return model.score(X[8000:], y[8000:])

    sampler = Sampler(X[:8000], 400, y=y[:8000], loss=loss, rng=0)
    ours = [accuracy(c.indices, c.relative_weights) for c in map(sampler.draw, range(8))]
    uniform = [accuracy(rng.choice(8000, 400, replace=False)) for _ in range(8)]
    assert np.mean(ours) >= np.mean(uniform)


@pytest.mark.parametrize("X", [NARROW, WIDE])
def test_a_users_loss_gets_sparse_rows(X):
    def f(rows, y, theta):
        assert (rows.format, rows.dtype, rows.shape[1]) == ("csr", float, X.shape[1])
        return np.abs(rows.sum(axis=1) - theta)

    loss = losses.Custom(f, [0, 30])
    assert loss.cost(0, X.tocoo().astype(int)) == X.sum()
    assert evaluate(coreset(X, 200, loss=loss, rng=0), X).epsilon < 0.05


def test_one_column_of_very_wide_rows_takes_little_memory():
    rows = np.arange(300)
    places = rows.repeat(2), np.c_[0 * rows, 2**28 - 1 - rows].ravel()
    X = sparse.csr_array((rows.repeat(2) + 1.0, places), (300, 2**28))
    tracemalloc.start()
    c = coreset(X, 300, rng=0)
    mean, few = c.mean(0), coreset(X, 9, columns=[2**28 - 1, 0], loss=losses.OneMeans())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert mean.value == pytest.approx(150.5) and len(few) == 9 and peak < 20e6
