import math
import subprocess
import sys

import numpy as np
import pytest

import isokern as ik
from isokern import random

SEED = 0xF00DFACE_12345678
# Counters pass 2**32 soon after it, and it is in the middle of a block.
START = 2**34 - 1001
BITS, UNIFORM32, UNIFORM64, NORMAL32, NORMAL64, INTEGERS = range(16, 22)


def host(array):
    return np.asarray(ik.to_device(array, "cpu"))


def assert_same_bits(actual, expected):
    actual = host(actual)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.tobytes() == expected.tobytes()


def philox(seed, purpose, blocks, third=0):
    """A row of four words for each block."""
    blocks, mask = np.asarray(blocks, np.uint64), 2**32 - 1
    a, b, c, d = blocks & mask, blocks >> 32, np.full_like(blocks, third), np.full_like(blocks, purpose)
    for turn in range(10):
        first, second = c * 0xCD9E8D57, a * 0xD2511F53
        a = first >> 32 ^ b ^ (seed + turn * 0x9E3779B9) & mask
        c = second >> 32 ^ d ^ ((seed >> 32) + turn * 0xBB67AE85) & mask
        b, d = first & mask, second & mask
    return np.stack([a, b, c, d], axis=-1).astype(np.uint32)


def words(purpose, count, dtype):
    return philox(SEED, purpose, np.arange(count)).view(dtype).ravel()[:count]


def assert_even(counts):
    """By a chi-square test, within five deviations on either side."""
    freedom = counts.size - 1
    statistic = np.sum((counts - counts.mean()) ** 2) / counts.mean()
    assert abs((statistic / freedom) ** (1 / 3) - 1 + 2 / (9 * freedom)) < 5 * math.sqrt(2 / (9 * freedom))


def test_the_tests_philox_gives_the_published_answer():
    block = philox(0x299F31D0_A4093822, 0x03707344, [0x85A308D3_243F6A88], 0x13198A2E)
    assert block.tolist() == [[0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1]]


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "uint32", "uint64"])
def test_bits_are_philox(dtype):
    expected = words(BITS, 5000, dtype if dtype == "uint64" else "uint32").astype(dtype)
    assert_same_bits(random.bits(5000, seed=SEED, dtype=dtype), expected)


