"""NumPy's functions that are a few of a traced value's operations, in NumPy's order."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np


def _along(x: Any, axis: int, key: Any) -> Any:
    return x[(slice(None),) * range(x.ndim)[axis] + (key,)]


def _axes(x: Any, axis: Any) -> list[int]:
    return list(range(x.ndim)) if axis is None else [range(x.ndim)[each] for each in np.atleast_1d(axis)]


def _round(x: Any, decimals: int = 0) -> Any:
    decimals = operator.index(decimals)
    if x.dtype.kind in "biu" and decimals >= 0:
        return x.copy()
    scale = 10.0 ** abs(decimals)
    return (np.rint(x * scale) / scale if decimals >= 0 else np.rint(x / scale) * scale).astype(x.dtype)


def _diff(x: Any, n: int = 1, axis: int = -1) -> Any:
    for _ in range(n):
        later, earlier = _along(x, axis, slice(1, None)), _along(x, axis, slice(-1))
        x = later != earlier if x.dtype == bool else later - earlier
    return x


def _flip(x: Any, axis: Any = None) -> Any:
    for each in _axes(x, axis):
        x = _along(x, each, slice(None, None, -1))
    return x


def _moveaxis(x: Any, source: int, destination: int) -> Any:
    order = list(range(x.ndim))
    order.insert(range(x.ndim)[destination], order.pop(source))
    return x.transpose(order)


def _nan_to_num(x: Any, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    if x.dtype.kind != "f":
        return x.copy()
    most = np.finfo(x.dtype).max
    x = np.where(x == np.inf, most if posinf is None else posinf, np.where(np.isnan(x), nan, x))
    return np.where(x == -np.inf, -most if neginf is None else neginf, x)


def _sinc(x: Any) -> Any:
    angle = np.pi * np.where(x == 0, 1e-20, x)
    return np.where(x == 0, 1, np.sin(angle) / angle)


def _isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Any:
    b = b * 1.0
    is_close = ((abs(a - b) <= atol + rtol * abs(b)) & np.isfinite(b)) | (a == b)
    return is_close | (np.isnan(a) & np.isnan(b)) if equal_nan else is_close


def _select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = np.where(condition, choice, default)
    return default


def _polyval(p: Any, x: Any) -> Any:
    value = np.zeros_like(x)
    for coefficient in np.asarray(p):
        value = value * x + coefficient
    return value


#: Each takes a traced value first.
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "around": _round,
    "count_nonzero": lambda x, axis=None, *, keepdims=False: (x != 0).sum(axis, keepdims=keepdims),
    "diff": _diff,
    "flip": _flip,
    "isclose": _isclose,
    "moveaxis": _moveaxis,
    "nan_to_num": _nan_to_num,
    "round": _round,
    "sinc": _sinc,
}

#: Each takes a list first.
OF_SEQUENCES: dict[str, Callable[..., Any]] = {"polyval": _polyval, "select": _select}
