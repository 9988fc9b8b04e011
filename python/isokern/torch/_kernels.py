"""Runs formulas on tensors, with PyTorch's rules for dtypes and layouts."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from .._dtypes import dtype_name
from .._fuse import Traces
from ._table import NotCovered

HALVES = (torch.float16, torch.bfloat16)
_CONSTANTS = frozenset((str, bool, tuple, type(None), torch.dtype, type(lambda: None)))
_TRACED = object()


def working(dtype: Any) -> Any:
    """Halves are computed in float32, and rounded once."""
    return torch.float32 if dtype in HALVES else dtype


def wide(x: Any) -> Any:
    """A traced value in its working dtype."""
    return x.astype("float32") if x._dtype_name in ("float16", "bfloat16") else x


def like(values: Any, x: Any) -> Any:
    return values.astype(x._dtype_name)


def expect_real(*tensors: Any) -> None:
    if any(tensor.is_complex() for tensor in tensors):
        raise NotCovered("of complex numbers")


def expect_floats(tensor: Any) -> None:
    if not tensor.is_floating_point():
        raise NotCovered(f"of {dtype_name(tensor.dtype)}")


@functools.lru_cache(maxsize=4096)
def _traces(formula: Callable[..., Any], pattern: tuple[Any, ...]) -> Traces:
    def traced(*values: Any) -> Any:
        given = iter(values)
        return formula(*(next(given) if each is _TRACED else each for each in pattern))

    return Traces(traced)


def _as_number(tensor: Any) -> Any:
    return np.dtype(dtype_name(working(tensor.dtype))).type(tensor.item())


def compute(formula: Callable[..., Any], *arguments: Any, out: Any = None) -> Any:
    """Tensors and numbers are traced. Strings, flags, tuples, dtypes, functions and None are constants."""
    values = [each for each in arguments if type(each) not in _CONSTANTS]
    pattern = tuple([each if type(each) in _CONSTANTS else _TRACED for each in arguments])
    places = {each.is_cpu for each in values if isinstance(each, torch.Tensor)}
    if len(places) > 1:
        if any(isinstance(each, torch.Tensor) and each.is_cpu and each.ndim for each in values):
            raise RuntimeError("Expected all tensors to be on the same device, but found a GPU and the CPU")
        values = [
            _as_number(each) if isinstance(each, torch.Tensor) and each.is_cpu else each for each in values
        ]
    return _traces(formula, pattern).call(tuple(values), None, out)


def _category(dtype: Any) -> int:
    return 3 if dtype.is_complex else 2 if dtype.is_floating_point else int(dtype != torch.bool)


def promoted(operands: Sequence[Any], tensors: Sequence[Any]) -> Any:
    """Within a kind of dtype, tensors with axes decide first, then those without, and then numbers."""
    dtype = tensors[0].dtype
    if (
        dtype.is_floating_point
        and all(each.dtype is dtype for each in tensors)
        and complex not in map(type, operands)
    ):
        return dtype
    default = torch.get_default_dtype()
    numbers = {
        bool: torch.bool,
        int: torch.int64,
        float: default,
        complex: torch.promote_types(default, torch.complex64),
    }
    ranks = (
        [each.dtype for each in tensors if each.ndim],
        [each.dtype for each in tensors if not each.ndim],
        [numbers[type(each)] for each in operands if type(each) in numbers],
    )
    found = [functools.reduce(torch.promote_types, rank) for rank in ranks if rank]
    dtype = max(found, key=_category)
    # A float keeps its precision beside a complex number of a lower rank.
    return (
        torch.promote_types(found[0], torch.complex64)
        if dtype.is_complex and found[0].is_floating_point
        else dtype
    )


def _order_in_memory(tensors: Sequence[Any]) -> list[int] | None:
    """That of the first operand that is not broadcast, which PyTorch's result would have. None is C order."""
    rank = max(each.ndim for each in tensors)
    for tensor in tensors:
        strides = tensor.stride()
        if (
            tensor.ndim == rank
            and 0 not in strides
            and tensor.numel() == max(each.numel() for each in tensors)
        ):
            return None if tensor.is_contiguous() else sorted(range(rank), key=lambda axis: -strides[axis])
    return None


def _in_working_dtype(formula: Callable[..., Any], dtype: Any, names: tuple[str, ...], *operands: Any) -> Any:
    def prepared(value: Any) -> Any:
        is_array = hasattr(value, "astype") and not value._trace.graph.describe(value._node)[2]
        return value.astype(working(dtype)) if is_array else value

    values = list(map(prepared, operands))
    positional = len(values) - len(names)
    return formula(*values[:positional], **dict(zip(names, values[positional:], strict=True))).astype(dtype)


def each_element(
    formula: Callable[..., Any], dtype: Any, *operands: Any, into: Any = None, **named: Any
) -> Any:
    """The result has this dtype, and the order of the operands in memory."""
    operands = (*operands, *named.values())
    tensors = [each for each in operands if isinstance(each, torch.Tensor)]
    fixed = _in_working_dtype, formula, dtype, tuple(named)
    if into is not None and into.dtype is dtype and into.is_contiguous():
        return compute(*fixed, *operands, out=into)
    order = None if all(each.is_contiguous() for each in tensors) else _order_in_memory(tensors)
    if order is None:
        return compute(*fixed, *operands)

    def permuted(each: Any) -> Any:
        if not isinstance(each, torch.Tensor) or each.ndim == 0:
            return each
        return each.view((1,) * (len(order) - each.ndim) + each.shape).permute(order)

    return compute(*fixed, *map(permuted, operands)).permute(sorted(range(len(order)), key=order.__getitem__))


def in_layout_of(result: Any, *images: Any) -> Any:
    """With the channels last in memory, if those of one of the operands are."""
    layout = {4: torch.channels_last, 5: torch.channels_last_3d}.get(result.ndim)
    for each in images if layout else ():
        if each.ndim == result.ndim and not each.is_contiguous() and each.is_contiguous(memory_format=layout):
            return result.contiguous(memory_format=layout)
    return result.contiguous()


def axes_of(dim: Any, rank: int) -> tuple[int, ...]:
    """No dimension stands for all of them, and a tensor without axes takes 0 and -1."""
    dims = [dim] if isinstance(dim, int) else dim or range(rank)
    for each in dims:
        if not -max(rank, 1) <= each < max(rank, 1):
            raise IndexError(f"Dimension out of range (the tensor has {rank}, but got {each})")
    return tuple(each % rank for each in dims) if rank else ()
