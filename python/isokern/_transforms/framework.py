"""What adjoints and batched forms need of PyTorch or JAX. All of it only moves data."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from .. import _arrays
from .._dtypes import dtype_name
from .._kinds import Spec

Index = tuple[Any, ...]


def is_complex(array: Any) -> bool:
    return "complex" in dtype_name(array.dtype)


def is_inexact(dtype: str) -> bool:
    return "float" in dtype or "complex" in dtype


def part_dtype(array: Any) -> str:
    name = dtype_name(array.dtype)
    return {"complex64": "float32", "complex128": "float64"}.get(name, name)


def spec_of(array: Any) -> Spec:
    return Spec(tuple(map(int, array.shape)), dtype_name(array.dtype))


class Framework:
    #: The few functions that move data, with NumPy's names and positional arguments.
    xp: Any

    def asarray(self, operand: Any) -> Any:
        raise NotImplementedError

    def apply(self, call: Any, arrays: Sequence[Any]) -> Sequence[Any]:
        """The results of a call that has no operands, on these."""
        raise NotImplementedError

    def astype(self, array: Any, dtype: str) -> Any:
        raise NotImplementedError

    def complex(self, real: Any, imaginary: Any) -> Any:
        raise NotImplementedError

    def assembled(self, shape: Sequence[int], like: Any, parts: Sequence[tuple[Index, Any]]) -> Any:
        """Zeros, but for the parts."""
        raise NotImplementedError

    def mapped(self, function: Callable[..., Sequence[Any]], arrays: Sequence[Any]) -> Sequence[Any]:
        """The stacked results for each item of the arrays' first axes."""
        raise NotImplementedError

    def typical_spec(self, array: Any) -> Spec:
        """As :func:`spec_of`, but it does not tie a compiled program to sizes that are symbols."""
        return spec_of(array)

    def cut(self, array: Any, begin: int, length: int, axis: int = -1) -> Any:
        """So many items from ``begin`` on, with zeros where the array has none."""
        axis %= array.ndim
        before = (slice(None),) * axis
        first, end = max(begin, 0), max(min(begin + length, array.shape[axis]), begin, 0)
        part = array[(*before, slice(first, end))]
        if end - first == length:
            return part
        shape = (*array.shape[:axis], length, *array.shape[axis + 1 :])
        return self.assembled(shape, array, [((*before, slice(first - begin, end - begin)), part)])

    def conjugate(self, array: Any) -> Any:
        return self.xp.conj(array) if is_complex(array) else array

    def by_parts(self, function: Callable[[Any], Any], array: Any) -> Any:
        """For a function that is linear and real."""
        if not is_complex(array):
            return function(array)
        return self.complex(function(array.real), function(array.imag))

    def with_rank(self, batch: Any, rank: int) -> Any:
        """A batch whose items have at least this rank, so that they broadcast with others."""
        return batch[(slice(None), *[None] * (rank + 1 - batch.ndim))]

    def fitted(self, cotangent: Any, operand: Any, device: str | None) -> Any:
        """A cotangent with the operand's shape and dtype, where that was broadcast or promoted."""
        if is_complex(cotangent) and not is_complex(operand):
            cotangent = cotangent.real
        added = cotangent.ndim - len(operand.shape)
        spread = [k for k, size in enumerate((1,) * added + tuple(operand.shape)) if size == 1]
        if math.prod(cotangent.shape[k] for k in spread) != 1:
            cotangent = _arrays.sum(cotangent, tuple(spread), device=device)
        return self.astype(cotangent.reshape(operand.shape), dtype_name(operand.dtype))
