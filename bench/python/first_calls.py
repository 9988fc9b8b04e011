"""The first call of a new function. Each is timed in a process of its own, once the device has started."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial

import numpy as np

import isokern as ik
from fused_rows import TOLERANCE, black_scholes, compiled, functions_of, options
from libraries import libraries_on
from measure import PeerResult, RowResult

NAME = "fused Black-Scholes, first call"
COUNT = 1 << 12
CACHES = ("ISOKERN_CACHE_DIR", "CUDA_CACHE_PATH", "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR")


def first_call_seconds(contender: str, device: str) -> float:
    hosts = options(COUNT, "float32")
    ours = ik.fuse(partial(black_scholes, ik))
    if contender == "isokern":
        ik.sum(hosts[0], device=device)
        start = time.perf_counter()
        output = ours(*hosts, device=device)
    else:
        torch = libraries_on(device, with_jax=False)[0]
        torch.to_numpy(torch.upload(hosts[0]).sum())
        start = time.perf_counter()
        _, theirs = compiled(torch, partial(black_scholes, functions_of(torch)))
        output = torch.to_numpy(theirs(*map(torch.upload, hosts)))
    seconds = time.perf_counter() - start
    expected = ours(*hosts, device="serial")
    if np.abs(output - expected).max() > (0 if contender == "isokern" else TOLERANCE) * expected.max():
        raise SystemExit(f"{contender} gave a wrong output for {NAME}")
    return seconds


def cold_and_cached_ms(contender: str, device: str) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {name: f"{folder}/{name}" for name in CACHES}
        command = [sys.executable, __file__, contender, device]
        return [1000 * float(subprocess.check_output(command, env=environment)) for _ in range(2)]


def results(device: str) -> list[RowResult]:
    if all(library.name != "torch" for library in libraries_on(device, with_jax=False)):
        return []
    ours = map(
        statistics.median, zip(*(cold_and_cached_ms("isokern", device) for _ in range(3)), strict=True)
    )
    theirs = cold_and_cached_ms("torch", device)
    rows: list[RowResult] = []
    for name, ms, their_ms in zip([NAME, f"{NAME} with the disk cache"], ours, theirs, strict=True):
        peer: PeerResult = {
            "name": "torch.compile",
            "ms": their_ms,
            "ratio": their_ms / ms,
            "distinct_results": 1,
        }
        rows.append({"name": name, "device": device, "ms": ms, "distinct_results": 1, "peers": [peer]})
    return rows


if __name__ == "__main__":
    print(first_call_seconds(*sys.argv[1:]))
