"""Statistics, which work alone and inside fused functions."""

import functools
from typing import Any

import numpy as np

from ._arrays import Axes
from ._errors import InvalidArgument
from ._fuse import Traces
from ._products import matmul
from ._trace import current
from ._traced import expect_no_placement, trace_statistic
from ._tracers import is_compiling, opaque


@functools.lru_cache(maxsize=1024, typed=True)
def _traces(name: str, *options: Any) -> Traces:
    return Traces(lambda *arrays: trace_statistic(name, arrays, *options))


def _evaluate(
    name: str,
    arrays: tuple[Any, ...],
    axis: Any,
    dtype: Any,
    keepdims: bool,
    ddof: float,
    ord: float | None,
    device: Any,
    out: Any,
) -> Any:
    if current.trace is not None:
        expect_no_placement(device, out)
        return trace_statistic(name, arrays, axis, dtype, keepdims, ddof, ord)
    traces = _traces(name, tuple(axis) if type(axis) is list else axis, dtype, keepdims, ddof, ord)
    return traces.call(arrays, device, out)


_statistic = opaque("statistic", _evaluate, 1)


def _rank(x: Any) -> int:
    return int(x.ndim if hasattr(x, "ndim") else np.ndim(x))


def any(
    x: Any, axis: Axes = None, out: Any = None, keepdims: bool = False, *, device: str | None = None
) -> Any:
    """Whether some element is not 0."""
    return _statistic("any", (x,), axis, None, keepdims, 0, None, device, out)


def all(
    x: Any, axis: Axes = None, out: Any = None, keepdims: bool = False, *, device: str | None = None
) -> Any:
    """Whether no element is 0."""
    return _statistic("all", (x,), axis, None, keepdims, 0, None, device, out)


def mean(
    x: Any,
    axis: Axes = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    device: str | None = None,
) -> Any:
    """:func:`sum`, divided by the count. Integers are added as float64.

    >>> ik.mean([[1, 2], [4, 8]], axis=0)
    array([2.5, 5. ])
    """
    return _statistic("mean", (x,), axis, dtype, keepdims, 0, None, device, out)


def var(
    x: Any,
    axis: Axes = None,
    dtype: Any = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    device: str | None = None,
) -> Any:
    """The sum of the squares about the :func:`mean`, divided by the count less ``ddof``."""
    return _statistic("var", (x,), axis, dtype, keepdims, ddof, None, device, out)


def std(
    x: Any,
    axis: Axes = None,
    dtype: Any = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    device: str | None = None,
) -> Any:
    """The square root of :func:`var`."""
    return _statistic("std", (x,), axis, dtype, keepdims, ddof, None, device, out)


def dot(a: Any, b: Any, out: Any = None, *, dtype: Any = None, device: str | None = None) -> Any:
    """The :func:`sum` of products over the last axis of ``a`` and the one before the last of ``b``.

    For two matrices it is :func:`matmul`.
    """
    if _rank(a) == _rank(b) == 2 and (is_compiling() or current.trace is None):
        return matmul(a, b, dtype=dtype, device=device, out=out)
    return _statistic("dot", (a, b), None, dtype, False, 0, None, device, out)


def norm(
    x: Any,
    ord: float | str | None = None,
    axis: Axes = None,
    keepdims: bool = False,
    *,
    dtype: Any = None,
    device: str | None = None,
    out: Any = None,
) -> Any:
    """As ``numpy.linalg.norm``, but for the norms of a matrix that need its singular values.

    >>> ik.norm([[3, -4], [0, 1]], axis=1), float(ik.norm([3, -4], 1))
    (array([5., 1.]), 7.0)
    """
    if isinstance(ord, str):
        if ord != "fro":
            raise InvalidArgument(f"norm: ord must be a number or 'fro', not {ord!r}")
        ord = None
    return _statistic("norm", (x,), axis, dtype, keepdims, 0, ord, device, out)


def logsumexp(
    x: Any,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    dtype: Any = None,
    device: str | None = None,
    out: Any = None,
) -> Any:
    """The logarithm of the sum of exponentials, without overflow on the way."""
    return _statistic("logsumexp", (x,), axis, dtype, keepdims, 0, None, device, out)


def softmax(
    x: Any, axis: Axes = None, *, dtype: Any = None, device: str | None = None, out: Any = None
) -> Any:
    """Exponentials that add up to 1. As in SciPy, that is over all elements unless ``axis`` is given.

    >>> ik.softmax([[0, 0], [1000, 0]], axis=1)
    array([[0.5, 0.5],
           [1. , 0. ]])
    """
    return _statistic("softmax", (x,), axis, dtype, False, 0, None, device, out)


def log_softmax(
    x: Any, axis: Axes = None, *, dtype: Any = None, device: str | None = None, out: Any = None
) -> Any:
    """The logarithm of :func:`softmax`, with all its digits where that underflows."""
    return _statistic("log_softmax", (x,), axis, dtype, False, 0, None, device, out)
