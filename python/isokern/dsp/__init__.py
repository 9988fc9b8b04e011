"""Transforms and filters with SciPy's arguments, and the same bits on the CPU, CUDA and OpenCL.

All work along one axis, with the others as a batch. By default that is time in what :func:`read` gives, and
the last axis of any other array; a bare matrix that looks like (frames, channels) needs ``axis``.

Signals are real or complex, in float32 or float64. Integers become float64, and float16 and bfloat16 become
float32. A result is of its signal's kind and on its device. ``device`` says where to compute, and ``out``
takes the result.
"""

from .._public import publish as _publish
from ._convolve import Filter, choose_conv_method, convolve, correlate, correlation_lags
from ._design import firwin, get_window
from ._fft import fft, ifft, irfft, next_fast_len, rfft
from ._files import read, write
from ._resample import resample_poly, upfirdn
from ._samples import Capture, Samples, Signal
from ._stft import istft, stft

__all__ = [
    "Capture",
    "Filter",
    "Samples",
    "Signal",
    "choose_conv_method",
    "convolve",
    "correlate",
    "correlation_lags",
    "fft",
    "firwin",
    "get_window",
    "ifft",
    "irfft",
    "istft",
    "next_fast_len",
    "read",
    "resample_poly",
    "rfft",
    "stft",
    "upfirdn",
    "write",
]

_publish(globals())
