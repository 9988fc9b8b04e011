"""Short-time Fourier transforms."""

from __future__ import annotations

import operator
from typing import Any, Literal

import numpy as np

from .._arguments import whole
from .._errors import InvalidArgument, Unsupported
from .._tracers import transformable
from ..typing import ArrayLike, ArrayT, DeviceLike
from ._design import Floats, Window, named_window
from ._samples import Operand, SignalLike, has_time_first, with_time_first

stft_call = transformable("stft", 0, 2)
_istft_call = transformable("istft", 0, 2)

Detrend = Literal["constant", "linear", False] | None


def rate_of(fs: Any, *signals: Operand) -> float:
    """``fs``, else the rate of a :class:`Signal`, else 1. The core checks it."""
    if fs is not None:
        return float(fs)
    for signal in signals:
        if signal.timing[1]:
            return signal.timing[1]
    return 1.0


def detrend_name(detrend: Any) -> str:
    if callable(detrend):
        raise Unsupported(
            'only welch, csd and periodogram take a function as detrend; use "constant" or "linear"'
        )
    if detrend and not isinstance(detrend, str):
        raise InvalidArgument(f'detrend must be "constant", "linear" or False, not {detrend!r}')
    return {"c": "constant", "l": "linear"}.get(detrend, detrend) if detrend else "none"


def has_boundary(boundary: str | None) -> bool:
    return (boundary or "none").strip().lower() != "none"


def _is_complex(array: Any) -> bool:
    """NumPy's names of dtypes are slow."""
    dtype = array.dtype if hasattr(array, "dtype") else np.asarray(array).dtype
    return dtype.kind == "c" if isinstance(dtype, np.dtype) else "complex" in str(dtype)


class Framing:
    """How the core cuts a signal. Unless told, segments overlap by one ``part`` of their length."""

    __slots__ = "hop", "length", "nfft"

    def __init__(
        self, named: Any, window: Any, nperseg: Any, noverlap: Any, nfft: Any, part: int = 2
    ) -> None:
        self.length = operator.index((256 if named else len(window)) if nperseg is None else nperseg)
        self.hop = self.length - (self.length // part if noverlap is None else operator.index(noverlap))
        self.nfft = operator.index(nfft or self.length)

    def frequencies(self, rate: float, onesided: bool, x: Any, y: Any = None) -> Any:
        """What ``numpy.fft.fftfreq`` or ``rfftfreq`` gives. The latter is slow."""
        if not onesided or _is_complex(x) or (y is not None and _is_complex(y)):
            return np.fft.fftfreq(self.nfft, 1 / rate)
        return np.arange(self.nfft // 2 + 1.0) * (1 / (self.nfft * (1 / rate)))

    def times(self, count: int, rate: float, has_boundary: bool) -> Any:
        """Those of the segments' centres."""
        first = 0 if has_boundary else self.length / 2
        return np.arange(first, first + count * self.hop, self.hop, dtype=np.float64) / rate


def stft(
    x: SignalLike[ArrayT],
    fs: float | None = None,
    window: Window | ArrayLike = "hann",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Detrend = False,
    return_onesided: bool = True,
    boundary: Literal["zeros", "constant", "even", "odd"] | None = "zeros",
    padded: bool = True,
    axis: int | None = None,
    scaling: Literal["spectrum", "psd"] = "spectrum",
    *,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> tuple[Floats, Floats, ArrayT]:
    """The frequencies, the times and the spectra of windowed frames, as ``scipy.signal.stft`` gives them.

    The bins replace ``axis``, and the frames are a new last axis. The frequencies and times are NumPy arrays.

    Args:
        x: The signal. The spectra are of its kind, and on its device.
        fs: By default the rate of a :class:`Signal`, and else 1.
        window: What :func:`get_window` takes, or an array.
        nperseg: The samples in a frame: 256, or the window's. It is kept for a shorter signal too.
        noverlap: Those that neighbours share; half by default.
        nfft: The length to which a frame is padded.
        detrend: Takes each segment's mean or line of least squares out.
        return_onesided: Gives a real signal only the bins up to ``fs / 2``. A complex one always gets all.
        boundary: What goes on for half a segment beyond each end, so that the first frame is centred on 0.
        padded: Whether zeros complete a last segment, which is left out otherwise.
        scaling: "spectrum" divides by the window's sum, and "psd" makes the squares densities.
        out: Takes the spectra.

    >>> ik.dsp.stft(np.zeros(1000))[2].shape
    (129, 9)
    """
    nperseg, noverlap, nfft = whole(nperseg), whole(noverlap), whole(nfft)
    signal, named = Operand(x), named_window(window)
    x, rate = signal.array, rate_of(fs, signal)
    first = x, named, window, nperseg, noverlap, nfft, rate, scaling, detrend_name(detrend), return_onesided
    spectra: Any = stft_call(*first, signal.axis(axis), boundary or "none", padded, device, out)
    framing = Framing(named, window, nperseg, noverlap, nfft)
    return (
        framing.frequencies(rate, return_onesided, x),
        framing.times(spectra.shape[-1], rate, has_boundary(boundary)),
        with_time_first(spectra, signal.passes_time_on(axis), out, 3),
    )


def axis_of_samples(rank: int, time_axis: int, freq_axis: int | None) -> int:
    """In what :func:`istft` makes of spectra of this rank."""
    frames, bins = (
        operator.index(time_axis) % rank,
        operator.index(-2 if freq_axis is None else freq_axis) % rank,
    )
    return bins if frames == rank - 1 else frames - (frames > bins)


def istft(
    Zxx: ArrayLike[ArrayT],
    fs: float = 1.0,
    window: Window | ArrayLike = "hann",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    input_onesided: bool = True,
    boundary: bool = True,
    time_axis: int = -1,
    freq_axis: int | None = None,
    scaling: Literal["spectrum", "psd"] = "spectrum",
    *,
    length: int | None = None,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> tuple[Floats, ArrayT]:
    """The times and the signal whose :func:`stft` is closest to ``Zxx``, as in ``scipy.signal.istft``.

    Windows that leave a sample uncovered are an error.

    Args:
        Zxx: The spectra. The signal is of their kind, and on their device.
        nperseg: By default what the number of bins implies, which is even for one-sided spectra.
        boundary: Whether :func:`stft` had one, which is then cut off.
        time_axis: That of the frames. The samples replace them, or the bins if the frames are last.
        freq_axis: That of the bins: by default the first in the spectra of :class:`Samples`, and else the
            last but one.
        length: Cuts the result, which may be longer than the signal was.
        out: Takes the signal.

    >>> ik.dsp.istft(ik.dsp.stft([1, 2, 3], nperseg=4)[2], length=3)[1].round(9)
    array([1., 2., 3.])
    """
    nperseg, noverlap, nfft = whole(nperseg), whole(noverlap), whole(nfft)
    named, rate = named_window(window), rate_of(fs)
    axis = 0 if freq_axis is None and has_time_first(Zxx) else freq_axis
    first = Zxx, named, window, nperseg, noverlap, nfft, rate, scaling, input_onesided, boundary
    signal: Any = _istft_call(*first, length, time_axis, axis, device, out)
    axis = axis_of_samples(len(signal.shape) + 1, time_axis, axis)
    return np.arange(signal.shape[axis]) / rate, with_time_first(
        signal, has_time_first(Zxx) and axis == 0, out
    )
