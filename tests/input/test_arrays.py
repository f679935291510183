"""Arrays of every dtype and layout give the result of their float64 copy, or a clear error."""

import tracemalloc
from decimal import Decimal

import numpy as np
import pytest
from scipy import sparse

from cases import METHODS, assert_same, assert_valid, blobs
from dppcoreset import CoresetStream, coreset, losses, methods

pytestmark = pytest.mark.native

WHOLE = np.abs(blobs(257, 6) * 8).round()


def unaligned(X):
    return np.frombuffer(b"\0" + X.tobytes(), X.dtype, offset=1).reshape(X.shape)


LAYOUTS = {
    "Fortran": np.asfortranarray,
    "strided": lambda X: X.repeat(2, axis=0).repeat(3, axis=1)[::2, ::3],
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "some columns": lambda X: np.c_[X, X][:, : X.shape[1]],
    "unaligned": unaligned,
    "unaligned Fortran": lambda X: unaligned(X.T.copy()).T,
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("dtype", [*"?bBhHiIqQefdg", ">f8", ">i4"])
def test_dtypes_and_layouts(dtype, layout):
    X = layout((WHOLE % 2 if dtype == "?" else WHOLE).astype(dtype))
    X.flags.writeable = False
    for method in ("tree", "polynomial", "uniform"):
        c = coreset(X, 12, method=method, rng=0)
        assert_valid(c, X)
        assert_same(c, coreset(np.ascontiguousarray(X, np.float64), 12, method=method, rng=0))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n", [15, 16, 17, 127, 129, 255, 257, 4001])
def test_sizes_around_a_block(method, n):
    X = blobs(n, 5)
    assert_valid(coreset(X, 7, method=method, rng=0), X)
    X[-1, -1] = np.inf
    with pytest.raises(ValueError, match=rf"column 4, has infinity .* row {n - 1}\b"):
        coreset(X, 7, method=method)


def test_lists_objects_records_and_vectors():
    expected = coreset(WHOLE, 12, scale=False, rng=0)
    records = np.rec.fromarrays(WHOLE.T, names=list("abcdef"))
    decimals = [[Decimal(value) for value in row] for row in WHOLE]
    for X in (WHOLE.tolist(), WHOLE.astype(object), decimals, records, np.ma.array(WHOLE)):
        assert_same(coreset(X, 12, scale=False, rng=0), expected)
    assert coreset(records, 12).points.dtype.names == tuple("abcdef")
    assert_valid(coreset(WHOLE[:, 0], 12), WHOLE[:, 0], 12)
    c = coreset(WHOLE, 12, columns=[4, 1], scale=False, rng=0)
    assert_valid(c, WHOLE, 12)
    assert_same(c, coreset(WHOLE[:, [4, 1]], 12, scale=False, rng=0))


def test_tensors_come_back_as_tensors():
    torch = pytest.importorskip("torch", reason="PyTorch is too large to be a test requirement")
    for dtype in (torch.float32, torch.bfloat16):
        X = torch.tensor(WHOLE, dtype=dtype, requires_grad=True)
        c = coreset(X, 12, y=torch.arange(257), rng=0)
        assert torch.equal(c.points, X[c.indices]) and c.targets.tolist() == c.indices.tolist()
        assert_same(c, coreset(WHOLE, 12, y=np.arange(257), rng=0))


@pytest.mark.parametrize("dtype", [np.float32, np.uint8])
@pytest.mark.parametrize("method", METHODS)
def test_a_memory_map_is_not_copied(tmp_path, dtype, method):
    X = np.lib.format.open_memmap(
        tmp_path / "x.npy", "w+", dtype, (200_000, 100), fortran_order=True
    )
    X[:] = np.random.default_rng(0).integers(0, 255, X.shape, np.uint8)
    tracemalloc.start()
    c = coreset(X, 10, method=method, rng=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.array_equal(c.points, X[c.indices])
    assert peak < 16 * len(X) + 6e6 < X.nbytes / 2


KMEANS = losses.KMeans(1)
HUGE = np.broadcast_to(1.0, (10**9, 2))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": WHOLE + 0j}, "complex"),
        ({"X": WHOLE.astype(str), "loss": KMEANS}, "column 0 holds text"),
        ({"X": WHOLE.astype("datetime64[D]"), "loss": KMEANS}, "column 0 holds dates"),
        ({"X": [[1, 2], [3, "4"], [5, 6]], "loss": KMEANS}, "column 1 holds text"),
        ({"X": [[1, 2], [3, 4], [None, 6]], "loss": KMEANS}, "column 0, has a missing.* row 2"),
        ({"X": [[1, 2], [3]]}, "same length"),
        ({"X": np.ma.masked_equal([1, 3, 6], 6), "loss": KMEANS}, "has a missing.* row 2"),
        ({"X": WHOLE, "y": sparse.csr_array(WHOLE)}, "sparse.*toarray"),
        ({"X": np.ones((3, 3, 3))}, "Reshape"),
        ({"X": np.ones((0, 3))}, "no rows"),
        ({"X": np.ones((9, 0))}, "no columns"),
        ({"X": "data.csv"}, "Load it first"),
        ({"X": iter([1, 2, 3])}, "CoresetStream"),
        ({"X": [[0, 1], [np.inf, 1], [2, 2]], "sample_weight": [1, 0, 1]}, "row 1"),
        ({"X": [1, np.inf], "m": 5}, "row 1"),
        ({"m": 2.5}, "m must be an integer"),
        ({"m": True}, "m must be an integer"),
        ({"y": np.ones(256)}, "y has 256 rows but X has 257"),
        ({"y": np.r_[np.ones(256), np.nan]}, "y has a missing value.* row 256"),
        ({"sample_weight": np.r_[np.ones(256), -1]}, "negative.*row 256"),
        ({"sample_weight": np.r_[np.ones(256), np.inf]}, "infinity.*row 256"),
        ({"sample_weight": np.zeros(257)}, "zero for every row"),
        ({"sample_weight": WHOLE}, "one number per row"),
        ({"sample_weight": np.r_[np.ones(256), 1e-200]}, "Rescale"),
        ({"method": "dpp"}, "Unknown method 'dpp'. Choose one of 'balanced'"),
        ({"weights": "even"}, "Unknown weights"),
        ({"weights": np.ones(257)}, "sample_weight="),
        ({"columns": [6]}, "no column 6"),
        ({"columns": [1, 1]}, "each once"),
        ({"n_threads": 0}, "n_threads"),
        ({"progress": "yes"}, "progress"),
        ({"X": HUGE, "m": 5000, "method": "polynomial"}, "limit of 4,096.*'tree'"),
        ({"X": HUGE, "m": 5000, "method": "gaussian"}, "limit of 4,096.*'tree'"),
        ({"X": HUGE, "method": methods.Gaussian(n_frequencies=10**6)}, "n_frequencies.*limit"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        coreset(**{"X": WHOLE, "m": 2, **arguments})


@pytest.mark.parametrize(
    "X", [WHOLE.astype(">f4"), np.ma.array(WHOLE), np.asfortranarray(WHOLE), WHOLE[:, 0]]
)
def test_an_array_becomes_a_frame_of_its_own(X):
    c = coreset(X, 12, y=np.arange(257), rng=0)
    frame, points = c.to_frame(), np.array(c.points).reshape(12, -1)
    assert list(frame) == [*(f"x{j}" for j in range(points.shape[1])), "target", "weight"]
    assert np.array_equal(frame.to_numpy(), np.c_[points, c.indices, c.weights])
    frame.iloc[0] = -1
    assert np.array_equal(c.points, X[c.indices]) and c.weights.min() > 0


def test_a_masked_field_is_missing():
    lines = ["a,b,id", f"1,2,{2**60 + 1}", "3,,", "5,6,7"]
    X = np.genfromtxt(lines, delimiter=",", names=True, dtype=int, usemask=True)
    for arguments in ({"y": "b"}, {"sample_weight": "b"}):
        with pytest.raises(ValueError, match="masked entry in row 1"):
            coreset(X, 2, columns=["a"], **arguments)
    stream = CoresetStream(3, columns=["a"]).update(X[:1]).update(X[1:])
    for c in (coreset(X, 3, columns=["a"]), stream.result()):
        assert c.points.tolist() == X.tolist()
        assert c.to_frame()["id"].dropna().tolist() == [2**60 + 1, 7]
    with pytest.raises(ValueError, match=r"missing value.* row 1"):
        coreset(list(np.ma.masked_equal([[1, 2], [3, 4]], 4)), 1, loss=KMEANS)


def test_a_subarray_field_is_read_and_carried():
    X = np.zeros(257, [("a", float), ("vector", float, 6)])
    X["a"], X["vector"] = WHOLE[:, 0], WHOLE
    assert_same(
        coreset(X, 12, scale=False, rng=0),
        coreset(np.c_[WHOLE[:, 0], WHOLE], 12, scale=False, rng=0),
    )
    c = coreset(X, 12, columns=["a"], scale=False, rng=0)
    assert np.array_equal(np.stack(c.to_frame()["vector"]), WHOLE[c.indices])


def test_a_list_keeps_its_large_integers():
    rows = [[2**60 + 1, 0.5], [2**60 + 2, 1.5]]
    assert coreset(rows, 2).points.tolist() == rows
