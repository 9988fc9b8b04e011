"""Estimates of spectra, and the analytic signal."""

from __future__ import annotations

import operator
import warnings
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from .. import _core
from .._arguments import integer, whole
from .._errors import InvalidArgument, Unsupported
from .._tracers import transformable
from ..typing import ArrayLike, ArrayT, DeviceLike, NumPyArray
from ._design import Floats, Window, named_window
from ._samples import Operand, SignalLike, with_time_first
from ._stft import Detrend, Framing, detrend_name, rate_of, stft_call

_hilbert_call = transformable("hilbert", 0)

Scaling = Literal["density", "spectrum"]
Average = Literal["mean", "median"]


def _length(signal: Operand, axis: int | None) -> int:
    axis = signal.axis(axis)
    axis = -1 if axis is None else operator.index(axis)
    if not -signal.rank <= axis < signal.rank:
        raise InvalidArgument(f"axis {axis} does not exist; the signal has {signal.rank} axes")
    return int(np.shape(signal.array)[axis])


def _fitted(nperseg: int | None, named: Any, samples: int) -> tuple[int | None, str | None]:
    """A named window is shortened to the signal, with a warning for a call that succeeds."""
    wanted = 256 if nperseg is None else integer("nperseg", nperseg)
    if not named or not 0 < samples < wanted:
        return nperseg, None
    return samples, f"nperseg={wanted} is greater than signal length {samples}, which is used"


def _detrended_by(
    function: Callable[[NumPyArray], ArrayLike],
    signal: Operand,
    axis: int | None,
    samples: int,
    framing: Framing,
) -> Any:
    """A row of the segments, each passed through ``function``, of a signal that is padded to ``samples``."""
    if not isinstance(signal.array, (np.ndarray, list, tuple)):
        raise Unsupported('a function as detrend needs NumPy arrays; use "constant" or "linear"')
    axis = signal.axis(axis)
    lines = np.moveaxis(np.asarray(signal.array), -1 if axis is None else axis, -1)
    lines = np.pad(lines, [(0, 0)] * (lines.ndim - 1) + [(0, samples - lines.shape[-1])])
    starts = range(0, samples - framing.length + 1, framing.hop)
    segments = [np.asarray(function(lines[..., start : start + framing.length].copy())) for start in starts]
    if any(segment.shape != (*lines.shape[:-1], framing.length) for segment in segments):
        raise InvalidArgument("a function as detrend must keep the shape of a segment")
    return np.moveaxis(np.concatenate(segments, -1), -1, -1 if axis is None else axis)


def _averaged(
    given: list[Any],
    fs: float | None,
    window: Any,
    nperseg: int | None,
    noverlap: int | None,
    nfft: int | None,
    detrend: Any,
    onesided: bool,
    scaling: Scaling,
    axis: int | None,
    average: Average,
    device: DeviceLike | None,
    out: Any,
) -> tuple[Any, Any]:
    """``welch`` of one signal, or ``csd`` of two."""
    signals, named = [Operand(x) for x in given], named_window(window)
    rate, samples = rate_of(fs, *signals), max(_length(signal, axis) for signal in signals)
    nperseg, noverlap, nfft = whole(nperseg), whole(noverlap), whole(nfft)
    nperseg, warning = _fitted(nperseg, named, samples)
    arrays = [signal.array for signal in signals]
    if callable(detrend) and samples > 0:
        framing = Framing(named, window, nperseg, noverlap, nfft)
        if not 0 < framing.hop <= framing.length <= samples:
            raise InvalidArgument(f"segments must have from 1 to {samples} samples, and overlap by fewer")
        arrays = [_detrended_by(detrend, signal, axis, samples, framing) for signal in signals]
        noverlap = 0
    operands = arrays[0], signals[0].timing, arrays[1] if arrays[1:] else None, signals[-1].timing
    trend = "none" if callable(detrend) else detrend_name(detrend)
    options: tuple[Any, ...] = (
        named,
        window,
        nperseg,
        noverlap,
        nfft,
        rate,
        scaling,
        trend,
        onesided,
        axis,
        average,
    )
    arguments: tuple[Any, ...] = (*operands, *options, device, out)
    powers: Any = _core.welch(*arguments)
    if 0 in powers.shape:
        return np.empty(powers.shape), powers
    if warning:
        warnings.warn(warning, stacklevel=3)
    frequencies = Framing(named, window, nperseg, noverlap, nfft).frequencies(rate, onesided, *arrays)
    return frequencies, with_time_first(powers, any(signal.passes_time_on(axis) for signal in signals), out)


