"""Rarer operations, for which PyTorch's own formulas serve. None of these asks for the device."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch._decomp import decomposition_table

_IN_PYTHON = frozenset(
    [
        "_euclidean_dist",
        "addr",
        "affine_grid_generator",
        "dist",
        "glu_backward",
        "heaviside",
        "linalg_cross",
        "logit_backward",
        "logspace",
        "max_unpool2d",
        "max_unpool3d",
        "mvlgamma",
        "nansum",
        "soft_margin_loss",
        "soft_margin_loss_backward",
        "special_entr",
        "special_xlog1py",
        "trace",
    ]
)
_IN_CPP = frozenset(
    [
        "_trilinear",
        "allclose",
        "bartlett_window",
        "blackman_window",
        "fft_fftfreq",
        "fft_rfftfreq",
        "hamming_window",
        "hann_window",
    ]
)


def decomposition_of(operation: Any) -> Callable[..., Any] | None:
    namespace, _, name = operation._schema.name.partition("::")
    if namespace == "prims":
        return operation.prim_impl  # type: ignore[no-any-return]
    if namespace == "aten" and name in _IN_CPP:
        keys = (
            torch.DispatchKey.CompositeExplicitAutograd,
            torch.DispatchKey.CompositeExplicitAutogradNonFunctional,
        )
        return functools.partial(operation._op_dk, next(filter(operation.has_kernel_for_dispatch_key, keys)))
    return decomposition_table.get(operation) if namespace == "aten" and name in _IN_PYTHON else None
