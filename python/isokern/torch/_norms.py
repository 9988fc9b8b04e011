"""Layer, group and batch normalisation, which differ in their axes alone."""

import math
from collections.abc import Sequence
from typing import Any

import isokern as ik

from ._kernels import compute, expect_floats, in_layout_of, like, wide
from ._table import handles

_Axes = tuple[int, ...]


def _affine(values: Any, weight: Any, bias: Any) -> Any:
    values = values if weight is None else values * like(weight, values)
    return values if bias is None else values + like(bias, values)


def _normalised(x: Any, weight: Any, bias: Any, eps: Any, axes: _Axes, keeps_variance: bool) -> Any:
    """With the mean, and the reciprocal of the deviation."""
    mean = ik.mean(wide(x), axes, keepdims=True)
    centred = wide(x) - mean
    variance = ik.mean(centred * centred, axes, keepdims=True)
    scale = ik.rsqrt(variance + eps)
    return like(_affine(centred * scale, weight, bias), x), mean, scale, *[variance] * keeps_variance


def _of_input(g: Any, x: Any, weight: Any, mean: Any, scale: Any, axes: _Axes) -> Any:
    standard, g = (wide(x) - mean) * scale, _affine(wide(g), weight, None)
    slope = ik.mean(g * standard, axes, keepdims=True)
    return like((g - ik.mean(g, axes, keepdims=True) - standard * slope) * scale, x)


def _of_parameters(g: Any, x: Any, mean: Any, scale: Any, axes: _Axes, dtype: Any) -> Any:
    standard = (wide(x) - mean) * scale
    return ik.sum(wide(g) * standard, axes).astype(dtype), ik.sum(wide(g), axes).astype(dtype)


def _shaped(tensor: Any, shape: Sequence[int]) -> Any:
    return None if tensor is None else tensor.reshape(shape)


def _backward(
    g: Any,
    x: Any,
    weight: Any,
    mean: Any,
    scale: Any,
    axes: _Axes,
    shared: _Axes,
    needs: Sequence[bool],
    shape: Sequence[int],
    dtype: Any,
) -> list[Any]:
    """The parameters have this shape and dtype, and are the same along the ``shared`` axes."""
    of_x = compute(_of_input, g, x, weight, mean, scale, axes) if needs[0] else None
    sums: Any = (
        compute(_of_parameters, g, x, mean, scale, shared, dtype) if needs[1] or needs[2] else (None, None)
    )
    return [
        of_x,
        *(each.view(shape) if is_needed else None for each, is_needed in zip(sums, needs[1:], strict=True)),
    ]


def _rows(x: Any, shape: Sequence[int]) -> tuple[int, int]:
    return math.prod(x.shape[: -len(shape)]), math.prod(shape)


@handles("native_layer_norm")
def _layer_norm(x: Any, shape: Sequence[int], weight: Any, bias: Any, eps: float) -> Any:
    expect_floats(x)
    if any(list(each.shape[-len(shape) :]) != shape for each in (x, weight, bias) if each is not None):
        return NotImplemented
    y, *totals = compute(
        _normalised, x.reshape(_rows(x, shape)), _shaped(weight, [-1]), _shaped(bias, [-1]), eps, (1,), False
    )
    return y.view(x.shape), *(each.view(*x.shape[: -len(shape)], *[1] * len(shape)) for each in totals)


@handles("native_layer_norm_backward")
def _layer_norm_backward(
    g: Any, x: Any, shape: Sequence[int], mean: Any, scale: Any, weight: Any, bias: Any, needs: Sequence[bool]
) -> Any:
    rows = _rows(x, shape)
    dtype = next(each.dtype for each in (weight, bias, x) if each is not None)
    totals = mean.reshape(rows[0], 1), scale.reshape(rows[0], 1)
    of_x, *rest = _backward(
        g.reshape(rows), x.reshape(rows), _shaped(weight, [-1]), *totals, (1,), (0,), needs, shape, dtype
    )
    return _shaped(of_x, x.shape), *rest


@handles("native_group_norm")
def _group_norm(
    x: Any, weight: Any, bias: Any, count: int, channels: int, pixels: int, groups: int, eps: float
) -> Any:
    expect_floats(x)
    shape = count, groups, channels // groups, pixels
    parameters = (_shaped(each, (*shape[1:3], 1)) for each in (weight, bias))
    y, mean, scale = compute(_normalised, x.reshape(shape), *parameters, eps, (2, 3), False)
    return in_layout_of(y.view(x.shape), x), mean.view(count, groups), scale.view(count, groups)


