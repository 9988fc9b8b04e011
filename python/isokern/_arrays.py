"""Scans and reductions."""

import threading
from typing import Any, Literal, TypeVar

from . import _core
from ._traced import Traced, trace_reduce, trace_scan
from ._tracers import transformable
from .dsp._samples import Samples, are_frames

_scan_call = transformable("scan", 0, 3)
_reduce_call = transformable("reduce", 0)

ScanOp = Literal["sum", "prod", "min", "max"]
ReduceOp = Literal["sum", "prod", "min", "max", "argmin", "argmax"]
Axes = int | tuple[int, ...] | None


class _Unstated(int):
    """A default that can be told from the same number given by the caller."""


_LAST_AXIS = _Unstated(-1)


def scan(
    x: Any,
    op: ScanOp = "sum",
    exclusive: bool = False,
    segments: Any = None,
    initial: float | None = None,
    axis: int = _LAST_AXIS,
    *,
    dtype: Any = None,
    device: str | None = None,
    out: Any = None,
) -> Any:
    """Prefix sums, minima or maxima along an axis, with the same bits on every device.

    Each output of a sum has the bits of :func:`sum` of the elements up to it, so it never falls on
    non-negative floats. In minima and maxima NaN wins.

    Args:
        x: Booleans, integers or floats, and for sums complex numbers. The result is of its kind, and on its
            device.
        exclusive: Leaves each element out of its own result.
        segments: Non-zero where a segment starts; of the shape of ``x``, or a vector along the axis.
        initial: Applied once, on the left of each line.
        axis: Unless given, the last; for the samples of :func:`isokern.dsp.read`, that of time.
        dtype: That of a sum's additions and result. Unless given, floats keep theirs and integers get
            64 bits, as in NumPy. Integers wrap in it. float16 and bfloat16 are added in float32 and rounded
            once.
        device: Where to compute. Unless given: the GPU that holds ``x``, else the default device.
        out: Takes the result. It may be ``x`` itself, and must not overlap it otherwise. If it has the
            dtype of ``x``, that stands for ``dtype``.

    >>> ik.scan([3, 1, 4, 1, 5], "max")
    array([3, 3, 4, 4, 5])
    >>> ik.scan([3, 1, 4, 1, 5], exclusive=True, segments=[1, 0, 0, 1, 0])
    array([0, 3, 4, 0, 1])
    """
    if axis is _LAST_AXIS:
        axis = 0 if type(x) is Samples and are_frames(x) else -1
    run = trace_scan if type(x) is Traced else _scan_call
    return run(x, op, exclusive, segments, initial, axis, dtype, device, out)


def reduce(
    x: Any,
    op: ReduceOp = "sum",
    axis: Axes = None,
    *,
    dtype: Any = None,
    keepdims: bool = False,
    exact: bool = False,
    device: str | None = None,
    out: Any = None,
) -> Any:
    """Reduces along one axis, a tuple of them, or all, with the same bits on every device.

    The elements of the reduced axes are taken in C order, however they lie in memory, and an index counts
    them so. ``keepdims`` leaves those axes in the result, with one element each. Extremes keep the dtype, and
    indices are int64. ``x``, ``dtype``, ``device`` and ``out`` are as in :func:`scan`, but ``out`` must not
    overlap ``x``.

    >>> ik.reduce([[1, 5], [7, 2]], "argmax", axis=1)
    array([1, 0])
    """
    run = trace_reduce if type(x) is Traced else _reduce_call
    return run(x, op, axis, dtype, keepdims, exact, device, out)


def sum(
    x: Any,
    axis: Axes = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    exact: bool = False,
    device: str | None = None,
) -> Any:
    """The sum in a fixed order. See :func:`reduce`.

    If ``exact``, floats give the real-number sum rounded once, and a sum of integers that does not fit
    is an error.

    >>> float(ik.sum([1, 1e100, 1, -1e100], exact=True))
    2.0
    """
    run = trace_reduce if type(x) is Traced else _reduce_call
    return run(x, "sum", axis, dtype, keepdims, exact, device, out)


def prod(
    x: Any,
    axis: Axes = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    device: str | None = None,
) -> Any:
    """The product, with the dtypes of :func:`sum`. Floats overflow or underflow only if the result does.

    >>> float(ik.prod([2.0**1000, 2.0**1000, 2.0**-1000, 3]) / 2.0**1000)
    3.0
    """
    run = trace_reduce if type(x) is Traced else _reduce_call
    return run(x, "prod", axis, dtype, keepdims, False, device, out)


def min(
    x: Any, axis: Axes = None, out: Any = None, keepdims: bool = False, *, device: str | None = None
) -> Any:
    """The least element; NaN wins, and of equals the first. See :func:`reduce`."""
    run = trace_reduce if type(x) is Traced else _reduce_call
    return run(x, "min", axis, None, keepdims, False, device, out)


def max(
    x: Any, axis: Axes = None, out: Any = None, keepdims: bool = False, *, device: str | None = None
) -> Any:
    """The greatest element; NaN wins, and of equals the first. See :func:`reduce`."""
    run = trace_reduce if type(x) is Traced else _reduce_call
    return run(x, "max", axis, None, keepdims, False, device, out)


def argmin(
    x: Any, axis: Axes = None, out: Any = None, *, keepdims: bool = False, device: str | None = None
) -> Any:
    """The index of :func:`min`."""
    run = trace_reduce if type(x) is Traced else _reduce_call
    return run(x, "argmin", axis, None, keepdims, False, device, out)


def argmax(
    x: Any, axis: Axes = None, out: Any = None, *, keepdims: bool = False, device: str | None = None
) -> Any:
    """The index of :func:`max`."""
    run = trace_reduce if type(x) is Traced else _reduce_call
    return run(x, "argmax", axis, None, keepdims, False, device, out)


def digest(x: Any) -> str:
    """Sixteen hexadecimal digits of the elements in C order, for comparing results by their bits.

    >>> ik.digest([0.0]) == ik.digest([-0.0])
    False
    """
    return _core.digest(x)


_Self = TypeVar("_Self", bound="_Running")


class _Running:
    """A state in the core, which one thread uses at a time. A copy goes on independently."""

    def __init__(self, running: Any) -> None:
        self._running = running
        self._lock = threading.Lock()

    @property
    def count(self) -> int:
        """The elements so far."""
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
        dtype: Any = None,
        device: str | None = None,
    ) -> None:
        super().__init__(_core.RunningScan(op, exclusive, initial, dtype, device))

    def process(self, chunk: Any, *, segments: Any = None, out: Any = None) -> Any:
        """Scans the next chunk. Give ``segments`` with every chunk or with none."""
        with self._lock:
            return self._running.process(chunk, segments, out)


class RunningReduce(_Running):
    """Reduces elements that arrive in chunks. However they are cut, the result is that of :func:`reduce`.

    >>> running = ik.RunningReduce(exact=True)
    >>> running.add([1, 1e100])
    >>> running.add([-1e100])
    >>> float(running.result())
    1.0
    """

    def __init__(
        self, op: ReduceOp = "sum", *, dtype: Any = None, exact: bool = False, device: str | None = None
    ) -> None:
        super().__init__(_core.RunningReduce(op, exact, dtype, device))

    def add(self, chunk: Any) -> None:
        """Takes the chunk's elements in C order."""
        with self._lock:
            self._running.add(chunk)

    def result(self) -> Any:
        """The result so far, as a NumPy scalar."""
        with self._lock:
            return self._running.result()
