"""Fourier transforms."""

from __future__ import annotations

from typing import Any, Literal

from .. import _core
from .._arguments import optional_integer
from .._errors import InvalidArgument
from .._tracers import Operation, transformable
from ..typing import ArrayT, DeviceLike
from ._samples import Operand, Samples, Signal, SignalLike, with_time_first

_fft_call = transformable("fft", 0)
_ifft_call = transformable("ifft", 0)
_rfft_call = transformable("rfft", 0)
_irfft_call = transformable("irfft", 0)

Norm = Literal["backward", "ortho", "forward"] | None


def expect_workers(workers: int | None) -> None:
    if optional_integer("workers", workers) == 0:
        raise InvalidArgument("workers must not be zero; the device decides the number of threads")


def _transform(
    transform: Operation,
    x: Any,
    n: int | None,
    axis: int | None,
    norm: Norm,
    workers: int | None,
    device: DeviceLike | None,
    out: ArrayT | None,
) -> ArrayT:
    if workers is not None:
        expect_workers(workers)
    if not isinstance(x, (Signal, Samples)):
        return transform(x, n, axis, norm, device, out)
    signal = Operand(x)
    result = transform(signal.array, n, signal.axis(axis), norm, device, out)
    return with_time_first(result, signal.passes_time_on(axis), out)


def fft(
    x: SignalLike[ArrayT],
    n: int | None = None,
    axis: int | None = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """The discrete Fourier transform along an axis, in O(n log n) for every length.

    Args:
        x: A real or complex signal. The result is complex, of its kind, and on its device.
        n: The length, up to 2^28. The end of the axis is cut, or padded with zeros.
        axis: By default the first of :class:`Samples`, and the last of a bare array.
        norm: The direction that is divided by n, "backward" by default. "ortho" divides both by sqrt(n).
        overwrite_x: Changes nothing: ``x`` is kept, unless it is ``out``.
        workers: Changes nothing: the device decides the number of threads.
        out: It may be ``x`` itself, and must not overlap it otherwise.

    >>> ik.dsp.fft([1, 2, 3, 4])
    array([10.+0.j, -2.+2.j, -2.+0.j, -2.-2.j])
    """
    return _transform(_fft_call, x, n, axis, norm, workers, device, out)


def ifft(
    x: SignalLike[ArrayT],
    n: int | None = None,
    axis: int | None = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """The complex signal whose :func:`fft` is ``x``. The arguments are as there.

    >>> ik.dsp.ifft([4, 0, 0, 0]).real
    array([1., 1., 1., 1.])
    """
    return _transform(_ifft_call, x, n, axis, norm, workers, device, out)


def rfft(
    x: SignalLike[ArrayT],
    n: int | None = None,
    axis: int | None = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """The first ``n // 2 + 1`` bins of a real signal's :func:`fft`. The arguments are as there.

    >>> abs(ik.dsp.rfft([1, 0, -1, 0]))
    array([0., 2., 0.])
    """
    return _transform(_rfft_call, x, n, axis, norm, workers, device, out)


def irfft(
    x: SignalLike[ArrayT],
    n: int | None = None,
    axis: int | None = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """The real signal whose :func:`rfft` is ``x``.

    From m bins it gives ``2 * (m - 1)`` samples, so an odd length needs ``n``.

    >>> ik.dsp.irfft([1, 2, 3])
    array([ 2. , -0.5,  0. , -0.5])
    """
    return _transform(_irfft_call, x, n, axis, norm, workers, device, out)


def next_fast_len(target: int, real: bool = False) -> int:
    """The least length from ``target`` on with no prime factor above 11, or above 5 if ``real``.

    >>> ik.dsp.next_fast_len(4099)
    4116
    """
    return _core.next_fast_len(target, real)
