"""Small weighted subsets of large data, drawn from determinantal point processes."""

from importlib import import_module
from typing import Any

from . import dpp, features, losses, methods, reference
from ._api import coreset
from ._chunked.stream import CoresetStream
from ._draw.sampler import Sampler
from ._judge.compare import Comparison, Trial, compare
from ._judge.evaluate import Report, evaluate
from ._judge.sizes import choose_size, guaranteed_size
from ._native.build import instruction_set
from ._result.coreset import Coreset
from ._result.estimates import Estimate, ReplicateWeights
from ._select.rows import select

__all__ = [
    "Comparison",
    "Coreset",
    "CoresetStream",
    "Estimate",
    "ReplicateWeights",
    "Report",
    "Sampler",
    "Trial",
    "choose_size",
    "compare",
    "coreset",
    "dpp",
    "evaluate",
    "features",
    "guaranteed_size",
    "instruction_set",
    "losses",
    "methods",
    "reference",
    "select",
]


def __getattr__(name: str) -> Any:
    # These are slow to import, and the modules need extras.
    if name in ("plot", "sklearn"):
        return import_module(f"{__name__}.{name}")
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
