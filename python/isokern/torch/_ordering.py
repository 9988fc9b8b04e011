"""Extremes, sorts and selections. NaN is the greatest, and ties go to the lowest index."""

import functools
from typing import Any

import torch

import isokern as ik

from .._transforms.totals import places_along
from ._kernels import axes_of, compute, expect_real
from ._table import HANDLERS, handles


def _extreme(op: Any, x: Any, dim: Any = None, keepdim: bool = False) -> Any:
    expect_real(x)
    # PyTorch has the errors for empty tensors.
    return ik.reduce(x, op, axes_of(dim, x.ndim), keepdims=keepdim) if x.numel() else NotImplemented


def _extreme_and_index(op: str, x: Any, dim: int, keepdim: bool = False) -> Any:
    return (
        (_extreme(op, x, dim, keepdim), _extreme(f"arg{op}", x, dim, keepdim))
        if x.numel()
        else NotImplemented
    )


def _latest_extremes(x: Any, op: Any, axis: tuple[int]) -> Any:
    is_extreme = (x == ik.scan(x, op, axis=axis[0])) | (x != x)
    return ik.scan(ik.where(is_extreme, places_along(x, axis[0]), 0), "max", axis=axis[0])


def _running_extreme(op: str, x: Any, dim: int) -> Any:
    if x.ndim == 0 or x.numel() == 0:
        return NotImplemented
    indices = compute(_latest_extremes, x, op, axes_of(dim, x.ndim))
    return x.gather(dim, indices), indices


for _op in ("min", "max"):
    HANDLERS[_op] = HANDLERS[f"a{_op}"] = functools.partial(_extreme, _op)
    HANDLERS[f"arg{_op}"] = functools.partial(_extreme, f"arg{_op}")
    HANDLERS[f"{_op}.dim"] = functools.partial(_extreme_and_index, _op)
    HANDLERS[f"cum{_op}"] = functools.partial(_running_extreme, _op)


@handles("aminmax")
def _both_extremes(x: Any, *, dim: Any = None, keepdim: bool = False) -> Any:
    return (
        (_extreme("min", x, dim, keepdim), _extreme("max", x, dim, keepdim)) if x.numel() else NotImplemented
    )


def _as_integers(x: Any) -> Any:
    bits = 8 * x.dtype.itemsize if x._dtype_name != "bfloat16" else 16
    most, size = 2 ** (bits - 1) - 1, abs(x).view(f"int{bits}")
    return ik.where(x != x, most, ik.where(x < 0, -size, size))


def _keys(x: Any, descending: bool) -> Any:
    """Our own sorts put NaN last in both directions."""
    expect_real(x)
    return compute(_as_integers, x) if descending and x.is_floating_point() else x


@handles("sort")
def _sort(x: Any, dim: int = -1, descending: bool = False, *, stable: bool | None = None) -> Any:
    if x.ndim == 0:
        return NotImplemented
    indices = ik.argsort(_keys(x, descending), dim, descending)
    return x.gather(dim, indices), indices


@handles("topk")
def _topk(x: Any, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> Any:
    if x.ndim == 0 or not 0 <= k <= x.shape[dim]:
        return NotImplemented
    indices = ik.topk(_keys(x, largest), k, dim, largest=largest).indices
    return x.gather(dim, indices), indices


def _of_rank(x: Any, rank: Any, dim: int, keepdim: bool) -> Any:
    indices = ik.argsort(x, dim).gather(dim, rank)
    return tuple(each if keepdim else each.squeeze(dim) for each in (x.gather(dim, indices), indices))


@handles("kthvalue")
def _kthvalue(x: Any, k: int, dim: int = -1, keepdim: bool = False) -> Any:
    if x.ndim == 0 or not 1 <= k <= x.shape[dim]:
        return NotImplemented
    return _of_rank(x, torch.full_like(x.narrow(dim, 0, 1), k - 1, dtype=torch.int64), dim, keepdim)


def _median(skips_nan: bool, x: Any, dim: int | None = None, keepdim: bool = False) -> Any:
    if x.ndim == 0 or x.numel() == 0:
        return NotImplemented
    if dim is None:
        return _median(skips_nan, x.flatten(), 0)[0]
    numbers = (x == x).sum(dim, keepdim=True)
    middle = (numbers - 1).clamp_min(0) // 2
    return _of_rank(
        x, middle if skips_nan else torch.where(numbers < x.shape[dim], numbers, middle), dim, keepdim
    )


HANDLERS["median"], HANDLERS["nanmedian"] = (
    functools.partial(_median, False),
    functools.partial(_median, True),
)
