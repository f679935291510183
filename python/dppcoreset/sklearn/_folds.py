"""Cuts all rows into folds, for any of scikit-learn's splitters, and draws from each."""

from collections.abc import Sequence
from copy import copy
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_classifier
from sklearn.model_selection import KFold, StratifiedKFold, check_cv

from .. import losses
from .._checks import integer
from .._estimators.parts import final, seeded
from .._estimators.rules import is_supervised
from .._input.arguments import Inputs
from .._input.groups import group_by
from .._input.tables import as_table
from .._input.tables.per_row import check_order, named_columns
from .._result.coreset import Coreset
from .._types import Columns, Indices, PerRow, Rows, Seed
from ..losses._logistic import FEW_CLASSES
from ..methods import Method
from ._columns import Named, per_row
from ._draw import draw_for, generator

_TRAIN, _TEST = 1, 2  # These flags make up a role, as a row may have both or neither.
_ROWS_PER_FOLD = 4  # With fewer, a draw would follow the folds and no longer the loss.


def splitter_for(cv: Any, y: Any, classifier: bool, groups: Any, rng: np.random.Generator) -> Any:
    splitter = check_cv(cv, y, classifier=classifier)
    if cv is not None and not isinstance(cv, Integral):
        return splitter
    if groups is not None:
        raise ValueError(f"cv={cv} would ignore groups. Pass a splitter such as GroupKFold.")
    kind = StratifiedKFold if isinstance(splitter, StratifiedKFold) else KFold
    return kind(splitter.n_splits, shuffle=True, random_state=rng.integers(2**31))


def cut_folds(splits: Any, n: int, m: int) -> tuple[Indices, Indices]:
    """Each row's fold, and each fold's role in each split.

    A fold is a set of rows that every split treats alike, so any splitter has folds.
    """
    folds, roles = np.zeros(n, np.int64), np.zeros((1, 0), np.int64)
    kinds = (_TRAIN | _TEST) + 1
    for train, test in splits:
        role = np.zeros(n, np.int8)
        for rows, flag in (np.asarray(train), _TRAIN), (np.asarray(test), _TEST):
            role[rows] |= flag
            if rows.dtype != bool and np.count_nonzero(role & flag) < len(rows):
                raise ValueError("cv repeats a row within a split. Use one that does not.")
        keys = folds * kinds + role
        occurs = np.bincount(keys) > 0
        folds, found = (np.cumsum(occurs) - 1)[keys], np.flatnonzero(occurs)
        roles = np.column_stack([roles[found // kinds], found % kinds])
        if m < n and m < len(roles) * _ROWS_PER_FOLD:
            raise ValueError(
                f"cv cuts the rows into {len(roles)} or more parts, too many to draw m={m} rows "
                f"from, at {_ROWS_PER_FOLD} each. Use fewer splits or repeats, or raise m."
            )
    return folds, roles.T


def splits_of(roles: Indices) -> list[tuple[Indices, Indices]]:
    """The train and test rows of each split, from each row's role in it."""
    return [(np.flatnonzero(role & _TRAIN), np.flatnonzero(role & _TEST)) for role in roles]


def _per_row(X: Any, n: int, name: str, values: Any) -> Any:
    values = per_row(X, name, values)
    if values is not None and (length := as_table(values, name).n) != n:
        raise ValueError(f"{name} has {length} rows but X has {n}. They must have the same length.")
    return values


class Folded(NamedTuple):
    """A coreset of all folds; the arguments, with named columns parted from X; and `cut_folds`."""

    coreset: Coreset
    X: Any
    y: Any
    sample_weight: Any
    named: Named
    folds: Indices
    roles: Indices


def draw_folds(
    estimators: Sequence[Any], X: Rows, y: Any, m: int, cv: Any, groups: Any, sample_weight: Any,
    strata: Any, rng: np.random.Generator, seed: int | None, **options: Any,
) -> Folded:  # fmt: skip
    table = as_table(X, "X")
    m, n = integer("m", m), table.n
    for estimator in estimators:
        if y is None and is_supervised(estimator):
            name = type(final(estimator)).__name__
            raise ValueError(f"{name} needs y: targets, or a column's name.")

    given = {"y": y, "groups": groups, "sample_weight": sample_weight}
    check_order({"X": X, **given, "strata": strata})
    named = Named().plus(X, *given.values(), *named_columns(strata, table.names))
    y, groups, sample_weight = (_per_row(X, n, *item) for item in given.items())
    strata = Inputs(table, strata=strata).strata
    X = named.features(X)

    labels = None if y is None else as_table(y, "y").values()
    if estimators:
        classifies = is_classifier(estimators[0])
    else:
        classifies = (
            labels is not None and labels.ndim == 1 and bool(group_by(labels, "y", FEW_CLASSES))
        )
    splitter = seeded(copy(splitter_for(cv, labels, classifies, groups, rng)), seed)
    grouping = {} if groups is None else {"groups": as_table(groups, "groups").values()}
    parts, roles = cut_folds(splitter.split(np.empty((n, 0)), labels, **grouping), n, m)
    c = draw_for(
        estimators,
        X,
        y,
        m,
        folds=parts,
        strata=strata,
        sample_weight=sample_weight,
        rng=rng,
        **options,
    )
    return Folded(c, X, y, sample_weight, named, parts, roles)


def folds(
    X: Rows,
    y: PerRow = None,
    *,
    m: int = 1000,
    cv: Any = 5,
    estimator: Any = None,
    groups: PerRow = None,
    sample_weight: PerRow = None,
    strata: PerRow = None,
    loss: losses.Loss | None = None,
    method: str | Method = "balanced",
    weights: str = "importance",
    columns: Columns = None,
    scale: bool | None = None,
    random_state: Seed = None,
    n_threads: int | None = None,
) -> list[tuple[Coreset, Coreset]]:
    """The coresets that `tune` draws, for a search of your own.

    Parameters
    ----------
    X, y, m, cv
        As for `tune`. The m rows are shared among the folds.
    estimator : estimator, optional
        One like those that will be fitted. The draw then suits it, as in `tune`.
    groups, sample_weight, strata, loss, method, weights, columns, scale, random_state, n_threads
        As for `tune`.

    Returns
    -------
    list of (Coreset, Coreset)
        The training rows and the validation rows of each split. Their `indices` are positions in X,
        their `points` the features, and their weights sum to about the rows of their part.

    Raises
    ------
    ValueError
        If `cv` makes too many folds for m, or as for `coreset`.

    Examples
    --------
    >>> import numpy as np
    >>> from dppcoreset.sklearn import folds
    >>> X = np.random.default_rng(0).normal(size=(2000, 2))
    >>> train, validation = folds(X, X @ [1, 2], m=200, cv=4, random_state=0)[0]
    >>> len(train) + len(validation), round(float(validation.weights.sum()), -2)
    (200, 500.0)
    """
    drawn = draw_folds(
        [] if estimator is None else [estimator], X, y, m, cv, groups, sample_weight, strata,
        *generator(random_state), loss=loss, method=method, weights=weights, columns=columns,
        scale=scale, n_threads=n_threads,
    )  # fmt: skip
    c = drawn.coreset
    splits = splits_of(drawn.roles[:, drawn.folds[c.indices]])
    return [(c._part(train), c._part(validation)) for train, validation in splits]
