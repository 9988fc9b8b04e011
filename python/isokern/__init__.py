"""Data-parallel kernels that give the same answer on every device.

>>> import numpy as np
>>> import isokern as ik
>>> ik.scan(np.array([1, 2, 3]))
array([1, 3, 6])
"""

import atexit

# The first loads libraries that the second must find.
from . import _conda, _core, copula, dsp, events, mpi  # noqa: F401
from ._arrays import RunningReduce, RunningScan, argmax, argmin, digest, max, min, reduce, scan, sum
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
from ._gpu_array import GpuArray
from ._kernel import Kernel
from ._partial import PartialSum
from ._placement import to_device
from ._public import publish as _publish
from ._tracers import keep_methods_bound as _keep_methods_bound

__all__ = [
    "Availability",
    "BackendError",
    "DeviceInfo",
    "DeviceUnavailable",
    "Error",
    "FileError",
    "FormatError",
    "GpuArray",
    "InvalidArgument",
    "Kernel",
    "OutOfMemory",
    "PartialSum",
    "RunningReduce",
    "RunningScan",
    "SelftestReport",
    "SelftestResult",
    "SkippedCheck",
    "Unsupported",
    "argmax",
    "argmin",
    "availability",
    "copula",
    "default_device",
    "devices",
    "digest",
    "dsp",
    "events",
    "fence",
    "is_available",
    "last_device",
    "max",
    "min",
    "mpi",
    "reduce",
    "scan",
    "selftest",
    "set_default_device",
    "set_threads",
    "shutdown",
    "sum",
    "threads",
    "to_device",
]

__version__: str = _core.version()

atexit.register(shutdown)

_keep_methods_bound(_core)
_publish(globals())
