"""The projection DPP."""

import math
from functools import cached_property
from typing import Literal, Self, overload

import numpy as np

from .._checks import MAX_FEATURES, one_of, within_limit
from .._input.arguments import Inputs, vector
from .._input.tables import as_table
from .._native import _core
from .._native.runtime import Call, new_key
from .._numerics.basis import Basis, orthonormalise
from .._numerics.graded import log_volume
from .._numerics.linalg import squared_norms
from .._types import Floats, Indices, Rows, Seed
from ._base import DPP, Batch, Nothing, Samples
from ._conditioning import Factor

_Algorithm = Literal["auto", "chain", "reject"]
_CHAIN = {"auto": None, "chain": True, "reject": False}
# A row that a draw would propose more often than this gets its exact norm in place of its bound.
_PROPOSALS_IF_REUSED, _PROPOSALS_IF_ONCE = 1 / 32, 2 / 3
_STORED_ENTRIES = 2**22  # For many draws, a basis is computed once if it fits in these 32 MB.
# What accept/reject takes on a stored basis, as measured in multiply-adds of the chain rule: for
# any draw, for each column in the bounds, and for each of m³.
_PER_DRAW, _PER_COLUMN, _PER_CUBE = 2e5, 3500, 12


class Bounds:
    """Numbers that, times some scale, are at least the squared row norms of a basis."""

    def __init__(self, masses: Floats) -> None:
        self.masses, self.source = masses, _core.Categorical(masses)


class Mixture:
    """Draws many samples, each from the projection DPP of some columns of U = features · vectors.

    Without features, `vectors` is U. The squared row norms of U bound those of any of its columns.
    """

    def __init__(self, features: _core.Features | None, vectors: Floats, norms: Bounds) -> None:
        if features is not None and features.rows * vectors.shape[1] <= _STORED_ENTRIES:
            vectors = _core.Transformed(features, vectors).matrix()
            features = None
        self._features, self._vectors, self._norms = features, np.asfortranarray(vectors), norms

    def batch(
        self,
        choice: _core.EigenvectorChoice | Floats,
        mean_size: float,
        count: int,
        key: int,
        chain: bool | None = None,
    ) -> Batch:
        if chain is None:
            (n, columns), m = self._vectors.shape, mean_size + 1
            rejecting = _PER_DRAW + _PER_COLUMN * columns + _PER_CUBE * m**3
            chain = self._features is None and n * m**2 < rejecting
        return _core.sample_mixture(
            self._features, self._vectors, choice, self._norms.source, 1.0, chain, count, key
        )


class Projection:
    """The DPP with kernel U Uᵀ, where U = features · transform is orthonormal."""

    def __init__(
        self,
        features: _core.Features,
        transform: Floats,
        bounds: Bounds | None = None,
        bound_scale: float = 1.0,
        reused: bool = True,
    ) -> None:
        self.features, self.transform = features, np.asfortranarray(transform)
        self.n, self.m = features.rows, int(transform.shape[1])
        self._given, self._given_scale = bounds, bound_scale
        # Accept/reject proposes each row about (its bound) · harmonic times.
        self._harmonic = math.log(self.m) + 1
        self._loosest = (_PROPOSALS_IF_REUSED if reused else _PROPOSALS_IF_ONCE) / self._harmonic

    @classmethod
    def onto(cls, basis: Basis, reused: bool = True) -> Self:
        bounds = Bounds(basis.bounds())
        return cls(basis.features, basis.transform, bounds, basis.bound_scale(), reused)

    @cached_property
    def basis(self) -> _core.Features:
        return _core.Transformed(self.features, self.transform)

    @cached_property
    def exact(self) -> Bounds:
        return Bounds(squared_norms(self.basis))

    @cached_property
    def mixture(self) -> Mixture:
        return Mixture(self.features, self.transform, self.exact)

    @cached_property
    def _tightened(self) -> tuple[Bounds, float]:
        """A proposal costs as much as an exact norm, so rows that would come up often get one."""
        bounds, scale = self._given, self._given_scale
        if bounds is None:
            return self.exact, 1.0
        if bounds.source.total * scale <= max(self._loosest * self.n, 2 * self.m):
            return bounds, scale
        loose = np.flatnonzero(bounds.masses > self._loosest / scale)
        if len(loose) > self.n / 2:
            return self.exact, 1.0
        masses = bounds.masses * scale
        masses[loose] = squared_norms(self.basis, loose)
        return Bounds(masses), 1.0

    def sample(self, rng: np.random.Generator, chain: bool | None = None) -> Indices:
        if chain is None:
            chain = self.n < self.m * self._harmonic / 2
        bounds, scale = (self.exact, 1.0) if chain else self._tightened
        return _core.sample_projection(
            self.features, self.transform, bounds.source, scale, chain, new_key(rng)
        )


