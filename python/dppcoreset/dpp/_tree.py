"""The tree DPP: a projection DPP with any prescribed marginals."""

from typing import Any

import numpy as np

from .._checks import MAX_ENTRIES, MAX_FEATURES, within_limit
from .._input.arguments import Inputs, non_negative, vector
from .._input.scaling import robust_scaling
from .._input.tables import as_table
from .._native import _core
from .._native.runtime import Call, new_key
from .._types import Floats, Indices, Points, Rows
from ._base import DPP, Batch
from ._projection import ProjectionDPP

_LARGEST = 1 + 1e-12  # A probability of 1 may have been rounded up to this.
_SINGLE_ROUNDING = 3e-7  # float32 may move the sum by this share. More is the caller's mistake.
_DOUBLE_ROUNDING = 1e-13  # A sum that is off by a smaller share needs no correction.


def _geometry(points: Rows | None, n: int) -> Points:
    if points is None:
        return np.empty((0, 0), np.float32)
    inputs = Inputs(points, name="points")
    if inputs.table.n != n:
        raise ValueError(f"points has {inputs.table.n} rows, but there are {n} probabilities.")
    with inputs.call():
        data = inputs.data()
        return data.features(robust_scaling(data)).points()


class TreeDPP(DPP):
    """A projection DPP whose marginals are `probabilities`, with O(m log n) draws.

    Its duels are the pivotal method of Deville and Tillé (Biometrika, 1998). Loonis and Mary
    ("Determinantal sampling designs", arXiv:1510.06618) construct DPPs of fixed size with given
    inclusion probabilities.

    Parameters
    ----------
    probabilities : array_like of shape (n,)
        They lie in [0, 1] and sum to a whole number m, the size of every sample. A sum that
        is off by the rounding of single precision is corrected in proportion.
    points : array_like of shape (n, d), optional
        Rows whose points are close are rarely drawn together. Without points, rows that are
        close in order are.

    Raises
    ------
    ValueError
        If the probabilities are not as described, or `points` has another length.

    Examples
    --------
    >>> from dppcoreset.dpp import TreeDPP
    >>> len(TreeDPP([0.5] * 6).sample(rng=0))
    3
    """

    def __init__(self, probabilities: Rows, points: Rows | None = None) -> None:
        given = non_negative(as_table(probabilities, "probabilities"), "probabilities")
        if given.size == 0:
            raise ValueError("probabilities is empty: it has no rows.")
        if given.max() > _LARGEST:
            raise ValueError(
                f"probabilities must be at most 1, but is {given.max()} in row {given.argmax()}. "
                "Cap them at 1 and rescale the rest."
            )
        total = float(given.sum())
        m = round(total)
        if m < 1 or abs(total - m) > _SINGLE_ROUNDING * total or np.count_nonzero(given) < m:
            raise ValueError(
                f"probabilities must sum to a positive whole number, the sample size, not {total}."
            )
        marginals = np.minimum(given, 1)
        if abs(total - m) > _DOUBLE_ROUNDING * total:
            free = marginals < 1
            left = m - int(np.count_nonzero(~free))
            ends, totals = np.array([np.count_nonzero(free)]), np.array([float(left)])
            scale = _core.marginal_scales(given[free], ends, totals)
            marginals[free] = np.minimum(scale * given[free], 1)

        with Call():
            self.__setstate__({"marginals": marginals, "points": _geometry(points, len(given))})

    def __setstate__(self, arguments: dict[str, Any]) -> None:
        """Grows the tree. Correcting and scaling the arguments again could give another tree."""
        self._probabilities: Floats = arguments["marginals"]
        self._n, self._arguments = len(self._probabilities), arguments
        self._size = round(self._probabilities.sum())
        self._tree = _core.DuelTree(arguments["points"], self._probabilities, np.array([self._n]))

    def _sample(self, rng: np.random.Generator) -> Indices:
        return np.sort(self._tree.sample(new_key(rng))[0])

    def _batch(self, count: int, key: int) -> Batch:
        return _core.sample_trees(self._tree, count, key)

    def _inclusion(self, rows: Indices) -> float:
        return self._tree.inclusion_probability(rows)

    def _kernel_factor(self, rows: Indices) -> Floats:
        return self.basis()[rows]

    def _given(self, include: Indices, exclude: Indices) -> DPP | None:
        remedy = "A tree is conditioned through its dense basis."
        within_limit("The size of a sample", round(self._mean_size), MAX_FEATURES, remedy)
        return ProjectionDPP(self.basis())._given(include, exclude)

    def _marginals(self) -> Floats:
        return self._probabilities.copy()

    def _log_prob(self, rows: Indices) -> float:
        return self._tree.log_probability(rows)

    def basis(self) -> Floats:
        """The n × m matrix U with orthonormal columns for which P(S) = det (U Uᵀ)_S.

        Returns
        -------
        ndarray of shape (n, m)
            U.

        Raises
        ------
        ValueError
            If U would have more than 2³⁰ entries.

        Examples
        --------
        >>> from dppcoreset.dpp import TreeDPP
        >>> (TreeDPP([0.25, 0.75]).basis() ** 2).round(2).tolist()
        [[0.25], [0.75]]
        """
        entries = self._n * round(self._probabilities.sum())
        within_limit("The size of the basis", entries, MAX_ENTRIES, "Sampling does not need it.")
        with Call():
            return self._tree.basis()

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
        >>> from dppcoreset.dpp import TreeDPP
        >>> round(TreeDPP([0.5, 0.5]).variance([1, 3]), 6)
        4.0
        """
        return self._tree.variance(vector(as_table(values, "values"), "values", self._n))
