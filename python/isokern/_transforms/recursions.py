"""Recursive filters, and linear scans."""

import dataclasses
from collections.abc import Collection, Sequence
from typing import Any, ClassVar

import isokern as ik

from .. import _core
from .._dtypes import dtype_name
from .._errors import Unsupported
from .call import Call, shifted
from .filters import polyphase_adjoint
from .framework import Framework, part_dtype


def _axis_or_last(axis: int | None) -> int:
    return -1 if axis is None else axis


class _Section:
    """The adjoint of one filter along the last axis, which is that filter run from the end."""

    def __init__(self, framework: Framework, b: Any, a: Any, device: str | None) -> None:
        self._framework, self._device = framework, device
        self._b, self._a = framework.conjugate(b), framework.conjugate(a)

    def _backwards(self, b: Any, a: Any, g: Any) -> Any:
        flip = self._framework.xp.flip
        return flip(ik.dsp.lfilter(b, a, flip(g, (-1,)), -1, device=self._device), (-1,))

    def pull(self, g: Any, of_final: Any, x: Any, y: Any) -> tuple[Any, ...]:
        """For the input, the first state, and, if the input and the output are given, ``b`` and ``a``."""
        framework, b, a, length = self._framework, self._b, self._a, g.shape[-1]
        order = max(len(b), len(a)) - 1
        if of_final is None:
            g = framework.cut(g, 0, length + order)
        else:
            # The last state is the outputs that silence would bring, convolved with a.
            g = framework.xp.concatenate([g, self._backwards(a, a[:1], of_final)], -1)
        of_x, of_first = self._backwards(b, a, g)[..., :length], self._backwards(a[:1], a, g)
        if x is None:
            return of_x, of_first[..., :order], None, None

        def lagged(signal: Any, count: int) -> Any:
            sums = ik.dsp.correlate(of_first, signal, "valid", axis=-1, device=self._device)
            return ik.sum(sums, tuple(range(sums.ndim - 1)), device=self._device)[:count]

        def normalised(weights: Any) -> Any:
            return self._backwards(framework.xp.ones_like(a[:1]), a[:1], weights)

        of_b, of_a = normalised(lagged(x, len(b))), normalised(-lagged(y, len(a)))
        # All coefficients are divided by a[0].
        scaled = ik.matmul(
            framework.xp.concatenate([b, a[1:]], -1),
            framework.xp.concatenate([of_b, of_a[1:]], -1),
            device=self._device,
        )
        return (
            of_x,
            of_first[..., :order],
            of_b,
            framework.xp.concatenate([normalised(-scaled[None]), of_a[1:]], -1),
        )


