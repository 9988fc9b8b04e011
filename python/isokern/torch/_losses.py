"""The losses that are operations of their own. PyTorch makes the others from simpler ones."""

import functools
from collections.abc import Callable
from typing import Any

import torch

import isokern as ik

from ._kernels import compute, each_element, expect_floats, like, promoted, wide, working
from ._pointwise import log_sigmoid
from ._table import HANDLERS, handles

_NONE, _MEAN = 0, 1
_Formula = Callable[..., Any]


def _reduced(formula: _Formula, reduction: int, *operands: Any) -> Any:
    dtype = promoted((), operands[:2])
    expect_floats(operands[0] if not dtype.is_floating_point else operands[0].new_empty(0, dtype=dtype))
    if reduction == _NONE:
        return each_element(formula, dtype, *operands)
    return (ik.mean if reduction == _MEAN else ik.sum)(each_element(formula, working(dtype), *operands)).to(
        dtype
    )


def _scaled(slope: _Formula, g: Any, share: Any, *operands: Any) -> Any:
    return slope(*operands) * (g * share)


def _of_loss(slope: _Formula, reduction: int, g: Any, x: Any, *operands: Any) -> Any:
    return each_element(
        _scaled, x.dtype, slope, g, 1 / max(x.numel(), 1) if reduction == _MEAN else 1.0, x, *operands
    )


#: Of the input, the target and perhaps a threshold: the loss, and its derivative by the input.
_DISTANCES: dict[str, tuple[_Formula, _Formula]] = {
    "mse_loss": (lambda x, y: (x - y) * (x - y), lambda x, y: 2 * (x - y)),
    "smooth_l1_loss": (
        lambda x, y, beta=1.0: ik.where(
            abs(x - y) < beta, 0.5 * (x - y) * (x - y) / beta, abs(x - y) - 0.5 * beta
        ),
        lambda x, y, beta: ik.where(abs(x - y) < beta, (x - y) / beta, ik.sign(x - y)),
    ),
    "huber_loss": (
        lambda x, y, delta=1.0: ik.where(
            abs(x - y) < delta, 0.5 * (x - y) * (x - y), delta * (abs(x - y) - 0.5 * delta)
        ),
        lambda x, y, delta: ik.clip(x - y, -delta, delta),
    ),
}


def _distance(formula: _Formula, x: Any, target: Any, reduction: int = _MEAN, *threshold: float) -> Any:
    return _reduced(formula, reduction, x, target, *threshold)


def _distance_backward(
    slope: _Formula, g: Any, x: Any, target: Any, reduction: int, *threshold: float
) -> Any:
    return _of_loss(slope, reduction, g, x, target, *threshold)


for _name, (_loss, _slope) in _DISTANCES.items():
    HANDLERS[_name] = functools.partial(_distance, _loss)
    HANDLERS[f"{_name}_backward"] = functools.partial(_distance_backward, _slope)


def _weighted(loss: Any, weight: Any) -> Any:
    return loss if weight is None else loss * weight


def _cross_entropy(p: Any, target: Any, weight: Any) -> Any:
    return _weighted(
        (target - 1) * ik.maximum(ik.log1p(-p), -100) - target * ik.maximum(ik.log(p), -100), weight
    )


def _cross_entropy_slope(p: Any, target: Any, weight: Any) -> Any:
    return _weighted((p - target) / ik.maximum((1 - p) * p, 1e-12), weight)


def _cross_entropy_of_logits(x: Any, target: Any, weight: Any, positive_weight: Any) -> Any:
    factor = 1 if positive_weight is None else (positive_weight - 1) * target + 1
    return _weighted((1 - target) * x - factor * log_sigmoid(x), weight)


@handles("binary_cross_entropy")
def _binary_cross_entropy(p: Any, target: Any, weight: Any = None, reduction: int = _MEAN) -> Any:
    torch._assert_async(((p >= 0) & (p <= 1)).all(), "all elements of input should be between 0 and 1")
    return _reduced(_cross_entropy, reduction, p, target, weight)


@handles("binary_cross_entropy_backward")
def _binary_cross_entropy_backward(
    g: Any, p: Any, target: Any, weight: Any = None, reduction: int = _MEAN
) -> Any:
    return _of_loss(_cross_entropy_slope, reduction, g, p, target, weight)


@handles("binary_cross_entropy_with_logits")
def _with_logits(
    x: Any, target: Any, weight: Any = None, positive_weight: Any = None, reduction: int = _MEAN
) -> Any:
    return _reduced(_cross_entropy_of_logits, reduction, x, target, weight, positive_weight)


def _classes(x: Any, target: Any, weight: Any, ignored: int) -> tuple[int, Any, Any, Any]:
    """The axis of the classes, and along it the targets, whether each counts, and their weights."""
    axis = min(x.ndim - 1, 1)
    counts = (target != ignored).unsqueeze(axis) if target.ndim < x.ndim else target != ignored
    classes = torch.where(counts, target.reshape(counts.shape).long(), 0)
    return axis, classes, counts, None if weight is None else weight[classes]


def _log_likelihood(picked: Any, counts: Any, weights: Any, reduction: tuple[int]) -> Any:
    weights = ik.where(counts, like(counts, wide(picked)) if weights is None else wide(weights), 0)
    losses, total = ik.where(counts, -wide(picked) * weights, 0), ik.sum(weights)
    if reduction[0] != _NONE:
        losses = ik.sum(losses) / total if reduction[0] == _MEAN else ik.sum(losses)
    return like(losses, picked), total


@handles("nll_loss_forward", "nll_loss2d_forward")
def _nll_loss(x: Any, target: Any, weight: Any, reduction: int, ignored: int) -> Any:
    is_misfit = target.shape != x.shape[:1] + x.shape[2:] if x.ndim > 1 else target.numel() != 1
    if (
        is_misfit
        or target.dtype not in (torch.int64, torch.uint8)
        or (weight is not None and weight.numel() != x.shape[min(x.ndim - 1, 1)])
    ):
        return NotImplemented
    axis, classes, counts, weights = _classes(x, target, weight, ignored)
    losses, total = compute(_log_likelihood, x.gather(axis, classes), counts, weights, (reduction,))
    # The total of the weights stays in the working dtype, where a half would overflow.
    return losses.squeeze(axis) if reduction == _NONE else losses, total


def _log_likelihood_slope(g: Any, counts: Any, weights: Any, total: Any) -> Any:
    slope = -_weighted(wide(g), None if weights is None else wide(weights))
    return like(ik.where(counts, slope if total is None else slope / total, 0), g)


@handles("nll_loss_backward", "nll_loss2d_backward")
def _nll_loss_backward(
    g: Any, x: Any, target: Any, weight: Any, reduction: int, ignored: int, total: Any
) -> Any:
    axis, classes, counts, weights = _classes(x, target, weight, ignored)
    g = g.reshape(classes.shape) if reduction == _NONE else g
    slopes = compute(_log_likelihood_slope, g, counts, weights, total if reduction == _MEAN else None)
    return x.new_zeros(x.shape).scatter_(axis, classes, slopes)