def welch(
    x: SignalLike[ArrayT],
    fs: float | None = None,
    window: Window | ArrayLike = "hann",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Detrend | Callable[[NumPyArray], ArrayLike] = "constant",
    return_onesided: bool = True,
    scaling: Scaling = "density",
    axis: int | None = None,
    average: Average = "mean",
    *,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> tuple[Floats, ArrayT]:
    """The frequencies, and the segments' average power at each, as ``scipy.signal.welch`` gives them.

    The bins replace ``axis``. The mean stores no frames. :func:`stft` describes the other arguments.

    Args:
        nperseg: 256, or the window's. A named window is shortened to the signal, with a warning.
        detrend: Also a function, which is given each segment of NumPy arrays along its last axis.
        scaling: "density" gives powers for each unit of ``fs``, and "spectrum" a tone's mean square.
        average: "median" resists bursts, and stores the powers of a signal's segments.
        out: Takes the powers.

    >>> ik.dsp.welch([1, 0, -1, 0] * 4, window="boxcar", nperseg=4, scaling="spectrum")
    (array([0.  , 0.25, 0.5 ]), array([0. , 0.5, 0. ]))
    """
    return _averaged(
        [x],
        fs,
        window,
        nperseg,
        noverlap,
        nfft,
        detrend,
        return_onesided,
        scaling,
        axis,
        average,
        device,
        out,
    )


def csd(
    x: SignalLike[ArrayT],
    y: SignalLike,
    fs: float | None = None,
    window: Window | ArrayLike = "hann",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Detrend | Callable[[NumPyArray], ArrayLike] = "constant",
    return_onesided: bool = True,
    scaling: Scaling = "density",
    axis: int | None = None,
    average: Average = "mean",
    *,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> tuple[Floats, ArrayT]:
    """The frequencies, and the cross spectrum ``conj(X) Y`` at each, as ``scipy.signal.csd`` gives them.

    The other axes broadcast, and zeros lengthen the shorter signal. The result is complex unless ``y is x``.
    The arguments are as in :func:`welch`.

    >>> ik.dsp.csd([1, 0, -1, 0], [0, 2, 0, -2], window="boxcar", nperseg=4, scaling="spectrum")[1].imag
    array([ 0., -1.,  0.])
    """
    given = [x] if y is x else [x, y]
    return _averaged(
        given,
        fs,
        window,
        nperseg,
        noverlap,
        nfft,
        detrend,
        return_onesided,
        scaling,
        axis,
        average,
        device,
        out,
    )


def periodogram(
    x: SignalLike[ArrayT],
    fs: float | None = None,
    window: Window | ArrayLike | None = "boxcar",
    nfft: int | None = None,
    detrend: Detrend | Callable[[NumPyArray], ArrayLike] = "constant",
    return_onesided: bool = True,
    scaling: Scaling = "density",
    axis: int | None = None,
    *,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> tuple[Floats, ArrayT]:
    """The frequencies, and the power at each, as ``scipy.signal.periodogram`` gives them.

    It is :func:`welch` of one segment, which is the whole signal or its first ``nfft`` samples.

    >>> ik.dsp.periodogram([1, 0, -1, 0], scaling="spectrum")[1]
    array([0. , 0.5, 0. ])
    """
    signal = Operand(x)
    length, rate = _length(signal, axis), rate_of(fs, signal)
    if nfft is not None and 0 < nfft < length:
        along = signal.axis(axis)
        before = (slice(None),) * ((-1 if along is None else along) % signal.rank)
        array = signal.array if hasattr(signal.array, "shape") else np.asarray(signal.array)
        x, length = array[(*before, slice(nfft))], nfft
        axis = along
    window = "boxcar" if window is None else window
    return welch(
        x, rate, window, length, 0, nfft, detrend, return_onesided, scaling, axis, device=device, out=out
    )


def spectrogram(
    x: SignalLike[ArrayT],
    fs: float | None = None,
    window: Window | ArrayLike = ("tukey", 0.25),
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Detrend = "constant",
    return_onesided: bool = True,
    scaling: Scaling = "density",
    axis: int | None = None,
    mode: Literal["psd", "complex", "magnitude", "angle", "phase"] = "psd",
    *,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> tuple[Floats, Floats, ArrayT]:
    """The frequencies, the times and the segments' powers, as ``scipy.signal.spectrogram`` gives them.

    The bins replace ``axis``, and the frames are a new last axis. See :func:`welch` for the other arguments.

    Args:
        noverlap: An eighth of ``nperseg`` by default.
        mode: "complex" gives the spectra, and has gradients. "phase" unwraps their angle along the bins.

    >>> ik.dsp.spectrogram(np.zeros(1000))[2].shape
    (129, 4)
    """
    signal, named = Operand(x), named_window(window)
    rate, trend, along = rate_of(fs, signal), detrend_name(detrend), signal.axis(axis)
    nperseg, noverlap, nfft = whole(nperseg), whole(noverlap), whole(nfft)
    nperseg, warning = _fitted(nperseg, named, _length(signal, axis))
    framing = Framing(named, window, nperseg, noverlap, nfft, 8)
    first = signal.array, named, window, nperseg, framing.length - framing.hop, nfft, rate
    values: Any
    if mode == "complex" and scaling in ("density", "spectrum"):
        as_stft = "psd" if scaling == "density" else scaling
        values = stft_call(*first, as_stft, trend, return_onesided, along, "none", False, device, out)
    else:
        values = _core.spectrogram(*first, scaling, trend, return_onesided, along, mode, device, out)
    if warning:
        warnings.warn(warning, stacklevel=2)
    return (
        framing.frequencies(rate, return_onesided, signal.array),
        framing.times(values.shape[-1], rate, False),
        with_time_first(values, signal.passes_time_on(axis), out, 3),
    )


def hilbert(
    x: SignalLike[ArrayT],
    N: int | None = None,
    axis: int | None = None,
    *,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """The analytic signal of a real one, whose imaginary part is the Hilbert transform.

    Args:
        N: The length to which the signal is cut or padded.

    >>> abs(ik.dsp.hilbert([2, 0, -2, 0]))
    array([2., 2., 2., 2.])
    """
    signal = Operand(x)
    result = _hilbert_call(signal.array, N, signal.axis(axis), device, out)
    return with_time_first(result, signal.passes_time_on(axis), out)
