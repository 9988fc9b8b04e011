"""Voxel grids and time surfaces."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import isokern as ik
from libraries import libraries_on
from measure import Contender, Row, installed

BINS = 5
TOLERANCE = 1e-4


def tonic_records(events: ik.events.Events) -> Any:
    fields = [("x", "i2"), ("y", "i2"), ("t", "i8"), ("p", "i1")]
    return np.asarray(np.rec.fromarrays([events.x, events.y, events.t, events.p], dtype=fields))


def eventcv_stream(eventcv: Any, events: ik.events.Events) -> Any:
    table = np.stack([events.x, events.y, events.t, events.p], axis=1)
    return eventcv.from_numpy(table, time_unit="us", sensor_size=(events.width, events.height))


def host_row(name: str, device: str, events: ik.events.Events, peer: Contender, **options: Any) -> Row:
    ours = partial(ik.events.voxel_grid, events, BINS, **options)
    return Row(
        name,
        device,
        ours(device="serial"),
        Contender("isokern", partial(ours, device=device)),
        [peer],
        TOLERANCE,
    )


def tonic_row(name: str, device: str, recording: Path) -> Row | None:
    if not (functional := installed("tonic.functional")):
        return None
    events = ik.events.read(recording)
    work = partial(
        functional.to_voxel_grid_numpy, tonic_records(events), (events.width, events.height, 2), BINS
    )
    return host_row(name, device, events, Contender("tonic", work), convention="tonic")


def eventcv_row(name: str, device: str, recording: Path) -> Row | None:
    if not (eventcv := installed("eventcv")):
        return None
    events = ik.events.read(recording)
    window_us = int(np.ptp(events.t)) + 1
    stream = eventcv_stream(eventcv, events)
    peer = Contender(
        "eventcv",
        partial(stream.voxel, bins=BINS, window_us=window_us, device="cpu"),
        lambda frame: frame.numpy(),
    )
    return host_row(name, device, events, peer, window_us=window_us)


def surface_row(name: str, device: str, recording: Path) -> Row | None:
    events = ik.events.read(recording)
    tau_us = 30_000
    peers = []
    if functional := installed("tonic.functional"):
        # One slice, which ends a microsecond after the newest event. Its OFF channel comes first.
        size, span_us = (events.width, events.height, 2), int(np.ptp(events.t)) + 1
        work = partial(
            functional.to_timesurface_numpy,
            tonic_records(events),
            size,
            span_us,
            tau_us,
            include_incomplete=True,
        )
        peers.append(Contender("tonic", work, lambda surfaces: surfaces[0, ::-1]))
    if eventcv := installed("eventcv"):
        work = partial(eventcv_stream(eventcv, events).tsurf, tau_us=tau_us, device="cpu")
        peers.append(Contender("eventcv", work, lambda frame: frame.numpy()))
    ours = Contender("isokern", partial(ik.events.time_surface, events, tau_us, device=device))
    return Row(name, device, ours.run(), ours, peers, TOLERANCE) if peers else None


def torch_row(name: str) -> Row | None:
    library = next((library for library in libraries_on("cuda") if library.name == "torch"), None)
    if library is None:
        return None
    torch = library.module
    count, width, height = 1 << 26, 640, 480
    rng = np.random.default_rng(1)
    host = ik.events.Events(
        np.arange(count) * 30_000 // count,
        rng.integers(0, width, count, np.uint16),
        rng.integers(0, height, count, np.uint16),
        rng.integers(0, 2, count, np.uint8),
        width,
        height,
    )
    t, x, y, p = (library.upload(column) for column in (host.t, host.x, host.y, host.p))
    events = ik.events.Events(t, x, y, p, width, height)

    def index_add(deterministic: bool) -> Any:
        position = (t - t[0]).float() * ((BINS - 1) / (t[-1] - t[0]))
        earlier = position.int().clamp_(max=BINS - 2)
        sign = 2 * p.float() - 1
        later_share = (position - earlier) * sign
        cell = (earlier * height + y.view(torch.int16)) * width + x.view(torch.int16)
        grid = torch.zeros(BINS * height * width, device="cuda")
        torch.use_deterministic_algorithms(deterministic)
        grid.index_add_(0, cell, sign - later_share).index_add_(0, cell + height * width, later_share)
        torch.use_deterministic_algorithms(False)
        return grid

    return Row(
        name,
        "cuda",
        ik.events.voxel_grid(host, BINS, convention="e2vid", device="cpu"),
        library.contender("isokern", partial(ik.events.voxel_grid, events, BINS, convention="e2vid")),
        [
            library.contender("torch index_add_", partial(index_add, False)),
            library.contender("torch index_add_, deterministic", partial(index_add, True)),
        ],
        TOLERANCE,
    )


def rows(device: str, recording: Path) -> dict[str, Callable[[str], Row | None]]:
    if device == "cuda":
        return {"voxel 640x480x5 2^26": torch_row}
    # Both peers use one thread.
    if device != "serial" or not recording.exists():
        return {}
    return {
        f"voxel {recording.name}, tonic's convention": partial(tonic_row, device=device, recording=recording),
        f"voxel {recording.name}, eventcv's convention": partial(
            eventcv_row, device=device, recording=recording
        ),
        f"time surface {recording.name}": partial(surface_row, device=device, recording=recording),
    }
