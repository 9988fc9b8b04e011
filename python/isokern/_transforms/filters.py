"""Convolutions of signals, and changes of the sample rate."""

import dataclasses
import math
from collections.abc import Collection, Sequence
from typing import Any, ClassVar

import isokern as ik

from .._errors import Unsupported
from .call import Call, shifted
from .framework import Framework, is_complex, part_dtype
from .paddings import Padding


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


def polyphase_adjoint(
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


def _padded_adjoint(
    framework: Framework,
    g: Any,
    x: Any,
    h: Any,
    rates: tuple[int, int, int],
    axis: int,
    padding: tuple[str, Any],
    needs: Sequence[bool],
    device: str | None,
) -> list[Any]:
    """The same, for a signal that goes on beyond its ends by this mode and ``cval``."""
    mode, cval = padding[0].strip().lower(), padding[1]
    if (mode == "constant" and not cval) or 0 in g.shape:
        return polyphase_adjoint(framework, g, x, h, rates, axis, needs, device)
    if mode in ("median", "minimum", "maximum"):
        raise Unsupported(f"resample_poly has no gradient with the padtype {mode}; subtract that yourself")
    xp, (up, down, delay) = framework.xp, rates
    g, lines = xp.moveaxis(g, axis, -1), xp.moveaxis(x, axis, -1)
    if not is_complex(x):
        lines = framework.astype(lines, part_dtype(g))
    if mode == "mean":
        centred = framework.by_parts(lambda part: _centred(part, device=device), lines)
        of_x, of_h = polyphase_adjoint(framework, g, centred, h, rates, -1, needs, device)
        if needs[0]:
            g = framework.fitted(g, framework.cut(lines, 0, g.shape[-1]), device)
            parts = [(of_x.real, g.real), (of_x.imag, g.imag)] if is_complex(x) else [(of_x, g)]
            sums = [_with_share_of_mean(*part, up, device=device) for part in parts]
            of_x = framework.complex(*sums) if is_complex(x) else sums[0]
    else:
        reach = int(h.shape[0]) // up + 1
        ends = Padding(framework, mode, cval, int(lines.shape[-1]), reach, device)
        of_x, of_h = polyphase_adjoint(
            framework, g, ends.of(lines), h, (up, down, delay + reach * up), -1, needs, device
        )
        of_x = ends.adjoint(of_x) if needs[0] else None
    return [framework.fitted(xp.moveaxis(of_x, -1, axis), x, device) if needs[0] else None, of_h]


@ik.fuse
def _centred(x: Any) -> Any:
    return x - ik.mean(x, -1, keepdims=True)


@ik.fuse
def _with_share_of_mean(of_centred: Any, g: Any, gain: Any) -> Any:
    """``g`` has the filter's gain in it, which the mean does not get."""
    return _centred(of_centred) + ik.sum(g, -1, keepdims=True) / (gain * of_centred.shape[-1]).astype(g.dtype)


@dataclasses.dataclass(frozen=True)
class Upfirdn(Call):
    name: ClassVar[str] = "upfirdn"

    h: Any
    x: Any
    up: int
    down: int
    axis: int | None
    mode: str
    cval: float
    device: str | None

    @property
    def _axis(self) -> int:
        return -1 if self.axis is None else self.axis

    def fixed_axes(self) -> dict[int, Collection[int]] | None:
        return {0: [0], 1: [self._axis]}

    def adjoint(self, framework: Framework, cotangents: Sequence[Any], needs: Sequence[bool]) -> list[Any]:
        rates = self.up, self.down, 0
        return _padded_adjoint(
            framework,
            cotangents[0],
            self.x,
            self.h,
            rates,
            self._axis,
            (self.mode, self.cval),
            needs[::-1],
            self.device,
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
    padtype: str
    cval: float | None
    device: str | None

    def fixed_axes(self) -> dict[int, Collection[int]] | None:
        return {0: [self.axis], 1: [0]}

    def adjoint(self, framework: Framework, cotangents: Sequence[Any], needs: Sequence[bool]) -> list[Any]:
        (g,), common = cotangents, math.gcd(self.up, self.down)
        up, down, taps = self.up // common, self.down // common, self.taps
        if up == down:
            return [framework.fitted(g, self.x, self.device), None][: len(needs)]
        if taps is None:
            designed = ik.dsp.firwin(20 * max(up, down) + 1, 1, self.named, fs=2 * max(up, down))
            taps = framework.asarray(designed.astype(part_dtype(g)))
        g = framework.by_parts(lambda part: ik.multiply(part, up, device=self.device), g)
        rates = up, down, (len(taps) - 1) // 2
        padding = self.padtype, self.cval
        return _padded_adjoint(
            framework, g, self.x, taps, rates, self.axis, padding, [*needs, False], self.device
        )[: len(needs)]

    def batched(self, framework: Framework, are_batches: Sequence[bool]) -> Sequence[Any] | None:
        return None if any(are_batches[1:]) else [self.again(axis=shifted(self.axis, 0))]
