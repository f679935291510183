"""Designs: laws over the rows, which know their exact marginals. And the record of a draw."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from .._input.groups import Groups
from .._input.rows import Data
from .._types import Bits, Floats, Indices
from ..losses._profile import Profile


class Problem(NamedTuple):
    """Draw m of the rows, with at least `minimum` from each stratum."""

    data: Data
    m: int
    given_profile: Profile | None = None
    strata: Groups | None = None
    minimum: int = 1
    equal: bool = False  # whether the marginals must follow the rows' weights alone
    once: bool = False  # whether only one draw is made, which may then use the set-up's random rows

    @property
    def profile(self) -> Profile:
        """For the methods that asked the loss for one."""
        assert self.given_profile is not None
        return self.given_profile


class Draw(NamedTuple):
    """Distinct rows of n, and all that is known of how they were drawn.

    With z the weighted values of the rows, in this order, the variance of Σ z is estimated by
    Σ own · z² + Σ links · (z − previous z)², plus the mean over replicates r of (Σ ± swings · z)²,
    where bit r of `signs` gives the sign.
    """

    n: int
    rows: Indices
    given: Floats  # the rows' sample weights
    weights: Floats  # unbiased
    probabilities: Floats  # the expected counts
    own: Floats
    links: Floats
    swings: Floats
    signs: Bits
    census: Floats  # Its sum over a stratum is that stratum's true weight, or NaN if unknown.

    @classmethod
    def certain(cls, n: int, rows: Indices) -> Self:
        """Rows of weight 1, with no variance."""
        given, weights, probabilities = np.ones((3, len(rows)))
        own, links, swings, census = np.zeros((4, len(rows)))
        signs = np.zeros(len(rows), np.uint32)
        return cls(n, rows, given, weights, probabilities, own, links, swings, signs, census)

    @classmethod
    def independent(cls, n: int, rows: Indices, counts: Floats, probabilities: Floats) -> Self:
        """With the variance of independent draws, which took each row `counts` times."""
        weights, own = counts / probabilities, 1 / counts
        return cls.certain(n, rows)._replace(weights=weights, probabilities=probabilities, own=own)

    @classmethod
    def joined(cls, draws: Sequence[Self]) -> Self:
        """Independent draws from parts of the rows that follow one another."""
        starts = np.cumsum([0, *(draw.n for draw in draws)])
        parts = ((d.rows + start, *d[2:]) for d, start in zip(draws, starts, strict=False))
        return cls(int(starts[-1]), *map(np.concatenate, zip(*parts, strict=True)))

    @property
    def terms(self) -> tuple[Floats, Floats, Floats, Bits]:
        return self.own, self.links, self.swings, self.signs

    @property
    def local(self) -> Floats:
        """How much each row's variance has of half its squared difference from a neighbour. A swing
        is such a difference, less what was balanced."""
        return np.asarray(self.links + np.append(self.links, 0)[1:] + self.swings**2)

    @property
    def order(self) -> Indices:
        """What sorts the rows, as a coreset or a summary holds them."""
        return self.rows.argsort(kind="stable")

    @property
    def places(self) -> Indices:
        """Of the rows, among themselves once sorted."""
        places = np.empty(len(self.rows), np.int64)
        places[self.order] = np.arange(len(places))
        return places

    def then(self, later: Self) -> Self:
        """The rows that `later` drew from these, sorted, with their weights as its sample weights.

        Each draw adds an error of mean 0, so the variances add. A row that is kept with probability
        p has its weight divided by p, so its earlier terms count p times as much. Its earlier
        neighbours are gone, so if it had local terms, the result must be `paired` anew.
        """
        kept, chances = self.order[later.rows], later.probabilities
        if len(kept) == len(self.rows) and np.all(chances == 1):
            return self
        chained = later._replace(
            n=self.n,
            rows=self.rows[kept],
            given=self.given[kept],
            probabilities=chances * self.probabilities[kept],
            own=later.own + chances * self.own[kept],
        )
        if not (earlier := self.local).any():
            return chained
        # Where most rows stay, the few that go lie far apart, so neighbours understate their error.
        # Some of it counts as independent: all if one row goes, and less as more do. The square
        # root is empirical, and bench/resumed.py checks it.
        dropped = int(np.count_nonzero(earlier) - np.count_nonzero(earlier[kept]))
        apart = later.local * chances * (earlier[kept] > 0) / np.sqrt(max(dropped, 1))
        return chained._replace(
            own=chained.own + apart,
            links=np.zeros(len(kept)),
            swings=np.sqrt(later.local + chances * earlier[kept] - apart),
        )

    def paired(self, pairs: Indices) -> Self:
        """Puts a pair's local variance on its link, and that of a single row on the row itself."""
        local, single = self.local, np.setdiff1d(np.arange(len(self.rows)), pairs)
        order = np.append(pairs, single)
        draw = self.certain(self.n, self.rows[order])._replace(
            given=self.given[order],
            weights=self.weights[order],
            census=self.census[order],
            probabilities=self.probabilities[order],
            own=np.append(self.own[pairs], self.own[single] + local[single]),
        )
        draw.links[1 : pairs.size : 2] = local[pairs].mean(axis=1)
        return draw


class Design(ABC):
    @abstractmethod
    def draw(self, rng: np.random.Generator) -> Draw:
        """As if every sample weight were 1."""

    @abstractmethod
    def marginals(self) -> Floats:
        """The expected count of every row, in a new array."""


@dataclass
class Everything(Design):
    n: int

    def draw(self, rng: np.random.Generator) -> Draw:
        return Draw.certain(self.n, np.arange(self.n))

    def marginals(self) -> Floats:
        return np.ones(self.n)


@dataclass
class Sampled(Design):
    """A sampler, and a function that gives the marginals of a few rows, or with None of all."""

    n: int
    sample: Callable[[np.random.Generator], Indices]
    marginals_of: Callable[[Indices | None], Floats]

    def draw(self, rng: np.random.Generator) -> Draw:
        rows, counts = np.unique(self.sample(rng), return_counts=True)
        return Draw.independent(self.n, rows, counts.astype(float), self.marginals_of(rows))

    def marginals(self) -> Floats:
        return self.marginals_of(None)


class Stratified(Design):
    """A design for each stratum. `rows` are those of the strata, one after another."""

    def __init__(self, designs: list[Design], rows: Indices) -> None:
        self._designs, self._rows = designs, rows

    def draw(self, rng: np.random.Generator) -> Draw:
        draw = Draw.joined([design.draw(rng) for design in self._designs])
        return draw._replace(rows=self._rows[draw.rows])

    def marginals(self) -> Floats:
        marginals = np.empty(len(self._rows))
        marginals[self._rows] = np.concatenate([design.marginals() for design in self._designs])
        return marginals
