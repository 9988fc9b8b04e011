from __future__ import annotations

from .. import _core
from ..typing import ArrayLike, ArrayT, DeviceLike


def trapezoid(
    y: ArrayLike[ArrayT],
    *,
    dx: float = 1.0,
    axis: int = -1,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """The integral of real samples that are ``dx`` apart, by the trapezoidal rule.

    >>> ik.trapezoid([[1, 2, 3], [0, 4, 0]], dx=0.5)
    array([2., 2.])
    """
    result: ArrayT = _core.call_operation("trapezoid", (y, dx, axis), device, out)
    return result
