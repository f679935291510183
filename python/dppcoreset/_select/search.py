"""Greedy facility location on a pool of rows, with few candidates for each pick.

Exact greedy tries every row at every pick. Here, seeds are drawn where the cost lies, and the rows
at the middle of their cells are the candidates. In many dimensions, those save far more than
typical rows do.
"""

import numpy as np

from .._native import _core
from .._native.runtime import new_key
from .._types import NO_INDICES, Floats, Indices

_EXACT_ROWS = 2048  # in a pool this small, every row is a candidate
_DISTANCES = 2**25  # the most that are held at once: 128 MB in single precision
_FEWEST_CANDIDATES = 32  # at once, however large the pool, or the picks would have little choice
_SEEDS_PER_PICK, _FEWEST_SEEDS = 8, 24
_REVISIONS, _ALTERNATIVES = 2, 4  # a revision picks again, among this many rows of each cell


class Search:
    """`costs` are those before any pick, and `rng` draws the seeds."""

    def __init__(
        self,
        cover: _core.Cover | _core.RoughCover,
        weights: Floats,
        costs: Floats,
        rng: np.random.Generator,
    ) -> None:
        self._cover, self._weights, self._costs, self._rng = cover, weights, costs, rng

    def run(self, m: int) -> tuple[Indices, float]:
        """m picks, or fewer if those leave no cost; and the cost that they leave."""
        if len(self._costs) <= _EXACT_ROWS:
            return self._judged(np.arange(len(self._costs)), m)
        picks, cost = self._judged(NO_INDICES, m)
        for _ in range(_REVISIONS):
            if cost == 0:
                break
            revised, left = self._judged(self._cover.central(picks, self._costs, _ALTERNATIVES), m)
            if left >= cost:
                break
            picks, cost = revised, left
        return picks, cost

    def _judged(self, candidates: Indices, m: int) -> tuple[Indices, float]:
        picks, costs = self.picks(candidates, m)
        return picks, float(np.sum(self._weights * costs))

    def picks(self, candidates: Indices, m: int) -> tuple[Indices, Floats]:
        """From these candidates, and then from new ones, in rounds that grow with the picks. Also
        returns the costs that they leave."""
        costs = self._costs.copy()
        picks = self._greedy(candidates, costs, m)
        while len(picks) < m and (masses := self._weights * costs).any():
            count = min(len(picks) // 2 + 1, m - len(picks))
            draws = max(_SEEDS_PER_PICK * count, _FEWEST_SEEDS)
            seeds, _ = _core.Categorical(masses).sample(draws, new_key(self._rng))
            candidates = self._cover.central(self._rng.permutation(seeds), costs, 1)
            new = self._greedy(candidates, costs, count)
            if len(new) == 0:  # What is left underflows in this precision.
                break
            picks = np.append(picks, new)
        return picks, costs

    def _greedy(self, candidates: Indices, costs: Floats, count: int) -> Indices:
        """If the candidates' distances would take too much memory, each batch gives its share."""
        size, picks, made = max(_DISTANCES // len(costs), _FEWEST_CANDIDATES), [NO_INDICES], 0
        for start in range(0, len(candidates), size):
            due = count * min(start + size, len(candidates)) // len(candidates)
            picks.append(self._cover.greedy(candidates[start : start + size], costs, due - made)[0])
            made += len(picks[-1])
        return np.concatenate(picks)
