"""Times isokern beside the libraries that are installed, and writes the performance page."""

import argparse
import json
import os
import subprocess
import sys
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
import report
import risk_rows
import scatter_rows
import signal_rows
import sorting_rows
import statistic_rows
import window_rows
from measure import DATA, ROOT, RowResult, measure


def python_rows(wanted: str, device_named: str | None, recording: Path) -> list[RowResult]:
    results = []
    for device in filter(ik.is_available, ["cuda", "cpu", "serial"]):
        if device_named not in (None, device):
            continue
        rows = (
            array_rows.rows(device)
            | fused_rows.rows(device)
            | product_rows.rows(device)
            | statistic_rows.rows(device)
            | model_rows.rows(device)
            | sorting_rows.rows(device)
            | scatter_rows.rows(device)
            | event_rows.rows(device, recording)
            | window_rows.rows(device, recording)
            | pipeline_rows.rows(device, recording)
            | signal_rows.rows(device)
            | copula_rows.rows(device, DATA / "data/copula")
            | risk_rows.rows(device)
        )
        for name, prepare in (rows | decoding_rows.rows(device, recording.parent)).items():
            if wanted in name and (row := prepare(name)):
                results.append(measure(row))
                print(report.table(results[-1:]).splitlines()[-1], flush=True)
        if device != "serial" and wanted in first_calls.NAME:
            results += first_calls.results(device)
    return results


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
    parser.add_argument("--page", type=Path, help="the page to write; for a whole run, the manual's")
    parser.add_argument("--device", help="run the rows of this device alone")
    arguments = parser.parse_args()
    # JAX would otherwise take most of the GPU's memory from the others.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    in_cpp = cpp_rows(arguments.filter, arguments.device)
    in_python = python_rows(arguments.filter, arguments.device, arguments.recording)
    is_whole = not arguments.filter and not arguments.device
    if page := arguments.page or (is_whole and ROOT / "docs/performance.md"):
        report.write(page, in_python, in_cpp)
        print(f"wrote {page}")
    elif in_cpp:
        print(report.table(in_cpp))


if __name__ == "__main__":
    main()
