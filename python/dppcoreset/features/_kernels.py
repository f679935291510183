"""Kernels whose entries are computed on demand: the Gaussian, or a function of the user's."""

from collections.abc import Callable, Iterator
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from .._checks import positive_number
from .._input.pilots import draw_pilot
from .._input.rows import Data
from .._input.tables import real_array
from .._native import _core
from .._numerics.linalg import EPSILON
from .._types import Floats, Indices
from ._fourier import in_units_of

_PILOT = 256  # The median distance among this many rows is good to a few per cent.
_DIAGONAL_BLOCK = 128  # A function gives a whole square for the sake of its diagonal.
_ENTRIES_A_CALL = 2**19  # A function's temporaries of this size stay in the cache.
_ROUNDINGS = 32  # A residual within this many roundings of the diagonal is noise.
_LEAST_NOISE = 1e-12  # Small pivots amplify the rounding of doubles to about this.
_MOST_NOISE = 1e-7  # A kernel that is indefinite even at this resolution is refused.


KernelFunction = Callable[[Floats, Floats], ArrayLike]


class Kernel(Protocol):
    tau: float | None
    diagonal: Floats
    noise: float  # A residual under this share of its diagonal entry is rounding error.

    def among(self, rows: Indices) -> Floats:
        """K on these rows and columns."""

    def columns(self, pivots: Indices) -> Iterator[tuple[slice, _core.Features]]:
        """These columns of K, a range of rows at a time."""

    def native(self) -> _core.Kernel: ...


class _Gaussian:
    tau: float | None

    def __init__(self, data: Data, tau: float) -> None:
        # Centring on a row keeps the division by τ from rounding away small differences.
        origin = _rows(data.features(), np.zeros(1, np.int64))[0]
        self._x, self.tau = in_units_of(tau, data, origin), tau
        self.diagonal, self.noise = np.ones(data.n), _LEAST_NOISE

    def among(self, rows: Indices) -> Floats:
        some = _core.Subset(self._x, rows)
        return _core.GaussianColumns(some, some.matrix()).matrix()

    def columns(self, pivots: Indices) -> Iterator[tuple[slice, _core.Features]]:
        yield slice(None), _core.GaussianColumns(self._x, _rows(self._x, pivots))

    def native(self) -> _core.Kernel:
        return _core.Kernel(self._x, self.noise)


class _Function:
    tau: float | None = None

    def __init__(self, data: Data, function: Callable[[Floats, Floats], ArrayLike]) -> None:
        self._x, self._function, self.noise = data.features(), function, _LEAST_NOISE
        self.diagonal = np.empty(data.n)
        for rows in self._ranges(_DIAGONAL_BLOCK):
            self.diagonal[rows] = self.among(rows).diagonal()
        if self.diagonal.min() < 0:
            raise not_semi_definite(int(self.diagonal.argmin()))
        with np.errstate(over="ignore"):
            if not 0 < (trace := self.diagonal.sum()) < np.inf:
                raise ValueError(f"The trace of kernel must be positive and finite, not {trace}.")

    def among(self, rows: Indices) -> Floats:
        return self._values(rows, rows)

    def columns(self, pivots: Indices) -> Iterator[tuple[slice, _core.Features]]:
        for rows in self._ranges(_ENTRIES_A_CALL // max(len(pivots), self._x.cols) + 1):
            yield slice(rows[0], rows[-1] + 1), _core.Stored((self._values(rows, pivots),))

    def native(self) -> _core.Kernel:
        return _core.Kernel(self.diagonal, self._values, self.noise)

    def _ranges(self, size: int) -> Iterator[Indices]:
        n = self._x.rows
        return (np.arange(start, min(start + size, n)) for start in range(0, n, size))

    def _values(self, left: Indices, right: Indices) -> Floats:
        values = np.asarray(self._function(_rows(self._x, left), _rows(self._x, right)))
        if values.shape != (len(left), len(right)):
            raise ValueError(
                f"kernel(A, B) must have a row per row of A and a column per row of B: shape "
                f"{(len(left), len(right))}, not {values.shape}."
            )
        values = real_array(values, "kernel(A, B)")
        if not np.isfinite(values).all():
            i, j = np.argwhere(~np.isfinite(values))[0]
            raise ValueError(f"kernel gave {values[i, j]} for rows {left[i]} and {right[j]} of X.")
        precision = float(np.finfo(values.dtype).eps) if values.dtype.kind == "f" else EPSILON
        self.noise = max(self.noise, _ROUNDINGS * precision)
        return values.astype(np.float64, copy=False)


def kernel_of(
    data: Data, tau: float | None, kernel: KernelFunction | None, rng: np.random.Generator
) -> Kernel:
    if kernel is not None and not callable(kernel):
        raise TypeError("kernel must be a function of two blocks of rows, or None for a Gaussian.")
    if kernel is not None and tau is not None:
        raise TypeError("Pass either tau=, for the Gaussian kernel, or kernel=, but not both.")
    if kernel is not None:
        return _Function(data, kernel)
    return _Gaussian(
        data, _median_distance(data, rng) if tau is None else positive_number("tau", tau)
    )


def allowing_for_noise[T](kernel: Kernel, factorise: Callable[[], T]) -> T:
    """A function that cancels, as |a|² − 2 a·b + |b|² does, has fewer digits than its dtype. So
    its noise is taken to be ever greater while it seems not to be semi-definite."""
    while True:
        try:
            return factorise()
        except _core.NotSemiDefinite:
            if kernel.noise > _MOST_NOISE:
                raise
            kernel.noise *= 100


def not_semi_definite(row: int) -> ValueError:
    return _core.NotSemiDefinite(
        f"kernel must be positive semi-definite, but row {row} of X shows that it is not, or that "
        "its values have lost over half of their digits."
    )


def _rows(x: _core.Features, positions: Indices) -> Floats:
    return _core.Subset(x, positions).matrix()


def _median_distance(data: Data, rng: np.random.Generator) -> float:
    """Between unequal rows of a pilot. If it has none, the widest column's extent serves."""
    points = _rows(data.features(), draw_pilot(data, _PILOT, rng).rows)
    points = points / 2 - points[0] / 2  # Halves cannot overflow.
    if (unit := float(np.abs(points).max())) == 0:
        return float(data.moments.extent.max()) or 1.0
    points /= unit
    squares = np.concatenate([np.square(points[:i] - x).sum(axis=1) for i, x in enumerate(points)])
    return unit * (2 * float(np.median(np.sqrt(squares[squares > 0]))))
