"""Scans and sums."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import isokern as ik
from libraries import Library, libraries_on
from measure import Row

# A left-to-right float32 loop drifts this far over 2^26 terms.
FLOAT_TOLERANCE = 2e-2


def random_vector(count: int, dtype: Any) -> Any:
    rng = np.random.default_rng(1)
    if dtype.startswith("float"):
        return rng.standard_normal(count, dtype=dtype)
    return rng.integers(0, 2**31, count, dtype=dtype)


def array_row(name: str, device: str, operation: str, count: int, dtype: str) -> Row | None:
    libraries = libraries_on(device)
    if not libraries:
        return None
    host = random_vector(count, dtype)
    options: dict[str, Any] = {"exact": True} if operation == "sum exact" else {}
    # The rows keep an integer's dtype, on both sides.
    options |= {} if dtype.startswith("float") else {"dtype": dtype}
    ours: Callable[..., Any] = ik.scan if operation == "scan" else ik.sum
    theirs = "cumsum" if operation == "scan" else "sum"

    def bind(library: Library, array: Any) -> Callable[[], Any]:
        keep = {} if dtype.startswith("float") else {"dtype": array.dtype}
        return partial(getattr(library.module, theirs), array, *([0] if operation == "scan" else []), **keep)

    arrays = [library.upload(host) for library in libraries]
    return Row(
        name,
        device,
        ours(host, device="serial", **options),
        libraries[0].contender("isokern", partial(ours, arrays[0], device=device, **options)),
        [
            library.contender(f"{library.name}.{theirs}", bind(library, array))
            for library, array in zip(libraries, arrays, strict=True)
        ],
        FLOAT_TOLERANCE if dtype.startswith("float") else 0,
        calls_per_sample=1000 if count <= 16 else 1,
    )


def rows(device: str) -> dict[str, Callable[[str], Row | None]]:
    large = 28 if device == "cuda" else 26
    # PyTorch has no unsigned scans.
    cases = [
        ("scan", large, "uint32" if device == "serial" else "int32"),
        ("scan", large, "float32"),
        ("sum", large, "float32"),
    ]
    if device == "cuda":
        cases += [("scan", 24, "float32"), ("scan", 12, "float32"), ("sum exact", large, "float32")]
    if device == "serial":
        cases += [("sum exact", 24, "float64"), ("scan", 4, "float64")]
    return {
        f"{operation} {dtype} 2^{bits}": partial(
            array_row, device=device, operation=operation, count=1 << bits, dtype=dtype
        )
        for operation, bits, dtype in cases
    }
