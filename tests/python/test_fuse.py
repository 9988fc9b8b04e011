import functools
import os
import pickle
import subprocess
import sys
import types
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import isokern as ik


def noise(shape, dtype="float32", seed=0):
    return (np.random.default_rng(seed).standard_normal(shape) * 10).astype(dtype)


def same(got, wanted):
    got, wanted = np.asarray(got), np.asarray(wanted)
    return (got.dtype, got.shape, got.tobytes()) == (wanted.dtype, wanted.shape, wanted.tobytes())


@ik.fuse
def call_price(s, k, t):
    d = (ik.log(s / k) + 0.07 * t) / (0.3 * ik.sqrt(t))
    return s * ik.ndtr(d) - k * ik.exp(-0.025 * t) * ik.ndtr(d - 0.3 * ik.sqrt(t))


def test_a_formula_has_the_bits_of_its_steps(wide_device):
    s, k = abs(noise((300, 70))) + 50, abs(noise(70, seed=1)) + 50
    price = call_price(s, k, 0.5, device=wide_device)
    assert price.dtype == "float32"
    assert same(price, call_price.__wrapped__(s, k, 0.5))


def test_a_product_is_rounded_before_it_is_added(device):
    x = np.full(100, 1 + 2**-12, "float32")
    assert not ik.fuse(lambda x: x * x - (1 + 2**-11))(x, device=device).any()
    if device != "webgpu":
        assert (ik.fma(x, x, -(1 + 2**-11), device=device) == 2**-24).all()


def test_numpy_formulas_fuse_unchanged():
    def formula(x):
        y = np.clip(x, -3, 20)
        alias = y
        y *= 2
        y += np.where(x > 0, np.sqrt(np.abs(x)), np.zeros_like(x))
        return alias / np.max(y, axis=0) + np.float32(1) + np.arange(4, dtype="int8")

    x = noise((5, 4))
    assert same(ik.fuse(formula)(x), formula(x))


@pytest.mark.parametrize(
    "formula",
    [
        lambda x, r: x * np.sqrt(r) + x.size,
        lambda x, r: np.round(x, 2) + x.round(-1) + np.around(x),
        lambda x, r: np.diff(np.flip(x, 0), 2, axis=0) + np.flip(x)[2:],
        lambda x, r: np.moveaxis(x[None], 0, -1).swapaxes(0, 1).flatten(),
        lambda x, r: np.nan_to_num(np.where(x > 5, np.inf, np.where(x > 0, np.nan, x)), nan=2),
        lambda x, r: np.select([x > 5, x > 0], [x, -x], 3) + np.heaviside(np.trunc(x / 9), 0.5),
        lambda x, r: np.polyval([2, -1.5, 3], x) + np.count_nonzero(np.isclose(x, 1, atol=5), axis=0),
    ],
)
def test_more_of_numpy_has_its_bits(formula):
    assert same(ik.fuse(formula)(noise((5, 4)), 2.0), formula(noise((5, 4)), 2.0))


def test_what_python_makes_of_a_captured_array_is_never_stale():
    weights = np.ones(100_000)
    fused = ik.fuse(lambda x: x * (2 * weights)[-1] + ik.sum(weights))
    assert fused(1.0) == 100_002
    weights[-1] = 3
    assert fused(1.0) == 100_008


def test_a_modules_tensors_are_never_stale(library):
    torch = library("torch")
    module = torch.nn.Module()
    module.register_buffer("gain", torch.ones(2))
    fused, x = ik.fuse(lambda x: x * (2 * module.gain)), torch.ones(2)
    assert fused(x)[0] == 2
    module.gain.add_(1)
    assert fused(x)[0] == 4
    module.gain = torch.zeros(2)
    assert fused(x)[0] == 0


