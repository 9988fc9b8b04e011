"""What ``scipy.fft.set_backend`` takes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from . import _fft, _fftn

_ALONG_ONE_AXIS = {name: getattr(_fft, name) for name in ("fft", "ifft", "rfft", "irfft")}
_OVER_AXES = {name + axes: getattr(_fftn, name + axes) for name in _ALONG_ONE_AXIS for axes in "2n"}


class _ScipyBackend:
    """Runs ``scipy.fft``'s complex and real transforms here, on the default device.

    It declines the others, a ``plan``, and long doubles. SciPy then runs those itself, or raises if the
    backend was set with ``only=True``.
    """

    __ua_domain__ = "numpy.scipy.fft"

    def __ua_function__(
        self, method: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        name, options = method.__name__, dict(kwargs)
        transform = _ALONG_ONE_AXIS.get(name) or _OVER_AXES.get(name)
        if transform is None or options.pop("plan", None) is not None:
            return NotImplemented
        # A bare array and a named axis keep SciPy's meaning for what has time first, or looks as if it had.
        x = np.asarray(args[0] if args else options.pop("x"))
        if x.dtype.kind not in "biufc" or x.dtype.char in "gG":
            return NotImplemented
        if name in _ALONG_ONE_AXIS and len(args) < 3:
            options.setdefault("axis", -1)
        return transform(x.astype(x.dtype.newbyteorder("="), copy=False), *args[1:], **options)

    def __repr__(self) -> str:
        return "isokern.dsp.scipy_backend"


scipy_backend = _ScipyBackend()
