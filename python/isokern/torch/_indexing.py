"""Writes and sums by index. Sums are exact until they are rounded, and the last write counts."""

import math
from collections.abc import Sequence
from typing import Any

import torch

import isokern as ik

from ._kernels import working
from ._table import HANDLERS, NotCovered, composes, handles

aten = torch.ops.aten


def _is_integral(x: Any) -> bool:
    return not (x.is_floating_point() or x.is_complex())


def _offsets_along(shape: Sequence[int], axis: int, count: int, device: Any) -> Any:
    """In C order, those of the first items along an axis."""
    offsets = torch.arange(count, device=device) * math.prod(shape[axis + 1 :])
    return offsets.view(count, *[1] * (len(shape) - 1 - axis))


def _scattered_cells(x: Any, dim: int, index: Any, source: Any) -> tuple[Any, Any]:
    """The places in C order, and their values."""
    x, index, source = torch.atleast_1d(x, index, source)
    dim = range(x.ndim)[dim]
    # This checks the index, as PyTorch's scatter would.
    cells = _offsets_along(x.shape, dim, x.shape[dim], x.device).expand(x.shape).gather(dim, index)
    for axis in range(x.ndim):
        if axis != dim:
            cells = cells + _offsets_along(x.shape, axis, index.shape[axis], x.device)
    return cells, source[tuple(map(slice, index.shape))]


def _indexed_cells(x: Any, indices: Sequence[Any]) -> Any:
    offsets = (
        _offsets_along(x.shape, axis, size, x.device).expand(x.shape) for axis, size in enumerate(x.shape)
    )
    return sum(aten.index(each, indices) for each in offsets)


def _with_sums(x: Any, sums: Any, alpha: Any = None) -> Any:
    return HANDLERS["add"](x, sums, alpha=alpha).to(x.dtype)


def _added_at(x: Any, cells: Any, values: Any) -> Any:
    return _with_sums(x, ik.scatter_add(cells, values, x.numel(), dtype=working(x.dtype)).view(x.shape))


def _last_written(cells: Any, values: Any, size: int) -> Any:
    """The values, with those for one cell all the same, so that the order of the writes does not matter."""
    cells = cells.flatten()
    turns = torch.arange(len(cells), device=cells.device)
    last = turns.new_empty(size).scatter_reduce_(0, cells, turns, "amax", include_self=False)
    return values.flatten()[last[cells]].view(values.shape)


@handles("scatter_add")
def _scatter_add(x: Any, dim: int, index: Any, source: Any) -> Any:
    if _is_integral(x) or index.numel() == 0 or x.dtype != source.dtype:
        return NotImplemented
    return _added_at(x, *_scattered_cells(x, dim, index, source))


def _scatter_arguments(x: Any, dim: int, index: Any, source: Any) -> tuple[Any, ...]:
    if index.numel() < 2 or x.ndim == 0 or index.shape[dim] == 1:
        return x, dim, index, source
    return x, dim, index, _last_written(*_scattered_cells(x, dim, index, source), x.numel())


HANDLERS["scatter.src"] = lambda *arguments: aten.scatter(*_scatter_arguments(*arguments))
HANDLERS["scatter_.src"] = lambda *arguments: aten.scatter_(*_scatter_arguments(*arguments))


@handles("scatter_reduce")
def _scatter_reduce(
    x: Any, dim: int, index: Any, source: Any, reduce: str, *, include_self: bool = True
) -> Any:
    if _is_integral(x) or index.numel() == 0:
        return NotImplemented
    if reduce in ("amax", "amin"):
        # Adding 0 leaves no -0, so that equal extremes have equal bits.
        return (x + 0).scatter_reduce(dim, index, source + 0, reduce, include_self=include_self)
    if reduce == "prod":
        raise NotCovered("with a product of floats")
    sums = _scatter_add(x if include_self else x.scatter(dim, index, 0), dim, index, source)
    if reduce == "sum":
        return sums
    counts = torch.full_like(x, include_self, dtype=torch.int64).scatter_add(
        dim, index, torch.ones_like(index, dtype=torch.int64)
    )
    return HANDLERS["div"](sums, counts.clamp_min(1))


