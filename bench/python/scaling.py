"""Measures how time and memory go with size, threads, ranks and the bus."""

import argparse
import json
import resource
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import isokern as ik
import results
import tables
from workloads import WORKLOADS, Workload

FOLDER = Path(__file__).resolve().parent


def milliseconds(work: Workload, data: Any, device: str) -> float:
    result = work.run(data, device=device)
    out = result if isinstance(result, tuple) or result.shape else None
    ik.fence(device)
    seconds: list[float] = []
    while len(seconds) < 3 or sum(seconds) < 0.03:
        start = time.perf_counter()
        work.run(data, device=device, out=out)
        ik.fence(device)
        seconds.append(time.perf_counter() - start)
    return 1000 * statistics.median(seconds)


def peak_bytes() -> int:
    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def scratch_share(work: Workload) -> float:
    """It needs a new process, whose peak of memory is the input."""
    data = work.make(10 * work.size)
    before = peak_bytes()
    result = work.run(data, device="cpu")
    return float(max(peak_bytes() - before - result.nbytes, 0) / data.nbytes)


def output_of(*command: Any) -> Any:
    return json.loads(subprocess.check_output(list(map(str, command))))


def memory_table() -> list[list[str]]:
    rows = [["work", "scratch memory, of the input"]]
    for index, work in enumerate(WORKLOADS):
        if work.name.startswith(("scan", "sum", "convolve")):
            rows.append([work.name, f"{output_of(sys.executable, __file__, '--scratch-of', index):.2%}"])
    return rows


def growth_table(devices: list[str]) -> list[list[str]]:
    rows = [["work", "n", *(f"{each}, ms at n and 10 n" for each in devices), "serial over cpu, at 10 n"]]
    for work in WORKLOADS:
        times: dict[str, list[float]] = {device: [] for device in devices}
        for size in (work.size, 10 * work.size):
            data = work.make(size)
            for device in devices:
                times[device].append(milliseconds(work, moved(data, device), device))
        cells = [f"{small:.3g}, {large:.4g} ({large / small:.1f}x)" for small, large in times.values()]
        gain = times["serial"][1] / times["cpu"][1]
        rows.append([work.name, power_of_two(work.size), *cells, f"{gain:.1f}x"])
    return rows


def moved(data: Any, device: str) -> Any:
    return data.to(device) if isinstance(data, ik.events.Events) else ik.to_device(data, device)


def power_of_two(size: int) -> str:
    return f"2^{size.bit_length() - 1}"


def bus_table() -> list[list[str]]:
    rows = [["work", "cuda beats serial from", "cuda beats cpu from", "at 2 n, ms: serial, cpu, cuda"]]
    for work in WORKLOADS:
        wins_from: dict[str, int | None] = {"serial": None, "cpu": None}
        for size in (2 * work.size >> shift for shift in range(14, -1, -1)):
            data = work.make(size)
            times = {device: milliseconds(work, data, device) for device in ("serial", "cpu", "cuda")}
            for host, first in wins_from.items():
                wins_from[host] = (first or size) if times["cuda"] < times[host] else None
        firsts = [power_of_two(size) if size else "never" for size in wins_from.values()]
        rows.append([work.name, *firsts, ", ".join(f"{ms:.3g}" for ms in times.values())])
    return rows


def ranks_table() -> list[list[str]]:
    counts = [1 << bits for bits in range(ik.threads().bit_length())]
    launch = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n"]
    alone, *others = (output_of(*launch, n, sys.executable, FOLDER / "on_ranks.py") for n in counts)
    rows = [["work, at 4 n", "1 rank, ms", *(f"{count} ranks" for count in counts[1:])]]
    for name, ms in alone.items():
        rows.append([name, f"{ms:.3g}", *(f"{ms / each[name]:.1f}x" for each in others)])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--log", type=Path, help="add the tables to this file, for report.py")
    parser.add_argument("--scratch-of", type=int, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.scratch_of is not None:
        print(scratch_share(WORKLOADS[arguments.scratch_of]))
        return
    # A child inherits its parent's peak of memory, so this table comes first.
    found = {"Memory": memory_table()}
    found["Size and threads"] = growth_table(list(filter(ik.is_available, ["serial", "cpu", "cuda"])))
    if ik.is_available("cuda"):
        found["Host data on a GPU"] = bus_table()
    if shutil.which("mpirun"):
        found["Ranks"] = ranks_table()
    for title, lines in found.items():
        print(f"## {title}\n\n{tables.markdown(lines)}\n")
        results.append(arguments.log, "scaling", {"name": title, "lines": lines})
    results.append_machine(arguments.log)


if __name__ == "__main__":
    main()
