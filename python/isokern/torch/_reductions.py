"""Sums, statistics, scans and softmax."""

import functools
import math
from typing import Any

import torch

import isokern as ik

from ._kernels import axes_of, compute, expect_floats, expect_real, like, wide, working
from ._table import HANDLERS, handles


def _of_dtype(x: Any, dtype: Any) -> Any:
    """PyTorch converts before it reduces. A wider float needs no copy."""
    return (
        x
        if dtype is None or dtype == x.dtype or dtype == working(x.dtype)
        else HANDLERS["_to_copy"](x, dtype=dtype)
    )


def _is_integral(x: Any) -> bool:
    return not (x.is_floating_point() or x.is_complex())


def _total(op: Any, x: Any, dim: Any = None, keepdim: bool = False, *, dtype: Any = None) -> Any:
    x = _of_dtype(x, dtype)
    if _is_integral(x):
        return x.sum(dim, keepdim, dtype=dtype) if op == "sum" else NotImplemented
    return ik.reduce(x, op, axes_of(dim, x.ndim), dtype=dtype, keepdims=keepdim)


def _running_total(op: Any, x: Any, dim: int, *, dtype: Any = None) -> Any:
    x = _of_dtype(x, dtype)
    if _is_integral(x):
        return (torch.cumsum if op == "sum" else torch.cumprod)(x, dim, dtype=dtype)
    return ik.scan(x if x.ndim else x[None], op, axis=dim, dtype=dtype).view(x.shape)


HANDLERS["sum"], HANDLERS["prod"] = (functools.partial(_total, op) for op in ("sum", "prod"))
HANDLERS["cumsum"], HANDLERS["cumprod"] = (functools.partial(_running_total, op) for op in ("sum", "prod"))


@handles("mean")
def _mean(x: Any, dim: Any = None, keepdim: bool = False, *, dtype: Any = None) -> Any:
    x = _of_dtype(x, dtype)
    return NotImplemented if _is_integral(x) else ik.mean(x, axes_of(dim, x.ndim), dtype, keepdims=keepdim)


def _spread(statistic: Any, x: Any, dim: Any = None, *, correction: Any = None, keepdim: bool = False) -> Any:
    if _is_integral(x):
        return NotImplemented
    return statistic(x, axes_of(dim, x.ndim), ddof=1 if correction is None else correction, keepdims=keepdim)


def _spread_and_mean(statistic: Any, x: Any, dim: Any = None, **options: Any) -> Any:
    expect_floats(x)
    return _spread(statistic, x, dim, **options), _mean(x, dim, options.get("keepdim", False))


for _name in ("var", "std"):
    HANDLERS[_name] = functools.partial(_spread, getattr(ik, _name))
    HANDLERS[f"{_name}_mean"] = functools.partial(_spread_and_mean, getattr(ik, _name))


@handles("linalg_vector_norm")
def _vector_norm(x: Any, ord: float = 2, dim: Any = None, keepdim: bool = False, *, dtype: Any = None) -> Any:
    x = x if dtype is None else x.to(dtype)
    if _is_integral(x):
        return NotImplemented
    axes = axes_of(dim, x.ndim)
    if ord == 2:
        return ik.norm(x, None, axes, keepdim)
    # Two axes would be a matrix.
    lines = x.movedim(axes, tuple(range(-len(axes), 0))).flatten(-len(axes)) if axes else x[None]
    norms = ik.norm(lines, ord, -1)
    return norms.view([1 if k in axes else size for k, size in enumerate(x.shape)]) if keepdim else norms


@handles("norm")
def _norm(x: Any, p: Any = 2, dim: Any = None, keepdim: bool = False, *, dtype: Any = None) -> Any:
    return _vector_norm(x, 2 if p is None else p, dim, keepdim, dtype=dtype)


@handles("logsumexp")
def _logsumexp(x: Any, dim: Any, keepdim: bool = False) -> Any:
    expect_real(x)
    x = x.to(torch.get_default_dtype()) if _is_integral(x) else x
    return ik.logsumexp(x, axes_of(dim, x.ndim), keepdims=keepdim)


