"""Linear maps along one axis in which each output has a few terms: averages, interpolation, padding, patches.

A table gives the places and weights of each output's terms. The backward pass reads the transposed table, so
it needs no scatter. Tables are made with IEEE's basic operations alone.
"""

import functools
import math
from typing import Any

import numpy as np
import torch

import isokern as ik

from ._kernels import compute, expect_floats, working

#: Places and weights, each of shape (outputs, terms). A term of weight 0 is left out.
Table = tuple[Any, Any]
#: A function that makes a table, and its arguments, of which the first is the length of the input.
Stencil = tuple[Any, ...]


def _windows(begin: Any, end: Any, weights: Any) -> Table:
    places = begin[:, None] + np.arange((end - begin).max())
    return places, np.where(places < end[:, None], weights, 0.0)


def averages(
    size: int, count: int, taps: int, stride: int, padding: int, counts_padding: bool, divisor: int | None
) -> Table:
    begin = np.arange(count) * stride - padding
    end = np.minimum(begin + taps, size + padding)
    inner = np.maximum(begin, 0), np.minimum(end, size)
    divisors = end - begin if counts_padding else inner[1] - inner[0]
    return _windows(*inner, 1 / (divisor or divisors[:, None]))


def adaptive_averages(size: int, count: int) -> Table:
    begin, end = np.arange(count) * size // count, -(-np.arange(1, count + 1) * size // count)
    return _windows(begin, end, 1 / (end - begin)[:, None])


def _copies(places: Any, size: int) -> Table:
    places = places.reshape(-1, 1)
    return places, ((places >= 0) & (places < size)).astype(float)


def patches(size: int, taps: int, count: int, stride: int, dilation: int, padding: int) -> Table:
    """By tap, and then by patch."""
    return _copies(np.arange(taps)[:, None] * dilation + np.arange(count) * stride - padding, size)


def padded(size: int, before: int, after: int, reflects: bool) -> Table:
    places = np.arange(-before, size + after)
    return _copies(size - 1 - abs(size - 1 - abs(places)) if reflects else places.clip(0, size - 1), size)


def nearest(size: int, count: int, factor: float | None, is_centred: bool) -> Table:
    """PyTorch finds the places in float32, and has short ways for the same and the double size."""
    step = np.float32(1 / factor) if factor else np.float32(size) / np.float32(count)
    if not is_centred and count in (size, 2 * size):
        step = np.float32(size / count)
    places = (np.arange(count, dtype=np.float32) + np.float32(0.5 * is_centred)) * step
    return _copies(np.minimum(places.astype(np.int64), size - 1), size)


def _triangle(distance: Any, _: float) -> Any:
    return np.maximum(1 - distance, 0)


def _cubic(distance: Any, slope: float) -> Any:
    near = ((slope + 2) * distance - (slope + 3)) * distance * distance + 1
    far = (((distance - 5) * distance + 8) * distance - 4) * slope
    return np.where(distance <= 1, near, np.where(distance < 2, far, 0))


def interpolated(
    size: int, count: int, factor: float | None, aligns_corners: bool, is_cubic: bool, antialiases: bool
) -> Table:
    kernel, radius = (_cubic, 2) if is_cubic else (_triangle, 1)
    step = (
        (size - 1) / max(count - 1, 1) * (count > 1)
        if aligns_corners
        else 1 / factor
        if factor
        else size / count
    )
    if antialiases:
        centres, width = (np.arange(count) + 0.5) * step, max(step, 1)
        begin = np.maximum((centres - radius * width + 0.5).astype(np.int64), 0)
        places, is_inside = _windows(
            begin, np.minimum((centres + radius * width + 0.5).astype(np.int64), size), 1.0
        )
        weights = kernel(abs(places + 0.5 - centres[:, None]) / width, -0.5) * is_inside
        return places, weights / weights.cumsum(1)[:, -1:]
    if size == count and not is_cubic:
        return _copies(np.arange(size), size)
    centres = np.arange(count) * step if aligns_corners else (np.arange(count) + 0.5) * step - 0.5
    places = np.floor(centres).astype(np.int64)[:, None] + np.arange(1 - radius, 1 + radius)
    return places.clip(0, size - 1), kernel(abs(places - centres[:, None]), -0.75)


def _transposed(table: Table, size: int) -> Table:
    outputs, terms = np.nonzero(table[1])
    order = np.argsort(table[0][outputs, terms], kind="stable")
    outputs, terms = outputs[order], terms[order]
    inputs = table[0][outputs, terms]
    ranks = np.arange(len(inputs)) - np.searchsorted(inputs, inputs)
    shape = size, ranks.max(initial=0) + 1
    places, weights = np.zeros(shape, np.int64), np.zeros(shape)
    places[inputs, ranks], weights[inputs, ranks] = outputs, table[1][outputs, terms]
    return places, weights


@functools.lru_cache(maxsize=256)
def table_on(device: Any, dtype: Any, stencil: Stencil, is_transposed: bool) -> Table:
    """As tensors of shape (terms, outputs)."""
    table = stencil[0](*stencil[1:])
    places, weights = _transposed(table, stencil[1]) if is_transposed else table
    places = np.where(weights == 0, 0, places)
    return torch.tensor(places.T.copy(), device=device), torch.tensor(
        weights.T.copy(), dtype=dtype, device=device
    )


def _weighted_sums(x: Any, places: Any, weights: Any, dtype: Any) -> Any:
    """``x`` is (outer, axis, inner)."""
    (outer, size, inner), (terms, count) = x.shape, places.shape
    first = ik.arange(outer)[:, None, None] * (size * inner) + ik.arange(inner)
    output, values, places, weights = ik.arange(count)[:, None], x.ravel(), places.ravel(), weights.ravel()

    def add_term(k: Any, total: Any) -> Any:
        weight = weights.take(k * count + output, mode="clip")
        value = values.take(first + places.take(k * count + output, mode="clip") * inner, mode="clip")
        return ik.where(weight == 0, total, total + weight * value.astype(weights.dtype))

    return ik.fori_loop(0, terms, add_term, 0.0).astype(dtype)


def _along(x: Any, stencils: dict[int, Stencil], is_transposed: bool) -> Any:
    expect_floats(x)
    dtype = x.dtype
    for done, (axis, stencil) in enumerate(stencils.items(), 1):
        table = table_on(x.device, working(dtype), stencil, is_transposed)
        before, after = x.shape[:axis], x.shape[axis:][1:]
        lines = x.reshape(math.prod(before), x.shape[axis], math.prod(after)).contiguous()
        sums = (
            compute(_weighted_sums, lines, *table, dtype if done == len(stencils) else working(dtype))
            if lines.numel()
            else lines.new_zeros(len(lines), table[0].shape[1], lines.shape[2])
        )
        x = sums.view(*before, sums.shape[1], *after)
    return x


def gathered_along(x: Any, stencils: dict[int, Stencil]) -> Any:
    """Applies each axis's stencil."""
    return _along(x, stencils, False)


def spread_along(g: Any, stencils: dict[int, Stencil]) -> Any:
    """The adjoint of :func:`gathered_along`."""
    return _along(g, stencils, True)
