"""Times seeded, ordinary shapes beside the fastest installed peer, and writes their page."""

import argparse
import json
import os
import statistics
import sys
from functools import partial
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

import isokern as ik
import report
from libraries import NUMPY, libraries_on
from measure import DATA, ROOT, Contender, median_milliseconds
from ordinary_shapes import Case, families

# A left-to-right float32 loop drifts this far, relative to the largest output.
PEER_TOLERANCE = 2e-2
COMPARED_OUTPUTS = 10_000
CALLS_PER_SMALL_SAMPLE = 100


class SweepRow(TypedDict):
    family: str
    name: str
    device: str
    ms: float
    peer: str
    ratio: float


def spread_sample(output: Any) -> Any:
    """Outputs from all over a result, which stays on its device."""
    flat = output.reshape(-1)
    return flat[:: len(flat) // COMPARED_OUTPUTS + 1]


def contenders_of(case: Case, device: str) -> list[Contender]:
    """isokern first, on the first library's arrays. Every output has been checked."""
    libraries = [NUMPY] * (device == "cpu") + libraries_on(device, with_jax=False)
    expected = case.ours(*case.arguments(np.asarray), device="serial" if device == "cpu" else "cpu")
    wanted = spread_sample(expected)
    contenders: list[Contender] = []
    for library in (library for library in libraries if library.name in case.peers):
        arguments = case.arguments(library.upload)
        if not contenders:
            contenders.append(library.contender("isokern", partial(case.ours, *arguments, device=device)))
            if ik.digest(contenders[0].run()) != ik.digest(expected):
                raise SystemExit(f"isokern gave a wrong output for {case.name}")
        for work in case.peers[library.name]:
            contenders.append(library.contender(library.name, partial(work, *arguments)))
            error = np.abs(library.to_numpy(spread_sample(contenders[-1].run())) - wanted).max()
            if not error <= PEER_TOLERANCE * max(np.abs(wanted).max(), 1):
                raise SystemExit(f"{library.name} gave another output for {case.name}")
    return contenders


def time_case(family: str, case: Case, device: str, seconds: float, pause: float) -> SweepRow | None:
    if not (contenders := contenders_of(case, device)):
        return None
    calls = CALLS_PER_SMALL_SAMPLE if family == "small calls" else 1
    ours, *others = median_milliseconds(contenders, calls, seconds, pause if device == "cpu" else 0)
    best, peer = min(zip(others, (peer.name for peer in contenders[1:]), strict=True))
    return {
        "family": family,
        "name": case.name,
        "device": device,
        "ms": ours,
        "peer": peer,
        "ratio": best / ours,
    }


def summary(rows: list[SweepRow]) -> str:
    lines = [["family", "device", "rows", "geometric mean", "worst", "the worst row"]]
    for family, device in dict.fromkeys((row["family"], row["device"]) for row in rows):
        own = [row for row in rows if (row["family"], row["device"]) == (family, device)]
        worst = min(own, key=lambda row: row["ratio"])
        mean = statistics.geometric_mean(row["ratio"] for row in own)
        lines.append([family, device, str(len(own)), f"{mean:.2f}x", f"{worst['ratio']:.2f}x", worst["name"]])
    return report.markdown_table(lines)


def cells(row: SweepRow) -> list[str]:
    return [row["name"], row["device"], f"{row['ms']:.3g}", row["peer"], f"{row['ratio']:.2f}x"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filter", nargs="?", default="", help="run the families whose name contains this")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rows", type=int, default=24, help="for each family")
    parser.add_argument("--most", type=float, default=1e8, help="the most elements of an array")
    parser.add_argument("--seconds", type=float, default=0.02, help="of a contender's turn")
    parser.add_argument(
        "--pause",
        type=float,
        default=0.03,
        help="seconds between turns on the CPU, for idle threads to stop spinning",
    )
    parser.add_argument("--device", choices=["cuda", "cpu"], help="run this device alone")
    parser.add_argument("--page", type=Path, help="the page to write; without options, the manual's")
    parser.add_argument("--json", type=Path, help="also add each row to this file, as a line of JSON")
    arguments = parser.parse_args()
    # LLVM's OpenMP, which some builds of PyTorch use, would spin for 200 ms into the next contender's turn.
    os.environ.setdefault("KMP_BLOCKTIME", "10")
    rows = []
    for device in [arguments.device] if arguments.device else filter(ik.is_available, ["cuda", "cpu"]):
        for family, cases in families(
            arguments.seed, arguments.rows, int(arguments.most), DATA / "data/events"
        ):
            for case in cases if arguments.filter in family else []:
                if row := time_case(family, case, device, arguments.seconds, arguments.pause):
                    rows.append(row)
                    print(" | ".join(cells(row)), flush=True)
                    if arguments.json:
                        with arguments.json.open("a") as log:
                            print(json.dumps(row), file=log)
    print(summary(rows))
    header = ["work", "device", "isokern, ms", "the fastest peer", "its time over ours"]
    table = report.markdown_table([header, *map(cells, rows)])
    if page := arguments.page or (len(sys.argv) == 1 and ROOT / "docs/ordinary-shapes.md"):
        report.rewrite(page, [f"Seed: {arguments.seed}.", summary(rows), "## All rows", table])


if __name__ == "__main__":
    main()
