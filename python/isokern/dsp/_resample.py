"""Changes of the sample rate."""

from typing import Any

import numpy as np

from .. import _core
from .._arguments import device_name, integer
from .._call import call
from ._design import named_window
from ._samples import Operand, with_time_first


def _factor(name: str, value: Any) -> int:
    """SciPy takes a float that is whole, such as a rate that was read from a file."""
    return integer(
        name, int(value) if isinstance(value, (float, np.floating)) and float(value).is_integer() else value
    )


def upfirdn(
    h: Any,
    x: Any,
    up: int = 1,
    down: int = 1,
    axis: int | None = None,
    *,
    device: str | None = None,
    out: Any = None,
) -> Any:
    """Puts ``up - 1`` zeros between the samples, filters with ``h``, and keeps every ``down``-th output.

    >>> ik.dsp.upfirdn([1, 1], [1, 2, 3], up=2)
    array([1., 1., 2., 2., 3., 3.])
    """
    signal = Operand(x)
    options = _factor("up", up), _factor("down", down), signal.axis(axis), device_name(device)
    result = call(
        lambda gpu, arrays: _core.upfirdn(gpu, arrays[0], arrays[1], arrays[2], *options),
        (signal.array, Operand(h).vector_if_mono()),
        out,
    )
    return with_time_first(result, signal.passes_time_on(axis), out)


def resample_poly(
    x: Any,
    up: int,
    down: int,
    axis: int = 0,
    window: Any = ("kaiser", 5.0),
    *,
    device: str | None = None,
    out: Any = None,
) -> Any:
    """The signal at ``up / down`` times its rate, with no delay. As in SciPy, the default axis is the first.

    Args:
        window: That of the low-pass filter, which gets the signal's precision; or the filter's own taps.

    >>> ik.dsp.resample_poly([0, 1, 2, 3, 2, 1, 0], 2, 1)[:3].round(3)
    array([0.   , 0.468, 1.001])
    """
    signal, named = Operand(x), named_window(window)
    options = (
        _factor("up", up),
        _factor("down", down),
        named or ("", None),
        integer("axis", axis, 32),
        device_name(device),
    )
    result = call(
        lambda gpu, arrays: _core.resample_poly(gpu, arrays[0], arrays[1], arrays[2], *options),
        (signal.array, None if named else Operand(window).vector_if_mono()),
        out,
    )
    return with_time_first(result, signal.passes_time_on(axis), out)
