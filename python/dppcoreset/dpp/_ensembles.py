"""L-ensembles: P(S) ∝ det L_S, over all subsets or over those of one size."""

import math
from typing import Any

import numpy as np

from .. import _core
from .._checks import MAX_KERNEL, positive_number, whole_number, within_limit
from .._core import reciprocal
from .._data import Frame
from .._inputs import Inputs
from .._runtime import Call
from .._types import NONE, Floats, Indices, Seed
from ._spectrum import FixedSize, Spectrum, feature_spectrum, kernel_spectrum
from ._subsets import log_gram_determinant, read_subset


def _read(
    kernel: Any, features: Any, m: int | None, as_given: bool = False
) -> tuple[Spectrum, float]:
    """The spectrum of L divided by a unit that keeps it in range, and the log of that unit.

    `as_given` is for an L-ensemble that will not be rescaled.
    """
    if (kernel is None) == (features is None):
        raise TypeError("Pass either kernel= (n × n) or features= (n × p), but not both.")
    name = "features" if kernel is None else "kernel"
    inputs = Inputs(features if kernel is None else kernel, name=name)
    n, p = inputs.table.n, len(inputs.names)
    if kernel is not None:
        if n != p:
            raise ValueError(f"kernel must be square, but is {n} × {p}. Did you mean features=?")
        within_limit("The order of a dense kernel", n, MAX_KERNEL, "Pass features= instead.")
    with inputs.call():
        data = inputs.data()
        scale = reciprocal(np.abs(data.features().column_moments(NONE)[:2]).max())
        scaled = data.features(Frame(np.zeros(p), np.full(p, scale)))
        if kernel is None:
            return feature_spectrum(
                scaled, m, even=scale * scale if as_given else 0
            ), -2 * math.log(scale)
        matrix = scaled.matrix()
    dtype = data.parts[0].dtype
    tolerance = max(8 * float(np.finfo(dtype).eps) if dtype.kind == "f" else 0.0, 1e-10)
    asymmetry = np.abs(matrix - matrix.T)
    if asymmetry.max() > tolerance:
        row, column = sorted(np.unravel_index(np.argmax(asymmetry), matrix.shape), reverse=True)
        raise ValueError(
            f"kernel must be symmetric, but its entry in row {row}, column {column} differs from "
            "the one across the diagonal."
        )
    return kernel_spectrum(matrix, tolerance), -math.log(scale)


def _log_minor(spectrum: Spectrum, rows: Indices) -> float:
    return log_gram_determinant(_core.Subset(spectrum.factor, rows).matrix())


class FixedSizeDPP:
    """The m-DPP: P(S) ∝ det L_S over subsets of m rows.

    Give L as a dense `kernel`, or as `features` Ψ with L = Ψ Ψᵀ. Features are read in place, so
    they must not change while this object is in use.
    """

    def __init__(self, m: int, *, kernel: Any = None, features: Any = None) -> None:
        self._m = whole_number("m", m)
        spectrum, _ = _read(kernel, features, self._m)
        if len(spectrum.values) < self._m:
            raise ValueError(
                f"m={m} exceeds the numerical rank ({len(spectrum.values)}) of the kernel. "
                "Lower m, or use a kernel of higher rank."
            )
        self._law = FixedSize(spectrum, self._m)

    def sample(self, rng: Seed = None) -> Indices:
        """The sorted rows of one sample."""
        with Call():
            return self._law.sample(np.random.default_rng(rng))

    def inclusion_probabilities(self) -> Floats:
        """The probability that each row is in a sample."""
        with Call():
            return self._law.marginals()

    def log_prob(self, indices: Any) -> float:
        """The log of the probability that a sample is exactly this set of rows."""
        rows = read_subset(indices, self._law.spectrum.n)
        if rows is None or len(rows) != self._m:
            return -np.inf
        return _log_minor(self._law.spectrum, rows) - self._law.choice.log_normaliser


class LEnsemble:
    """The DPP with P(S) = det L_S / det(I + L), whose samples vary in size.

    `kernel` and `features` are as for `FixedSizeDPP`. With `mean_size`, L is first multiplied by
    the factor that gives samples that size on average.
    """

    def __init__(
        self, *, kernel: Any = None, features: Any = None, mean_size: float | None = None
    ) -> None:
        if mean_size is not None:
            mean_size = positive_number("mean_size", mean_size)
        self._spectrum, self._log_unit = _read(kernel, features, None, mean_size is None)
        logs = np.log(self._spectrum.values)
        if mean_size is not None:
            self._log_unit = _log_unit_for(logs, mean_size)
        self._logs = logs + self._log_unit
        self._chances = _chances(self._logs)
        self._log_normaliser = float(np.logaddexp(0, self._logs).sum())

    @property
    def mean_size(self) -> float:
        """The expected number of rows in a sample."""
        return float(self._chances.sum())

    def sample(self, rng: Seed = None) -> Indices:
        """The sorted rows of one sample."""
        rng = np.random.default_rng(rng)
        chosen = np.flatnonzero(rng.random(len(self._chances)) < self._chances)
        with Call():
            return self._spectrum.projection(chosen).sample(rng) if chosen.size else chosen

    def inclusion_probabilities(self) -> Floats:
        """The probability that each row is in a sample."""
        if self._chances.size == 0:
            return np.zeros(self._spectrum.n)
        with Call():
            return self._spectrum.marginals(self._chances)

    def log_prob(self, indices: Any) -> float:
        """The log of the probability that a sample is exactly this set of rows."""
        rows = read_subset(indices, self._spectrum.n)
        if rows is None or len(rows) > len(self._logs):
            return -np.inf
        minor = _log_minor(self._spectrum, rows) + len(rows) * self._log_unit if rows.size else 0.0
        return minor - self._log_normaliser


def _chances(logs: Floats) -> Floats:
    """λ / (1 + λ), from log λ."""
    return np.exp(-np.logaddexp(0, -logs))


def _log_unit_for(logs: Floats, mean_size: float) -> float:
    if mean_size >= len(logs):
        raise ValueError(
            f"mean_size={mean_size:g} must be below the numerical rank ({len(logs)}) of the kernel."
        )
    low, high = -1000.0, 1000.0
    for _ in range(64):
        middle = (low + high) / 2
        low, high = (middle, high) if _chances(logs + middle).sum() < mean_size else (low, middle)
    return high
