"""The operations on lists of tensors, with the bits of the same steps on each tensor by itself."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch

from ._table import NotCovered, composes

aten = torch.ops.aten
_OTHER_NAMES = {"norm": "linalg_vector_norm", "maximum": "clamp_min", "minimum": "clamp_max"}


@functools.cache
def _overload(name: str, are_tensors: tuple[bool, ...], options: tuple[str, ...]) -> Any:
    """The first that takes tensors and numbers in these places."""
    packet = getattr(aten, name, None)
    for operation in (getattr(packet, overload) for overload in (packet.overloads() if packet else ())):
        arguments = operation._schema.arguments
        kinds = tuple(isinstance(each.type, torch.TensorType) for each in arguments if not each.kwarg_only)
        takes_operands = kinds[: len(are_tensors)] == are_tensors and not any(kinds[len(are_tensors) :])
        takes_options = {each.name for each in arguments}.issuperset(options)
        is_dispatched = torch._C._dispatch_has_kernel(operation.name())
        if is_dispatched and takes_operands and takes_options and not any(each.is_out for each in arguments):
            return operation
    raise NotCovered


def for_each(full_name: str, overload: str, run: Callable[..., Any]) -> Callable[..., Any]:
    """``run`` takes the mode, an operation, its arguments and its options."""
    name = full_name.removeprefix("_foreach_")
    is_in_place, name = name.endswith("_"), name.rstrip("_")
    has_value = name in ("addcmul", "addcdiv")
    name = _OTHER_NAMES.get(name, name) + "_" * is_in_place

    def run_all(mode: Any, arguments: Sequence[Any], options: dict[str, Any]) -> Any:
        if has_value and overload == "Tensor":
            arguments = (*arguments[:3], arguments[3].tolist())
        count = max(len(each) for each in arguments if isinstance(each, list))
        results = []
        for operands in zip(
            *(each if isinstance(each, list) else [each] * count for each in arguments), strict=True
        ):
            named = options
            if has_value and len(operands) > 3:
                operands, named = operands[:3], {"value": operands[3]}
            elif name == "linalg_vector_norm" and len(operands) > 2:
                operands, named = operands[:2], {"dtype": operands[2]}
            operation = _overload(
                name, tuple([isinstance(each, torch.Tensor) for each in operands]), tuple(named)
            )
            results.append(run(mode, operation, operands, named))
        return None if is_in_place else results

    return run_all


def _gradients(given: list[Any], maximize: bool, scale: Any) -> list[Any]:
    if scale is not None:
        torch._foreach_div_(given, scale.item())
    return list(torch._foreach_neg(given)) if maximize else given


def _adam(
    is_decoupled: bool,
    parameters: list[Any],
    gradients: list[Any],
    means: list[Any],
    squares: list[Any],
    peaks: list[Any],
    steps: list[Any],
    *,
    lr: Any,
    beta1: float,
    beta2: float,
    weight_decay: float,
    eps: float,
    amsgrad: bool,
    maximize: bool,
    grad_scale: Any = None,
    found_inf: Any = None,
) -> None:
    """The steps of the optimizer that is not fused, since programs choose between the two by the device."""
    if found_inf is not None and found_inf.item():
        return
    lr, counts, gradients = (
        float(lr),
        torch.stack(steps).tolist(),
        _gradients(gradients, maximize, grad_scale),
    )
    if weight_decay and is_decoupled:
        torch._foreach_mul_(parameters, 1 - lr * weight_decay)
    elif weight_decay:
        gradients = torch._foreach_add(gradients, parameters, alpha=weight_decay)
    torch._foreach_lerp_(means, gradients, 1 - beta1)
    torch._foreach_mul_(squares, beta2)
    torch._foreach_addcmul_(squares, gradients, gradients, 1 - beta2)
    if amsgrad:
        torch._foreach_maximum_(peaks, squares)
    roots = torch._foreach_sqrt(peaks if amsgrad else squares)
    torch._foreach_div_(roots, [(1 - beta2**count) ** 0.5 for count in counts])
    torch._foreach_add_(roots, eps)
    torch._foreach_addcdiv_(parameters, means, roots, [-lr / (1 - beta1**count) for count in counts])


composes("_fused_adam_")(functools.partial(_adam, False))
composes("_fused_adamw_")(functools.partial(_adam, True))


@composes("_fused_sgd_")
def _sgd(
    parameters: list[Any],
    gradients: list[Any],
    velocities: list[Any],
    *,
    weight_decay: float,
    momentum: float,
    lr: Any,
    dampening: float,
    nesterov: bool,
    maximize: bool,
    is_first_step: bool,
    grad_scale: Any = None,
    found_inf: Any = None,
) -> None:
    if found_inf is not None and found_inf.item():
        return
    gradients = _gradients(gradients, maximize, grad_scale)
    if weight_decay:
        gradients = torch._foreach_add(gradients, parameters, alpha=weight_decay)
    if momentum and is_first_step:
        torch._foreach_copy_(velocities, gradients)
    elif momentum:
        torch._foreach_mul_(velocities, momentum)
        torch._foreach_add_(velocities, gradients, alpha=1 - dampening)
    if momentum:
        gradients = torch._foreach_add(gradients, velocities, alpha=momentum) if nesterov else velocities
    torch._foreach_add_(parameters, gradients, alpha=-float(lr))


@composes("_fused_adagrad_")
def _adagrad(
    parameters: list[Any],
    gradients: list[Any],
    squares: list[Any],
    steps: list[Any],
    *,
    lr: Any,
    lr_decay: float,
    weight_decay: float,
    eps: float,
    maximize: bool,
    grad_scale: Any = None,
    found_inf: Any = None,
) -> None:
    if found_inf is not None and found_inf.item():
        return
    gradients = _gradients(gradients, maximize, grad_scale)
    if weight_decay:
        gradients = torch._foreach_add(gradients, parameters, alpha=weight_decay)
    torch._foreach_addcmul_(squares, gradients, gradients)
    roots = torch._foreach_sqrt(squares)
    torch._foreach_add_(roots, eps)
    rates = [-float(lr) / (1 + (count - 1) * lr_decay) for count in torch.stack(steps).tolist()]
    torch._foreach_addcdiv_(parameters, gradients, roots, rates)
