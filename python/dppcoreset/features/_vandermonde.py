"""An orthonormal basis of the first m independent monomials, on rows that are never stored.

V holds the monomials 1, x, y, x², xy, ... of each row, times the root of its weight. The basis is
the Q of V = Q R, found in two steps:

    V[pilot] = Q₀ R₀        a QR of a few rows, which skips the monomials that depend on others
    V R₀⁻¹ = Q R₁           on all rows, where V R₀⁻¹ is already nearly orthonormal

R₀ is far too ill-conditioned to store. Arnoldi's process gives a recurrence for V R₀⁻¹ instead.
"""

import numpy as np

from .._checks import MAX_POLYNOMIAL, within_limit
from .._input.pilots import draw_pilot
from .._input.rows import Data, Scaling
from .._input.scaling import robust_scaling
from .._native import _core
from .._numerics.basis import WELL_CONDITIONED, Basis, orthonormalise
from .._numerics.linalg import EPSILON, largest_rows, squared_norms
from .._types import Floats, Indices
from ._cubature import gram_by_cubature

_UNSTEADY = 1e-7  # Rows that rounding moves by more would leave the marginals under eight digits.
# The basis has squared length m on the pilot. Rows that add this much make it ill-conditioned.
_MISSED = 0.1 / WELL_CONDITIONED
_ROUNDS = 16  # The pilot grows at most this often.
_SCOUTS = 2**14  # About this many rows are tried before all of them are.
_LARGEST_RADIUS = 1e50  # Rows are ranked by squares, which a larger factor could overflow.


class _Pilot:
    """Evenly spread rows and the extreme ones, where high degrees live; and their QR."""

    def __init__(self, data: Data, x: _core.Features, m: int) -> None:
        self._data, self._x, self._m, self._growth = data, x, m, 2 * m + 256
        self._bulk = draw_pilot(data, 2 * self._growth, np.random.default_rng(0))
        self._extremes, self._precise, self._rounds = self._bulk.rows[:0], False, 0
        if len(self._bulk.rows) < data.n:
            _, deviation, extent = data.moments
            radii = np.minimum(extent / np.where(deviation > 0, deviation, 1), _LARGEST_RADIUS)
            self._extremes = largest_rows(squared_norms(x, None, radii**2), self._growth)
        self._factorise()

    def features(self, vanishing: bool = False) -> _core.Features:
        return self._data.weighted(_core.Polynomial(self._x, self.qr, vanishing))

    def grow(self, misfits: Floats, rows: Indices | None = None) -> None:
        """Takes in the worst of these rows, or of all."""
        worst = largest_rows(misfits, self._growth)
        self._extremes = np.union1d(self._extremes, worst if rows is None else rows[worst])
        self._rounds += 1
        self._factorise()

    def scout(self) -> None:
        """Takes in the rows that stand far out, as far as a few trials find them.

        They lie where other rows are scarce. A pass over all rows finds any that are left.
        """
        n = self._data.n
        scouts = np.arange(0, n, max(n // _SCOUTS, 16))
        if self.can_grow and not squared_norms(self.features(), scouts).max() < 1:
            rows = self._x.lonely_rows(n // 16 + self._growth)
            self.take_in_missed(squared_norms(self.features(), rows), rows)

    def take_in_missed(self, norms: Floats, rows: Indices | None = None) -> bool:
        """Grows until none of these rows, or of all, stands far out. Returns whether any did."""
        if norms.sum() < _MISSED or not self.can_grow:
            return False
        # A larger pilot only shortens a row, so the short ones need not be tried again.
        long = np.flatnonzero(~(norms < _MISSED / self._data.n))
        norms, rows = norms[long], long if rows is None else rows[long]
        while not norms.sum() < _MISSED and self.can_grow:
            self.grow(norms, rows)
            norms = squared_norms(self.features(), rows)
        return True

    def _factorise(self) -> None:
        bulk = self._bulk
        rows = np.union1d(bulk.rows, self._extremes)
        weights = self._data.weights_of(rows)
        ordinary = ~np.isin(bulk.rows, self._extremes)
        weights[np.searchsorted(rows, bulk.rows[ordinary])] = bulk.weights[ordinary]
        self.can_grow = self._rounds < _ROUNDS and len(rows) < self._data.n

        points = _core.Subset(self._x, rows).matrix()
        as_bytes = points.view(f"V{points[0].nbytes}").ravel()
        _, firsts, copies = np.unique(as_bytes, return_index=True, return_inverse=True)
        self.points, self.weights = points[firsts], np.asarray(np.bincount(copies, weights), float)
        self.qr = _core.VandermondeQR(self.points, self.weights, self._m, self._precise)
        if not self._precise and not self._is_steady():
            self._precise = True
            self.qr = _core.VandermondeQR(self.points, self.weights, self._m, True)

    def _is_steady(self) -> bool:
        """Whether other rounding errors give nearly the same values. They do not on clusters that
        are hundreds of widths apart."""
        values, nudged = (
            _core.Polynomial(_core.Stored((points,)), self.qr, False).matrix()
            for points in (self.points, self.points * (1 + 4 * EPSILON))
        )
        norms = np.einsum("ij,ij->i", values, values)
        with np.errstate(all="ignore"):
            nudged -= values
            moved = np.fmin(np.sqrt(np.einsum("ij,ij->i", nudged, nudged) / norms), 1)
        # A row with a marginal of 1 has a direction to itself, so its errors stay in the span.
        return bool(np.max(moved * (1 - self.weights * norms)) < _UNSTEADY)


def polynomial_basis(data: Data, m: int) -> Basis:
    """A QR factorisation of a pilot chooses the monomials and preconditions them.

    The pilot is no approximation: what it skips is checked on all rows, and so is the final basis.
    """
    within_limit("m for polynomial features", m, MAX_POLYNOMIAL, "Use method='tree'.")
    x = data.features(Scaling(robust_scaling(data).shift, _core.reciprocal(data.moments.extent)))
    pilot, norms, checked = _Pilot(data, x, m), np.empty(data.n), None
    pilot.scout()
    while True:
        qr, features = pilot.qr, pilot.features()  # V R₀⁻¹
        if pilot.can_grow and qr.n_skipped and (qr.n_kept, qr.n_skipped) != checked:
            # A monomial that is dependent on the pilot may not be elsewhere.
            checked = qr.n_kept, qr.n_skipped
            pilot.grow(squared_norms(pilot.features(vanishing=True)))
            continue
        if (rank := qr.n_kept) < m:
            break
        gram = gram_by_cubature(qr, x, data.weights, (pilot.points, pilot.weights), norms)
        if gram is None:
            gram = features.gram(False, norms)
        if not pilot.take_in_missed(norms):
            basis = orthonormalise(features, norms=norms, gram=gram)  # V R₀⁻¹ = Q R₁
            if (rank := basis.rank) == m:
                return basis
            break
    raise ValueError(
        f"m={m} exceeds the numerical rank ({rank}) of the polynomial features: X has too few "
        "distinct rows, or too extreme ones. Lower m, or use method='tree'."
    )
