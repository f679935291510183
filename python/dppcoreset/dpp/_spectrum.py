"""The eigendecomposition of an L-ensemble's kernel, from the kernel or from its features."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .. import _core
from .._checks import MAX_FEATURES, MAX_KERNEL, within_limit
from .._linalg import EPSILON, WELL_CONDITIONED, eigh, orthonormalise, product_norms, squared_norms
from .._runtime import new_key
from .._types import Floats, Indices
from ._projection import Bounds, Projection

# Eigenvalues under this share of the largest are within a Gram matrix's rounding error.
_UNRESOLVED = 128 * EPSILON


@dataclass
class Spectrum:
    """L = U diag(values) Uᵀ, largest value first, with U = features · vectors.

    Without features, `vectors` is U. Directions lost to rounding are left out, so they reach
    neither the sampler nor its marginals.
    """

    values: Floats
    vectors: Floats
    features: _core.Features | None = None
    bounds: Bounds | None = None  # the squared row norms of `features`
    bound_scales: Floats | None = None  # the largest among the chosen turns those into bounds
    factored: bool = False  # L is the product of `features` with their transpose

    @property
    def n(self) -> int:
        return len(self.vectors) if self.features is None else self.features.rows

    def eigenvectors(self) -> _core.Features:
        if self.features is None:
            return _core.Stored((self.vectors,))
        return _core.Transformed(self.features, self.vectors)

    @cached_property
    def factor(self) -> _core.Features:
        """Ψ with L = Ψ Ψᵀ."""
        if self.features is not None and self.factored:
            return self.features
        return _core.Scaled(self.eigenvectors(), np.sqrt(self.values))

    def marginals(self, chances: Floats, rows: Indices | None = None) -> Floats:
        """π_i = Σ_j P(j chosen) u_ij²."""
        if rows is None and self.features is not None:
            return product_norms(self.features, self.vectors * np.sqrt(chances))
        return squared_norms(self.eigenvectors(), rows, chances)

    def projection(self, chosen: Indices) -> Projection:
        vectors = self.vectors[:, chosen]
        if self.features is None or self.bound_scales is None:
            return Projection(_core.Stored((vectors,)), np.eye(len(chosen)))
        scale = self.bound_scales[chosen].max()
        return Projection(self.features, vectors, self.bounds, scale, reused=False)


def kernel_spectrum(kernel: Floats, tolerance: float = 0.0) -> Spectrum:
    """`tolerance` is the relative error of the kernel's entries."""
    if (factor := _low_rank_factor(kernel)) is not None:
        return feature_spectrum(_core.Stored((factor,)), None)
    values, vectors = eigh(kernel)
    largest = max(values[-1], -values[0])
    if values[0] < -max(tolerance * np.linalg.norm(values), 1e-10 * largest):
        raise ValueError(
            "kernel must be positive semi-definite, but has an eigenvalue of "
            f"{values[0] / largest:.3g} times the largest in size."
        )
    # A negative eigenvalue shows how far rounding has moved the others.
    return Spectrum(*_resolved(values, vectors, -2 * values[0]))


def _low_rank_factor(kernel: Floats) -> Floats | None:
    """Ψ with Ψ Ψᵀ = kernel to rounding, if pivoted Cholesky finds one with few columns.

    Smooth kernels have one, and it spares the O(n³) eigendecomposition.
    """
    residual = kernel.diagonal().copy()
    negligible = _UNRESOLVED * residual.max()
    rows = np.empty((len(kernel) // 4, len(kernel)))
    for rank, row in enumerate(rows):
        pivot = residual.argmax()
        if residual[pivot] <= negligible:
            factor = rows[:rank].T.copy()
            error = np.abs(kernel - factor @ factor.T).max()
            return factor if rank and error <= 4 * negligible else None
        row[:] = (kernel[pivot] - rows[:rank, pivot] @ rows[:rank]) / np.sqrt(residual[pivot])
        residual -= row**2
    return None


def _resolved(values: Floats, vectors: Floats, noise: float = 0.0) -> tuple[Floats, Floats]:
    kept = np.flatnonzero(values > max(_UNRESOLVED * values[-1], noise, 0.0))[::-1]
    return values[kept], vectors[:, kept]


def feature_spectrum(
    features: _core.Features, m: int | None, whole: bool = False, even: float = 0.0
) -> Spectrum:
    """Accurate for the directions that an m-DPP draws, or if m is None, an L-ensemble.

    `even` is the eigenvalue that it draws half the time. Smaller ones are less exact, but as much
    rarer. Left at 0, all are made accurate.
    """
    if features.cols > features.rows:
        within_limit("The number of rows", features.rows, MAX_KERNEL, "Use fewer features.")
        matrix = features.matrix()
        return kernel_spectrum(matrix @ matrix.T)
    within_limit("The number of features", features.cols, MAX_FEATURES, "Use fewer features.")

    norms = np.empty(features.rows)
    values, vectors = _resolved(*eigh(features.gram(whole, norms)))
    vectors = vectors / np.sqrt(values)
    needed = len(values) if m is None else m
    if (
        not 0 < needed <= len(values)
        or max(values[needed - 1], even) > WELL_CONDITIONED * values[0]
    ):
        kept_all = len(values) == features.cols
        return Spectrum(values, vectors, features, Bounds(norms), (1 + 1e-6) / values, kept_all)

    # The small eigenvalues matter and are inexact: measure the whitened features again.
    basis = orthonormalise(_core.Transformed(features, vectors), norms)
    rotation, roots, _ = np.linalg.svd(basis.coordinates * np.sqrt(values), full_matrices=False)
    bounds, scales = Bounds(basis.norms), np.full(len(roots), basis.bound_scale())
    return Spectrum(roots**2, basis.transform @ rotation, basis.features, bounds, scales)


class FixedSize:
    """P(S) ∝ det L_S over |S| = m: choose m eigenvectors, then sample their projection DPP."""

    def __init__(self, spectrum: Spectrum, m: int) -> None:
        self.spectrum = spectrum
        self.choice = _core.EigenvectorChoice(spectrum.values, m)
        self._chances = self.choice.probabilities()

    def sample(self, rng: np.random.Generator) -> Indices:
        return self.spectrum.projection(self.choice.sample(new_key(rng))).sample(rng)

    def marginals(self, rows: Indices | None = None) -> Floats:
        return self.spectrum.marginals(self._chances, rows)
