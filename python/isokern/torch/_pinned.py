"""Operations that PyTorch takes apart before a mode sees them, and in another way on each device.

Here each has one formula. Autograd sees its steps, so the backward pass is the same everywhere too.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.utils._python_dispatch import _get_current_dispatch_mode_stack

from ._kernels import working

aten = torch.ops.aten
PINNED: dict[Any, Callable[..., Any]] = {}


def active_mode() -> Any:
    """That of this thread's block, if it is in one."""
    return next((mode for mode in _get_current_dispatch_mode_stack() if hasattr(mode, "is_same_bits")), None)


def _pins(operation: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return lambda formula: PINNED.setdefault(operation, formula)


@_pins(aten.linear.default)
def linear(x: Any, weight: Any, bias: Any = None) -> Any:
    """Halves are rounded once, whatever the layout or the batch."""
    if weight.ndim != 2 or (bias is not None and bias.ndim > 1):
        return x @ weight.t() if bias is None else x @ weight.t() + bias
    rows = x.reshape(math.prod(x.shape[:-1]), x.shape[-1])
    sums = torch.mm(rows, weight.t()) if bias is None else torch.addmm(bias, rows, weight.t())
    return aten._unsafe_view(sums, (*x.shape[:-1], weight.shape[0]))


@_pins(aten.dropout.default)
def dropout(x: Any, p: float, train: bool) -> Any:
    if not 0 <= p <= 1:
        raise RuntimeError(f"dropout probability has to be between 0 and 1, but got {p}")
    return torch.native_dropout(x, p, True)[0] if train and p > 0 else x


@_pins(aten.batch_norm.default)
def _batch_norm(
    x: Any,
    weight: Any,
    bias: Any,
    mean: Any,
    variance: Any,
    training: bool,
    momentum: float,
    eps: float,
    _: bool,
) -> Any:
    if x.numel() == 0:
        return x.clone()
    return torch.native_batch_norm(x, weight, bias, mean, variance, training, momentum, eps)[0]


@_pins(aten.rms_norm.default)
def _rms_norm(x: Any, shape: Sequence[int], weight: Any = None, eps: float | None = None) -> Any:
    if tuple(x.shape[-len(shape) :]) != tuple(shape):
        raise RuntimeError(f"rms_norm: the input's shape {tuple(x.shape)} does not end with {tuple(shape)}")
    values = x.to(working(x.dtype))
    squares = (values * values).mean(tuple(range(-len(shape), 0)), keepdim=True)
    values = values * torch.rsqrt(squares + (torch.finfo(values.dtype).eps if eps is None else eps))
    return (values if weight is None else values * weight).to(x.dtype)


@_pins(aten._weight_norm.default)
def _weight_norm(direction: Any, length: Any, dim: int = 0) -> Any:
    return direction * (length / torch.norm_except_dim(direction, 2, dim))


@_pins(aten.scaled_dot_product_attention.default)
def _attention(
    query: Any,
    key: Any,
    value: Any,
    attn_mask: Any = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Any:
    mask_dtypes = torch.bool, torch.float32, query.dtype
    if (
        not query.dtype == key.dtype == value.dtype
        or getattr(attn_mask, "dtype", torch.bool) not in mask_dtypes
    ):
        raise RuntimeError("query, key and value must have one dtype, and attn_mask that, float32 or bool")
    dtype = working(query.dtype)
    if enable_gqa:
        key, value = (each.repeat_interleave(query.shape[-3] // each.shape[-3], -3) for each in (key, value))
    scale = 1 / math.sqrt(query.shape[-1]) if scale is None else scale
    scores = (query.to(dtype) * scale) @ key.to(dtype).transpose(-1, -2)
    masks = [] if attn_mask is None else [attn_mask]
    if is_causal:
        masks.append(torch.ones(scores.shape[-2:], dtype=torch.bool, device=scores.device).tril())
    for mask in masks:
        scores = scores + (torch.where(mask, 0.0, -math.inf) if mask.dtype == torch.bool else mask).to(dtype)
    weights = dropout(aten._safe_softmax(scores, -1), dropout_p, True)
    return (weights @ value.to(dtype)).to(query.dtype)


@_pins(aten.cdist.default)
def _cdist(x: Any, y: Any, p: float = 2, compute_mode: int | None = None) -> Any:
    """By default PyTorch takes a product of matrices from 26 rows on, so a row would depend on its batch."""
    return aten._euclidean_dist(x, y) if p == 2 and compute_mode == 1 else aten._cdist_forward(x, y, p, 2)


@_pins(aten.renorm.default)
def _renorm(x: Any, order: float, dim: int, most: float) -> Any:
    """PyTorch's gradient takes the norms in float64 on the CPU alone."""
    others = [axis for axis in range(x.ndim) if axis != dim % x.ndim]
    norms = torch.linalg.vector_norm(x, order, others, keepdim=True)
    return x * torch.where(norms > most, most / (norms + 1e-7), 1)


@_pins(aten.embedding_bag.padding_idx)
def _embedding_bag(
    weight: Any,
    indices: Any,
    offsets: Any,
    scale_grad_by_freq: bool,
    mode: int,
    sparse: bool,
    per_sample_weights: Any,
    include_last_offset: bool,
    padding_idx: int | None,
) -> Any:
    count = len(offsets) - include_last_offset
    bags = (
        torch.searchsorted(
            offsets, torch.arange(len(indices), dtype=offsets.dtype, device=offsets.device), right=True
        )
        - 1
    )
    if padding_idx is not None:
        # One more bag takes what is left out.
        bags = bags.masked_fill(indices == padding_idx % len(weight), count)
    rows = torch.embedding(weight, indices, -1, scale_grad_by_freq, sparse)
    if per_sample_weights is not None:
        rows = rows * per_sample_weights[:, None]
    pooled = rows.new_zeros(count + 1, rows.shape[1]).scatter_reduce(
        0, bags[:, None].expand_as(rows), rows, ("sum", "mean", "amax")[mode], include_self=False
    )
    return pooled[:count], bags, bags.new_empty(0), bags.new_empty(0)


# It stands for the logarithm of 0, whose gradients would be NaN.
_IMPOSSIBLE = -1e30


@_pins(aten.ctc_loss.IntList)
@_pins(aten.ctc_loss.Tensor)
def _ctc_loss(
    log_probs: Any,
    targets: Any,
    input_lengths: Any,
    target_lengths: Any,
    blank: int = 0,
    reduction: int = 1,
    zero_infinity: bool = False,
) -> Any:
    """The forward recursion over the targets with blanks between them."""
    is_batch, device, pad = log_probs.ndim == 3, log_probs.device, torch.nn.functional.pad
    steps, counts = (
        torch.as_tensor(each, device=device).long().reshape(-1) for each in (input_lengths, target_lengths)
    )
    rows = targets.to(device).long()
    if targets.ndim == 1:
        rows = torch.nn.utils.rnn.pad_sequence(
            rows[: int(counts.sum())].split(counts.tolist()), batch_first=True
        )
    rows = rows.masked_fill(torch.arange(rows.shape[1], device=device) >= counts[:, None], blank)
    labels = pad(torch.stack([torch.full_like(rows, blank), rows], -1).flatten(1), (0, 1), value=blank)
    may_skip = labels != pad(labels, (2, 0), value=blank)[:, :-2]
    batch = log_probs if is_batch else log_probs[:, None]
    # PyTorch's gradient is that of probabilities that are normalised here, and this adds 0 with that slope.
    totals = batch.exp().sum(-1, keepdim=True)
    emitted = batch.gather(2, labels.expand(len(batch), -1, -1)).clamp_min(_IMPOSSIBLE) - (
        totals - totals.detach()
    )
    paths = pad(batch.new_zeros(len(labels), 1), (0, labels.shape[1] - 1), value=_IMPOSSIBLE)
    for step, emission in enumerate(emitted.unbind()):
        moved = pad(paths, (2, 0), value=_IMPOSSIBLE)
        ways = torch.stack([paths, moved[:, 1:-1], torch.where(may_skip, moved[:, :-2], _IMPOSSIBLE)])
        paths = torch.where((step < steps)[:, None], ways.logsumexp(0) + emission, paths)
    ends = pad(paths, (1, 0), value=_IMPOSSIBLE).gather(1, torch.stack([2 * counts, 2 * counts + 1], 1))
    losses = -ends.logsumexp(1)
    losses = torch.where(losses > -_IMPOSSIBLE / 2, 0 if zero_infinity else math.inf, losses)
    if reduction == 0:
        return losses if is_batch else losses[0]
    return (losses / counts.clamp_min(1)).mean() if reduction == 1 else losses.sum()
