"""Scans and reductions on CUDA at the sizes where blocks share a line, against the CPU's bits."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import isokern as ik

# A shape in memory, the order in which the view takes its axes, and the view's axes to reduce.
LAYOUTS = {
    "one ragged line": ((5_000_011,), (0,), (0,)),
    "one line for two launches": ((9_000_011,), (0,), (0,)),
    "short lines": ((300_007, 5), (0, 1), (1,)),
    "middling lines": ((4099, 300), (0, 1), (1,)),
    "rows out of alignment": ((37, 40_001), (0, 1), (1,)),
    "few columns": ((700_001, 3), (0, 1), (0,)),
    "many columns": ((20_011, 77), (0, 1), (0,)),
    "a thread for each column": ((53, 110_003), (0, 1), (0,)),
    "a thread for each line": ((301, 11, 7), (0, 1, 2), (1,)),
    "a thread for each element": ((29, 3, 701), (0, 1, 2), (2,)),
    "a thread for each element of two axes": ((19, 23, 5), (2, 1, 0), (0, 2)),
    "a middle axis": ((2003, 9, 70), (0, 1, 2), (1,)),
    "outer and inner axes": ((1001, 7, 130), (0, 1, 2), (0, 2)),
    "a whole transposed matrix": ((1237, 1001), (1, 0), (0, 1)),
    "a whole transposed square": ((1024, 1024), (1, 0), (0, 1)),
    "a transposed matrix of few rows": ((23, 50_021), (1, 0), (0, 1)),
    "two axes of a reversed order": ((301, 5, 999), (2, 1, 0), (0, 2)),
    "several short folds to a tile": ((19, 3001, 21), (2, 1, 0), (0, 2)),
    "few long folds to a line": ((9001, 37, 3), (2, 1, 0), (0, 2)),
    "other dense axes in and out": ((101, 140, 93), (2, 1, 0), (1,)),
}


def noise(shape, dtype, seed=0):
    return (np.random.default_rng(seed).standard_normal(math.prod(shape)) * 30).astype(dtype).reshape(shape)


@pytest.mark.parametrize("dtype", ["float32", "float64", "float16", "int16"])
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


def random_view(rng, gpu):
    """The same elements on the host and on the GPU, of any dtype and in any order, at times with gaps."""
    size = 10 ** rng.uniform(1, 6.5)
    shape = [max(round(size**share), 2) for share in rng.dirichlet([1] * rng.integers(1, 5))]
    dtype = rng.choice(
        ["float32", "float32", "float64", "float16", "int64", "int32", "int16", "uint8", "bool"]
    )
    packed = rng.integers(-100, 100, shape).astype(dtype)
    if packed.dtype.kind == "f":
        packed /= 77
    part = tuple(slice(*rng.choice([[0, n, 1], [1, n, 1], [0, n, 2]], p=[0.8, 0.1, 0.1])) for n in shape)
    order = rng.permutation(len(shape)).tolist()
    on_gpu = gpu.upload(packed)[part]
    view = on_gpu.permute(order) if hasattr(on_gpu, "permute") else on_gpu.transpose(order)
    return packed[part].transpose(order), view


@pytest.mark.parametrize("seed", range(4))
def test_random_views_give_the_bits_of_the_cpu(gpu, seed):
    rng = np.random.default_rng(seed)
    for _ in range(100):
        on_host, on_gpu = random_view(rng, gpu)
        axes = tuple(rng.permutation(on_host.ndim)[: rng.integers(1, on_host.ndim + 1)].tolist())
        for function, options in (
            (ik.sum, {"axis": axes}),
            (ik.max, {"axis": axes}),
            (ik.argmin, {"axis": axes}),
            (ik.scan, {"axis": axes[0]}),
            (ik.scan, {"axis": axes[0], "exclusive": True, "initial": 1}),
            (ik.scan, {"axis": axes[0], "exclusive": True, "op": "min"}),
        ):
            same = ik.digest(function(on_gpu, **options)) == ik.digest(function(on_host, **options))
            assert same, (function.__name__, on_host.dtype, on_host.shape, on_host.strides, options)


@pytest.mark.parametrize("shape", [(50, 700), (3000, 9), (100_000, 4), (3000, 200)])
def test_an_exclusive_scan_may_be_in_place(gpu, shape):
    packed = noise(shape, "float32")
    x = gpu.upload(packed)
    assert ik.digest(ik.scan(x, exclusive=True, out=x)) == ik.digest(ik.scan(packed, exclusive=True))


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "uint8"])
@pytest.mark.parametrize("shape", [(5_000_011,), (70, 40_004)])
def test_long_lines_keep_their_segments_and_widen(gpu, shape, dtype):
    x = np.abs(noise(shape, "float64")).astype(dtype)
    heads = (noise(shape, "float64", 1) > 90).astype(np.uint8) * 128
    heads.flat[0] = 1
    for segments in (None, heads, heads.reshape(-1, shape[-1])[0]):
        on_gpu = None if segments is None else gpu.upload(segments)
        for options in ({}, {"exclusive": True, "initial": 3}, {"op": "max", "exclusive": True}):
            expected = ik.digest(ik.scan(x, axis=-1, segments=segments, **options))
            assert ik.digest(ik.scan(gpu.upload(x), axis=-1, segments=on_gpu, **options)) == expected, options


def test_more_streams_than_kept_tile_states_work_at_once(gpu):
    def work(x):
        # The convolution's scratch must come from the spare blocks of its own stream.
        filtered = ik.dsp.convolve(x[:, 0], x[:300, 1], method="fft")
        return ik.sum(x), ik.scan(x, axis=0), ik.argmax(x, axis=0), filtered

    def repeat(seed):
        packed = noise((100_003, 3), "float32", seed)
        expected = [ik.digest(result) for result in work(packed)]
        with gpu.new_stream():
            x = gpu.upload(packed)
            turns = [work(x) for _ in range(10)]
            return all([ik.digest(result) for result in turn] == expected for turn in turns)

    with ThreadPoolExecutor(12) as pool:
        assert all(pool.map(repeat, range(12)))
