"""Other libraries: missing ones, old ones, and leaving them as they were."""

import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dppcoreset import Coreset, CoresetStream, coreset
from dppcoreset._optional import FLOORS

HERE = Path(__file__).parent
DRAW = "c = dppcoreset.coreset(range(50), 9); "
USES = {
    "sklearn": ["import dppcoreset.sklearn", "dppcoreset.losses.Model(None)"],
    "matplotlib": ["import dppcoreset.plot"],
    "pyarrow": [DRAW + "c.save('c')", "dppcoreset.Coreset.load('c')"],
    "pandas": [DRAW + "c.to_frame()", DRAW + "c.count(by=0)"],
    "polars": [f"dppcoreset.Coreset.load({str(HERE / 'result/version_1/polars.parquet')!r})"],
}
INPUTS = {
    "polars": ["polars.LazyFrame({'x': [1]})", "polars.DataFrame({'x': [1]})"],
    "pandas": ["pandas.Series([1])"],
    "pyarrow": ["pyarrow.table({'x': [1]})"],
    "scipy": ["__import__('scipy.sparse').sparse.eye(2)"],
    "dask": ["__import__('dask.array').array.ones(2)"],
    "duckdb": ["duckdb.sql('select 1')"],
}


def import_errors(setup, statements, folder):
    guarded = (f"try: {line}\nexcept ImportError as error: print(error)" for line in statements)
    script = "\n".join([setup, "import dppcoreset", *guarded])
    errors = subprocess.check_output([sys.executable, "-c", script], cwd=folder, text=True)
    assert len(errors.splitlines()) == len(statements)
    return errors.splitlines()


@pytest.mark.parametrize("module", USES)
def test_a_missing_package_is_named(module, tmp_path):
    package, floor = FLOORS[module]
    setup = f"import sys; sys.modules[{module!r}] = None"
    for error in import_errors(setup, USES[module], tmp_path):
        assert f"pip install '{package}>={floor}'" in error and "dppcoreset[" not in error


@pytest.mark.parametrize("module", INPUTS)
def test_a_release_below_the_floor_is_refused(module, tmp_path):
    made = f"import {module}; inputs = [{', '.join(INPUTS[module])}]; {module}.__version__ = '0.9'"
    draws = [f"dppcoreset.coreset(inputs[{i}], 1)" for i in range(len(INPUTS[module]))]
    for error in import_errors(made, draws, tmp_path):
        assert f"{module} {FLOORS[module][1]} or later, not 0.9" in error


def test_the_extras_ask_for_the_floors():
    extras = tomllib.loads((HERE.parent / "pyproject.toml").read_text("utf-8"))["project"]
    asked = " ".join(line for lines in extras["optional-dependencies"].values() for line in lines)
    for module in "sklearn", "matplotlib", "pyarrow":
        assert ">=".join(FLOORS[module]) in asked
    assert f"]>={FLOORS['dask'][1]}" in asked


def test_joblib_still_works():
    script = """
import numpy as np
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
import dppcoreset
X = np.random.default_rng(0).normal(size=(50_000, 10))
dppcoreset.coreset(X, 50)
assert cross_val_score(Ridge(), X, X[:, 0], n_jobs=2).min() > 0.99
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.returncode == 0 and "Traceback" not in run.stderr, run.stderr


def test_importing_loads_no_optional_library():
    script = "import sys, dppcoreset; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"joblib", "loky", *FLOORS} & set(loaded)


@pytest.mark.parametrize(
    "path", sorted(HERE.glob("result/version_*/*.parquet")), ids=lambda p: p.stem
)
def test_kept_files_open_under_these_releases(path):
    c = Coreset.load(path)
    assert np.shape(c.points)[0] == len(c) >= 12


def test_a_zoned_column_goes_on_as_one(tmp_path):
    """pandas 2 takes its zones from pytz, and a file gives them back from zoneinfo."""
    times = pd.date_range("2020-10-24", periods=50, freq="h", tz="Europe/Paris")
    rows = pd.DataFrame({"time": times, "text": ["a", "b"] * 25})
    coreset(rows, 9, rng=0).save(tmp_path / "c")
    stream = CoresetStream.load(tmp_path / "c", 0).update(rows)
    c = stream.update(rows.assign(time=times.tz_convert("UTC"))).result()
    assert str(c.points["time"].dtype) == str(times.dtype)
    assert c.points["time"].tolist() == times[c.indices % 50].tolist()
