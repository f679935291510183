"""Nyström features by randomly pivoted Cholesky.

F Fᵀ equals the kernel K on the rows and columns of the pivots. Each pivot is drawn in proportion to
the diagonal of K − F Fᵀ, and adds a column to F. Candidates are drawn many at once from an older
diagonal, then accepted or rejected. That keeps the law, and one pass serves many pivots.
"""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._checks import MAX_ENTRIES, integer, within_limit
from .._input.arguments import Inputs
from .._native import _core
from .._native.runtime import new_key
from .._types import NO_INDICES, Floats, Indices, Rows, Seed
from ._kernels import Kernel, allowing_for_noise, kernel_of, not_semi_definite

_PIVOTS_A_PASS = 64  # The substitution among one pass's pivots costs the square of this.
_CANDIDATES_A_PIVOT = 2


class NystromFeatures(np.ndarray[Any, np.dtype[np.float64]]):
    """The array F that `nystrom` returns, with three more attributes.

    Attributes
    ----------
    left_out : float
        tr(K − F Fᵀ) / tr K. As K − F Fᵀ is positive semi-definite, this bounds its other norms.
    landmarks : ndarray of int
        The rows on which F Fᵀ is exact, one per column, in the order drawn.
    tau : float or None
        The Gaussian kernel's bandwidth, or None for a kernel function.

    Examples
    --------
    >>> from dppcoreset.features import nystrom
    >>> nystrom([[0.0], [100.0]], 1, tau=1.0, rng=0).left_out
    0.5
    """

    left_out: float
    landmarks: Indices
    tau: float | None

    # The attributes describe the whole of F, so its parts and its products are plain arrays.
    def __getitem__(self, key: Any) -> Any:
        return np.asarray(self)[key]

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array

    def __array_finalize__(self, source: Any) -> None:
        if isinstance(source, NystromFeatures) and source.shape == self.shape:
            vars(self).update(vars(source))

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return np.ndarray.view, (np.asarray(self), type(self)), vars(self)

    def __setstate__(self, state: Any) -> None:
        vars(self).update(state)


def nystrom(
    X: Rows,
    rank: int,
    tau: float | None = None,
    *,
    kernel: Callable[[Floats, Floats], ArrayLike] | None = None,
    rng: Seed = None,
) -> NystromFeatures:
    """F, of shape (n, rank), such that F Fᵀ is close to the kernel matrix K of the rows.

    K is never formed. This takes O(n · rank · (d + rank)) time, and little memory beyond F.

    Parameters
    ----------
    X : array_like or table of shape (n, d)
        The rows.
    rank : int
        The number of columns. If fewer reproduce K to rounding error, F has only those, and a
        warning says so.
    tau : float, optional
        The bandwidth of the kernel exp(−‖x − x′‖² / 2τ²), in the units of X. The default is the
        median distance between unequal rows, on a sample.
    kernel : callable, optional
        Another positive semi-definite kernel. `kernel(A, B)` is given two blocks of rows as
        float64 arrays, and returns their values, of shape (len(A), len(B)).
    rng : int or numpy.random.Generator, optional
        The source of randomness.

    Returns
    -------
    NystromFeatures
        The array F. Its `left_out` is the share of K's trace that F Fᵀ lacks.

    Raises
    ------
    TypeError
        If both `tau` and `kernel` are given.
    ValueError
        If the values of `kernel` show that it is not symmetric and positive semi-definite, or F
        would have more than 2³⁰ entries.

    Examples
    --------
    >>> from dppcoreset.features import nystrom
    >>> F = nystrom([[0.0], [1.0], [1.0]], 2, tau=1.0, rng=0)
    >>> (F @ F[0]).round(2).tolist(), F.left_out
    ([1.0, 0.61, 0.61], 0.0)
    """
    rank = integer("rank", rank)
    inputs, generator = Inputs(X), np.random.default_rng(rng)
    most = min(rank, inputs.table.n)
    within_limit(
        "The size of the feature matrix", inputs.table.n * most, MAX_ENTRIES, "Lower rank."
    )
    with inputs.call():
        own = kernel_of(inputs.data(), tau, kernel, generator)
        F = allowing_for_noise(own, lambda: _factorise(own, most, generator))
    F.tau = own.tau
    if F.shape[1] < rank:
        message = f"rank={rank} exceeds the kernel's numerical rank, so F has {F.shape[1]} columns."
        warnings.warn(message, stacklevel=2)
    return F


def _factorise(kernel: Kernel, rank: int, rng: np.random.Generator) -> NystromFeatures:
    residuals = kernel.diagonal.copy()
    F, landmarks = np.empty((len(residuals), rank)), NO_INDICES
    while (t := len(landmarks)) < rank and residuals.any():
        wanted = min(rank - t, _PIVOTS_A_PASS)
        pivots, lower = _draw_pivots(kernel, F[:, :t], residuals, wanted, rng)
        if len(pivots):
            _add_columns(kernel, F, t, pivots, lower, residuals)
        # Rounding never costs half of the digits, so a larger deficit is the kernel's own.
        if not (plausible := residuals >= -np.sqrt(kernel.noise) * kernel.diagonal).all():
            raise not_semi_definite(int(plausible.argmin()))
        residuals[pivots] = residuals[residuals <= kernel.noise * kernel.diagonal] = 0
        landmarks = np.append(landmarks, pivots)
    features = np.ascontiguousarray(F[:, : len(landmarks)]).view(NystromFeatures)
    features.landmarks = landmarks
    features.left_out = float(residuals.sum() / kernel.diagonal.sum())
    return features


def _add_columns(
    kernel: Kernel, F: Floats, t: int, pivots: Indices, lower: Floats, residuals: Floats
) -> None:
    """Fills in the columns of F that follow the first t, and lowers the residuals to match."""
    for rows, columns in kernel.columns(pivots):
        explained = _core.Transformed(_core.Stored((F[rows, :t],)), F[pivots, :t].T) if t else None
        _core.extend_cholesky(columns, explained, lower, t, F[rows], residuals[rows])


def _draw_pivots(
    kernel: Kernel, F: Floats, residuals: Floats, wanted: int, rng: np.random.Generator
) -> tuple[Indices, Floats]:
    """Up to `wanted` more pivots, and the Cholesky factor of K − F Fᵀ on them."""
    rows, counts = _core.Categorical(residuals).sample(_CANDIDATES_A_PIVOT * wanted, new_key(rng))
    order = rng.permutation(np.repeat(np.arange(len(rows)), counts.astype(np.int64)))
    block, diagonal = kernel.among(rows), kernel.diagonal[rows]
    _check_symmetric(block, rows, np.sqrt(kernel.noise) * np.outer(*[np.sqrt(diagonal)] * 2))
    block = block - np.einsum("ik,jk->ij", F[rows], F[rows])
    # A candidate is accepted with probability (its residual now) / (its residual when drawn).
    bars = np.maximum(
        rng.random(len(order)) * residuals[rows[order]], kernel.noise * diagonal[order]
    )
    # Rounding could otherwise leave a row that is always drawn and never accepted.
    residuals[rows] = block.diagonal()
    kept, factor = _core.take_pivots(block, order, bars, wanted)
    return rows[kept], np.tril(factor[:, kept].T)


def _check_symmetric(block: Floats, rows: Indices, tolerance: Floats) -> None:
    for i, j in rows[np.argwhere(np.abs(block - block.T) > tolerance)]:
        raise ValueError(f"kernel must be symmetric, but is not on rows {i} and {j} of X.")
