"""Element-wise functions, which work alone and inside fused functions."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, overload

import numpy as np

from . import _core
from ._arguments import integer
from ._dtypes import dtype_name
from ._errors import InvalidArgument
from ._fuse import Fused, Traces
from ._gpu_array import GpuArray
from ._numpy_calls import ALIASES
from ._trace import current
from ._traced import TakeMode, Traced, apply, expect_no_placement, record
from ._tracers import opaque
from .typing import ArrayLike, ArrayT, DeviceLike, DTypeLike, Host, KindT, NumPyArray, OwnArray

_NOTE = """

It works on each element of arrays, which broadcast, and on numbers. The result is of the arrays' kind.
``device`` and ``out`` are as in :func:`scan`.
"""

#: A number, which inside a fused function may be traced.
Scalar = OwnArray[KindT] | float | np.number[Any] | NumPyArray


def _function_of(name: str, arity: int, summary: str) -> Callable[..., Any]:
    traces = Traces(partial(apply, name))

    def evaluate(values: tuple[Any, ...], device: Any, out: Any) -> Any:
        if current.trace is not None and Traced in map(type, values):
            expect_no_placement(device, out)
            return apply(name, *values)
        return traces.call(values, device, out)

    call = opaque(name, evaluate, 0)

    def of_one(
        x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None
    ) -> ArrayT:
        return call((x,), device, out)

    def of_two(
        x: ArrayLike[ArrayT],
        y: ArrayLike[ArrayT],
        /,
        out: ArrayT | None = None,
        *,
        device: DeviceLike | None = None,
    ) -> ArrayT:
        return call((x, y), device, out)

    def of_three(
        x: ArrayLike[ArrayT],
        y: ArrayLike[ArrayT],
        z: ArrayLike[ArrayT],
        /,
        out: ArrayT | None = None,
        *,
        device: DeviceLike | None = None,
    ) -> ArrayT:
        return call((x, y, z), device, out)

    function: Callable[..., Any] = (of_one, of_two, of_three)[arity - 1]
    function.__name__ = function.__qualname__ = name
    function.__module__ = "isokern"
    function.__doc__ = summary + _NOTE
    return function


#: The core's table, so that a new function needs no line of Python.
FUNCTIONS = {name: _function_of(name, arity, summary) for name, arity, summary in _core.functions()}
FUNCTIONS |= {alias: FUNCTIONS[name] for alias, name in ALIASES.items() if name in FUNCTIONS}

_astype = Fused(lambda x, dtype: x.astype(dtype))
_bit_cast = Fused(lambda x, dtype: x.view(dtype))
_take = Fused(
    lambda table, indices, axis, mode: table.take(indices, None if axis == "None" else int(axis), mode)
)


def astype(
    x: ArrayLike[ArrayT], dtype: DTypeLike, *, device: DeviceLike | None = None, out: ArrayT | None = None
) -> ArrayT:
    """Returns the elements converted to another dtype.

    Integers wrap. A float is cut towards zero and kept within the integer's range, and NaN becomes 0.
    ``device`` and ``out`` are as in :func:`scan`.

    >>> ik.astype([-1.5, 2.9, 300, np.nan], "uint8")
    array([  0,   2, 255,   0], dtype=uint8)
    """
    result: ArrayT = _astype(x, dtype_name(dtype), device=device, out=out)
    return result


def bit_cast(
    x: ArrayLike[ArrayT], dtype: DTypeLike, *, device: DeviceLike | None = None, out: ArrayT | None = None
) -> ArrayT:
    """Returns the elements' bits read as another dtype of the same size.

    ``device`` and ``out`` are as in :func:`scan`.

    >>> hex(ik.bit_cast(np.float32(1), "uint32"))
    '0x3f800000'
    """
    result: ArrayT = _bit_cast(x, dtype_name(dtype), device=device, out=out)
    return result


def take(
    a: ArrayLike[ArrayT],
    indices: ArrayLike[ArrayT],
    axis: int | None = None,
    out: ArrayT | None = None,
    mode: TakeMode = "raise",
    *,
    device: DeviceLike | None = None,
) -> ArrayT:
    """The items of an array at some indices.

    ``device`` and ``out`` are as in :func:`scan`.

    Args:
        a: The array to take from.
        indices: Integers of any shape. Their axes replace ``axis`` in the result.
        axis: Unless given, the indices count all elements in C order.
        mode: With "raise" a negative index counts from the end, and one out of range raises
            :class:`InvalidArgument`; a call on a GPU waits to know. "clip" and "wrap" bring indices into
            range.

    >>> ik.take([10, 20, 30], [2, -3])
    array([30, 10])
    """
    # As text, the axis is a constant of the trace.
    result: ArrayT = _take(
        a,
        indices,
        str(axis if axis is None else integer("axis", axis, 32)),
        mode,
        device=device,
        out=out,
    )
    return result


@Fused
def _steps(start: Any, stop: Any, step: Any, dtype: str | None) -> Any:
    if all(value.dtype.kind in "iub" for value in (start, stop, step)):
        start, stop, step = (value.astype("int64") for value in (start, stop, step))
        count = -((start - stop) // step)
    else:
        count = apply("ceil", (stop - start) / step).astype("int64")
        step = (start + step) - start
    values = start + record("arange", count) * step
    return values if dtype is None else values.astype(dtype)


_count = Fused(lambda stop: record("arange", stop))


@overload
def arange(
    start: Scalar[ArrayT],
    stop: Scalar[ArrayT] | None = None,
    step: Scalar[ArrayT] | None = None,
    dtype: DTypeLike | None = None,
    *,
    device: Host | None = None,
    out: ArrayT | None = None,
) -> ArrayT: ...
@overload
def arange(
    start: Scalar[ArrayT],
    stop: Scalar[ArrayT] | None = None,
    step: Scalar[ArrayT] | None = None,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT | GpuArray: ...
def arange(
    start: Scalar[ArrayT],
    stop: Scalar[ArrayT] | None = None,
    step: Scalar[ArrayT] | None = None,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT | GpuArray:
    """Numbers from ``start`` up to ``stop`` in steps of ``step``, as in NumPy.

    One number alone is the ``stop``, which is excluded. The result is a NumPy array, or a :class:`GpuArray`
    if ``device`` names a GPU. Inside a fused function it is traced, and takes no memory.

    >>> ik.arange(3), ik.arange(1, 0, -0.5)
    (array([0, 1, 2]), array([1. , 0.5]))
    """
    if not isinstance(step, Traced) and step == 0:
        raise InvalidArgument("arange: the step cannot be 0")
    if stop is None:
        is_whole = start.dtype.kind == "i" if isinstance(start, Traced) else isinstance(start, int)
        if is_whole and step is None and dtype is None:
            counted: ArrayT = _count(start, device=device, out=out)
            return counted
        start, stop = 0, start
    result: ArrayT = _steps(
        start,
        stop,
        1 if step is None else step,
        None if dtype is None else dtype_name(dtype),
        device=device,
        out=out,
    )
    return result
