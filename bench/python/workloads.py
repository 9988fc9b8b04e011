"""One piece of work for each kind of kernel, at any size, for the page on scaling."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

import isokern as ik
from copula_rows import mixed_vine

TAPS = np.random.default_rng(2).random(1024, np.float32)
VINE = mixed_vine(10)


@dataclass
class Workload:
    name: str
    #: Elements, events or rows: too many for a cache.
    size: int
    make: Callable[[int], Any]
    run: Callable[..., Any]
    run_on_ranks: Callable[..., Any] | None = None


def singles(size: int) -> Any:
    return np.random.default_rng(1).random(size, np.float32)


def doubles(*shape: int) -> Any:
    return np.random.default_rng(1).random(shape)


def events(size: int) -> ik.events.Events:
    x, y, p = (np.random.default_rng(end).integers(end, size=size, dtype=np.uint16) for end in (640, 480, 2))
    return ik.events.Events(np.arange(size) * 30_000 // size, x, y, p, 640, 480)


def convolution(taps: int) -> Workload:
    return Workload(
        f"convolve float32, {taps} taps",
        1 << 25,
        singles,
        lambda x, **on: ik.dsp.convolve(x, TAPS[:taps], **on),
        lambda x, comm, **on: ik.mpi.convolve(x, TAPS[:taps], comm, **on),
    )


WORKLOADS = [
    Workload("scan float32", 1 << 25, singles, ik.scan, ik.mpi.scan),
    Workload("sum float32", 1 << 26, singles, ik.sum, ik.mpi.sum),
    Workload(
        "sum exact float64",
        1 << 25,
        doubles,
        lambda x, **on: ik.sum(x, exact=True, **on),
        lambda x, comm, **on: ik.mpi.sum(x, comm, exact=True, **on),
    ),
    Workload(
        "voxel 640x480x5",
        1 << 23,
        events,
        lambda x, **on: ik.events.voxel_grid(x, 5, **on),
        lambda x, comm, **on: ik.mpi.accumulate(ik.events.voxel_grid, x, comm, bins=5, **on),
    ),
    convolution(16),
    convolution(1024),
    Workload("fft float32, rows of 1024", 1 << 24, lambda n: singles(n).reshape(-1, 1024), ik.dsp.rfft),
    Workload(
        "gaussian pair float64", 1 << 22, doubles, lambda u, **on: ik.copula.gaussian_pair(u, u, 0.7, **on)
    ),
    Workload(
        "vine log-likelihood, 10 variables",
        1 << 17,
        lambda n: doubles(n, 10),
        VINE.log_likelihood,
        lambda u, comm, **on: ik.mpi.log_likelihood(VINE, u, comm, **on),
    ),
    Workload(
        "vine sample, 10 variables",
        1 << 16,
        lambda n: np.empty((n, 10)),
        lambda table, device, out=None: VINE.sample(table.shape[0], device=device, out=table),
        lambda out, comm, **on: ik.mpi.sample(VINE, len(out), comm, out=out, **on),
    ),
]
