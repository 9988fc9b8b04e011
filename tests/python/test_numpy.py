import copy
import math
import pickle

import numpy as np
import pytest

import isokern as ik

DTYPES = ["int32", "uint32", "int64", "uint64", "float32", "float64"]


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


@pytest.mark.parametrize("dtype", DTYPES)
def test_results_match_numpy_on_every_axis(device, dtype):
    x = np.random.default_rng(1).integers(0, 50, (4, 70, 9)).astype(dtype)
    if not ik.is_available(device, dtype):
        with pytest.raises(ik.Unsupported, match="has no float64; use float32"):
            ik.scan(x, device=device)
        return
    for axis in (0, 1, -1):
        assert_same(ik.scan(x, axis=axis, device=device), x.cumsum(axis))
        assert_same(ik.scan(x, "max", axis=axis, device=device), np.maximum.accumulate(x, axis))
    for axis in (None, 0, 1, -1):
        assert_same(ik.sum(x, axis, device=device), x.sum(axis))
        for name in ("min", "max", "argmin", "argmax"):
            assert_same(getattr(ik, name)(x, axis, device=device), getattr(np, name)(x, axis))
    assert type(ik.sum(x)) is type(x.sum())


@pytest.mark.parametrize("axis", [(), (1,), (0, 2), (-1, 0), None])
def test_axes_and_keepdims_are_numpys(axis):
    x = np.random.default_rng(1).integers(0, 50, (4, 7, 9))
    assert_same(ik.sum(x, axis, np.int32, None, True), np.sum(x, axis, np.int32, None, True))
    assert_same(ik.min(x, axis, None, True), np.min(x, axis, None, True))
    assert_same(ik.reduce(x, "max", axis), np.max(x, axis))
    assert_same(ik.argmax(x, 1, keepdims=True), np.argmax(x, 1, keepdims=True))


@pytest.mark.parametrize("code", "?bBhHiIlLqQefdFD")
def test_each_of_numpys_types_is_known_however_it_was_made(code):
    x = np.arange(4).astype(code)
    for given in (x, pickle.loads(pickle.dumps(x)), x.astype(x.dtype.newbyteorder())):
        assert_same(ik.scan(given), x.cumsum())


def packed_field(values):
    records = np.zeros(values.shape, [("flag", "u1"), ("value", values.dtype)])
    records["value"] = values
    return records["value"]


def read_only(values):
    values.flags.writeable = False
    return values


@pytest.mark.parametrize(
    "arrange",
    [
        np.ndarray.tolist,
        read_only,
        np.asfortranarray,
        packed_field,
        memoryview,
        lambda x: x[::2, 1::3],
        lambda x: x[::-1, ::-1],
        lambda x: x[:0],
        lambda x: x[:, :0],
        lambda x: x.astype(">i8"),
        lambda x: np.broadcast_to(x[0], (3, 10)),
        lambda x: x.view(np.recarray),
    ],
)
def test_any_layout_is_read_and_left_alone(device, arrange):
    x = arrange(np.arange(60).reshape(6, 10))
    plain = np.array(x, dtype=int)
    assert_same(ik.scan(x, device=device), plain.cumsum(-1))
    assert ik.sum(x, device=device) == plain.sum()
    assert_same(np.array(x, dtype=int), plain)


def test_a_result_is_writable_and_outlives_shutdown():
    result = ik.scan(np.ones(100_000))
    ik.shutdown()
    result += 1
    assert result[-1] == 100_001


def test_initial_values_stay_exact():
    big = 2**63 + 1
    assert ik.scan(np.ones(1, np.uint64), initial=big)[0] == big + 1
    assert ik.scan(np.ones(1, np.int64), initial=np.int64(2**53 + 1))[0] == 2**53 + 2
    assert ik.scan(np.ones(1, np.float32), initial=np.float32(0.5))[0] == 1.5
    with pytest.raises(ik.InvalidArgument, match="cannot hold"):
        ik.scan([1], initial=0.5)


