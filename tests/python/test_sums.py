"""Sums of integers widen as NumPy's do, and running sums of floats never fall."""

import numpy as np
import pytest

import isokern as ik

INTEGERS = ["bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


def any_values(dtype, shape, seed=1):
    rng = np.random.default_rng(seed)
    if dtype == "bool":
        return rng.random(shape) < 0.5
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def half_zero(shape, dtype, seed=2):
    rng = np.random.default_rng(seed)
    return rng.random(shape, dtype) * (rng.random(shape) < 0.5)


@pytest.mark.parametrize("dtype", INTEGERS[:7])
def test_integers_give_numpys_results(device, dtype):
    x = any_values(dtype, (3, 1500, 9))
    for axis in (1, 2):
        assert_same(ik.scan(x, axis=axis, device=device), x.cumsum(axis))
        assert_same(ik.scan(x, "min", axis=axis, device=device), np.minimum.accumulate(x, axis))
    for axis in (None, 1):
        for name in ("sum", "max", "argmax"):
            assert_same(getattr(ik, name)(x, axis, device=device), getattr(np, name)(x, axis))
    flat = x.ravel()[1:]
    assert_same(ik.scan(flat, exclusive=True, initial=1, device=device)[1:], flat.cumsum()[:-1] + 1)
    heads = np.arange(flat.size) == 777
    assert_same(ik.scan(flat, segments=heads, device=device)[777:], flat[777:].cumsum())


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16"])
def test_long_narrow_arrays_are_converted_in_parts(dtype):
    x = any_values(dtype, 2_500_003)
    x[:-9] = x[0]
    assert_same(ik.argmin(x), x.argmin())
    assert_same(ik.scan(x, "max"), np.maximum.accumulate(x))
    assert_same(ik.min(x[3:].reshape(-1, 100), 1), x[3:].reshape(-1, 100).min(1))


def test_any_byte_but_zero_is_true(device):
    x = np.array([2, 0, 255] * 100, np.uint8).view(bool)
    assert ik.sum(x, device=device) == ik.sum(x, dtype="float32", device=device) == 200
    assert ik.argmax(x, device=device) == 0


@pytest.mark.parametrize("dtype", ["int8", "uint16", "bool"])
def test_an_exclusive_extreme_starts_from_the_limit_of_its_dtype(device, dtype):
    limits = (False, True) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    firsts = [ik.scan(np.ones(3, dtype), op, exclusive=True, device=device)[0] for op in ("max", "min")]
    assert firsts == list(limits)


@pytest.mark.parametrize(
    ("source", "asked"),
    [("int32", "int32"), ("int64", "int8"), ("int8", "uint32"), ("int16", "uint64"), ("uint64", "int64")],
)
def test_a_sum_wraps_in_the_dtype_that_is_asked_for(device, source, asked):
    x = any_values(source, 5001)
    assert_same(ik.sum(x, None, asked, device=device), x.sum(None, asked))
    assert_same(ik.scan(x, dtype=asked, device=device), x.cumsum(dtype=asked))


@pytest.mark.parametrize("source", ["bool", "int16", "int64", "uint64", "float32"])
def test_a_float_dtype_converts_each_term_first(device, widest_float, source):
    x = half_zero(999, source) if source == "float32" else any_values(source, 999)
    for asked in ("float32", widest_float):
        assert_same(ik.scan(x, dtype=asked, device=device), ik.scan(x.astype(asked)))


def test_arguments_come_in_numpys_order():
    x, out = np.full((3, 1), 2**30, np.int32), np.zeros(1, np.int64)
    assert ik.sum(x, 0, np.int64, out) is out
    assert out[0] == 3221225472
    assert ik.argmax(x, 0, out) is out
    assert_same(ik.scan(x, axis=0, out=x.copy()), np.cumsum(x, 0, out=x.copy()))
    with pytest.raises(TypeError, match="keywords"):
        ik.sum(x, 0, True)
    with pytest.raises(ik.InvalidArgument, match="dtype must be a float"):
        ik.sum([0.5], dtype=int)
    with pytest.raises(ik.InvalidArgument, match="dtype applies to sums and products alone"):
        ik.scan(x, "max", dtype=int)


@pytest.mark.parametrize("dtype", ["int64", "uint64"])
def test_an_exact_sum_of_integers_fits_or_is_an_error(device, dtype):
    x = any_values(dtype, (3001, 2))
    with pytest.raises(ik.InvalidArgument, match=f"{sum(x[:, 0].tolist())} does not fit {dtype}"):
        ik.sum(x, 0, exact=True, device=device)
    small = x >> 12
    assert ik.sum(small, 0, exact=True, device=device).tolist() == small.astype(object).sum(0).tolist()
    with pytest.raises(ik.InvalidArgument, match="does not fit int32"):
        ik.sum(small, dtype=np.int32, exact=True, device=device)


def test_only_the_end_of_an_exact_sum_must_fit():
    up, down = np.full(5, 2**62 + 1), np.full(5, -(2**62))
    running = ik.RunningReduce(exact=True)
    running.add(up)
    for unfinished in (running, ik.PartialSum(up)):
        with pytest.raises(ik.InvalidArgument, match="does not fit int64"):
            unfinished.result()
    running.add(down)
    parts = ik.PartialSum.from_state(ik.PartialSum(up).state()) + ik.PartialSum(down)
    assert running.result() == parts.result() == ik.sum([up, down], exact=True) == 5


def test_chunks_of_integers_widen(device):
    x = any_values("int32", 9001)
    scanning, summing = ik.RunningScan(device=device), ik.RunningReduce(device=device)
    parts = np.split(x, [1, 4097])
    assert_same(np.concatenate([scanning.process(part) for part in parts]), x.cumsum())
    for part in parts:
        summing.add(part)
    assert_same(summing.result(), x.sum())
    assert_same(sum(map(ik.PartialSum, parts)).result(), x.sum())


def test_each_output_is_the_sum_of_its_prefix(device, widest_float):
    for dtype in {"float32", widest_float}:
        x = np.random.default_rng(3).standard_normal(300_000, dtype)
        sums = ik.scan(x, device=device)
        ends = [*range(70), *np.random.default_rng(4).integers(x.size, size=100), x.size - 1]
        assert_same(sums[ends], np.array([ik.sum(x[: m + 1]) for m in ends]))
        assert_same(ik.scan(x, initial=0.1, device=device), x.dtype.type(0.1) + sums)


@pytest.mark.parametrize(("shape", "axis"), [((200, 500), 1), ((500, 200), 0), ((1, 300_000), 1)])
def test_a_running_total_never_falls_and_ignores_zeros(device, shape, axis):
    x = half_zero(shape, "float32")
    steps = np.diff(ik.scan(x, axis=axis, device=device), axis=axis, prepend=np.float32(0))
    assert (steps >= 0).all()
    assert (steps[x == 0] == 0).all()
    heads = np.random.default_rng(5).random(shape) < 0.002
    steps = np.diff(ik.scan(x, segments=heads, axis=axis, device=device), axis=axis, prepend=np.float32(0))
    assert (steps[~heads] >= 0).all()
