"""Arrays that know their axis of time."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Generic, Literal, NamedTuple, TypeAlias

import numpy as np
import numpy.typing as npt

from .._errors import InvalidArgument
from ..typing import ArrayLike, ArrayT, KindT, NumPyArray

Integers = int | Iterable[int] | None
Order = Literal["K", "A", "C", "F"] | None
Casting = Literal["no", "equiv", "safe", "same_kind", "unsafe"]


class Samples(np.ndarray[Any, Any]):
    """A NumPy array of shape (frames, channels), which the functions here work on along its first axis.

    :func:`read` gives one, and so does a function that is passed one. Slices of both axes, arithmetic,
    ``astype`` and copies stay so. Anything that may move an axis, such as ``T``, gives a bare array.

    >>> np.asarray(ik.dsp.convolve(ik.dsp.Samples([[1, 10], [2, 20]]), [1, 1]))
    array([[ 1., 10.],
           [ 3., 30.],
           [ 2., 20.]])
    """

    # NumPy gives every view this class, so only the shape for which time was declared counts.
    _declared_shape: tuple[int, ...] | None = None

    def __new__(cls, frames: npt.ArrayLike) -> Samples:
        if np.ndim(frames) != 2 or np.ma.is_masked(frames):
            raise InvalidArgument(
                f"Samples are (frames, channels) with no mask, not of shape {np.shape(frames)}"
            )
        return _declared(frames)

    def _passed_on(self, array: NumPyArray) -> NumPyArray:
        if has_time_first(self) and np.ndim(array) == self.ndim:
            return _declared(array)
        return np.asarray(array) if isinstance(array, Samples) else array

    def __getitem__(self, key: Any) -> Any:
        part = super().__getitem__(key)
        keys = key if isinstance(key, tuple) else (key,)
        if isinstance(part, Samples) and any(each is None or np.ndim(each) > 1 for each in keys):
            return np.asarray(part)
        return self._passed_on(part)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        if array is self:
            return self
        if array.ndim == 0:
            return array[()]
        return self._passed_on(array) if len(array) == len(self) else np.asarray(array)

    def astype(  # type: ignore[override]
        self,
        dtype: npt.DTypeLike | None,
        order: Order = "K",
        casting: Casting = "unsafe",
        subok: bool = True,
        copy: bool = True,
    ) -> NumPyArray:
        """NumPy's ``astype``. The result still has time on its first axis."""
        return self._passed_on(super().astype(dtype, order, casting, subok, copy))

    def copy(self, order: Order = "C") -> NumPyArray:  # type: ignore[override]
        """NumPy's ``copy``. The result still has time on its first axis."""
        return self._passed_on(super().copy(order))

    def __copy__(self) -> Any:
        return self.copy("K")

    def __deepcopy__(self, memo: Any) -> Any:
        return self.copy("K")

    def __reduce__(self) -> Any:
        # Spectra have three axes, and come back bare.
        return (Samples if are_frames(self) else np.asarray), (np.asarray(self),)

    @property
    def real(self) -> NumPyArray:
        """The real parts, which still have time on their first axis."""
        return self._passed_on(np.asarray(self).real)

    @real.setter
    def real(self, values: Any) -> None:
        np.asarray(self).real = values

    @property
    def imag(self) -> NumPyArray:
        """The imaginary parts, which still have time on their first axis."""
        return self._passed_on(np.asarray(self).imag)

    @imag.setter
    def imag(self, values: Any) -> None:
        np.asarray(self).imag = values


def _declared(array: Any) -> Samples:
    samples = np.asarray(array).view(Samples)
    samples._declared_shape = samples.shape
    return samples


def has_time_first(array: Any) -> bool:
    """The spectra of Samples have their bins there, and three axes."""
    return isinstance(array, Samples) and array._declared_shape == array.shape


def are_frames(array: Any) -> bool:
    return has_time_first(array) and array.ndim == 2


class Capture(NamedTuple):
    """A stretch of a recording, up to the next one's start.

    Attributes:
        start: Its first frame.
        frequency: What a receiver was tuned to, in Hz.
    """

    start: int
    frequency: float | None = None


@dataclass(frozen=True, eq=False)
class Signal(Generic[KindT]):
    """What :func:`read` finds in a file. The functions here take it in place of its samples.

    Attributes:
        samples: An array of shape (frames, channels), which from a file is :class:`Samples`. Integers in
            audio and IQ files are scaled to lie between -1 and 1.
        rate: Frames a second, if the file tells.
        frequency: What a receiver was tuned to, in Hz, unless that changed.
        captures: The stretches of a SigMF recording that has several.
    """

    samples: KindT
    rate: float | None = None
    frequency: float | None = None
    captures: tuple[Capture, ...] = ()


#: An array, or a signal that holds one.
SignalLike: TypeAlias = ArrayLike[KindT] | Signal[ArrayLike[KindT]]


class Operand:
    """An argument that may be a Signal or Samples, taken apart for the core."""

    __slots__ = "array", "is_frames", "timing"

    def __init__(self, given: Any) -> None:
        self.array: Any = given
        self.is_frames = False
        #: Whether time is first, and the rate.
        self.timing: tuple[bool, float | None] = False, None
        if isinstance(given, Signal):
            self.array = given.samples
            self.is_frames = self.rank == 2
            self.timing = self.is_frames, None if given.rate is None else float(given.rate)
        elif isinstance(given, Samples):
            self.is_frames = are_frames(given)
            self.timing = self.is_frames, None

    @property
    def rank(self) -> int:
        return len(self.array.shape) if hasattr(self.array, "shape") else int(np.ndim(self.array))

    def axis(self, given: int | None) -> int | None:
        """The axis to work along; the core decides for a bare array."""
        return 0 if given is None and self.is_frames else given

    def vector_if_mono(self) -> Any:
        return self.array[:, 0] if self.is_frames and self.array.shape[1] == 1 else self.array

    def passes_time_on(self, axis: int | None) -> bool:
        return self.is_frames and axis in (None, 0, -2)


def integers(name: str, given: Any) -> tuple[int, ...] | None:
    """Axes or their lengths, of which a single one may stand alone."""
    if given is None:
        return None
    are_several = isinstance(given, Iterable) and getattr(given, "ndim", 1) > 0
    try:
        return tuple(operator.index(each) for each in (given if are_several else [given]))
    except TypeError:
        raise InvalidArgument(f"{name} must be an integer or several, not {given!r}") from None


def convolution_gives_frames(signal: Operand, taps: Operand, axis: int | None) -> bool:
    """Whether a result of two axes is (frames, channels)."""
    if not signal.is_frames and not taps.is_frames:
        return False
    if axis is not None:
        return signal.passes_time_on(axis) or taps.passes_time_on(axis)
    # One channel beside a bare matrix counts as a vector.
    return all(each.is_frames or each.rank == 1 for each in (signal, taps))


def with_time_first(result: Any, holds: bool, out: ArrayT | None, rank: int = 2) -> ArrayT:
    """A call's result, declared to have time first if that holds and it is a new NumPy array of this rank."""
    if holds and out is None and isinstance(result, np.ndarray) and result.ndim == rank:
        result = _declared(result)
    return result  # type: ignore[no-any-return]
