"""Convolution, of whole signals and of streams."""

from __future__ import annotations

import threading
from typing import Any, Literal, cast

import numpy as np
import numpy.typing as npt

from .. import _core
from .._tracers import transformable
from ..typing import ArrayT, DeviceLike, KindT
from ._samples import Integers, Operand, SignalLike, convolution_gives_frames, integers, with_time_first

_convolve_call = transformable("convolve", 1, 3)
_over_axes_call = transformable("convolve_over_axes", 1, 2)

Mode = Literal["full", "same", "valid", "circular"]
Chosen = Literal["direct", "fft"]
Method = Literal["auto", Chosen]


def _meet_on_all_axes(signal: Operand, taps: Operand) -> bool:
    """The core's rule. Each case is a call of its own, so that it has its own gradient."""
    if (rank := signal.rank) == 1 or rank != taps.rank or signal.is_frames or taps.is_frames:
        return False
    ours, theirs = (
        each.shape if hasattr(each, "shape") else np.shape(each) for each in (signal.array, taps.array)
    )
    return rank == 0 or any(ours[k] > 1 and theirs[k] > 1 for k in range(rank - 1))


def _convolve(
    correlates: bool,
    x: Any,
    h: Any,
    mode: Mode,
    method: Method,
    axis: int | None,
    device: DeviceLike | None,
    out: ArrayT | None,
) -> ArrayT:
    signal, taps = Operand(x), Operand(h)
    if axis is None and _meet_on_all_axes(signal, taps):
        operation = "correlate" if correlates else "convolve"
        return _over_axes_call(operation, signal.array, taps.array, mode, method, None, device, out)
    result = _convolve_call(
        correlates, signal.array, signal.timing, taps.array, taps.timing, mode, method, axis, device, out
    )
    return with_time_first(result, convolution_gives_frames(signal, taps, axis), out)


