"""Changes of the sample rate."""

from __future__ import annotations

from typing import Literal

from .._arguments import whole
from .._tracers import transformable
from ..typing import ArrayT, DeviceLike
from ._design import Window, named_window
from ._samples import Operand, SignalLike, with_time_first

_upfirdn_call = transformable("upfirdn", 0, 1)
_resample_poly_call = transformable("resample_poly", 0, 5)

Extension = Literal[
    "constant", "edge", "wrap", "symmetric", "antisymmetric", "reflect", "antireflect", "smooth", "line"
]


def upfirdn(
    h: SignalLike,
    x: SignalLike[ArrayT],
    up: int = 1,
    down: int = 1,
    axis: int | None = None,
    mode: Extension = "constant",
    cval: float = 0,
    *,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """Puts ``up - 1`` zeros between the samples, filters with ``h``, and keeps every ``down``-th output.

    Args:
        h: The filter's taps.
        x: The signal. The result is of its kind, and on its device.
        mode: How the signal goes on beyond its ends: "constant", which is ``cval``, or "edge", "wrap",
            "symmetric", "antisymmetric", "reflect", "antireflect", "smooth" or "line".

    >>> ik.dsp.upfirdn([1, 1], [1, 2, 3], up=2)
    array([1., 1., 2., 2., 3., 3.])
    """
    signal = Operand(x)
    taps = Operand(h).vector_if_mono()
    result = _upfirdn_call(
        taps, signal.array, whole(up), whole(down), signal.axis(axis), mode, cval, device, out
    )
    return with_time_first(result, signal.passes_time_on(axis), out)


def resample_poly(
    x: SignalLike[ArrayT],
    up: int,
    down: int,
    axis: int = 0,
    window: Window | SignalLike = ("kaiser", 5.0),
    padtype: Extension | Literal["mean", "median", "minimum", "maximum"] = "constant",
    cval: float | None = None,
    *,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """The signal at ``up / down`` times its rate, with no delay. As in SciPy, the default axis is the first.

    Args:
        window: That of the low-pass filter, which gets the signal's precision; or the filter's own taps.
        padtype: A ``mode`` of :func:`upfirdn`, or the "mean", "median", "minimum" or "maximum" of a signal.

    >>> ik.dsp.resample_poly([0, 1, 2, 3, 2, 1, 0], 2, 1)[:3].round(3)
    array([0.   , 0.468, 1.001])
    """
    signal, named = Operand(x), named_window(window)
    taps = None if named else Operand(window).vector_if_mono()
    result = _resample_poly_call(
        signal.array, whole(up), whole(down), axis, named, taps, padtype, cval, device, out
    )
    return with_time_first(result, signal.passes_time_on(axis), out)
