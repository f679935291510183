"""Exact samplers for determinantal point processes on the rows 0, ..., n − 1."""

from ._base import DPP
from ._ensembles import FixedSizeDPP, LEnsemble
from ._greedy import greedy
from ._marginal import MarginalDPP
from ._projection import ProjectionDPP
from ._tree import TreeDPP
from ._walk import KernelDPP

__all__ = [
    "DPP",
    "FixedSizeDPP",
    "KernelDPP",
    "LEnsemble",
    "MarginalDPP",
    "ProjectionDPP",
    "TreeDPP",
    "greedy",
]
