"""Fourier transforms over several axes, and the order of their bins."""

from collections.abc import Callable
from typing import Any

from .. import _core
from .._errors import InvalidArgument
from .._tracers import transformable
from ._design import in_library
from ._fft import Norm, expect_workers
from ._samples import Integers, Operand, has_time_first, integers, with_time_first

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
    device: str | None,
    out: Any,
) -> Any:
    expect_workers(workers)
    signal, lengths, numbers = Operand(x), integers("s", s), integers("axes", axes)
    if signal.is_frames and numbers is None and (lengths is None or len(lengths) == 1):
        numbers = (0,)
    result = transform(signal.array, lengths, numbers, norm, device, out)
    return with_time_first(result, signal.is_frames and numbers in ((0,), (-2,)), out)


def fftn(
    x: Any,
    s: Integers = None,
    axes: Integers = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    device: str | None = None,
    out: Any = None,
) -> Any:
    """The transform over several axes. It has the bits of :func:`fft` along each, from the last to the first.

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
    x: Any,
    s: Integers = None,
    axes: Integers = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    device: str | None = None,
    out: Any = None,
) -> Any:
    """The inverse of :func:`fftn`."""
    return _transform(_ifftn_call, x, s, axes, norm, workers, device, out)


def rfftn(
    x: Any,
    s: Integers = None,
    axes: Integers = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    device: str | None = None,
    out: Any = None,
) -> Any:
    """:func:`rfft` along the axis that is named last, and then :func:`fftn` over the others."""
    return _transform(_rfftn_call, x, s, axes, norm, workers, device, out)


def irfftn(
    x: Any,
    s: Integers = None,
    axes: Integers = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    device: str | None = None,
    out: Any = None,
) -> Any:
    """The inverse of :func:`rfftn`. An odd length of the axis that is named last needs ``s``."""
    return _transform(_irfftn_call, x, s, axes, norm, workers, device, out)


def fft2(
    x: Any,
    s: Integers = None,
    axes: Integers = (-2, -1),
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    device: str | None = None,
    out: Any = None,
) -> Any:
    """:func:`fftn`, by default over the last two axes."""
    return _transform(_fftn_call, x, s, axes, norm, workers, device, out)


def ifft2(
    x: Any,
    s: Integers = None,
    axes: Integers = (-2, -1),
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    device: str | None = None,
    out: Any = None,
) -> Any:
    """:func:`ifftn`, by default over the last two axes."""
    return _transform(_ifftn_call, x, s, axes, norm, workers, device, out)


def rfft2(
    x: Any,
    s: Integers = None,
    axes: Integers = (-2, -1),
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    device: str | None = None,
    out: Any = None,
) -> Any:
    """:func:`rfftn`, by default over the last two axes."""
    return _transform(_rfftn_call, x, s, axes, norm, workers, device, out)


def irfft2(
    x: Any,
    s: Integers = None,
    axes: Integers = (-2, -1),
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    device: str | None = None,
    out: Any = None,
) -> Any:
    """:func:`irfftn`, by default over the last two axes."""
    return _transform(_irfftn_call, x, s, axes, norm, workers, device, out)


def _frequencies(is_one_sided: bool, n: int, d: float, xp: Any, device: Any) -> Any:
    if not hasattr(n, "__index__"):
        raise InvalidArgument(f"n must be an integer, not {n!r}")
    return in_library(_core.fftfreq(is_one_sided, n, d), xp, device)


def fftfreq(n: int, d: float = 1.0, *, xp: Any = None, device: Any = None) -> Any:
    """The frequency of each bin of :func:`fft`, for ``n`` samples that are ``d`` apart, in float64.

    Args:
        xp: The library of the result, such as ``torch``; NumPy by default.
        device: Where that library puts it.

    >>> ik.dsp.fftfreq(4, 0.5)
    array([ 0. ,  0.5, -1. , -0.5])
    """
    return _frequencies(False, n, d, xp, device)


def rfftfreq(n: int, d: float = 1.0, *, xp: Any = None, device: Any = None) -> Any:
    """As :func:`fftfreq`, for the bins of :func:`rfft`."""
    return _frequencies(True, n, d, xp, device)


def _shift(inverse: bool, x: Any, axes: Integers, device: str | None, out: Any) -> Any:
    signal = Operand(x)
    numbers = (0,) if axes is None and signal.is_frames else integers("axes", axes)
    result = _fftshift_call(inverse, signal.array, numbers, device, out)
    return with_time_first(result, signal.is_frames or has_time_first(x), out, signal.rank)


def fftshift(x: Any, axes: Integers = None, *, device: str | None = None, out: Any = None) -> Any:
    """Moves bin 0 to the middle of each axis: all of a bare array, or the first of :class:`Samples`.

    >>> ik.dsp.fftshift([0, 1, 2, -2, -1])
    array([-2, -1,  0,  1,  2])
    """
    return _shift(False, x, axes, device, out)


def ifftshift(x: Any, axes: Integers = None, *, device: str | None = None, out: Any = None) -> Any:
    """The inverse of :func:`fftshift`, which differs from it for odd lengths."""
    return _shift(True, x, axes, device, out)
