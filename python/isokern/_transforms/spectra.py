"""Fourier transforms, whole and of frames."""

import dataclasses
from collections.abc import Collection, Sequence
from typing import Any, ClassVar

import numpy as np

import isokern as ik

from .._errors import Unsupported
from ..dsp._stft import axis_of_samples, has_boundary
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
    fs: float
    scaling: str

    def operand_names(self) -> list[str]:
        return ["x"] if self.named else ["x", "window"]

    def _framing(self, default_length: int, needs: Sequence[bool]) -> tuple[Any, int, int]:
        """The window, its length and the hop."""
        if any(needs[1:]):
            raise Unsupported(f"{self.name} gives its window no gradient; detach the window")
        length = int(self.nperseg or (default_length if self.named else len(self.window)))
        window = ik.dsp.get_window(self.named, length) if self.named else self.window
        return window, length, length - (length // 2 if self.noverlap is None else self.noverlap)

    def _gain(self, window: Any) -> Any:
        """What spectra are divided by."""
        return _density_gain(window, self.fs) if _plain(self.scaling) == "psd" else ik.sum(window)


def _plain(choice: str) -> str:
    return choice.strip().lower()


@ik.fuse
def _density_gain(window: Any, fs: Any) -> Any:
    return ik.sqrt(fs * ik.sum(window * window))


@ik.fuse
def _synthesis_weights(window: Any, gain: Any, frames: Any, hop: Any, lead: Any, count: Any) -> Any:
    """Those within a frame, and the reciprocal of the windows' cover."""
    squares = ik.where(ik.arange(frames)[:, None] >= 0, window * window, 0)
    return window * gain, 1 / _overlap_added(squares, hop, lead, count)


@ik.fuse
def _less_mean(frames: Any) -> Any:
    return frames - ik.mean(frames, -1, keepdims=True)


@ik.fuse
def _less_line(frames: Any) -> Any:
    times = (2 * ik.arange(frames.shape[-1]) + 1 - frames.shape[-1]).astype(frames.dtype)
    slopes = ik.sum(frames * times, -1, keepdims=True) / ik.maximum(ik.sum(times * times), 1)
    return _less_mean(frames) - slopes * times


#: Projections, which are their own adjoints.
_DETRENDS = {"constant": _less_mean, "linear": _less_line}
#: What a sample beyond an end takes of its mirror image, and of the end's sample.
_MARGINS = {"constant": (0, 1), "even": (1, 0), "odd": (-1, 2)}


@ik.fuse
def _folded(g: Any, lead: Any, of_image: Any, of_end: Any) -> Any:
    """The adjoint of adding ``lead`` samples at each end."""
    last = g.shape[-1] - 2 * lead - 1
    at, beyond = ik.arange(last + 1), ik.arange(lead)
    images = ik.where((at > 0) & (at <= lead), g.take(lead - at, -1, "clip"), 0) + ik.where(
        (at < last) & (at >= last - lead), g.take(lead + 2 * last - at, -1, "clip"), 0
    )
    before, after = (
        ik.sum(g.take(beyond + first, -1, "clip"), -1, keepdims=True) for first in (0, lead + last + 1)
    )
    ends = ik.where(at == 0, before, 0) + ik.where(at == last, after, 0)
    return g.take(at + lead, -1, "clip") + of_image * images + of_end * ends


@dataclasses.dataclass(frozen=True)
class Stft(_Framed):
    name: ClassVar[str] = "stft"

    detrend: str
    return_onesided: bool
    axis: int | None
    boundary: str
    padded: bool
    device: str | None

    def fixed_axes(self) -> dict[int, Collection[int]] | None:
        return {0: [-1 if self.axis is None else self.axis], 1: [0]}

    def adjoint(self, framework: Framework, cotangents: Sequence[Any], needs: Sequence[bool]) -> list[Any]:
        window, length, hop = self._framing(256, needs)
        axis, device = (-1 if self.axis is None else self.axis) % self.x.ndim, self.device
        g = framework.xp.moveaxis(cotangents[0], axis, -1)
        name = "rfft" if self.return_onesided and not is_complex(self.x) else "fft"
        frames = fourier_adjoint(framework, name, g, self.nfft or length, None, device)
        frames = _scaled(framework, frames[..., :length], ik.divide(window, self._gain(window)), device)
        size, lead = self.x.shape[axis], length // 2 if has_boundary(self.boundary) else 0
        detrend, margin = _DETRENDS.get(_plain(self.detrend)), _MARGINS.get(_plain(self.boundary))

        def added(part: Any) -> Any:
            part = detrend(part, device=device) if detrend else part
            if margin is None or lead == 0:
                return _overlap_added(part, hop, lead, size, device=device)
            return _folded(
                _overlap_added(part, hop, 0, size + 2 * lead, device=device), lead, *margin, device=device
            )

        samples = framework.by_parts(added, frames)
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
    boundary: bool
    length: int | None
    time_axis: int
    freq_axis: int | None
    device: str | None

    @property
    def _axis(self) -> int:
        return -2 if self.freq_axis is None else self.freq_axis

    def fixed_axes(self) -> dict[int, Collection[int]] | None:
        return {0: [self._axis, self.time_axis], 1: [0]}

    def adjoint(self, framework: Framework, cotangents: Sequence[Any], needs: Sequence[bool]) -> list[Any]:
        axis, device = self._axis % self.x.ndim, self.device
        bins, count = int(self.x.shape[axis]), int(self.x.shape[self.time_axis])
        implied = 2 * (bins - 1) if self.input_onesided else bins
        window, length, hop = self._framing(implied, needs)
        lead = length // 2 if self.boundary else 0
        g = framework.xp.moveaxis(cotangents[0], axis_of_samples(self.x.ndim, self.time_axis, axis), -1)
        weights, shares = _synthesis_weights(window, self._gain(window), count, hop, lead, g.shape[-1])
        g = framework.cut(_scaled(framework, g, shares, device), -lead, (count - 1) * hop + length)
        frames = _scaled(framework, _frames_of(g, count, length, hop, device=device), weights, device)
        name = "irfft" if self.input_onesided else "ifft"
        spectra = fourier_adjoint(framework, name, frames, self.nfft or max(length, implied), None, device)
        spectra = framework.xp.moveaxis(spectra, (-2, -1), (self.time_axis, axis))
        return [framework.fitted(spectra, self.x, device), None][: len(needs)]

    def batched(self, framework: Framework, are_batches: Sequence[bool]) -> Sequence[Any] | None:
        if any(are_batches[1:]):
            return None
        return [self.again(time_axis=shifted(self.time_axis, 0), freq_axis=shifted(self._axis, 0))]


@dataclasses.dataclass(frozen=True)
class Hilbert(Call):
    name: ClassVar[str] = "hilbert"
    is_linear: ClassVar[bool] = True

    x: Any
    n: int | None
    axis: int | None
    device: str | None

    @property
    def _axis(self) -> int:
        return -1 if self.axis is None else self.axis

    def adjoint(self, framework: Framework, cotangents: Sequence[Any], needs: Sequence[bool]) -> list[Any]:
        # The real part is the signal, and the imaginary part is an antisymmetric map of it.
        (g,), axis = cotangents, self._axis
        cotangent = ik.subtract(g.real, self.again(x=g.imag, n=None, axis=axis).imag, device=self.device)
        return [framework.fitted(framework.cut(cotangent, 0, self.x.shape[axis], axis), self.x, self.device)]

    def batched(self, framework: Framework, are_batches: Sequence[bool]) -> Sequence[Any] | None:
        return [self.again(axis=shifted(self._axis, 0))]
