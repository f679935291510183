"""The interface for a user's own method."""

import math
from abc import abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from .._types import Floats, Indices
from ._base import Method
from ._designs import Design, Problem, Sampled
from ._quotas import capped_marginals


class ArrayMethod(Method):
    """A sampling method written on NumPy arrays. Subclass it and define `sample`.

    The library checks the input, splits it into strata, and makes the weights.

    Examples
    --------
    >>> import numpy as np
    >>> from dppcoreset import coreset, methods
    >>> class Systematic(methods.ArrayMethod):
    ...     def sample(self, X, probabilities, rng):
    ...         marks = rng.random() + np.arange(round(probabilities.sum()))
    ...         return probabilities.cumsum()[:-1].searchsorted(marks, "right")
    >>> len(coreset(np.arange(1000.0), 20, method=Systematic()))
    20
    """

    _needs_profile = True

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"

    def probabilities(self, X: Floats, scores: Floats, m: int) -> ArrayLike:
        """How often each row is drawn on average. By default, min(1, c · score).

        Parameters
        ----------
        X : ndarray of shape (n, d)
            The rows of positive weight, or those of one stratum.
        scores : ndarray of shape (n,)
            How much each row matters to the loss. They include `sample_weight`.
        m : int
            The number of draws, which is under n.

        Returns
        -------
        array of shape (n,)
            Positive numbers that sum to m.
        """
        return capped_marginals(scores, m)

    @abstractmethod
    def sample(self, X: Floats, probabilities: Floats, rng: np.random.Generator) -> ArrayLike:
        """Draws rows. The coreset is biased unless each comes as often as `probabilities` says.

        Parameters
        ----------
        X : ndarray of shape (n, d)
        probabilities : ndarray of shape (n,)
        rng : numpy.random.Generator

        Returns
        -------
        array of int
            Positions in X. Repeats are merged.
        """

    def _design(self, problem: Problem, rng: np.random.Generator) -> Design:
        X, n, name = problem.data.features().matrix(), problem.data.n, type(self).__name__
        X.flags.writeable = False
        chances = np.array(self.probabilities(X, problem.profile.scores.values(), problem.m), float)
        chances.flags.writeable = False
        if not (
            chances.shape == (n,) and chances.min() > 0 and math.isclose(chances.sum(), problem.m)
        ):
            raise ValueError(f"{name}.probabilities must give {n} positive numbers that sum to m.")

        def sample(rng: np.random.Generator) -> Indices:
            rows = np.asarray(self.sample(X, chances, rng))
            if not (rows.size and rows.dtype.kind in "iu" and 0 <= rows.min() <= rows.max() < n):
                raise ValueError(f"{name}.sample must give integer positions from 0 to {n - 1}.")
            return rows.astype(np.int64)

        return Sampled(n, sample, lambda rows: chances.copy() if rows is None else chances[rows])
