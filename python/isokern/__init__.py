"""Data-parallel kernels that give the same bits on the CPU, CUDA and OpenCL.

>>> import numpy as np
>>> import isokern as ik
>>> ik.scan(np.array([1, 2, 3]))
array([1, 3, 6])
"""

import atexit
from typing import TYPE_CHECKING

# The first loads libraries that the second must find.
from . import _conda, _core, _operations, copula, dsp, events, mpi, random  # noqa: F401
from ._arrays import RunningReduce, RunningScan, argmax, argmin, digest, max, min, prod, reduce, scan, sum
from ._devices import (
    Availability,
    DeviceInfo,
    SelftestReport,
    SelftestResult,
    SkippedCheck,
    availability,
    default_device,
    devices,
    fence,
    is_available,
    last_device,
    selftest,
    set_default_device,
    set_threads,
    shutdown,
    threads,
)
from ._elementwise import FUNCTIONS as _FUNCTIONS
from ._elementwise import arange, astype, bit_cast, take
from ._errors import (
    BackendError,
    DeviceUnavailable,
    Error,
    FileError,
    FormatError,
    InvalidArgument,
    OutOfMemory,
    Unsupported,
)
from ._fuse import Fused, fuse
from ._gpu_array import GpuArray
from ._kernel import Kernel
from ._linear_scan import linear_scan
from ._loops import fori_loop, while_loop
from ._operations import *  # noqa: F403
from ._partial import PartialMean, PartialSum, PartialVar
from ._placement import to_device
from ._products import conv2d, matmul
from ._public import publish as _publish
from ._scatter import PartialHistogram, PartialScatter, bincount, histogram, scatter_add, segment_sum
from ._sorting import Topk, argsort, compress, nonzero, quantile, searchsorted, sort, topk, unique
from ._statistics import all, any, dot, log_softmax, logsumexp, mean, norm, softmax, std, var
from ._traced import Traced
from ._tracers import keep_methods_bound as _keep_methods_bound

__all__ = [
    "Availability",
    "BackendError",
    "DeviceInfo",
    "DeviceUnavailable",
    "Error",
    "FileError",
    "FormatError",
    "Fused",
    "GpuArray",
    "InvalidArgument",
    "Kernel",
    "OutOfMemory",
    "PartialHistogram",
    "PartialMean",
    "PartialScatter",
    "PartialSum",
    "PartialVar",
    "RunningReduce",
    "RunningScan",
    "SelftestReport",
    "SelftestResult",
    "SkippedCheck",
    "Topk",
    "Traced",
    "Unsupported",
    "all",
    "any",
    "arange",
    "argmax",
    "argmin",
    "argsort",
    "astype",
    "availability",
    "bincount",
    "bit_cast",
    "compress",
    "conv2d",
    "copula",
    "default_device",
    "devices",
    "digest",
    "dot",
    "dsp",
    "events",
    "fence",
    "fori_loop",
    "fuse",
    "histogram",
    "is_available",
    "last_device",
    "linear_scan",
    "log_softmax",
    "logsumexp",
    "matmul",
    "max",
    "mean",
    "min",
    "mpi",
    "nonzero",
    "norm",
    "prod",
    "quantile",
    "random",
    "reduce",
    "scan",
    "scatter_add",
    "searchsorted",
    "segment_sum",
    "selftest",
    "set_default_device",
    "set_threads",
    "shutdown",
    "softmax",
    "sort",
    "std",
    "sum",
    "take",
    "threads",
    "to_device",
    "topk",
    "unique",
    "var",
    "while_loop",
]

globals().update(_FUNCTIONS)
__all__.extend(_FUNCTIONS)
__all__ += _operations.__all__

if TYPE_CHECKING:
    from ._functions import *  # noqa: F403

__version__: str = _core.version()

atexit.register(shutdown)

_keep_methods_bound(_core)
_publish(globals())
