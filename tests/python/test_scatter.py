import math
import pickle
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest

import isokern as ik


def same(got, wanted):
    got, wanted = np.asarray(got), np.asarray(wanted)
    return got.dtype == wanted.dtype and np.array_equal(got, wanted, equal_nan=got.dtype.kind == "f")


def spread_values(rng, shape, dtype, octaves):
    return np.ldexp(rng.standard_normal(shape), rng.integers(-octaves, octaves + 1, shape)).astype(dtype)


def exact_cells(index, values, size, **options):
    return np.stack([ik.sum(values[index == cell], 0, exact=True, **options) for cell in range(size)])


@pytest.mark.parametrize(("dtype", "octaves"), [("float32", 0), ("float32", 40), ("float64", 3)])
def test_a_cell_is_the_exact_sum_of_its_values(device, dtype, octaves):
    rng = np.random.default_rng(octaves)
    index = np.minimum(rng.geometric(0.2, 70_001) - 1, 59).astype("int32")
    for values in (spread_values(rng, shape, dtype, octaves) for shape in (70_001, (70_001, 3))):
        assert same(ik.scatter_add(index, values, 61, device=device), exact_cells(index, values, 61))


@pytest.mark.parametrize("name", ["cpu", "cuda"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_cells_round_once_over_the_whole_range(name, present, dtype):
    rng, limits = np.random.default_rng(1), np.finfo(dtype)
    # Each cell has a scale of its own, and terms that cancel or tie.
    scales = rng.integers(limits.minexp - limits.nmant, limits.maxexp, (3000, 1))
    steps = rng.choice([0, 1, limits.nmant, limits.nmant + 1, limits.nmant + 2, 70, 200], (3000, 6))
    values = np.ldexp(
        rng.choice([1, -1, 1.5, 1 + limits.eps, 2 - limits.eps], (3000, 6)), scales - steps
    ).astype(dtype)
    values[:4, :2] = [[np.inf, 1], [np.inf, -np.inf], [np.nan, 1], [-np.inf, -np.inf]]
    order = rng.permutation(values.size)
    got = ik.scatter_add(order // 6, values.ravel()[order], 3000, device=present(name))
    assert same(got, ik.sum(values, 1, exact=True))


def test_cells_of_a_moderate_range_round_once(device):
    rng = np.random.default_rng(8)
    # Leading terms that cancel, and then ties and the bits that break them.
    steps = rng.choice([0, 0, 1, 23, 24, 25, 26, 35, 47, 48, 60], (20_000, 5))
    values = np.ldexp(rng.choice([1, -1, 1.5, -1.5, 1 + 2**-23], steps.shape), -steps).astype("float32")
    got = ik.scatter_add(np.arange(values.size) // 5, values.ravel(), len(values), device=device)
    assert same(got, ik.sum(values, 1, exact=True))


def test_special_values_stay_in_their_cells(jit_device):
    values = np.float32([np.inf, -np.inf, np.nan, -np.inf, np.inf, 1, 2**-149])
    got = ik.scatter_add([0, 0, 1, 2, 3, 4, 4], values, 6, device=jit_device)
    assert same(got, np.float32([np.nan, np.nan, -np.inf, np.inf, 1, 0]))


@pytest.mark.parametrize("name", ["cpu", "cuda", "opencl"])
def test_large_calls_take_every_route(name, present):
    rng = np.random.default_rng(2)
    # A hot cell, sparse cells in several passes, and wide rows: few to a cell, and too many.
    for rows, width, size in ((2_000_000, 1, 1), (1000, 1, 3_000_000), (4000, 64, 70_000), (70_000, 64, 30)):
        index = rng.integers(0, size, rows)
        # Sums of these are exact in float64.
        values = (
            rng.integers(-(2**23), 2**23, (rows, width)) * 2.0 ** rng.integers(-8, 0, (rows, 1))
        ).astype("float32")
        wanted = np.stack([np.bincount(index, column, size) for column in values.T], 1).astype("float32")
        assert same(ik.scatter_add(index, values, size, device=present(name)), wanted), size


def hard_values(rng, shape, dtype):
    """Each column has a scale of its own, and terms that cancel, tie, overflow or are not finite."""
    limits = np.finfo(dtype)
    digits = limits.nmant
    scales = rng.integers(limits.minexp - digits, limits.maxexp, shape[1])
    scales[:3] = limits.maxexp - 1, limits.minexp, 0
    steps = rng.choice([0, 0, 1, digits, digits + 1, digits + 2, 53, 54, 2 * digits + 2, 107, 200], shape)
    terms = rng.choice([1, -1, 1.5, -1.5, 1 + limits.eps, 2 - limits.eps, -0.0], shape)
    values = np.ldexp(terms, scales - steps).astype(dtype)
    values[rng.integers(0, shape[0], 9), rng.integers(0, shape[1], 9)] = [np.inf, -np.inf, -np.nan] * 3
    return values


@pytest.mark.usefixtures("many_threads")
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("rows", "width"), [(20_000, 8), (3000, 13), (2000, 64), (500, 1029)])
def test_wide_rows_round_once(dtype, rows, width):
    rng, size = np.random.default_rng(width), 400
    # One cell is cut into pieces, and the others have any number of rows from none up.
    index = np.where(rng.random(rows) < 0.5, 77, rng.zipf(1.3, rows) % size)
    for values in hard_values(rng, (rows, width), dtype), spread_values(rng, (rows, width), dtype, 12):
        wanted = exact_cells(index, values, size)
        for name in ("serial", "cpu"):
            assert ik.scatter_add(index, values, size, device=name).tobytes() == wanted.tobytes(), name


@pytest.mark.parametrize("name", ["cuda", "opencl"])
def test_wide_rows_have_the_bits_of_a_gpu(name, present):
    rng = np.random.default_rng(9)
    index, values = rng.integers(0, 300, 1000), spread_values(rng, (1000, 24), "float32", 40)
    assert ik.digest(ik.scatter_add(index, values, 300, device=present(name))) == ik.digest(
        ik.scatter_add(index, values, 300, device="cpu")
    )


@pytest.mark.parametrize("given", ["float16", "float32", "float64"])
@pytest.mark.parametrize("result", ["float16", "float32", "float64"])
def test_wide_rows_are_converted_as_narrow_ones(given, result):
    rng = np.random.default_rng(10)
    index, values = rng.integers(0, 50, 200), spread_values(rng, (200, 9), given, 8)
    wanted = np.stack([ik.scatter_add(index, column, 50, dtype=result) for column in values.T], 1)
    assert same(ik.scatter_add(index, values, 50, dtype=result), wanted)


@pytest.mark.usefixtures("many_threads")
@pytest.mark.parametrize("size", [30_000, 1_500_000])
def test_threads_share_narrow_rows_of_many_cells(size):
    rng, rows = np.random.default_rng(size), 300_001
    index = np.where(rng.random(rows) < 0.6, size - 1, rng.integers(0, size, rows))
    assert same(ik.bincount(index.astype("int32")), np.bincount(index))
    for width, dtype in (1, "float32"), (3, "float64"), (2, "int64"):
        # Sums of these are exact in float64.
        values = (rng.integers(-(2**23), 2**23, (rows, width)) << rng.integers(0, 9, (rows, 1))).astype(dtype)
        wanted = np.stack([np.bincount(index, column, size) for column in values.T], 1).astype(dtype)
        assert same(ik.scatter_add(index, values, size), wanted), dtype


@pytest.mark.usefixtures("many_threads")
def test_threads_share_more_rows_than_are_dealt_at_once():
    rng, rows, size = np.random.default_rng(11), 530_000, 40_000
    index, values = rng.integers(0, size, rows), rng.integers(-99, 99, (rows, 16), "int32")
    assert same(ik.scatter_add(index, values, size), ik.scatter_add(index, values, size, device="serial"))


def test_any_dtype_and_shape():
    rng = np.random.default_rng(3)
    index = rng.integers(0, 5, (4, 50)).astype("uint8").T
    for dtype in ("bool", "int8", "uint32", "int64", "uint64", "complex64"):
        values = (rng.integers(0, 2**31, (50, 4, 2)) * (1j + 1 if dtype == "complex64" else 1)).astype(dtype)
        assert same(ik.scatter_add(index, values, 5), exact_cells(index, values, 5))
    halves = rng.standard_normal((50, 4)).astype("float16")
    assert same(
        ik.scatter_add(index, halves, 5), exact_cells(index, halves, 5, dtype="float32").astype("float16")
    )
    assert same(ik.scatter_add(index, 0.5, 5), np.bincount(index.ravel()) / 2)
    assert same(ik.scatter_add([0, 0], np.int8([100, 100]), 1, dtype="int8"), np.int8([-56]))
    assert same(ik.scatter_add([], np.zeros((0, 3), "float32"), 2), np.zeros((2, 3), "float32"))
    assert ik.scatter_add([0], np.zeros((1, 0)), 2).shape == (2, 0)


def test_the_first_bad_index_is_named_and_nothing_is_written(device):
    index, out = np.zeros(50_000, "int32"), np.full(3, 7, "float32")
    index[[777, 40_000]] = -1, 3
    with pytest.raises(ik.InvalidArgument, match="index -1 at position 777 is out of range for 3 cells"):
        ik.scatter_add(index, np.ones(50_000, "float32"), 3, out=out, device=device)
    assert (out == 7).all()


def test_bincount(wide_device):
    rng = np.random.default_rng(4)
    x, weights = rng.integers(0, 40, 5000).astype("int32"), rng.standard_normal(5000)
    assert same(ik.bincount(x, minlength=50, device=wide_device), np.bincount(x, minlength=50))
    assert same(ik.bincount(x, weights, device=wide_device), [math.fsum(weights[x == k]) for k in range(40)])
    assert same(ik.bincount([], minlength=2), [0, 0])


@pytest.mark.parametrize("name", ["cpu", "cuda"])
@pytest.mark.parametrize("dtype", ["float32", "float64", "int16"])
def test_histograms_are_numpys(name, present, dtype):
    rng = np.random.default_rng(5)
    x = (rng.standard_normal((100, 200)) * 30).round(1).astype(dtype)
    cases = [
        {},
        {"bins": 1},
        {"bins": 20, "range": np.array([-1.0, 1.0])},
        {"bins": 700, "range": (-35, 35)},
        {"bins": 70_000},
        {"bins": [-50, -0.1, 3, 3, 20]},
    ]
    for options in cases:
        assert all(
            map(same, ik.histogram(x.T, device=present(name), **options), np.histogram(x, **options))
        ), options
    for data in (x[:0], x[:1, :1], np.where(x > 50, np.nan, x)):
        options = {"range": (-9, 9)} if data.size > 1 else {}
        assert all(map(same, ik.histogram(data, device=name, **options), np.histogram(data, **options)))
    options = {"weights": rng.random(x.shape), "density": True}
    np.testing.assert_allclose(
        ik.histogram(x, device=name, **options)[0], np.histogram(x, **options)[0], rtol=1e-12
    )


@pytest.mark.parametrize("name", ["cpu", "cuda", "opencl"])
def test_each_segment_has_the_bits_of_its_sum(name, present):
    rng = np.random.default_rng(6)
    cases = [([3, 0, 1, 16, 17, 0, 255, 256, 257, 5000], (), "float32"), ([2, 40, 0], (2, 3), "complex64")]
    if name != "opencl":
        cases += [([70_000, 200_001], (), "float64"), ([30, 300], (2,), "int8"), ([100, 0], (), "float16")]
    for lengths, trailing, dtype in cases:
        offsets = 5 + np.cumsum([0, *lengths])
        x = (rng.standard_normal((offsets[-1] + 2, *trailing)) * 40).astype(dtype)
        wanted = [ik.sum(x[begin:end], 0) for begin, end in pairwise(offsets)]
        assert same(ik.segment_sum(x, offsets, device=present(name)), wanted), dtype


def test_results_are_of_the_callers_kind(gpu):
    x, index = gpu.upload(np.float32([1, 2, 4])), gpu.upload(np.array([1, 0, 1]))
    results = (
        ik.scatter_add(index, x, 2),
        ik.segment_sum(x, [0, 1, 3]),
        ik.bincount(index),
        *ik.histogram(x, 2),
    )
    assert [gpu.download(each).tolist() for each in results] == [[2, 5], [1, 6], [1, 2], [2, 1], [1, 2.5, 4]]


def test_parts_give_the_bits_of_one_call():
    rng = np.random.default_rng(7)
    index = rng.integers(0, 9, 3000)
    values = spread_values(rng, (3000, 2), "float64", 3) * np.repeat([1e-40, 1, 1e30], 1000)[:, None]
    values[5, 0] = np.inf
    cuts = [slice(2000, None), slice(0, 0), slice(0, 1000), slice(1000, 2000)]
    for terms in (values, -values.astype("float32"), rng.integers(-(2**62), 2**62, 3000)):
        parts = pickle.loads(pickle.dumps([ik.PartialScatter(index[cut], terms[cut], 9) for cut in cuts]))
        assert same(sum(parts).result(), ik.scatter_add(index, terms, 9))
    parts = [ik.PartialHistogram(index[cut], 4, (1, 7), weights=values[cut, 1]) for cut in cuts]
    whole = pickle.loads(pickle.dumps(sum(parts)))
    assert all(map(same, (whole.result(), whole.edges), ik.histogram(index, 4, (1, 7), weights=values[:, 1])))
    assert whole.count == 3000


def test_a_damaged_state_is_refused_or_opens():
    for part in (ik.PartialScatter([1], [0.5], 2), ik.PartialHistogram([1.0], 2, (0, 1))):
        state, refusals = part.state(), 0
        for place in range(len(state)):
            for word in (-1, 0, 33, 2**62):
                damaged = state.copy()
                damaged[place] = word
                try:
                    (type(part).from_state(damaged) + part).result()
                except (ik.FormatError, ik.InvalidArgument):
                    refusals += 1
        assert refusals > 20


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ik.scatter_add([0.5], [1], 2), "indices must be integers"),
        (lambda: ik.scatter_add([0, 1], [1], 2), "must start with the indices' shape"),
        (lambda: ik.scatter_add(np.uint64([2**63]), [1], 2), f"index {2**63} at"),
        (lambda: ik.bincount([3, -2]), "index -2 at position 1"),
        (lambda: ik.segment_sum([1, 2], [0, 2, 1]), "segment 1 runs from 2 to 1"),
        (lambda: ik.segment_sum([1, 2], [0, 3]), "at most 2"),
        (lambda: ik.histogram([1, np.nan]), "must be finite"),
        (lambda: ik.histogram([1], [2, 1]), "must not fall"),
        (lambda: ik.histogram(np.float32([1e8, 1e8 + 8]), 100), "cannot divide"),
        (lambda: ik.PartialHistogram([1]), "give a range"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(ik.InvalidArgument, match=message):
        call()


def test_the_k_means_example_prints_one_digest(root):
    command = [sys.executable, root / "examples/kmeans.py", "--points", "3000"]
    lines = [line.split() for line in subprocess.check_output(command, text=True).splitlines()]
    assert [line[0] for line in lines[:2]] == ["serial", "cpu"]
    assert len({tuple(line[1:5]) for line in lines}) == 1
