"""Statistics, which work alone and inside fused functions."""

from __future__ import annotations

import functools
from typing import Any, Literal

import numpy as np

from ._errors import InvalidArgument
from ._fuse import Traces
from ._products import matmul
from ._trace import current
from ._traced import expect_no_placement, trace_statistic
from ._tracers import is_compiling, opaque
from .typing import ArrayLike, ArrayT, Axes, DeviceLike, DTypeLike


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
    x: ArrayLike[ArrayT],
    axis: Axes = None,
    out: ArrayT | None = None,
    keepdims: bool = False,
    *,
    device: DeviceLike | None = None,
) -> ArrayT:
    """Whether some element is not 0, as booleans.

    The arguments are as in :func:`reduce`.

    >>> ik.any([[0, 0], [0, 3]], axis=1)
    array([False,  True])
    """
    return _statistic("any", (x,), axis, None, keepdims, 0, None, device, out)


def all(
    x: ArrayLike[ArrayT],
    axis: Axes = None,
    out: ArrayT | None = None,
    keepdims: bool = False,
    *,
    device: DeviceLike | None = None,
) -> ArrayT:
    """Whether no element is 0, as booleans.

    The arguments are as in :func:`reduce`.
    """
    return _statistic("all", (x,), axis, None, keepdims, 0, None, device, out)


def mean(
    x: ArrayLike[ArrayT],
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: ArrayT | None = None,
    keepdims: bool = False,
    *,
    device: DeviceLike | None = None,
) -> ArrayT:
    """The :func:`sum` of the elements, divided by their count. Integers are added as float64.

    The arguments are as in :func:`reduce`.

    >>> ik.mean([[1, 2], [4, 8]], axis=0)
    array([2.5, 5. ])
    """
    return _statistic("mean", (x,), axis, dtype, keepdims, 0, None, device, out)


def var(
    x: ArrayLike[ArrayT],
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: ArrayT | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    device: DeviceLike | None = None,
) -> ArrayT:
    """The variance: the sum of the squares about the :func:`mean`, divided by the count less ``ddof``.

    The other arguments are as in :func:`reduce`.

    >>> float(ik.var([1, 2, 3], ddof=1))
    1.0
    """
    return _statistic("var", (x,), axis, dtype, keepdims, ddof, None, device, out)


def std(
    x: ArrayLike[ArrayT],
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: ArrayT | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    device: DeviceLike | None = None,
) -> ArrayT:
    """The standard deviation, which is the square root of :func:`var` and takes its arguments."""
    return _statistic("std", (x,), axis, dtype, keepdims, ddof, None, device, out)


def dot(
    a: ArrayLike[ArrayT],
    b: ArrayLike[ArrayT],
    out: ArrayT | None = None,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> ArrayT:
    """The :func:`sum` of products over the last axis of ``a`` and the one before the last of ``b``.

    For two vectors it is their inner product, and for two matrices it is :func:`matmul`.

    >>> int(ik.dot([1, 2], [3, 4]))
    11
    """
    if _rank(a) == _rank(b) == 2 and (is_compiling() or current.trace is None):
        return matmul(a, b, dtype=dtype, device=device, out=out)
    return _statistic("dot", (a, b), None, dtype, False, 0, None, device, out)


def norm(
    x: ArrayLike[ArrayT],
    ord: float | Literal["fro"] | None = None,
    axis: Axes = None,
    keepdims: bool = False,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """The norm of vectors or matrices, as ``numpy.linalg.norm`` gives it.

    ``ord`` is the order, and unless it is given the norm is the root of the sum of squares. The norms of a
    matrix that need its singular values are refused. The other arguments are as in :func:`reduce`.

    >>> ik.norm([[3, -4], [0, 1]], axis=1), float(ik.norm([3, -4], 1))
    (array([5., 1.]), 7.0)
    """
    if isinstance(ord, str):
        if ord != "fro":
            raise InvalidArgument(f"norm: ord must be a number or 'fro', not {ord!r}")
        ord = None
    return _statistic("norm", (x,), axis, dtype, keepdims, 0, ord, device, out)


def logsumexp(
    x: ArrayLike[ArrayT],
    axis: Axes = None,
    *,
    keepdims: bool = False,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """The logarithm of the sum of the elements' exponentials, without overflow on the way.

    The arguments are as in :func:`reduce`.

    >>> round(float(ik.logsumexp([1000, 1000])), 3)
    1000.693
    """
    return _statistic("logsumexp", (x,), axis, dtype, keepdims, 0, None, device, out)


def softmax(
    x: ArrayLike[ArrayT],
    axis: Axes = None,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """The elements' exponentials, scaled so that they add up to 1. The result has the shape of ``x``.

    As in SciPy, the sum is over all elements unless ``axis`` is given.

    >>> ik.softmax([[0, 0], [1000, 0]], axis=1)
    array([[0.5, 0.5],
           [1. , 0. ]])
    """
    return _statistic("softmax", (x,), axis, dtype, False, 0, None, device, out)


def log_softmax(
    x: ArrayLike[ArrayT],
    axis: Axes = None,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """The logarithm of :func:`softmax`, with all its digits where that underflows."""
    return _statistic("log_softmax", (x,), axis, dtype, False, 0, None, device, out)
