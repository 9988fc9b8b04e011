"""Transforms and convolutions over several axes."""

import dataclasses
from collections.abc import Collection, Sequence
from typing import Any, ClassVar

from .call import Call, shifted
from .framework import Framework
from .spectra import fourier_adjoint


@dataclasses.dataclass(frozen=True)
class Fftn(Call):
    name: ClassVar[str] = "fftn"
    is_linear: ClassVar[bool] = True

    x: Any
    s: tuple[int, ...] | None
    axes: tuple[int, ...] | None
    norm: str | None
    device: str | None

    def _axes(self, rank: int) -> tuple[int, ...]:
        return tuple(range(-(rank if self.s is None else len(self.s)), 0)) if self.axes is None else self.axes

    def fixed_axes(self) -> dict[int, Collection[int]] | None:
        return {} if self.name in ("fftn", "ifftn") else {0: self._axes(1)[-1:]}

    def adjoint(self, framework: Framework, cotangents: Sequence[Any], needs: Sequence[bool]) -> list[Any]:
        (g,), axes, kind = cotangents, self._axes(self.x.ndim), self.name[:-1]
        passes = [(kind.replace("r", ""), axis) for axis in axes[:-1]] + [(kind, axis) for axis in axes[-1:]]
        for name, axis in passes[::-1] if kind == "irfft" else passes:
            size = self.x.shape[axis]
            length = g.shape[axis]
            if name == "rfft":
                length = size if self.s is None or self.s[-1] == -1 else self.s[-1]
            g = fourier_adjoint(
                framework, name, framework.xp.moveaxis(g, axis, -1), int(length), self.norm, self.device
            )
            g = framework.xp.moveaxis(framework.cut(g, 0, size), -1, axis)
        return [framework.fitted(g, self.x, self.device)]

    def batched(self, framework: Framework, are_batches: Sequence[bool]) -> Sequence[Any] | None:
        return [self.again(axes=shifted(self._axes(self.x.ndim - 1), 0))]


class Ifftn(Fftn):
    name = "ifftn"


class Rfftn(Fftn):
    name = "rfftn"


class Irfftn(Fftn):
    name = "irfftn"


@dataclasses.dataclass(frozen=True)
class Fftshift(Call):
    name: ClassVar[str] = "fftshift"
    is_linear: ClassVar[bool] = True

    inverse: bool
    x: Any
    axes: tuple[int, ...] | None
    device: str | None

    def adjoint(self, framework: Framework, cotangents: Sequence[Any], needs: Sequence[bool]) -> list[Any]:
        return [self.again(inverse=not self.inverse, x=cotangents[0])]

    def batched(self, framework: Framework, are_batches: Sequence[bool]) -> Sequence[Any] | None:
        return [self.again(axes=shifted(self.axes, self.x.ndim - 1))]


@dataclasses.dataclass(frozen=True)
class ConvolveOverAxes(Call):
    name: ClassVar[str] = "convolve_over_axes"

    operation: str
    x: Any
    h: Any
    mode: str
    method: str
    axes: tuple[int, ...] | None
    device: str | None

    def fixed_axes(self) -> dict[int, Collection[int]] | None:
        return None if self.axes is None else {0: self.axes, 1: self.axes}

    def adjoint(self, framework: Framework, cotangents: Sequence[Any], needs: Sequence[bool]) -> list[Any]:
        (g,), x, h, mode = cotangents, self.x, self.h, self.mode.strip().lower()
        if 0 in g.shape:
            return [None, None]
        named = tuple(range(x.ndim) if self.axes is None else (axis % x.ndim for axis in self.axes))
        # "same" cuts an axis down to the signal's one element even where that is not convolved.
        axes = tuple(k for k in range(x.ndim) if k in named or (mode == "same" and x.shape[k] == 1))
        for axis in axes:
            samples, taps = x.shape[axis], h.shape[axis]
            first = {"full": 0, "valid": min(samples, taps) - 1}.get(mode, (taps - 1) // 2)
            g = framework.cut(g, -first, samples + taps - 1, axis)

        def mirrored(array: Any) -> Any:
            return (
                framework.conjugate(framework.xp.flip(array, named))
                if self.operation == "correlate"
                else array
            )

        def correlated(other: Any, like: Any) -> Any:
            sums = self.again(operation="correlate", x=g, h=other, mode="valid", axes=axes or None)
            return framework.fitted(sums, like, self.device)

        return [
            correlated(mirrored(h), x) if needs[0] else None,
            mirrored(correlated(x, h)) if needs[1] else None,
        ]

    def batched(self, framework: Framework, are_batches: Sequence[bool]) -> Sequence[Any] | None:
        x, h = self.x, self.h if are_batches[1] else self.h[None]
        if h.ndim == 1 or 0 in (*x.shape, *h.shape):
            return None
        if not are_batches[0]:
            x = framework.xp.broadcast_to(x, (h.shape[0], *x.shape))
        return [self.again(x=x, h=h, axes=shifted(self.axes, h.ndim - 1))]