@handles("index_add")
def _index_add(x: Any, dim: int, index: Any, source: Any, *, alpha: Any = None) -> Any:
    if _is_integral(x) or x.dtype != source.dtype or index.ndim > 1:
        return NotImplemented
    lines, rows = torch.atleast_1d(x).movedim(dim, 0), torch.atleast_1d(source).movedim(dim, 0)
    if rows.shape != (index.numel(), *lines.shape[1:]):
        return NotImplemented
    sums = ik.scatter_add(index.flatten(), rows, len(lines), dtype=working(x.dtype))
    return _with_sums(x, sums.movedim(0, dim).view(x.shape), alpha)


def _index_copy_arguments(x: Any, dim: int, index: Any, source: Any) -> tuple[Any, ...]:
    if index.numel() < 2:
        return x, dim, index, source
    return (
        x,
        dim,
        index,
        source.index_select(
            dim, _last_written(index, torch.arange(len(index), device=index.device), x.shape[dim])
        ),
    )


HANDLERS["index_copy"] = lambda *arguments: aten.index_copy(*_index_copy_arguments(*arguments))
HANDLERS["index_copy_"] = lambda *arguments: aten.index_copy_(*_index_copy_arguments(*arguments))


@handles("index_put_", "_index_put_impl_")
def _index_put_(
    x: Any, indices: Sequence[Any], values: Any, accumulate: bool = False, _: bool = False
) -> Any:
    given = [each for each in indices if each is not None]
    are_masks = all(each.dtype in (torch.bool, torch.uint8) for each in given)
    if x.dtype != values.dtype or (_is_integral(x) if accumulate else are_masks or values.numel() == 1):
        return aten.index_put_(x, indices, values, accumulate)
    values = values.to(x.device)
    if accumulate and len(indices) == 1 and not are_masks:
        rows = torch.arange(len(x), device=x.device)[given[0]]
        return x.copy_(
            _index_add(
                x,
                0,
                rows.flatten(),
                _fitted(values, (*rows.shape, *x.shape[1:])).reshape(rows.numel(), *x.shape[1:]),
            )
        )
    cells = _indexed_cells(x, indices)
    values = _fitted(values, cells.shape)
    return (
        x.copy_(_added_at(x, cells, values))
        if accumulate
        else aten.index_put_(x, indices, _last_written(cells, values, x.numel()))
    )


def _fitted(values: Any, shape: Sequence[int]) -> Any:
    return values.reshape(values.shape[max(values.ndim - len(shape), 0) :]).expand(shape)


@handles("index_put", "_unsafe_index_put")
def _index_put(x: Any, *arguments: Any) -> Any:
    return _index_put_(x.clone(), *arguments)


@handles("put")
def _put(x: Any, index: Any, source: Any, accumulate: bool = False) -> Any:
    return _index_put(x.flatten(), [index.flatten()], source.flatten(), accumulate).view(x.shape)


@handles("embedding_dense_backward")
def _embedding_backward(g: Any, indices: Any, count: int, padding: int, scales_by_frequency: bool) -> Any:
    sums = ik.scatter_add(indices, g, count)
    if scales_by_frequency:
        sums = HANDLERS["div"](sums, ik.scatter_add(indices, 1, count).clamp_min(1)[:, None])
    if padding >= 0:
        sums[padding] = 0
    return sums


@composes("embedding_renorm_")
def _embedding_renorm(weight: Any, indices: Any, most: float, order: float) -> Any:
    rows = weight[indices]
    norms = torch.linalg.vector_norm(rows, order, -1, keepdim=True)
    return weight.index_put_([indices], torch.where(norms > most, rows * (most / (norms + 1e-7)), rows))


@handles("bincount")
def _bincount(x: Any, weights: Any = None, minlength: int = 0) -> Any:
    if weights is None or x.numel() == 0:
        return NotImplemented
    return ik.bincount(x, weights, minlength).to(
        torch.float32 if weights.dtype == torch.float32 else torch.float64
    )
