"""Users' own kernels for OpenCL and WebGPU."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from . import _core
from ._errors import InvalidArgument
from ._kinds import kind_of
from .typing import ArrayLike, DeviceLike


class Kernel:
    """Your own kernel for OpenCL and WebGPU devices. It is compiled for a device when it first runs there.

    Args:
        name: The function to run.
        opencl: OpenCL C with a ``kernel`` of that name. Its index is ``get_global_id(0)``.
        wgsl: WGSL with a plain function of that name, which takes the index as a ``u32``. Argument k is
            the variable at ``@group(0) @binding(k)``: an array in ``storage``, or a number in ``uniform``.

    >>> double = ik.Kernel("twice", opencl="kernel void twice(global int* x) { x[get_global_id(0)] *= 2; }")
    """

    __slots__ = ("_kernel",)

    def __init__(self, name: str, *, opencl: str | None = None, wgsl: str | None = None) -> None:
        self._kernel = _core.Kernel(name, opencl or "", wgsl or "")

    def run(self, indices: int | range, *arguments: ArrayLike, device: DeviceLike | None = None) -> None:
        """Runs the kernel once for each index, in no promised order.

        Nothing checks that it stays within its arrays.

        Args:
            indices: Their count, or a range with step 1.
            arguments: Numbers, which take the declared type, and arrays, which must have it. The kernel
                sees an array in C order. One that is elsewhere or strided is copied there, and back
                unless the kernel declares it read-only.
            device: Unless given, the GPU that holds the first array on one, else the default device.
        """
        if not isinstance(indices, range):
            indices = range(operator.index(indices))
        if indices.step != 1 or max(abs(indices.start), abs(indices.stop)) >= 2**63:
            raise InvalidArgument(f"the indices must have step 1 and fit 64 bits, unlike {indices}")
        numbers = [_number(argument) for argument in arguments]
        arrays = [argument for argument, number in zip(arguments, numbers, strict=True) if number is None]
        writable = [_is_writable(array) for array in arrays]
        self._kernel.run(indices.start, indices.stop, numbers, arrays, writable, device)


def _number(argument: Any) -> int | float | None:
    if isinstance(argument, (float, np.floating)):
        return float(argument)
    if not isinstance(argument, (int, np.integer, np.bool_)):
        return None
    if not -(2**63) <= int(argument) < 2**64:
        raise InvalidArgument(f"the argument {argument} does not fit 64 bits")
    return int(argument)


def _is_writable(array: Any) -> bool:
    try:
        kind_of(array).claim_output(array)
    except InvalidArgument:
        return False
    return True
