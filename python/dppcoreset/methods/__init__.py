"""How rows are drawn. Pass one of these, or its name, as `method`."""

from ._array import ArrayMethod
from ._base import Method
from ._gaussian import Gaussian
from ._independent import Sensitivity, Uniform
from ._names import Matched
from ._polynomial import Polynomial
from ._spreading import Balanced, Tree

__all__ = [
    "ArrayMethod",
    "Balanced",
    "Gaussian",
    "Matched",
    "Method",
    "Polynomial",
    "Sensitivity",
    "Tree",
    "Uniform",
]
