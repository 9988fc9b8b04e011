"""A batch of real windows on its way to a network: denoised, augmented and rendered."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import isokern as ik
from event_rows import BINS, TOLERANCE
from measure import Contender, Row, installed

WINDOWS = 16
SPAN_US = 10_000
FILTER_US = 2_000
BOX = 512, 384


def starts_in(events: ik.events.Events) -> list[int]:
    starts = np.random.default_rng(1).integers(events.t[0], events.t[-1] - SPAN_US, WINDOWS)
    return [int(start) for start in starts]


def pipeline(events: ik.events.Events, starts: list[int], device: str) -> Any:
    batch = ik.events.denoise(events.windows(SPAN_US, starts_us=starts), FILTER_US, device=device)
    batch = ik.events.flip(batch, where=np.arange(WINDOWS) % 2, device=device)
    batch = ik.events.crop(
        batch, (events.width - BOX[0]) // 2, (events.height - BOX[1]) // 2, *BOX, device=device
    )
    grids = ik.events.voxel_grid(batch, BINS, convention="tonic", device=device)
    ik.fence(device)
    return grids


def tonic_contender(events: ik.events.Events, starts: list[int]) -> Contender | None:
    if not (transforms := installed("tonic.transforms")):
        return None
    records = events.to_array().astype([("x", "i2"), ("y", "i2"), ("t", "i8"), ("p", "i1")])
    size = events.width, events.height, 2
    chains = [
        transforms.Compose(
            [
                transforms.Denoise(FILTER_US),
                transforms.RandomFlipLR(size, p=share),
                transforms.CenterCrop(size, BOX),
                transforms.ToVoxelGrid((*BOX, 2), BINS),
            ]
        )
        for share in (0, 1)
    ]

    def work() -> Any:
        rows = np.searchsorted(events.t, np.add.outer(starts, [0, SPAN_US]))
        return [chains[k % 2](records[begin:end]) for k, (begin, end) in enumerate(rows)]

    return Contender("tonic (1 thread)", work)


def pipeline_row(name: str, device: str, recording: Path) -> Row:
    events = ik.events.read(recording)
    starts = starts_in(events)
    work = partial(pipeline, events.to(device), starts, device)
    ours = Contender("isokern", work, lambda grids: np.asarray(ik.to_device(grids, "cpu")))
    peer = tonic_contender(events, starts) if device != "cuda" else None
    expected = pipeline(events, starts, "serial")
    return Row(name, device, expected, ours, [peer] if peer else [], TOLERANCE, runs_compared=1)


def rows(device: str, recording: Path) -> dict[str, Callable[[str], Row | None]]:
    name = f"denoise, flip, crop and voxel {recording.name}, {WINDOWS} windows of {SPAN_US // 1000} ms"
    return {name: partial(pipeline_row, device=device, recording=recording)} if recording.exists() else {}
