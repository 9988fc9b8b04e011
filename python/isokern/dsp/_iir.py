"""Recursive filters."""

from __future__ import annotations

import threading
from typing import Any, Literal, cast, overload

from .. import _core
from .._errors import InvalidArgument, Unsupported
from .._tracers import transformable
from ..typing import ArrayLike, ArrayT, DeviceLike
from ._samples import Operand, SignalLike, with_time_first

_recursion_call = transformable("recursion", 0, 1, 2, 3)
_filtfilt_call = transformable("filtfilt", 0, 1, 2)
_decimate_call = transformable("decimate", 0)

PadType = Literal["odd", "even", "constant"] | None


def _filtered(
    x: Any,
    first: Any,
    a: Any,
    axis: int | None,
    zi: Any,
    device: DeviceLike | None,
    out: ArrayT | tuple[ArrayT, ArrayT] | None,
) -> ArrayT | tuple[ArrayT, ArrayT]:
    signal = Operand(x)
    if zi is not None and out is not None and not isinstance(out, (tuple, list)):
        raise InvalidArgument("with zi, out must be a tuple of the outputs and the last state")
    arrays: Any = out if out is None or zi is not None else (out,)
    y, *zf = _recursion_call(signal.array, first, a, zi, signal.axis(axis), device, arrays)
    y = with_time_first(y, signal.passes_time_on(axis), arrays)
    return (y, zf[0]) if zf else y


