"""Draws random windows from a long recording, and denoises, augments and renders them for PyTorch.

The workers read a window each. The main process filters and renders a batch at once, on the GPU if there
is one: events are far smaller than grids, and a forked worker cannot use CUDA. Every device and every number
of workers gives the same digest. Without a recording, the example makes one of 1 GiB.
"""

import argparse
import hashlib
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader

import isokern as ik

SPAN_US = 50_000
BATCH = 16
BINS = 5


class RandomWindows:
    """A sample depends on its number alone, so it does not matter which worker reads it."""

    def __init__(self, path: Path, count: int) -> None:
        self.recording = ik.events.open(path)
        first, last = self.recording.t_first or 0, self.recording.t_last or 0
        self.starts = ik.random.integers(count, first, max(last - SPAN_US, first) + 1, seed=1)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, index: int) -> ik.events.Events:
        return self.recording.between(self.starts[index], self.starts[index] + SPAN_US)


def grids_of(samples: list[ik.events.Events], step: int, device: str) -> torch.Tensor:
    sensor = samples[0].width, samples[0].height
    width, height = (side - side // 5 for side in sensor)
    lefts, tops, flips = (
        ik.random.integers(len(samples), 0, end, seed=seed, start=step * BATCH)
        for seed, end in enumerate([sensor[0] - width + 1, sensor[1] - height + 1, 2], start=2)
    )
    batch = ik.events.denoise([sample.to(device) for sample in samples], 2_000)
    batch = ik.events.crop(ik.events.flip(batch, "x", where=flips), lefts, tops, width, height)
    batch = ik.events.drop(ik.events.jitter(batch, pixels=0.5, seed=step), 0.1, seed=step)
    grids = torch.empty(len(samples), BINS, height, width, dtype=torch.float16, device=device)
    ik.events.voxel_grid(batch, BINS, dtype="float16", out=grids)
    return grids


def epoch(windows: RandomWindows, workers: int, device: str) -> Iterator[torch.Tensor]:
    loader: Any = DataLoader(windows, batch_size=BATCH, num_workers=workers, collate_fn=list)
    for step, samples in enumerate(loader):
        yield grids_of(samples, step, device)


def sweeping_bar(path: Path, megabytes: int) -> Path:
    """A bar that sweeps over a noisy sensor, at two events a microsecond. An event takes about 5 bytes."""
    count = (megabytes << 20) // 5
    t = np.arange(count) // 2
    x, y, p, noise = (
        ik.random.integers(count, 0, end, seed=seed, dtype="uint16")
        for seed, end in enumerate([640, 480, 2, 5])
    )
    on_bar = ((t >> 9) % 632).astype(np.uint16) + x % 8
    ik.events.write(path, ik.events.Events(t, np.where(noise == 0, x, on_bar), y, p, 640, 480))
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", nargs="?", type=Path)
    parser.add_argument("--megabytes", type=int, default=1024, help="the size of the recording that it makes")
    parser.add_argument("--batches", type=int, default=20)
    parser.add_argument("--workers", type=int, nargs="+", default=[0, 2])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = arguments.recording or sweeping_bar(Path(folder, "bar.raw"), arguments.megabytes)
        windows = RandomWindows(path, arguments.batches * BATCH)
        print(f"{len(windows.recording)} events in {path.stat().st_size / 2**30:.2f} GiB")
        for device in ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]:
            for workers in arguments.workers:
                start = time.perf_counter()
                digests = "".join(ik.digest(grids) for grids in epoch(windows, workers, device))
                rate = len(windows) / (time.perf_counter() - start)
                digest = hashlib.sha256(digests.encode()).hexdigest()[:16]
                print(f"{device}, {workers} workers: {rate:.0f} windows a second, digest {digest}")


if __name__ == "__main__":
    main()
