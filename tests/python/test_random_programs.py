"""Seeded programs, fused on every device, against one operator at a time: NumPy's where it is exact."""

import operator
from functools import partial

import numpy as np
import pytest

import isokern as ik

INTEGERS = ["bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
FLOATS = ["float16", "float32", "float32", "float32", "float64", "float64"]
# OpenCL and WebGPU take a second to compile each kernel here.
PROGRAMS = {"serial": 120, "cpu": 120, "cuda": 60, "opencl": 4, "webgpu": 4}

_OPERATORS = "add sub mul truediv floordiv mod and_ or_ xor lshift rshift lt le gt ge eq ne"
_UFUNCS = """negative absolute invert square sqrt floor ceil trunc rint sign isnan isinf isfinite fmod
    logical_and logical_or logical_xor logical_not"""
OPERATORS = [getattr(operator, name) for name in _OPERATORS.split()]
UFUNCS = [getattr(np, name) for name in _UFUNCS.split()]
# NumPy rounds these otherwise, or leaves the sign of a zero open.
OURS = [
    (getattr(ik, name), arity)
    for name, arity, _ in ik._core.functions()
    if name not in {"signbit", "copysign", "where"}
]


def some_array(rng, shape, dtype):
    """With special values, and seldom packed."""
    order = rng.permutation(len(shape))
    steps = rng.choice([1, 1, 1, 2, -1], len(shape))
    size = [shape[axis] * abs(steps[axis]) for axis in order]
    values = np.asarray(rng.normal(size=size) * rng.choice([1, 5, 100], size))
    if dtype in FLOATS:
        specials = [0.0, -0.0, np.inf, -np.inf, np.nan, 1e-40, 1e30, 1.0]
    else:
        values = values.astype("int64")
        specials = [0, -1, 1, 127, -128, 2**31, -(2**63), 2**63 - 1]
    values = np.where(rng.random(size) < 0.03, rng.choice(specials, size), values).astype(dtype)
    return values.transpose(np.argsort(order))[(*(slice(None, None, step) for step in steps), ...)]


def convert(dtype, x):
    if isinstance(x, ik.Traced) or not (x.dtype.kind == "f" and np.dtype(dtype).kind in "iu"):
        return x.astype(dtype)
    limits = np.iinfo(dtype)
    return np.clip(np.nan_to_num(x.astype(np.longdouble)), limits.min, limits.max).astype(dtype)


def counted_loop(turns, x, y):
    def body(i, value):
        return (value * y + i).astype(x.dtype)

    if isinstance(x, ik.Traced):
        return ik.fori_loop(0, turns, body, x)
    value = x
    for i in range(turns):
        value = body(i, value)
    return value


def halve_while_above(bound, x):
    def test(value):
        return (value > bound) & np.isfinite(value)

    if isinstance(x, ik.Traced):
        return ik.while_loop(test, lambda value: value // 2, x)
    while test(x).any():
        x = np.where(test(x), x // 2, x)
    return x


def some_subscript(rng, shape):
    def part(extent):
        kind = rng.integers(5)
        if kind == 0 and extent > 0:
            return int(rng.integers(-extent, extent))
        if kind == 1:
            return slice(int(rng.integers(-2, 2)), None, int(rng.choice([-2, 1, 3])))
        return slice(None, None, -1 if kind == 2 else None)

    parts = [part(extent) for extent in shape]
    if rng.random() < 0.3:
        parts.insert(rng.integers(len(parts) + 1), None)
    return tuple(parts)


def some_step(rng, values, dtypes):
    """A function, and the places of its operands among the values."""
    arrays = [k for k, value in enumerate(values) if hasattr(value, "dtype")]
    first = arrays[-1 - min(rng.geometric(0.3) - 1, len(arrays) - 1)]
    x = values[first]

    def others(count):
        return rng.integers(len(values), size=count).tolist()

    axes = tuple(axis for axis in range(x.ndim) if rng.random() < 0.5)
    kind = rng.choice(12, p=np.array([24, 8, 8, 14, 5, 8, 8, 3, 8, 3, 4, 7]) / 100)
    if kind == 0:
        return OPERATORS[rng.integers(len(OPERATORS))], rng.permutation([first, *others(1)]).tolist()
    if kind == 1:
        binary, constant = OPERATORS[rng.integers(len(OPERATORS))], [2, 7, -3, 0.5, 300][rng.integers(5)]
        return lambda a: binary(a, constant), [first]
    if kind == 2:
        ufunc = UFUNCS[rng.integers(len(UFUNCS))]
        return ufunc, [first, *others(ufunc.nin - 1)]
    if kind == 3:
        function, arity = OURS[rng.integers(len(OURS))]
        return function, [first, *others(arity - 1)]
    if kind == 4:
        return np.where, [first, *rng.choice(arrays, 2)]
    if kind == 5:
        return partial(convert, rng.choice(dtypes)), [first]
    if kind == 6:
        return operator.itemgetter(some_subscript(rng, x.shape)), [first]
    if kind == 7:
        return [np.transpose, lambda a: a.reshape(-1).reshape(x.shape)][rng.integers(2)], [first]
    if kind == 8:
        op = rng.choice(["sum", "sum", "min", "max", "argmin", "argmax"])
        return partial(ik.reduce, op=op, axis=axes, keepdims=bool(rng.integers(2))), [first]
    if kind == 9:
        options = {"op": rng.choice(["sum", "max"]), "exclusive": bool(rng.integers(2))}
        return partial(ik.scan, axis=-1 - len(axes) // 2, **options), [first]
    if kind == 10:
        return lambda a, index: a.ravel()[convert("int64", index) % a.size], [first, rng.choice(arrays)]
    if rng.integers(2) and x.dtype.kind != "b" and x.dtype != "float64":
        return partial(halve_while_above, 3), [first]
    if x.dtype.kind == "f":
        return partial(counted_loop, int(rng.integers(1, 4))), [first, rng.choice(arrays)]
    return np.negative, [first]


def some_program(seed, dtypes, is_large=False):
    """A function, its arguments, and its results."""
    rng = np.random.default_rng(seed)
    shape = [[3, 1, 5], [67], [4, 33], [2, 3, 2, 19], [130, 3], [0, 4]][rng.integers(6)]
    if is_large:
        shape = [[300_001], [701, 403], [3, 50_000, 2]][rng.integers(3)]
    arguments = [some_array(rng, shape, rng.choice(dtypes))]
    for _ in range(3):
        own = [extent if rng.random() < 0.8 else 1 for extent in shape[rng.integers(len(shape) + 1) :]]
        arguments.append(some_array(rng, own, rng.choice(dtypes)))
    arguments += [int(rng.integers(1, 9)), float(rng.normal()) if "float32" in dtypes else True]
    values, steps = list(arguments), []
    while len(steps) < 14:
        function, places = some_step(rng, values, dtypes)
        try:
            value = np.asarray(function(*(values[place] for place in places)))
        except (TypeError, ValueError, OverflowError, IndexError):
            continue
        if value.dtype.name in dtypes and value.size < 2 * max(arguments[0].size, 5000):
            steps.append((function, places))
            values.append(value)

    def program(*given):
        known = list(given)
        for function, places in steps:
            known.append(function(*(known[place] for place in places)))
        return known[-6:]

    return program, arguments, values[-6:]


def assert_same_bits(got, wanted, label):
    got = np.asarray(got)
    assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape), label
    np.testing.assert_array_equal(got, wanted, label)
    if wanted.dtype.kind == "f":
        assert ((np.signbit(got) == np.signbit(wanted)) | np.isnan(wanted)).all(), label


def check(seed, device, is_large=False):
    with np.errstate(all="ignore"):
        program, arguments, wanted = some_program(
            seed, INTEGERS + FLOATS * (device != "webgpu") * 2, is_large
        )
    if seed % 2 and device not in ("serial", "cpu"):
        arguments = [
            ik.to_device(each, device) if isinstance(each, np.ndarray) else each for each in arguments
        ]
    for k, got in enumerate(ik.fuse(program)(*arguments, device=device)):
        assert_same_bits(got, wanted[k], f"seed {seed}, result {k}")


def test_fused_equals_unfused(device):
    first = 1000 * list(PROGRAMS).index(device)
    for seed in range(first, first + PROGRAMS[device]):
        check(seed, device)


@pytest.mark.parametrize("name", ["cpu", "cuda"])
def test_fused_equals_unfused_over_many_tasks(name, present):
    for seed in range(8):
        check(seed, present(name), is_large=True)
