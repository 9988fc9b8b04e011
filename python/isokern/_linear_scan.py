"""Linear recurrences of the first order."""

from __future__ import annotations

from typing import Any

import numpy as np

from ._dtypes import dtype_name
from ._errors import InvalidArgument
from ._tracers import transformable
from .dsp._samples import Operand, with_time_first
from .typing import ArrayLike, ArrayT, DeviceLike

_linear_scan_call = transformable("linear_scan", 0, 1, 2)


def linear_scan(
    a: ArrayLike[ArrayT],
    b: ArrayLike[ArrayT],
    initial: ArrayLike | None = None,
    axis: int | None = None,
    *,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """Runs the recurrence ``h[i] = a[i] * h[i - 1] + b[i]`` along an axis, and returns ``h``.

    The operands are real, and broadcast. A Python number is float32 unless an array is wider. ``device`` and
    ``out`` are as in :func:`scan`.

    Args:
        a: The factors on the element before.
        b: The terms that are added.
        initial: What comes before the first element; 0 unless given. It has the result's axes but ``axis``.
        axis: Unless given, the last; for the samples of :func:`isokern.dsp.read`, that of time.

    >>> ik.linear_scan(0.5, [8, 0, 1])
    array([8., 4., 3.])
    """
    given = Operand(a), Operand(b)
    has_frames = any(each.is_frames for each in given)
    operands: tuple[Any, ...] = (given[0].array, given[1].array, initial)
    names = [dtype_name(each.dtype) for each in operands if hasattr(each, "dtype")]
    is_narrow = bool(names) and all(name in ("float32", "float16", "bfloat16") for name in names)
    dtype = np.float32 if is_narrow else np.float64
    a, b, initial = (np.asarray(each, dtype) if type(each) in (int, float) else each for each in operands)
    if axis is None and has_frames and any(each.rank == 1 for each in given):
        raise InvalidArgument("a vector would lie along the channels; write vector[:, None], or give axis")
    result = _linear_scan_call(
        a, b, initial, (-2 if has_frames else -1) if axis is None else axis, device, out
    )
    return with_time_first(result, any(each.passes_time_on(axis) for each in given), out)
