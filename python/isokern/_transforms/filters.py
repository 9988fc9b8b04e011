"""Convolutions of signals, and changes of the sample rate."""

import dataclasses
import math
from collections.abc import Collection, Sequence
from typing import Any, ClassVar

import isokern as ik

from .._errors import Unsupported
from .call import Call, shifted
from .framework import Framework, part_dtype


@dataclasses.dataclass(frozen=True)
class Convolve(Call):
    name: ClassVar[str] = "convolve"

    correlates: bool
    x: Any
    timing_of_x: Any
    h: Any
    timing_of_h: Any
    mode: str
    method: Any
    axis: int | None
    device: str | None

    def _axis(self) -> int | None:
        """None where the core finds it from a file's channels."""
        if self.axis is not None:
            return self.axis
        return None if self.timing_of_x[0] or self.timing_of_h[0] else -1

    def fixed_axes(self) -> dict[int, Collection[int]] | None:
        return {0: [-1], 1: [-1]} if self._axis() == -1 else None

    def _lines(
        self, framework: Framework, axis: int, are_batches: Sequence[bool] = (False, False)
    ) -> list[Any]:
        """The operands with one rank, and the axis last."""
        rank = max(each.ndim - is_batch for each, is_batch in zip(self.operands(), are_batches, strict=True))
        lines = []
        for operand, is_batch in zip(self.operands(), are_batches, strict=True):
            batch = framework.with_rank(operand if is_batch else operand[None], rank)
            lines.append(
                batch if operand.ndim - is_batch == 1 else framework.xp.moveaxis(batch, shifted(axis, 0), -1)
            )
        return lines

    def adjoint(self, framework: Framework, cotangents: Sequence[Any], needs: Sequence[bool]) -> list[Any]:
        xp, axis, mode = framework.xp, self._axis(), self.mode.strip().lower()
        if axis is None:
            raise Unsupported("the gradient of a convolution with the channels of a file needs axis=0")
        x, h = (each[0] for each in self._lines(framework, axis))
        g, samples, taps = xp.moveaxis(cotangents[0], axis, -1), x.shape[-1], h.shape[-1]
        first = {"full": 0, "valid": min(samples, taps) - 1}.get(mode, (taps - 1) // 2)
        if mode == "circular":
            g, first = xp.concatenate([g, g, g], -1), first - samples
        g = framework.cut(g, -first, samples + taps - 1)

        def mirrored(lines: Any) -> Any:
            return framework.conjugate(xp.flip(lines, (-1,))) if self.correlates else lines

        def correlated(other: Any, like: Any) -> Any:
            sums = ik.dsp.correlate(g, other, "valid", self.method, -1, device=self.device)
            return framework.fitted(sums, like, self.device)

        def restored(lines: Any, operand: Any) -> Any:
            return (lines if operand.ndim == 1 else xp.moveaxis(lines, -1, axis)).reshape(operand.shape)

        return [
            restored(correlated(mirrored(h), x), self.x) if needs[0] else None,
            restored(mirrored(correlated(x, h)), self.h) if needs[1] else None,
        ]

    def batched(self, framework: Framework, are_batches: Sequence[bool]) -> Sequence[Any] | None:
        if (axis := self._axis()) is None:
            return None
        x, h = self._lines(framework, axis, are_batches)
        bare = False, None
        sums = self.again(x=x, timing_of_x=bare, h=h, timing_of_h=bare, axis=-1)
        return [framework.xp.moveaxis(sums, -1, shifted(axis, 0))]


def _polyphase_adjoint(
    framework: Framework,
    g: Any,
    x: Any,
    h: Any,
    rates: tuple[int, int, int],
    axis: int,
    needs: Sequence[bool],
    device: str | None,
) -> list[Any]:
    """Of y[m], the sum over n of x[n] h[m down + delay - n up]."""
    xp, (up, down, delay) = framework.xp, rates
    g, samples, taps = xp.moveaxis(g, axis, -1), x.shape[axis], h.shape[0]
    cotangents: list[Any] = [None, None]
    if 0 in g.shape:
        return cotangents
    if needs[0]:
        zeros = (delay + 1 - taps) % up
        reversed_taps = framework.cut(framework.conjugate(xp.flip(h, (0,))), -zeros, taps + zeros)
        sums = ik.dsp.upfirdn(reversed_taps, g, down, up, -1, device=device)
        cotangents[0] = xp.moveaxis(framework.cut(sums, (taps - 1 + zeros - delay) // up, samples), -1, axis)
    if needs[1]:

        def stuffed(lines: Any, step: int) -> Any:
            shape = (*lines.shape[:-1], (lines.shape[-1] - 1) * step + 1)
            return framework.assembled(shape, lines, [((..., slice(None, None, step)), lines)])

        signal = stuffed(xp.moveaxis(x, axis, -1), up)
        g = framework.cut(stuffed(g, down), -delay, signal.shape[-1] + taps - 1)
        cotangents[1] = ik.dsp.correlate(g, signal, "valid", axis=-1, device=device)
    return [
        each if each is None else framework.fitted(each, like, device)
        for each, like in zip(cotangents, (x, h), strict=True)
    ]


@dataclasses.dataclass(frozen=True)
class Upfirdn(Call):
    name: ClassVar[str] = "upfirdn"

    h: Any
    x: Any
    up: int
    down: int
    axis: int | None
    device: str | None

    @property
    def _axis(self) -> int:
        return -1 if self.axis is None else self.axis

    def fixed_axes(self) -> dict[int, Collection[int]] | None:
        return {0: [0], 1: [self._axis]}

    def adjoint(self, framework: Framework, cotangents: Sequence[Any], needs: Sequence[bool]) -> list[Any]:
        rates = self.up, self.down, 0
        return _polyphase_adjoint(
            framework, cotangents[0], self.x, self.h, rates, self._axis, needs[::-1], self.device
        )[::-1]

    def batched(self, framework: Framework, are_batches: Sequence[bool]) -> Sequence[Any] | None:
        return None if are_batches[0] else [self.again(axis=shifted(self._axis, 0))]


@dataclasses.dataclass(frozen=True)
class ResamplePoly(Call):
    name: ClassVar[str] = "resample_poly"

    x: Any
    up: int
    down: int
    axis: int
    named: Any
    taps: Any
    device: str | None

    def fixed_axes(self) -> dict[int, Collection[int]] | None:
        return {0: [self.axis], 1: [0]}

    def adjoint(self, framework: Framework, cotangents: Sequence[Any], needs: Sequence[bool]) -> list[Any]:
        (g,), common = cotangents, math.gcd(self.up, self.down)
        up, down, taps = self.up // common, self.down // common, self.taps
        if up == down:
            return [framework.fitted(g, self.x, self.device), None][: len(needs)]
        if taps is None:
            window = self.named[0] if self.named[1] is None else self.named
            designed = ik.dsp.firwin(20 * max(up, down) + 1, 1, window, fs=2 * max(up, down))
            taps = framework.asarray(designed.astype(part_dtype(g)))
        g = framework.by_parts(lambda part: ik.multiply(part, up, device=self.device), g)
        rates = up, down, (len(taps) - 1) // 2
        return _polyphase_adjoint(framework, g, self.x, taps, rates, self.axis, [*needs, False], self.device)[
            : len(needs)
        ]

    def batched(self, framework: Framework, are_batches: Sequence[bool]) -> Sequence[Any] | None:
        return None if any(are_batches[1:]) else [self.again(axis=shifted(self.axis, 0))]
