"""Subsets of rows: reading them, and their volumes."""

from typing import Any

import numpy as np

from .. import _core
from .._linalg import EPSILON, triangular_factor
from .._types import NO_INDICES, Floats, Indices


def read_subset(indices: Any, n: int) -> Indices | None:
    """The rows as an array, or None if one repeats, which has probability 0."""
    rows = np.asarray(sorted(indices) if isinstance(indices, set | frozenset) else indices)
    if rows.ndim != 1 or (rows.size and rows.dtype.kind not in "iu"):
        raise TypeError("indices must be a one-dimensional sequence of integers.")
    if rows.size == 0:
        return NO_INDICES
    rows = np.sort(rows)
    if not 0 <= rows[0] <= rows[-1] < n:
        raise ValueError(f"indices must lie between 0 and {n - 1}.")
    return None if np.count_nonzero(rows[1:] == rows[:-1]) else rows.astype(np.int64, copy=False)


def log_gram_determinant(rows: Floats) -> float:
    """log det(A Aᵀ) for the matrix A with these rows."""
    if len(rows) > rows.shape[1]:
        return -np.inf
    # The product keeps half the digits, which is plenty unless the rows are nearly dependent.
    if (quick := _core.log_volume(rows, 1e-6)) is not None:
        return 2 * quick
    heights = np.abs(triangular_factor(rows.T).diagonal())
    if np.any(heights <= 4 * EPSILON * np.linalg.norm(rows, axis=1)):
        return -np.inf
    return float(2 * np.log(heights).sum())
