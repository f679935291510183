"""Many coresets from one set-up."""

import copy
from typing import Any

import numpy as np

from .._input.arguments import Inputs
from .._native.runtime import new_key
from .._result.coreset import Coreset
from .._types import Columns, Floats, PerRow, Rows, Seed
from ..losses import Loss
from ..methods import Method
from .plan import Plan, Request


class Sampler:
    """Sets up once, then draws any number of coresets, independent given the set-up.

    The parameters and errors are those of `coreset`. X is read in place, so it must not change
    while this object is in use. A pickle holds X, and loading it repeats the set-up; the copy then
    continues with the same draws.

    Examples
    --------
    >>> import numpy as np
    >>> from dppcoreset import Sampler
    >>> X = np.random.default_rng(0).normal(size=(10_000, 2))
    >>> sampler = Sampler(X, 100, rng=0)
    >>> [len(sampler.draw()) for _ in range(3)]
    [100, 100, 100]
    """

    def __init__(
        self,
        X: Rows,
        m: int,
        *,
        y: PerRow = None,
        loss: Loss | None = None,
        method: str | Method = "balanced",
        weights: str = "importance",
        sample_weight: PerRow = None,
        strata: PerRow = None,
        min_per_stratum: int = 1,
        columns: Columns = None,
        scale: bool | None = None,
        rng: Seed = None,
        n_threads: int | None = None,
        progress: bool | None = None,
    ) -> None:
        request = Request.checked(m, loss, method, weights, scale, min_per_stratum)
        self._inputs = inputs = Inputs(X, y, sample_weight, strata, columns)
        self._settings, self._rng = (n_threads, progress), np.random.default_rng(rng)
        columns = inputs.columns if inputs.named.columns else None
        self._arguments = (X, y, sample_weight, strata, columns), request
        self._first_state = self._rng.bit_generator.state
        with inputs.call(*self._settings):
            self._plan = Plan(inputs, request, self._rng)

    def __getstate__(self) -> tuple[Any, ...]:
        return self._arguments, self._settings, self._first_state, self._rng

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        """The set-up holds native objects, so it is repeated with the same random numbers."""
        self._arguments, self._settings, self._first_state, rng = state
        (arguments, request), self._rng = self._arguments, copy.deepcopy(rng)
        self._inputs, self._rng.bit_generator.state = Inputs(*arguments), self._first_state
        with self._inputs.call(*self._settings):
            self._plan = Plan(self._inputs, request, self._rng)
        self._rng.bit_generator.state = rng.bit_generator.state

    def draw(self, rng: Seed = None) -> Coreset:
        """Draws one coreset.

        Parameters
        ----------
        rng : seed or Generator, optional
            Left out, the draw continues the generator that the set-up used.

        Returns
        -------
        Coreset

        Examples
        --------
        >>> import numpy as np
        >>> from dppcoreset import Sampler
        >>> X = np.random.default_rng(0).normal(size=(10_000, 2))
        >>> sampler = Sampler(X, 100, rng=0)
        >>> np.array_equal(sampler.draw(7).indices, sampler.draw(7).indices)
        True
        """
        # The seed is hashed first. Otherwise, the set-up's own seed would repeat its numbers.
        seed = self._rng if rng is None else new_key(np.random.default_rng(rng))
        with self._inputs.call(*self._settings):
            return self._plan.draw(np.random.default_rng(seed))

    def inclusion_probabilities(self) -> Floats:
        """For every row of X, the expected number of times that a draw takes it.

        Returns
        -------
        ndarray of shape (n,)

        Examples
        --------
        >>> import numpy as np
        >>> from dppcoreset import Sampler
        >>> X = np.random.default_rng(0).normal(size=(10_000, 2))
        >>> round(float(Sampler(X, 100).inclusion_probabilities().sum()))
        100
        """
        with self._inputs.call(*self._settings):
            return self._plan.marginals()
