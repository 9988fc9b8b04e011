"""Exact results in parts, which can be pickled and added."""

from __future__ import annotations

from operator import methodcaller
from typing import Any, TypeVar

import numpy as np
import numpy.typing as npt

from . import _core
from ._kinds import NUMPY
from .typing import ArrayLike, DeviceLike, NumPyArray

_Self = TypeVar("_Self", bound="Partial")


class Partial:
    """A state in the core, which never changes."""

    __slots__ = ("_part",)
    _part: Any
    _core_type: Any

    @classmethod
    def _of(cls: type[_Self], part: Any) -> _Self:
        self = object.__new__(cls)
        self._part = part
        return self

    def __add__(self: _Self, other: _Self) -> _Self:
        return self._of(self._part.add(other._part)) if type(other) is type(self) else NotImplemented

    def __radd__(self: _Self, other: int) -> _Self:
        """The built-in ``sum`` starts from 0."""
        return self if isinstance(other, int) and other == 0 else NotImplemented

    @property
    def count(self) -> int:
        """The number of elements or events in this part."""
        return int(self._part.count)

    def result(self) -> NumPyArray:
        """The result for all that has been added, rounded once, as a NumPy array or scalar."""
        result: NumPyArray = self._part.result()
        return result

    def state(self) -> npt.NDArray[np.int64]:
        """The part as a vector of integers, to store or send. :meth:`from_state` takes it back."""
        return np.asarray(self._part.state())

    @classmethod
    def from_state(cls: type[_Self], state: npt.ArrayLike) -> _Self:
        """The part whose :meth:`state` is given. Any other vector raises :class:`isokern.FormatError`."""
        return cls._of(cls._core_type.from_state(NUMPY.export(state, None)))

    def __reduce__(self) -> tuple[Any, ...]:
        # cloudpickle would store an inherited class method by value, with all that it refers to.
        return methodcaller("from_state", self.state()), (type(self),)


class PartialSum(Partial):
    """The exact sum of some elements, before it is rounded. Parts may be added in any order, anywhere.

    Integers give a result of 64 bits, or an error if their sum does not fit.

    >>> float((ik.PartialSum([1, 1e100]) + ik.PartialSum([1, -1e100])).result())
    2.0
    """

    __slots__ = ()
    _core_type = _core.PartialSum

    def __init__(self, x: ArrayLike, *, device: DeviceLike | None = None) -> None:
        self._part = _core.PartialSum.of(x, device)


class PartialMean(Partial):
    """The exact sum of some elements, and their count. Parts may be added in any order, anywhere.

    The result is the mean: that sum, rounded and then divided.

    >>> float((ik.PartialMean([1, 2]) + ik.PartialMean([6])).result())
    3.0
    """

    __slots__ = ()
    _core_type = _core.PartialMean

    def __init__(self, x: ArrayLike, *, device: DeviceLike | None = None) -> None:
        self._part = _core.PartialMean.of(x, device)


class PartialVar(Partial):
    """The exact sums of some elements and of their squares, which give the variance without cancellation.

    >>> float((ik.PartialVar([1e15, 1e15 + 1]) + ik.PartialVar([1e15 + 2])).result(ddof=1))
    1.0
    """

    __slots__ = ()
    _core_type = _core.PartialVar

    def __init__(self, x: ArrayLike, *, device: DeviceLike | None = None) -> None:
        self._part = _core.PartialVar.of(x, device)

    def result(self, ddof: float = 0) -> NumPyArray:
        """The variance: the sum of the squares about the mean, divided by the count less ``ddof``."""
        result: NumPyArray = self._part.variance(ddof)
        return result
