"""Whole containers: the points, the targets and the strata of a coreset."""

from typing import Any

import narwhals.dependencies as nd
import numpy as np

from ..._input.tables import is_sparse
from ..._optional import require
from . import _arrow, _numpy, values
from .store import Description, Store, pa, read_schema, write_schema

_SPARSE_FORMATS = {name: name for name in ("csr", "csc", "coo", "lil", "dok")}


def write(store: Store, name: str, rows: Any, prefix: str = "") -> Description:
    """Columns keep their own names after `prefix`. Those that have none are called by `name`."""
    if isinstance(rows, np.ndarray):
        split = not (prefix and rows.dtype.names)
        return {"container": "numpy", **_numpy.write(store, name, rows, split)}
    if is_sparse(rows):
        return _write_sparse(store, name, rows)
    if isinstance(rows, pa.ChunkedArray):
        return {"container": "arrow column", **_arrow.write(store, name, rows)}
    if isinstance(rows, pa.Table):
        named = zip(rows.column_names, rows.columns, strict=True)
        columns = [_arrow.write(store, prefix + label, column) for label, column in named]
        return {
            "container": "arrow",
            "schema": write_schema(rows.schema),
            "columns": columns,
        }
    if nd.is_polars_series(rows) or nd.is_polars_dataframe(rows):
        return _write_polars(store, name, rows, prefix)
    if nd.is_pandas_series(rows) or nd.is_pandas_dataframe(rows):
        return _write_pandas(store, name, rows, prefix)
    if type(rows).__module__.partition(".")[0] == "torch":
        tensor, dtype = rows.detach(), str(rows.dtype).removeprefix("torch.")
        array = (tensor.float() if dtype == "bfloat16" else tensor).numpy()
        return {
            "container": "torch",
            "bfloat16": dtype == "bfloat16",
            **_numpy.write(store, name, array, True),
        }
    raise TypeError(
        f"Rows in a {type(rows).__name__} cannot be saved. Convert them to pandas or Arrow."
    )


def read(store: Store, described: Description) -> Any:
    container = described["container"]
    if container == "numpy":
        return _numpy.read(store, described)
    if container == "sparse":
        return _read_sparse(store, described)
    if container == "arrow column":
        return _arrow.read(store, described)
    if container == "arrow":
        columns = [_arrow.read(store, column) for column in described["columns"]]
        return pa.Table.from_arrays(columns, schema=read_schema(described["schema"]))
    if container in ("polars", "polars column"):
        from . import _polars

        columns = [_polars.read(store, column["name"], column) for column in described["columns"]]
        named = {column.name: column for column in columns}  # In a list, "" would be renamed.
        return _polars.pl.DataFrame(named) if container == "polars" else columns[0]
    if container in ("pandas", "pandas column"):
        return _read_pandas(store, described)
    if container == "torch":
        tensor = require("torch").from_numpy(_numpy.read(store, described))
        return tensor.bfloat16() if described["bfloat16"] else tensor
    raise ValueError(f"it names the unknown container {container!r}")


def _write_polars(store: Store, name: str, rows: Any, prefix: str) -> Description:
    from . import _polars

    if len(rows.shape) == 1:
        container, titled = "polars column", {name if prefix else rows.name or name: rows}
    else:
        container, titled = "polars", {prefix + column.name: column for column in rows}
    columns = [{"name": c.name, **_polars.write(store, title, c)} for title, c in titled.items()]
    return {"container": container, "columns": columns}


def _write_pandas(store: Store, name: str, rows: Any, prefix: str) -> Description:
    from . import _pandas

    if rows.ndim == 1:
        title = name if prefix or rows.name is None else str(rows.name)
        described = {"container": "pandas column", "name": values.write(rows.name)}
        described["columns"] = [_pandas.write(store, title, rows)]
    else:
        described = {"container": "pandas", "names": _pandas.write_index(store, None, rows.columns)}
        described["columns"] = [
            _pandas.write(store, f"{prefix}{label}" or "_", c) for label, c in rows.items()
        ]
    return described | {
        "index": _pandas.write_index(store, None if prefix else "index", rows.index)
    }


def _read_pandas(store: Store, described: Description) -> Any:
    from . import _pandas

    columns = [_pandas.read(store, column) for column in described["columns"]]
    if described["container"] == "pandas":
        rows = _pandas.pd.concat(columns, axis=1)
        rows.columns = _pandas.read_index(store, described["names"])
    else:
        (rows,) = columns
        rows.name = values.read(described["name"])
    rows.index = _pandas.read_index(store, described["index"])
    return rows


def _write_sparse(store: Store, name: str, rows: Any) -> Description:
    """Each row is a list of columns and a list of their values."""
    csr = (rows if rows.ndim == 2 else rows.reshape((rows.shape[0], 1))).tocsr()
    entries, how = _numpy.encoded(csr.data, np.zeros(len(csr.data), bool))
    columns, entries = (
        store.put(
            f"{name}.{part}", pa.LargeListArray.from_arrays(csr.indptr.astype(np.int64), items)
        )
        for part, items in (("columns", pa.array(csr.indices)), ("values", entries))
    )
    return {
        "container": "sparse",
        "format": rows.format if rows.format in _SPARSE_FORMATS else "csr",
        "matrix": bool(require("scipy.sparse").isspmatrix(rows)),
        "shape": list(map(int, rows.shape)),
        "dtype": values.write_dtype(rows.dtype),
        "columns": columns,
        "values": entries | how,
    }


def _read_sparse(store: Store, described: Description) -> Any:
    sparse, shape = require("scipy.sparse"), tuple(described["shape"])
    columns, entries = (
        store.get(described[part]).combine_chunks() for part in ("columns", "values")
    )
    dtype, indices = values.read_dtype(described["dtype"]), np.array(columns.flatten())
    data = _numpy.decoded(entries.flatten(), described["values"], dtype).astype(dtype)
    starts = np.array(columns.offsets)
    starts = starts.astype(indices.dtype) if starts[-1] < 2**31 else starts
    make = sparse.csr_matrix if described["matrix"] else sparse.csr_array
    rows = make((data, indices, starts), shape=(*shape, 1)[:2])
    rows.check_format()
    return (rows if len(shape) == 2 else rows.reshape(shape)).asformat(
        _SPARSE_FORMATS[described["format"]]
    )
