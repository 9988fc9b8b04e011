"""What a type checker must make of users' programs. test_signatures.py runs mypy on it, and nothing runs it.

A line that ends in `type: ignore` must be refused, or the strict mode reports the comment as unused.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
from typing_extensions import assert_type

import isokern as ik
from isokern.events import Events, Windows
from isokern.typing import ArrayLike, ArrayT, NumPyArray
from typed_libraries import CuPy, DataFrame, Jax, Parameter, Series, Tensor, torch

Floats = npt.NDArray[np.float64]
Float32 = npt.NDArray[np.float32]


def the_kind_goes_through(x: Float32, t: Tensor, j: Jax, c: CuPy, g: ik.GpuArray, v: ik.Traced) -> None:
    assert_type(ik.scan(x), NumPyArray)
    assert_type(ik.scan([1, 2]), NumPyArray)
    assert_type(ik.scan(range(3)), NumPyArray)
    assert_type(ik.scan(t), Tensor)
    assert_type(ik.scan(j), Jax)
    assert_type(ik.scan(c), CuPy)
    assert_type(ik.scan(g), ik.GpuArray)
    assert_type(ik.scan(v), ik.Traced)
    assert_type(ik.mean(ik.exp(ik.sort(t)), axis=(0, 1)), Tensor)
    assert_type(ik.mean(ik.exp(ik.sort(x))), NumPyArray)
    assert_type(ik.where(v > 0, x, 2.0), ik.Traced)
    assert_type(ik.arctan2(1, j), Jax)
    assert_type(ik.take([1, 2], v, mode="clip"), ik.Traced)
    assert_type(ik.matmul(t, x), Tensor)
    assert_type(ik.scatter_add(t, 1, 4), Tensor)


def nothing_untrue_is_claimed(
    x: Float32, p: Parameter, s: ik.dsp.Samples, column: Series, table: DataFrame
) -> None:
    assert_type(ik.argmax(x), NumPyArray)
    assert_type(ik.dsp.fft(x), NumPyArray)
    assert_type(ik.exp(p), Tensor)
    assert_type(ik.sum(s), NumPyArray)
    assert_type(ik.scan(column), NumPyArray)
    assert_type(ik.scan(table), NumPyArray)


def options(x: Float32, t: Tensor) -> None:
    assert_type(ik.scan(x, out=x), Float32)
    assert_type(ik.scan(x, out=t), Tensor)
    ik.sum(t, dtype=torch.float32, device=t.device)
    ik.sum(x, dtype=np.float64, device="cuda:1")
    ik.scan(x, "mean")  # type: ignore[arg-type]
    ik.scan(x, axis="0")  # type: ignore[arg-type]
    ik.scan(x, device=0)  # type: ignore[arg-type]
    ik.scan(x, dtype=3)  # type: ignore[arg-type]
    ik.scan(x, out=[0.0])  # type: ignore[arg-type]
    ik.scan({1: 2})  # type: ignore[arg-type]
    ik.hypot(x)  # type: ignore[call-arg]
    ik.exponential(x)  # type: ignore[attr-defined]


def several_results(x: Float32, t: Tensor) -> None:
    values, _ = ik.topk(t, 2)
    assert_type(values, Tensor)
    assert_type(ik.topk(x, 2).indices, NumPyArray)
    assert_type(ik.unique(x), NumPyArray)
    assert_type(ik.unique(x, return_counts=True), tuple[NumPyArray, ...])
    assert_type(ik.histogram(t), tuple[Tensor, Tensor])
    assert_type(ik.RunningScan().process(t), Tensor)
    assert_type((ik.PartialSum(t) + ik.PartialSum(x)).result(), NumPyArray)


def shares(weights: ArrayLike[ArrayT]) -> ArrayT:
    result: ArrayT = ik.divide(weights, ik.sum(weights))
    return result


def a_users_own_function(x: Float32, t: Tensor) -> None:
    assert_type(shares(x), NumPyArray)
    assert_type(shares(t), Tensor)


def placement(x: Float32, t: Tensor, c: CuPy, g: ik.GpuArray, device: str) -> None:
    assert_type(ik.to_device(x, "cpu"), NumPyArray)
    assert_type(ik.to_device(x, "cuda"), ik.GpuArray)
    assert_type(ik.to_device(x, device), NumPyArray | ik.GpuArray)
    assert_type(ik.to_device(g, "cpu"), NumPyArray)
    assert_type(ik.to_device(t, "cuda"), Tensor)
    assert_type(ik.to_device(t, device), Tensor | ik.GpuArray)
    assert_type(ik.to_device(c, "cuda"), CuPy)
    assert_type(ik.to_device(c, "cpu"), NumPyArray)
    assert_type(ik.arange(3), NumPyArray)
    assert_type(ik.random.normal((2, 3), device="cpu"), NumPyArray)
    assert_type(ik.random.normal((2, 3), device=device), NumPyArray | ik.GpuArray)
    assert_type(ik.random.uniform(out=t), Tensor)
    assert_type(ik.random.permutation(t), Tensor)


@dataclass(frozen=True)
class Settings:
    name: str


@ik.fuse
def noisy(x: ik.Traced, seed: ik.Traced) -> ik.Traced:
    assert_type(ik.random.normal(x.shape), ik.Traced)
    assert_type(ik.arange(x.shape[0]), ik.Traced)
    assert_type(2 * x[1:].T - abs(x).sum(axis=0) == 0, ik.Traced)
    assert_type(ik.fori_loop(0, 3, lambda i, y: y * i, x), ik.Traced)
    assert_type(ik.while_loop(lambda s: s[0] < 9, lambda s: (s[1], s[0]), (x, x)), tuple[ik.Traced, ...])
    x.tolist()  # type: ignore[attr-defined]
    return x + ik.random.normal_at(seed, 0)


@ik.fuse
def both(x: ik.Traced, *_: object, **__: object) -> tuple[ik.Traced, ik.Traced]:
    return x.min(), x.max()


def fused(x: Float32, t: Tensor) -> None:
    assert_type(noisy(x, 1), NumPyArray)
    assert_type(noisy([1.0], seed=1, device="cpu"), NumPyArray)
    assert_type(noisy(t, 1), Tensor)
    assert_type(both(x), tuple[NumPyArray, ...])
    assert_type(both(1, "mode", None, Settings("a"), np.float32, {"weights": (t, t)}), tuple[Tensor, ...])
    softplus = ik.fuse(lambda x, beta: ik.log1p(ik.exp(beta * x)) / beta)
    ik.digest(softplus(x, 2.0, device="cpu"))
    assert_type(ik.fori_loop(0, 3, lambda i, y: y * i, x), NumPyArray)


def signals(x: Float32, t: Tensor) -> None:
    speech = ik.dsp.read("speech.wav")
    taps = ik.dsp.firwin(255, 1000, fs=speech.rate)
    assert_type(speech.samples, ik.dsp.Samples)
    assert_type(ik.dsp.convolve(speech, taps, "same"), NumPyArray)
    assert_type(ik.dsp.convolve(t, speech), Tensor)
    assert_type(ik.dsp.rfft(ik.dsp.Signal(t, 8000)), Tensor)
    assert_type(ik.dsp.stft(t, window=("tukey", 0.25)), tuple[Floats, Floats, Tensor])
    assert_type(ik.dsp.welch(x, detrend=lambda each: each - each.mean()), tuple[Floats, NumPyArray])
    sos = ik.dsp.butter(4, 0.1, output="sos")
    assert_type(sos, Floats)
    assert_type(ik.dsp.sosfilt(sos, x), NumPyArray)
    assert_type(ik.dsp.sosfilt(sos, t, zi=ik.dsp.sosfilt_zi(sos)), tuple[Tensor, Tensor])
    assert_type(ik.dsp.lfilter(*ik.dsp.butter(2, [0.1, 0.2], "bandpass"), t), Tensor)
    assert_type(ik.dsp.Filter(taps).process(t), Tensor)
    assert_type(ik.dsp.fftfreq(8), NumPyArray)
    assert_type(ik.dsp.fftfreq(8, xp=torch), Tensor)
    ik.dsp.write(Path("out.wav"), speech, encoding="pcm16")


def events(x: Float32, t: Tensor, device: str, unknown: Events) -> None:
    ev = ik.events.read("recording.raw")
    assert_type(ev.t, NumPyArray)
    assert_type(Events([0], [1], [1], [1], 4, 4), Events[NumPyArray])
    tensors = Events(t, t, t, t, 4, 4)
    assert_type(tensors[tensors.p == 1].x, Tensor)
    assert_type(ik.events.voxel_grid(ev, bins=5), NumPyArray)
    assert_type(ik.events.voxel_grid(ev.to_array()), NumPyArray)
    assert_type(ik.events.voxel_grid([tensors, tensors]), Tensor)
    assert_type(ik.events.count(tensors.to("cuda").windows(10)), Tensor)
    assert_type(ik.events.denoise(tensors.windows(10), 5), Windows[Tensor])
    assert_type(ik.events.flip([ev, ev]), list[Events[NumPyArray]])
    assert_type(ev.to(device), Events[Any])
    assert_type(ev.to("cuda"), Events[Any])
    assert_type(ev.to("cpu"), Events[NumPyArray])
    assert_type(unknown.t, Any)
    assert_type(ik.events.simulate("film.mp4", ideal=True), Events[NumPyArray])
    assert_type(ik.events.simulate([x, x], fps=30), Events[NumPyArray])
    assert_type(ik.events.simulate(iter([t]), [0]), Events[Tensor])
    ik.events.simulate(x, ideel=True)  # type: ignore[call-arg]


def copulas(x: Float32, t: Tensor, table: DataFrame) -> None:
    u = ik.copula.pseudo_obs(table)
    assert_type(u, DataFrame)
    vine = ik.copula.Vine.fit(u, "bic", families=["clayton", "joe"])
    assert_type(vine.log_pdf(u), Series)
    assert_type(vine.log_likelihood(u), NumPyArray)
    assert_type(vine.rosenblatt(t), Tensor)
    assert_type(vine.sample(9, margins=t), NumPyArray)
    assert_type(vine.sample(9, margins=table), DataFrame)
    assert_type(ik.copula.Margins.fit(table).quantile(x), NumPyArray)
    assert_type(ik.copula.gaussian_pair(t, t, 0.5).log_pdf, Tensor)
    ik.copula.Pair("normal")  # type: ignore[arg-type]
