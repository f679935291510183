"""Binary and multinomial logistic regression."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import repeat
from typing import Any, Literal, NamedTuple

import numpy as np

from .._checks import MAX_CLASSES, check_columns
from .._input.groups import Groups
from .._input.pilots import draw_pilot, sample_of, seen_through
from .._input.rows import Data, Scaling
from .._input.scaling import by_column
from .._input.sparse import with_values
from .._native import _core
from .._numerics.linalg import spread_rows
from .._numerics.newton import minimise
from .._numerics.whitening import inverse_root
from .._optional import require
from .._types import Array, Codes, Floats, Indices, Seed
from ._any_model import any_model_profile
from ._balance import by_position, products
from ._base import (
    PILOT_ROWS,
    Compact,
    Search,
    Statistics,
    check_statistics,
    parameters,
)
from ._geometry import leading_directions, weighted_vectors
from ._linear import Linear
from ._profile import GROUP_SHARE, Profile, Scores, Term


class _Tuning(NamedTuple):
    """The choices behind a draw for this loss. None of them can bias it."""

    gradient_share: float = 0.7  # The rest follows leverage, which holds wherever the optimum is.
    uniform_share: float = 0.05
    balanced_gradients: int = 256  # the directions that a balanced draw keeps,
    squared_gradients: int = 24  # and those whose squares it keeps,
    curvature_importance: float = 0.3  # beside the gradient
    pilot_ridge: float = 0.01  # in rows; it keeps a separable pilot from scoring most rows 0
    pilot_tolerance: float = 1e-4  # of the gradient
    most_coefficients: int = PILOT_ROWS // 2  # A pilot fit of more is slow, and mostly noise.
    least_class_rows: int = 8  # With fewer in the pilot, a class's coefficients would be noise.
    least_bend: float = 1e-3  # This share of the curvature keeps flat directions from ruling.


_TUNING = _Tuning()

# Keeps the optimum finite when the classes are separable, and moves it negligibly otherwise.
_TINY_RIDGE = 1e-10
FEW_CLASSES = 32  # more distinct numbers than this are probably a continuous y
# A value this many times its column's usual size would hide the other rows from Newton's method.
_FAR = 1e5
_TOLERANCE = 1e-9  # of the gradient
_WIDE_RIDGES = np.geomspace(1e-1, 1e-5, 9)
_UNDERFLOW = 1e-290  # dividing by a smaller size could overflow


class _Fit(NamedTuple):
    """On `features`, with one column of coefficients per class after the first."""

    features: _core.Features
    coefficients: Floats
    whitening: Floats  # H^(−1/2), for the Hessian H averaged over the classes


def _newton(
    u: Any, codes: Codes, shares: Floats, n_classes: int, ridge: float, tolerance: float
) -> tuple[Floats, Floats]:
    """The coefficients of the rows u, dense or sparse, and the rows' chances of each class."""
    own = codes[:, None] == np.arange(1, n_classes)

    def chances(logits: Floats) -> tuple[Floats, Floats]:
        top = logits.max(axis=1, keepdims=True, initial=0)
        powers = np.exp(logits - top)
        total = powers.sum(axis=1, keepdims=True) + np.exp(-top)
        return powers / total, top + np.log(total)

    def objective(theta: Floats) -> tuple[float, Floats, Callable[[Floats], Floats]]:
        logits = u @ theta
        p, log_total = chances(logits)
        value = np.vdot(shares, log_total - (logits * own).sum(axis=1, keepdims=True))

        def curvature(step: Floats) -> Floats:
            moved = p * (u @ step)
            moved -= p * moved.sum(axis=1, keepdims=True)
            return np.asarray(u.T @ (shares * moved) + ridge * step)

        gradient = u.T @ (shares * (p - own)) + ridge * theta
        return float(value + ridge / 2 * np.vdot(theta, theta)), gradient, curvature

    theta = minimise(objective, np.zeros((u.shape[1], n_classes - 1)), tolerance)
    return theta, chances(u @ theta)[0]


