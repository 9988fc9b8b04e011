"""Stand-ins for libraries whose own types take mypy a minute. A test finds their members in the real ones."""

from collections.abc import Iterator
from typing import Any

from typing_extensions import Self

class _Array:
    shape: tuple[int, ...]
    ndim: int
    def __array__(self) -> Any: ...
    def __iter__(self) -> Iterator[Any]: ...
    def __eq__(self, other: object) -> Self: ...  # type: ignore[override]

class TorchDType:
    is_floating_point: bool

class TorchDevice:
    type: str
    index: int

class Tensor(_Array):
    device: TorchDevice
    def data_ptr(self) -> int: ...
    def detach(self) -> Tensor: ...

class Parameter(Tensor): ...

class _Torch:
    float32: TorchDType
    def stack(self, tensors: Any) -> Tensor: ...

torch: _Torch

class Jax(_Array):
    def addressable_data(self, index: int) -> Jax: ...

class CuPy(_Array):
    def reduced_view(self) -> CuPy: ...

class Series(_Array):
    def to_numpy(self) -> Any: ...
    def head(self) -> Series: ...

class DataFrame(_Array):
    def to_numpy(self) -> Any: ...
    def head(self) -> DataFrame: ...
    def std(self) -> Series: ...
    def __getattr__(self, name: str) -> Series: ...