@overload
def sosfilt(
    sos: ArrayLike,
    x: SignalLike[ArrayT],
    axis: int | None = None,
    zi: None = None,
    *,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT: ...
@overload
def sosfilt(
    sos: ArrayLike,
    x: SignalLike[ArrayT],
    axis: int | None = None,
    zi: ArrayLike = ...,
    *,
    device: DeviceLike | None = None,
    out: tuple[ArrayT, ArrayT] | None = None,
) -> tuple[ArrayT, ArrayT]: ...
def sosfilt(
    sos: ArrayLike,
    x: SignalLike[ArrayT],
    axis: int | None = None,
    zi: ArrayLike | None = None,
    *,
    device: DeviceLike | None = None,
    out: ArrayT | tuple[ArrayT, ArrayT] | None = None,
) -> ArrayT | tuple[ArrayT, ArrayT]:
    """Filters a signal with a cascade of second-order sections, such as :func:`butter` designs.

    Args:
        sos: A row (b0, b1, b2, 1, a1, a2) for each section. It must be float32 too for a result in float32.
        x: The signal. The result has its shape, is of its kind, and is on its device.
        axis: By default the first of :class:`Samples`, and the last of a bare array.
        zi: The sections' first state, of the shape (sections, ..., 2, ...). With it, the result is the
            outputs and the last state, and ``out`` is a tuple of two.

    >>> ik.dsp.sosfilt([[1, 0, 0, 1, -0.5, 0]], [8, 0, 0])
    array([8., 4., 2.])
    """
    return _filtered(x, sos, None, axis, zi, device, out)


@overload
def lfilter(
    b: ArrayLike,
    a: ArrayLike,
    x: SignalLike[ArrayT],
    axis: int | None = None,
    zi: None = None,
    *,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT: ...
@overload
def lfilter(
    b: ArrayLike,
    a: ArrayLike,
    x: SignalLike[ArrayT],
    axis: int | None = None,
    zi: ArrayLike = ...,
    *,
    device: DeviceLike | None = None,
    out: tuple[ArrayT, ArrayT] | None = None,
) -> tuple[ArrayT, ArrayT]: ...
def lfilter(
    b: ArrayLike,
    a: ArrayLike,
    x: SignalLike[ArrayT],
    axis: int | None = None,
    zi: ArrayLike | None = None,
    *,
    device: DeviceLike | None = None,
    out: ArrayT | tuple[ArrayT, ArrayT] | None = None,
) -> ArrayT | tuple[ArrayT, ArrayT]:
    """Runs the filter whose transfer function has the numerator ``b`` and the denominator ``a``.

    ``zi`` has the filter's order in place of the signal's length. All else is as in :func:`sosfilt`, which is
    more accurate from the order 4 or so on.

    >>> ik.dsp.lfilter([1], [1, -1], [1, 2, 3], zi=[10])
    (array([11., 13., 16.]), array([16.]))
    """
    return _filtered(x, b, _denominator(a), axis, zi, device, out)


def _denominator(a: Any) -> Any:
    if a is None:
        raise TypeError("a must be the denominator's coefficients; give 1 for a filter without feedback")
    return a


def sosfilt_zi(sos: ArrayLike[ArrayT]) -> ArrayT:
    """The state of :func:`sosfilt` after a constant input of 1. Scale it by a signal's first sample."""
    return cast("ArrayT", _core.steady_state(sos, None))


def lfilter_zi(b: ArrayLike[ArrayT], a: ArrayLike) -> ArrayT:
    """The state of :func:`lfilter` after a constant input of 1. Scale it by a signal's first sample."""
    return cast("ArrayT", _core.steady_state(b, _denominator(a)))


def _zero_phase(
    x: Any,
    first: Any,
    a: Any,
    axis: int | None,
    padtype: PadType,
    padlen: int | None,
    device: DeviceLike | None,
    out: ArrayT | None,
) -> ArrayT:
    signal = Operand(x)
    result = _filtfilt_call(signal.array, first, a, signal.axis(axis), padtype, padlen, False, device, out)
    return with_time_first(result, signal.passes_time_on(axis), out)


def sosfiltfilt(
    sos: ArrayLike,
    x: SignalLike[ArrayT],
    axis: int | None = None,
    padtype: PadType = "odd",
    padlen: int | None = None,
    *,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """Filters forward and then backward, which squares the gain and leaves no delay.

    Args:
        sos: The sections, as in :func:`sosfilt`.
        x: The signal. The result has its shape and is of its kind.
        padtype: How the signal goes on past its ends: mirrored in its end points, mirrored at them, or
            staying at them.
        padlen: The samples that are added at each end; by default three times the filter's taps.
    """
    return _zero_phase(x, sos, None, axis, padtype, padlen, device, out)


def filtfilt(
    b: ArrayLike,
    a: ArrayLike,
    x: SignalLike[ArrayT],
    axis: int | None = None,
    padtype: PadType = "odd",
    padlen: int | None = None,
    method: Literal["pad"] = "pad",
    irlen: int | None = None,
    *,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """Filters forward and then backward with the numerator ``b`` and the denominator ``a``.

    The other arguments are as in :func:`sosfiltfilt`. The only ``method`` is "pad", which ignores ``irlen``.
    """
    if method != "pad":
        raise (Unsupported if method == "gust" else InvalidArgument)(
            f'filtfilt: the method must be "pad", not {method!r}'
        )
    return _zero_phase(x, b, _denominator(a), axis, padtype, padlen, device, out)


def decimate(
    x: SignalLike[ArrayT],
    q: int,
    n: int | None = None,
    ftype: Literal["iir", "fir"] = "iir",
    axis: int | None = None,
    zero_phase: bool = True,
    *,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """Every ``q``-th sample, after a low-pass filter in the signal's precision.

    Args:
        n: The filter's order: by default 8 for Chebyshev's filter, and ``20 * q`` for "fir".
        zero_phase: Takes the filter's delay out.

    >>> ik.dsp.decimate(np.ones(100), 4, ftype="fir").shape
    (25,)
    """
    if not isinstance(ftype, str):
        raise Unsupported(
            "decimate takes no filter of your own; filter with sosfiltfilt, and slice the result"
        )
    if ftype not in ("iir", "fir"):
        raise InvalidArgument(f'decimate: ftype must be "iir" or "fir", not {ftype!r}')
    signal = Operand(x)
    result = _decimate_call(signal.array, q, n, ftype == "fir", signal.axis(axis), zero_phase, device, out)
    return with_time_first(result, signal.passes_time_on(axis), out)


class SosFilter:
    """:func:`sosfilt` of a signal that arrives in chunks. Any cuts give the bits of one call.

    Args:
        axis: By default that of time in the first chunk.
        device: By default that of the first chunk.

    >>> decay = ik.dsp.SosFilter([[1, 0, 0, 1, -0.5, 0]])
    >>> decay.process([8, 0]), decay.process([0])
    (array([8., 4.]), array([2.]))
    """

    def __init__(self, sos: ArrayLike, *, axis: int | None = None, device: DeviceLike | None = None) -> None:
        self._filter = _core.SosFilter(sos, axis, device)
        self._axis = axis
        self._lock = threading.Lock()

    def process(self, chunk: SignalLike[ArrayT], *, out: ArrayT | None = None) -> ArrayT:
        """Takes the next chunk, and returns an output for each of its samples.

        Its dtype and channels must be those of the first chunk.
        """
        signal = Operand(chunk)
        with self._lock:
            result = self._filter.process(signal.array, signal.timing, out)
        return with_time_first(result, signal.passes_time_on(self._axis), out)

    def reset(self) -> None:
        """Forgets the signal so far."""
        with self._lock:
            self._filter.reset()
