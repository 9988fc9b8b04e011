"""The transforms behind ``torch.fft`` and ``torch.stft``, one axis after the other."""

from collections.abc import Sequence
from typing import Any

import torch

import isokern as ik

from ._table import handles

# By PyTorch's number for a division by 1, by the root of the length, or by the length.
_FORWARD: tuple[Any, ...] = ("backward", "ortho", "forward")
_INVERSE = _FORWARD[::-1]


@handles("_fft_c2c")
def _complex_to_complex(x: Any, dims: Sequence[int], norm: int, forward: bool) -> Any:
    for axis in sorted(dims):
        x = (
            ik.dsp.fft(x, None, axis, _FORWARD[norm])
            if forward
            else ik.dsp.ifft(x, None, axis, _INVERSE[norm])
        )
    return x if dims else x.clone()


@handles("_fft_r2c")
def _real_to_complex(x: Any, dims: Sequence[int], norm: int, onesided: bool) -> Any:
    if not onesided:
        return _complex_to_complex(torch.complex(x, torch.zeros_like(x)), dims, norm, True)
    bins = ik.dsp.rfft(x, None, dims[-1], _FORWARD[norm])
    return _complex_to_complex(bins, dims[:-1], norm, True) if dims[:-1] else bins


@handles("_fft_c2r")
def _complex_to_real(x: Any, dims: Sequence[int], norm: int, length: int) -> Any:
    bins = _complex_to_complex(x, dims[:-1], norm, False) if dims[:-1] else x
    return ik.dsp.irfft(bins, length, dims[-1], _INVERSE[norm])
