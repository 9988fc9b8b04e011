"""Fourier transforms over several axes, and the order of their bins."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .. import _core
from .._errors import InvalidArgument
from .._tracers import transformable
from ..typing import ArrayT, DeviceLike
from ._design import Library, in_library
from ._fft import Norm, expect_workers
from ._samples import Integers, Operand, SignalLike, has_time_first, integers, with_time_first

_fftn_call = transformable("fftn", 0)
_ifftn_call = transformable("ifftn", 0)
_rfftn_call = transformable("rfftn", 0)
_irfftn_call = transformable("irfftn", 0)
_fftshift_call = transformable("fftshift", 1)


def _transform(
    transform: Callable[..., Any],
    x: Any,
    s: Integers,
    axes: Integers,
    norm: Norm,
    workers: int | None,
    device: DeviceLike | None,
    out: ArrayT | None,
) -> ArrayT:
    expect_workers(workers)
    signal, lengths, numbers = Operand(x), integers("s", s), integers("axes", axes)
    if signal.is_frames and numbers is None and (lengths is None or len(lengths) == 1):
        numbers = (0,)
    result = transform(signal.array, lengths, numbers, norm, device, out)
    return with_time_first(result, signal.is_frames and numbers in ((0,), (-2,)), out)


def fftn(
    x: SignalLike[ArrayT],
    s: Integers = None,
    axes: Integers = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """The discrete Fourier transform over several axes.

    It has the bits of :func:`fft` along each axis, from the last to the first. The other arguments are as
    there.

    Args:
        s: The length along each axis; -1 keeps the input's. Without ``axes`` they are those of the last axes.
        axes: By default all of a bare array, and the first of :class:`Samples`.
        out: It may be ``x`` itself, and must not overlap it otherwise.

    >>> ik.dsp.fftn([[1, 2], [3, 4]]).real
    array([[10., -2.],
           [-4.,  0.]])
    """
    return _transform(_fftn_call, x, s, axes, norm, workers, device, out)


def ifftn(
    x: SignalLike[ArrayT],
    s: Integers = None,
    axes: Integers = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """The complex array whose :func:`fftn` is ``x``. The arguments are as there."""
    return _transform(_ifftn_call, x, s, axes, norm, workers, device, out)


def rfftn(
    x: SignalLike[ArrayT],
    s: Integers = None,
    axes: Integers = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """The transform of a real array over several axes. The arguments are as in :func:`fftn`.

    It is :func:`rfft` along the axis that is named last, and then :func:`fftn` over the others.
    """
    return _transform(_rfftn_call, x, s, axes, norm, workers, device, out)


def irfftn(
    x: SignalLike[ArrayT],
    s: Integers = None,
    axes: Integers = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """The real array whose :func:`rfftn` is ``x``. An odd length of the last of ``axes`` needs ``s``."""
    return _transform(_irfftn_call, x, s, axes, norm, workers, device, out)


def fft2(
    x: SignalLike[ArrayT],
    s: Integers = None,
    axes: Integers = (-2, -1),
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """The transform of images: :func:`fftn`, by default over the last two axes."""
    return _transform(_fftn_call, x, s, axes, norm, workers, device, out)


def ifft2(
    x: SignalLike[ArrayT],
    s: Integers = None,
    axes: Integers = (-2, -1),
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """The inverse of :func:`fft2`: :func:`ifftn`, by default over the last two axes."""
    return _transform(_ifftn_call, x, s, axes, norm, workers, device, out)


def rfft2(
    x: SignalLike[ArrayT],
    s: Integers = None,
    axes: Integers = (-2, -1),
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """The transform of real images: :func:`rfftn`, by default over the last two axes."""
    return _transform(_rfftn_call, x, s, axes, norm, workers, device, out)


def irfft2(
    x: SignalLike[ArrayT],
    s: Integers = None,
    axes: Integers = (-2, -1),
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """The inverse of :func:`rfft2`: :func:`irfftn`, by default over the last two axes."""
    return _transform(_irfftn_call, x, s, axes, norm, workers, device, out)


def _frequencies(is_one_sided: bool, n: int, d: float, xp: Library[ArrayT] | None, device: Any) -> ArrayT:
    if not hasattr(n, "__index__"):
        raise InvalidArgument(f"n must be an integer, not {n!r}")
    return in_library(_core.fftfreq(is_one_sided, n, d), xp, device)


def fftfreq(n: int, d: float = 1.0, *, xp: Library[ArrayT] | None = None, device: object = None) -> ArrayT:
    """The frequency of each bin of :func:`fft`, for ``n`` samples that are ``d`` apart, in float64.

    Args:
        xp: The library of the result, such as ``torch``; NumPy by default.
        device: Where that library puts it.

    >>> ik.dsp.fftfreq(4, 0.5)
    array([ 0. ,  0.5, -1. , -0.5])
    """
    return _frequencies(False, n, d, xp, device)


def rfftfreq(n: int, d: float = 1.0, *, xp: Library[ArrayT] | None = None, device: object = None) -> ArrayT:
    """The frequency of each bin of :func:`rfft`. The arguments are as in :func:`fftfreq`."""
    return _frequencies(True, n, d, xp, device)


def _shift(inverse: bool, x: Any, axes: Integers, device: DeviceLike | None, out: ArrayT | None) -> ArrayT:
    signal = Operand(x)
    numbers = (0,) if axes is None and signal.is_frames else integers("axes", axes)
    result = _fftshift_call(inverse, signal.array, numbers, device, out)
    return with_time_first(result, signal.is_frames or has_time_first(x), out, signal.rank)


def fftshift(
    x: SignalLike[ArrayT],
    axes: Integers = None,
    *,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """Moves bin 0 to the middle of each axis: all of a bare array, or the first of :class:`Samples`.

    >>> ik.dsp.fftshift([0, 1, 2, -2, -1])
    array([-2, -1,  0,  1,  2])
    """
    return _shift(False, x, axes, device, out)


def ifftshift(
    x: SignalLike[ArrayT],
    axes: Integers = None,
    *,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """The inverse of :func:`fftshift`, which differs from it for odd lengths."""
    return _shift(True, x, axes, device, out)
