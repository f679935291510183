"""Files of format version 1 must open for ever. Never write those in version_1/ again.

They were saved with NumPy 2.4, pandas 3.1, polars 2.2 and pyarrow 27, from `saved_containers`.
"""

import json
import zlib
from pathlib import Path

import numpy as np
import pytest

from dppcoreset import Coreset, CoresetStream, losses
from dppcoreset._input.tables import as_table
from saved_containers import CASES, MATRIX, ROW, WORDS, N, X, exactly, gaps

FOLDER = Path(__file__).parent / "version_1"


def record(c):
    """A checksum of the draw, taken before it was saved."""
    draw = c._draw
    errors = draw.weights[draw.order], draw.places, *draw.terms
    vectors = c.indices, c.weights, c.probabilities, *errors
    return zlib.crc32(np.array(vectors, "<f8").tobytes())


def kept(name):
    c = Coreset.load(FOLDER / f"{name}.parquet")
    assert record(c) == json.loads((FOLDER / "checksums.json").read_text())[name]
    return c


@pytest.mark.parametrize("name", CASES)
def test_a_kept_file_has_its_rows_and_goes_on(name):
    c, rows = kept(name), CASES[name][0]()
    assert exactly(c.points) == exactly(as_table(rows, "X").take(c.indices))
    assert CoresetStream.load(FOLDER / f"{name}.parquet", 0).update(rows).result()._draw.n == 2 * N


def test_a_kept_file_has_its_settings():
    c, stream = kept("settings"), CoresetStream.load(FOLDER / "settings.parquet", 0)
    loss = losses.LeastSquares(fit_intercept=False)
    same = CoresetStream(12, loss=loss, method="tree", scale=False, min_per_stratum=2)
    assert stream._reducer == same._reducer
    assert np.array_equal(c.targets, X[c.indices])
    assert np.allclose(c._draw.given, c._draw.rows)
    assert c._origin.strata[:, 0].tolist() == [gaps(WORDS)[i] for i in c.indices]
    assert len(stream.update(MATRIX, X, ROW, strata=gaps(WORDS)).result()) == 12
