"""The array for GPU data that belongs to no other library."""

from typing import Any

import numpy as np
import numpy.typing as npt

from . import _core

DLPACK_CUDA = 2
LEGACY_DEFAULT_STREAM = 1
NO_ORDERING = -1


class GpuArray:
    """An array in GPU memory, as :meth:`isokern.events.Events.to` makes from NumPy columns.

    Operations take it and return it. ``torch.from_dlpack`` and its like take it without a copy, and
    ``numpy.asarray`` copies it to the host. Its memory is reused in the order of CUDA's default
    stream, so keep it alive until other streams are done with it.
    """

    __slots__ = ("_buffer",)

    def __init__(self, buffer: _core.GpuBuffer) -> None:
        self._buffer = buffer

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._buffer.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self._buffer.dtype)

    @property
    def device(self) -> str:
        return f"cuda:{self._buffer.index}"

    def __repr__(self) -> str:
        return f"GpuArray(shape={self.shape}, dtype={self.dtype}, device={self.device!r})"

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CUDA, self._buffer.index

    def __dlpack__(self, *, stream: int | None = None, **options: Any) -> Any:
        if stream != NO_ORDERING:
            self._buffer.make_ready(stream or LEGACY_DEFAULT_STREAM)
        exporter: Any = self._buffer.exporter()
        return exporter.__dlpack__(**options)

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> npt.NDArray[Any]:
        if copy is False:
            raise ValueError("a GpuArray reaches NumPy only as a copy")
        return np.asarray(_core.copy_to(None, self.__dlpack__(), "cpu"), dtype=dtype)
