"""Signals in files."""

from __future__ import annotations

import os
import warnings
from typing import Literal

import numpy as np

from .. import _core
from .._arguments import integer
from ._samples import Capture, Operand, Samples, Signal, SignalLike

Path = str | os.PathLike[str]


def read(
    path: Path,
    *,
    format: Literal["cu8", "cs8", "cs16", "cf32"] | None = None,
    cu8_zero: float = 128,
    float64: bool = False,
    axis: int | None = None,
    iq: bool = False,
) -> Signal[Samples]:
    """Reads WAV, AIFF, FLAC, Ogg, MP3, raw IQ, SigMF, .npy, or a row or columns of numbers in text.

    The samples are (frames, channels). Passed to the functions here, they or the signal run along time.
    An audio file that is cut off gives its whole frames and a warning.

    Args:
        format: "cu8", "cs8", "cs16" or "cf32", for raw IQ whose name does not tell.
        cu8_zero: The byte that means 0 in unsigned 8-bit IQ.
        float64: Gives float64 even where float32 holds every sample.
        axis: That of a .npy matrix along which time runs, where its shape does not make that plain.
        iq: Takes two real channels, as of a stereo WAV file, for I and Q.
    """
    samples, rate, frequency, captures, messages = _core.read_signal(
        os.fspath(path), format, cu8_zero, float64, axis, iq
    )
    for message in messages:
        warnings.warn(message, stacklevel=2)
    return Signal(Samples(np.asarray(samples)), rate, frequency, tuple(Capture(*each) for each in captures))


def write(
    path: Path,
    samples: SignalLike,
    rate: float | None = None,
    *,
    frequency: float | None = None,
    encoding: Literal["pcm8", "pcm16", "pcm24", "pcm32", "float32", "float64"] | None = None,
    axis: int | None = None,
    iq: bool = False,
) -> int:
    """Writes .wav, .flac, .npy, .sigmf-meta, .sigmf-data, .cu8, .cs8, .cs16 or .cf32.

    Returns how many values were clipped, and warns if there are any.

    Args:
        samples: Floats or complex numbers, of shape (frames,) or (frames, channels). A :class:`Signal` also
            gives the rate and the tuning, unless those are passed.
        encoding: "pcm8", "pcm16", "pcm24", "pcm32", "float32" or "float64". By default WAV keeps the samples'
            precision, and FLAC has "pcm24".
        axis: That along which time runs; a .npy file keeps the layout. By default it is the first, but a
            shape that suggests the second is refused.
        iq: Writes a complex channel to WAV or FLAC as two, I and Q.
    """
    if isinstance(samples, int | float):
        raise TypeError("write takes the samples and then the rate, unlike scipy.io.wavfile.write")
    signal, captures = Operand(samples), []
    if isinstance(samples, Signal) and frequency is None:
        frequency = samples.frequency
        captures = [
            (integer("start", start), None if hz is None else float(hz)) for start, hz in samples.captures
        ]
    timing = signal.timing if rate is None else (signal.is_frames, float(rate))
    clipped = _core.write_signal(
        os.fspath(path), signal.array, timing, frequency, captures, encoding, axis, iq
    )
    if clipped:
        warnings.warn(f"{clipped} values were clipped in {os.fspath(path)!r}; scale the signal", stacklevel=2)
    return clipped
