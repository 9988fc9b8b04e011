"""Scans and reductions."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any, Literal, TypeVar

from . import _core
from ._traced import Traced, trace_reduce, trace_scan
from ._tracers import transformable
from .dsp._samples import Samples, are_frames
from .typing import ArrayLike, ArrayT, Axes, DeviceLike, DTypeLike, NumPyArray

_scan_call = transformable("scan", 0, 3)
_reduce_call = transformable("reduce", 0)
# Under its own type, mypy would hold that no ArrayLike[ArrayT] is of this class.
_TRACED: type = Traced

ScanOp = Literal["sum", "prod", "min", "max"]
ReduceOp = Literal["sum", "prod", "min", "max", "argmin", "argmax"]


class _Unstated(int):
    """A default that can be told from the same number given by the caller."""


_LAST_AXIS = _Unstated(-1)


def scan(
    x: ArrayLike[ArrayT],
    op: ScanOp = "sum",
    exclusive: bool = False,
    segments: ArrayLike | None = None,
    initial: float | None = None,
    axis: int = _LAST_AXIS,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """Running sums, products, minima or maxima along an axis, in an order that no device changes.

    Each output of a sum has the bits of :func:`sum` of the elements up to it, so it never falls on
    non-negative floats. In minima and maxima NaN wins.

    Args:
        x: Booleans, integers or floats, and for sums complex numbers. The result has its shape, is of its
            kind, and is on its device.
        op: "sum", "prod", "min" or "max".
        exclusive: Leaves each element out of its own result.
        segments: Non-zero where a segment starts; of the shape of ``x``, or a vector along the axis.
        initial: Applied once, on the left of each line.
        axis: Unless given, the last; for the samples of :func:`isokern.dsp.read`, that of time.
        dtype: That of a sum's additions and result. Unless given, floats keep theirs and integers get 64
            bits, as in NumPy. Integers wrap in it. float16 and bfloat16 are added in float32 and rounded
            once.
        device: Where to compute. Unless given: the GPU that holds ``x``, else the default device.
        out: Takes the result. It may be ``x`` itself, and must not overlap it otherwise. If it has the dtype
            of ``x``, that stands for ``dtype``.

    >>> ik.scan([3, 1, 4, 1, 5], "max")
    array([3, 3, 4, 4, 5])
    >>> ik.scan([3, 1, 4, 1, 5], exclusive=True, segments=[1, 0, 0, 1, 0])
    array([0, 3, 4, 0, 1])
    """
    if axis is _LAST_AXIS:
        axis = 0 if type(x) is Samples and are_frames(x) else -1
    run: Callable[..., ArrayT] = trace_scan if type(x) is _TRACED else _scan_call
    return run(x, op, exclusive, segments, initial, axis, dtype, device, out)


def reduce(
    x: ArrayLike[ArrayT],
    op: ReduceOp = "sum",
    axis: Axes = None,
    *,
    dtype: DTypeLike | None = None,
    keepdims: bool = False,
    exact: bool = False,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """Reduces an array to its sum, its product, an extreme or an extreme's index.

    No device changes the order of operations. The elements are taken in C order, however they lie in
    memory, and an index counts them in that order. Extremes keep the dtype, and indices are int64.

    Args:
        x: An array. The result is of its kind, and on its device. NumPy gives a scalar if no axis is left.
        op: "sum", "prod", "min", "max", "argmin" or "argmax".
        axis: One axis or a tuple of them. Unless given, all are reduced.
        dtype: That of a sum's additions and result. Unless given, floats keep theirs and integers get 64
            bits.
        keepdims: Leaves the reduced axes in the result, with one element each.
        exact: Gives the true sum. That of floats is rounded once, and that of integers is an error if it does
            not fit.
        device: Where to compute. Unless given: the GPU that holds ``x``, else the default device.
        out: Takes the result. It must not overlap ``x``.

    >>> ik.reduce([[1, 5], [7, 2]], "argmax", axis=1)
    array([1, 0])
    """
    run: Callable[..., ArrayT] = trace_reduce if type(x) is _TRACED else _reduce_call
    return run(x, op, axis, dtype, keepdims, exact, device, out)


def sum(
    x: ArrayLike[ArrayT],
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: ArrayT | None = None,
    keepdims: bool = False,
    *,
    exact: bool = False,
    device: DeviceLike | None = None,
) -> ArrayT:
    """The sum of the elements, added in the same order on every device.

    With ``exact``, floats give the real-number sum rounded once, and a sum of integers that does not fit is
    an error. The arguments are as in :func:`reduce`.

    >>> ik.sum([[1, 2], [3, 4]], axis=0)
    array([4, 6])
    >>> float(ik.sum([1, 1e100, 1, -1e100], exact=True))
    2.0
    """
    run: Callable[..., ArrayT] = trace_reduce if type(x) is _TRACED else _reduce_call
    return run(x, "sum", axis, dtype, keepdims, exact, device, out)


def prod(
    x: ArrayLike[ArrayT],
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: ArrayT | None = None,
    keepdims: bool = False,
    *,
    device: DeviceLike | None = None,
) -> ArrayT:
    """The product of the elements. Floats overflow or underflow only if the result does.

    The arguments are as in :func:`reduce`.

    >>> float(ik.prod([2.0**1000, 2.0**1000, 2.0**-1000, 3]) / 2.0**1000)
    3.0
    """
    run: Callable[..., ArrayT] = trace_reduce if type(x) is _TRACED else _reduce_call
    return run(x, "prod", axis, dtype, keepdims, False, device, out)


def min(
    x: ArrayLike[ArrayT],
    axis: Axes = None,
    out: ArrayT | None = None,
    keepdims: bool = False,
    *,
    device: DeviceLike | None = None,
) -> ArrayT:
    """The least element. A NaN wins over numbers, and of equal elements the first wins.

    The arguments are as in :func:`reduce`.

    >>> ik.min([[1, 5], [7, 2]], axis=1)
    array([1, 2])
    """
    run: Callable[..., ArrayT] = trace_reduce if type(x) is _TRACED else _reduce_call
    return run(x, "min", axis, None, keepdims, False, device, out)


def max(
    x: ArrayLike[ArrayT],
    axis: Axes = None,
    out: ArrayT | None = None,
    keepdims: bool = False,
    *,
    device: DeviceLike | None = None,
) -> ArrayT:
    """The greatest element. A NaN wins over numbers, and of equal elements the first wins.

    The arguments are as in :func:`reduce`.

    >>> ik.max([[1, 5], [7, 2]], axis=1)
    array([5, 7])
    """
    run: Callable[..., ArrayT] = trace_reduce if type(x) is _TRACED else _reduce_call
    return run(x, "max", axis, None, keepdims, False, device, out)


def argmin(
    x: ArrayLike[ArrayT],
    axis: Axes = None,
    out: ArrayT | None = None,
    *,
    keepdims: bool = False,
    device: DeviceLike | None = None,
) -> ArrayT:
    """The int64 index of the element that :func:`min` gives.

    The arguments are as in :func:`reduce`.
    """
    run: Callable[..., ArrayT] = trace_reduce if type(x) is _TRACED else _reduce_call
    return run(x, "argmin", axis, None, keepdims, False, device, out)


def argmax(
    x: ArrayLike[ArrayT],
    axis: Axes = None,
    out: ArrayT | None = None,
    *,
    keepdims: bool = False,
    device: DeviceLike | None = None,
) -> ArrayT:
    """The int64 index of the element that :func:`max` gives.

    The arguments are as in :func:`reduce`.

    >>> int(ik.argmax([1, 7, 7]))
    1
    """
    run: Callable[..., ArrayT] = trace_reduce if type(x) is _TRACED else _reduce_call
    return run(x, "argmax", axis, None, keepdims, False, device, out)


def digest(x: ArrayLike) -> str:
    """Sixteen hexadecimal digits that stand for an array's bits, for comparing results.

    The elements are taken in C order. The shape and the dtype do not count. The array may be of any library
    and on any device.

    >>> ik.digest([0.0]) == ik.digest([-0.0])
    False
    """
    given: Any = x
    return _core.digest(given.detach() if getattr(x, "requires_grad", False) else x)


_Self = TypeVar("_Self", bound="_Running")


class _Running:
    """A state in the core, which one thread uses at a time. A copy goes on independently."""

    def __init__(self, running: Any) -> None:
        self._running = running
        self._lock = threading.Lock()

    @property
    def count(self) -> int:
        """The number of elements so far."""
        return int(self._running.count)

    def __copy__(self: _Self) -> _Self:
        duplicate = object.__new__(type(self))
        with self._lock:
            _Running.__init__(duplicate, self._running.copy())
        return duplicate

    def __deepcopy__(self: _Self, memo: object) -> _Self:
        return self.__copy__()


class RunningScan(_Running):
    """Scans a vector that arrives in chunks. However it is cut, the outputs are those of :func:`scan`.

    The arguments are as in :func:`scan`.

    >>> running = ik.RunningScan()
    >>> running.process([1, 2]), running.process([3])
    (array([1, 3]), array([6]))
    """

    def __init__(
        self,
        op: ScanOp = "sum",
        *,
        exclusive: bool = False,
        initial: float | None = None,
        dtype: DTypeLike | None = None,
        device: DeviceLike | None = None,
    ) -> None:
        super().__init__(_core.RunningScan(op, exclusive, initial, dtype, device))

    def process(
        self, chunk: ArrayLike[ArrayT], *, segments: ArrayLike | None = None, out: ArrayT | None = None
    ) -> ArrayT:
        """Returns the outputs for the next chunk. Give ``segments`` with every chunk or with none."""
        with self._lock:
            result: ArrayT = self._running.process(chunk, segments, out)
        return result


class RunningReduce(_Running):
    """Reduces elements that arrive in chunks. However they are cut, the result is that of :func:`reduce`.

    The arguments are as in :func:`reduce`.

    >>> running = ik.RunningReduce(exact=True)
    >>> running.add([1, 1e100])
    >>> running.add([-1e100])
    >>> float(running.result())
    1.0
    """

    def __init__(
        self,
        op: ReduceOp = "sum",
        *,
        dtype: DTypeLike | None = None,
        exact: bool = False,
        device: DeviceLike | None = None,
    ) -> None:
        super().__init__(_core.RunningReduce(op, exact, dtype, device))

    def add(self, chunk: ArrayLike) -> None:
        """Takes the next chunk's elements, in C order."""
        with self._lock:
            self._running.add(chunk)

    def result(self) -> NumPyArray:
        """The result so far, as a NumPy scalar."""
        with self._lock:
            result: NumPyArray = self._running.result()
        return result
