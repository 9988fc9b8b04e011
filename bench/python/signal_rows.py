"""Convolutions and Fourier transforms."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import isokern as ik
from libraries import NUMPY, libraries_on
from measure import Contender, Row, installed, row_of, threads_of

# PyTorch's convolutions round their operands to 11 bits by default.
TOLERANCE = 2e-3
# Direct methods take seconds beyond this.
MOST_DIRECT_TAPS = 256


def noise(shape: tuple[int, ...], seed: int) -> Any:
    return np.random.default_rng(seed).standard_normal(shape, dtype=np.float32)


def gpu_convolutions(signal: Any, taps: Any) -> list[Contender]:
    """isokern first."""
    contenders: list[Contender] = []
    for library in libraries_on("cuda"):
        x, h = library.upload(signal), library.upload(taps)
        if not contenders:
            contenders.append(library.contender("isokern", partial(ik.dsp.convolve, x, h)))
        if library.name == "torch" and taps.size <= MOST_DIRECT_TAPS:
            conv1d = library.module.nn.functional.conv1d
            work = partial(conv1d, x.view(1, 1, -1), h.flip(0).view(1, 1, -1), padding=taps.size - 1)
            contenders.append(library.contender("torch.conv1d", work))
        if library.name == "cupy":
            for name in ("oaconvolve", "fftconvolve"):
                method = getattr(installed("cupyx.scipy.signal"), name)
                contenders.append(library.contender(f"cupy.{name}", partial(method, x, h)))
    return contenders


def cpu_convolutions(device: str, signal: Any, taps: Any) -> list[Contender]:
    contenders = [Contender("isokern", partial(ik.dsp.convolve, signal, taps, device=device))]
    if taps.size <= MOST_DIRECT_TAPS:
        contenders.append(Contender("numpy.convolve", partial(np.convolve, signal, taps)))

    def with_threads(name: str) -> Any:
        with installed("scipy.fft").set_workers(threads_of(device)):
            return getattr(installed("scipy.signal"), name)(signal, taps)

    names = ["oaconvolve", "fftconvolve"] if installed("scipy") else []
    return contenders + [Contender(f"scipy.{name}", partial(with_threads, name)) for name in names]


def convolution_row(name: str, device: str, bits: int, count: int) -> Row | None:
    signal, taps = noise((1 << bits,), 1), noise((count,), 2)
    contenders = (
        gpu_convolutions(signal, taps) if device == "cuda" else cpu_convolutions(device, signal, taps)
    )
    return row_of(name, device, ik.dsp.convolve(signal, taps, device="serial"), contenders, TOLERANCE)


def gpu_transforms(rows: Any) -> list[Contender]:
    contenders: list[Contender] = []
    for library in libraries_on("cuda")[:2]:
        x = library.upload(rows)
        if not contenders:
            contenders.append(library.contender("isokern", partial(ik.dsp.fft, x)))
        contenders.append(library.contender(f"cuFFT in {library.name}", partial(library.module.fft.fft, x)))
    return contenders


def cpu_transforms(device: str, rows: Any) -> list[Contender]:
    contenders = [Contender("isokern", partial(ik.dsp.fft, rows, device=device))]
    if scipy_fft := installed("scipy.fft"):
        contenders.append(Contender("scipy.fft", partial(scipy_fft.fft, rows, workers=threads_of(device))))
    if pyfftw := installed("pyfftw"):
        source, result = (pyfftw.empty_aligned(rows.shape, rows.dtype) for _ in range(2))
        plan = pyfftw.FFTW(source, result, flags=["FFTW_MEASURE"], threads=threads_of(device))
        source[...] = rows
        contenders.append(Contender("FFTW", plan))
    return contenders


def fft_row(name: str, device: str, bits: int, length: int) -> Row | None:
    rows = noise(((1 << bits) // length, 2 * length), 1).view(np.complex64)
    contenders = gpu_transforms(rows) if device == "cuda" else cpu_transforms(device, rows)
    return row_of(name, device, ik.dsp.fft(rows, device="serial"), contenders, TOLERANCE)


def fftn_row(name: str, device: str, shape: tuple[int, ...]) -> Row | None:
    points = noise((*shape[:-1], 2 * shape[-1]), 1).view(np.complex64)
    contenders: list[Contender] = []
    if device == "cuda":
        for library in libraries_on("cuda")[:2]:
            x = library.upload(points)
            if not contenders:
                contenders.append(library.contender("isokern", partial(ik.dsp.fftn, x)))
            contenders.append(
                library.contender(f"cuFFT in {library.name}", partial(library.module.fft.fftn, x))
            )
    else:
        contenders.append(Contender("isokern", partial(ik.dsp.fftn, points, device=device)))
        if scipy_fft := installed("scipy.fft"):
            contenders.append(
                Contender("scipy.fft", partial(scipy_fft.fftn, points, workers=threads_of(device)))
            )
    return row_of(name, device, ik.dsp.fftn(points, device="serial"), contenders, TOLERANCE)


def resampling_row(name: str, device: str) -> Row | None:
    signal = noise((1 << 22,), 1)
    contenders = [Contender("isokern", partial(ik.dsp.resample_poly, signal, 160, 147, device=device))]
    if scipy_signal := installed("scipy.signal"):
        contenders.append(
            Contender("scipy.resample_poly", partial(scipy_signal.resample_poly, signal, 160, 147))
        )
    return row_of(name, device, contenders[0].run(), contenders, TOLERANCE)


def welch_row(name: str, device: str, bits: int) -> Row | None:
    signal = noise((1 << bits,), 1)

    def powers(module: Any, x: Any, **options: Any) -> Any:
        return module.welch(x, nperseg=1024, **options)[1]

    contenders: list[Contender] = []
    if device == "cuda":
        for library in libraries_on("cuda"):
            x = library.upload(signal)
            if not contenders:
                contenders.append(library.contender("isokern", partial(powers, ik.dsp, x)))
            if library.name == "cupy":
                work = partial(powers, installed("cupyx.scipy.signal"), x)
                contenders.append(library.contender("cupy.welch", work))
    else:
        contenders.append(Contender("isokern", partial(powers, ik.dsp, signal, device=device)))
        if scipy_signal := installed("scipy.signal"):
            contenders.append(Contender("scipy.welch", partial(powers, scipy_signal, signal)))
    return row_of(name, device, powers(ik.dsp, signal, device="serial"), contenders, TOLERANCE)


def sosfilt_row(name: str, device: str, shape: tuple[int, ...]) -> Row | None:
    signal, sos = noise(shape, 1), ik.dsp.butter(8, 0.1, output="sos").astype(np.float32)
    library = next((each for each in libraries_on(device, False) if each.name == "cupy"), NUMPY)
    peer = installed("cupyx.scipy.signal" if device == "cuda" else "scipy.signal")
    x = library.upload(signal)
    contenders = [library.contender("isokern", partial(ik.dsp.sosfilt, sos, x, device=device))]
    if peer:
        work = partial(peer.sosfilt, library.upload(sos), x)
        contenders.append(library.contender("cupy.sosfilt" if device == "cuda" else "scipy.sosfilt", work))
    return row_of(name, device, ik.dsp.sosfilt(sos, signal, device="serial"), contenders, TOLERANCE)


def rows(device: str) -> dict[str, Callable[[str], Row | None]]:
    on_gpu = device == "cuda"
    samples, points = (26, 25) if on_gpu else (22, 22)
    convolutions = [(samples, count) for count in (16, 64, 256, 1024, 16384)]
    lengths = [256, 1024, 4096, 1000, 4099, 1 << 20] if on_gpu else [1024, 4096, 65536]
    transforms = [(points, length) for length in lengths]
    if device != "cpu":
        convolutions.append((12, 256))
        transforms.append((10, 1024))
    found: dict[str, Callable[[str], Row | None]] = {}
    for bits, count in convolutions:
        found[f"convolve float32 2^{bits}, {count} taps"] = partial(
            convolution_row, device=device, bits=bits, count=count
        )
    for bits, length in transforms:
        found[f"fft complex64 2^{bits}, rows of {length}"] = partial(
            fft_row, device=device, bits=bits, length=length
        )
    found[f"welch float32 2^{samples}, 1024 a segment"] = partial(welch_row, device=device, bits=samples)
    for title, shape in (("fft2 complex64 4096^2", (4096,) * 2), ("fftn complex64 256^3", (256,) * 3)):
        found[title] = partial(fftn_row, device=device, shape=shape)
    for title, lines in (("2^24", (1 << 24,)), ("256 rows of 65536", (256, 65536))):
        found[f"sosfilt float32 {title}, order 8"] = partial(sosfilt_row, device=device, shape=lines)
    if device == "serial":
        found["resample_poly float32 2^22, 160/147"] = partial(resampling_row, device=device)
    return found
