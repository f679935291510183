"""The losses that a coreset can be drawn for. Each is a sum over rows, L(θ) = Σ w_i f(x_i, θ)."""

from ._array import ArrayLoss
from ._base import Loss
from ._clustering import KMeans, KMedian
from ._custom import Custom
from ._least_squares import LeastSquares
from ._logistic import Logistic
from ._low_rank import LowRank
from ._model import Model
from ._one_means import OneMeans

__all__ = [
    "ArrayLoss", "Custom", "KMeans", "KMedian", "LeastSquares", "Logistic", "Loss", "LowRank",
    "Model", "OneMeans",
]  # fmt: skip
