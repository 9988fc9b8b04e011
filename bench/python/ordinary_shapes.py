"""Draws the kinds of call that users make. A seed gives the same cases on every device."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

import isokern as ik
from measure import installed

BINS = 5
# Direct methods take seconds beyond this.
MOST_DIRECT_TAPS = 256

Work = Callable[..., Any]


@dataclass
class Case:
    name: str
    #: Makes the arguments, from a function that puts a NumPy array into a library.
    arguments: Callable[[Work], list[Any]]
    #: Takes the arguments and `device`.
    ours: Work
    #: For each library that has the operation, its ways to do it.
    peers: dict[str, list[Work]] = field(default_factory=dict)


def peer(module: str, function: str, **options: Any) -> Work:
    """The module is imported only if its library takes part."""
    find = cache(lambda: getattr(installed(module), function))
    return lambda *arrays: find()(*arrays, **options)


@cache
def noise_pool(dtype: str) -> Any:
    return np.random.default_rng(1).standard_normal(9_999_991, np.dtype(dtype))


def noise(shape: list[int], dtype: str) -> Any:
    """A pool of a prime length is repeated, since drawing 10^8 numbers takes longer than timing them."""
    part = np.finfo(np.dtype(dtype)).dtype
    count = math.prod(shape) * np.dtype(dtype).itemsize // part.itemsize
    pool = noise_pool(part.name)
    return np.resize(pool[:count], count).view(dtype).reshape(shape)


class Draw:
    def __init__(self, seed: int, most_elements: int) -> None:
        self._random = np.random.default_rng(seed)
        self._most = most_elements

    def between(self, least: float, most: float) -> int:
        """Uniform in the logarithm."""
        return round(math.exp(self._random.uniform(math.log(least), math.log(most))))

    def pick(self, *choices: Any) -> Any:
        return choices[self._random.integers(len(choices))]

    def size(self, most: float = math.inf) -> int:
        return self.between(1000, min(most, self._most))

    def extents(self, size: int, rank: int) -> list[int]:
        return [max(round(size**share), 2) for share in self._random.dirichlet([1] * rank)]

    def table(self) -> tuple[str, int, Callable[[Work], list[Any]]]:
        """The name, rank and maker of an array; every third with several axes is a transposed view."""
        rank, dtype = self.pick(1, 2, 2, 2, 3, 4), self.pick("float32", "float32", "float64")
        shape = self.extents(self.size(), rank)
        turned = rank > 1 and self.pick(True, False, False)
        name = f"{dtype} {'x'.join(map(str, shape))}{' transposed' * turned}"

        def arguments(upload: Work) -> list[Any]:
            if turned:
                return [upload(noise([shape[-1], *shape[1:-1], shape[0]], dtype)).swapaxes(0, -1)]
            return [upload(noise(shape, dtype))]

        return name, rank, arguments

    def scan(self) -> Case:
        name, rank, arguments = self.table()
        axis = self.pick(*range(rank))
        peers = {library: [peer(library, "cumsum", axis=axis)] for library in ("numpy", "cupy", "torch")}
        return Case(f"scan {name}, axis {axis}", arguments, partial(ik.scan, axis=axis), peers)

    def reduction(self) -> Case:
        name, rank, arguments = self.table()
        op = self.pick("sum", "sum", "sum", "max", "min", "argmax")
        pairs = [(0, rank - 1)] * (rank > 2 and op != "argmax")
        axis = self.pick(None, *range(rank), *pairs)
        along = {} if axis is None else {"axis": axis}
        theirs = {"max": "amax", "min": "amin"}.get(op, op)
        peers = {library: [peer(library, theirs, **along)] for library in ("numpy", "cupy", "torch")}
        return Case(f"{op} {name}, axis {axis}", arguments, partial(getattr(ik, op), **along), peers)

    def transform_length(self, most: int) -> int:
        wanted = self.between(16, min(most, 1 << 24))
        kind = self.pick("power", "power", "smooth", "smooth", "prime")
        if kind == "power":
            return 1 << round(math.log2(wanted))
        if kind == "prime":
            return next(
                n for n in range(wanted, 2 * wanted) if all(n % k for k in range(2, math.isqrt(n) + 1))
            )
        length = 1
        while length < wanted / 2:
            length *= self.pick(2, 2, 3, 5, 7)
        return length

    def transform(self) -> Case:
        function = self.pick("fft", "fft", "ifft", "rfft", "rfft", "irfft", "stft")
        if function == "stft":
            return self.short_time_transform()
        size, wide = self.size(3e7), self.pick(False, False, True)
        length = self.transform_length(size)
        dtype = (("complex64", "complex128"), ("float32", "float64"))[function == "rfft"][wide]
        shape = [max(size // length, 1), length // 2 + 1 if function == "irfft" else length]
        axis = self.pick(1, 1, 1, 0)
        shape = shape if axis == 1 else shape[::-1]

        def arguments(upload: Work) -> list[Any]:
            values = noise(shape, dtype)
            if function == "irfft":
                # cuFFT expects the bins of 0 and of half the rate to be real.
                values.swapaxes(axis, 0)[[0, -1]] = 0
            return [upload(values)]

        return Case(
            f"{function} {dtype} {shape[0]}x{shape[1]}, {length} along axis {axis}",
            arguments,
            partial(getattr(ik.dsp, function), n=length, axis=axis),
            {
                "numpy": [peer("scipy.fft", function, n=length, axis=axis, workers=ik.threads())],
                "cupy": [peer("cupy.fft", function, n=length, axis=axis)],
                "torch": [peer("torch.fft", function, n=length, dim=axis)],
            },
        )

    def short_time_transform(self) -> Case:
        segment, clips = self.pick(256, 400, 512, 1024, 2048), self.pick(1, 1, 4, 32)
        hop = segment // self.pick(2, 4)
        samples = max(self.size(1e7) // clips // hop, 8) * hop
        options = {"nperseg": segment, "noverlap": segment - hop, "axis": -1}
        hann = ik.dsp.get_window("hann", segment).astype(np.float32)
        in_torch = peer("torch", "stft", pad_mode="constant", return_complex=True)
        return Case(
            f"stft float32 {clips}x{samples}, segments of {segment} every {hop}",
            lambda upload: [upload(noise([clips, samples], "float32")), upload(hann / hann.sum())],
            lambda x, _, device: ik.dsp.stft(x, device=device, **options)[2],
            {
                "numpy": [lambda x, _: installed("scipy.signal").stft(x, **options)[2]],
                "torch": [lambda x, window: in_torch(x, segment, hop, segment, window)],
            },
        )

    def filtering(self) -> Case:
        dtype, rows = self.pick("float32", "float32", "float64"), self.pick(1, 1, 2, 16, 256)
        samples = max(self.size(3e7) // rows, 256)
        signal_modules = {"numpy": "scipy.signal", "cupy": "cupyx.scipy.signal"}
        if self.pick(True, False, False, False):
            ratio = dict(zip(("up", "down"), self.pick((1, 2), (1, 3), (3, 2), (160, 147)), strict=True))
            return Case(
                f"resample_poly {dtype} {rows}x{samples}, {ratio['up']}/{ratio['down']}",
                lambda upload: [upload(noise([rows, samples], dtype))],
                partial(ik.dsp.resample_poly, axis=1, **ratio),
                {
                    name: [peer(module, "resample_poly", axis=1, **ratio)]
                    for name, module in signal_modules.items()
                },
            )
        taps = self.between(3, min(samples, 20_000))
        peers = {
            name: [peer(module, method, axes=1) for method in ("oaconvolve", "fftconvolve")]
            for name, module in signal_modules.items()
        }
        if taps <= MOST_DIRECT_TAPS:
            conv1d = peer("torch.nn.functional", "conv1d", padding=taps - 1)
            peers["torch"] = [lambda x, h: conv1d(x[:, None], h.flip(1)[None])]
            peers["numpy"] += [lambda x, h: np.convolve(x[0], h[0])] * (rows == 1)
        return Case(
            f"convolve {dtype} {rows}x{samples}, {taps} taps",
            lambda upload: [upload(noise([rows, samples], dtype)), upload(noise([1, taps], dtype))],
            partial(ik.dsp.convolve, axis=1),
            peers,
        )

    def voxel_grid(self, folder: Path) -> Case:
        path = folder / self.pick("sparklers.raw", "driving_head.raw")
        count, start = self.between(1e3, min(1e6, self._most)), self._random.uniform()

        def arguments(upload: Work) -> list[Any]:
            once = ik.events.read(path)
            # A window may be longer than the recording, which then repeats.
            turn, row = np.divmod(int(start * len(once)) + np.arange(count), len(once))
            t, x, y, p = once.t[row] + turn * (np.ptp(once.t) + 1), once.x[row], once.y[row], once.p[row]
            events = ik.events.Events(upload(t), upload(x), upload(y), upload(p), once.width, once.height)
            return [events, *map(upload, (t, x.astype(np.int32), y.astype(np.int32), p))]

        return Case(
            f"voxel grid of {count} events of {path.name}",
            arguments,
            lambda events, *_, device: ik.events.voxel_grid(events, BINS, device=device),
            {"numpy": [numpy_voxel_grid], "torch": [torch_voxel_grid]},
        )

    def small_call(self) -> Case:
        count = self.between(4, 256)
        ours, module, theirs, options = self.pick(
            (ik.scan, "torch", "cumsum", {"dim": 0}),
            (ik.sum, "torch", "sum", {}),
            (ik.argmax, "torch", "argmax", {}),
            (ik.dsp.rfft, "torch.fft", "rfft", {}),
        )
        count = ik.dsp.next_fast_len(count)
        return Case(
            f"{ours.__name__} of a tensor of {count}",
            lambda upload: [upload(noise([count], "float32"))],
            ours,
            {"torch": [peer(module, theirs, **options)]},
        )


def numpy_voxel_grid(sensor: Any, t: Any, x: Any, y: Any, p: Any) -> Any:
    pixels = sensor.width * sensor.height
    position = (t - t[0]) * ((BINS - 1) / max(t[-1] - t[0], 1))
    earlier = np.minimum(position.astype(np.int32), BINS - 2)
    sign = 2 * p - 1
    later_share = ((position - earlier) * sign).astype(np.float32)
    cell = (earlier * sensor.height + y) * sensor.width + x
    grid = np.zeros(BINS * pixels, np.float32)
    np.add.at(grid, cell, sign - later_share)
    np.add.at(grid, cell + pixels, later_share)
    return grid


def torch_voxel_grid(sensor: Any, t: Any, x: Any, y: Any, p: Any) -> Any:
    pixels = sensor.width * sensor.height
    position = (t - t[0]).float() * ((BINS - 1) / (t[-1] - t[0]).clamp(min=1))
    earlier = position.int().clamp_(max=BINS - 2)
    sign = 2 * p.float() - 1
    later_share = (position - earlier) * sign
    cell = (earlier * sensor.height + y) * sensor.width + x
    grid = sign.new_zeros(BINS * pixels)
    return grid.index_add_(0, cell, sign - later_share).index_add_(0, cell + pixels, later_share)


def families(seed: int, rows: int, most_elements: int, recordings: Path) -> Iterator[tuple[str, list[Case]]]:
    kinds: dict[str, Callable[[Draw], Case]] = {
        "scans": Draw.scan,
        "sums and extremes": Draw.reduction,
        "FFT and STFT": Draw.transform,
        "filters and resampling": Draw.filtering,
        "voxel grids of real windows": partial(Draw.voxel_grid, folder=recordings),
        "small calls": Draw.small_call,
    }
    for index, (family, next_case) in enumerate(kinds.items()):
        draw = Draw(seed * len(kinds) + index, most_elements)
        yield family, [next_case(draw) for _ in range(rows)]
