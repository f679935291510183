"""Representatives of all rows, from a weighted pool that stands in for them."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._input.pilots import Pilot
from .._input.rows import Data, Scaling
from .._input.scaling import distance_scaling
from .._native import _core
from .._numerics.linalg import squared_norms
from .._types import NO_INDICES, Floats, Indices
from ..losses._balance import by_position
from ..losses._profile import Scores
from ..losses._rough_clusters import rough_clusters
from ..methods._designs import Problem
from ..methods._thinning import thinned
from .search import Search

_ROWS_PER_CHOICE, _FEWEST_ROWS = 40, 2**14  # the size of a pool
_MOST_CENTRES = 64  # of the clustering that scores the rows, whose time grows with them
# A search of the whole pool takes time in proportion to the picks. Beyond so many, the first few
# come from it, and the others from cells of about so many rows.
_MOST_SEARCHED, _FIRST_PICKS, _CELL_ROWS = 256, 32, 2048
_NARROW = 64  # Rows narrower than about this are so quick to search that they get more picks.
# Single precision blurs costs that are a smaller share of the rows' squared lengths.
_RESOLUTION = 1e-8


def representatives(data: Data, m: int, given: Indices, rng: np.random.Generator) -> Indices:
    """Up to m rows of the table, best first. Fewer mean that every row equals a chosen one."""
    size = max(_ROWS_PER_CHOICE * (m + len(given)), _FEWEST_ROWS)
    scores = np.ones(data.n)
    if data.n > size:
        rough = rough_clusters(data, min(m + len(given), _MOST_CENTRES), 2, rng)
        scores = rough.scores(data).values()
    picks = NO_INDICES
    while scores.any():
        pool = data.subset(*_pool(data, scores, size, rng))
        new = _from_pool(pool, m - len(picks), np.append(given, picks), data, rng)
        picks = np.append(picks, new)
        if len(picks) == m or pool.n == data.n or (len(new) == 0 and not scores.all()):
            break
        # The pool has run out of distinct rows, so the next is drawn from those not yet matched.
        scores = _costs(data, np.append(given, picks), distance_scaling(data)) * data.row_weights
    return picks


def farthest(data: Data, m: int, given: Indices, rng: np.random.Generator) -> Indices:
    """As `representatives`, but each is the row farthest from the others. That needs all rows."""
    scaling = distance_scaling(data)
    x = data.features(scaling).matrix()
    if len(given):
        costs = _costs(data, given, scaling)
    else:
        costs = np.full(data.n, np.finfo(float).max)
        centred = _core.Stored((x,), x.mean(axis=0), np.ones(x.shape[1]))
        costs[squared_norms(centred).argmax()] = np.inf
    moderate = distance_scaling(data, 0)
    unit = moderate.scale[0] / scaling.scale[0]
    picks = _core.pick_farthest(x, data.features(moderate).points(), unit, costs, m)
    picks = picks if data.positions is None else data.positions[picks]
    return picks[~np.isin(picks, given)]


def _pool(data: Data, scores: Floats, size: int, rng: np.random.Generator) -> Pilot:
    """About `size` distinct rows, as draws with replacement could all fall on a few heavy ones."""
    rows = np.flatnonzero(scores)
    wanted = data.subset(rows)
    own = Scores.of(wanted, _core.Stored((scores[rows] / wanted.row_weights,)), None)
    draw = thinned(Problem(wanted, size, by_position(own)), rng)
    order = draw.order
    return Pilot(rows[draw.rows[order]], (wanted.weights_of(draw.rows) * draw.weights)[order])


def _costs(data: Data, chosen: Indices, scaling: Scaling, single: bool = False) -> Floats:
    """Each row's squared distance to the nearest of these rows of the table."""
    centres = replace(data, positions=chosen, weights=None).features(scaling).matrix()
    costs, assign = np.empty(data.n), _core.assign_roughly if single else _core.assign
    assign(data.features(scaling), None, centres, 2, costs, None)
    return costs


def _from_pool(pool: Data, m: int, given: Indices, data: Data, rng: np.random.Generator) -> Indices:
    """Single precision is twice as fast, and is kept if it proves to have resolved the costs."""
    assert pool.positions is not None
    for single in [True, False] if m < pool.n else [False]:
        picks, is_resolved = _search(pool, m, given, data, single, rng)
        if is_resolved:
            break
    return pool.positions[picks]


def _search(
    pool: Data, m: int, given: Indices, data: Data, single: bool, rng: np.random.Generator
) -> tuple[Indices, bool]:
    """Places in the pool, and whether single precision can resolve the cost that they leave."""
    assert pool.weights is not None
    scaling = distance_scaling(data, 0) if single else distance_scaling(data)
    x, weights = pool.features(scaling), pool.weights
    kind: Any = _core.RoughCover if single else _core.Cover
    points: Any = x.points() if single else x.matrix()
    cover = kind(points, weights)
    # No two rows are this far apart, so the cap changes every saving by the same amount.
    lengths = squared_norms(x)
    costs, picks = np.full(pool.n, 5 * lengths.max() + 1), NO_INDICES
    if len(given):
        np.minimum(costs, _costs(pool, given, scaling, single), out=costs)
    else:
        picks = cover.greedy(cover.central(np.zeros(1, np.int64), costs, 1), costs, 1)[0]
    search = Search(cover, weights, costs, rng)
    if m <= _MOST_SEARCHED * (1 + _NARROW / (data.d + 8)) or pool.n <= _CELL_ROWS:
        more, cost = search.run(m - len(picks))
    else:  # The first picks serve many cells each, so they are sought among all rows.
        first, costs = search.picks(NO_INDICES, _FIRST_PICKS)
        picks = np.append(picks, first)
        places = points if single else pool.features(distance_scaling(data, 0)).points()
        more, cost = kind.pick_in_cells(points, places, weights, costs, m - len(picks), _CELL_ROWS)
    return np.append(picks, more), cost > _RESOLUTION * float(np.sum(weights * lengths))
