"""The adjoints of reductions, scans and statistics, as formulas of traced values."""

import math
from collections.abc import Sequence
from typing import Any

import isokern as ik

from .._errors import Unsupported

Axes = tuple[int, ...]


def axes_of(axis: Any, rank: int) -> Axes:
    """Counted from the front, in the order given."""
    if axis is None:
        return tuple(range(rank))
    return tuple(each % rank for each in (axis if isinstance(axis, tuple) else (axis,)))


def with_axes(total: Any, axes: Sequence[int], rank: int) -> Any:
    """A total with one item along each of the reduced axes."""
    return (
        total if total.ndim == rank else total[tuple(None if k in axes else slice(None) for k in range(rank))]
    )


def spread(values: Any, like: Any) -> Any:
    """Broadcast to the shape of another array."""
    return ik.where(like == like, values, values)


def places_along(x: Any, axis: int) -> Any:
    return ik.arange(x.shape[axis])[(slice(None), *[None] * (x.ndim - 1 - axis))]


def flipped(x: Any, axis: int) -> Any:
    return x[(*[slice(None)] * axis, slice(None, None, -1))]


def _shared_by_extremes(g: Any, x: Any, op: Any, axes: Axes) -> Any:
    is_chosen = (x == ik.reduce(x, op, axes, keepdims=True)) | (x != x)
    return ik.where(is_chosen, g / ik.sum(is_chosen.astype(x.dtype), axes, keepdims=True), 0)


def of_reduction(g: Any, x: Any, op: str, axes: Axes) -> Any:
    if op == "sum":
        return spread(g, x)
    if op != "prod":
        return _shared_by_extremes(g, x, op, axes)
    # The product of the other factors, in a form whose own derivative is right at a zero too.
    is_zero = x == 0
    factors = ik.where(is_zero, 1, x)
    other_zeros = ik.sum(is_zero, axes, keepdims=True) - is_zero
    lone_zero = ik.sum(ik.where(is_zero, x, 0), axes, keepdims=True) - ik.where(is_zero, x, 0)
    others = ik.prod(factors, axes, keepdims=True) / factors
    return g * others * ik.where(other_zeros == 0, 1, ik.where(other_zeros == 1, lone_zero, 0))


def of_running_total(g: Any, x: Any, op: str, exclusive: bool, initial: Any, axis: int) -> Any:
    def from_the_end(terms: Any) -> Any:
        return flipped(ik.scan(flipped(terms, axis), exclusive=exclusive, axis=axis), axis)

    def through_products(factors: Any) -> Any:
        return from_the_end(g * ik.scan(factors, "prod", exclusive, initial=initial, axis=axis))

    if op == "sum":
        return from_the_end(g)
    zeros = ik.scan(x == 0, axis=axis)
    at_zero: Any = 0
    # The slope at the second zero is 0, but its own derivative is not.
    for count in (1, 2):
        is_chosen = (x == 0) & (zeros == count)
        at_zero = ik.where(is_chosen, through_products(ik.where(is_chosen, 1, x)), at_zero)
    return ik.where(x == 0, at_zero, through_products(x) / ik.where(x == 0, 1, x))


def _of_norm(g: Any, x: Any, axes: Axes, order: float) -> Any:
    if order == 0:
        return spread(0 * g, x)
    if len(axes) == 2:
        sums = ik.sum(abs(x), axes[math.isinf(order)], keepdims=True)
        return _shared_by_extremes(g, sums, "max" if order > 0 else "min", axes) * ik.sign(x)
    if math.isinf(order):
        return _shared_by_extremes(g, abs(x), "max" if order > 0 else "min", axes) * ik.sign(x)
    if order == 1:
        return g * ik.sign(x)
    size = ik.norm(x, order, axes, keepdims=True)
    return ik.where((x == 0) | (size == 0), 0, g * ik.sign(x) * (abs(x) / size) ** (order - 1))


def of_statistic(
    g: Any, x: Any, name: str, axes: Axes, ddof: float, order: float | None, has_parts: bool
) -> Any:
    """``g`` has the reduced axes. If ``has_parts``, both end with an axis of complex numbers' parts."""
    count = math.prod(x.shape[axis] for axis in axes)
    if name == "mean":
        return spread(g / count, x)
    if name == "logsumexp":
        return g * ik.softmax(x, axes)
    if name == "softmax":
        weights = ik.softmax(x, axes)
        return weights * (g - ik.sum(g * weights, axes, keepdims=True))
    if name == "log_softmax":
        return g - ik.softmax(x, axes) * ik.sum(g, axes, keepdims=True)
    if name == "norm" and order is not None and (order != 2 or len(axes) > 1):
        if has_parts:
            raise Unsupported("of the norms of complex numbers, only the Euclidean one has a gradient")
        return _of_norm(g, x, axes, order)
    deviations, freedom = (x, 1) if name == "norm" else (x - ik.mean(x, axes, keepdims=True), count - ddof)
    if name == "var":
        return g * (2 / freedom) * deviations
    squares = ik.sum(deviations * deviations, (*axes, x.ndim - 1) if has_parts else axes, keepdims=True)
    return ik.where(squares == 0, 0, g / ik.sqrt(ik.where(squares == 0, 1, squares) * freedom)) * deviations
