import itertools

import numpy as np
import pytest

import isokern as ik
from signals import dtypes_on, noise, on_device_and_serial, unit, widest

dsp = ik.dsp


def plain_convolution(x, h, mode):
    n, m = len(x), len(h)
    full = np.zeros(n + m - 1, np.clongdouble)
    for j, tap in enumerate(widest(h)):
        full[j : j + n] += tap * widest(x)
    if mode == "circular":
        full[: m - 1] += full[n:]
        return np.roll(full[:n], -((m - 1) // 2))
    first, count = {
        "full": (0, n + m - 1),
        "same": ((m - 1) // 2, n),
        "valid": (min(n, m) - 1, abs(n - m) + 1),
    }[mode]
    return full[first : first + count]


def assert_within_bound(result, expected, x, h):
    assert result.shape == expected.shape
    bound = (8 + 2 * np.log2(len(x) + len(h))) * unit(result) * np.abs(h).sum() * np.abs(x).max()
    assert np.abs(result - expected).max() <= bound


def streamed(running, x, cuts):
    return np.concatenate([*map(running.process, np.split(x, cuts, axis=-1)), running.flush()], axis=-1)


@pytest.mark.parametrize("method", ["direct", "fft"])
def test_every_mode_matches_a_plain_loop(device, method):
    rng = np.random.default_rng(1)
    for seed, (x_type, h_type) in enumerate(itertools.product(dtypes_on(device), repeat=2)):
        for n, m in [
            (1, 1),
            rng.integers(1, 12, 2),
            rng.integers(1, 90, 2),
            (rng.integers(600, 700), rng.integers(1, 70)),
        ]:
            x, h = noise(n, x_type, seed), noise(m, h_type, seed + 99)
            for mode in ["full", "same", "valid"] + ["circular"] * int(m <= n):
                result = on_device_and_serial(device, lambda on: dsp.convolve(x, h, mode, method, device=on))
                assert result.dtype == np.result_type(x, h)
                assert_within_bound(result, plain_convolution(x, h, mode), x, h)
                result = on_device_and_serial(device, lambda on: dsp.correlate(x, h, mode, method, device=on))
                assert_within_bound(result, plain_convolution(x, h[::-1].conj(), mode), x, h)


def test_long_operands_cross_tiles_and_blocks(device):
    for n, m, method in [
        (9001, 300, "direct"),
        (7, 5000, "direct"),
        (700, 2500, "direct"),
        (30_001, 1500, "fft"),
        (150_000, 9000, "fft"),
    ]:
        x, h = noise((2, n), "float32"), noise((2, m), "float32", 1)
        result = on_device_and_serial(
            device, lambda on: dsp.convolve(x, h, method=method, axis=-1, device=on)
        )
        assert_within_bound(
            result[1],
            np.fft.irfft(
                np.fft.rfft(x[1].astype(float), n + m) * np.fft.rfft(h[1].astype(float), n + m), n + m
            )[:-1],
            x[1],
            h[1],
        )


@pytest.mark.parametrize("gpu", ["cuda", "opencl"])
@pytest.mark.parametrize("taps", [5, 1000])
def test_host_signals_stream_through_a_gpu_in_pieces(present, taps, gpu):
    x, h = noise(4_300_003, "float32"), noise(taps, "float32", 1)
    on_device_and_serial(present(gpu), lambda on: dsp.convolve(x, h, "same", device=on))


def test_inputs_that_break_other_libraries(device):
    def convolve(x, h, *options, operation=dsp.convolve):
        return operation(np.float32(x), np.float32(h), *options, device=device).tolist()

    assert convolve([1], [1, -1], "same") == [1]
    assert convolve([1, 2], [1, 10, 100, 1000, 10000], "same") == [120, 1200]
    assert convolve([0, 1, 0], [1, 0], "same", operation=dsp.correlate) == [0, 0, 1]
    assert dsp.correlation_lags(3, 2, "same").tolist() == [-1, 0, 1]
    assert np.shape(convolve(np.ones((1, 100)), np.ones((7, 10)), "same")) == (7, 100)
    assert convolve(range(10), [0, 0, 1], "circular") == [9, *range(9)]
    assert convolve([1e8, 0, 0, 0, 1, 1, 1], [1, 1], "full", "direct")[2:] == [0, 0, 1, 2, 2, 1]
    assert np.isfinite(convolve([1e36] * 1000, [0.5, 0.5])).all()
    assert dsp.resample_poly(np.ones(7, np.float32), 2, 1, device=device).dtype == np.float32
    if device != "webgpu":
        assert dsp.convolve(np.int16([30000]), np.int16([2]), device=device).tolist() == [60000]
        upsampled = dsp.resample_poly(np.int16([0, 1, 2, 3, 2, 1, 0]), 2, 1, device=device)
        assert upsampled[:3] == pytest.approx([0, 0.468095, 1.000517], abs=1e-6)


def test_a_bad_value_spoils_only_its_own_outputs(device):
    for n, bad in [(5000, 2500), (5000, 0), (40, 39)]:
        x, h = noise(n, "float32"), np.float32([1, 0, 0, 2, 3] * 4 + [0])
        x[bad] = np.inf
        spoiled = ~np.isfinite(dsp.convolve(x, h, method="direct", device=device))
        assert np.flatnonzero(spoiled).tolist() == list(range(bad, bad + len(h)))
        x[bad], h[4] = 1, np.inf
        result = dsp.convolve(x, h, method="direct", device=device)
        assert np.flatnonzero(~np.isfinite(result)).tolist() == list(range(4, n + 4))
        assert not np.isnan(result).any()


@pytest.mark.parametrize("options", [{"latency": 0}, {}, {"latency": 30}, {"latency": 45}, {"latency": 500}])
def test_chunks_leave_no_trace(device, options):
    rng = np.random.default_rng(4)
    for x_type, h_type in [("float32", "float32"), ("float32", "complex64"), ("complex64", "float32")]:
        x, h = noise((2, 9000), x_type), noise((2, 201), h_type, 1)
        running = dsp.Filter(h, device=device, **options)
        whole = streamed(running, x, [])
        assert_within_bound(whole[1], plain_convolution(x[1], h[1], "full"), x[1], h[1])
        for cuts in ([0, 1, 1, 2, 8999], np.sort(rng.integers(0, 9000, 9))):
            assert streamed(running, x, cuts).tobytes() == whole.tobytes()
        on_device_and_serial(device, lambda on: streamed(dsp.Filter(h, device=on, **options), x, [4000]))


def test_long_chunks_leave_none_either():
    x, h = noise((2, 700_000), "float32"), noise(333, "float32", 1)
    for options in ({"latency": 0}, {}, {"latency": 256}):
        short = streamed(dsp.Filter(h, **options), x, range(100_000, 700_000, 100_000))
        assert streamed(dsp.Filter(h, **options), x, [77, 300_001]).tobytes() == short.tobytes()


def test_a_filter_keeps_its_latency_and_can_be_reset():
    taps = noise(5000, "float64")
    running = dsp.Filter(taps, latency=64, axis=0)
    taps[:] = 0
    assert (running.method, running.block) == ("fft", 64)
    first = running.process(np.ones((100, 2)))
    assert first.shape == (64, 2)
    assert first.all()
    assert running.process(np.ones((28, 2))).shape == (64, 2)
    for chunk, reason in [
        (np.ones((5, 3)), "other channels"),
        (np.ones((5, 2), np.float32), "earlier ones were float64"),
    ]:
        with pytest.raises(ik.InvalidArgument, match=reason):
            running.process(chunk)
    running.reset()
    assert running.flush().size == 0
    assert np.array_equal(running.process(np.ones((100, 2))), first)


def test_upfirdn_matches_a_plain_loop(device):
    rng = np.random.default_rng(2)
    for seed, (x_type, h_type) in enumerate(itertools.product(dtypes_on(device), repeat=2)):
        for up, down, n, m in [rng.integers(1, [7, 7, 900, 40]), rng.integers(1, [3000, 6000, 30, 50])]:
            x, h = noise(n, x_type, seed), noise(m, h_type, seed + 99)
            stuffed = np.zeros((n - 1) * up + 1, x.dtype)
            stuffed[::up] = x
            result = on_device_and_serial(device, lambda on: dsp.upfirdn(h, x, up, down, device=on))
            assert_within_bound(result, plain_convolution(stuffed, h, "full")[::down], x, h)


def test_axes_broadcast():
    x, h = noise((3, 50, 1), "float64"), noise((1, 7, 2), "float64", 1)
    result = dsp.convolve(x, h, axis=1)
    assert np.array_equal(result[2, :, 1], dsp.convolve(x[2, :, 0], h[0, :, 1]))
    assert np.array_equal(dsp.convolve(x, h[0, :, 1], axis=1)[..., 0], result[..., 1])
    assert dsp.convolve(np.ones((0, 4)), [1, 2]).shape == (0, 5)
    assert dsp.resample_poly(np.ones((0, 2)), 3, 2).shape == (0, 2)
    assert np.array_equal(dsp.resample_poly(x, 4, 4, window=[1, 2, 3]), x)


def test_auto_is_the_method_that_it_reports():
    for n, m, method in [
        (100_000, 48, "direct"),
        (100_000, 49, "fft"),
        (20, 100_000, "direct"),
        (100, 100, "direct"),
    ]:
        x, h = noise(n, "float32"), noise(m, "float32", 1)
        assert dsp.choose_conv_method(x, h) == method
        assert np.array_equal(dsp.convolve(x, h), dsp.convolve(x, h, method=method))


def test_a_conjugated_tensor_is_read_as_it_shows(library):
    torch = library("torch")
    z = noise(9, "complex64")
    assert np.array_equal(dsp.fft(torch.from_numpy(z).conj()).numpy(), dsp.fft(z.conj()))


def test_every_block_length_on_cuda(cuda):
    for dtype, (n, m) in itertools.product(dtypes_on(cuda), [(100 << k, 20 << k) for k in range(12)]):
        x, h = noise((3, n), dtype), noise((3, m), dtype, 1)
        on_device_and_serial(cuda, lambda on: dsp.convolve(x, h, method="fft", axis=-1, device=on))


def test_results_stay_with_their_library(cuda, library):
    x, h = noise(20_000, "complex64"), noise(300, "float32", 1)
    expected = ik.digest(dsp.convolve(x, h))
    for upload in (
        lambda array: library("torch").from_numpy(array).cuda(),
        library("cupy").asarray,
        library("jax.numpy").asarray,
    ):
        signal = upload(x)
        running = dsp.Filter(upload(h))
        results = [dsp.convolve(signal, h), running.process(signal), running.flush(), dsp.stft(signal)[2]]
        assert {type(result) for result in results} == {type(signal)}
        assert ik.digest(results[0]) == expected
        assert len(results[1]) + len(results[2]) == 20_299


def test_bad_arguments_are_named():
    x = np.ones(8)
    for attempt, reason in [
        (lambda: dsp.convolve(x[:0], x), "the signal has no elements"),
        (lambda: dsp.correlate(x, []), "the taps have no elements"),
        (lambda: dsp.convolve(x, 2.0), "a single number"),
        (lambda: dsp.convolve(x[:2], x, "circular"), "at most as many taps"),
        (lambda: dsp.convolve(np.ones((2, 8)), np.ones((3, 2)), axis=-1), "do not broadcast"),
        (lambda: dsp.convolve(x, x, "wrap"), "unknown mode"),
        (lambda: dsp.convolve(x, x[:3], "same", out=x), "overlaps"),
        (lambda: dsp.Filter([]), "number of taps"),
        (lambda: dsp.Filter(x, latency=0, method="fft"), "latency must be from 1"),
        (lambda: dsp.upfirdn(x, x, up=0), "up must be from 1"),
        (lambda: dsp.resample_poly(x, 2**21 + 1, 2), "in lowest terms"),
        (lambda: dsp.firwin(2**27 + 1, 0.1), "numtaps must be from 1 to 134217728"),
        (lambda: dsp.get_window("hann", 2**27 + 1), "from 1 to 134217728"),
        (lambda: dsp.stft(x, nperseg=2**27 + 1), "nperseg must be from 1 to 134217728"),
        (lambda: dsp.choose_conv_method(x, np.broadcast_to(1.0, 2**27 + 1)), "from 1 to 134217728"),
        (lambda: dsp.firwin(2, 0.5, "hann"), "no gain"),
        (lambda: dsp.firwin(4, 0.5, pass_zero="highpass"), "odd number of taps"),
        (lambda: dsp.firwin(5, [0.5, 0.2]), "must rise"),
        (lambda: dsp.firwin(5, 1.0), "half the sample rate"),
        (lambda: dsp.firwin(5, 0.5, "kaiser"), "needs its beta"),
    ]:
        with pytest.raises(ik.InvalidArgument, match=reason):
            attempt()
