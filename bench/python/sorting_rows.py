"""Sorts and selections."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import isokern as ik
from fused_rows import libraries_for
from libraries import Library
from measure import Contender, Row, row_of

#: Of an array and a mask, which only `compress` reads.
Work = Callable[..., Any]

OURS: dict[str, Work] = {
    "sort": lambda x, _, device: ik.sort(x, device=device),
    "argsort": lambda x, _, device: ik.argsort(x, device=device),
    "top 50": lambda x, _, device: ik.topk(x, 50, device=device)[0],
    "compress": lambda x, mask, device: ik.compress(mask, x, device=device),
}


def peer_of(library: Library, operation: str) -> Work | None:
    module = library.module
    if library.name == "torch":
        in_torch: dict[str, Work] = {
            "sort": lambda x, _: module.sort(x, stable=True)[0],
            "argsort": lambda x, _: module.argsort(x, stable=True),
            "top 50": lambda x, _: module.topk(x, 50)[0],
            "compress": lambda x, mask: x[mask],
        }
        return in_torch[operation]
    # Their default sorts need not be stable, which the rows allow by having no ties.
    as_in_numpy: dict[str, Work] = {
        "sort": lambda x, _: module.sort(x),
        "argsort": lambda x, _: module.argsort(x),
        "compress": lambda x, mask: module.compress(mask, x),
    }
    return as_in_numpy.get(operation) if library.name in ("numpy", "cupy") else None


def distinct_floats(shape: tuple[int, ...]) -> Any:
    """Of both signs and many sizes, shuffled by an odd factor and a shift."""
    bits = np.arange(np.prod(shape), dtype=np.uint32)
    for _ in range(3):
        bits = bits * np.uint32(0x9E3779B1) & np.uint32(2**28 - 1)
        bits ^= bits >> np.uint32(13)
    return (
        (bits << np.uint32(31) | (bits >> np.uint32(1)) + np.uint32(0x38000000))
        .view(np.float32)
        .reshape(shape)
    )


def sorting_row(name: str, device: str, operation: str, shape: tuple[int, ...]) -> Row | None:
    host = distinct_floats(shape)
    contenders: list[Contender] = []
    for library in libraries_for(device):
        arrays = library.upload(host), library.upload(host > 0)
        if not contenders:
            contenders.append(library.contender("isokern", partial(OURS[operation], *arrays, device)))
        if peer := peer_of(library, operation):
            contenders.append(library.contender(library.name, partial(peer, *arrays)))
    return row_of(name, device, OURS[operation](host, host > 0, "cpu"), contenders, 0)


def rows(device: str) -> dict[str, Callable[[str], Row | None]]:
    bits = 26 if device == "cuda" else 22
    line = {f"2^{bits}": (1 << bits,)}
    batches = {
        f"{(1 << bits) // length} rows of {length}": ((1 << bits) // length, length) for length in (4096, 32)
    }
    vocabulary = {"64 rows of 50257": (64, 50257)}
    cases: dict[str, dict[str, Any]] = {
        "sort": line | batches,
        "argsort": line | batches,
        "top 50": line | vocabulary,
        "compress": line,
    }
    return {
        f"{operation} float32 {label}": partial(sorting_row, device=device, operation=operation, shape=shape)
        for operation, shapes in cases.items()
        for label, shape in shapes.items()
    }
