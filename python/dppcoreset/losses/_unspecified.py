"""What a coreset is drawn for when no loss is given: whatever the user may fit next."""

from dataclasses import dataclass
from numbers import Number
from typing import Any

import numpy as np

from .._checks import MAX_CLASSES
from .._input.arguments import Inputs
from .._input.groups import Groups, by_rarest_label
from .._input.rows import Data
from .._input.scaling import standardised
from ._any_model import any_model_profile
from ._balance import column_means, counts_in_bins, together
from ._base import Loss
from ._categories import with_categories
from ._cluster_profile import clustering_profile
from ._clustering import KMeans
from ._least_squares import LeastSquares
from ._logistic import FEW_CLASSES, Logistic
from ._profile import GROUP_SHARE, Profile, Scores

_K = 10
_ROWS_PER_CLASS = 4  # numbers count as classes only if the coreset has this many rows for each
_MOST_CODES = 128  # more whole numbers than this are more likely counts than codes of classes


def _is_numeric(data: Data) -> bool:
    assert data.y is not None
    kind, first = data.y.values.dtype.kind, data.y.values.flat[0]
    return kind in "fiub" or (kind == "O" and isinstance(first, Number))


def _classes(data: Data, m: int) -> Groups | None:
    """Labels are always classes. Numbers are when they take few values."""
    assert data.y is not None
    few = min(max(FEW_CLASSES, m // _ROWS_PER_CLASS), MAX_CLASSES)
    limit = few if _is_numeric(data) else data.y.table.n
    if len(data.y.table.names) > 1:
        groups = by_rarest_label(data.y.values, limit)
        return groups and groups.subset(data.positions)
    return data.y.classes(limit, data.positions)


def supervised_profile(
    data: Data, m: int, rng: np.random.Generator, classifies: bool | None = None
) -> Profile:
    """For any model of y. Unless `classifies` says, y's values tell whether they are classes."""
    assert data.y is not None
    classes, single = _classes(data, m), len(data.y.table.names) == 1
    if not _is_numeric(data):
        classifies = True
    elif classifies is None:
        few = classes is not None and single and len(classes) <= _MOST_CODES
        classifies = few and classes is not None and not np.any(classes.labels % 1)
    elif not classifies:  # A row for each value of a count would tilt a regressor to its tail.
        classes = None
    elif single:
        classes = data.y.classes(data.y.table.n, data.positions)
    profile = any_model_profile(data, classes if classifies else None, m, rng)
    scores = profile.scores
    if classes is not None and classifies:
        scores = scores.mixed((Scores.by_group(data, classes), GROUP_SHARE))
    return with_categories(profile._replace(scores=scores, classes=classes), data, m, rng)


@dataclass(frozen=True)
class Unspecified(Loss):
    """Without y, k-means for any k. With y, any model that predicts it."""

    _movable = True
    _any_k = True

    def __repr__(self) -> str:
        return "none given"

    def _read(self, inputs: Inputs) -> Data:
        return inputs.data("anything", lenient=True)

    def _scaled(self, data: Data, scale: bool | None) -> Data:
        """A table's columns have unrelated units, and the largest would get all the care."""
        wanted = data.has_units if scale is None else scale
        return standardised(data, whole_vectors=True) if wanted else data

    def _concrete(self, data: Data) -> Loss:
        if data.y is None:
            return KMeans(_K)
        if not _is_numeric(data):
            return Logistic()
        classes = _classes(data, 0) if len(data.y.table.names) == 1 else None
        labelled = classes is not None and len(classes) > 1 and not np.any(classes.labels % 1)
        return Logistic() if labelled else LeastSquares()

    def _reads_y(self, data: Data) -> bool:
        return True

    def _check(self, data: Data) -> None:
        if data.y is not None and _is_numeric(data):
            data.with_targets()
        elif data.y is not None:
            _classes(data, 0)

    def _profile(self, data: Data, m: int, rng: np.random.Generator) -> Profile:
        if data.y is not None:
            return supervised_profile(data, m, rng)
        profile = clustering_profile(data, _K, m, 2, rng, any_k=self._any_k)
        balance = together(profile.balance, column_means(data))
        # Columns in unrelated units are asked about by group, and coordinates seldom are.
        if data.scaling is not None:
            balance = together(balance, counts_in_bins(data))
        return with_categories(profile._replace(balance=balance), data, m, rng)

    def _cost(self, theta: Any, data: Data) -> float:
        return self._concrete(data)._cost(theta, data)


class Summarising(Unspecified):
    """A summary has so many rows for each draw that it keeps small clusters unsought."""

    _any_k = False


def resolve_loss(loss: Loss | None) -> Loss:
    if loss is None:
        return Unspecified()
    if not isinstance(loss, Loss):
        raise TypeError(
            f"loss must be from dppcoreset.losses, such as losses.KMeans(10), not {loss!r}."
        )
    return loss
