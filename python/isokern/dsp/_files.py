"""Signals in files."""

import os
import warnings
from dataclasses import dataclass
from typing import Any

from .. import _core
from .._arguments import optional_integer
from .._call import call

Path = str | os.PathLike[str]


@dataclass(frozen=True, eq=False)
class Signal:
    """What :func:`read` finds in a file."""

    #: Of shape (frames, channels). Integers in audio and IQ files are scaled to lie between -1 and 1.
    samples: Any
    #: Frames a second, if the file tells.
    rate: float | None = None
    #: What a receiver was tuned to, in Hz.
    frequency: float | None = None


def read(
    path: Path,
    *,
    format: str | None = None,
    cu8_zero: float = 128,
    float64: bool = False,
    axis: int | None = None,
) -> Signal:
    """Reads WAV, FLAC, raw IQ, SigMF, .npy, or a row or column of numbers in text.

    Time runs along the first axis of the samples, so give ``axis=0`` to the functions that work on them.

    Args:
        format: "cu8", "cs8", "cs16" or "cf32", for raw IQ whose name does not tell.
        cu8_zero: The byte that means 0 in unsigned 8-bit IQ.
        float64: Gives float64 even where float32 holds every sample.
        axis: That of a .npy matrix along which time runs, where its shape does not make that plain.
    """
    options = (
        None if format is None else str(format),
        float(cu8_zero),
        bool(float64),
        optional_integer("axis", axis, 32),
    )
    return Signal(*_core.read_signal(os.fspath(path), *options))


def write(
    path: Path,
    samples: Any,
    rate: float | None = None,
    *,
    frequency: float | None = None,
    encoding: str | None = None,
) -> int:
    """Writes .wav, .flac, .npy, .sigmf-meta, .sigmf-data, .cu8, .cs8, .cs16 or .cf32.

    Returns how many values were clipped, and warns if there are any.

    Args:
        samples: Floats or complex numbers, of shape (frames,) or (frames, channels).
        encoding: "pcm8", "pcm16", "pcm24", "pcm32", "float32" or "float64". By default WAV keeps the samples'
            precision, and FLAC has "pcm24".
    """
    options = (
        None if rate is None else float(rate),
        None if frequency is None else float(frequency),
        None if encoding is None else str(encoding),
    )
    clipped = 0

    def save(gpu: _core.GpuContext | None, arrays: list[Any]) -> None:
        nonlocal clipped
        clipped = _core.write_signal(gpu, arrays[0], os.fspath(path), *options)

    call(save, (samples, None, None))
    if clipped:
        warnings.warn(f"{clipped} values were clipped in {os.fspath(path)!r}; scale the signal", stacklevel=2)
    return clipped
