"""The array for GPU data that belongs to no other library."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import numpy.typing as npt

from . import _core
from ._dtypes import numpy_dtype
from .typing import NumPyArray

if TYPE_CHECKING:
    from typing_extensions import CapsuleType

DLPACK_CPU = 1
DLPACK_CUDA = 2
LEGACY_DEFAULT_STREAM = 1
NO_ORDERING = -1


class GpuArray:
    """An array in GPU memory, as :func:`isokern.to_device` makes from a NumPy array.

    Operations take it and return it, and ``numpy.asarray`` copies it to the host. On CUDA,
    ``torch.from_dlpack`` and its like take it without a copy; its memory is reused in the order of the
    default stream, so keep it alive until other streams are done with it.
    """

    __slots__ = ("_buffer",)
    #: Tells type checkers the kind of the results.
    _kind: type[GpuArray]

    def __init__(self, buffer: _core.Buffer) -> None:
        self._buffer = buffer

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return tuple(self._buffer.shape)

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The elements' type, as NumPy names it."""
        return numpy_dtype(self._buffer.dtype)

    @property
    def device(self) -> str:
        """The GPU that holds the array, such as ``"cuda:0"``."""
        return self._buffer.device

    def __repr__(self) -> str:
        return f"GpuArray(shape={self.shape}, dtype={self._buffer.dtype}, device={self.device!r})"

    def item(self) -> int | float | complex:
        """The only element, as a Python number."""
        number: complex = np.asarray(self).item()
        return number

    def __float__(self) -> float:
        return float(np.asarray(self).item())

    def __int__(self) -> int:
        return int(np.asarray(self).item())

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CUDA, _cuda_index(self._buffer)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> CapsuleType:
        target = self.device if dl_device is None else _device_named(*dl_device)
        if target != self.device and copy is False:
            raise BufferError(f"an array on {self.device} reaches {target} only as a copy")
        buffer = _core.copy_to(self, target) if copy or target != self.device else self._buffer
        if target != "cpu":
            _cuda_index(buffer)
            if stream != NO_ORDERING:
                buffer.make_ready(stream or LEGACY_DEFAULT_STREAM)
        exporter: Any = buffer.exporter()
        capsule: CapsuleType = exporter.__dlpack__(max_version=max_version)
        return capsule

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> NumPyArray:
        if copy is False:
            raise ValueError("a GpuArray reaches NumPy only as a copy")
        return np.asarray(_core.copy_to(self, "cpu").numpy(), dtype=dtype)


def _cuda_index(buffer: _core.Buffer) -> int:
    if buffer.cuda_index is None:
        raise BufferError(f"no other library can use an array on {buffer.device}; call numpy.asarray on it")
    return buffer.cuda_index


def _device_named(device_type: int, index: int) -> str:
    if device_type not in (DLPACK_CPU, DLPACK_CUDA):
        raise BufferError(
            f"a GpuArray goes to the CPU or a CUDA GPU, not to DLPack's device type {device_type}"
        )
    return "cpu" if device_type == DLPACK_CPU else f"cuda:{index}"
