"""Checks the one-argument float32 functions on all 2^32 inputs, against their bounds in docs/mathematics.md.

The reference is the function in float64, which tests/math_test.cpp checks against MPFR. The first device
measures the errors, and all must give the same bits.
"""

import argparse
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import isokern as ik

PAGE = Path(__file__).resolve().parents[1] / "docs/mathematics.md"
INPUTS = 1 << 32
CHUNK = 1 << 30


def documented_bounds() -> dict[str, float]:
    """Of the functions of one float, in ULP."""
    rows = re.findall(r"^\| `(\w+)\(x\)`[^|]*\|[^|]*\| ([\d.]+)", PAGE.read_text(), re.M)
    return {name: float(bound) for name, bound in rows}


def input_bits(first: Any, count: Any, step: Any) -> Any:
    return ((first + ik.arange(count)) * step).astype("uint32")


def ulps_off(got: Any, wanted: Any, is_at_least_one: bool) -> Any:
    """In last places of the true value. A wrong NaN, infinity or sign of zero is infinitely far off."""
    size = ik.maximum(abs(wanted), 1 if is_at_least_one else 2.0**-126)
    last_place = (size.view("uint64") >> 52 << 52).view("float64") * 2.0**-23
    rounded = wanted.astype("float32")
    off = abs(got - wanted) / last_place
    if not is_at_least_one:
        off = ik.where(ik.signbit(got) == ik.signbit(wanted), off, np.inf)
    is_same = (got == rounded) | (ik.isnan(got) & ik.isnan(rounded))
    return ik.where(ik.isfinite(got) & ik.isfinite(rounded), off, ik.where(is_same, 0, np.inf))


@ik.fuse
def worst_case(first: Any, count: Any, step: Any, name: str) -> Any:
    """The bits of the largest error, above those of its input."""
    bits = input_bits(first, count, step)
    got, wanted = (getattr(ik, name)(bits.view("float32").astype(dtype)) for dtype in ("float32", "float64"))
    off = ulps_off(got.astype("float32"), wanted.astype("float64"), name == "lgamma")
    return ik.max(off.astype("float32").view("uint32").astype("uint64") << 32 | bits)


@ik.fuse
def checksum(first: Any, count: Any, step: Any, name: str) -> Any:
    """Each result has an odd weight of its own, so one that differs changes the sum."""
    bits = input_bits(first, count, step)
    got = getattr(ik, name)(bits.view("float32")).astype("float32")
    return ik.sum(ik.where(ik.isnan(got), 1, got.view("uint32")) * (2 * bits.astype("uint64") + 1))


def over_chunks(kernel: Callable[..., Any], name: str, device: str, step: int) -> list[int]:
    count = -(-INPUTS // step)
    firsts = range(0, count, CHUNK)
    return [int(kernel(first, min(CHUNK, count - first), step, name, device=device)) for first in firsts]


def check(name: str, bound: float, devices: list[str], step: int) -> bool:
    worst = np.array([max(over_chunks(worst_case, name, devices[0], step))], "<u8")
    x, off = worst.view("<f4")
    faults = ["beyond its bound"] * int(off > bound)
    if len(devices) > 1:
        sums = {device: over_chunks(checksum, name, device, step) for device in devices}
        faults += [f"other bits on {device}" for device in devices if sums[device] != sums[devices[0]]]
    print(f"{name}: {off:.4f} ULP at {x!s}", *faults, sep=", ", flush=True)
    return not faults


def main() -> None:
    bounds = documented_bounds()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(bounds), help="the functions; by default all")
    parser.add_argument("--devices", default="cpu", help="such as cuda,cpu,opencl")
    parser.add_argument("--step", type=int, default=1, help="take one input in so many")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in bounds]:
        parser.error(f"{unknown[0]} is no function of one float")
    devices = arguments.devices.split(",")
    passed = [check(name, bounds[name], devices, arguments.step) for name in arguments.names]
    raise SystemExit(not all(passed))


if __name__ == "__main__":
    main()
