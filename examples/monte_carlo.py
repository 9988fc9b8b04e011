"""Prices an Asian call over 252 days in one kernel, with the same bits on the CPU, CUDA and OpenCL."""

import argparse
import importlib
import importlib.util
import math
import time
from collections.abc import Callable
from typing import Any

import isokern as ik

DAYS = 252
SPOT = STRIKE = 100.0
RATE = 0.05
VOLATILITY = 0.3
DAILY_DRIFT = (RATE - VOLATILITY**2 / 2) / DAYS
DAILY_SPREAD = VOLATILITY / math.sqrt(DAYS)
DISCOUNT = math.exp(-RATE)

TIMED_PATHS = 10**7


@ik.fuse
def payoffs(paths: Any, seed: Any) -> Any:
    path = ik.arange(paths)

    def step(day: Any, state: Any) -> Any:
        price, total = state
        z = ik.random.normal_at(seed, path * DAYS + day, dtype="float32")
        price = price * ik.exp(DAILY_DRIFT + DAILY_SPREAD * z)
        return price, total + price

    _, total = ik.fori_loop(0, DAYS, step, (SPOT, 0.0))
    return DISCOUNT * ik.maximum(total / DAYS - STRIKE, 0)


@ik.fuse
def mean_payoff(paths: Any, seed: Any) -> Any:
    return ik.sum(payoffs(paths, seed)) / paths


def torch_pricer() -> Callable[[], float]:
    torch = importlib.import_module("torch")

    # A month becomes one kernel. A whole year takes minutes to compile.
    def month(price: Any, total: Any) -> Any:
        for _ in range(DAYS // 12):
            price = price * torch.exp(DAILY_DRIFT + DAILY_SPREAD * torch.randn_like(price))
            total = total + price
        return price, total

    compiled = torch.compile(month)

    def priced() -> float:
        price = torch.full((TIMED_PATHS,), SPOT, device="cuda")
        total = torch.zeros_like(price)
        for _ in range(12):
            price, total = compiled(price, total)
        return DISCOUNT * float(torch.relu(total / DAYS - STRIKE).mean())

    return priced


def report_time(name: str, priced: Callable[[], float]) -> None:
    seconds = []
    for _ in range(6):
        started = time.perf_counter()
        price = priced()
        seconds.append(time.perf_counter() - started)
    print(f"{name:14} {price:.4f} in {min(seconds) * 1e3:.2f} ms; the first call took {seconds[0]:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--paths", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--no-timing", action="store_true")
    options = parser.parse_args()

    for device in filter(ik.is_available, ["serial", "cpu", "opencl", "cuda"]):
        values = payoffs(options.paths, options.seed, device=device)
        price = float(ik.to_device(mean_payoff(options.paths, options.seed, device=device), "cpu"))
        print(f"{device:14} {price:.6f} digest {ik.digest(values)}")

    if options.no_timing or not ik.is_available("cuda"):
        return
    print(f"\n{TIMED_PATHS:,} paths on CUDA")
    report_time(
        "isokern", lambda: float(ik.to_device(mean_payoff(TIMED_PATHS, options.seed, device="cuda"), "cpu"))
    )
    if importlib.util.find_spec("torch") and importlib.import_module("torch").cuda.is_available():
        report_time("torch.compile", torch_pricer())


if __name__ == "__main__":
    main()
