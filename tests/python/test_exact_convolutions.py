"""What convolutions through FFTs share with the direct method: the reach of a NaN, and exact integers."""

import itertools

import numpy as np
import pytest

import isokern as ik
from signals import dtypes_on, noise

dsp = ik.dsp


def spoil(array, count, rng):
    parts = array.view(array.real.dtype).reshape(-1)
    parts[rng.integers(0, parts.size, count)] = rng.choice([np.nan, np.inf, np.inf, -np.inf], count)


def assert_spoiled_alike(result, direct, of_zeroed):
    """The direct method's values where those are not finite, and elsewhere the bits that zeros give."""
    result, direct, of_zeroed = (
        np.ascontiguousarray(each).view(each.real.dtype) for each in (result, direct, of_zeroed)
    )
    np.testing.assert_array_equal(result, np.where(np.isfinite(direct), of_zeroed, direct))


def zeroed(array):
    return np.nan_to_num(array, nan=0, posinf=0, neginf=0)


def streamed(x, h, cuts=(), **options):
    running = dsp.Filter(h, **options)
    return np.concatenate([*map(running.process, np.split(x, cuts, axis=-1)), running.flush()], axis=-1)


def reference_for(device):
    return "webgpu" if device == "webgpu" else "serial"


def test_one_nan_spoils_the_outputs_that_it_is_part_of(device):
    for n, m in [(20_000, 200), (150_000, 9000)]:
        x, h = noise(n, "float32"), noise(m, "float32", 1)
        x[n // 2] = np.nan
        for result in (dsp.convolve(x, h, device=device), streamed(x, h, device=device)):
            assert np.array_equal(np.flatnonzero(~np.isfinite(result)), n // 2 + np.arange(m))


def test_bad_values_give_what_the_direct_method_does(device):
    rng = np.random.default_rng(5)
    types = itertools.product(dtypes_on(device), repeat=2)
    for seed, ((x_type, h_type), (in_x, in_h)) in enumerate(
        itertools.product(types, [(6, 0), (0, 2), (900, 1)])
    ):
        n, m = (3000, 130) if seed % 4 else (90, 400)
        x, h = noise((3, n), x_type, seed), noise((3, m) if seed % 2 else m, h_type, seed + 99)
        h[..., 7] = 0
        spoil(x[1:], in_x, rng)
        spoil(h, in_h, rng)
        mode = rng.choice(["full", "same", "valid"] + ["circular"] * (m < n))
        operation = dsp.correlate if seed % 5 == 0 else dsp.convolve
        assert_spoiled_alike(
            operation(x, h, mode, "fft", -1, device=device),
            operation(x, h, mode, "direct", -1),
            operation(zeroed(x), zeroed(h), mode, "fft", -1, device=reference_for(device)),
        )


@pytest.mark.parametrize("latency", [None, 10, 26, 45, 256])
def test_streams_do_too_however_they_are_cut(device, latency):
    rng = np.random.default_rng(6)
    for x_type, h_type, in_x, in_h in [
        ("float32", "float32", 5, 0),
        ("complex64", "float32", 300, 0),
        ("float32", "complex64", 2, 1),
    ]:
        x, h = noise((2, 5000), x_type), noise((2, 333), h_type, 1)
        spoil(x, in_x, rng)
        spoil(h, in_h, rng)
        x[0, -1] = np.inf
        direct = dsp.convolve(x, h, method="direct", axis=-1)
        of_zeroed = streamed(zeroed(x), zeroed(h), latency=latency, device=reference_for(device))
        for cuts in ([], np.sort(rng.integers(0, 5000, 7))):
            assert_spoiled_alike(streamed(x, h, cuts, latency=latency, device=device), direct, of_zeroed)


@pytest.mark.parametrize("gpu", ["cuda", "opencl"])
def test_pieces_that_stream_through_a_gpu_do_too(present, gpu):
    x, h = noise(4_300_003, "float32"), noise(1000, "float32", 1)
    spoil(x, 3000, np.random.default_rng(8))
    np.testing.assert_array_equal(dsp.convolve(x, h, "same", device=present(gpu)), dsp.convolve(x, h, "same"))


def test_every_block_length_on_cuda(cuda):
    for dtype, bits in itertools.product(dtypes_on(cuda), range(14)):
        x, h = noise((2, 400 << bits), dtype), noise(20 << bits, dtype, 1)
        spoil(x, 6, np.random.default_rng(bits))
        np.testing.assert_array_equal(
            dsp.convolve(x, h, method="fft", device=cuda), dsp.convolve(x, h, method="fft")
        )


def test_long_gaps_and_long_filters_take_no_direct_sums():
    x = noise(1 << 20, "float32")
    x[300_000:400_000] = np.nan
    spoiled = np.flatnonzero(np.isnan(dsp.correlate(x, x)))
    assert np.array_equal(spoiled, np.arange(300_000, 2 * len(x) - 1 - 300_000))
    x = np.tile(x, 2)
    spoiled = np.isnan(streamed(x, noise(1000, "float32"), [5, 1_400_000], latency=256))
    assert np.array_equal(np.flatnonzero(spoiled), np.r_[300_000:400_999, 1_348_576:1_449_575])


def integers(rng, count, bits, dtype=np.int64):
    return rng.integers(-(1 << bits), 1 << bits, count).astype(dtype)


def test_integers_give_exact_results(wide_device):
    rng = np.random.default_rng(7)
    digits = rng.integers(0, 10, 500)
    for x, h in [
        (digits, digits),
        (digits > 4, digits.astype(np.uint8)),
        (integers(rng, 3000, 15, np.int16), integers(rng, 900, 15, np.int16)),
        (integers(rng, 3000, 44), integers(rng, 300, 2)),
        (integers(rng, 200, 3), integers(rng, 700, 43)),
        (integers(rng, 2000, 23, np.int32), integers(rng, 1000, 23, np.int32)),
        (np.full(300, 2**52 - 1), np.tile([1, 1, -1, -1], 50)),
        (np.r_[digits, digits << 38], integers(rng, 99, 6)),
    ]:
        expected = np.convolve(x.astype(np.int64), h)
        for result in (
            dsp.convolve(x, h, method="fft", device=wide_device),
            dsp.convolve(x, h, method="direct", device=wide_device),
            dsp.correlate(x, h[::-1], device=wide_device),
            dsp.upfirdn(h, x, device=wide_device),
            streamed(x, h, [150], device=wide_device),
            streamed(x, h, [150, 490], latency=45, device=wide_device),
        ):
            assert result.tobytes() == expected.astype(np.float64).tobytes()


def test_long_integer_operands_are_exact_too():
    x = np.full(1 << 19, 2**16 - 1, np.uint16)
    overlaps = np.minimum(np.arange(1, 2 * len(x)), np.arange(2 * len(x) - 1, 0, -1))
    assert np.array_equal(dsp.convolve(x, x), overlaps * (2**16 - 1) ** 2)


def test_integers_that_float64_cannot_hold_are_refused():
    for x, h, what in [
        ([2**53 + 1], [1], "a sample"),
        ([1], [-(2**60)], "a tap"),
        ([2**27 + 1], [2**27 + 1], "a result"),
        ([2**45] * 900, [1] * 300, "a result"),
    ]:
        for attempt in (dsp.convolve, lambda x, h: streamed(np.array(x), h)):
            with pytest.raises(ik.InvalidArgument, match=rf"limit of 2\^53, and {what}"):
                attempt(x, h)
