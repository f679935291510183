"""Chooses the coreset that suits an estimator, and draws it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags

from .. import losses
from .._api import coreset
from .._estimators.parts import final, parts
from .._estimators.weights import needs_equal_weights, takes_weights
from .._input.groups import by_rarest_label, group_by
from .._input.preview import preview
from .._input.rows import Data
from .._input.strata import strata_of
from .._input.tables import as_table
from .._input.tables.per_row import check_order
from .._result.coreset import Coreset
from .._types import Array, Rows, Seed
from ..losses._profile import Profile
from ..losses._unspecified import Unspecified
from ..methods._names import resolve
from ..methods._spreading import Balanced, Spreading
from ._folds import BalancedByFold
from ._own_loss import own_loss

_EVEN_SHARE = 0.25  # Folds split this share of m evenly, or a short one could get one row.


def generator(random_state: Seed) -> tuple[np.random.Generator, int | None]:
    """A generator for the draw, and a seed for the estimator unless `random_state` is None."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    rng = np.random.default_rng(random_state)
    return rng, None if random_state is None else int(rng.integers(2**30))


def is_supervised(estimator: Any) -> bool:
    tags = get_tags(final(estimator))  # A search does not say that it needs y, only what it is.
    return bool(tags.target_tags.required or tags.estimator_type in ("classifier", "regressor"))


class _NearlyEqualWeights(Unspecified):
    """Favours no row. Unlike `weights="equal"`, it makes room for a rare class or a heavy row."""

    def __repr__(self) -> str:
        return "none given, equal weights"

    def _profile(self, data: Data, m: int, rng: np.random.Generator) -> Profile:
        return super()._profile(data, m, rng).flat(data)


def _classes(labels: Array) -> Any:
    """Strata such that a row from each brings every class of every output."""
    if labels.ndim == 1 or labels.shape[1] == 1:
        groups = group_by(labels, "y", len(labels))
        assert groups is not None
        return groups.codes
    rarest = by_rarest_label(labels, len(labels))
    assert rarest is not None
    codes, sizes = rarest.codes, np.bincount(rarest.codes)
    for column in labels.T:
        groups = group_by(column, "y", len(labels))
        assert groups is not None
        for rows in groups.rows:
            inside = np.bincount(codes[rows], minlength=len(sizes))
            if not np.any((inside == sizes) & (inside > 0)):  # No stratum is sure to bring it.
                codes[rows[codes[rows] == inside.argmax()]] = len(sizes)
                sizes = np.bincount(codes)
    return codes


def draw_for(
    estimators: Sequence[Any],
    X: Rows,
    y: Any,
    m: int,
    *,
    loss: losses.Loss | None,
    scale: bool | None,
    folds: Any = None,
    strata: Any = None,
    **options: Any,
) -> Coreset:
    """One coreset for all these estimators. `folds` numbers the rows' folds from 0, and
    `strata` lists columns of labels."""
    check_order({"X": X, "y": y, "sample_weight": options["sample_weight"]})
    table = as_table(X, "X")
    unreadable = preview(table)[1]
    if loss is None and (own := own_loss(estimators, X, options["columns"], m)):
        loss, table, options["columns"] = own
    if scale is None and any(isinstance(p, StandardScaler) for p in parts(list(estimators))):
        scale = True
    # Only the estimator may be able to read a column, as with dictionaries or lists of words.
    blind = options["columns"] is None and len(unreadable) == len(table.names) > 0
    if unreadable and options["columns"] is None and not blind:
        options["columns"] = [name for name in table.names if name not in unreadable]
    targets: Any = y if any(map(is_supervised, estimators)) else None

    # Only these methods keep every class by themselves, and not at equal weights.
    spreads = isinstance(resolve(options["method"]), Spreading)
    keeps_classes = isinstance(loss, losses.Logistic) and spreads and options["weights"] != "equal"
    by_class = any(map(is_classifier, estimators)) and not (keeps_classes and np.ndim(y) == 1)
    classes = _classes(as_table(y, "y").values()) if by_class else None
    if folds is None:
        strata = classes
    else:
        labels = [folds, *(strata or ()), *([] if classes is None else [classes])]
        strata = strata_of(labels).codes
        if resolve(options["method"]) == Balanced():
            options["method"] = BalancedByFold(folds)
        if all(map(takes_weights, estimators)):
            options["min_per_stratum"] = max(1, int(_EVEN_SHARE * m / (strata.max() + 1)))
    if loss is None and any(map(needs_equal_weights, estimators)):
        unconstrained = strata is None and options["sample_weight"] is None
        if spreads and unconstrained and options["weights"] == "importance":
            options["weights"] = "equal"
        else:
            loss = _NearlyEqualWeights()
    elif loss is None and (is_classifier(estimators[0]) or is_regressor(estimators[0])):
        loss = losses.Model(estimators[0])
    rows: Any = np.zeros(table.n) if blind else table
    c = coreset(rows, m, y=targets, loss=loss, scale=scale, strata=strata, **options)
    if blind:
        c.points = table.take(c.indices)
    if targets is None and y is not None:
        c.targets = as_table(y, "y").take(c.indices)
    return c
