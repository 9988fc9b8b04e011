"""The log that the benchmarks add to and the report reads: one JSON record a line."""

import json
import platform
import sys
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import isokern as ik

PEERS = [
    "numpy",
    "torch",
    "cupy",
    "jax",
    "scipy",
    "pyfftw",
    "tonic",
    "eventcv",
    "evt3",
    "expelliarmus",
    "faery",
    "evlib",
    "pyvinecopulib",
    "rscopulas",
]

Record = dict[str, Any]


def append(log: Path | None, part: str, record: Mapping[str, object]) -> None:
    """``part`` is fixed, ordinary, cpp, scaling or machine."""
    if log is not None:
        with log.open("a") as lines:
            print(json.dumps({"part": part, **record}), file=lines)


def append_machine(log: Path | None) -> None:
    """Comes after the rows, whose peers are imported by then."""
    cpu, _, *gpus = ik.devices()
    cards = [gpu["model"] for gpu in gpus if not gpu["software"] and not gpu["same_as"]]
    versions = {"isokern": ik.__version__, "Python": platform.python_version()}
    for name in (name for name in PEERS if name in sys.modules):
        versions[name] = getattr(sys.modules[name], "__version__", None) or version(name)
    hardware = [f"{cpu['model']} ({cpu['threads']} threads, {cpu['simd']})", *cards]
    append(log, "machine", {"hardware": hardware, "versions": versions})


def read(log: Path, part: str) -> list[Record]:
    """A row that was timed again counts once, with its last result."""
    records = [record for record in map(json.loads, log.read_text().splitlines()) if record["part"] == part]
    if part == "machine":
        return records
    return list({(record["name"], record.get("device")): record for record in records}.values())