def _normalised(statistic: Any, x: Any, dim: int, half_to_float: bool) -> Any:
    expect_floats(x)
    return statistic(x, axes_of(dim, x.ndim), dtype=torch.float32 if half_to_float else None)


HANDLERS["_softmax"], HANDLERS["_log_softmax"] = (
    functools.partial(_normalised, each) for each in (ik.softmax, ik.log_softmax)
)


def _softmax_or_zeros(x: Any, axes: tuple[int, ...]) -> Any:
    values = wide(x)
    greatest = ik.max(values, axes, keepdims=True)
    weights = ik.exp(values - ik.where(greatest == -math.inf, 0, greatest))
    total = ik.sum(weights, axes, keepdims=True)
    return like(weights / ik.where(total == 0, 1, total), x)


@handles("_safe_softmax")
def _safe_softmax(x: Any, dim: int, dtype: Any = None) -> Any:
    """A row that is masked throughout gives zeros."""
    x = x if dtype is None else x.to(dtype)
    return compute(_softmax_or_zeros, x, axes_of(dim, x.ndim)) if x.numel() else x.clone()


def _of_softmax(g: Any, y: Any, axes: tuple[int, ...], dtype: Any) -> Any:
    g, y = wide(g), wide(y)
    return (y * (g - ik.sum(g * y, axes, keepdims=True))).astype(dtype)


def _of_log_softmax(g: Any, y: Any, axes: tuple[int, ...], dtype: Any) -> Any:
    g, y = wide(g), wide(y)
    return (g - ik.exp(y) * ik.sum(g, axes, keepdims=True)).astype(dtype)


def _backward(formula: Any, g: Any, y: Any, dim: int, input_dtype: Any) -> Any:
    return compute(formula, g, y, axes_of(dim, y.ndim), input_dtype)


HANDLERS["_softmax_backward_data"] = functools.partial(_backward, _of_softmax)
HANDLERS["_log_softmax_backward_data"] = functools.partial(_backward, _of_log_softmax)


def _gaps(x: Any, y: Any) -> Any:
    return wide(x)[..., :, None, :] - wide(y)[..., None, :, :]


def _norms_of_gaps(x: Any, y: Any, order: tuple[float]) -> Any:
    return like(ik.norm(_gaps(x, y), order[0], -1), x)


def _of_distances(g: Any, x: Any, y: Any, order: tuple[float]) -> Any:
    (p,), gaps = order, _gaps(x, y)
    distances = ik.norm(gaps, p, -1, keepdims=True)
    slopes = abs(gaps) == distances if math.isinf(p) else (abs(gaps) / distances) ** (p - 1) * (p != 0)
    return like(ik.sum(wide(g)[..., None] * ik.where(gaps == 0, 0, ik.sign(gaps) * slopes), -2), x)


@handles("_cdist_forward")
def _distances(x: Any, y: Any, p: float, _: Any) -> Any:
    fits = min(x.ndim, y.ndim) >= 2 and x.shape[-1] == y.shape[-1] and x.is_floating_point() and p >= 0
    return compute(_norms_of_gaps, x, y, (p,)) if fits else NotImplemented


@handles("_cdist_backward")
def _distances_backward(g: Any, x: Any, y: Any, p: float, _: Any) -> Any:
    return compute(_of_distances, g, x, y, (p,))


def _bins(x: Any, low: Any, high: Any, count: Any) -> Any:
    """One more takes what is outside."""
    values = x.astype("float64")
    place = ik.minimum(((values - low) * count / (high - low)).astype("int64"), count - 1)
    return ik.where((values >= low) & (values <= high), place, count)


@handles("histc")
def _histc(x: Any, bins: int = 100, min: float = 0, max: float = 0) -> Any:
    low, high = (ik.min(x).item(), ik.max(x).item()) if min == max and x.numel() else (min, max)
    low, high = (low - 1, high + 1) if low == high else (low, high)
    if not (bins > 0 and -math.inf < low < high < math.inf):
        return NotImplemented
    return ik.scatter_add(compute(_bins, x, float(low), float(high), bins), 1, bins + 1)[:-1].to(x.dtype)