def _minimise(
    x: Floats, codes: Codes, weights: Floats, n_classes: int, ridge: float, tolerance: float
) -> tuple[Floats, Floats]:
    """The coefficients, and the whitening of the Hessian there."""
    shares = (weights / weights.sum())[:, None]
    whitening = inverse_root(x.T @ (x * shares))
    u = x @ whitening
    theta, p = _newton(u, codes, shares, n_classes, ridge, tolerance)
    bend = (p * (1 - p)).sum(axis=1, keepdims=True) * shares
    hessian = u.T @ (u * bend) + (ridge + _TUNING.least_bend * bend.sum()) * np.eye(u.shape[1])
    return whitening @ theta, whitening @ inverse_root(hessian)


def _are_fractions(labels: Array) -> bool:
    return any(isinstance(label, float) and not label.is_integer() for label in labels.tolist())


def _drawn_in(x: Floats, usual: Floats) -> Floats | None:
    """x in units of `usual`, with each row's far values shrunk together. None if there are none."""
    sizes = np.abs(x / usual)
    if not sizes.max() > _FAR:
        return None
    shrinking = _FAR / np.maximum(sizes.max(axis=1, keepdims=True), _FAR)
    return np.asarray(x / usual * np.where(sizes > _FAR, shrinking, 1))


