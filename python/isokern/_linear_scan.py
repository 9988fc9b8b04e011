"""Linear recurrences of the first order."""

from typing import Any

import numpy as np

from ._dtypes import dtype_name
from ._tracers import transformable

_linear_scan_call = transformable("linear_scan", 0, 1, 2)


def linear_scan(
    a: Any, b: Any, initial: Any = None, axis: int = -1, *, device: str | None = None, out: Any = None
) -> Any:
    """``h[i] = a[i] * h[i - 1] + b[i]`` along an axis, with the same bits on every device.

    The operands are real, and broadcast. A Python number is float32 unless an array is wider.

    Args:
        initial: What comes before the first element; 0 unless given. It has the result's axes but ``axis``.

    >>> ik.linear_scan(0.5, [8, 0, 1])
    array([8., 4., 3.])
    """
    operands = (a, b, initial)
    names = [dtype_name(each.dtype) for each in operands if hasattr(each, "dtype")]
    is_narrow = bool(names) and all(name in ("float32", "float16", "bfloat16") for name in names)
    dtype = np.float32 if is_narrow else np.float64
    a, b, initial = (np.asarray(each, dtype) if type(each) in (int, float) else each for each in operands)
    return _linear_scan_call(a, b, initial, axis, device, out)
