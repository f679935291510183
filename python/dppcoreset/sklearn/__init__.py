"""scikit-learn estimators on coresets. Needs the `sklearn` extra."""

from .._optional import require

require("sklearn")

from ._estimator import CoresetEstimator  # noqa: E402
from ._tuning import tune  # noqa: E402

__all__ = ["CoresetEstimator", "tune"]