@dataclass(frozen=True)
class Logistic(Linear):
    """f(x, y, θ) = −log P(y | x), for labels y of any type, taken in sorted order.

    θ has one row per column of X, after one for the intercept if there is one. For two classes it
    is a vector, the log-odds of the second. For more it has one column of logits per class.

    Parameters
    ----------
    fit_intercept : bool
        Whether the model has a constant term.

    Examples
    --------
    >>> from dppcoreset import losses
    >>> round(losses.Logistic().cost([0, 0], [1, 2], ["no", "yes"]), 3)  # 2 log 2
    1.386
    """

    _takes_wide = True

    def _check(self, data: Data) -> None:
        super()._check(data)
        self._classes(data)
        check_columns(data.d + 1)

    def _classes(self, data: Data) -> Groups:
        assert data.y is not None
        classes = data.y.classes(MAX_CLASSES, data.positions)
        if classes is None:
            raise ValueError(
                f"y has more than {MAX_CLASSES} classes. For a continuous y, use LeastSquares."
            )
        if len(classes) > FEW_CLASSES and _are_fractions(classes.labels):
            raise ValueError(
                f"y takes {len(classes)} values that are not whole numbers. For a continuous y, "
                "use LeastSquares. If they are classes, convert them to text or integers."
            )
        if len(classes) == 1 and classes.labels.dtype == bool:
            # Only such a label says by itself which class it is: 1 may come before 2 or after 0.
            return Groups(np.array([False, True]), np.full(data.n, classes.labels[0], np.int32))
        return classes

    def _pilot_fit(self, data: Data, scaling: Scaling, rng: np.random.Generator) -> _Fit:
        classes = self._classes(data)
        size = max(PILOT_ROWS, 4 * data.d)
        # A third of the pilot is shared equally among the classes.
        scores = Scores.uniform(data).mixed((Scores.by_group(data, classes), 1 / 3))
        wanted = max(3 * size // 2, 3 * _TUNING.least_class_rows * len(classes))
        rows, weights = scores.pilot(wanted, rng, classes)
        features = self._features(data, scaling)
        x = _core.Subset(features, rows).matrix()
        count, ridge = max(len(classes), 2), _TUNING.pilot_ridge / size
        fit = _minimise(x, classes.codes[rows], weights, count, ridge, _TUNING.pilot_tolerance)
        return _Fit(features, *fit)

    def _at(
        self, fit: _Fit, data: Data, output: Literal["cost", "gradient", "norms"]
    ) -> _core.Features:
        both = _core.Transformed(fit.features, np.hstack([fit.coefficients, fit.whitening]))
        return _core.Logistic(both, self._classes(data).codes, fit.coefficients.shape[1], output)

    def _profile(self, data: Data, m: int, rng: np.random.Generator) -> Profile:
        classes = self._classes(data)
        if data.is_sketch:  # With more parameters than drawn rows, unequal weights only waste rows.
            return by_position(Scores.uniform(data))._replace(classes=classes)
        by_class = Scores.by_group(data, classes), GROUP_SHARE
        if (len(classes) - 1) * data.d > min(m, _TUNING.most_coefficients):
            # The coreset cannot settle the coefficients, so it is drawn as for a flexible model.
            profile = any_model_profile(data, classes, m, rng)
            return profile._replace(scores=profile.scores.mixed(by_class))
        sample = sample_of(data, rng)
        seen = seen_through(data, sample)
        fit = self._pilot_fit(data, by_column(seen, self.fit_intercept), rng)
        norms, gradients = self._at(fit, data, "norms"), self._at(fit, data, "gradient")
        totals = (norms if sample is None else _core.Subset(norms, sample.rows)).column_moments(
            seen.weights
        )[2]
        shares = np.array([_TUNING.gradient_share, 1 - _TUNING.gradient_share]) * (totals > 0)
        column = _core.Transformed(norms, (shares / np.where(totals > 0, totals, 1))[:, None])
        scores = Scores(data, column, float(shares.sum()), sample is not None)

        def balance(rows: Indices, masses: Floats, rng: np.random.Generator) -> list[Term]:
            """The gradient decides the optimum, and its squares add up to about the Hessian."""
            own = leading_directions(_core.Subset(gradients, rows), _TUNING.balanced_gradients)
            own = _core.Remembered(own)
            squares = products(leading_directions(own, _TUNING.squared_gradients))
            return [Term(own), Term(squares, _TUNING.curvature_importance)]

        scores = scores.mixed((Scores.uniform(data), _TUNING.uniform_share), by_class)
        return Profile(scores, weighted_vectors(gradients), balance, classes)

    def _wide_fit(self, data: Data, ridge: float, tolerance: float) -> Floats:
        """On the columns that these rows use, each in units of its largest value."""
        classes, rows = self._classes(data), data.sparse_rows()
        if self.fit_intercept:
            ones = type(rows)(np.ones((data.n, 1)))
            rows = require("scipy.sparse").hstack([ones, rows], "csr")
        used = np.unique(rows.indices)
        u, sizes = rows[:, used], np.full(len(used), _UNDERFLOW)
        np.maximum.at(sizes, u.indices, np.abs(u.data))
        u = with_values(u, u.data / sizes[u.indices])
        shares, count = data.weights_of(np.arange(data.n))[:, None] / data.total, len(classes)
        theta = np.zeros((rows.shape[1], count))
        theta[used, 1:] = _newton(u, classes.codes, shares, count, ridge, tolerance)[0]
        theta[used] /= sizes[:, None]
        return theta[:, 1] if count == 2 else theta

    def _cost(self, theta: Any, data: Data) -> float:
        rows = data.sparse_rows() if data.is_sketch else None
        classes = self._classes(data)
        p = (data.d if rows is None else rows.shape[1]) + self.fit_intercept
        if len(classes) == 1:
            raise ValueError(
                f"y holds only the class {classes.labels.tolist()[0]!r}, which does not say what "
                "theta's classes are. Pass rows of every class, or label them False and True."
            )
        logits = parameters(theta, (p, len(classes)), *[(p,)] * (len(classes) == 2))
        logits = logits[:, None] if logits.ndim == 1 else logits[:, 1:] - logits[:, :1]
        if rows is None:
            features: _core.Features = _core.Transformed(self._features(data, None), logits)
        else:
            products = rows @ logits[1:] + logits[0] if self.fit_intercept else rows @ logits
            if not np.isfinite(products).all():
                raise ValueError("The loss overflows on this data. Rescale X.")
            features = _core.Stored((products,))
        costs = _core.Logistic(features, classes.codes, len(classes) - 1, "cost")
        return costs.power_sum(1, data.weights)

    def _fit(self, data: Data, rng: Seed) -> Floats:
        classes, scaling = self._classes(data), by_column(data, self.fit_intercept)
        if len(classes) == 1:
            raise ValueError(
                f"y holds only the class {classes.labels.tolist()[0]!r}. A fit needs two."
            )
        if data.is_sketch:
            return self._wide_fit(data, _TINY_RIDGE, _TOLERANCE)
        features, weights = self._features(data, scaling), data.weights_of(np.arange(data.n))

        def fitted(x: Floats, ridge: float = _TINY_RIDGE) -> Floats:
            return _minimise(x, classes.codes, weights, len(classes), ridge, _TOLERANCE)[0]

        x = features.matrix()
        thetas = [self._theta(fitted(x), scaling)]
        # A far row costs nothing once it is on its own side, and drawing it in keeps that side.
        # That fails if far rows contradict each other, so the better of the two fits is kept.
        usual = np.quantile(np.abs(spread_rows(features)), 0.25, axis=0)
        usual[usual < _UNDERFLOW] = 1
        if (near := _drawn_in(x, usual)) is None:
            return thetas[0]
        thetas.append(self._theta(fitted(near, _TINY_RIDGE / _FAR**2) / usual[:, None], scaling))
        return min(thetas, key=lambda theta: self._cost(theta, data))

    def _theta(self, coefficients: Floats, scaling: Scaling) -> Floats:
        theta = coefficients[-len(scaling.scale) :] * scaling.scale[:, None]
        if self.fit_intercept:
            theta = np.vstack([coefficients[0] - scaling.shift @ theta, theta])
        return theta[:, 0] if theta.shape[1] == 1 else np.insert(theta, 0, 0, axis=1)

    def _statistics(self, data: Data, rows: Indices, rng: np.random.Generator) -> Statistics:
        """No statistics determine this loss, so these are its value and gradient at a pilot fit."""
        data.refuse_sketch("weights='calibrated'")
        check_statistics(len(self._classes(data)) * data.d, len(rows))
        fit = self._pilot_fit(data, by_column(data, self.fit_intercept), rng)
        features = self._at(fit, data, "cost"), self._at(fit, data, "gradient")
        return (
            np.hstack([_core.Subset(part, rows).matrix() for part in features]),
            np.concatenate([part.column_moments(data.weights)[2] for part in features]),
        )

    def _judge(self, data: Data, rng: np.random.Generator) -> Search:
        if data.is_sketch:
            # The rows are often separable, so the parameters that matter are those of a penalty.
            pilots = (data.subset(*draw_pilot(data, PILOT_ROWS, rng)) for _ in _WIDE_RIDGES)
            fits = map(self._wide_fit, pilots, _WIDE_RIDGES, repeat(_TUNING.pilot_tolerance))
            held = [fit if fit.ndim == 1 else Compact(fit) for fit in fits]
            return Search(held, f"{len(held)} fits to pilots, with ridges from strong to weak")
        scaling = by_column(data, self.fit_intercept)
        _, centre, whitening = self._pilot_fit(data, scaling, rng)
        # A step of length t in whitened coordinates raises the mean loss by about t² / 2.
        mean_loss = self._cost(self._theta(centre, scaling), data) / data.total
        thetas = []
        for rise in np.geomspace(1e-3, 1, 100):
            step = rng.standard_normal(centre.shape)
            step *= np.sqrt(2 * rise * mean_loss) / np.linalg.norm(step)
            thetas.append(self._theta(centre + whitening @ step, scaling))
        return Search(thetas, "100 parameters near the optimum, with up to about twice its loss")
