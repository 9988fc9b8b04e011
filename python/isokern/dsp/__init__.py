"""Transforms and filters with SciPy's arguments, and the same bits on the CPU, CUDA and OpenCL.

Most work along one axis, with the others as a batch. By default that is time in what :func:`read` gives, and
the last axis of any other array; a bare matrix that looks like (frames, channels) needs ``axis``.

Signals are real or complex, in float32 or float64. Integers become float64, and float16 and bfloat16 become
float32. A result is of its signal's kind and on its device. ``device`` says where to compute, and ``out``
takes the result.
"""

from .._public import publish as _publish
from ._convolve import (
    Filter,
    choose_conv_method,
    convolve,
    correlate,
    correlation_lags,
    fftconvolve,
    oaconvolve,
)
from ._design import firwin, get_window
from ._fft import fft, ifft, irfft, next_fast_len, rfft
from ._fftn import (
    fft2,
    fftfreq,
    fftn,
    fftshift,
    ifft2,
    ifftn,
    ifftshift,
    irfft2,
    irfftn,
    rfft2,
    rfftfreq,
    rfftn,
)
from ._files import read, write
from ._iir import SosFilter, decimate, filtfilt, lfilter, lfilter_zi, sosfilt, sosfilt_zi, sosfiltfilt
from ._iir_design import butter, cheby1, iirnotch
from ._resample import resample_poly, upfirdn
from ._samples import Capture, Samples, Signal
from ._scipy_backend import scipy_backend
from ._spectra import csd, hilbert, periodogram, spectrogram, welch
from ._stft import istft, stft

__all__ = [
    "Capture",
    "Filter",
    "Samples",
    "Signal",
    "SosFilter",
    "butter",
    "cheby1",
    "choose_conv_method",
    "convolve",
    "correlate",
    "correlation_lags",
    "csd",
    "decimate",
    "fft",
    "fft2",
    "fftconvolve",
    "fftfreq",
    "fftn",
    "fftshift",
    "filtfilt",
    "firwin",
    "get_window",
    "hilbert",
    "ifft",
    "ifft2",
    "ifftn",
    "ifftshift",
    "iirnotch",
    "irfft",
    "irfft2",
    "irfftn",
    "istft",
    "lfilter",
    "lfilter_zi",
    "next_fast_len",
    "oaconvolve",
    "periodogram",
    "read",
    "resample_poly",
    "rfft",
    "rfft2",
    "rfftfreq",
    "rfftn",
    "scipy_backend",
    "sosfilt",
    "sosfilt_zi",
    "sosfiltfilt",
    "spectrogram",
    "stft",
    "upfirdn",
    "welch",
    "write",
]

_publish(globals())
