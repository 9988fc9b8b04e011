"""Checks and times one row: isokern and its peers on the same input."""

import importlib
import os
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

import isokern as ik

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / os.environ.get("ISOKERN_TEST_DATA", "../shared")

TURNS = 3
SECONDS_PER_TURN = 0.05
#: A peer that takes this long, and twice as long as another peer, has lost after one turn.
SLOW_SECONDS = 0.05
#: A turn's first call can take this long just because the library's threads must wake.
WAKING_SECONDS = 0.1
#: A peer that takes this long is not timed again.
LONGEST_SECONDS = 10


class PeerResult(TypedDict):
    name: str
    ms: float
    ratio: float
    distinct_results: int


class RowResult(TypedDict):
    """A row as `isokern bench --json` gives it too."""

    name: str
    device: str
    ms: float
    distinct_results: int
    peers: list[PeerResult]


@dataclass
class Contender:
    name: str
    #: Does the work, waits for it, and returns the result.
    run: Callable[[], Any]
    to_numpy: Callable[[Any], Any] = np.asarray


@dataclass
class Row:
    name: str
    device: str
    #: What isokern must give bit for bit.
    expected: Any
    ours: Contender
    peers: list[Contender] = field(default_factory=list)
    #: How far a peer may be from that, relative to the largest magnitude.
    tolerance: float = 0
    #: For calls too short to time one by one.
    calls_per_sample: int = 1
    runs_compared: int = 20
    #: What is compared of a peer's output, where it draws other random numbers.
    statistic: Callable[[Any], Any] = np.asarray


def installed(name: str) -> Any:
    """The module, or None if it is not installed."""
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError:
        return None


def threads_of(device: str) -> int:
    return 1 if device == "serial" else ik.threads()


def row_of(
    name: str,
    device: str,
    expected: Any,
    contenders: list[Contender],
    tolerance: float,
    runs_compared: int = 4,
) -> Row | None:
    """Of isokern and its peers, in that order; None if no peer is installed."""
    if len(contenders) < 2:
        return None
    return Row(name, device, expected, contenders[0], contenders[1:], tolerance, runs_compared=runs_compared)


def distinct_results(row: Row, contender: Contender) -> int:
    """Checks the output, and counts the different ones of several runs."""
    output = contender.to_numpy(contender.run()).reshape(np.shape(row.expected))
    if contender is row.ours or row.tolerance == 0:
        right = ik.digest(output) == ik.digest(row.expected)
    else:
        expected = row.statistic(row.expected)
        right = np.abs(row.statistic(output) - expected).max() <= row.tolerance * np.abs(expected).max()
    if not right:
        raise SystemExit(f"{contender.name} gave a wrong output for {row.name}")
    results = (contender.run() for _ in range(row.runs_compared))
    return len(
        {
            ik.digest(
                result
                if hasattr(result, "__dlpack__") and not isinstance(result, np.ndarray)
                else contender.to_numpy(result)
            )
            for result in results
        }
    )


def wait_for_idle_threads() -> None:
    """A library's threads spin after its last call, OpenBLAS's for over 0.1 s, and would take the cores."""
    for _ in range(50):
        used = time.process_time()
        time.sleep(0.01)
        if time.process_time() - used < 0.002:
            return


def median_milliseconds(
    contenders: list[Contender], calls: int, device: str, seconds_per_turn: float = SECONDS_PER_TURN
) -> list[float]:
    """The contenders take turns, so that drift hits all alike.

    isokern is the first. All have run before, and a turn's first call is counted only if it is slow.
    """

    def sample(run: Callable[[], Any]) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            run()
        return time.perf_counter() - start

    def warmed_up(run: Callable[[], Any]) -> float:
        if device != "cpu":
            return sample(run)
        wait_for_idle_threads()
        # Threads that have slept need a while to spread over the cores.
        end = time.perf_counter() + seconds_per_turn
        latest = sample(run)
        while time.perf_counter() < end:
            latest = sample(run)
        return latest

    samples: list[list[float]] = [[] for _ in contenders]
    for turn in range(TURNS):
        losing_seconds = max(SLOW_SECONDS, 2 * min((min(peer) for peer in samples[1:] if peer), default=0))
        for contender, seconds in zip(contenders, samples, strict=True):
            if turn > 0 and seconds is not samples[0] and min(seconds) > min(losing_seconds, LONGEST_SECONDS):
                continue
            first = warmed_up(contender.run)
            repeats = min(max(int(seconds_per_turn / first), int(first < WAKING_SECONDS)), 50)
            seconds.extend([sample(contender.run) for _ in range(repeats)] or [first])
    return [1000 * statistics.median(seconds) / calls for seconds in samples]


def measure(row: Row) -> RowResult:
    contenders = [row.ours, *row.peers]
    counts = [distinct_results(row, contender) for contender in contenders]
    ours, *others = median_milliseconds(contenders, row.calls_per_sample, row.device)
    peers: list[PeerResult] = [
        {"name": peer.name, "ms": ms, "ratio": ms / ours, "distinct_results": count}
        for peer, ms, count in zip(row.peers, others, counts[1:], strict=True)
    ]
    return {"name": row.name, "device": row.device, "ms": ours, "distinct_results": counts[0], "peers": peers}
