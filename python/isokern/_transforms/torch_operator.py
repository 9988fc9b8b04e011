"""All calls as one operator of PyTorch, whose first argument is the call's text."""

from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

from .._dtypes import dtype_name
from .._errors import InvalidArgument, Unsupported
from .._kinds import NUMPY, Spec
from .._tracers import has_tangent
from .call import Call, over_batch, parsed
from .framework import Framework, Index, spec_of


def _hint(size: Any) -> int:
    hint = size.node.hint if isinstance(size, torch.SymInt) else size
    return int(size if hint is None else hint)


class _Torch(Framework):
    # Nested batches have no rules for some of the aliases with NumPy's names.
    xp = SimpleNamespace(
        broadcast_to=torch.Tensor.expand,
        concatenate=torch.cat,
        conj=torch.conj,
        flip=torch.flip,
        moveaxis=torch.movedim,
        ones_like=torch.ones_like,
        roll=torch.roll,
        stack=torch.stack,
        swapaxes=torch.transpose,
    )

    def asarray(self, operand: Any) -> Any:
        if isinstance(operand, torch.Tensor):
            return operand
        return torch.tensor(np.array(NUMPY.export(operand, None), order="C"), device="cpu")

    def apply(self, call: Any, arrays: Sequence[Any]) -> Sequence[Any]:
        if torch._C._are_functorch_transforms_active():
            return _Function.apply(call.text(), *arrays)  # type: ignore[no-any-return]
        if any(has_tangent(torch, array) for array in arrays):
            _Function.jvp(None)
        return torch.ops.isokern.call(call.text(), list(arrays))  # type: ignore[no-any-return]

    def astype(self, array: Any, dtype: str) -> Any:
        return array.to(getattr(torch, dtype))

    def complex(self, real: Any, imaginary: Any) -> Any:
        return torch.complex(real, imaginary)

    def assembled(self, shape: Sequence[int], like: Any, parts: Sequence[tuple[Index, Any]]) -> Any:
        whole = like.new_zeros(shape)
        for index, part in parts:
            whole[index] = part
        return whole

    def mapped(self, function: Callable[..., Sequence[Any]], arrays: Sequence[Any]) -> Sequence[Any]:
        items = [function(*parts) for parts in zip(*arrays, strict=True)]
        return [torch.stack(results) for results in zip(*items, strict=True)]

    def typical_spec(self, array: Any) -> Spec:
        return Spec(tuple(map(_hint, array.shape)), dtype_name(array.dtype))


FRAMEWORK = _Torch()


def _home(arrays: Sequence[Any]) -> Any:
    return next((array.device for array in arrays if not array.is_cpu), arrays[0].device)


def _run(text: str, arrays: Sequence[Any]) -> list[Any]:
    home = _home(arrays)
    return [result.to(home) for result in parsed(text).with_operands(arrays).run()]


def _planned(call: Call, arrays: Sequence[Any]) -> list[Spec]:
    """Symbolic sizes stay so where they only pass through. A second plan shows where they come out."""
    fixed = call.fixed_axes()
    if fixed is None:
        return call.plan([spec_of(array) for array in arrays])
    # Sizes that are equal now may have to be, so they count as one. Comparing and converting sets the guards.
    sizes: dict[int, Any] = {}
    for k, array in enumerate(arrays):
        axes = {axis % array.ndim for axis in fixed.get(k, ()) if array.ndim}
        for axis, size in enumerate(array.shape):
            size = int(size) if axis in axes else size
            if sizes.setdefault(_hint(size), size) == size and isinstance(size, int):
                sizes[size] = size
    specs = [FRAMEWORK.typical_spec(array) for array in arrays]
    results = call.plan(specs)
    grown = {hint: hint + isinstance(size, torch.SymInt) for hint, size in sizes.items()}
    try:
        others = call.plan([Spec(tuple(grown[size] for size in spec.shape), spec.dtype) for spec in specs])
    except InvalidArgument:
        return call.plan([spec_of(array) for array in arrays])
    return [
        Spec(
            tuple(
                size if size == moved else sizes[size]
                for size, moved in zip(spec.shape, other.shape, strict=True)
            ),
            spec.dtype,
        )
        for spec, other in zip(results, others, strict=True)
    ]


