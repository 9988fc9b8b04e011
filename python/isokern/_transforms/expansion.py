"""Writes out the steps that are short formulas, so that they need no adjoint or batched form of their own."""

from collections.abc import Sequence
from typing import Any

from .._traced import Traced
from .framework import is_inexact
from .program import Replay, Step, Variable


def working_dtype(dtype: str) -> str:
    return "float32" if dtype in ("float16", "bfloat16") else dtype


def _real_dot(a: Any, b: Any, dtype: str) -> Any:
    a, b = a.astype(dtype), b.astype(dtype)
    if a.ndim == 0 or b.ndim == 0:
        return a * b
    if b.ndim > 1:
        a, b = a[(..., *[None] * (b.ndim - 1), slice(None))], b.swapaxes(-1, -2)
    return (a * b).sum(-1)


class Expansion(Replay):
    def perform(self, step: Step) -> Sequence[int]:
        dtype = self.program.dtypes[step.results[0]]
        if step.method == "statistic" and step.arguments[0] == "dot" and is_inexact(dtype):
            a, b = map(self.value, step.arguments[1])
            return [self._dot(a, b, dtype)]
        if (
            step.method.startswith("draws")
            and step.arguments[0] in ("normal", "uniform")
            and len(step.arguments[2]) > 2
        ):
            return [self._scaled_draws(step, dtype)]
        return super().perform(step)

    def _dot(self, a: Any, b: Any, dtype: str) -> int:
        if "complex" not in dtype:
            return self.trace.node_of(_real_dot(a, b, working_dtype(dtype)).astype(dtype))
        part = "float32" if dtype == "complex64" else "float64"
        real = _real_dot(a.real, b.real, part) - _real_dot(a.imag, b.imag, part)
        imaginary = _real_dot(a.real, b.imag, part) + _real_dot(a.imag, b.real, part)
        is_imaginary = self.graph.arange(self.graph.constant(2))
        parts = [self.trace.node_of(each[..., None]) for each in (imaginary, real)]
        return self.graph.from_parts(self.graph.apply("where", [is_imaginary, *parts]))  # type: ignore[no-any-return]

    def _scaled_draws(self, step: Step, dtype: str) -> int:
        variate, _, operands, *shape = step.arguments
        bare: tuple[Variable, ...] = operands[:2]
        (standard,) = super().perform(step._replace(arguments=(variate, dtype, bare, *shape)))
        first, second = (self.value(parameter).astype(dtype) for parameter in operands[2:])
        scale = second if variate == "normal" else second - first
        return self.trace.node_of(first + scale * Traced(self.trace, standard))
