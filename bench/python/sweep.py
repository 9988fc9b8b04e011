"""Times seeded, ordinary shapes beside the fastest installed peer."""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import isokern as ik
import results
import tables
from libraries import NUMPY, libraries_on
from measure import DATA, SECONDS_PER_TURN, Contender, median_milliseconds
from ordinary_shapes import Case, families

# A left-to-right float32 loop drifts this far, relative to the largest output.
PEER_TOLERANCE = 2e-2
COMPARED_OUTPUTS = 10_000
CALLS_PER_SMALL_SAMPLE = 100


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


def time_case(family: str, case: Case, device: str, seconds: float) -> results.Record | None:
    if not (contenders := contenders_of(case, device)):
        return None
    calls = CALLS_PER_SMALL_SAMPLE if family == "small calls" else 1
    ours, *others = median_milliseconds(contenders, calls, device, seconds)
    best, peer = min(zip(others, (peer.name for peer in contenders[1:]), strict=True))
    peers = [{"name": peer, "ms": best, "ratio": best / ours}]
    return {"family": family, "name": case.name, "device": device, "ms": ours, "peers": peers}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filter", nargs="?", default="", help="run the families whose name contains this")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rows", type=int, default=24, help="for each family")
    parser.add_argument("--most", type=float, default=1e8, help="the most elements of an array")
    parser.add_argument("--seconds", type=float, default=SECONDS_PER_TURN, help="of a contender's turn")
    parser.add_argument("--device", choices=["cuda", "cpu"], help="run this device alone")
    parser.add_argument("--log", type=Path, help="add the rows to this file, for report.py")
    arguments = parser.parse_args()
    rows = []
    for device in [arguments.device] if arguments.device else filter(ik.is_available, ["cuda", "cpu"]):
        for family, cases in families(
            arguments.seed, arguments.rows, int(arguments.most), DATA / "data/events"
        ):
            for case in cases if arguments.filter in family else []:
                if row := time_case(family, case, device, arguments.seconds):
                    rows.append(row)
                    print(tables.of_rows([row]).splitlines()[-1], flush=True)
                    results.append(arguments.log, "ordinary", row)
    print(tables.of_means(rows))
    results.append_machine(arguments.log)


if __name__ == "__main__":
    main()
