"""The operations that only move data, or whose results are exact, and the cases in which they are not."""

import math
from typing import Any

import torch

import isokern as ik

from ._kernels import HALVES, compute
from ._table import EXACT, NotCovered, handles

EXACT.update(
    # Memory
    [
        "_cudnn_rnn_flatten_weight",
        "_efficientzerotensor",
        "_has_same_storage_numel",
        "_lazy_clone",
        "_local_scalar_dense",
        "_new_zeros_with_same_feature_meta",
        "_pin_memory",
        "_resize_output",
        "_unsafe_view",
        "_use_cudnn_rnn_flatten_weight",
        "clone",
        "empty",
        "empty_like",
        "empty_permuted",
        "empty_strided",
        "eye",
        "fill",
        "full",
        "full_like",
        "is_pinned",
        "is_same_size",
        "is_set_to",
        "lift",
        "lift_fresh_copy",
        "new_empty",
        "new_empty_strided",
        "new_full",
        "new_ones",
        "new_zeros",
        "ones",
        "ones_like",
        "record_stream",
        "resize",
        "resize_as",
        "scalar_tensor",
        "set",
        "tril_indices",
        "triu_indices",
        "zero",
        "zeros",
        "zeros_like",
    ],
    # Moves
    [
        "_chunk_cat",
        "_conj_physical",
        "_pack_padded_sequence",
        "_stack",
        "_unsafe_index",
        "as_strided_scatter",
        "block_diag",
        "cat",
        "channel_shuffle",
        "complex",
        "conj_physical",
        "constant_pad_nd",
        "diag_embed",
        "diagonal_backward",
        "diagonal_scatter",
        "embedding",
        "flip",
        "gather",
        "im2col",
        "index",
        "index_fill",
        "index_select",
        "masked_fill",
        "masked_scatter",
        "masked_scatter_backward",
        "masked_select",
        "nonzero",
        "nonzero_static",
        "pixel_shuffle",
        "pixel_unshuffle",
        "reflection_pad1d",
        "reflection_pad2d",
        "reflection_pad3d",
        "repeat",
        "repeat_interleave",
        "replication_pad1d",
        "replication_pad2d",
        "replication_pad3d",
        "roll",
        "rot90",
        "scatter.value",
        "select_backward",
        "select_scatter",
        "slice_backward",
        "slice_scatter",
        "stack",
        "take",
        "tril",
        "triu",
        "unsafe_split",
        "unsafe_split_with_sizes",
        "where",
    ],
    # Comparisons, integers and signs
    [
        "__ilshift__",
        "__irshift__",
        "__lshift__",
        "__rshift__",
        "_amp_foreach_non_finite_check_and_unscale",
        "_amp_update_scale",
        "_assert_async",
        "_assert_scalar",
        "_assert_tensor_metadata",
        "_is_all_true",
        "_is_any_true",
        "_linalg_check_errors",
        "all",
        "any",
        "bitwise_and",
        "bitwise_left_shift",
        "bitwise_not",
        "bitwise_or",
        "bitwise_right_shift",
        "bitwise_xor",
        "bucketize",
        "ceil",
        "copysign",
        "count_nonzero",
        "eq",
        "equal",
        "floor",
        "frexp",
        "gcd",
        "ge",
        "gt",
        "isin",
        "isinf",
        "isnan",
        "isneginf",
        "isposinf",
        "lcm",
        "le",
        "logical_and",
        "logical_not",
        "logical_or",
        "logical_xor",
        "lt",
        "ne",
        "nextafter",
        "searchsorted",
        "signbit",
        "trunc",
    ],
)


def _convertible(x: Any, dtype: Any) -> Any:
    """C++ leaves open what becomes of a float that no integer holds, and a half may be rounded twice."""
    if x.is_floating_point() and not (dtype.is_floating_point or dtype.is_complex or dtype == torch.bool):
        return torch.empty_like(x, dtype=torch.int64).copy_(ik.astype(x, "int64"))
    return x.float() if dtype in HALVES and x.dtype not in (*HALVES, torch.float32) else x


@handles("_to_copy")
def _to_copy(x: Any, *, dtype: Any = None, **options: Any) -> Any:
    return torch.ops.aten._to_copy(_convertible(x, dtype or x.dtype), dtype=dtype, **options)


@handles("copy_")
def _copy(target: Any, x: Any, non_blocking: bool = False) -> Any:
    return target.copy_(_convertible(x, target.dtype), non_blocking)


@handles("_unique", "_unique2", "unique_consecutive", "unique_dim", "unique_dim_consecutive")
def _unique(x: Any, *_: Any) -> Any:
    if x.is_floating_point() and bool((x.isnan() | ((x == 0) & x.signbit())).any()):
        raise NotCovered("of NaN or -0")
    return NotImplemented


def _steps(_: Any, start: Any, step: Any, count: Any, dtype: Any) -> Any:
    return (start + ik.arange(count) * step).astype(dtype)


def _from_both_ends(_: Any, start: Any, end: Any, count: Any, dtype: Any) -> Any:
    place, step = ik.arange(count), (end - start) / ik.maximum(count - 1, 1)
    return ik.where(
        (2 * place < count - 1) | (place == 0), start + place * step, end - (count - 1 - place) * step
    ).astype(dtype)


@handles("arange")
def _arange(*bounds: Any, dtype: Any = None, device: Any = None, **_: Any) -> Any:
    is_whole = all(isinstance(bound, int) for bound in bounds)
    dtype = dtype or (torch.int64 if is_whole else torch.get_default_dtype())
    start, end, step = (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3]
    if not dtype.is_floating_point or not (step != 0 and 0 <= (end - start) / step < math.inf):
        return NotImplemented
    return compute(
        _steps,
        torch.empty(0, device=device),
        float(start),
        float(step),
        math.ceil((end - start) / step),
        dtype,
    )


@handles("linspace")
def _linspace(start: Any, end: Any, steps: int, *, dtype: Any = None, device: Any = None, **_: Any) -> Any:
    dtype = dtype or torch.get_default_dtype()
    if dtype.is_complex or complex in (type(start), type(end)):
        raise NotCovered("of complex numbers")
    if steps < 0:
        return NotImplemented
    return compute(_from_both_ends, torch.empty(0, device=device), float(start), float(end), steps, dtype)
