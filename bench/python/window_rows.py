"""Batches of windows from a real recording, as training uses them."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import isokern as ik
from event_rows import BINS, TOLERANCE, tonic_records
from libraries import libraries_on
from measure import Contender, Row, installed

WINDOWS = 64


def looped(recording: Path, span_us: int) -> ik.events.Events:
    """The recording over and over, for as long as the windows last."""
    once = ik.events.read(recording)
    period = int(np.ptp(once.t)) + 1
    repeats = -(-WINDOWS * span_us // period)
    times = (once.t + period * np.arange(repeats)[:, None]).ravel()
    x, y, p = (np.tile(column, repeats) for column in (once.x, once.y, once.p))
    return ik.events.Events(times, x, y, p, once.width, once.height).windows(WINDOWS * span_us)[0]


def grids(events: ik.events.Events, span_us: int, **options: Any) -> Any:
    return ik.events.voxel_grid(events.windows(span_us), BINS, **options)


def host_row(name: str, device: str, recording: Path, span_us: int) -> Row | None:
    if not (functional := installed("tonic.functional")):
        return None
    events = looped(recording, span_us)
    records = tonic_records(events)

    def tonic_loop() -> Any:
        edges = np.searchsorted(events.t, events.t[0] + span_us * np.arange(1, WINDOWS))
        return [
            functional.to_voxel_grid_numpy(part, (events.width, events.height, 2), BINS)
            for part in np.split(records, edges)
        ]

    ours = partial(grids, events, span_us, convention="tonic")
    peer = Contender("tonic (1 thread)", tonic_loop)
    return Row(
        name,
        device,
        ours(device="serial"),
        Contender("isokern", partial(ours, device=device)),
        [peer],
        TOLERANCE,
        runs_compared=2,
    )


def torch_row(name: str, recording: Path, span_us: int) -> Row | None:
    library = next((library for library in libraries_on("cuda") if library.name == "torch"), None)
    if library is None:
        return None
    torch = library.module
    host = looped(recording, span_us)
    t, x, y, p = (library.upload(column) for column in (host.t, host.x, host.y, host.p))
    events = ik.events.Events(t, x, y, p, host.width, host.height)
    pixels = host.width * host.height

    def index_add() -> Any:
        edges = torch.searchsorted(t, t[0] + span_us * torch.arange(WINDOWS + 1, device="cuda"))
        oldest = t[edges[:-1]]
        scale = (BINS - 1) / (t[edges[1:] - 1] - oldest)
        window = (t - t[0]) // span_us
        position = (t - oldest[window]).float() * scale[window]
        earlier = position.int().clamp_(max=BINS - 2)
        sign = 2 * p.float() - 1
        later_share = (position - earlier) * sign
        cell = ((window.int() * BINS + earlier) * host.height + y.view(torch.int16)) * host.width + x.view(
            torch.int16
        )
        batch = torch.zeros(WINDOWS * BINS * pixels, device="cuda")
        return batch.index_add_(0, cell, sign - later_share).index_add_(0, cell + pixels, later_share)

    ours = library.contender("isokern", partial(grids, events, span_us, convention="e2vid"))
    expected = grids(host, span_us, convention="e2vid", device="cpu")
    return Row(
        name,
        "cuda",
        expected,
        ours,
        [library.contender("torch index_add_", index_add)],
        TOLERANCE,
        runs_compared=5,
    )


def rows(device: str, recording: Path) -> dict[str, Callable[[str], Row | None]]:
    row = torch_row if device == "cuda" else partial(host_row, device=device)
    return {
        f"voxel {recording.name}, {WINDOWS} windows of {span_ms} ms": partial(
            row, recording=recording, span_us=1000 * span_ms
        )
        for span_ms in (10, 50)
        if recording.exists()
    }
