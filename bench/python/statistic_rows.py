"""Statistics of rows."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import isokern as ik
from fused_rows import libraries_for
from libraries import Library
from measure import Contender, Row, installed, row_of

TOLERANCE = 1e-4


def peer_of(library: Library, name: str) -> Callable[[Any], Any] | None:
    if library.name == "torch":
        return partial(getattr(library.module, name), dim=1, **({"correction": 0} if name == "var" else {}))
    if name == "var" and library.name in ("numpy", "cupy"):
        return partial(library.module.var, axis=1)
    special = installed("scipy.special") if library.name == "numpy" else None
    return special and partial(getattr(special, name), axis=1)


def statistic_row(name: str, device: str, statistic: str, shape: tuple[int, int]) -> Row | None:
    host = np.random.default_rng(1).standard_normal(shape, dtype=np.float32)
    ours = partial(getattr(ik, statistic), axis=1)
    contenders: list[Contender] = []
    for library in libraries_for(device):
        x = library.upload(host)
        if not contenders:
            contenders.append(library.contender("isokern", partial(ours, x, device=device)))
        if peer := peer_of(library, statistic):
            contenders.append(library.contender(library.name, partial(peer, x)))
    return row_of(name, device, ours(host, device="serial"), contenders, TOLERANCE)


def rows(device: str) -> dict[str, Callable[[str], Row | None]]:
    scale = 1 if device == "cuda" else 8
    shapes = [(16384 // scale, 4096), ((1 << 20) // scale, 64), (1024 // scale, 50257)]
    return {
        f"{statistic} float32 {shape[0]} rows of {shape[1]}": partial(
            statistic_row, device=device, statistic=statistic, shape=shape
        )
        for statistic in ("softmax", "var")
        for shape in shapes
    }
