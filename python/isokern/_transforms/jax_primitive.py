"""Calls inside JAX's programs. XLA's foreign function interface hands them its buffers and its stream."""

import functools
import threading
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax.custom_derivatives import SymbolicZero
from jax.experimental.buffer_callback import Buffer, buffer_callback

from .._dtypes import numpy_dtype
from .._gpu_array import DLPACK_CUDA
from .._kinds import NUMPY, Kind, Spec, register
from .call import Call, over_batch, parsed
from .framework import Framework, Index, is_inexact, spec_of


class _XlaBuffers(Kind):
    frees_in_stream_order = True

    def __init__(self) -> None:
        self.running = threading.local()

    def current_stream(self, index: int) -> tuple[int, object]:
        return self.running.stream, None

    def claim_output(self, array: Any) -> None:
        """XLA has made it for this call."""


_BUFFERS = _XlaBuffers()
register(Buffer, _BUFFERS)


def _keeping_64_bits(function: Callable[..., Any]) -> Callable[..., Any]:
    """Dtypes are those of the same call outside a trace. JAX calls a rule later, under its own setting."""

    @functools.wraps(function)
    def wrapped(*arguments: Any) -> Any:
        with jax.enable_x64(True):
            return function(*arguments)

    return wrapped


def _fill(call: Call, context: Any, outputs: Sequence[Any], *operands: Any) -> None:
    if operands[0].__dlpack_device__()[0] == DLPACK_CUDA:
        _BUFFERS.running.stream = context.stream
    call.with_operands(operands).run(outputs)


@functools.lru_cache(maxsize=1024)
def _primitive(text: str, specs: tuple[Spec, ...]) -> Callable[..., Any]:
    call = parsed(text)
    results = [jax.ShapeDtypeStruct(spec.shape, numpy_dtype(spec.dtype)) for spec in call.plan(specs)]
    batchable = jax.custom_batching.custom_vmap(
        jax.jit(buffer_callback(functools.partial(_fill, call), results))
    )

    @batchable.def_vmap
    @_keeping_64_bits
    def _(count: int, are_batches: Sequence[bool], *arrays: Any) -> tuple[list[Any], list[bool]]:
        return over_batch(FRAMEWORK, call, arrays, are_batches), [True] * len(results)

    @jax.custom_vjp
    @_keeping_64_bits
    def primitive(*arrays: Any) -> Any:
        return batchable(*arrays)

    @_keeping_64_bits
    def forward(*given: Any) -> tuple[Any, Any]:
        arrays = [each.value for each in given]
        # What is kept may hold arrays alone, so the flags are in its structure.
        return primitive(*arrays), (
            arrays[call.is_linear :],
            [() if each.perturbed else None for each in given],
        )

    @_keeping_64_bits
    def backward(kept: Any, given: Sequence[Any]) -> tuple[Any, ...]:
        arrays, flags = kept
        needs = [flag is not None and is_inexact(spec.dtype) for flag, spec in zip(flags, specs, strict=True)]
        # JAX's cotangents are the conjugates of ours.
        cotangents = [
            None if isinstance(g, SymbolicZero) or g.dtype == jax.dtypes.float0 else FRAMEWORK.conjugate(g)
            for g in given
        ]
        if not any(needs) or all(g is None for g in cotangents):
            return (None,) * len(specs)
        found = call.with_operands([*specs[: call.is_linear], *map(FRAMEWORK.asarray, arrays)]).adjoint(
            FRAMEWORK, cotangents, needs
        )
        return tuple(
            FRAMEWORK.conjugate(g) if is_needed and g is not None else None
            for g, is_needed in zip(found, needs, strict=True)
        )

    primitive.defvjp(forward, backward, symbolic_zeros=True)
    return primitive  # type: ignore[no-any-return]


class _Jax(Framework):
    xp = jax.numpy

    def asarray(self, operand: Any) -> Any:
        if isinstance(operand, jax.Array):
            return operand
        with jax.enable_x64(True):
            return jax.numpy.asarray(np.array(NUMPY.export(operand, None)))

    def apply(self, call: Any, arrays: Sequence[Any]) -> Sequence[Any]:
        with jax.enable_x64(True):
            return _primitive(call.text(), tuple(map(spec_of, arrays)))(*arrays)  # type: ignore[no-any-return]

    def astype(self, array: Any, dtype: str) -> Any:
        return array.astype(numpy_dtype(dtype))

    def complex(self, real: Any, imaginary: Any) -> Any:
        return jax.lax.complex(real, imaginary)

    def assembled(self, shape: Sequence[int], like: Any, parts: Sequence[tuple[Index, Any]]) -> Any:
        whole = jax.numpy.zeros(shape, like.dtype)
        for index, part in parts:
            whole = whole.at[index].set(part)
        return whole

    def mapped(self, function: Callable[..., Sequence[Any]], arrays: Sequence[Any]) -> Sequence[Any]:
        return jax.lax.map(lambda parts: list(function(*parts)), list(arrays))  # type: ignore[no-any-return]


FRAMEWORK = _Jax()