@dataclasses.dataclass(frozen=True)
class Recursion(Call):
    name: ClassVar[str] = "recursion"
    has_several_results: ClassVar[bool] = True

    x: Any
    #: Sections, or the numerator.
    first: Any
    a: Any
    zi: Any
    axis: int | None
    device: str | None

    def fixed_axes(self) -> dict[int, Collection[int]] | None:
        return {1: [0, -1], 2: [0]} if self.zi is None else None

    def adjoint(self, framework: Framework, cotangents: Sequence[Any], needs: Sequence[bool]) -> list[Any]:
        xp, axis = framework.xp, _axis_or_last(self.axis) % self.x.ndim - self.x.ndim
        g, of_final = (*cotangents, None)[:2]
        if g is None:
            g = framework.assembled(self.x.shape, of_final, [])
        if of_final is None and not any(needs[1:]):
            first, a = (each if each is None else framework.conjugate(each) for each in (self.first, self.a))
            (backwards,) = self.again(x=xp.flip(g, (axis,)), first=first, a=a, zi=None, axis=axis)
            return [
                framework.fitted(xp.flip(backwards, (axis,)), self.x, self.device),
                *[None] * len(needs[1:]),
            ]
        needed = dict(zip(self.operand_names(), needs, strict=True))
        found = self._by_sections(framework, g, of_final, axis, needed["first"] or needed.get("a", False))
        return [
            framework.fitted(found[name], getattr(self, name), self.device) if is_needed else None
            for name, is_needed in needed.items()
        ]

    def _by_sections(
        self, framework: Framework, g: Any, of_final: Any, axis: int, needs_weights: bool
    ) -> dict[str, Any]:
        xp, is_cascade = framework.xp, self.a is None
        rows = self.first.reshape((-1, 6)) if is_cascade else ()
        sections = [(row[:3], row[3:]) for row in rows] or [
            (self.first.reshape((-1,)), self.a.reshape((-1,)))
        ]

        def state_of(states: Any, k: int) -> Any:
            return None if states is None else xp.moveaxis(states[k] if is_cascade else states, axis, -1)

        signals = [xp.moveaxis(self.x, axis, -1) if needs_weights else None]
        for k, (b, a) in enumerate(sections):
            signals.append(
                self.again(x=signals[k], first=b, a=a, zi=state_of(self.zi, k), axis=-1)[0]
                if needs_weights
                else None
            )
        g = xp.moveaxis(g, axis, -1)
        pulled: list[Any] = []
        for k, (b, a) in reversed(list(enumerate(sections))):
            g, *rest = _Section(framework, b, a, self.device).pull(
                g, state_of(of_final, k), signals[k], signals[k + 1]
            )
            pulled.insert(0, rest)
        of_states, of_b, of_a = zip(*pulled, strict=True)
        found = {
            "x": xp.moveaxis(g, -1, axis),
            "zi": xp.moveaxis(xp.stack(of_states) if is_cascade else of_states[0], -1, axis),
        }
        if needs_weights and is_cascade:
            # The fourth column must stay 1.
            found["first"] = xp.stack(
                [
                    xp.concatenate([b, framework.cut(a[1:], -1, 3)], -1)
                    for b, a in zip(of_b, of_a, strict=True)
                ]
            )
            return found
        return found | {"first": of_b[0], "a": of_a[0]}

    def batched(self, framework: Framework, are_batches: Sequence[bool]) -> Sequence[Any] | None:
        is_batch = dict(zip(self.operand_names(), are_batches, strict=True))
        if (
            is_batch["first"]
            or is_batch.get("a")
            or (self.zi is not None and not (is_batch["x"] and is_batch["zi"]))
        ):
            return None
        has_sections = self.zi is not None and self.a is None
        zi = framework.xp.swapaxes(self.zi, 0, 1) if has_sections else self.zi
        y, *zf = self.again(zi=zi, axis=shifted(_axis_or_last(self.axis), 0))
        return [y, *(framework.xp.swapaxes(each, 0, 1) if has_sections else each for each in zf)]


@dataclasses.dataclass(frozen=True)
class Filtfilt(Call):
    name: ClassVar[str] = "filtfilt"
    is_linear: ClassVar[bool] = True

    x: Any
    first: Any
    a: Any
    axis: int | None
    padtype: str | None
    padlen: int | None
    is_transposed: bool
    device: str | None

    def adjoint(self, framework: Framework, cotangents: Sequence[Any], needs: Sequence[bool]) -> list[Any]:
        if any(needs[1:]):
            raise Unsupported(
                "filtfilt gives its coefficients no gradient; detach them, or call lfilter or sosfilt twice"
            )
        first, a = (each if each is None else framework.conjugate(each) for each in (self.first, self.a))
        cotangent = self.again(x=cotangents[0], first=first, a=a, is_transposed=not self.is_transposed)
        return [framework.fitted(cotangent, self.x, self.device), *[None] * len(needs[1:])]

    def batched(self, framework: Framework, are_batches: Sequence[bool]) -> Sequence[Any] | None:
        return None if any(are_batches[1:]) else [self.again(axis=shifted(_axis_or_last(self.axis), 0))]


