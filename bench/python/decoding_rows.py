"""Reading RAW recordings, each library on one call. The x column is compared."""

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


def rows(device: str, folder: Path) -> dict[str, Callable[[str], Row | None]]:
    return {
        f"decode {encoding.upper()} {file}": partial(decoding_row, recording=folder / file, encoding=encoding)
        for encoding, file in [("evt2", "sparklers.raw"), ("evt3", "driving_head.raw")]
        if device == "serial" and (folder / file).exists()
    }
