"""Pair copulas and regular vines, right in the tails and with the same bits on the CPU, CUDA and OpenCL.

A table has a row for each observation and a column for each variable, and may be a DataFrame. A result is of
its input's kind and on its device. ``device`` says where to compute, and ``out`` takes the result.
"""

from .._public import publish as _publish
from ._fits import FitSummary
from ._frames import Table
from ._margins import Margins, ParetoTail
from ._pair import GaussianPairResult, Pair, gaussian_pair
from ._ranks import empirical_quantile, kendall_tau, kendall_tau_matrix, pseudo_obs
from ._risk import Risk, risk
from ._tables import read_table, save_pairs_plot
from ._vine import Edge, Vine

__all__ = [
    "Edge",
    "FitSummary",
    "GaussianPairResult",
    "Margins",
    "Pair",
    "ParetoTail",
    "Risk",
    "Table",
    "Vine",
    "empirical_quantile",
    "gaussian_pair",
    "kendall_tau",
    "kendall_tau_matrix",
    "pseudo_obs",
    "read_table",
    "risk",
    "save_pairs_plot",
]

_publish(globals())
