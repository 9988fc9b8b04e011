"""Sums by cell."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import isokern as ik
from fused_rows import libraries_for
from measure import Contender, Row, row_of

# The peers add a hot cell's values one by one.
TOLERANCE = 2e-3


def index_add(torch: Any, index: Any, values: Any, size: int, is_deterministic: bool) -> Any:
    torch.use_deterministic_algorithms(is_deterministic)
    try:
        return values.new_zeros((size, *values.shape[1:])).index_add_(0, index, values)
    finally:
        torch.use_deterministic_algorithms(False)


def scatter_row(name: str, device: str, shape: tuple[int, ...], size: int) -> Row | None:
    rng = np.random.default_rng(1)
    hosts = rng.integers(0, size, shape[0]), rng.standard_normal(shape, dtype=np.float32)
    contenders: list[Contender] = []
    for library in libraries_for(device):
        index, values = map(library.upload, hosts)
        if not contenders:
            contenders.append(
                library.contender("isokern", partial(ik.scatter_add, index, values, size, device=device))
            )
        if library.name == "numpy" and len(shape) == 1:
            contenders.append(library.contender("numpy.bincount", partial(np.bincount, index, values, size)))
        if library.name == "torch":
            peer = partial(index_add, library.module, index, values, size)
            contenders.append(library.contender("index_add_", partial(peer, False)))
            if device == "cuda":
                contenders.append(library.contender("the same, deterministic", partial(peer, True)))
    return row_of(name, device, ik.scatter_add(*hosts, size), contenders, TOLERANCE)


def rows(device: str) -> dict[str, Callable[[str], Row | None]]:
    bits = 26 if device == "cuda" else 23
    cases = {
        f"2^{bits} into 2^20 cells": ((1 << bits,), 1 << 20),
        f"2^{bits} into 256 cells": ((1 << bits,), 256),
        f"2^{bits - 6} rows of 64 into 10^5": ((1 << (bits - 6), 64), 10**5),
    }
    return {
        f"scatter_add float32 {name}": partial(scatter_row, device=device, shape=shape, size=size)
        for name, (shape, size) in cases.items()
    }
