"""Moving arrays between devices."""

from __future__ import annotations

from typing import Any, Literal, overload

from . import _core
from ._errors import InvalidArgument
from ._gpu_array import GpuArray
from ._kinds import kind_of
from .typing import (
    ArrayLike,
    ArrayT,
    Cuda,
    CuPyArray,
    DeviceLike,
    Host,
    JaxArray,
    KindT,
    NumPyArray,
    NumPyLike,
    PandasObject,
    TorchArray,
)

_Movable = TorchArray[KindT] | JaxArray[KindT]
_Other = CuPyArray[KindT] | GpuArray | NumPyLike | PandasObject


@overload
def to_device(array: _Movable[ArrayT], device: Host | Cuda) -> ArrayT: ...
@overload
def to_device(array: _Movable[ArrayT], device: DeviceLike) -> ArrayT | GpuArray: ...
@overload
def to_device(array: CuPyArray[ArrayT], device: Cuda) -> ArrayT: ...  # type: ignore[overload-overlap]
@overload
def to_device(array: _Other[ArrayT], device: Host) -> NumPyArray: ...
@overload
def to_device(array: _Other[ArrayT], device: Cuda | Literal["opencl", "webgpu"]) -> GpuArray: ...
@overload
def to_device(array: _Other[ArrayT], device: DeviceLike) -> ArrayT | NumPyArray | GpuArray: ...
def to_device(array: ArrayLike[ArrayT], device: DeviceLike) -> ArrayT | NumPyArray | GpuArray:
    """The array if it is already there, else a copy on ``device``.

    On ``cpu`` and ``cuda`` a PyTorch or JAX array keeps its kind, as does CuPy's on ``cuda``. All else
    becomes a NumPy array on the host and a :class:`GpuArray` on a GPU.

    >>> x = np.arange(3)
    >>> ik.to_device(x, "cpu") is x
    True
    """
    name = _core.canonical_name(str(device)).replace("serial", "cpu")
    if name == "auto":
        raise InvalidArgument("an array cannot live on auto; name the device that is to hold it")
    kind = kind_of(array)
    placed: ArrayT | GpuArray
    if name == kind.device(array):
        given: Any = array
        placed = given if hasattr(array, "__dlpack__") else kind.export(array, None)
    elif name.startswith(("cpu", "cuda")):
        placed = kind.move(array, name)
    else:
        placed = GpuArray(_core.copy_to(array, name))
    return placed