def test_a_loop_that_runs_past_its_table_ends_with_an_error(device):
    @ik.fuse
    def search(table, sought):
        step = ik.while_loop(
            lambda s: table[s["i"]] < sought, lambda s: {"n": 0, "i": s["i"] + 1}, {"i": 0, "n": 0}
        )
        return step["i"]

    assert search(np.int32([1, 5]), np.int32([0, 3]), device=device).tolist() == [0, 1]
    with pytest.raises(ik.InvalidArgument, match="index 2 is out of range"):
        search(np.int32([1, 5]), np.int32([0, 9]), device=device)


def test_sizes_and_numbers_cause_no_new_trace():
    traces = []

    @ik.fuse
    def scale(x, by):
        traces.append(x.dtype)
        return x * by / x.size

    for size, by in ((3, 2.0), (1000, -0.5), (1, 1e10)):
        assert same(scale(noise(size), by), noise(size) * by / size)
    assert len(traces) == 1
    traces.clear()
    scale(noise(5), 1.0), scale(noise(5, "float64"), 1.0), scale(noise((5, 1)), 1.0), scale(noise(5), 7.0)
    assert traces == ["float64", "float32"]


RATE = 1.0


def test_a_changed_setting_is_noticed():
    class Model:
        gain = 1.0

        def helper(self, x):
            return x * self.offset

        @ik.fuse
        def run(self, x):
            return (
                self.helper(x) * self.gain * RATE * local * table["a"] * items[0] * taps[0] * space.b * wide
            )

    model, local, table, items, space = Model(), 1.0, {"a": 1.0}, [1.0], types.SimpleNamespace(b=1.0)
    model.offset, taps, wide = 1.0, np.ones(3), np.ones(5000)
    changes = [
        lambda: setattr(model, "offset", 2.0),
        lambda: setattr(Model, "gain", 2.0),
        lambda: setattr(model, "gain", 4.0),
        lambda: globals().update(RATE=2.0),
        lambda: table.update(a=2.0),
        lambda: items.insert(0, 2.0),
        lambda: taps.fill(2),
        lambda: setattr(space, "b", 2.0),
        lambda: wide.fill(2),
    ]
    assert model.run(np.ones(1))[0] == 1
    for count, change in enumerate(changes, 1):
        change()
        assert model.run(np.ones(1))[0] == 2**count, count
    local = 0.0
    assert model.run(np.ones(1))[0] == 0


def test_arguments_and_results_may_be_nested():
    @ik.fuse
    def moved(point, by, *, mode="add"):
        x, y = point["xy"]
        return {"xy": (x + by, y + by) if mode == "add" else (x * by, y), "same": [x, x, 3]}

    x = np.arange(3)
    result = moved({"xy": (x, 2 * x)}, by=2, mode="scale")
    assert same(result["xy"], [2 * x, 2 * x])
    assert same(result["same"][:2], [x, x])
    assert not np.shares_memory(result["same"][0], x)
    assert same(moved({"xy": (x, x)}, 2)["xy"], [x + 2, x + 2])


