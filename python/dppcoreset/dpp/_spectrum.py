"""The eigendecomposition of an L-ensemble's kernel, from the kernel or from its features."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._checks import MAX_FEATURES, MAX_KERNEL, within_limit
from .._native import _core
from .._native.runtime import new_key
from .._numerics.basis import NOISE_FACTOR, WELL_CONDITIONED, orthonormalise
from .._numerics.graded import are_graded, log_volume
from .._numerics.linalg import EPSILON, eigh, same_lengths, squared_norms
from .._types import NO_INDICES, Floats, Indices
from ._conditioning import Factor
from ._projection import Bounds, Mixture, Projection

UNRESOLVED = 128 * EPSILON  # An eigenvalue under this share of the largest is rounding error.
LEAST_VALUE = 1e-300  # Eigenvalues under this would lose digits to underflow.
_LEAST_TOLERANCE = 1e-10  # A computed kernel may be off by this share, and must not be refused.
_BOUND_MARGIN = 1 + 1e-6  # This keeps a rounded eigenvalue from putting a bound below a norm.
_SINGLE_EPSILON = float(np.finfo(np.float32).eps)
# Reading a row costs about this many columns of a product, and a proposal this many rows.
_ROW_COST, _PROPOSAL_COST = 16, 1.5


class Need(NamedTuple):
    """Which eigenvalues must be accurate: the `leading` largest, and all those down to `floor`.

    Smaller ones are less exact, but rarely chosen. `precision` is that of the input's entries.
    """

    leading: int = 0
    floor: float = np.inf
    precision: float = EPSILON

    @property
    def tolerance(self) -> float:
        """The share by which rounding may keep a kernel from being symmetric and semi-definite."""
        return max(NOISE_FACTOR * self.precision, _LEAST_TOLERANCE)

    def is_met_by(self, values: Floats) -> bool:
        """For descending eigenvalues, whose error is a share of the largest."""
        if len(values) < max(self.leading, 1):
            return self.leading == 0
        least = min(values[self.leading - 1] if self.leading else np.inf, self.floor)
        return bool(least > WELL_CONDITIONED * values[0])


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
    bound_scales: Floats | None = None  # per eigenvector, what turns those norms into bounds
    given: _core.Features | None = None  # Ψ with L = Ψ Ψᵀ, if that is what it was found from
    precision: float = EPSILON  # of the input's entries
    of_kernel: bool = False  # whether that input was a dense kernel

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
        return self.given or _core.Scaled(self.eigenvectors(), np.sqrt(self.values))

    @cached_property
    def mixture(self) -> Mixture:
        return Mixture(self.features, self.vectors, Bounds(squared_norms(self.eigenvectors())))

    def factor_given(self, include: Indices, exclude: Indices, m: int = 0) -> Floats | None:
        return Factor(self.factor, self.precision, self.of_kernel).given(include, exclude, m)

    def log_minor(self, rows: Indices) -> float:
        """log det L_S."""
        return 2 * log_volume(_core.Subset(self.factor, rows).matrix())

    def marginals(self, chances: Floats, rows: Indices | None = None) -> Floats:
        """π_i = Σ_j P(j chosen) u_ij²."""
        if rows is None and self.features is not None:
            return squared_norms(same_lengths(self.features, self.vectors * np.sqrt(chances)))
        return squared_norms(self.eigenvectors(), rows, chances)

    def projection(self, chosen: Indices) -> Projection:
        vectors = self.vectors[:, chosen]
        if self.features is None or self.bounds is None or self.bound_scales is None:
            return Projection(_core.Stored((vectors,)), np.eye(len(chosen)))
        # The bound is as loose as the least eigenvalue makes it. So a pass takes the least few
        # exactly, as many as make that pass and the proposals cheapest together.
        order, m = np.argsort(-self.bound_scales[chosen], kind="stable"), len(chosen)
        scales, exact = np.append(self.bound_scales[chosen][order], 0), np.arange(m + 1)
        proposals = (np.log(m) + 1) * (exact + self.bounds.source.total * scales)
        passes = self.n * (_ROW_COST + exact) * (exact > 0)
        # The basis narrows as rows are drawn, so a proposal meets about a third of its columns.
        count = np.argmin(passes + _PROPOSAL_COST * (_ROW_COST + m / 3) * proposals)
        if count == 0:
            return Projection(self.features, vectors, self.bounds, scales[0], reused=False)
        least = vectors[:, order[:count]]
        masses = squared_norms(_core.RoughlyTransformed(self.features, least))
        # Single precision is off by δ ≤ p ε |ψ| |least|, and (a + δ)² ≤ 1.01 a² + 101 δ².
        slack = 101 * (len(least) * _SINGLE_EPSILON) ** 2 * np.vdot(least, least)
        masses = 1.01 * masses + (scales[count] + slack) * self.bounds.masses
        return Projection(self.features, vectors, Bounds(masses), reused=False)


def kernel_spectrum(kernel: Floats, need: Need) -> Spectrum:
    """The spectrum of a dense kernel. Overwrites `kernel`, whose entries are at most about 1."""
    qualities = np.sqrt(np.abs(kernel.diagonal()))
    if not are_graded(qualities**2):
        return _even_spectrum(kernel, need)
    # L = diag(q) · S · diag(q). S has a unit diagonal, so no row of it can erase another.
    divisors = np.where(qualities > 0, qualities, 1)
    kernel /= divisors
    kernel /= divisors[:, None]
    similarity = _even_spectrum(kernel, Need(precision=need.precision))
    factor = similarity.factor.matrix() * qualities[:, None]
    return accurate_spectrum(_core.Stored((factor,)), need._replace(precision=EPSILON))


def _even_spectrum(kernel: Floats, need: Need) -> Spectrum:
    if (factor := _low_rank_factor(kernel)) is not None:
        return accurate_spectrum(_core.Stored((factor,)), need._replace(precision=EPSILON))
    values, vectors = eigh(kernel)
    vectors[~kernel.any(axis=1)] = 0  # Rounding must not give a row of zeros a chance.
    largest, rounding = max(values[-1], -values[0]), need.precision * np.linalg.norm(values)
    if values[0] < -need.tolerance * np.linalg.norm(values):
        raise ValueError(
            "kernel must be positive semi-definite, but has an eigenvalue of "
            f"{values[0] / largest:.3g} times the largest in size."
        )
    # A negative eigenvalue shows how far rounding has moved the others.
    noise = max(-2 * values[0], 2 * rounding / np.sqrt(len(values)))
    return Spectrum(*_resolved(values, vectors, noise))


def _low_rank_factor(kernel: Floats) -> Floats | None:
    """Ψ with Ψ Ψᵀ = kernel to rounding, if pivoted Cholesky finds one with few columns.

    Smooth kernels have one, and it spares the O(n³) eigendecomposition.
    """
    negligible, most = UNRESOLVED * kernel.diagonal().max(), len(kernel) // 4
    pivots, rows = _core.take_pivots(kernel, NO_INDICES, np.array([negligible]), most)
    if not 0 < len(pivots) < most or np.abs(kernel - rows.T @ rows).max() > 4 * negligible:
        return None
    return rows.T.copy()


def _resolved(values: Floats, vectors: Floats, noise: float = 0.0) -> tuple[Floats, Floats]:
    kept = np.flatnonzero(values > max(UNRESOLVED * values[-1], noise, 0.0))[::-1]
    return values[kept], vectors[:, kept]


def _gram_spectrum(features: _core.Features) -> Spectrum:
    """From the smaller of the two Gram matrices, which resolves half the digits."""
    if features.cols > features.rows:
        within_limit("The number of rows", features.rows, MAX_KERNEL, "Use fewer features.")
        matrix = features.matrix()
        return replace(_even_spectrum(matrix @ matrix.T, Need()), given=features)
    within_limit("The number of features", features.cols, MAX_FEATURES, "Use fewer features.")
    norms = np.empty(features.rows)
    return _spectrum_of(features, features.gram(False, norms), norms)


def _spectrum_of(features: _core.Features, gram: Floats, norms: Floats) -> Spectrum:
    values, vectors = _resolved(*eigh(gram))
    scales = _BOUND_MARGIN / values
    return Spectrum(values, vectors / np.sqrt(values), features, Bounds(norms), scales, features)


def accurate_spectrum(
    features: _core.Features, need: Need, rough: Spectrum | None = None
) -> Spectrum:
    """Pass the `rough` spectrum from the Gram matrix if it has been found."""
    rough = rough or _gram_spectrum(features)
    complete = len(rough.values) == min(features.rows, features.cols)
    all_accurate = complete and Need(len(rough.values)).is_met_by(rough.values)
    if all_accurate or need.is_met_by(rough.values):
        return rough
    basis = orthonormalise(features, np.empty(features.rows), precision=need.precision)
    if basis.rank == 0:
        return rough
    vectors, roots, _ = basis.principal()
    kept = roots**2 > LEAST_VALUE
    bounds, scales = Bounds(basis.bounds()), np.full(np.count_nonzero(kept), basis.bound_scale())
    return Spectrum(roots[kept] ** 2, vectors[:, kept], basis.features, bounds, scales, features)


def feature_spectrum(
    features: _core.Features, m: int, summed: tuple[Floats, Floats] | None = None
) -> Spectrum:
    """For an m-DPP on features that can be made again if their Gram matrix has too low a rank.

    `summed` is that matrix and the rows' squared norms, if they have been found.
    """
    rough = _spectrum_of(features, *summed) if summed else _gram_spectrum(features)
    return accurate_spectrum(features, Need(m), rough) if len(rough.values) >= m else rough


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
