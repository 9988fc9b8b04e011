"""One rule for ``torch.autocast`` on every device: that of CUDA. PyTorch has another for the CPU."""

import contextlib
import functools
import threading
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from ._pinned import active_mode

_KEYS = {"cpu": "AutocastCPU", "cuda": "AutocastCUDA"}
_NARROWED = frozenset(
    [
        "addbmm",
        "addmm",
        "addmv",
        "addr",
        "baddbmm",
        "bmm",
        "chain_matmul",
        "conv1d",
        "conv2d",
        "conv3d",
        "conv_tbc",
        "conv_transpose1d",
        "conv_transpose2d",
        "conv_transpose3d",
        "convolution",
        "_convolution",
        "einsum",
        "gru_cell",
        "linalg_multi_dot",
        "linalg_vecdot",
        "linear",
        "lstm_cell",
        "matmul",
        "mm",
        "mv",
        "prelu",
        "rnn_relu_cell",
        "rnn_tanh_cell",
        "scaled_dot_product_attention",
    ]
)
_PROMOTED = frozenset(
    [
        "addcdiv",
        "addcmul",
        "atan2",
        "bilinear",
        "cross",
        "dot",
        "grid_sampler",
        "index_put",
        "scatter_add",
        "tensordot",
        "vdot",
    ]
)
_IN_FLOAT32 = frozenset(
    [
        "acos",
        "asin",
        "binary_cross_entropy",
        "binary_cross_entropy_with_logits",
        "cdist",
        "cosh",
        "cosine_embedding_loss",
        "cosine_similarity",
        "cumprod",
        "cumsum",
        "dist",
        "erfinv",
        "exp",
        "expm1",
        "frobenius_norm",
        "group_norm",
        "hinge_embedding_loss",
        "huber_loss",
        "kl_div",
        "l1_loss",
        "layer_norm",
        "linalg_matrix_norm",
        "linalg_vector_norm",
        "log",
        "log10",
        "log1p",
        "log2",
        "log_softmax",
        "logsumexp",
        "margin_ranking_loss",
        "mse_loss",
        "multi_margin_loss",
        "multilabel_margin_loss",
        "native_layer_norm",
        "nll_loss",
        "nll_loss2d",
        "norm",
        "pdist",
        "poisson_nll_loss",
        "pow",
        "prod",
        "reciprocal",
        "renorm",
        "rms_norm",
        "rsqrt",
        "sinh",
        "smooth_l1_loss",
        "soft_margin_loss",
        "softmax",
        "softplus",
        "sum",
        "tan",
        "triplet_margin_loss",
    ]
)
_CASTABLE = (torch.float16, torch.bfloat16, torch.float32)


class _Thread(threading.local):
    #: Whether an operation is running whose arguments have been cast, so that its steps must not be.
    is_cast = False


_thread = _Thread()


def as_for_caller(steps: Callable[..., Any]) -> Callable[..., Any]:
    """In inference mode an operation is taken apart below autocast, which would miss its steps."""

    def run(*arguments: Any, **options: Any) -> Any:
        with torch._C._RestorePythonTLSSnapshot():
            devices = [] if _thread.is_cast else list(filter(torch.is_autocast_enabled, _KEYS))
        with contextlib.ExitStack() as stack:
            for device in devices:
                key = getattr(torch.DispatchKey, _KEYS[device])
                stack.enter_context(torch._C._SetExcludeDispatchKeyGuard(key, False))
            return steps(*arguments, **options)

    return run


def _kernel(operation: Any, device: str, original: Any, keys: Any, *arguments: Any, **options: Any) -> Any:
    name, key = operation.overloadpacket.__name__, getattr(torch.DispatchKey, _KEYS[device])
    is_pinned = active_mode() is not None
    if original is not None and not is_pinned:
        return original.call_boxed(keys, *arguments, **options)
    if not is_pinned or not (
        name in _NARROWED or name in _PROMOTED or name in _IN_FLOAT32 or "upsample" in name
    ):
        return operation.redispatch(keys.remove(key), *arguments, **options)
    tensors = [each for each in tree_leaves((arguments, options)) if isinstance(each, torch.Tensor)]
    is_narrow = name in _NARROWED or (
        name in _PROMOTED and all(each.dtype != torch.float32 for each in tensors)
    )
    dtype = torch.get_autocast_dtype(device) if is_narrow else torch.float32
    with torch._C._ExcludeDispatchKeyGuard(torch.DispatchKeySet(key)):
        arguments, options = tree_map_only(
            torch.Tensor,
            lambda each: each.to(dtype) if each.dtype in _CASTABLE else each,
            (arguments, options),
        )
        was_cast, _thread.is_cast = _thread.is_cast, True
        try:
            return operation(*arguments, **options)
        finally:
            _thread.is_cast = was_cast


def override() -> Any:
    """The library that holds the kernels."""
    library = torch.library.Library("aten", "IMPL")
    registered = {
        device: set(torch._C._dispatch_get_registrations_for_dispatch_key(key))
        for device, key in _KEYS.items()
    }
    for full_name in sorted(registered["cpu"] | registered["cuda"]):
        namespace, _, rest = full_name.partition("::")
        name, _, overload = rest.partition(".")
        for device, key in _KEYS.items() if namespace == "aten" else ():
            operation = getattr(getattr(torch.ops.aten, name), overload or "default")
            original = torch.library.get_kernel(operation, key) if full_name in registered[device] else None
            library.impl(
                operation, functools.partial(_kernel, operation, device, original), key, with_keyset=True
            )
    return library