@dataclasses.dataclass(frozen=True)
class Decimate(Call):
    name: ClassVar[str] = "decimate"
    is_linear: ClassVar[bool] = True

    x: Any
    q: int
    n: int | None
    fir: bool
    axis: int | None
    zero_phase: bool
    device: str | None

    def fixed_axes(self) -> dict[int, Collection[int]] | None:
        return {0: [_axis_or_last(self.axis)]}

    def adjoint(self, framework: Framework, cotangents: Sequence[Any], needs: Sequence[bool]) -> list[Any]:
        (g,), axis = cotangents, _axis_or_last(self.axis) % self.x.ndim
        designed: Any = _core.decimation_filter(self.q, self.n, self.fir)
        weights = framework.asarray(designed.astype(part_dtype(g)))
        if self.fir:
            rates = 1, self.q, (len(weights) - 1) // 2 * self.zero_phase
            return polyphase_adjoint(framework, g, self.x, weights, rates, axis, [True, False], self.device)[
                :1
            ]
        g = framework.assembled(self.x.shape, g, [((*[slice(None)] * axis, slice(None, None, self.q)), g)])
        if self.zero_phase:
            return Filtfilt(self.x, weights, None, axis, "odd", None, False, self.device).adjoint(
                framework, [g], needs
            )
        return Recursion(self.x, weights, None, None, axis, self.device).adjoint(framework, [g], needs)

    def batched(self, framework: Framework, are_batches: Sequence[bool]) -> Sequence[Any] | None:
        return [self.again(axis=shifted(_axis_or_last(self.axis), 0))]


@dataclasses.dataclass(frozen=True)
class LinearScan(Call):
    name: ClassVar[str] = "linear_scan"

    a: Any
    b: Any
    initial: Any
    axis: int
    device: str | None

    def adjoint(self, framework: Framework, cotangents: Sequence[Any], needs: Sequence[bool]) -> list[Any]:
        xp, (g,), axis, device = framework.xp, cotangents, self.axis, self.device
        a, length = xp.broadcast_to(self.a, g.shape), g.shape[axis]
        if length == 0:
            return [None] * len(needs)
        following = xp.flip(framework.cut(a, 1, length, axis), (axis,))
        found: list[Any] = [
            None,
            xp.flip(self.again(a=following, b=xp.flip(g, (axis,)), initial=None), (axis,)),
            None,
        ]
        first = (*[slice(None)] * (axis % g.ndim), 0)
        if needs[0]:
            before = framework.cut(self.again(), -1, length, axis)
            found[0] = ik.multiply(found[1], before, device=device)
            if self.initial is not None:
                of_first = framework.astype(
                    ik.multiply(found[1][first], self.initial, device=device), dtype_name(found[0].dtype)
                )
                found[0] = ik.add(
                    found[0], framework.assembled(g.shape, of_first, [(first, of_first)]), device=device
                )
        if any(needs[2:]):
            found[2] = ik.multiply(found[1][first], a[first], device=device)
        return [
            framework.fitted(each, operand, device) if is_needed else None
            for each, operand, is_needed in zip(found, self.operands(), needs, strict=False)
        ]

    def batched(self, framework: Framework, are_batches: Sequence[bool]) -> Sequence[Any] | None:
        operands = self.operands()
        rank = max(each.ndim - is_batch for each, is_batch in zip(operands[:2], are_batches, strict=False))
        a, b, *initial = (
            framework.with_rank(each, rank - (k == 2)) if is_batch else each
            for k, (each, is_batch) in enumerate(zip(operands, are_batches, strict=True))
        )
        if not any(are_batches[:2]):
            b = framework.with_rank(b[None], rank)
            b = framework.xp.broadcast_to(b, (initial[0].shape[0], *b.shape[1:]))
        return [self.again(a=a, b=b, initial=initial[0] if initial else None, axis=shifted(self.axis, 0))]
