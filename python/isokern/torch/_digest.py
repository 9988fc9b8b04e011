"""One value for the bits of a model, or of any nest of tensors."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Iterator, Mapping
from typing import Any

import torch

from .. import _arrays


def _of_array(value: Any) -> str:
    if not isinstance(value, torch.Tensor):
        return _arrays.digest(value)
    tensor = value.detach().resolve_conj()
    tensor = torch.view_as_real(tensor) if tensor.is_complex() else tensor
    # Which NaN an operation gives depends on the device.
    return _arrays.digest(
        tensor.masked_fill(tensor.isnan(), math.nan) if tensor.is_floating_point() else tensor
    )


def _arrays_in(value: Any) -> Iterator[Any]:
    if isinstance(value, torch.nn.Module):
        value = value.state_dict()
    elif isinstance(value, torch.optim.Optimizer):
        states = (value.state.get(each, {}) for group in value.param_groups for each in group["params"])
        value = [dict(sorted(state.items())) for state in states]
    if isinstance(value, (Mapping, tuple, list, Iterator)):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _arrays_in(item)
    elif isinstance(value, (int, float, complex)) or hasattr(value, "shape"):
        yield value
    elif value is not None and not isinstance(value, str):
        raise TypeError(
            f"digest takes tensors, modules, optimizers and containers of them, not {type(value).__name__}"
        )


def digest(value: object) -> str:
    """Sixteen hexadecimal digits of the bits in a tensor, a module, an optimizer, or a container of them.

    A module counts with its ``state_dict``, and an optimizer with its state. Names, devices and
    layouts in memory do not count, and all NaNs are alike. A tensor without a NaN has the value of
    :func:`isokern.digest`.
    """
    if isinstance(value, torch.Tensor):
        return _of_array(value)
    return hashlib.sha256(" ".join(map(_of_array, _arrays_in(value))).encode()).hexdigest()[:16]
