"""Designs of recursive filters, in float64 on the host."""

from typing import Any, Literal

import numpy as np

from .. import _core
from .._arguments import whole
from .._errors import InvalidArgument, Unsupported
from ._design import in_library

Form = Literal["ba", "zpk", "sos"]


def _designed(order: Any, ripple_db: Any, edges: Any, btype: str, analog: bool, output: str, fs: Any) -> Any:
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
        return result
    zeros, poles, gain = result
    return (np.array(zeros) if len(edges) == 2 else np.real(zeros)), np.array(poles, complex), gain


def butter(
    N: int, Wn: Any, btype: str = "low", analog: bool = False, output: Form = "ba", fs: float | None = None
) -> Any:
    """Butterworth's filter of order ``N``, whose gain is 3 dB down at ``Wn``.

    Args:
        Wn: One frequency, or a band's two, between 0 and ``fs / 2``. Without ``fs`` that is 1.
        btype: "lowpass", "highpass", "bandpass" or "bandstop". A band has twice the order.
        output: "sos" for :func:`sosfilt`, which is the accurate form; "ba" for :func:`lfilter`; or "zpk".

    >>> ik.dsp.butter(1, 0.5, output="sos").round(9) + 0
    array([[0.5, 0.5, 0. , 1. , 0. , 0. ]])
    """
    return _designed(N, None, Wn, btype, analog, output, fs)


def cheby1(
    N: int,
    rp: float,
    Wn: Any,
    btype: str = "low",
    analog: bool = False,
    output: Form = "ba",
    fs: float | None = None,
) -> Any:
    """Chebyshev's filter of the first kind, whose gain stays within ``rp`` decibels up to ``Wn``.

    The other arguments are those of :func:`butter`.
    """
    return _designed(N, float(rp), Wn, btype, analog, output, fs)


def iirnotch(w0: float, Q: float, fs: float = 2.0, *, xp: Any = None, device: Any = None) -> Any:
    """``b`` and ``a`` of a notch at the frequency ``w0``, whose width at 3 dB is ``w0 / Q``.

    ``xp`` and ``device`` are as in :func:`get_window`.
    """
    both: Any = _core.iirnotch(w0, Q, fs)
    return tuple(in_library(each, xp, device) for each in both)