def test_out_is_filled_and_returned(device, widest_float):
    x = np.arange(6, dtype=widest_float)
    strided = np.zeros(12, x.dtype)[::-2]
    assert ik.scan(x, out=strided, device=device) is strided
    assert_same(strided, x.cumsum())
    total = np.zeros((), x.dtype)
    assert ik.sum(x, out=total, device=device) is total
    assert total == 15
    ik.scan(x, out=x, device=device)
    assert_same(x, strided)


def test_a_bad_out_is_refused():
    x = np.arange(6.0)
    for out, reason in [
        (np.zeros(5), r"float64 of shape \(6,\)"),
        (np.zeros(6, np.float32), "not float32"),
        (np.zeros(6, ">f8"), "byte order"),
        (read_only(np.zeros(6)), "read-only"),
        ([0.0] * 6, "mutable"),
        (x[::-1], "overlaps"),
    ]:
        with pytest.raises(ik.InvalidArgument, match=reason):
            ik.scan(x, out=out)
    with pytest.raises(ik.InvalidArgument, match="overlaps"):
        ik.sum(x, out=x[:1].reshape(()))
    assert_same(x, np.arange(6.0))


@pytest.mark.parametrize("dtype", ["longdouble", "O", "U3", "M8[s]"])
def test_other_dtypes_are_refused_by_name(dtype):
    x = np.ones(3).astype(int).astype(dtype)
    with pytest.raises(ik.InvalidArgument, match="is not supported") as raised:
        ik.scan(x)
    assert str(x.dtype) in str(raised.value)


def test_a_mask_is_not_ignored():
    with pytest.raises(ik.InvalidArgument, match="filled"):
        ik.sum(np.ma.array([1, 2], mask=[0, 1]))


def test_chunks_give_the_bits_of_the_whole(device, widest_float):
    x = np.random.default_rng(2).standard_normal(100_000, widest_float)
    scanning, summing = ik.RunningScan(device=device), ik.RunningReduce(device=device)
    parts = np.split(x, [1, 1, 4097, 70_001])
    assert_same(np.concatenate([scanning.process(part) for part in parts]), ik.scan(x))
    for part in parts:
        summing.add(part)
    assert (summing.result(), summing.count, scanning.count) == (ik.sum(x), x.size, x.size)
    assert ik.sum(x, exact=True, device=device) == x.dtype.type(math.fsum(x))


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_of_a_running_scan_goes_its_own_way(duplicate):
    running = ik.RunningScan()
    running.process([1])
    assert duplicate(running).process([100])[0] == 101
    assert running.process([1])[0] == 2


def test_a_chunk_of_another_dtype_is_named():
    running = ik.RunningScan()
    running.process(np.ones(2, np.int32))
    for dtype in ("float64", "complex64", "int8"):
        with pytest.raises(ik.InvalidArgument, match=f"is {dtype} and the earlier ones were int32"):
            running.process(np.ones(2, dtype))
    assert running.process(np.ones(1, np.int32))[0] == 3


def test_a_wrong_argument_is_named():
    with pytest.raises(TypeError, match="axis must be an integer, not None"):
        ik.scan(np.ones(1), axis=None)
    with pytest.raises(TypeError, match=r"axis must be an integer, not 1\.0"):
        ik.sum(np.ones((1, 1)), (0, 1.0))
    with pytest.raises(TypeError, match="window_us must be an integer"):
        ik.events.voxel_grid(ik.events.Events([], [], [], [], 1, 1), window_us=30e3)
    for options, reason in [
        ({"op": 0}, "unknown op"),
        ({"device": 0}, "unknown device"),
        ({"axis": 2**40}, "axis is out of range"),
        ({"initial": -(2**63) - 1}, "does not fit"),
    ]:
        with pytest.raises(ik.InvalidArgument, match=reason):
            ik.scan([1], **options)
