"""scikit-learn estimators on coresets. Needs the `sklearn` extra."""

from .._optional import require

require("sklearn")

from .._estimators.levels import LevelledClassifier  # noqa: E402
from ._estimator import CoresetEstimator  # noqa: E402
from ._folds import folds  # noqa: E402
from ._tuning import tune  # noqa: E402

__all__ = ["CoresetEstimator", "LevelledClassifier", "folds", "tune"]
