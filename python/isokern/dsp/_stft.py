"""Short-time Fourier transforms."""

import operator
from typing import Any

import numpy as np

from .._errors import InvalidArgument
from .._tracers import transformable
from ._design import named_window
from ._samples import Operand, has_time_first, with_time_first

_stft_call = transformable("stft", 0, 2)
_istft_call = transformable("istft", 0, 2)


def _rate(fs: Any) -> float:
    if not 0 < float(fs) < np.inf:
        raise InvalidArgument(f"fs must be a positive number, not {fs}")
    return float(fs)


def _frequencies(nfft: int, rate: float, dtype: Any) -> Any:
    """What ``numpy.fft.fftfreq`` or ``rfftfreq`` gives. The latter and NumPy's names of dtypes are slow."""
    if dtype.kind == "c" if isinstance(dtype, np.dtype) else "complex" in str(dtype):
        return np.fft.fftfreq(nfft, 1 / rate)
    return np.arange(nfft // 2 + 1.0) * (1 / (nfft * (1 / rate)))


def stft(
    x: Any,
    fs: float | None = None,
    window: Any = "hann",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    *,
    axis: int | None = None,
    device: str | None = None,
    out: Any = None,
) -> tuple[Any, Any, Any]:
    """The frequencies, the times and the spectra of windowed frames, as ``scipy.signal.stft`` gives them.

    The bins replace ``axis``, and the frames are a new last axis. A real signal has one-sided spectra. The
    frequencies and times are NumPy arrays.

    Args:
        fs: By default the rate of a :class:`Signal`, and else 1.
        window: A name, ``("kaiser", beta)`` or an array.
        nperseg: The samples in a frame: 256, or the window's. It is kept for a shorter signal too.
        noverlap: Those that neighbours share; half by default.
        nfft: The length to which a frame is padded.
        out: Takes the spectra.

    >>> ik.dsp.stft(np.zeros(1000))[2].shape
    (129, 9)
    """
    signal, named = Operand(x), named_window(window)
    x, rate = signal.array, _rate((signal.timing[1] or 1) if fs is None else fs)
    spectra: Any = _stft_call(x, named, window, nperseg, noverlap, nfft, signal.axis(axis), device, out)
    length = operator.index(nperseg or (256 if named else len(window)))
    hop = length - (length // 2 if noverlap is None else operator.index(noverlap))
    dtype = x.dtype if hasattr(x, "dtype") else np.asarray(x).dtype
    return (
        _frequencies(operator.index(nfft or length), rate, dtype),
        np.arange(0, spectra.shape[-1] * hop, hop, dtype=np.float64) / rate,
        with_time_first(spectra, signal.passes_time_on(axis), out, 3),
    )


def istft(
    Zxx: Any,
    fs: float = 1.0,
    window: Any = "hann",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    input_onesided: bool = True,
    *,
    length: int | None = None,
    freq_axis: int | None = None,
    device: str | None = None,
    out: Any = None,
) -> tuple[Any, Any]:
    """The times and the signal whose :func:`stft` is closest to ``Zxx``, as in ``scipy.signal.istft``.

    Windows that leave a sample uncovered are an error.

    Args:
        nperseg: By default what the number of bins implies, which is even for one-sided spectra.
        length: Cuts the result, which may be longer than the signal was.
        freq_axis: That of the bins, which the samples replace. The frames are on the last axis. By default
            it is the first in the spectra of :class:`Samples`, and else the last but one.
        out: Takes the signal.

    >>> ik.dsp.istft(ik.dsp.stft([1, 2, 3], nperseg=4)[2], length=3)[1].round(9)
    array([1., 2., 3.])
    """
    named, rate = named_window(window), _rate(fs)
    axis = 0 if freq_axis is None and has_time_first(Zxx) else freq_axis
    signal: Any = _istft_call(
        Zxx, named, window, nperseg, noverlap, nfft, input_onesided, length, axis, device, out
    )
    axis = (-2 if axis is None else operator.index(axis)) % (len(signal.shape) + 1)
    return np.arange(signal.shape[axis]) / rate, with_time_first(
        signal, has_time_first(Zxx) and axis == 0, out
    )
