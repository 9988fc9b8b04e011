"""Sorts and selections give NumPy's results, bit for bit, for any dtype, axis and layout."""

import numpy as np
import pytest

import isokern as ik

REAL_DTYPES = ["bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
REAL_DTYPES += ["float16", "float32", "float64"]
DTYPES = [*REAL_DTYPES, "complex64", "complex128"]


def assert_same(actual, expected):
    expected = np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.tobytes() == expected.tobytes()


def is_slow(device):
    """A software driver takes most of a second to compile each kernel."""
    return all(each.get("software") for each in ik.devices() if each["name"].startswith(device)) and (
        device in ("opencl", "webgpu")
    )


def dtypes_for(device):
    return ["float32"] if is_slow(device) else DTYPES


def elements(rng, shape, dtype):
    """Of any bits, or of a few values; floats hold both zeros, infinities and NaNs of both signs."""
    dtype = np.dtype(dtype)
    if dtype.kind == "c":
        parts = elements(rng, (*shape, 2), f"float{4 * dtype.itemsize}")
        return parts.view(dtype).reshape(shape)
    size = int(np.prod(shape))
    if dtype.kind == "b":
        return rng.random(shape) < rng.choice([0.02, 0.5, 0.98])
    x = rng.integers(0, 256, size * dtype.itemsize, np.uint8).view(dtype)
    style = rng.integers(4)
    if style == 1:
        x = rng.choice(x[:5], size) if size else x
    elif style == 2:
        x = (rng.standard_normal(size) * 40).astype(np.int64).astype(dtype)
    elif style == 3 and dtype.kind == "f":
        x = rng.standard_normal(size).astype(dtype)
    if dtype.kind == "f":
        special = np.array([0.0, -0.0, np.inf, -np.inf, np.nan, -np.nan], dtype)
        x = np.where(rng.random(size) < rng.choice([0, 0.001, 0.3]), rng.choice(special, size), x)
    return x.reshape(shape)


def random_view(rng, dtype, most=6000):
    """Of up to four axes in any order, some of them strided or reversed."""
    rank = rng.integers(1, 5)
    shape = np.maximum(most ** (rng.dirichlet(np.ones(rank)) * rng.uniform(0.4, 1)), 1).astype(int)
    steps = rng.choice([1, 1, 1, 2, -1], rank)
    x = elements(rng, tuple(shape * abs(steps)), dtype)[tuple(slice(None, None, step) for step in steps)]
    return x.transpose(rng.permutation(rank)) if rng.integers(2) else x


def stable_order(x, axis=-1, descending=False):
    if descending:
        with np.errstate(invalid="ignore"):
            x = -x if x.dtype.kind in "fc" else ~x
    return np.argsort(x, axis, kind="stable")


def check_sort(x, device, axis=-1, descending=False):
    order = stable_order(x, axis, descending)
    assert_same(ik.argsort(x, axis, descending, device=device), order)
    assert_same(ik.sort(x, axis, descending, device=device), np.take_along_axis(x, order, axis))


def test_sorts_of_random_views(device):
    rng = np.random.default_rng(1)
    for dtype in dtypes_for(device):
        for _ in range(4 if is_slow(device) else 20):
            x = random_view(rng, dtype)
            check_sort(x, device, int(rng.integers(-x.ndim, x.ndim)), bool(rng.integers(2)))
        assert_same(ik.argsort(x, None, device=device), stable_order(x, None))


def test_lines_of_each_length_that_kernels_tell_apart(device):
    rng = np.random.default_rng(2)
    lengths = [1, 2, 17, 24, 25, 256, 257, 1024, 1025, 2049, 4096, 4097, 8192, 8193, 20_001]
    for dtype in ["float32"] if is_slow(device) else ["bool", "float16", "float32", "int64"]:
        for length in lengths:
            lines = (9000 if is_slow(device) else 40_000) // length + 1
            check_sort(elements(rng, (lines, length), dtype), device, descending=bool(rng.integers(2)))
    if not is_slow(device):
        check_sort(elements(rng, (30_000, 25), "float32"), device)


def test_long_lines_however_their_values_are_spread(device):
    rng = np.random.default_rng(3)
    size = 150_001
    small = rng.integers(0, 50_000, size)
    rare = rng.random(size) < 0.01
    for x in [
        small,
        np.where(rare, 2**62, small),
        np.where(rare, 2**30, small).astype(np.int32),
        np.where(rare, rng.standard_normal(size), -0.0).astype(np.float32),
        np.arange(size, dtype=np.float32)[::-1],
        np.full(size, 7, np.int32),
        1 + small * 2.0**-52 * np.where(rare, 2**40, 1),
        elements(rng, (3, size // 2), "float64"),
        elements(rng, (size,), "float16"),
        elements(rng, (size,), "int8"),
    ][: 1 if is_slow(device) else None]:
        check_sort(x, device)


def test_a_line_beyond_the_cache_and_columns_that_go_in_groups():
    rng = np.random.default_rng(4)
    x = rng.permutation((1 << 22) + 5).astype(np.int32)
    assert_same(ik.sort(x, device="serial"), np.arange(x.size, dtype=np.int32))
    check_sort(elements(rng, (3, 500, 300), "float64"), "cpu", axis=1)


def test_bfloat16_and_any_byte_for_true(device, library):
    bfloat16 = library("ml_dtypes").bfloat16
    x = np.random.default_rng(5).integers(0, 1 << 16, 3000, np.uint16).view(bfloat16)
    assert_same(ik.sort(x, device=device), x[stable_order(x.astype(np.float32))])
    flags = np.tile(np.uint8([7, 0, 1, 255, 0]), 1000)
    assert_same(ik.sort(flags.view(bool), device=device), flags[stable_order(flags != 0)].view(bool))


def test_topk_is_the_head_of_the_sort(device):
    rng = np.random.default_rng(6)
    cases = [
        ((70_001,), 3),
        ((9, 5000), 7),
        ((300, 257), 1),
        ((70, 333), 8),
        ((4, 90), 90),
        ((2, 20_000), 900),
        ((5, 9), 0),
    ]
    for dtype in (
        ["float32"] if is_slow(device) else ["bool", "int8", "float16", "float32", "uint64", "complex64"]
    ):
        for shape, k in cases[: 2 if is_slow(device) else None]:
            x, largest = elements(rng, shape, dtype), bool(rng.integers(3))
            order = stable_order(x, descending=largest)[..., :k]
            for view, axis in [(x, -1), (np.ascontiguousarray(x.T), 0)]:
                values, indices = ik.topk(view, k, axis, largest=largest, device=device)
                assert_same(np.moveaxis(indices, axis, -1), order)
                assert_same(np.moveaxis(values, axis, -1), np.take_along_axis(x, order, -1))


def test_quantiles(device):
    rng = np.random.default_rng(7)
    on_webgpu = device.startswith("webgpu")
    for dtype in ["float32"] if is_slow(device) or on_webgpu else ["float32", "float64", "int32", "uint8"]:
        for _ in range(3 if is_slow(device) else 12):
            x = random_view(rng, dtype)
            if x.dtype.kind != "f":
                x = x // 4
            elif on_webgpu or rng.integers(2):
                x = np.where(rng.random(x.shape) < 1e-3, np.nan, rng.standard_normal(x.shape)).astype(dtype)
            axis = [None, -1, tuple(rng.permutation(x.ndim)[: rng.integers(x.ndim + 1)])][rng.integers(3)]
            q = [float(rng.random()), 0.5, 1.0, rng.random((2, 3)), [0.0, 0.25]][
                rng.integers(3 if on_webgpu else 5)
            ]
            keepdims = bool(rng.integers(2))
            with np.errstate(all="ignore"):
                expected = np.quantile(x, q, axis, keepdims=keepdims)
            actual = ik.quantile(x, q, axis, keepdims=keepdims, device=device)
            assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
            np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-6 if on_webgpu else 0)


def test_quantiles_of_narrow_dtypes_do_not_overflow():
    assert ik.quantile(np.int8([-128, 127]), 0.5) == -0.5
    assert_same(ik.quantile(np.float16([-60_000, 60_000]), 0.75), np.float16(30_000))


def test_quantiles_reach_the_ends_of_the_range():
    assert (
        ik.quantile(np.float32([-3e38, 3e38]), [0, 0.5, 1]).tolist() == np.float32([-3e38, 0, 3e38]).tolist()
    )
    assert ik.quantile([-np.inf, 1, np.inf], [0, 0.2, 0.5, 0.9, 1]).tolist() == [
        -np.inf,
        -np.inf,
        1,
        np.inf,
        np.inf,
    ]


def test_searchsorted(device):
    rng = np.random.default_rng(8)
    for dtype in ["float32"] if is_slow(device) else DTYPES:
        for size in [0, 1, 2, 64, 1000]:
            pool = elements(rng, (size + 30,), dtype)
            line = pool[:size][stable_order(pool[:size])]
            values = rng.choice(pool, (40, 7)).T
            for side in ["left", "right"]:
                assert_same(
                    ik.searchsorted(line, values, side, device=device), np.searchsorted(line, values, side)
                )


def test_searchsorted_compares_in_the_common_dtype():
    for line, values in [
        (np.float32([0.1, 0.2]), 0.1),
        (np.uint8([0, 200]), [-1, 300]),
        (np.arange(9)[::2], [2.5]),
        (np.arange(3), [1 + 1j, 1 - 1j]),
    ]:
        assert_same(ik.searchsorted(line, values, "right"), np.searchsorted(line, values, "right"))


def test_compress_and_nonzero(device):
    rng = np.random.default_rng(9)
    for dtype in dtypes_for(device):
        for _ in range(2 if is_slow(device) else 6):
            x = random_view(rng, dtype, 20_000 if is_slow(device) else 200_000)
            mask = elements(rng, x.shape, "bool")
            assert_same(ik.compress(mask, x, device=device), x[mask])
            axis = int(rng.integers(x.ndim))
            along = elements(rng, (max(x.shape[axis] - rng.integers(2), 0),), "bool")
            assert_same(ik.compress(along, x, axis, device=device), np.compress(along, x, axis))
            with np.errstate(invalid="ignore"):
                expected = np.nonzero(x)
            for actual, indices in zip(ik.nonzero(x, device=device), expected, strict=True):
                assert_same(actual, indices)
    mask = elements(rng, (100_003,), "int8")[3:]
    assert_same(ik.compress(mask, np.arange(100_000), device=device), np.flatnonzero(mask))


def test_unique(device):
    rng = np.random.default_rng(10)
    for dtype in ["float32"] if is_slow(device) else DTYPES:
        for _ in range(2 if is_slow(device) else 6):
            x = random_view(rng, dtype)
            values, inverse, counts = ik.unique(x, True, True, device=device)
            with np.errstate(invalid="ignore"):
                _, firsts, places, sizes = np.unique(x, True, True, True)
            assert_same(values, x.ravel()[firsts])
            assert_same(inverse, places)
            assert_same(counts, sizes)
            assert_same(ik.unique(x, device=device), values)


@pytest.mark.parametrize("shape", [(0,), (0, 3), (3, 0)])
def test_empty_inputs(device, shape):
    x = np.zeros(shape, np.float32)
    check_sort(x, device)
    assert_same(ik.topk(x, 0, device=device)[1], np.zeros((*shape[:-1], 0), np.int64))
    assert_same(ik.searchsorted(np.float32([1]), x, device=device), np.zeros(shape, np.int64))
    assert_same(ik.compress([], x, -1, device=device), np.compress([], x, -1))
    assert [indices.shape for indices in ik.nonzero(x, device=device)] == [(0,)] * len(shape)
    assert [each.shape for each in ik.unique(x, True, True, device=device)] == [(0,), shape, (0,)]


def test_out(device):
    x = elements(np.random.default_rng(11), (5, 9000), "float32")
    for view, axis in [(x.copy(), 1), (x.copy(), 0), (x.copy()[:, ::2], 1)]:
        expected = ik.sort(view, axis)
        assert ik.sort(view, axis, device=device, out=view) is view
        assert_same(view, expected)
    whole = np.arange(9000)[::-1].copy()
    assert_same(ik.argsort(whole, device=device, out=whole), np.arange(9000)[::-1])
    out = np.empty((2, 5), np.float32).T, np.empty((5, 2), np.int64)
    assert ik.topk(x, 2, device=device, out=out)[0] is out[0]
    assert_same(out[1], stable_order(x, descending=True)[:, :2])
    two = np.empty(2, np.int64)
    assert ik.compress([1, 0, 1], [4, 5, 6], device=device, out=two).tolist() == [4, 6]
    assert ik.nonzero([0, 3, 3], device=device, out=(two,))[0].tolist() == [1, 2]
    assert ik.unique([9, 8, 9], device=device, out=two) is two
    assert two.tolist() == [8, 9]


def test_results_stay_on_the_gpu(gpu):
    host = np.random.default_rng(12).integers(0, 999, 50_000).astype(np.float32)
    x = gpu.upload(host)
    for call in [
        ik.sort,
        lambda x: ik.topk(x, 5)[0],
        lambda x: ik.quantile(x, 0.3),
        lambda x: ik.compress(host > 500, x),
        lambda x: ik.unique(x, return_counts=True)[0],
    ]:
        result = call(x)
        assert type(result) is type(x)
        assert ik.digest(result) == ik.digest(call(host))


def test_a_cuda_graph_sorts_each_new_input(gpu):
    rng = np.random.default_rng(13)
    x = gpu.upload(elements(rng, (2, 20_000), "float32"))

    def work():
        return ik.argsort(x), ik.topk(x, 3)[1], ik.quantile(ik.argsort(x), 0.3)

    work()
    results, replay = gpu.capture(work)
    for _ in range(2):
        x[...] = gpu.upload(elements(rng, x.shape, "float32"))
        gpu.synchronize()
        replay()
        gpu.synchronize()
        assert list(map(ik.digest, results)) == list(map(ik.digest, work()))


LINE = np.arange(4.0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ik.sort(LINE, 1), "sort: axis 1"),
        (lambda: ik.sort(LINE[1:], out=LINE[:3]), "out overlaps"),
        (lambda: ik.argsort(np.broadcast_to(np.int8(0), 2**32)), "limit"),
        (lambda: ik.topk(LINE, 5), "k must be from 0 to the axis's length 4, not 5"),
        (lambda: ik.topk(LINE, 1, out=(np.empty(1),)), "each of the 2 results"),
        (lambda: ik.topk(LINE, 1, out=np.empty(1)), "must be a tuple"),
        (lambda: ik.topk([1, 2], 1, out=(np.empty(1, np.int64),) * 2), "two arrays of out overlap"),
        (lambda: ik.quantile(LINE, np.nan), "q must be from 0 to 1"),
        (lambda: ik.quantile(LINE[:0], 0.5), "no numbers"),
        (lambda: ik.quantile(LINE + 1j, 0.5), "must be real"),
        (lambda: ik.searchsorted([[1]], 1), "must be a vector"),
        (lambda: ik.searchsorted(LINE, 1, "middle"), "side"),
        (lambda: ik.compress([1] * 5, LINE), "only 4 to choose from"),
        (lambda: ik.compress([[1, 0]], LINE), "must be a vector"),
        (lambda: ik.compress([1, 0], LINE, out=np.empty(2)), r"out must be float64 of shape \(1,\)"),
        (lambda: ik.nonzero(3), "no axes"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ik.InvalidArgument, match=message):
        call()