def test_plain_numbers_give_plain_numbers():
    assert type(ik.exp(1)) is float
    assert ik.fori_loop(0, 4, lambda i, total: total + i, 0) == 6
    assert type(ik.exp(np.float32(1))) is np.float32
    assert ik.add(np.float32([1]), np.float64(1)).dtype == "float64"


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int32", "int64", "uint64"])
def test_integers_have_one_result_at_their_edges(device, dtype):
    limits = np.iinfo(dtype)
    x = np.array([limits.min, limits.max, 5, 5], dtype)
    zeros, far = np.zeros(4, dtype), np.array([limits.bits, 127, 64, 100], dtype)
    reals = np.float32([-1e30, np.inf, np.nan, -0.9])
    edges = ik.fuse(
        lambda x, zeros, far, r: (x // zeros, x % zeros, x << far, x >> far, r.astype(dtype), x // ~zeros)
    )
    wanted = [0] * 4, [0] * 4, [0] * 4, [-(limits.min < 0), 0, 0, 0], [limits.min, limits.max, 0, 0]
    with np.errstate(over="ignore"):
        wanted += (x // ~zeros,)
    assert same(edges(x, zeros, far, reals, device=device), np.array(wanted, dtype))


def test_halves_round_once():
    just_above_a_tie = np.array([1 + 2**-11 + 2**-40, -(2**-25) - 2**-70, 65519.999999999, 1e300])
    with np.errstate(over="ignore"):
        assert same(ik.astype(just_above_a_tie, "float16"), just_above_a_tie.astype("float16"))
    every = np.arange(1 << 16, dtype="uint16")
    assert same(ik.bit_cast(ik.bit_cast(every, "float16"), "uint16"), every)


@pytest.mark.parametrize("exponent", [-1, 0.5, 1, 2])
def test_a_constant_exponent_has_the_bits_of_a_variable_one(exponent):
    x = np.concatenate([noise(1000), np.float32([0, -0.0, np.inf, -np.inf, 1e-44])])
    constant, variable = ik.fuse(lambda x: x**exponent)(x), ik.pow(x, exponent)
    assert same(np.nan_to_num(constant, nan=7), np.nan_to_num(variable, nan=7))


@pytest.mark.parametrize(
    ("shape", "axis"),
    [((5_000_001,), None), ((3, 70_001), 1), ((40_001, 300), 0), ((9, 501, 7, 33), (1, 3)), ((99_999, 3), 1)],
)
def test_a_closing_reduction_has_the_bits_of_the_stored_array(device, shape, axis):
    def totals(y):
        return ik.sum(y, axis), ik.max(y, axis), ik.sum(y.astype("int16"), axis)

    def places(y):
        return ik.argmin(y, axis), ik.sum(y, axis, exact=True), ik.max(y.astype("int8"), axis)

    x = noise(shape[::-1]).T
    # The others take seconds to compile each kernel here.
    for closing in (totals, places) if device in ("serial", "cpu", "cuda") else (lambda y: totals(y)[:1],):
        fused = ik.fuse(lambda x, closing=closing: closing(-x))
        assert all(map(same, fused(x, device=device), closing(-x)))


def test_a_closing_scan_has_the_bits_of_the_stored_array(device):
    x = noise((50, 3001))
    running = ik.fuse(lambda x, start: (ik.scan(-x, initial=start), np.cumsum(x > 0, axis=0)))
    assert all(
        map(same, running(x, 2.5, device=device), (ik.scan(-x, initial=2.5), np.cumsum(x > 0, axis=0)))
    )


@pytest.mark.unsanitized
def test_a_closing_reduction_stores_no_terms():
    program = """
import resource, isokern as ik
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
total, place = ik.fuse(lambda n: (ik.sum(ik.arange(n) & 3), ik.argmax(ik.arange(n) ^ 1)))(1 << 28)
assert (total, place) == (3 << 27, (1 << 28) - 2)
assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < 200_000
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_more_than_four_billion_terms_are_summed(cuda):
    assert int(ik.fuse(lambda n: ik.sum(ik.arange(n) & 1))(5 << 30, device=cuda)) == 5 << 29


def test_loops_nest_and_stop_element_by_element(device):
    @ik.fuse
    def collatz_steps(start, weights):
        def step(state):
            n, count = state
            weight = ik.fori_loop(0, n % 4, lambda i, total: total + weights[i], 0)
            return ik.where(n % 2 == 0, n // 2, 3 * n + 1), count + weight

        return ik.while_loop(lambda state: state[0] > 1, step, (start, 0))[1]

    def steps(n):
        return 0 if n <= 1 else sum([1, 10, 100][: n % 4]) + steps(n // 2 if n % 2 == 0 else 3 * n + 1)

    got = collatz_steps(np.arange(100, dtype="int32"), np.int32([1, 10, 100]), device=device)
    assert same(got, np.int32([steps(n) for n in range(100)]))


def test_a_loop_may_walk_an_array(wide_device):
    @ik.fuse
    def product(a, b):
        return ik.fori_loop(0, a.shape[1], lambda k, total: total + a[:, k, None] * b[k], 0)

    for inner in (7, 0):
        a, b = noise((inner, 5), "int32").T, noise((inner, 3), "int32")
        assert same(product(a, b, device=wide_device), a @ b)


def test_any_number_of_arrays_and_numbers_is_split_over_kernels():
    def blur(image, weights, shifts):
        terms = [image[i : i - 9, j : j - 9] * weights[i, j] for i in range(9) for j in range(9)]
        return [*terms, sum(terms), sum(image * shift for shift in shifts)]

    arguments = noise((20, 30)), noise((9, 9)), tuple(range(500))
    assert all(map(same, ik.fuse(blur)(*arguments), blur(*arguments)))


def test_a_repeated_stencil_stays_small():
    def smooth(u):
        for _ in range(30):
            u = (u[2:] + u[:-2] + u[1:-1]) / 3
        return u

    assert same(ik.fuse(smooth)(noise(100)), smooth(noise(100)))


@pytest.mark.parametrize(
    "key",
    [np.s_[[2, -1]], np.s_[:, [[0], [1]]], np.s_[[0, 1], :, [3, 2]], np.s_[..., [1], 0], np.s_[None, 1, [2]]],
)
def test_subscripts_are_numpys(key):
    x = noise((3, 4, 5))
    assert same(ik.fuse(lambda x: (x * 2)[key])(x), (x * 2)[key])


def test_an_index_out_of_range_is_an_error_that_writes_nothing(device):
    table, index = np.arange(10, dtype="int32"), np.zeros(5000, "int64")
    out = ik.to_device(np.full(5000, 7, "int32"), device)
    for bad in (10, -11, 2**40):
        index[4321] = bad
        with pytest.raises(ik.InvalidArgument, match=f"index {bad} is out of range for axis 0, which has 10"):
            ik.take(table, index, out=out, device=device)
    assert (np.asarray(out) == 7).all()
    for mode in ("clip", "wrap"):
        index[4321] = -25
        assert same(ik.take(table, index, mode=mode, device=device), np.take(table, index, mode=mode))


def test_take_moves_complex_numbers_and_nothing():
    z = noise((3, 4)) + 1j * noise((3, 4), seed=1)
    for axis in (None, 0, -1):
        assert same(ik.take(z.T, [2, 0], axis), np.take(z.T, [2, 0], axis))
    assert ik.take(np.zeros(0), np.zeros(0, int), mode="clip").shape == (0,)


def test_outputs_may_be_strided_or_the_inputs(device):
    x = noise(3000, "int32")
    swapped = ik.fuse(lambda a, b: (b + 1, a - 1))
    a, b = ik.to_device(x.copy(), device), ik.to_device(2 * x, device)
    assert swapped(a, b, out=(a, b), device=device)[1] is b
    assert same(a, 2 * x + 1)
    assert same(b, x - 1)
    both = np.zeros(6000, "int32")
    swapped(x, x, out=(both[::2], both[1::2]), device=device)
    assert same(both, np.stack([x + 1, x - 1], 1).ravel())
    shifted = x.copy()
    ik.add(shifted[:-1], 1, out=shifted[1:], device=device)
    assert same(shifted[1:], x[:-1] + 1)


def test_large_host_arrays_pass_through_a_gpu_in_chunks(device):
    x = noise(9_000_001, "int32")
    assert same(ik.fuse(lambda x, y: x * y + 1)(x, np.int32([3]), device=device), x * 3 + 1)


def test_results_are_of_the_gpu_arrays_kind(gpu):
    s, k = abs(noise(1000)) + 50, abs(noise(1000, seed=1)) + 50
    with gpu.new_stream():
        price = call_price(s, gpu.upload(k), 0.5)
        assert isinstance(price, gpu.array_type)
        assert same(gpu.download(price), call_price(s, k, 0.5))
    assert isinstance(ik.arange(5, device="cuda"), ik.GpuArray)


def test_tensors_give_tensors(library):
    torch = library("torch")
    x = torch.tensor(noise(100)).to(torch.bfloat16)
    assert torch.equal(ik.fuse(lambda x: x * x + 1)(x), x * x + 1)
    assert ik.exp(x.requires_grad_()).requires_grad


def branches(x):
    return x if x > 0 else -x


def misfits(x):
    y = x + 1
    return y + np.ones(4)


def escapes(x):
    seen = []
    ik.fori_loop(0, 2, lambda i, value: seen.append(value) or value, x)
    return seen[0] + 1


def changes_a_view(x):
    y = x + 1
    inner = y[1:]
    inner += 1
    return y + 1


def grows(x):
    for _ in range(10**9):
        x = x + 1


@pytest.mark.parametrize(
    ("function", "line", "message"),
    [
        (branches, 1, "ik.where"),
        (misfits, 2, r"\(3,\) and \(4,\) do not broadcast"),
        (escapes, 3, "inside a loop"),
        (changes_a_view, 4, "changed in place"),
        (lambda x: x * x.size**50, 0, "does not fit 64 bits"),
        (grows, 2, "at most 20000 operations"),
        (lambda x: x[3], 0, "index 3 is out of range"),
        (lambda x: x[x.astype("uint64") - 2], 0, "out of range"),
        (lambda x: x[x > 0], 0, "mask"),
        (lambda x: x & 1, 0, "takes integers"),
        (lambda x: x.astype("uint8") + x.size * 100, 0, "uint8 cannot hold 300"),
        (lambda x: x.astype(int) ** -x.size, 0, "power -3"),
        (lambda x: x.reshape(2, -1), 0, "do not fill"),
        (lambda x: ik.max(x[3:] * 2), 0, "no elements"),
        (lambda x: x * 1j, 0, "complex128 is not supported"),
        (lambda x: ik.fori_loop(0, 2, lambda i, y: y / ik.sum(y), x), 0, "cannot be reduced"),
        (lambda x: ik.fori_loop(0, 2, lambda i, y: y / 2, x.astype(int)), 0, "turns int64 into float64"),
        (lambda x: [x + 1 for _ in range(x.size)], 0, "fori_loop"),
        (lambda x: ik.dsp.fft(x), 0, "outside the fused function"),
        (
            lambda x: ik.fori_loop(0, 2, lambda i, y: sum(y * x[: k + 3] for k in range(60)), x),
            0,
            "48 arrays",
        ),
    ],
)
def test_errors_name_the_users_line(function, line, message):
    place = f"{os.path.basename(__file__)}:{function.__code__.co_firstlineno + line}: "
    with pytest.raises(ik.InvalidArgument, match=f"{place}.*{message}"):
        ik.fuse(function)(np.ones(3, "float32"))


def test_a_missing_dtype_names_the_users_line(present):
    def widens(x):
        y = x + 1
        return y / 2

    with pytest.raises(ik.Unsupported, match=f":{widens.__code__.co_firstlineno + 2}: .*no float64"):
        ik.fuse(widens)(np.arange(3), device=present("webgpu"))


def test_outputs_are_checked():
    x = np.ones(4, "float32")
    pair = ik.fuse(lambda x: (x + 1, x + 2))
    for out, message in (((x,), "2 results"), ((x, x), "overlap"), ((x, np.ones(4)), "must be float32")):
        with pytest.raises(ik.InvalidArgument, match=message):
            pair(x, out=out)


def test_threads_share_a_function():
    fused = ik.fuse(lambda x, k: ik.sum(x * k))
    calls = [(noise(1000 + k, ["float32", "int16"][k % 2]), k) for k in range(64)]
    with ThreadPoolExecutor(8) as pool:
        assert all(map(same, pool.map(lambda call: fused(*call), calls), (ik.sum(x * k) for x, k in calls)))


def test_functions_pickle():
    assert pickle.loads(pickle.dumps(call_price)) is call_price
    assert pickle.loads(pickle.dumps(ik.exp)) is ik.exp
    assert pickle.loads(pickle.dumps(ik.fuse(functools.partial(ik.add, 1))))(2) == 3
