"""Windows and filter design, in float64 on the host."""

from __future__ import annotations

from numbers import Real
from typing import Any, Literal, Protocol, TypeAlias, cast

import numpy as np
import numpy.typing as npt

from .. import _core
from .._arguments import integer
from .._errors import InvalidArgument
from ..typing import ArrayLike, ArrayT, KindT

#: A name, a name with its parameters, or the beta of Kaiser's window.
Window: TypeAlias = str | tuple[object, ...] | float
NamedWindow = tuple[Any, ...]
Floats: TypeAlias = npt.NDArray[np.float64]


class Library(Protocol[KindT]):
    """The module of an array library, such as ``torch``."""

    # We call asarray, which PyTorch does not export to type checkers.
    def stack(self, arrays: Any, /) -> KindT: ...


def named_window(window: Any) -> NamedWindow | None:
    """A window's name and parameters, or None for an array. A number is a Kaiser beta, as in SciPy."""
    if window is None:
        raise TypeError('window must not be None; "boxcar" weighs all samples alike')
    if isinstance(window, str):
        return (window,)
    if isinstance(window, Real):
        return "kaiser", float(window)
    if not isinstance(window, (tuple, list)) or not window or not isinstance(window[0], str):
        return None
    parameters = list(window[1:])
    # The weights of general_cosine.
    if len(parameters) == 1 and window[0].startswith("general") and np.ndim(parameters[0]) == 1:
        parameters = list(parameters[0])
    return window[0], *[None if k == 0 and each is None else float(each) for k, each in enumerate(parameters)]


def _only_named(window: Any) -> NamedWindow:
    named = named_window(window)
    if named is None:
        raise TypeError(
            f'window must be a name, or a tuple such as ("kaiser", 8.6), not {type(window).__name__}'
        )
    return named


def in_library(values: Any, xp: Library[ArrayT] | None, device: object) -> ArrayT:
    """A NumPy array, moved as SciPy's arguments ``xp`` and ``device`` say."""
    if xp is not None:
        library: Any = xp
        values = library.asarray(values) if device is None else library.asarray(values, device=device)
    elif device not in (None, "cpu"):
        raise InvalidArgument(f"NumPy has no arrays on {device!r}; pass a library that has as xp")
    return cast("ArrayT", values)


def get_window(
    window: Window, Nx: int, fftbins: bool = True, *, xp: Library[ArrayT] | None = None, device: object = None
) -> ArrayT:
    """The samples of a window of ``scipy.signal.get_window``, such as "hann" or ``("tukey", 0.25)``.

    Args:
        window: A name, or a tuple of a name and its parameters. A number is the beta of Kaiser's window.
        Nx: The number of samples.
        fftbins: Gives the periodic window, for spectra, and not the symmetric one.
        xp: The library of the result, which puts it on ``device``; NumPy by default.

    >>> ik.dsp.get_window("hann", 4)
    array([0. , 0.5, 1. , 0.5])
    """
    return in_library(_core.get_window(_only_named(window), integer("Nx", Nx), bool(fftbins)), xp, device)


def _passes_zero(pass_zero: Any, cutoffs: int) -> bool:
    if not isinstance(pass_zero, str) and pass_zero in (False, True):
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
    cutoff: ArrayLike,
    window: Window = "hamming",
    pass_zero: bool | Literal["lowpass", "highpass", "bandpass", "bandstop"] = True,
    scale: bool = True,
    fs: float | None = 2,
    *,
    width: float | None = None,
) -> Floats:
    """The float64 taps of a windowed-sinc filter, computed without the C library's functions.

    Args:
        numtaps: The filter's length.
        cutoff: One frequency or several that rise, between 0 and ``fs / 2``. The bands change there.
        window: What :func:`get_window` takes.
        pass_zero: Whether the band from 0 passes. If that up to ``fs / 2`` does, ``numtaps`` must be odd.
        scale: Makes the gain 1 in the first pass band.
        fs: The sample rate, in the unit of ``cutoff``.
        width: Of the transitions between bands. It chooses a Kaiser window in place of ``window``.

    >>> ik.dsp.firwin(3, 0.1).round(4)
    array([0.068, 0.864, 0.068])
    """
    cutoffs = np.atleast_1d(np.asarray(cutoff, dtype=float))
    if cutoffs.ndim != 1:
        raise InvalidArgument(f"firwin: cutoff must be a number or a vector, not of shape {cutoffs.shape}")
    if fs is not None and np.ndim(fs) != 0:
        raise InvalidArgument(f"firwin: fs must be one number, not of shape {np.shape(fs)}")
    taps = _core.firwin(
        integer("numtaps", numtaps),
        cutoffs.tolist(),
        _only_named(window),
        _passes_zero(pass_zero, cutoffs.size),
        bool(scale),
        2.0 if fs is None else float(fs),
        None if width is None else float(width),
    )
    return np.asarray(taps)
