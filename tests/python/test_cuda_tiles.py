"""Scans and reductions on CUDA at the sizes where blocks share a line, against the CPU's bits."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import isokern as ik

# A shape in memory, the order in which the view takes its axes, and the view's axes to reduce.
LAYOUTS = {
    "one ragged line": ((5_000_011,), (0,), (0,)),
    "short lines": ((300_007, 5), (0, 1), (1,)),
    "middling lines": ((4099, 300), (0, 1), (1,)),
    "rows out of alignment": ((37, 40_001), (0, 1), (1,)),
    "few columns": ((700_001, 3), (0, 1), (0,)),
    "many columns": ((20_011, 77), (0, 1), (0,)),
    "a middle axis": ((2003, 9, 70), (0, 1, 2), (1,)),
    "outer and inner axes": ((1001, 7, 130), (0, 1, 2), (0, 2)),
    "a whole transposed matrix": ((1237, 1001), (1, 0), (0, 1)),
    "a whole transposed square": ((1024, 1024), (1, 0), (0, 1)),
    "a transposed matrix of few rows": ((23, 50_021), (1, 0), (0, 1)),
    "two axes of a reversed order": ((301, 5, 999), (2, 1, 0), (0, 2)),
    "other dense axes in and out": ((101, 140, 93), (2, 1, 0), (1,)),
}


def noise(shape, dtype, seed=0):
    return (np.random.default_rng(seed).standard_normal(math.prod(shape)) * 30).astype(dtype).reshape(shape)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int16"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_never_shows(gpu, layout, dtype):
    shape, order, axes = LAYOUTS[layout]
    packed = noise(shape, dtype)
    on_gpu = gpu.upload(packed)
    view = on_gpu.permute(order) if hasattr(on_gpu, "permute") else on_gpu.transpose(order)
    calls = {
        "sum": lambda x: ik.sum(x, axis=axes),
        "min": lambda x: ik.min(x, axis=axes),
        "argmax": lambda x: ik.argmax(x, axis=axes),
        "scan": lambda x: ik.scan(x, axis=axes[0]),
    }
    for name, call in calls.items():
        assert ik.digest(call(view)) == ik.digest(call(packed.transpose(order))), name


def test_more_streams_than_kept_boards_work_at_once(gpu):
    def work(x):
        return ik.sum(x), ik.scan(x, axis=0), ik.argmax(x, axis=0)

    def repeat(seed):
        packed = noise((100_003, 3), "float32", seed)
        expected = [ik.digest(result) for result in work(packed)]
        with gpu.new_stream():
            x = gpu.upload(packed)
            turns = [work(x) for _ in range(10)]
            return all([ik.digest(result) for result in turn] == expected for turn in turns)

    with ThreadPoolExecutor(12) as pool:
        assert all(pool.map(repeat, range(12)))
