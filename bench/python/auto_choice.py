"""Times seeded calls with host data on the CPU and on CUDA, and counts how often `auto` takes the faster."""

import argparse
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import isokern as ik
import tables
from copula_rows import FAMILIES, mixed_vine
from ordinary_shapes import Case, Draw, noise
from workloads import doubles, events

CALLS = 3
FEW_THREADS = 2


@ik.fuse
def softplus(x: Any) -> Any:
    return ik.log1p(ik.exp(x))


@ik.fuse
def waves(x: Any) -> Any:
    return sum(ik.sin(k * x) * ik.exp(-k * x * x) for k in range(1, 9))


class HostDraw(Draw):
    """Adds the operations that the sweep lacks."""

    def scan_or_reduction(self) -> Case:
        return self.scan() if self.pick(True, False) else self.reduction()

    def fused(self) -> Case:
        function, dtype, size = self.pick(softplus, waves), self.pick("float32", "float64"), self.size()
        return Case(f"{function.__name__} {dtype} {size}", lambda _: [noise([size], dtype)], function)

    def representation(self) -> Case:
        count = self.size(5e6)
        render = self.pick(partial(ik.events.voxel_grid, bins=5), partial(ik.events.count))
        return Case(f"{render.func.__name__} of {count} events", lambda _: [events(count)], render)

    def pair(self) -> Case:
        family, method, size = self.pick(*FAMILIES[1:]), self.pick("log_pdf", "hinv1"), self.size(2e6)
        pair = ik.copula.Pair.from_tau(family, 0.4, nu=4.5 if family == "student" else None)
        return Case(f"{family} {method} {size}", lambda _: list(doubles(2, size)), getattr(pair, method))

    def vine(self) -> Case:
        shape = self.between(100, 50_000), self.pick(3, 5, 10)
        method = self.pick("log_pdf", "inverse_rosenblatt")
        return Case(
            f"vine {method} {shape}", lambda _: [doubles(*shape)], getattr(mixed_vine(shape[1]), method)
        )

    def ranks_or_fit(self) -> Case:
        function = self.pick(ik.copula.pseudo_obs, ik.copula.kendall_tau_matrix, ik.copula.Vine.fit)
        rows = self.between(100, 1e4 if function.__name__ == "fit" else 2e5)
        return Case(f"{function.__name__} {rows}x3", lambda _: [mixed_vine(3).sample(rows, seed=1)], function)


KINDS: dict[str, Callable[[HostDraw], Case]] = {
    "scans and reductions": HostDraw.scan_or_reduction,
    "transforms": HostDraw.transform,
    "filters": HostDraw.filtering,
    "fused functions": HostDraw.fused,
    "event representations": HostDraw.representation,
    "pair copulas": HostDraw.pair,
    "vines": HostDraw.vine,
    "ranks and fits": HostDraw.ranks_or_fit,
}


@dataclass
class Choice:
    kind: str
    threads: int
    #: The time on the chosen device, over that on the faster one.
    loss: float


def milliseconds(call: Callable[..., Any], device: str) -> float:
    call(device=device)
    seconds = []
    for _ in range(CALLS):
        start = time.perf_counter()
        call(device=device)
        seconds.append(time.perf_counter() - start)
    return 1000 * statistics.median(seconds)


def loss_of(name: str, call: Callable[..., Any]) -> float:
    times = {device: milliseconds(call, device) for device in ("cpu", "cuda")}
    call(device="auto")
    chosen = str(ik.last_device()).split(":")[0]
    print(
        f"{name} | {ik.threads()} threads | {times['cpu']:.3g} | {times['cuda']:.3g} | {chosen}", flush=True
    )
    return times[chosen] / min(times.values())


def summary(choices: list[Choice]) -> str:
    counts = list(dict.fromkeys(choice.threads for choice in choices))
    lines = [["work", *(f"right on {threads} threads" for threads in counts), "the worst loss"]]
    for kind in [*KINDS, "all"]:
        own = [choice for choice in choices if kind in (choice.kind, "all")]
        right = [[choice.loss == 1 for choice in own if choice.threads == threads] for threads in counts]
        worst = max(choice.loss for choice in own)
        lines.append([kind, *(f"{sum(rows)} of {len(rows)}" for rows in right), f"{worst:.2f}x"])
    return tables.markdown(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rows", type=int, default=20, help="for each kind of work")
    parser.add_argument("--most", type=float, default=1e7, help="the most elements of an array")
    arguments = parser.parse_args()
    draw = HostDraw(arguments.seed, int(arguments.most))
    choices = []
    for kind, next_case in list(KINDS.items()) * arguments.rows:
        case = next_case(draw)
        call = partial(case.ours, *case.arguments(np.asarray))
        for threads in (None, FEW_THREADS):
            ik.set_threads(threads)
            choices.append(Choice(kind, ik.threads(), loss_of(case.name, call)))
    print(summary(choices))


if __name__ == "__main__":
    main()
