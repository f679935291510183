"""The methods that have a name, and the independent twin of any method."""

from dataclasses import dataclass

import numpy as np

from .._checks import one_of
from ._base import Method
from ._designs import Design, Problem
from ._gaussian import Gaussian
from ._independent import Independent, Sensitivity, Uniform
from ._polynomial import Polynomial
from ._spreading import Balanced, Tree

_NAMED = {
    "balanced": Balanced(),
    "tree": Tree(),
    "gaussian": Gaussian(),
    "polynomial": Polynomial(),
    "sensitivity": Sensitivity(),
    "uniform": Uniform(),
}


def resolve(method: str | Method) -> Method:
    return method if isinstance(method, Method) else one_of("method", method, _NAMED)


@dataclass(frozen=True)
class Matched(Method):
    """m independent draws with the marginals of `other`, to show what its repulsion gains.

    Parameters
    ----------
    other : str or Method

    Raises
    ------
    ValueError
        If no method has that name.

    Examples
    --------
    >>> import numpy as np
    >>> from dppcoreset import coreset, methods
    >>> X = np.random.default_rng(0).normal(size=(1000, 2))
    >>> len(coreset(X, 20, method=methods.Matched("tree"))) <= 20
    True
    """

    other: str | Method

    def __post_init__(self) -> None:
        resolve(self.other)

    @property
    def _needs_profile(self) -> bool:
        return resolve(self.other)._needs_profile

    def _design(self, problem: Problem, rng: np.random.Generator) -> Design:
        return Independent(resolve(self.other)._design(problem, rng).marginals(), problem.m)