@handles("native_group_norm_backward")
def _group_norm_backward(
    g: Any,
    x: Any,
    mean: Any,
    scale: Any,
    weight: Any,
    count: int,
    channels: int,
    pixels: int,
    groups: int,
    needs: Sequence[bool],
) -> Any:
    shape = count, groups, channels // groups, pixels
    totals = mean.reshape(count, groups, 1, 1), scale.reshape(count, groups, 1, 1)
    dtype = (x if weight is None else weight).dtype
    of_x, *rest = _backward(
        g.reshape(shape),
        x.reshape(shape),
        _shaped(weight, (*shape[1:3], 1)),
        *totals,
        (2, 3),
        (0, 3),
        needs,
        [channels],
        dtype,
    )
    return _shaped(of_x, x.shape), *rest


def _by_running_totals(x: Any, weight: Any, bias: Any, mean: Any, scale: Any) -> Any:
    return like(_affine((wide(x) - like(mean, scale)) * scale, weight, bias), x)


def _scale_of(variance: Any, eps: Any, x: Any) -> Any:
    return ik.rsqrt(like(variance, wide(x)) + eps)


def _moved(running: Any, total: Any, momentum: Any, correction: Any) -> Any:
    return like((1 - momentum) * like(running, total) + momentum * (total * correction), running)


def _by_channel(x: Any) -> Any:
    return x.reshape(*x.shape[:2], math.prod(x.shape[2:]))


@handles("native_batch_norm")
def _batch_norm(
    x: Any,
    weight: Any,
    bias: Any,
    running_mean: Any,
    running_variance: Any,
    training: bool,
    momentum: float,
    eps: float,
) -> Any:
    expect_floats(x)
    for each in (weight, bias, running_mean, running_variance):
        if each is not None and each.numel() != x.shape[1]:
            raise RuntimeError(
                f"batch_norm: the input has {x.shape[1]} channels, and a parameter {each.numel()}"
            )
    lines, parameters = _by_channel(x), [_shaped(each, (-1, 1)) for each in (weight, bias)]
    if not training:
        scale = compute(_scale_of, running_variance, eps, x)
        y = compute(_by_running_totals, lines, *parameters, running_mean.reshape(-1, 1), scale.view(-1, 1))
        return in_layout_of(y.view(x.shape), x), x.new_empty(0), x.new_empty(0)
    y, mean, scale, variance = compute(_normalised, lines, *parameters, eps, (0, 2), True)
    count = lines.shape[0] * lines.shape[2]
    for running, total, correction in (
        (running_mean, mean, 1.0),
        (running_variance, variance, count / max(count - 1, 1)),
    ):
        if running is not None and count > 0:
            # Autograd has saved it, and would see a change that we made.
            running.copy_(compute(_moved, running, total.view(-1), momentum, correction))
    return in_layout_of(y.view(x.shape), x), mean.view(-1), scale.view(-1)


def _of_batch(g: Any, x: Any, weight: Any, mean: Any, scale: Any, training: bool, dtype: Any) -> Any:
    """The parameters' sums are those that the input needs."""
    standard, g = (wide(x) - like(mean, scale)) * scale, wide(g)
    of_weight, of_bias = ik.sum(g * standard, (0, 2), keepdims=True), ik.sum(g, (0, 2), keepdims=True)
    count = x.shape[0] * x.shape[2]
    centred = g - of_bias / count - standard * (of_weight / count) if training else g
    return like(centred * _affine(scale, weight, None), x), of_weight.astype(dtype), of_bias.astype(dtype)


@handles("native_batch_norm_backward")
def _batch_norm_backward(
    g: Any,
    x: Any,
    weight: Any,
    running_mean: Any,
    running_variance: Any,
    mean: Any,
    scale: Any,
    training: bool,
    eps: float,
    needs: Sequence[bool],
) -> Any:
    if not training:
        mean, scale = running_mean, compute(_scale_of, running_variance, eps, x)
    columns = (_shaped(each, (-1, 1)) for each in (weight, mean, scale))
    of_x, of_weight, of_bias = compute(
        _of_batch, _by_channel(g), _by_channel(x), *columns, training, (x if weight is None else weight).dtype
    )
    found = in_layout_of(of_x.view(x.shape), x), of_weight.view(-1), of_bias.view(-1)
    return tuple(each if is_needed else None for each, is_needed in zip(found, needs, strict=True))