def convolve(
    x: SignalLike[ArrayT],
    h: SignalLike,
    mode: Mode = "full",
    method: Method = "auto",
    axis: int | None = None,
    *,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """Convolves a signal with a filter's taps along one axis.

    The other axes broadcast, and an operand of one axis lies along ``axis``. The result is complex if an
    operand is, and in float32 only if both are. Integers give exact float64, and are refused from 2^53 on. A
    NaN or an infinity spoils only the outputs that it is part of.

    Args:
        x: The signal. The result is of its kind, and on its device.
        h: The taps.
        mode: "full" gives every output, and "valid" those for which the operands overlap wholly. "same" has
            the length of ``x``, even if ``h`` is longer. "circular" is "same" for a signal that repeats.
        method: "direct" adds the taps in order. With "fft", errors follow the loudest sample nearby.
            :func:`choose_conv_method` tells which one "auto" is.
        axis: By default the first of :class:`Samples`, and the last of bare arrays. But bare arrays of one
            rank that are both longer than 1 on an earlier axis are convolved over all axes, as in SciPy.

    >>> ik.dsp.convolve([1, 2, 3], [1, 1])
    array([1., 3., 5., 3.])
    """
    return _convolve(False, x, h, mode, method, axis, device, out)


def correlate(
    x: SignalLike[ArrayT],
    h: SignalLike,
    mode: Mode = "full",
    method: Method = "auto",
    axis: int | None = None,
    *,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """The cross-correlation of ``x`` and ``h``, which is :func:`convolve` with ``h`` reversed and conjugated.

    :func:`correlation_lags` gives the lag of each output.

    >>> ik.dsp.correlate([1, 2, 3], [1, 0], "valid")
    array([1., 2.])
    """
    return _convolve(True, x, h, mode, method, axis, device, out)


def _over_axes(
    operation: str,
    in1: Any,
    in2: Any,
    mode: Mode,
    axes: Integers,
    device: DeviceLike | None,
    out: ArrayT | None,
) -> ArrayT:
    signal, taps, numbers = Operand(in1), Operand(in2), integers("axes", axes)
    if (signal.is_frames or taps.is_frames) and (numbers is None or len(numbers) == 1):
        return _convolve(False, in1, in2, mode, "auto", numbers[0] if numbers else None, device, out)
    return _over_axes_call(operation, signal.array, taps.array, mode, "auto", numbers, device, out)


def fftconvolve(
    in1: SignalLike[ArrayT],
    in2: SignalLike,
    mode: Literal["full", "same", "valid"] = "full",
    axes: Integers = None,
    *,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """:func:`convolve` over any axes of two arrays of one rank, by the method "auto".

    Over several axes, transforms may spread a NaN or an infinity along the rows that it reaches.

    Args:
        mode: "same" gives the shape of ``in1``. For "valid", one operand must fit within the other.
        axes: By default all of bare arrays, and the first of :class:`Samples`. The others broadcast.

    >>> ik.dsp.fftconvolve([[1, 2], [3, 4]], [[1, 1], [1, 1]], "same")
    array([[ 1.,  3.],
           [ 4., 10.]])
    """
    return _over_axes("fftconvolve", in1, in2, mode, axes, device, out)


def oaconvolve(
    in1: SignalLike[ArrayT],
    in2: SignalLike,
    mode: Literal["full", "same", "valid"] = "full",
    axes: Integers = None,
    *,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """SciPy's name for a convolution in blocks. Its arguments and bits are those of :func:`fftconvolve`."""
    return _over_axes("oaconvolve", in1, in2, mode, axes, device, out)


def choose_conv_method(x: SignalLike, h: SignalLike, mode: Mode = "full", axis: int | None = None) -> Chosen:
    """The method that "auto" is for these operands. It follows from their lengths and dtypes alone.

    >>> ik.dsp.choose_conv_method(np.zeros(10_000), np.ones(500))
    'fft'
    """
    signal, taps = Operand(x), Operand(h)
    method = _core.choose_conv_method(signal.array, signal.timing, taps.array, taps.timing, mode, axis)
    return cast("Chosen", method)


def correlation_lags(in1_len: int, in2_len: int, mode: Mode = "full") -> npt.NDArray[np.int64]:
    """The lag of each output of :func:`correlate`. At lag L it is ``sum(x[j + L] * conj(h[j]))``.

    >>> ik.dsp.correlation_lags(3, 2, "same")
    array([-1,  0,  1])
    """
    return np.asarray(_core.correlation_lags(in1_len, in2_len, mode))


class Filter:
    """A causal FIR filter for a signal that arrives in chunks.

    Its outputs, joined, are the full convolution, and their bits do not depend on how the input was cut.

    Args:
        h: The taps, which are copied: a vector, or one for each channel.
        latency: The most samples that the output may wait for. A long filter is then cut into partitions
            of this length. Without it, the blocks are those of the best throughput.
        axis: By default that of time in the taps and the first chunk, as in :func:`convolve`.
        device: By default that of the first chunk.

    >>> echo = ik.dsp.Filter([1, 0, 0.5])
    >>> echo.process([2, 4]), echo.process([6]), echo.flush()
    (array([2., 4.]), array([7.]), array([2., 3.]))
    """

    def __init__(
        self,
        h: SignalLike,
        *,
        method: Method = "auto",
        latency: int | None = None,
        axis: int | None = None,
        device: DeviceLike | None = None,
    ) -> None:
        taps, self._axis = Operand(h), axis
        self._filter = _core.Filter(taps.array, taps.timing, method, latency, axis, device)
        # Only their layout is needed.
        taps.array = np.empty((0,) * taps.rank)
        self._taps = taps
        self._lock = threading.Lock()
        # flush() returns an array of this one's kind.
        self._latest: Any = ()
        self._gives_frames = False

    def process(self, chunk: SignalLike[ArrayT], *, out: ArrayT | None = None) -> ArrayT:
        """Takes the next chunk, and returns the outputs that it completes.

        Its dtype and channels must be those of the first chunk.
        """
        with self._lock:
            signal = Operand(chunk)
            result = self._filter.process(signal.array, signal.timing, out)
            self._latest = signal.array
            self._gives_frames |= convolution_gives_frames(signal, self._taps, self._axis)
            return with_time_first(result, self._gives_frames, out)

    def flush(self, *, out: KindT | None = None) -> KindT:
        """Returns the outputs that were held back, and the tail, as an array of the last chunk's kind.

        The filter is then ready for a new signal.
        """
        with self._lock:
            given: Any = out
            result: KindT = with_time_first(self._filter.flush(self._latest, out), self._gives_frames, given)
            self._latest, self._gives_frames = (), False
            return result

    def reset(self) -> None:
        """Forgets the signal so far."""
        with self._lock:
            self._filter.reset()
            self._latest, self._gives_frames = (), False

    @property
    def method(self) -> Chosen:
        """The method in use, "direct" or "fft". A complex first chunk may change it and :attr:`block`."""
        with self._lock:
            return cast("Chosen", self._filter.method)

    @property
    def block(self) -> int:
        """Outputs come in multiples of this many samples."""
        with self._lock:
            return self._filter.block
