"""Designs of recursive filters, in float64 on the host."""

from __future__ import annotations

from typing import Any, Literal, cast, overload

import numpy as np

from .. import _core
from .._arguments import whole
from .._errors import InvalidArgument, Unsupported
from ..typing import ArrayLike, ArrayT, NumPyArray
from ._design import Floats, Library, in_library

Form = Literal["ba", "zpk", "sos"]
Band = Literal[
    "lowpass", "highpass", "bandpass", "bandstop", "low", "high", "band", "stop", "lp", "hp", "bp", "bs"
]
#: The numerator and the denominator.
Ba = tuple[Floats, Floats]
#: The zeros, the poles and the gain.
Zpk = tuple[NumPyArray, NumPyArray, float]


def _designed(
    order: Any, ripple_db: Any, edges: Any, btype: str, analog: bool, output: str, fs: Any
) -> Ba | Zpk | Floats:
    if output not in ("ba", "zpk", "sos"):
        raise InvalidArgument(f'output must be "ba", "zpk" or "sos", not {output!r}')
    if analog and fs is not None:
        raise InvalidArgument("an analog filter has no fs")
    if analog and output == "sos":
        raise Unsupported('an analog filter is given as "ba" or "zpk", and not as sections')
    edges = np.asarray(edges, dtype=float).ravel().tolist()
    result: Any = _core.design_iir(
        whole(order), ripple_db, edges, btype, analog, output, 2 if fs is None else fs
    )
    if output != "zpk":
        return cast("Ba | Floats", result)
    zeros, poles, gain = result
    return (np.array(zeros) if len(edges) == 2 else np.real(zeros)), np.array(poles, complex), gain


@overload
def butter(
    N: int,
    Wn: ArrayLike,
    btype: Band = "low",
    analog: bool = False,
    output: Literal["ba"] = "ba",
    fs: float | None = None,
) -> Ba: ...
@overload
def butter(
    N: int,
    Wn: ArrayLike,
    btype: Band = "low",
    analog: bool = False,
    output: Literal["sos"] = ...,
    fs: float | None = None,
) -> Floats: ...
@overload
def butter(
    N: int,
    Wn: ArrayLike,
    btype: Band = "low",
    analog: bool = False,
    output: Literal["zpk"] = ...,
    fs: float | None = None,
) -> Zpk: ...
def butter(
    N: int,
    Wn: ArrayLike,
    btype: Band = "low",
    analog: bool = False,
    output: Form = "ba",
    fs: float | None = None,
) -> Ba | Zpk | Floats:
    """The coefficients of Butterworth's filter of order ``N``, whose gain is 3 dB down at ``Wn``.

    Args:
        Wn: One frequency, or a band's two, between 0 and ``fs / 2``. Without ``fs`` that is 1.
        btype: "lowpass", "highpass", "bandpass" or "bandstop". A band has twice the order.
        analog: Designs an analog filter, whose ``Wn`` is in radians a second.
        output: "sos" gives the sections for :func:`sosfilt`, which is the accurate form. "ba" gives the
            numerator and the denominator for :func:`lfilter`. "zpk" gives the zeros, the poles and the gain.
        fs: The sample rate, in the unit of ``Wn``.

    >>> ik.dsp.butter(1, 0.5, output="sos").round(9) + 0
    array([[0.5, 0.5, 0. , 1. , 0. , 0. ]])
    """
    return _designed(N, None, Wn, btype, analog, output, fs)


@overload
def cheby1(
    N: int,
    rp: float,
    Wn: ArrayLike,
    btype: Band = "low",
    analog: bool = False,
    output: Literal["ba"] = "ba",
    fs: float | None = None,
) -> Ba: ...
@overload
def cheby1(
    N: int,
    rp: float,
    Wn: ArrayLike,
    btype: Band = "low",
    analog: bool = False,
    output: Literal["sos"] = ...,
    fs: float | None = None,
) -> Floats: ...
@overload
def cheby1(
    N: int,
    rp: float,
    Wn: ArrayLike,
    btype: Band = "low",
    analog: bool = False,
    output: Literal["zpk"] = ...,
    fs: float | None = None,
) -> Zpk: ...
def cheby1(
    N: int,
    rp: float,
    Wn: ArrayLike,
    btype: Band = "low",
    analog: bool = False,
    output: Form = "ba",
    fs: float | None = None,
) -> Ba | Zpk | Floats:
    """Chebyshev's filter of the first kind, whose gain stays within ``rp`` decibels up to ``Wn``.

    The other arguments are those of :func:`butter`.
    """
    return _designed(N, float(rp), Wn, btype, analog, output, fs)


def iirnotch(
    w0: float, Q: float, fs: float = 2.0, *, xp: Library[ArrayT] | None = None, device: object = None
) -> tuple[ArrayT, ArrayT]:
    """The numerator and the denominator, for :func:`lfilter`, of a notch at the frequency ``w0``.

    Its width at 3 dB is ``w0 / Q``, and ``fs`` is the sample rate. ``xp`` and ``device`` are as in
    :func:`get_window`.
    """
    both: Any = _core.iirnotch(w0, Q, fs)
    return in_library(both[0], xp, device), in_library(both[1], xp, device)
