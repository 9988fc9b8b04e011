"""The types in isokern's signatures, for your own annotations too.

A function whose result is of its input's kind takes ``ArrayLike[ArrayT]`` and returns ``ArrayT``. So a type
checker knows that a tensor gives a tensor, a JAX array a JAX array, and a :class:`isokern.Traced` value a
traced value. A NumPy array, a list or a number gives a ``NumPyArray``.

>>> from isokern.typing import ArrayLike, ArrayT
>>> def best_so_far(scores: ArrayLike[ArrayT]) -> ArrayT:
...     return ik.scan(scores, "max")
>>> best_so_far([1, 3, 2])
array([1, 3, 3])

Each library's arrays are recognised by their methods, so no library has to be installed.
"""

from __future__ import annotations

import sys
import typing
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeAlias

import numpy as np
import numpy.typing as npt

__all__ = [
    "Array",
    "ArrayLike",
    "ArrayT",
    "Axes",
    "DTypeLike",
    "DeviceLike",
    "Family",
    "KindT",
    "NumPyArray",
    "Tree",
]

if TYPE_CHECKING:
    from typing_extensions import TypeVar
else:

    def TypeVar(name, *, default, **options):
        """Only type checkers read a default, which Python takes from 3.13 on."""
        return typing.TypeVar(name, **options)


if TYPE_CHECKING or sys.version_info >= (3, 11):
    from typing import NamedTuple as NamedTuple
else:

    class _NamedTupleBase:
        """Python 3.10 refuses ``Generic`` beside its own."""

        def __mro_entries__(self, bases):
            return typing.NamedTuple.__mro_entries__((typing.NamedTuple,))

    NamedTuple = _NamedTupleBase()


KindT = TypeVar("KindT", covariant=True, default=Any)
"""The kind of array that a container holds, as in ``Events[torch.Tensor]``. If left out, it is any kind."""


class _Shaped(Protocol):
    @property
    def shape(self) -> tuple[Any, ...]: ...
    @property
    def ndim(self) -> int: ...


# Each of these names a method that returns the library's plain array, as our results are for a subclass too.
# An attribute would not do, since a DataFrame seems to have them all.
class TorchArray(_Shaped, Protocol[KindT]):
    def data_ptr(self) -> int: ...
    def detach(self) -> KindT: ...


class JaxArray(_Shaped, Protocol[KindT]):
    def addressable_data(self, index: int, /) -> KindT: ...


class CuPyArray(_Shaped, Protocol[KindT]):
    def reduced_view(self) -> KindT: ...


class OwnArray(_Shaped, Protocol[KindT]):
    @property
    def _kind(self) -> type[KindT]: ...


class PandasObject(_Shaped, Protocol):
    def to_numpy(self) -> object: ...


class TorchDType(Protocol):
    @property
    def is_floating_point(self) -> bool: ...


class _TorchDevice(Protocol):
    @property
    def type(self) -> str: ...
    @property
    def index(self) -> int | None: ...


NumPyArray: TypeAlias = npt.NDArray[Any]
"""A NumPy array of any dtype. A result with no axes has this type too, though it is a NumPy scalar."""

# Nothing may match both of the next two, or mypy gives up on ArrayT. That rules out a test for __array__.
LibraryArray: TypeAlias = TorchArray[KindT] | JaxArray[KindT] | CuPyArray[KindT] | OwnArray[KindT]
NumPyLike: TypeAlias = NumPyArray | np.generic | complex | Sequence[Any]

Array: TypeAlias = NumPyArray | LibraryArray
"""An array of any library, or a traced value."""

ArrayT = TypeVar("ArrayT", bound=Array | PandasObject, default=NumPyArray)
"""The kind of array that a call gives: that of its input or its ``out``, and else ``NumPyArray``."""

ArrayLike: TypeAlias = LibraryArray[KindT] | NumPyLike | PandasObject
"""An array of NumPy, PyTorch, JAX, CuPy, pandas or isokern, a sequence of numbers, or a number.

``ArrayLike[ArrayT]`` is one that decides the kind of the result, and ``ArrayLike`` alone one that does not.
"""

DTypeLike: TypeAlias = npt.DTypeLike | TorchDType
"""A dtype of NumPy, PyTorch or JAX, or a name such as ``"float32"``."""

DeviceLike: TypeAlias = str | _TorchDevice
"""A device's name, such as ``"cpu"``, ``"cuda:1"`` or ``"auto"``, or a ``torch.device``."""

Host: TypeAlias = Literal["cpu", "serial"]
Cuda: TypeAlias = Literal["cuda", "cuda:0"]

Axes: TypeAlias = int | Sequence[int] | None
"""One axis, several, or None for all."""

Family: TypeAlias = Literal[
    "indep",
    "gaussian",
    "student",
    "clayton",
    "gumbel",
    "frank",
    "joe",
    "bb1",
    "bb6",
    "bb7",
    "bb8",
    "tawn",
    "tll",
]
"""The name of a family of pair copulas."""

Tree: TypeAlias = Any
"""Arrays and numbers in tuples, lists and dicts, nested as your function has them. It is not checked."""
