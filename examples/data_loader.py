"""Feeds voxel grids to PyTorch from several workers. Usage: data_loader.py [RECORDING ...]

The workers read a stretch of a file each. The main process renders a whole batch in one call, on the GPU if
there is one: events are far smaller than grids, and a forked worker cannot use CUDA.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from torch.utils.data import DataLoader

import isokern as ik

SPAN_US = 20_000
BINS = 5


class Clips:
    """Each sample is SPAN_US of a recording, and that range is the time axis of its grid."""

    def __init__(self, paths: list[Path]) -> None:
        self.clips: list[tuple[Path, int]] = []
        self.sensor = 1, 1
        for path in paths:
            edges = []
            for chunk in ik.events.iter_chunks(path):
                edges += [chunk.t.min(), chunk.t.max()]
                self.sensor = max(self.sensor[0], chunk.width), max(self.sensor[1], chunk.height)
            self.clips += [(path, start) for start in range(min(edges), max(edges) + 1, SPAN_US)]

    def __len__(self) -> int:
        return len(self.clips)

    def __getitem__(self, index: int) -> ik.events.Events:
        path, start = self.clips[index]
        return ik.events.read(path, sensor=self.sensor, t_start=start, t_end=start + SPAN_US)


def film_stripes(path: Path) -> Path:
    frames = 0.5 + 0.4 * np.sin(
        np.arange(128) / 9 + np.arange(40)[:, None, None] / 3 + np.arange(96)[:, None] / 20
    )
    ik.events.write(path, ik.events.simulate(frames, np.arange(40) * 10_000))
    return path


def train_on(paths: list[Path]) -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    clips = Clips(paths)
    width, height = clips.sensor
    network = torch.nn.Conv2d(BINS, 8, 3).to(device)
    for samples in DataLoader(clips, batch_size=8, num_workers=2, collate_fn=list):
        grids = torch.empty(len(samples), BINS, height, width, device=device)
        ik.events.voxel_grid(samples, BINS, device=device, out=grids)
        network(grids).square().mean().backward()
        print(f"{tuple(grids.shape)} on {grids.device}: {ik.digest(grids)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        train_on([Path(name) for name in sys.argv[1:]] or [film_stripes(Path(folder) / "stripes.h5")])
