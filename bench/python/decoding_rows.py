"""Reading RAW recordings, each library on one call, and windows of a long one. The x column is compared."""

import itertools
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import isokern as ik
from measure import Contender, Row, installed


def peers_for(recording: Path, encoding: str) -> list[Contender]:
    name = str(recording)
    peers = []
    if encoding == "evt3" and (evt3 := installed("evt3")):
        peers.append(Contender("evt3", partial(evt3.decode_file, name), lambda events: np.asarray(events.x)))
    if expelliarmus := installed("expelliarmus"):
        read = partial(expelliarmus.Wizard(encoding).read, name)
        peers.append(Contender("expelliarmus", read, lambda events: events["x"].astype(np.uint16)))
    if faery := installed("faery"):
        peers.append(
            Contender(
                "faery",
                lambda: list(faery.events_stream_from_file(name)),
                lambda packets: np.concatenate(packets)["x"].copy(),
            )
        )
    if evlib := installed("evlib"):
        peers.append(
            Contender(
                "evlib",
                lambda: evlib.load_events(name, sort=False).collect(),
                lambda frame: frame["x"].to_numpy().astype(np.uint16),
            )
        )
    return peers


def decoding_row(name: str, recording: Path, encoding: str) -> Row | None:
    ours = Contender("isokern", partial(ik.events.read, recording), lambda events: events.x)
    peers = peers_for(recording, encoding)
    return Row(name, "serial", ours.to_numpy(ours.run()), ours, peers) if peers else None


def window_row(name: str, recording: Path) -> Row:
    """The recording is repeated to fill 1 GiB. A timed call takes the next of many random windows."""
    span_us = 50_000
    part = ik.events.read(recording)
    period = int(np.ptp(part.t)) + 1
    folder = tempfile.TemporaryDirectory()
    path = Path(folder.name, "long.raw")
    ik.events.write(path, part)
    copies = range(-(-(1 << 30) // path.stat().st_size))
    ik.events.write(path, (part.replace(t=part.t + copy * period) for copy in copies))
    opened = ik.events.open(path)
    # Each is at the same place in another copy, so all have one result.
    first = int(part.t.min()) + period // 4
    starts = itertools.cycle(first + period * np.random.default_rng(1).permutation(len(copies)))

    def read_window() -> ik.events.Events:
        start = next(starts)
        return opened.between(start, start + span_us)

    def read_through() -> ik.events.Events:
        start = next(starts)
        chunks = ik.events.iter_chunks(Path(folder.name, path.name))
        return ik.events.concatenate(
            chunk[(chunk.t >= start) & (chunk.t < start + span_us)]
            for chunk in chunks
            if chunk.t[0] < start + span_us and chunk.t[-1] >= start
        )

    alone = Path(folder.name, "window.raw")
    ik.events.write(alone, read_window())
    ours = Contender("isokern", read_window, lambda events: events.x)
    peers = [
        Contender("reading the file through", read_through, ours.to_numpy),
        Contender("a file of that window alone", partial(ik.events.read, alone), ours.to_numpy),
    ]
    return Row(name, "serial", read_window().x, ours, peers, runs_compared=1)


def rows(device: str, folder: Path) -> dict[str, Callable[[str], Row | None]]:
    windows: dict[str, Callable[[str], Row | None]] = {}
    if device == "serial" and (recording := folder / "sparklers.raw").exists():
        windows["decode a random 50 ms of 1 GiB of EVT3"] = partial(window_row, recording=recording)
    return windows | {
        f"decode {encoding.upper()} {file}": partial(decoding_row, recording=folder / file, encoding=encoding)
        for encoding, file in [("evt2", "sparklers.raw"), ("evt3", "driving_head.raw")]
        if device == "serial" and (folder / file).exists()
    }
