"""Clusters a million points from a seed, with the same bits on the CPU, CUDA and OpenCL."""

import argparse
import importlib
import importlib.util
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import isokern as ik

DIMENSIONS = 8
CLUSTERS = 16
ROUNDS = 20


@ik.fuse
def drawn_points(count: Any, seed: Any) -> Any:
    """Normal clouds around random places."""
    point, axis = ik.arange(count)[:, None], ik.arange(DIMENSIONS)
    cloud = ik.random.integers_at(seed, point, CLUSTERS)
    place = ik.random.uniform_at(seed + 1, cloud * DIMENSIONS + axis, dtype="float32")
    return 10 * place + ik.random.normal_at(seed + 2, point * DIMENSIONS + axis, dtype="float32")


@ik.fuse
def nearest(points: Any, centres: Any) -> Any:
    def try_centre(k: Any, state: Any) -> Any:
        best, label = state
        centre = [ik.take(centres, k * DIMENSIONS + axis, mode="clip") for axis in range(DIMENSIONS)]
        distance = sum((points[:, axis] - centre[axis]) ** 2 for axis in range(DIMENSIONS))
        return ik.minimum(best, distance), ik.where(distance < best, k, label)

    return ik.fori_loop(np.int32(0), CLUSTERS, try_centre, (np.inf, 0))[1]


@ik.fuse
def moved(centres: Any, sums: Any, counts: Any) -> Any:
    """An empty cluster stays where it is."""
    return ik.where(counts[:, None] > 0, sums / counts[:, None].astype("float32"), centres)


def clustered(points: Any, device: str) -> tuple[Any, Any]:
    centres = ik.take(points, ik.arange(CLUSTERS), axis=0, device=device)
    for _ in range(ROUNDS):
        labels = nearest(points, centres, device=device)
        sums = ik.scatter_add(labels, points, CLUSTERS, device=device)
        centres = moved(centres, sums, ik.scatter_add(labels, 1, CLUSTERS, device=device), device=device)
    return np.asarray(centres), labels


def clustered_by_torch(torch: Any, points: Any) -> Any:
    centres = points[:CLUSTERS]
    for _ in range(ROUNDS):
        labels = torch.addmm(centres.square().sum(1), points, centres.T, alpha=-2).argmin(1)
        sums = torch.zeros_like(centres).index_add_(0, labels, points)
        counts = torch.bincount(labels, minlength=CLUSTERS)[:, None]
        centres = torch.where(counts > 0, sums / counts, centres)
    return centres.cpu().numpy()


def timed(work: Callable[[], Any]) -> tuple[list[Any], float]:
    """The results of two runs, and the milliseconds of the second."""
    first = work()
    started = time.perf_counter()
    return [first, work()], (time.perf_counter() - started) * 1e3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=10**6)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    torch = importlib.import_module("torch") if importlib.util.find_spec("torch") else None

    for device in filter(ik.is_available, ["serial", "cpu", "opencl", "cuda"]):
        points = drawn_points(options.points, options.seed, device=device)
        ((centres, labels), _), ours = timed(partial(clustered, points, device))
        line = f"{device:7} centres {ik.digest(centres)} labels {ik.digest(labels)} {ours:8.1f} ms"
        if torch and (device == "cpu" or (device == "cuda" and torch.cuda.is_available())):
            runs, theirs = timed(partial(clustered_by_torch, torch, torch.from_dlpack(points)))
            line += f"; PyTorch {theirs:.1f} ms, centres {ik.digest(runs[0])} and then {ik.digest(runs[1])}"
        print(line)


if __name__ == "__main__":
    main()