class ProjectionDPP(DPP):
    """The DPP whose kernel projects onto the m columns of `basis`. Every sample has m rows.

    Parameters
    ----------
    basis : array_like of shape (n, m)
        A matrix of rank m, which need not be orthonormal. It is read in place, so it must not
        change while this object is in use.

    Raises
    ------
    ValueError
        If the columns depend on each other, or a value is not finite.

    Examples
    --------
    >>> from dppcoreset.dpp import ProjectionDPP
    >>> ProjectionDPP([[1], [2]]).inclusion_probabilities().round(2).tolist()
    [0.2, 0.8]
    """

    def __init__(self, basis: Rows) -> None:
        inputs = Inputs(basis, name="basis")
        with inputs.call():
            data = inputs.data()
            m = data.d
            within_limit("The number of columns", m, MAX_FEATURES, "TreeDPP has no such limit.")
            if m > data.n:
                raise ValueError(
                    f"basis has {m} columns but {data.n} rows, so it is not of full column rank. "
                    "Pass one row per item; it may need transposing."
                )
            found = orthonormalise(data.features(), np.empty(data.n), precision=data.precision)
        if found.rank < m:
            raise ValueError(
                f"basis has {m} columns but numerical rank {found.rank}. "
                "Remove the columns that depend on others."
            )
        self._law, self._factor = Projection.onto(found), Factor(data.features(), data.precision)
        self._n, self._size, self._arguments = data.n, m, {"basis": basis}

    @overload
    def sample(
        self, rng: Seed = None, algorithm: _Algorithm = "auto", *, size: None = None
    ) -> Indices: ...
    @overload
    def sample(self, rng: Seed = None, algorithm: _Algorithm = "auto", *, size: int) -> Samples: ...
    def sample(
        self, rng: Seed = None, algorithm: _Algorithm = "auto", *, size: int | None = None
    ) -> Samples:
        """Draws one sample, or many independent ones.

        Parameters
        ----------
        rng : int or numpy.random.Generator, optional
            The source of randomness.
        algorithm : {"auto", "chain", "reject"}
            The O(nm²) chain rule, or accept/reject in O(m³). Both have the same law, and
            `"auto"` chooses by size.
        size : int, optional
            The number of samples. They are drawn on all threads, whose number does not change them.

        Returns
        -------
        ndarray of int
            The sorted rows of the sample. With `size`, an array of shape (size, m).

        Raises
        ------
        ValueError
            If `algorithm` is unknown, `size` is negative, or the samples would hold more than
            2³⁰ rows.

        Examples
        --------
        >>> from dppcoreset.dpp import ProjectionDPP
        >>> ProjectionDPP([[1, 0], [0, 0], [1, 1]]).sample(0, "chain").tolist()
        [0, 2]
        """
        chain = one_of("algorithm", algorithm, _CHAIN)
        with Call():
            generator = np.random.default_rng(rng)
            if size is None:
                return self._sample(generator, chain)
            return self._split(self._batch(self._count(size), new_key(generator), chain))

    def _sample(self, rng: np.random.Generator, chain: bool | None = None) -> Indices:
        return self._law.sample(rng, chain)

    def _batch(self, count: int, key: int, chain: bool | None = None) -> Batch:
        return self._law.mixture.batch(np.ones(self._law.m), self._law.m, count, key, chain)

    def _kernel_factor(self, rows: Indices) -> Floats:
        return _core.Subset(self._law.basis, rows).matrix()

    def _given(self, include: Indices, exclude: Indices) -> DPP | None:
        # The law ignores the sizes of the columns, which could overflow a reflection.
        features = self._factor.features
        scale = _core.reciprocal(np.abs(features.column_moments(None)[:2]).max(axis=0))
        factor = self._factor._replace(features=_core.Scaled(features, scale))
        if (rest := factor.given(include, exclude, self._law.m)) is None:
            return None
        return ProjectionDPP(rest) if rest.size else Nothing(self._n)

    def _marginals(self) -> Floats:
        return self._law.exact.masses.copy()

    def _log_prob(self, rows: Indices) -> float:
        features, _, log_factor = self._balanced
        return 2 * log_volume(_core.Subset(features, rows).matrix()) + log_factor

    @cached_property
    def _balanced(self) -> tuple[_core.Features, Floats, float]:
        """The features with columns of like size, which are then nearly as good as U and cheaper
        to read; the matrix that makes U of them; and the log of its squared determinant."""
        sizes = np.abs(self._law.transform).max(axis=1)
        rest = self._law.transform / sizes[:, None]
        return _core.Scaled(self._law.features, sizes), rest, 2 * float(np.linalg.slogdet(rest)[1])

    def variance(self, values: Rows) -> float:
        """The exact variance of Σ values_i / π_i over a sample, which estimates Σ values.

        Parameters
        ----------
        values : array_like of shape (n,)
            One number per row.

        Returns
        -------
        float
            The variance.

        Raises
        ------
        ValueError
            If `values` does not hold one finite number per row.

        Examples
        --------
        >>> from dppcoreset.dpp import ProjectionDPP
        >>> round(ProjectionDPP([[1], [1]]).variance([1, 3]), 6)
        4.0
        """
        values = vector(as_table(values, "values"), "values", self._law.n)
        with Call():
            marginals = self._law.exact.masses
            ratios = np.divide(values, marginals, out=np.zeros(len(values)), where=marginals > 0)
            # Σ π z² − |Uᵀ diag(z) U|² ignores a shift of z. Weights must be positive for the Gram
            # matrix, so the two signs are summed apart.
            ratios -= marginals @ ratios / self._law.m
            features, rest, _ = self._balanced
            gram = np.zeros_like(rest)
            for sign in (1, -1):
                if (rows := np.flatnonzero(sign * ratios > 0)).size:
                    chosen = _core.Subset(features, rows)
                    gram += sign * _core.Weighted(chosen, sign * ratios[rows]).gram(False, None)
        gram = rest.T @ gram @ rest
        return max(float(marginals @ ratios**2 - np.vdot(gram, gram)), 0.0)
