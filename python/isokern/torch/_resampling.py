"""Pooling, interpolation, padding and patches, of one to three axes."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import torch

import isokern as ik

from . import _stencils
from ._kernels import in_layout_of
from ._stencils import Stencil, gathered_along, spread_along
from ._table import HANDLERS, handles

aten = torch.ops.aten


def _each(values: Sequence[int], rank: int) -> Sequence[int]:
    return values if len(values) == rank else [*values] * rank


def _by_axis(stencil_of: Callable[[int], Stencil], rank: int) -> dict[int, Stencil]:
    return {axis - rank: stencil_of(axis) for axis in range(rank)}


def _averages(
    rank: int,
    x: Any,
    outputs: Sequence[int],
    taps: Any,
    stride: Any = (),
    padding: Any = (0,),
    _: bool = False,
    counts_padding: bool = True,
    divisor: int | None = None,
) -> dict[int, Stencil]:
    sides = list(
        zip(
            x.shape[-rank:],
            outputs[-rank:],
            *(_each(each, rank) for each in (taps, stride or taps, padding)),
            strict=True,
        )
    )
    return _by_axis(
        lambda k: (_stencils.averages, *sides[k], counts_padding, divisor and (1 if k else divisor)), rank
    )


def _avg_pool(rank: int, x: Any, *options: Any) -> Any:
    outputs = getattr(aten, f"avg_pool{rank}d")(x.to("meta"), *options).shape
    return in_layout_of(gathered_along(x, _averages(rank, x, outputs, *options)), x)


def _avg_pool_backward(rank: int, g: Any, x: Any, *options: Any) -> Any:
    return spread_along(g, _averages(rank, x, g.shape, *options))


def _adaptive(x: Any, outputs: Sequence[int]) -> dict[int, Stencil]:
    rank = len(outputs)
    return _by_axis(lambda k: (_stencils.adaptive_averages, x.shape[k - rank], outputs[k]), rank)


def _adaptive_avg_pool(x: Any, outputs: Sequence[int]) -> Any:
    return in_layout_of(gathered_along(x, _adaptive(x, outputs)), x) if all(outputs) else NotImplemented


def _adaptive_avg_pool_backward(rank: int, g: Any, x: Any) -> Any:
    return spread_along(g, _adaptive(x, g.shape[-rank:])) if g.numel() else NotImplemented


def _max_pool(name: str, x: Any, *options: Any) -> Any:
    """PyTorch's kernels for this layout all take the first of equals and the last NaN."""
    return tuple(in_layout_of(each, x) for each in getattr(aten, name)(x.contiguous(), *options))


def _max_pool_backward(rank: int, g: Any, x: Any, *options: Any) -> Any:
    planes, pixels = math.prod(x.shape[:-rank]), math.prod(x.shape[-rank:])
    first = torch.arange(planes, device=x.device).view(*x.shape[:-rank], *[1] * rank) * pixels
    return ik.scatter_add(options[-1] + first, g, x.numel()).view(x.shape)


def _interpolation(
    kind: str, rank: int, sizes: Sequence[int], outputs: Sequence[int], *options: Any
) -> dict[int, Stencil]:
    is_nearest = "nearest" in kind
    factors = [*options[not is_nearest :], *[None] * rank]
    rule = (
        (_stencils.nearest, "exact" in kind)
        if is_nearest
        else (_stencils.interpolated, options[0], "cubic" in kind, kind.endswith("aa"))
    )
    return _by_axis(lambda k: (rule[0], sizes[k - rank], outputs[k], factors[k], *rule[1:]), rank)


def _interpolate(kind: str, rank: int, x: Any, outputs: Sequence[int], *options: Any) -> Any:
    if x.ndim != rank + 2 or len(outputs) != rank or min(*outputs, *x.shape[1:]) < 1:
        return NotImplemented
    stencils = _interpolation(kind, rank, x.shape, outputs, *options)
    if "nearest" not in kind:
        return in_layout_of(gathered_along(x, stencils), x)
    copies = x
    for axis, stencil in reversed(stencils.items()):
        copies = copies.index_select(axis, _stencils.table_on(x.device, torch.float32, stencil, False)[0][0])
    return in_layout_of(copies, x)


def _interpolate_backward(
    kind: str, rank: int, g: Any, outputs: Sequence[int], sizes: Sequence[int], *options: Any
) -> Any:
    return spread_along(g, _interpolation(kind, rank, sizes, outputs, *options))


def _pad_backward(reflects: bool, g: Any, x: Any, padding: Sequence[int]) -> Any:
    axes = range(len(padding) // 2)
    return spread_along(
        g, {-1 - k: (_stencils.padded, x.shape[-1 - k], *padding[2 * k : 2 * k + 2], reflects) for k in axes}
    )


def _register(name: str, forward: Callable[..., Any], backward: Callable[..., Any], *arguments: Any) -> None:
    HANDLERS[name] = functools.partial(forward, *arguments)
    HANDLERS[f"{name}_backward"] = functools.partial(backward, *arguments)


for _rank in (2, 3):
    _register(f"avg_pool{_rank}d", _avg_pool, _avg_pool_backward, _rank)
    HANDLERS[f"_adaptive_avg_pool{_rank}d"] = _adaptive_avg_pool
    HANDLERS[f"_adaptive_avg_pool{_rank}d_backward"] = functools.partial(_adaptive_avg_pool_backward, _rank)
    for _name in (f"max_pool{_rank}d_with_indices", f"adaptive_max_pool{_rank}d"):
        HANDLERS[_name] = functools.partial(_max_pool, _name)
        HANDLERS[f"{_name}_backward"] = functools.partial(_max_pool_backward, _rank)
for _rank, _linear in enumerate(("linear", "bilinear", "trilinear"), 1):
    for _name in (
        f"upsample_nearest{_rank}d",
        f"_upsample_nearest_exact{_rank}d",
        f"upsample_{_linear}{_rank}d",
    ):
        _register(_name, _interpolate, _interpolate_backward, _name, _rank)
    HANDLERS[f"reflection_pad{_rank}d_backward"] = functools.partial(_pad_backward, True)
    HANDLERS[f"replication_pad{_rank}d_backward"] = functools.partial(_pad_backward, False)
for _name in ("upsample_bicubic2d", "_upsample_bicubic2d_aa", "_upsample_bilinear2d_aa"):
    _register(_name, _interpolate, _interpolate_backward, _name, 2)


@handles("unfold_backward")
def _unfold_backward(g: Any, sizes: Sequence[int], dim: int, size: int, step: int) -> Any:
    if not sizes or g.numel() == 0:
        return NotImplemented
    dim %= len(sizes)
    stencil = _stencils.patches, sizes[dim], size, g.shape[dim], step, 1, 0
    return spread_along(g.movedim(-1, dim).flatten(dim, dim + 1), {dim: stencil})


@handles("col2im")
def _fold(columns: Any, sizes: Sequence[int], taps: Any, dilation: Any, padding: Any, stride: Any) -> Any:
    shape = aten.col2im(columns.to("meta"), sizes, taps, dilation, padding, stride).shape
    counts = [(sizes[k] + 2 * padding[k] - (taps[k] - 1) * dilation[k] - 1) // stride[k] + 1 for k in (0, 1)]
    grid = columns.reshape(*shape[:-2], *taps, *counts).transpose(-3, -2).flatten(-4, -3).flatten(-2)
    return spread_along(
        grid,
        _by_axis(
            lambda k: (_stencils.patches, sizes[k], taps[k], counts[k], stride[k], dilation[k], padding[k]), 2
        ),
    )
