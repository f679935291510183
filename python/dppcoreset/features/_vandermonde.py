"""An orthonormal basis of the first m independent monomials, on rows that are never stored.

V holds the monomials 1, x, y, x², xy, ... of each row, times the root of its weight. The basis is
the Q of V = Q R, found in two steps:

    V[pilot] = Q₀ R₀        a QR of a few rows, which skips the monomials that depend on others
    V R₀⁻¹ = Q R₁           on all rows, where V R₀⁻¹ is already nearly orthonormal
"""

import numpy as np

from .._checks import MAX_POLYNOMIAL, within_limit
from .._input.pilots import draw_pilot
from .._input.rows import Data, Scaling
from .._input.scaling import robust_scaling
from .._native import _core
from .._numerics.basis import WELL_CONDITIONED, Basis, orthonormalise
from .._numerics.linalg import largest_rows, squared_norms, triangular_factor
from .._types import Floats, Indices
from ._cubature import cubature_pays, gram_by_cubature

_AMPLIFICATION = 1e9  # Beyond this, double precision leaves the marginals under eight digits.
_RANKS = 1e14  # Up to this, it still tells which rows stand out.
_UNSEEN = 1e10  # The basis has squared length m on the pilot. This much shows a missed row.
_SUSPECT = 10  # So does this many times m, if the Gram matrix is also ill-conditioned.
_ROUNDS = 12  # The pilot grows at most this often, at one pass over the rows each time.
_LARGEST_RADIUS = 1e50  # Rows are ranked by squares, which a larger factor could overflow.
_WHITENING_GAIN = 100  # Whitening costs a product for each row, so it must save two digits.
_COLLINEAR = 1e-7  # A whitened coordinate under this share of its column is mostly rounding.


def polynomial_basis(data: Data, m: int) -> Basis:
    """A QR factorisation of a pilot chooses the monomials and preconditions them.

    The pilot holds evenly spread rows and the extreme ones, where high degrees live. It is no
    approximation: what it skips is checked on all rows, and so is the final basis.
    """
    within_limit("m for polynomial features", m, MAX_POLYNOMIAL, "Use method='tree'.")
    centre = robust_scaling(data).shift
    x = data.features(Scaling(centre, _core.reciprocal(data.moments.extent)))
    size = 4 * m + 512
    bulk = draw_pilot(data, size, np.random.default_rng(0))
    extremes = bulk.rows[:0]
    if data.n > size:
        _, deviation, extent = data.moments
        radii = np.minimum(extent / np.where(deviation > 0, deviation, 1), _LARGEST_RADIUS)
        extremes = largest_rows(squared_norms(x, None, radii**2), size)

    previous = None
    for rounds_left in reversed(range(_ROUNDS)):
        rows = np.union1d(bulk.rows, extremes)
        weights = data.weights_of(rows)
        ordinary = ~np.isin(bulk.rows, extremes)
        weights[np.searchsorted(rows, bulk.rows[ordinary])] = bulk.weights[ordinary]
        coordinates, qr = _factorise(x, rows, weights, m)  # V[pilot] = Q₀ R₀
        can_grow = rounds_left and len(rows) < data.n
        if can_grow and rounds_left == _ROUNDS - 1 and _AMPLIFICATION < qr.amplification < _RANKS:
            # Missed rows may be the cause. Finding them needs few digits, and so no costly pass.
            rough = data.weighted(_core.Polynomial(coordinates, qr, vanishing=False))
            extremes = np.union1d(extremes, largest_rows(squared_norms(rough), size))
            continue
        qr = _with_enough_digits(coordinates, qr, rows, weights, m)
        rank = qr.n_kept

        if can_grow and rank < qr.n_tried and (rank, qr.n_tried) != previous:
            # A monomial that is dependent on the pilot may not be elsewhere.
            previous = rank, qr.n_tried
            misfit = squared_norms(data.weighted(_core.Polynomial(coordinates, qr, vanishing=True)))
        elif rank == m:
            features = data.weighted(_core.Polynomial(coordinates, qr, vanishing=False))  # V R₀⁻¹
            misfit = np.empty(data.n)
            gram = None
            if cubature_pays(qr, coordinates, len(rows)):
                points = _core.Subset(coordinates, rows).matrix()
                axes = _whitening(points, weights)
                gram = gram_by_cubature(
                    qr, coordinates, data.weights, (points, weights), axes, misfit
                )
            if gram is None:
                gram = features.gram(False, misfit)
            if not can_grow or not _shows_missed_rows(gram):
                basis = orthonormalise(features, norms=misfit, gram=gram)  # V R₀⁻¹ = Q R₁
                if (rank := basis.rank) == m:
                    return basis
                break
        else:
            break
        extremes = np.union1d(extremes, largest_rows(misfit, size))
    raise ValueError(
        f"m={m} exceeds the numerical rank ({rank}) of the polynomial features: X has too few "
        "distinct rows, or too extreme ones. Lower m, or use method='tree'."
    )


def _shows_missed_rows(gram: Floats) -> bool:
    """Whether to grow the pilot, which costs far less than mending an ill-conditioned basis."""
    if not gram.trace() < _UNSEEN:
        return True
    return bool(gram.trace() > _SUSPECT * len(gram)) and not _core.cholesky(gram, WELL_CONDITIONED)


def _factorise(
    x: _core.Features, rows: Indices, weights: Floats, m: int
) -> tuple[_core.Features, _core.VandermondeQR]:
    """The pilot's QR, of x as it is or, if that keeps more digits, of whitened coordinates."""

    def attempt(coordinates: _core.Features) -> _core.VandermondeQR:
        return _core.VandermondeQR(_core.Subset(coordinates, rows).matrix(), weights, m, False)

    qr = attempt(x)
    if qr.amplification > _AMPLIFICATION and 1 < x.cols < m / 2:
        whitened = _core.Transformed(x, _whitening(_core.Subset(x, rows).matrix(), weights))
        if (other := attempt(whitened)).amplification < qr.amplification / _WHITENING_GAIN:
            x, qr = whitened, other
    return x, qr


def _with_enough_digits(
    x: _core.Features, qr: _core.VandermondeQR, rows: Indices, weights: Floats, m: int
) -> _core.VandermondeQR:
    """In double-double, unless that runs out of digits too and keeps fewer monomials."""
    if qr.amplification <= _AMPLIFICATION:
        return qr
    precise = _core.VandermondeQR(_core.Subset(x, rows).matrix(), weights, m, True)
    return precise if precise.n_kept >= qr.n_kept else qr


def _whitening(pilot: Floats, weights: Floats) -> Floats:
    """R⁻¹, for the centred pilot Q R. It helps on correlated columns and hurts on others.

    It is triangular, so it leaves the span of every leading set of monomials as it is.
    """
    centred = (pilot - np.average(pilot, axis=0, weights=weights)) * np.sqrt(weights)[:, None]
    lengths = np.linalg.norm(centred, axis=0)
    # Constant and collinear columns pass through as they are, and are skipped as before.
    free = np.flatnonzero(lengths > 0)[: len(pilot) - 1]
    free = free[np.abs(triangular_factor(centred[:, free]).diagonal()) > _COLLINEAR * lengths[free]]
    whitening = np.eye(len(lengths))
    whitening[np.ix_(free, free)] = np.linalg.inv(triangular_factor(centred[:, free]))
    return whitening
