"""The m-DPP of a kernel function, by the down-up walk."""

import math
from typing import Any

import numpy as np

from .._checks import MAX_KERNEL, integer, within_limit
from .._input.arguments import Inputs, non_negative
from .._input.tables import as_table
from .._input.tables.per_row import check_order
from .._native import _core
from .._native.runtime import new_key
from .._types import Rows, Seed
from ..features._kernels import KernelFunction, kernel_of

_DISTANCE = 1e-9  # from the exact law, in total variation
_LARGEST_ROOT = 1e140  # of a mass, which leaves most of a float's range to the smaller ones


def _steps(m: int) -> int:
    """The first rows are within log m! of the law in divergence (Deshpande and Vempala, 2006).
    A step shrinks that by 1 − 1/m (Cryan, Guo and Mousa, 2019). Then use Pinsker's inequality."""
    return 0 if m == 1 else math.ceil(m * math.log(math.lgamma(m + 1) / (2 * _DISTANCE**2)))


class KernelDPP:
    """Subsets S of m rows, with P(S) ∝ det(diag(quality) · K · diag(quality)) on S.

    K is never formed. Samples come from a walk, whose law is within 10⁻⁹ of that one in total
    variation, rounding aside. There are no marginals. X is read in place, and must not change.

    Parameters
    ----------
    m : int
        The size of a sample.
    X : array_like or table of shape (n, d)
        The rows.
    tau, kernel
        As for `features.nystrom`: the Gaussian kernel's bandwidth, or a function of two blocks.
    quality : array_like of shape (n,), optional
        Non-negative. A row of quality 0 is never drawn.

    Examples
    --------
    >>> import numpy as np
    >>> from dppcoreset.dpp import KernelDPP
    >>> X = np.random.default_rng(0).normal(size=(10_000, 3))
    >>> KernelDPP(5, X, tau=1.0).sample(0, size=2).shape
    (2, 5)
    """

    def __init__(
        self,
        m: int,
        X: Rows,
        *,
        tau: float | None = None,
        kernel: KernelFunction | None = None,
        quality: Rows | None = None,
    ) -> None:
        self.m, self._inputs = integer("m", m), Inputs(X)
        self.n = self._inputs.table.n
        within_limit("m", self.m, MAX_KERNEL, "Lower it.")
        if self.m > self.n:
            raise ValueError(f"m={m} exceeds the {self.n} rows of X.")
        with self._inputs.call():
            own = kernel_of(self._inputs.data(), tau, kernel, np.random.default_rng(0))
        self.tau, self._kernel, roots = own.tau, own.native(), np.sqrt(own.diagonal)
        if quality is not None:
            check_order({"X": X, "quality": quality})
            quality = non_negative(as_table(quality, "quality"), "quality", self.n)
            roots = roots / roots.max() * (quality / (quality.max() or 1))
        self._masses = np.square(roots / (roots.max() or 1) * _LARGEST_ROOT)
        self._arguments = X, kernel, quality

    def __getstate__(self) -> tuple[Any, ...]:
        return self.m, self.tau, *self._arguments

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        m, tau, X, kernel, quality = state
        KernelDPP.__init__(self, m, X, tau=tau, kernel=kernel, quality=quality)

    def sample(self, rng: Seed = None, *, size: int | None = None) -> Any:
        """Draws one subset, or `size` independent ones.

        Parameters
        ----------
        rng : int or numpy.random.Generator, optional
            The source of randomness.
        size : int, optional
            The number of subsets.

        Returns
        -------
        ndarray of shape (m,) or (size, m)
            Sorted positions in X.

        Raises
        ------
        ValueError
            If m exceeds the kernel's numerical rank, or comes so near that the walk would crawl.

        Examples
        --------
        >>> from dppcoreset.dpp import KernelDPP
        >>> KernelDPP(2, [0, 0, 9], tau=1.0, quality=[0, 1, 1]).sample().tolist()
        [1, 2]
        """
        generator, m = np.random.default_rng(rng), self.m
        samples = np.empty((1 if size is None else integer("size", size), m), np.int64)
        with self._inputs.call():
            for sample in samples:
                rows = _core.sample_by_walk(
                    self._kernel, self._masses, m, _steps(m), new_key(generator)
                )
                if len(rows) < m:
                    raise ValueError(
                        f"m={m} exceeds the numerical rank: after {len(rows)} rows, next to "
                        "nothing of the kernel is left. Lower m or tau, or use FixedSizeDPP on "
                        "nystrom features."
                    )
                sample[:] = rows
        return samples[0] if size is None else samples
