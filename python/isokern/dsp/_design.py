"""Windows and filter design, in float64 on the host."""

from numbers import Real
from typing import Any, Literal

import numpy as np

from .. import _core
from .._arguments import integer
from .._errors import InvalidArgument

Window = str | tuple[str, float] | float
NamedWindow = tuple[str, float | None]


def named_window(window: Any) -> NamedWindow | None:
    """A window's name and parameter, or None for an array. A number is a Kaiser beta, as in SciPy."""
    if window is None:
        raise TypeError('window must not be None; "boxcar" weighs all samples alike')
    if isinstance(window, str):
        return window, None
    if isinstance(window, Real):
        return "kaiser", float(window)
    if not isinstance(window, (tuple, list)) or not window or not isinstance(window[0], str):
        return None
    if len(window) > 2:
        raise InvalidArgument(f"a window has at most one parameter, and {window!r} has {len(window) - 1}")
    return window[0], float(window[1]) if len(window) == 2 else None


def _only_named(window: Any) -> NamedWindow:
    named = named_window(window)
    if named is None:
        raise TypeError(
            f'window must be a name, or a pair such as ("kaiser", 8.6), not {type(window).__name__}'
        )
    return named


def get_window(window: Window, Nx: int, fftbins: bool = True) -> Any:
    """The samples of "boxcar", "hann", "hamming", "blackman" or ``("kaiser", beta)``.

    Args:
        fftbins: Gives the periodic window, for spectra, and not the symmetric one.

    >>> ik.dsp.get_window("hann", 4)
    array([0. , 0.5, 1. , 0.5])
    """
    return _core.get_window(_only_named(window), integer("Nx", Nx), bool(fftbins))


def _passes_zero(pass_zero: Any, cutoffs: int) -> bool:
    if not isinstance(pass_zero, str):
        return bool(pass_zero)
    if pass_zero not in ("lowpass", "highpass", "bandpass", "bandstop"):
        raise InvalidArgument(
            f"pass_zero must be a bool, lowpass, highpass, bandpass or bandstop, not {pass_zero!r}"
        )
    if pass_zero.startswith("band") == (cutoffs == 1):
        raise InvalidArgument(f"firwin: a {pass_zero} filter cannot have {cutoffs} cutoffs")
    return pass_zero in ("lowpass", "bandstop")


def firwin(
    numtaps: int,
    cutoff: Any,
    window: Window = "hamming",
    pass_zero: bool | Literal["lowpass", "highpass", "bandpass", "bandstop"] = True,
    scale: bool = True,
    fs: float | None = 2,
) -> Any:
    """The float64 taps of a windowed-sinc filter, with the same bits on every machine.

    Args:
        cutoff: One frequency or several that rise, between 0 and ``fs / 2``. The bands change there.
        pass_zero: Whether the band from 0 passes. If that up to ``fs / 2`` does, ``numtaps`` must be odd.
        scale: Makes the gain 1 in the first pass band.

    >>> ik.dsp.firwin(3, 0.1).round(4)
    array([0.068, 0.864, 0.068])
    """
    cutoffs = np.atleast_1d(np.asarray(cutoff, dtype=float))
    if cutoffs.ndim != 1:
        raise InvalidArgument(f"firwin: cutoff must be a number or a vector, not of shape {cutoffs.shape}")
    return _core.firwin(
        integer("numtaps", numtaps),
        cutoffs.tolist(),
        _only_named(window),
        _passes_zero(pass_zero, cutoffs.size),
        bool(scale),
        2.0 if fs is None else float(fs),
    )
