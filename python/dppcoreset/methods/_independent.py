"""Independent draws: the baselines."""

from dataclasses import dataclass

import numpy as np

from .._native import _core
from .._native.runtime import new_key
from .._types import Floats
from ._base import Method
from ._designs import Design, Draw, Problem


class Independent(Design):
    """m draws with replacement, in proportion to `masses`."""

    def __init__(self, masses: Floats, m: int) -> None:
        self._masses, self._m, self._source = masses, m, _core.Categorical(masses)
        self._scale = m / self._source.total

    def draw(self, rng: np.random.Generator) -> Draw:
        rows, counts = self._source.sample(self._m, new_key(rng))
        return Draw.independent(len(self._masses), rows, counts, self._masses[rows] * self._scale)

    def marginals(self) -> Floats:
        return self._masses * self._scale


@dataclass
class _Equal(Design):
    n: int
    m: int

    def draw(self, rng: np.random.Generator) -> Draw:
        rows, counts = _core.sample_uniform(self.n, self.m, new_key(rng))
        return Draw.independent(self.n, rows, counts, np.full(len(rows), self.m / self.n))

    def marginals(self) -> Floats:
        return np.full(self.n, self.m / self.n)


@dataclass(frozen=True)
class Uniform(Method):
    """m independent draws in proportion to `sample_weight`. Repeats are merged.

    Examples
    --------
    >>> import numpy as np
    >>> from dppcoreset import coreset, methods
    >>> X = np.random.default_rng(0).normal(size=(1000, 2))
    >>> round(float(coreset(X, 20, method=methods.Uniform()).weights.sum()))
    1000
    """

    def _design(self, problem: Problem, rng: np.random.Generator) -> Design:
        data, m = problem[:2]
        data.features().scan()
        return Independent(data.weights, m) if data.weights is not None else _Equal(data.n, m)


@dataclass(frozen=True)
class Sensitivity(Method):
    """m independent draws in proportion to the loss's scores. Repeats are merged.

    Examples
    --------
    >>> import numpy as np
    >>> from dppcoreset import coreset, methods
    >>> X = np.random.default_rng(0).normal(size=(1000, 2))
    >>> len(coreset(X, 20, method=methods.Sensitivity())) <= 20
    True
    """

    _needs_profile = True

    def _design(self, problem: Problem, rng: np.random.Generator) -> Design:
        return Independent(problem.profile.scores.values(), problem.m)