def _fake(text: str, arrays: Sequence[Any]) -> list[Any]:
    return [
        torch.empty(spec.shape, dtype=getattr(torch, spec.dtype), device=_home(arrays))
        for spec in _planned(parsed(text), arrays)
    ]


def _remember(context: Any, text: str, arrays: Sequence[Any]) -> None:
    context.set_materialize_grads(False)
    context.call = parsed(text)
    context.layouts = [(array.shape, array.dtype, array.device) for array in arrays]
    context.unsaved = [Spec(tuple(arrays[0].shape), dtype_name(arrays[0].dtype))] * context.call.is_linear
    context.save_for_backward(*arrays[len(context.unsaved) :])


def _cotangents(context: Any, given: Sequence[Any], needs: Sequence[bool]) -> list[Any]:
    # PyTorch has a kind of zeros that has no memory.
    given = [None if each is None or each._is_zerotensor() else each for each in given]
    if all(each is None for each in given):
        return [None] * len(needs)
    if any(each is not None and torch._C._functorch.is_legacy_batchedtensor(each) for each in given):
        raise Unsupported(
            "vectorize and is_grads_batched use an older vmap; call torch.func.jacrev or torch.vmap"
        )
    call = context.call.with_operands([*context.unsaved, *context.saved_tensors])
    return [
        None
        if not is_needed
        else torch.zeros(shape, dtype=dtype, device=home)
        if found is None
        else found.to(home)
        for found, is_needed, (shape, dtype, home) in zip(
            call.adjoint(FRAMEWORK, given, needs), needs, context.layouts, strict=True
        )
    ]


def _batched(text: str, arrays: Sequence[Any], axes: Sequence[int | None]) -> list[Any]:
    moved = [
        array if axis is None else array.movedim(axis, 0) for array, axis in zip(arrays, axes, strict=True)
    ]
    return over_batch(FRAMEWORK, parsed(text), moved, [axis is not None for axis in axes])


class _Function(torch.autograd.Function):  # type: ignore[misc]
    """The transforms of ``torch.func`` do not take an operator's own formula for its gradient."""

    @staticmethod
    def forward(text: str, *arrays: Any) -> tuple[Any, ...]:
        return tuple(torch.ops.isokern.call(text, list(arrays)))

    @staticmethod
    def setup_context(context: Any, inputs: Sequence[Any], output: Any) -> None:
        _remember(context, inputs[0], inputs[1:])

    @staticmethod
    def backward(context: Any, *given: Any) -> tuple[Any, ...]:
        return None, *_cotangents(context, given, context.needs_input_grad[1:])

    @staticmethod
    def jvp(context: Any, *tangents: Any) -> None:
        raise Unsupported("isokern has no forward-mode derivatives; use backward, grad, vjp or jacrev")

    @staticmethod
    def vmap(info: Any, axes: Sequence[int | None], text: str, *arrays: Any) -> tuple[Any, int]:
        return tuple(_batched(text, arrays, axes[1:])), 0


_LIBRARY = torch.library.Library("isokern", "DEF")
_LIBRARY.define("call(str text, Tensor[] arrays) -> Tensor[]", tags=[torch.Tag.pt2_compliant_tag])
_LIBRARY.impl("call", _run, "CompositeExplicitAutograd")
torch.library.register_fake("isokern::call", _fake, lib=_LIBRARY)
torch.library.register_autograd(
    "isokern::call",
    lambda context, given: (None, _cotangents(context, given, context.needs_input_grad[1])),
    setup_context=lambda ctx, inputs, output: _remember(ctx, *inputs),
    lib=_LIBRARY,
)
torch.library.register_vmap(
    "isokern::call", lambda info, axes, text, arrays: (_batched(text, arrays, axes[1]), 0), lib=_LIBRARY
)
