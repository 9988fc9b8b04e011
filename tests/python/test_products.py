"""matmul and conv2d: their definition to the bit, NumPy's values, and any layout."""

import itertools
import math

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import isokern as ik

CHAIN = 256


def values(rng, shape, dtype="float32"):
    dtype = np.dtype(dtype)
    if dtype.kind == "c":
        return (rng.standard_normal(shape) + 1j * rng.standard_normal(shape)).astype(dtype)
    if dtype.kind == "f":
        return rng.standard_normal(shape).astype(dtype)
    return (
        rng.random(shape) < 0.05
        if dtype.kind == "b"
        else rng.integers(0, 1 << 64, shape, np.uint64).astype(dtype)
    )


def scrambled(rng, array):
    """The same elements, with the axes in any order in memory, and some reversed or with gaps."""
    order = rng.permutation(array.ndim)
    steps = rng.choice([1, 1, 1, 1, -1, 2], array.ndim)
    memory = np.ones([array.shape[axis] * abs(steps[axis]) for axis in order], array.dtype)
    view = memory.transpose(np.argsort(order))[tuple(slice(None, None, step) for step in steps)]
    view[...] = array
    return view


def assert_same(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.tobytes() == expected.tobytes()


def assert_within_bound(actual, a, b):
    wide_a, wide_b = a.astype(np.longdouble), b.astype(np.longdouble)
    terms = a.shape[-1]
    roundings = min(terms, CHAIN) + math.ceil(math.log2(math.ceil(terms / CHAIN)))
    bound = roundings * np.finfo(actual.dtype).eps / 2 * (abs(wide_a) @ abs(wide_b))
    assert (abs(actual - wide_a @ wide_b) <= bound).all()


def assert_as_on_cpu(actual, expected, device):
    """WGSL may round a product before it adds it."""
    if device != "webgpu" or expected.dtype.kind in "biu":
        return assert_same(actual, expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    return np.testing.assert_allclose(
        actual, expected, 0, 32 * np.finfo(expected.dtype).eps * abs(expected).max(initial=1)
    )


def defined(a, b):
    """The contract's definition for two matrices, from the element-wise fma and sum."""
    totals = []
    for first in range(0, len(b), CHAIN):
        total = np.zeros((len(a), b.shape[1]), a.dtype)
        for k in range(first, min(first + CHAIN, len(b))):
            total = ik.fma(a[:, k, None], b[k], total, device="serial")
        totals.append(total)
    return ik.sum(np.stack(totals), 0, device="serial") + a.dtype.type(0)


def convolved(x, w, stride, padding, dilation, groups):
    """Through stored patches."""
    padded = np.pad(x, [(0, 0), (0, 0), *((zeros, zeros) for zeros in padding)])
    reach = [(taps - 1) * step + 1 for taps, step in zip(w.shape[2:], dilation, strict=True)]
    windows = sliding_window_view(padded, reach, (2, 3))
    windows = windows[:, :, :: stride[0], :: stride[1], :: dilation[0], :: dilation[1]]
    images, _, height, width = windows.shape[:4]
    patches = windows.transpose(0, 1, 4, 5, 2, 3).reshape(images, groups, -1, height * width)
    product = ik.matmul(w.reshape(groups, len(w) // groups, -1), patches, device="serial")
    return product.reshape(images, len(w), height, width)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "shape", [(7, 70, 1), (13, 35, 255), (2, 2, 2049), (1, 100, 257), (9, 17, 7 * CHAIN - 3)]
)
def test_an_output_is_chains_of_fma_and_their_sum(shape, dtype):
    rng = np.random.default_rng(1)
    m, n, k = shape
    a, b = values(rng, (m, k), dtype), values(rng, (k, n), dtype)
    product = ik.matmul(a, b)
    assert_same(product, defined(a, b))
    assert_within_bound(product, a, b)


def test_sizes_around_tiles_and_chains_in_any_layout(device, widest_float):
    rng = np.random.default_rng(2)
    sides = [1, 1, 2, 3, 5, 6, 7, 8, 9, 16, 31, 33, 63, 64, 65, 127, 129, 200]
    lengths = [1, 2, 7, 8, 17, 32, 33, 255, 256, 257, 511, 513, 769, 1300]
    for dtype in ["float32", widest_float] * 25:
        m, n, k = rng.choice(sides), rng.choice(sides), rng.choice(lengths)
        a, b = values(rng, (m, k), dtype), values(rng, (k, n), dtype)
        product = ik.matmul(scrambled(rng, a), scrambled(rng, b), device=device)
        assert_as_on_cpu(product, ik.matmul(a, b, device="serial"), device)
        assert_within_bound(product[-9:, -9:], a[-9:], b[:, -9:])


@pytest.mark.parametrize("shape", [(1, 1, 300_001), (3, 40, 21 * CHAIN + 1), (2, 4200, 300), (790, 530, 260)])
def test_long_and_large_products(device, shape):
    rng = np.random.default_rng(3)
    m, n, k = shape
    a, b = values(rng, (m, k)), values(rng, (k, n))
    product = ik.matmul(a, b, device=device)
    assert_as_on_cpu(product, ik.matmul(b.T, a.T, device="serial").T, device)
    assert_within_bound(product[::97, ::101], a[::97], b[:, ::101])


def test_a_row_alone_has_the_bits_that_it_has_in_a_batch(device):
    rng = np.random.default_rng(4)
    x, w = values(rng, (3, 50, 1100)), values(rng, (1100, 70))
    batch = ik.matmul(x, w, device=device)
    assert_same(ik.matmul(x[1], w, device=device), batch[1])
    assert_same(ik.matmul(x[2, 49], w, device=device), batch[2, 49])
    assert_same(ik.matmul(x, w[:, 69], device=device), batch[..., 69])
    assert_same(ik.matmul(x[0, 7], w[:, 5], device=device), batch[0, 7, 5])


def test_batches_and_vectors_broadcast_as_in_numpy(device):
    rng = np.random.default_rng(5)
    for _ in range(60):
        batch = rng.integers(1, 4, rng.integers(0, 6))
        m, n, k = rng.choice([1, 2, 5, 40], 3)
        left, right = (np.where(rng.random(len(batch)) < 0.3, 1, batch)[rng.integers(2) :] for _ in range(2))
        a = scrambled(rng, values(rng, (*left, m, k) if rng.random() < 0.8 else (k,), "int32"))
        b = scrambled(rng, values(rng, (*right, k, n) if rng.random() < 0.8 else (k,), "int32"))
        assert_same(ik.matmul(a, b, device=device), a @ b)
    repeated = np.broadcast_to(values(rng, (1, 1, 9), "int32"), (4, 9, 9))
    assert_same(ik.matmul(repeated, repeated, device=device), repeated @ repeated)


def test_integers_wrap_as_in_numpy(device):
    rng = np.random.default_rng(6)
    for first, second in [("bool", "bool"), ("int8", "int8"), ("uint32", "uint32"), ("int8", "int64")]:
        a, b = values(rng, (19, 300), first), values(rng, (300, 21), second)
        assert_same(ik.matmul(a, b, device=device), a @ b)
        assert_same(ik.matmul(a[0], b[:, :3], device=device), a[0] @ b[:, :3])
    a, b = values(rng, (19, 300), "int8"), values(rng, (300, 21), "int8")
    assert_same(ik.matmul(a, b, dtype="int32", device=device), a.astype(np.int32) @ b)
    assert ik.matmul(np.ones(256, bool), np.ones(256, bool), device=device)


def test_halves_are_multiplied_in_float32_and_rounded_once(device):
    rng = np.random.default_rng(7)
    a, b = values(rng, (20, 700), "float16"), values(rng, (30, 700), "float16").T
    wide = ik.matmul(a.astype(np.float32), b.astype(np.float32), device=device)
    assert_same(ik.matmul(a, b, device=device), wide.astype(np.float16))
    assert_same(ik.matmul(a, b, dtype="float32", device=device), wide)
    assert_same(ik.matmul(a, b.astype(np.float32), device=device), wide)


def test_complex_products_are_four_real_ones(device):
    rng = np.random.default_rng(8)
    a, b = values(rng, (2, 20, 300), "complex64"), scrambled(rng, values(rng, (300, 30), "complex64"))
    rr, ri, ir, ii = (ik.matmul(x, y, device=device) for x in (a.real, a.imag) for y in (b.real, b.imag))
    product = ik.matmul(a, b, device=device)
    assert_same(product, (rr - ii) + 1j * (ri + ir))
    np.testing.assert_allclose(product, a.astype(complex) @ b, 0, 2e-4)
    assert_same(ik.matmul(a.real, b, device=device), rr + 1j * ri)
    assert_same(ik.matmul(a, b.real, device=device), rr + 1j * ir)
    assert_same(ik.matmul(a.real, b.real, dtype="complex64", device=device), rr.astype(np.complex64))


def test_every_pair_of_dtypes_gives_numpys_result():
    rng = np.random.default_rng(16)
    for first, second in itertools.product("?bBhHiIl", repeat=2):
        a, b = values(rng, (5, 40), first), values(rng, (40, 9), second)
        assert_same(ik.matmul(a, b), a @ b)
    for first, second in itertools.product("?bBhIlLefdFD", repeat=2):
        a, b = np.arange(6).reshape(2, 3).astype(first), np.arange(12).reshape(3, 4).astype(second)
        assert_same(ik.matmul(a, b), a @ b)


def test_special_values_reach_only_their_own_outputs(wide_device):
    rng = np.random.default_rng(9)
    for dtype, rows in itertools.product(["float32", "float64"], [2, 70]):
        a, b = values(rng, (rows, 261), dtype), values(rng, (261, 67), dtype)
        a[0, 260], b[260, 5], b[0, 66], b[3, 3] = np.inf, 0, np.nan, -np.inf
        with np.errstate(invalid="ignore"):
            expected = (a[:, :, None].astype(np.float64) * b).sum(1)
        np.testing.assert_allclose(ik.matmul(a, b, device=wide_device), expected, 0, 1e-4)
        tiny = np.full((rows, 32), np.sqrt(np.finfo(dtype).smallest_subnormal), dtype)
        assert_same(ik.matmul(tiny * 8, tiny.T, device=wide_device), defined(tiny * 8, tiny.T))
        assert_same(ik.matmul(-tiny / 8, tiny.T, device=wide_device), np.zeros((rows, rows), dtype))


def test_empty_products(device):
    for first, second in [
        ((0, 3), (3, 2)),
        ((2, 0), (0, 3)),
        ((0,), (0,)),
        ((0, 2, 3), (3, 4)),
        ((2, 1, 3), (2, 3, 0)),
    ]:
        a, b = np.ones(first, np.float32), np.ones(second, np.float32)
        assert_same(ik.matmul(a, b, device=device), a @ b)
    assert ik.conv2d(np.ones((0, 2, 5, 5), "f"), np.ones((3, 2, 2, 2), "f"), device=device).shape == (
        0,
        3,
        4,
        4,
    )
    assert_same(
        ik.conv2d(np.ones((0, 3, 3), "f"), np.ones((2, 0, 3, 3), "f"), device=device),
        np.zeros((2, 1, 1), "f"),
    )


def test_results_stay_on_the_device_or_go_to_out(device):
    rng = np.random.default_rng(10)
    a, b = values(rng, (30, 30), "int32"), values(rng, (30, 30), "int32")
    assert ik.digest(ik.matmul(a, ik.to_device(b, device))) == ik.digest(a @ b)
    assert ik.digest(ik.matmul(ik.to_device(a, device), b, device="cpu")) == ik.digest(a @ b)
    out = np.zeros((30, 60), np.int32)[:, ::2].T
    assert ik.matmul(a, b, device=device, out=out) is out
    assert_same(out, a @ b)


def test_views_of_other_libraries_are_read_on_their_gpu(gpu):
    rng = np.random.default_rng(15)
    a, b = values(rng, (700, 40)), values(rng, (30, 700))
    with gpu.new_stream():
        product = ik.matmul(gpu.upload(a).T, gpu.upload(b)[::2].T)
        assert isinstance(product, gpu.array_type)
        assert_same(gpu.download(product), ik.matmul(a.T, b[::2].T))


def random_convolution(rng):
    groups = rng.choice([1, 1, 2, 5])
    channels, filters = rng.choice([1, 3, 8, 33]), rng.choice([1, 2, 7, 70])
    taps, stride, dilation = (
        rng.choice([1, 2, 3, 3, 5], 2),
        rng.choice([1, 1, 2, 3], 2),
        rng.choice([1, 1, 2], 2),
    )
    padding = rng.integers(0, 4, 2) * (rng.random() < 0.7)
    sides = np.maximum((taps - 1) * dilation + 1 - 2 * padding, 1) + rng.integers(0, [9, 40])
    shapes = (rng.integers(1, 4), groups * channels, *sides), (groups * filters, channels, *taps)
    return shapes, (tuple(stride), tuple(padding), tuple(dilation), groups)


def test_a_convolution_has_the_bits_of_a_product_with_its_patches(device, widest_float):
    rng = np.random.default_rng(11)
    for dtype in ["float32", "float32", widest_float, "int32"] * 12:
        shapes, options = random_convolution(rng)
        x, w = (values(rng, shape, dtype) for shape in shapes)
        expected = convolved(x, w, *options)
        assert_as_on_cpu(ik.conv2d(x, w, *options, device=device), expected, device)
        assert_as_on_cpu(
            ik.conv2d(scrambled(rng, x), scrambled(rng, w), *options, device=device), expected, device
        )


@pytest.mark.parametrize("dtype", ["int8", "int64", "float16", "complex64"])
def test_convolutions_of_other_dtypes(dtype):
    rng = np.random.default_rng(12)
    x, w = values(rng, (2, 6, 9, 20), dtype), values(rng, (4, 3, 3, 2), dtype)
    assert_same(ik.conv2d(x, w, 2, 1, groups=2), convolved(x, w, (2, 2), (1, 1), (1, 1), 2))


def test_padding_is_multiplied_like_any_zero(wide_device):
    w = np.ones((1, 1, 3, 3), np.float32)
    w[0, 0, 0, 0] = np.inf
    result = ik.conv2d(np.ones((1, 2, 2), np.float32), w, padding=1, device=wide_device)
    np.testing.assert_array_equal(result, [[[np.nan, np.nan], [np.nan, np.inf]]])


@pytest.mark.filterwarnings("ignore:Using padding='same'")
def test_convolutions_and_their_gradients_agree_with_torch(library):
    torch = library("torch")
    rng = np.random.default_rng(13)
    cases = [random_convolution(rng) for _ in range(30)]
    cases += [(((2, 9, 8), (3, 2, 4, 2)), (1, mode, (1, 3), 1)) for mode in ("same", "valid")]
    for shapes, options in cases:
        x, w = (torch.from_numpy(values(rng, shape, "float64")) for shape in shapes)
        torch.testing.assert_close(
            ik.conv2d(x, w, *options), torch.nn.functional.conv2d(x, w, None, *options)
        )
    x, slope = (torch.from_numpy(values(rng, shape, "float64")) for shape in [(5, 3, 21, 21), (5, 8, 11, 11)])
    gradient = ik.conv2d(x.transpose(0, 1), slope.transpose(0, 1), padding=1, dilation=2).transpose(0, 1)
    torch.testing.assert_close(gradient, torch.nn.grad.conv2d_weight(x, (8, 3, 3, 3), slope, 2, 1))
    a, b = (torch.from_numpy(values(rng, (40, 40))).bfloat16() for _ in range(2))
    assert torch.equal(ik.matmul(a, b), ik.matmul(a.float(), b.float()).bfloat16())


@pytest.mark.parametrize("name", ["cuda", "opencl", "webgpu"])
def test_every_tile_of_a_real_gpu_agrees_with_the_cpu(name, present):
    present(name)
    if all(info["software"] for info in ik.devices() if info["name"].startswith(name)):
        pytest.skip("a software device has one tile, and would take too long")
    rng = np.random.default_rng(14)
    sizes = [(2000, 2040, 1300), (60, 30_001, 530), (30, 20_000, 300), (5, 9000, 4000), (1, 9000, 4004)]
    for dtype, (m, n, k) in itertools.product(["float32", "int32" if name == "webgpu" else "float64"], sizes):
        a, b = values(rng, (m, k), dtype), values(rng, (k, n), dtype)
        expected = ik.matmul(a, b, device="cpu")
        for left, right in [(a, b), (np.asfortranarray(a), np.asfortranarray(b))]:
            assert_as_on_cpu(ik.matmul(left, right, device=name), expected, name)
    for filters in (5, 30, 60, 250):
        x, w = values(rng, (20, 60, 41, 41)), values(rng, (filters, 60, 3, 3))
        assert_as_on_cpu(ik.conv2d(x, w, 1, 1, device=name), ik.conv2d(x, w, 1, 1, device="cpu"), name)


IMAGE, FILTERS, SQUARE = np.ones((1, 4, 5, 5)), np.ones((2, 4, 3, 3)), np.ones((3, 3))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ik.matmul(SQUARE, np.float64(2)), "each needs an axis"),
        (lambda: ik.matmul(SQUARE, np.ones(4)), "rows of 3 and the second columns of 4"),
        (lambda: ik.matmul(np.ones((2, 3, 3)), np.ones((4, 3, 3))), "do not broadcast"),
        (lambda: ik.matmul(SQUARE, SQUARE, dtype="int32"), "cannot be multiplied as int32"),
        (lambda: ik.matmul(SQUARE, SQUARE, out=SQUARE), "out overlaps an input"),
        (lambda: ik.matmul(SQUARE, SQUARE, out=np.ones(9)), "out must be float64 of shape"),
        (lambda: ik.conv2d(SQUARE, FILTERS), "or one image"),
        (lambda: ik.conv2d(IMAGE, SQUARE), "w must be"),
        (lambda: ik.conv2d(IMAGE, FILTERS, groups=3), "3 groups must divide"),
        (lambda: ik.conv2d(IMAGE, FILTERS, groups=2), "the 2 channels of a group"),
        (lambda: ik.conv2d(IMAGE, FILTERS, groups=0), "groups must be from 1"),
        (lambda: ik.conv2d(IMAGE, FILTERS, stride=(1, 0)), "stride must be from 1"),
        (lambda: ik.conv2d(IMAGE, FILTERS, stride=(1, 1, 1)), "one integer or two"),
        (lambda: ik.conv2d(IMAGE, FILTERS, padding=-1), "padding must be from 0"),
        (lambda: ik.conv2d(IMAGE, FILTERS, padding=1 << 30), "the padded height"),
        (lambda: ik.conv2d(IMAGE, FILTERS, padding="full"), '"same" or "valid"'),
        (lambda: ik.conv2d(IMAGE, FILTERS, 2, "same"), "needs a stride of 1"),
        (lambda: ik.conv2d(IMAGE, FILTERS, dilation=(1, 3)), "spans a width of 7"),
        (lambda: ik.conv2d(IMAGE[:, :, :0], FILTERS, padding=2), "each height and width"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ik.InvalidArgument, match=message):
        call()
