"""Scans and reductions."""

import threading
from typing import Any, Literal, TypeVar

import numpy as np

from . import _core
from ._arguments import axis_numbers, device_name, dtype_name, initial_value, integer
from ._call import call
from ._kinds import NUMPY
from .dsp._samples import are_frames

ScanOp = Literal["sum", "min", "max"]
ReduceOp = Literal["sum", "min", "max", "argmin", "argmax"]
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
        x: Booleans, integers or floats. The result is of its kind, and on its device.
        exclusive: Leaves each element out of its own result.
        segments: Non-zero where a segment starts; of the shape of ``x``, or a vector along the axis.
        initial: Applied once, on the left of each line.
        axis: Unless given, the last; for the samples of :func:`isokern.dsp.read`, that of time.
        dtype: That of a sum's additions and result. Unless given, floats keep theirs and integers get
            64 bits, as in NumPy. Integers wrap in it.
        device: Where to compute. Unless given: the GPU that holds ``x``, else the default device.
        out: Takes the result. It may be ``x`` itself, and must not overlap it otherwise. If it has the
            dtype of ``x``, that stands for ``dtype``.

    >>> ik.scan([3, 1, 4, 1, 5], "max")
    array([3, 3, 4, 4, 5])
    >>> ik.scan([3, 1, 4, 1, 5], exclusive=True, segments=[1, 0, 0, 1, 0])
    array([0, 3, 4, 0, 1])
    """
    if (
        type(x) is np.ndarray
        and segments is None
        and initial is None
        and out is None
        and dtype is None
        and x.flags.aligned
    ):
        # The core takes plain arguments as they are. Converting them costs more than a short scan.
        try:
            return _core.scan(None, x, None, None, op, exclusive, None, axis, None, device)
        except TypeError:
            pass
    if axis is _LAST_AXIS and are_frames(x):
        axis = 0
    options = str(op), bool(exclusive), initial_value(initial), integer("axis", axis, 32)
    names = dtype_name(dtype), device_name(device)
    return call(
        lambda gpu, arrays: _core.scan(gpu, arrays[0], arrays[1], arrays[2], *options, *names),
        (x, segments),
        out,
    )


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
    """Reduces along an axis, or all elements in C order, with the same bits on every device.

    Extremes keep the dtype, and indices are int64. ``x``, ``dtype``, ``device`` and ``out`` are as in
    :func:`scan`, but ``out`` must not overlap ``x``.

    >>> ik.reduce([[1, 5], [7, 2]], "argmax", axis=1)
    array([1, 0])
    """
    options = str(op), axis_numbers(axis), bool(keepdims), bool(exact), dtype_name(dtype), device_name(device)
    return call(lambda gpu, arrays: _core.reduce(gpu, arrays[0], arrays[1], *options), (x,), out)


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
    return reduce(x, "sum", axis, dtype=dtype, keepdims=keepdims, exact=exact, device=device, out=out)


def min(
    x: Any, axis: Axes = None, out: Any = None, keepdims: bool = False, *, device: str | None = None
) -> Any:
    """The least element; NaN wins, and of equals the first. See :func:`reduce`."""
    return reduce(x, "min", axis, keepdims=keepdims, device=device, out=out)


def max(
    x: Any, axis: Axes = None, out: Any = None, keepdims: bool = False, *, device: str | None = None
) -> Any:
    """The greatest element; NaN wins, and of equals the first. See :func:`reduce`."""
    return reduce(x, "max", axis, keepdims=keepdims, device=device, out=out)


def argmin(
    x: Any, axis: Axes = None, out: Any = None, *, keepdims: bool = False, device: str | None = None
) -> Any:
    """The index of :func:`min`."""
    return reduce(x, "argmin", axis, keepdims=keepdims, device=device, out=out)


def argmax(
    x: Any, axis: Axes = None, out: Any = None, *, keepdims: bool = False, device: str | None = None
) -> Any:
    """The index of :func:`max`."""
    return reduce(x, "argmax", axis, keepdims=keepdims, device=device, out=out)


def digest(x: Any) -> str:
    """Sixteen hexadecimal digits of the elements in C order, for comparing results by their bits.

    >>> ik.digest([0.0]) == ik.digest([-0.0])
    False
    """
    digits: list[str] = []
    call(lambda gpu, arrays: digits.append(_core.digest(gpu, arrays[0])), (x,))
    return digits[0]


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
        super().__init__(
            _core.RunningScan(
                str(op), bool(exclusive), initial_value(initial), dtype_name(dtype), device_name(device)
            )
        )

    def process(self, chunk: Any, *, segments: Any = None, out: Any = None) -> Any:
        """Scans the next chunk. Give ``segments`` with every chunk or with none."""
        with self._lock:
            return call(lambda gpu, arrays: self._running.process(gpu, *arrays), (chunk, segments), out)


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
        super().__init__(_core.RunningReduce(str(op), bool(exact), dtype_name(dtype), device_name(device)))

    def add(self, chunk: Any) -> None:
        """Takes the chunk's elements in C order."""
        with self._lock:
            call(lambda gpu, arrays: self._running.add(gpu, arrays[0]), (chunk,))

    def result(self) -> Any:
        """The result so far, as a NumPy scalar."""
        with self._lock:
            return NUMPY.adopt(self._running.result())