def test_uniforms_are_the_top_bits_of_their_words():
    narrow = np.ldexp(words(UNIFORM32, 5000, "uint32") >> 8, -24).astype(np.float32)
    assert_same_bits(random.uniform(5000, seed=SEED, dtype="float32"), narrow)
    assert_same_bits(random.uniform(5000, seed=SEED), np.ldexp(words(UNIFORM64, 5000, "uint64") >> 11, -53))
    assert_same_bits(random.uniform(5000, seed=SEED, dtype="float16"), np.float16(narrow // 2**-11 * 2**-11))


@pytest.mark.parametrize(("dtype", "purpose", "bits"), [("float32", NORMAL32, 32), ("float64", NORMAL64, 64)])
def test_normals_are_box_and_mullers(dtype, purpose, bits):
    first, second = words(purpose, 200_000, f"uint{bits}").reshape(-1, 2).T
    wide = np.longdouble
    u = ((first.astype(dtype).astype(wide) + 0.5) / wide(2**bits)).astype(dtype).astype(wide)
    radius = np.sqrt(-2 * np.log(np.minimum(u, 1 - np.finfo(dtype).epsneg))) * np.where(second & 1, -1, 1)
    angle = (second.view(f"int{bits}").astype(wide) + 0.5) * np.arccos(wide(-1)) / wide(2**bits)
    expected = radius * np.stack([np.cos(angle), np.sin(angle)])
    actual = random.normal((100_000, 2), seed=SEED, dtype=dtype).T
    assert np.all(abs(actual - expected) <= 4 * np.finfo(dtype).eps * abs(radius))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_normals_fill_their_quantiles_and_tails(dtype):
    z = random.normal(2**23, seed=SEED, dtype=dtype)
    cells = np.minimum(ik.ndtr(z) * 64, 63).astype(np.int64)
    assert_even(np.bincount(cells[:-1] * 64 + cells[1:])[: 64 * 64])
    for bound in (3, 4, 4.5):
        expected = z.size * math.erfc(bound / math.sqrt(2)) / 2
        for count in (np.sum(z > bound), np.sum(z < -bound)):
            assert abs(count - expected) < 4 * math.sqrt(expected)


@pytest.mark.parametrize(
    ("low", "high", "dtype"),
    [
        (0, 6, "uint8"),
        (-128, 128, "int8"),
        (0, 2, "bool"),
        (7, 8, "int32"),
        (-5, 3 * 2**40, "int64"),
        (-(2**63), 2**62 + 12345, "int64"),
        (-(2**63), 2**63, "int64"),
        (1, 2**64, "uint64"),
        (0, 2**64, "uint64"),
    ],
)
def test_integers_scale_an_endless_fraction(low, high, dtype):
    more = philox(SEED, INTEGERS, np.arange(5000), third=1).view(np.uint64)[:, 0]
    fractions = [int(a) << 64 | int(b) for a, b in zip(words(INTEGERS, 5000, "uint64"), more, strict=True)]
    expected = np.array([low + (fraction * (high - low) >> 128) for fraction in fractions], dtype)
    assert_same_bits(random.integers(5000, low, high, seed=SEED, dtype=dtype), expected)
    assert_same_bits(random.integers(5000, low, high - 1, endpoint=True, seed=SEED, dtype=dtype), expected)


def test_integers_of_a_range_that_divides_no_power_of_two_are_even():
    # Cutting 64 bits short would make one residue twice as likely.
    assert_even(np.bincount(np.int64(random.integers(60_000, 3 * 2**62, dtype="uint64") % 3)))


@pytest.mark.parametrize("n", range(2, 8))
def test_every_order_of_a_few_items_is_as_likely(n):
    orders = random.permutation_at(np.arange(100_000)[:, None], np.arange(n), n)
    counts = np.unique(orders @ n ** np.arange(n), return_counts=True)[1]
    assert counts.size == math.factorial(n)
    assert_even(counts)


@pytest.mark.parametrize("n", [9, 16, 17, 65])
def test_two_items_land_anywhere_and_half_the_orders_are_odd(n):
    orders = random.permutation_at(np.arange(100_000)[:, None] << 40, [0, 1, 8], n)
    for other in (1, 2):
        counts = np.bincount(orders[:, 0] * n + orders[:, other], minlength=n * n).reshape(n, n)
        assert_even(counts[~np.eye(n, dtype=bool)])
    orders = random.permutation_at(np.arange(2000)[:, None], np.arange(n), n)
    inversions = np.triu(orders[:, :, None] > orders[:, None, :]).sum(axis=(1, 2))
    assert_even(np.bincount(inversions % 2))


def test_a_permutation_has_each_number_once():
    for n in [*range(70), 4095, 4096, 4097, 300_007]:
        assert_same_bits(np.sort(random.permutation(n, seed=n)), np.arange(n))
    order = random.permutation(300_000)
    assert_even(np.bincount(order[:-1] // 10_000 * 30 + order[1:] // 10_000))
    assert_same_bits(random.permutation(300_000, start=299_990), order[-10:])
    assert_same_bits(random.permutation(300_000, start=5, size=3, dtype="int32"), np.int32(order[5:8]))
    assert random.permutation_at(1, [-1, 10], 10).tolist() == [-1, 10]
    for n in (2**32 + 1, 2**63 - 1):
        some = random.permutation(n, size=20_000)
        assert np.unique(some).size == some.size
        assert_even(np.bincount((some / n * 16).astype(int) * 16 + some % 16))


def test_a_permutation_of_an_array_moves_its_items():
    table = np.arange(35.0).reshape(5, 7)
    assert_same_bits(random.permutation(table, seed=3), table[random.permutation(5, seed=3)])
    assert_same_bits(random.permutation(table, axis=-1), table[:, random.permutation(7)])
    assert random.permutation(np.zeros((0, 2))).shape == (0, 2)


def test_unscrambled_sobol_points_are_scipys(library):
    engine = library("scipy.stats").qmc.Sobol(1111, scramble=False, bits=32)
    assert_same_bits(random.sobol((512, 1111), scramble=False), engine.random(512))
    # The point before 2**(k + 1) in Gray code order is direction number k.
    indices = 2 ** np.arange(1, 33)[:, None] - 1
    assert_same_bits(random.sobol_at(0, indices, np.arange(1111), scramble=False), engine._sv.T / 2**32)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_scrambled_sobol_points_keep_their_strata(dtype):
    points = random.sobol((1024, 300), seed=SEED, start=2**32 - 1024, dtype=dtype)
    assert np.all(np.arange(1024) == np.sort(np.floor(points * 1024), axis=0).T)
    for k in range(11):
        assert np.unique(points[:, 0] // 2**-k * 1024 + points[:, 1] // 2 ** (k - 10)).size == 1024
    assert np.all(points * 2 ** (24 if dtype == "float32" else 33) % 2 == 1)
    assert np.isnan(random.sobol_at(1, [2**32, 0], [0, 1111], dtype=dtype)).all()


def test_scrambling_is_unbiased_and_converges_as_owens():
    first = random.sobol_at(np.arange(50_000)[:, None], 0, [0, 1])
    assert_even(np.bincount(np.int64(first * 16) @ [16, 1]))
    points = random.sobol_at(np.arange(200)[:, None], np.arange(4096), 2)
    errors = np.exp(points).mean(axis=1) - (math.e - 1)
    # That of independent points in each stratum; a mere shift would be 64 times it.
    assert np.sqrt(np.mean(errors**2)) < 1.3 * math.sqrt((math.e**2 - 1) / 24) * 4096**-1.5


def variates(device):
    integers = "integers", "int64", {"low": -3, "high": 2**63}
    uniform, normal = ("uniform", "float32", {}), ("normal", "float32", {})
    # These two compile slowly, and the self-test has the rest.
    few = {"opencl": [normal], "webgpu": [integers, uniform]}
    others = [("bits", "uint8", {}), ("normal", "float64", {"scale": 3}), ("uniform", "float16", {})]
    return few.get(device, [integers, uniform, normal, *others])


def test_arrays_are_their_indices_numbers_on_every_device(device):
    # The second is long enough to be made block by block.
    counts = [1003, 5002 if device in ("serial", "cpu") else 2**21 + 1002]
    for name, dtype, own in variates(device):
        indices = START + np.arange(counts[-1] + 1)
        expected = getattr(random, f"{name}_at")(SEED, indices, dtype=dtype, device="cpu", **own)
        for count in counts:
            for skipped in (0, 1):
                options = {"seed": SEED, "start": START + skipped, "dtype": dtype, "device": device}
                assert_same_bits(getattr(random, name)(count, **options, **own), expected[skipped:][:count])


def test_any_start_fills_any_part_of_a_gpus_array(gpu):
    count = 2**21 + 5
    expected = random.normal(count + 3, dtype="float32")
    for start, offset in [(0, 1), (1, 1), (2, 0), (3, 2)]:
        out = gpu.upload(np.zeros(count + 4, np.float32))
        random.normal(start=start, out=out[offset:][:count])
        assert_same_bits(gpu.download(out), np.pad(expected[start:][:count], (offset, 4 - offset)))


def test_permutations_and_sobol_points_are_the_same_on_every_device(device, widest_float):
    assert_same_bits(
        random.permutation(1025, seed=SEED, device=device), random.permutation_at(SEED, range(1025), 1025)
    )
    expected = random.sobol_at(
        SEED, 2**31 - 77 + np.arange(300)[:, None], np.arange(1111), dtype=widest_float
    )
    assert_same_bits(
        random.sobol((300, 1111), seed=SEED, start=2**31 - 77, dtype=widest_float, device=device), expected
    )
    assert_same_bits(
        random.sobol(300, seed=SEED, start=2**31 - 77, dtype=widest_float), expected[:, 0].copy()
    )


def test_webgpu_normals_are_near(present):
    actual = host(random.normal(10_000, dtype="float32", device=present("webgpu")))
    np.testing.assert_allclose(actual, random.normal(10_000, dtype="float32"), rtol=0, atol=1e-5)


@pytest.mark.parametrize("name", ["bits", "uniform", "normal"])
def test_every_start_and_size_continues_the_stream(name):
    draw = getattr(random, name)
    for dtype in ("uint16", "uint64") if name == "bits" else ("float16", "float32", "float64"):
        whole = getattr(random, f"{name}_at")(1, np.arange(4110), dtype=dtype)
        for start in range(5):
            for count in (0, 1, 4096, 4097, 4098, 4099):
                assert_same_bits(draw(count, start=start, dtype=dtype), whole[start : start + count])
    assert_same_bits(draw(9000, start=2**64 - 4001), getattr(random, f"{name}_at")(1, np.arange(9000) - 4001))


def test_a_loop_draws_what_single_indices_do(device):
    # OpenCL on a CPU takes seconds to compile the rest.
    is_brief = device == "opencl"

    def terms(first, turn):
        total = random.bits_at(SEED, first + turn)
        if is_brief:
            return total
        apart = random.bits_at(SEED, first + 2 * turn) ^ random.bits_at(turn, first + turn)
        return total + 7 * random.integers_at(SEED, turn - 2 + first, -(2**62), 2**63) + apart

    @ik.fuse
    def hashed(first, turns):
        return ik.fori_loop(3, turns, lambda turn, state: state * 31 + terms(first, turn), np.int64(0))

    first, turns = START + np.arange(200) * 5, np.arange(200) % 19
    for ends in [turns] if is_brief else [turns, 14]:
        expected = np.zeros(200, np.int64)
        for turn in range(3, 19):
            expected = np.where(turn < ends, expected * 31 + terms(first, turn), expected)
        assert_same_bits(hashed(first, ends, device=device), expected)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_nested_loops_draw_what_an_array_has(dtype):
    @ik.fuse
    def walks(path):
        def month(m, total):
            first = (path * 3 + m) * 21
            return ik.fori_loop(
                0, 21, lambda day, x: x + random.normal_at(5, first + day, dtype=dtype), total
            )

        return ik.fori_loop(0, 3, month, 0.0)

    expected = np.cumsum(random.normal((100, 63), seed=5, dtype=dtype), axis=1)[:, -1].copy()
    assert_same_bits(walks(np.arange(100)), expected)


def test_arrays_are_made_inside_fused_functions_without_a_new_trace():
    traces = []

    @ik.fuse
    def noisy(x, seed):
        traces.append(seed)
        rows = random.permutation(x.shape[0], seed=seed)
        noise = random.normal(x.shape, scale=0.5, seed=seed, start=x.size)
        return x + noise, rows, random.sobol(x.shape, seed=seed), random.integers(x.size, x.size, seed=seed)

    for shape, seed in [((3, 4), 1), ((130, 2), 2**63 - 1)]:
        x = np.ones(shape)
        expected = [
            x + 0.5 * random.normal(shape, seed=seed, start=x.size),
            random.permutation(shape[0], seed=seed),
            random.sobol(shape, seed=seed),
            random.integers(x.size, x.size, seed=seed),
        ]
        for actual, wanted in zip(noisy(x, seed), expected, strict=True):
            assert_same_bits(actual, wanted)
    assert len(traces) == 1


def test_parameters_and_seeds_may_be_arrays():
    u, lows = random.uniform((5, 2)), np.array([-1.0, 10.0])
    assert_same_bits(random.uniform((5, 2), low=lows, high=20), lows + (20 - lows) * u)
    assert_same_bits(random.uniform((5, 2), low=-1, high=np.float32(20)), -1 + 21 * u)
    assert_same_bits(random.uniform(2, seed=np.array([[1], [2]]))[1], random.uniform(2, seed=2))
    assert random.integers(3, [5, 5, 5], [6, 5, -9]).tolist() == [5, 5, 5]
    assert random.uniform() == random.uniform_at(1, 0) == u[0, 0]


def test_each_bit_of_the_seed_and_each_function_has_its_own_numbers():
    seeds = [0, *(1 << bit for bit in range(64))]
    for draw in (random.bits, random.uniform, random.normal, random.permutation, random.sobol):
        assert len({draw(16, seed=seed).tobytes() for seed in seeds}) == len(seeds)
    count = 50_000
    streams = [
        random.bits(count),
        random.uniform(count),
        random.integers(count, 99),
        abs(random.normal(count)),
    ]
    assert np.all(abs(np.corrcoef(streams) - np.eye(4)) < 4 / math.sqrt(count))


def test_out_gives_the_shape_and_dtype_and_may_be_strided(device):
    table = np.zeros((70, 100), np.float32)
    out = table.T[::2]
    assert random.uniform(out=out, device=device) is out
    assert_same_bits(out.copy(), random.uniform((50, 70), dtype="float32"))
    assert not table.T[1::2].any()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: random.uniform(3, seed=-1),
            "uniform: the seed must be from 0 to 18446744073709551615, not -1",
        ),
        (lambda: random.uniform(3, seed=2**64), "the seed must be an integer of at most 64 bits"),
        (lambda: random.uniform(3, seed=None), "not None"),
        (lambda: random.uniform(0, start=-1), "start must be from 0"),
        (lambda: random.uniform(-3), "negative|from 0"),
        (lambda: random.uniform(3, low=2), "high is 1, which is below low"),
        (lambda: random.uniform(3, high=1e39, dtype="float32"), "high - low is inf"),
        (lambda: random.uniform(3, dtype="int32"), "must be a real float, not int32"),
        (lambda: random.uniform(3, out=np.zeros(4)), "out must be float64 of shape"),
        (lambda: random.normal(3, scale=-1), "the scale cannot be negative"),
        (lambda: random.normal(3, dtype="complex64"), "must be a real float"),
        (lambda: random.normal_at(1, [0.5]), "an index must be an integer"),
        (lambda: random.bits(3, dtype="int32"), "must be an unsigned integer"),
        (lambda: random.integers(3, 5, 5), "the range is empty"),
        (lambda: random.integers(3, 257, dtype="uint8"), "high must be from 0 to 256, not 257"),
        (lambda: random.integers(3, -1, 5, dtype="uint64"), "low must be from 0"),
        (lambda: random.integers(3, 2.5), "high must be an integer"),
        (lambda: random.permutation(-1), "n must be from 0"),
        (lambda: random.permutation(5, start=6), "the permutation has 5 items"),
        (lambda: random.permutation(5, size=6), "the permutation has 5 items"),
        (lambda: random.permutation(300, dtype="uint8"), "n must be from 0 to 256"),
        (lambda: random.sobol((2, 1112)), "the dimensions must be from 0 to 1111, not 1112"),
        (lambda: random.sobol((2, 2), start=2**32 - 1), "the sequence has 4294967296 items"),
        (lambda: random.sobol((2, 2, 2)), r"must be \(points, dimensions\)"),
        (
            lambda: ik.fuse(lambda n: random.integers(3, n))(0),
            r"test_random.py:\d+: integers: the range is empty",
        ),
    ],
)
def test_bad_arguments_are_refused(call, message):
    with pytest.raises(ik.InvalidArgument, match=message):
        call()


def test_the_monte_carlo_example_prints_one_digest(root):
    command = [sys.executable, root / "examples/monte_carlo.py", "--paths", "4000", "--no-timing"]
    lines = [line.split() for line in subprocess.check_output(command, text=True).splitlines()]
    assert [line[0] for line in lines[:2]] == ["serial", "cpu"]
    assert len({tuple(line[1:]) for line in lines}) == 1
    # The option is worth 7.97, and a path's payoff deviates by 12.
    assert abs(float(lines[0][1]) - 7.97) < 3 * 12 / math.sqrt(4000)
