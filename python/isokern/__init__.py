"""Data-parallel kernels that give the same answer on every device.

>>> import numpy as np
>>> import isokern as ik
>>> ik.scan(np.array([1, 2, 3]))
array([1, 3, 6])
"""

import atexit

from . import _core, dsp, events
from ._arrays import RunningReduce, RunningScan, argmax, argmin, digest, max, min, reduce, scan, sum
from ._devices import (
    Availability,
    DeviceInfo,
    SelftestResult,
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
from ._placement import to_device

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
    "RunningReduce",
    "RunningScan",
    "SelftestResult",
    "Unsupported",
    "argmax",
    "argmin",
    "availability",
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
