"""Fourier transforms, whole and of frames."""

import dataclasses
from collections.abc import Collection, Sequence
from typing import Any, ClassVar

import numpy as np

import isokern as ik

from .._errors import Unsupported
from .call import Call, shifted
from .framework import Framework, is_complex, part_dtype

_ADJOINT_NORMS: dict[str | None, Any] = {
    None: "forward",
    "backward": "forward",
    "ortho": "ortho",
    "forward": "backward",
}


def _scaled(framework: Framework, array: Any, factors: Any, device: str | None) -> Any:
    factors = ik.astype(factors, part_dtype(array), device=device)
    return framework.by_parts(lambda part: ik.multiply(part, factors, device=device), array)


def fourier_adjoint(
    framework: Framework, name: str, g: Any, length: int, norm: str | None, device: str | None
) -> Any:
    """Along the last axis, for a transform of ``length`` points."""
    norm = _ADJOINT_NORMS[norm and norm.strip().lower()]
    if name in ("fft", "ifft"):
        return getattr(ik.dsp, "ifft" if name == "fft" else "fft")(g, length, -1, norm, device=device)
    # The inverse of a real transform counts the bins twice that stand for their mirror images too.
    counts = np.ones(length // 2 + 1, part_dtype(g))
    counts[1 : (length + 1) // 2] = 2
    if name == "rfft":
        return ik.dsp.irfft(_scaled(framework, g, 1 / counts, device), length, -1, norm, device=device)
    return _scaled(framework, ik.dsp.rfft(g, length, -1, norm, device=device), counts, device)


@dataclasses.dataclass(frozen=True)
class Fft(Call):
    name: ClassVar[str] = "fft"
    is_linear: ClassVar[bool] = True

    x: Any
    n: int | None
    axis: int | None
    norm: str | None
    device: str | None

    @property
    def _axis(self) -> int:
        return -1 if self.axis is None else self.axis

    def fixed_axes(self) -> dict[int, Collection[int]] | None:
        return {} if self.name in ("fft", "ifft") else {0: [self._axis]}

    def adjoint(self, framework: Framework, cotangents: Sequence[Any], needs: Sequence[bool]) -> list[Any]:
        g, size = framework.xp.moveaxis(cotangents[0], self._axis, -1), self.x.shape[self._axis]
        length = (self.n or size) if self.name == "rfft" else g.shape[-1]
        cotangent = fourier_adjoint(framework, self.name, g, int(length), self.norm, self.device)
        cotangent = framework.xp.moveaxis(framework.cut(cotangent, 0, size), -1, self._axis)
        return [framework.fitted(cotangent, self.x, self.device)]

    def batched(self, framework: Framework, are_batches: Sequence[bool]) -> Sequence[Any] | None:
        return [self.again(axis=shifted(self._axis, 0))]


class Ifft(Fft):
    name = "ifft"


class Rfft(Fft):
    name = "rfft"


class Irfft(Fft):
    name = "irfft"


@ik.fuse
def _frames_of(x: Any, count: Any, length: Any, hop: Any) -> Any:
    return x.take(ik.arange(count)[:, None] * hop + ik.arange(length), -1, "clip")


@ik.fuse
def _overlap_added(frames: Any, hop: Any, begin: Any, count: Any) -> Any:
    """So many samples from ``begin`` on."""
    *rows, total, length = frames.shape
    sample = ik.arange(count)[:, None] + begin
    frame = sample // hop - ik.arange(-(-length // hop))
    within = sample - frame * hop
    terms = frames.reshape(*rows, total * length).take(frame * length + within, -1, "clip")
    return ik.sum(ik.where((frame >= 0) & (frame < total) & (within < length), terms, 0), -1)


@dataclasses.dataclass(frozen=True)
class _Framed(Call):
    is_linear: ClassVar[bool] = True

    x: Any
    named: Any
    window: Any
    nperseg: int | None
    noverlap: int | None
    nfft: int | None

    def operand_names(self) -> list[str]:
        return ["x"] if self.named else ["x", "window"]

    def _framing(self, default_length: int, needs: Sequence[bool]) -> tuple[Any, int, int]:
        """The window, its length and the hop."""
        if any(needs[1:]):
            raise Unsupported(f"{self.name} gives its window no gradient; detach the window")
        length = int(self.nperseg or (default_length if self.named else len(self.window)))
        named = self.named and (self.named[0] if self.named[1] is None else self.named)
        window = ik.dsp.get_window(named, length) if named else self.window
        return window, length, length - (length // 2 if self.noverlap is None else self.noverlap)


@ik.fuse
def _analysis_weights(window: Any) -> Any:
    return window / ik.sum(window)


@ik.fuse
def _synthesis_weights(window: Any, frames: Any, hop: Any, count: Any) -> Any:
    """Those within a frame, and the reciprocal of the windows' cover."""
    squares = ik.where(ik.arange(frames)[:, None] >= 0, window * window, 0)
    return window * ik.sum(window), 1 / _overlap_added(squares, hop, window.shape[0] // 2, count)


@dataclasses.dataclass(frozen=True)
class Stft(_Framed):
    name: ClassVar[str] = "stft"

    axis: int | None
    device: str | None

    def fixed_axes(self) -> dict[int, Collection[int]] | None:
        return {0: [-1 if self.axis is None else self.axis], 1: [0]}

    def adjoint(self, framework: Framework, cotangents: Sequence[Any], needs: Sequence[bool]) -> list[Any]:
        window, length, hop = self._framing(256, needs)
        axis, device = (-1 if self.axis is None else self.axis) % self.x.ndim, self.device
        g = framework.xp.moveaxis(cotangents[0], axis, -1)
        frames = fourier_adjoint(
            framework, "fft" if is_complex(self.x) else "rfft", g, self.nfft or length, None, device
        )
        frames = _scaled(framework, frames[..., :length], _analysis_weights(window), device)
        samples = framework.by_parts(
            lambda part: _overlap_added(part, hop, length // 2, self.x.shape[axis], device=device), frames
        )
        return [framework.fitted(framework.xp.moveaxis(samples, -1, axis), self.x, device), None][
            : len(needs)
        ]

    def batched(self, framework: Framework, are_batches: Sequence[bool]) -> Sequence[Any] | None:
        return (
            None
            if any(are_batches[1:])
            else [self.again(axis=shifted(-1 if self.axis is None else self.axis, 0))]
        )


@dataclasses.dataclass(frozen=True)
class Istft(_Framed):
    name: ClassVar[str] = "istft"

    input_onesided: bool
    length: int | None
    freq_axis: int | None
    device: str | None

    @property
    def _axis(self) -> int:
        return -2 if self.freq_axis is None else self.freq_axis

    def fixed_axes(self) -> dict[int, Collection[int]] | None:
        return {0: [self._axis, -1], 1: [0]}

    def adjoint(self, framework: Framework, cotangents: Sequence[Any], needs: Sequence[bool]) -> list[Any]:
        axis, device = self._axis % self.x.ndim, self.device
        bins, count = int(self.x.shape[axis]), int(self.x.shape[-1])
        implied = 2 * (bins - 1) if self.input_onesided else bins
        window, length, hop = self._framing(implied, needs)
        g = framework.xp.moveaxis(cotangents[0], axis, -1)
        weights, shares = _synthesis_weights(window, count, hop, g.shape[-1])
        g = framework.cut(_scaled(framework, g, shares, device), -(length // 2), (count - 1) * hop + length)
        frames = _scaled(framework, _frames_of(g, count, length, hop, device=device), weights, device)
        name = "irfft" if self.input_onesided else "ifft"
        spectra = fourier_adjoint(framework, name, frames, self.nfft or max(length, implied), None, device)
        return [framework.fitted(framework.xp.moveaxis(spectra, -1, axis), self.x, device), None][
            : len(needs)
        ]

    def batched(self, framework: Framework, are_batches: Sequence[bool]) -> Sequence[Any] | None:
        return None if any(are_batches[1:]) else [self.again(freq_axis=shifted(self._axis, 0))]
