"""Times isokern beside the libraries that are installed, on fixed shapes."""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import array_rows
import copula_rows
import decoding_rows
import event_rows
import first_calls
import fused_rows
import isokern as ik
import model_rows
import pipeline_rows
import product_rows
import results
import risk_rows
import scatter_rows
import signal_rows
import sorting_rows
import statistic_rows
import tables
import window_rows
from measure import DATA, Row, RowResult, measure


def families(device: str, recording: Path) -> dict[str, dict[str, Callable[[str], Row | None]]]:
    return {
        "formulas and random numbers": fused_rows.rows(device),
        "PyTorch under same_bits": model_rows.rows(device),
        "long scans and sums": array_rows.rows(device),
        "softmax and variance": statistic_rows.rows(device),
        "sorting and selection": sorting_rows.rows(device),
        "scatter": scatter_rows.rows(device),
        "matmul and conv2d": product_rows.rows(device),
        "signals": signal_rows.rows(device),
        "event representations": event_rows.rows(device, recording) | window_rows.rows(device, recording),
        "event pipelines": pipeline_rows.rows(device, recording),
        "event files": decoding_rows.rows(device, recording.parent),
        "copulas": copula_rows.rows(device, DATA / "data/copula") | risk_rows.rows(device),
    }


def python_rows(wanted: str, device: str, recording: Path) -> Iterator[tuple[str, RowResult]]:
    for family, rows in families(device, recording).items():
        for name, prepare in rows.items():
            if wanted in name and (row := prepare(name)):
                yield family, measure(row)
    if device != "serial" and wanted in first_calls.NAME:
        yield from (("a formula's first call", result) for result in first_calls.results(device))


def cpp_rows(wanted: str, device: str | None) -> list[RowResult]:
    choice = ["--device", device] if device else []
    done = subprocess.run(
        [sys.executable, "-m", "isokern", "bench", "--json", *choice, "--", wanted],
        capture_output=True,
        text=True,
        check=False,
    )
    if "no benchmark" in done.stderr:
        return []
    if done.returncode != 0:
        raise SystemExit(done.stderr)
    rows: list[RowResult] = json.loads(done.stdout)["rows"]
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filter", nargs="?", default="", help="run the rows whose name contains this")
    parser.add_argument(
        "--recording", type=Path, default=DATA / "data/events/sparklers.raw", help="a .raw file"
    )
    parser.add_argument("--log", type=Path, help="add the rows to this file, for report.py")
    parser.add_argument("--device", help="run the rows of this device alone")
    arguments = parser.parse_args()
    # JAX would otherwise take most of the GPU's memory from the others.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if in_cpp := cpp_rows(arguments.filter, arguments.device):
        print(tables.of_rows(in_cpp))
    for row in in_cpp:
        results.append(arguments.log, "cpp", {"family": "", **row})
    for device in ("cuda", "cpu", "serial"):
        if arguments.device in (None, device) and ik.is_available(device):
            for family, row in python_rows(arguments.filter, device, arguments.recording):
                print(tables.of_rows([row]).splitlines()[-1], flush=True)
                results.append(arguments.log, "fixed", {"family": family, **row})
    results.append_machine(arguments.log)


if __name__ == "__main__":
    main()
