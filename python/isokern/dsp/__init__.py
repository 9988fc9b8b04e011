"""Transforms and filters with SciPy's arguments, and the same bits on the CPU, CUDA and OpenCL.

All work along one axis, with the others as a batch. Signals are real or complex, in float32 or float64;
integers become float64. A result is of its signal's kind and on its device. ``device`` says where to compute,
and ``out`` takes the result.
"""

from .._public import publish as _publish
from ._convolve import Filter, choose_conv_method, convolve, correlate, correlation_lags
from ._design import firwin, get_window
from ._fft import fft, ifft, irfft, next_fast_len, rfft
from ._files import Signal, read, write
from ._resample import resample_poly, upfirdn
from ._stft import istft, stft

__all__ = [
    "Filter",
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
