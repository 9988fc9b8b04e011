import numpy as np
import pytest

import isokern as ik
from signals import dtypes_on, noise, on_device_and_serial, unit, widest

dsp = ik.dsp


def plain_dft(x, n, sign):
    turns = np.outer(np.arange(x.shape[-1]), np.arange(n)) % n
    return widest(x) @ np.exp(sign * 8j * np.arctan(np.longdouble(1)) * turns / n)


def assert_within_bound(result, expected, n):
    assert result.shape == expected.shape
    error, size = np.linalg.norm(result - expected), np.linalg.norm(expected)
    assert error <= (4 + 2 * np.log2(n)) * unit(result) * size, n


@pytest.mark.parametrize("real", ["float32", "float64"])
def test_small_lengths_match_a_plain_sum(device, real):
    if real not in dtypes_on(device):
        with pytest.raises(ik.Unsupported, match="float64"):
            dsp.fft(np.ones(4), device=device)
        return
    for n in [*range(1, 16), 18, 22, 27, 35, 37, 49, 50, 53, 55, 77, 90, 121, 134]:
        given = n + n % 3 - 1 or 1
        x, z = noise((3, given), real, n), noise((3, given), np.result_type(real, 1j), n)
        assert_within_bound(
            on_device_and_serial(device, lambda on: dsp.fft(z, n, -1, device=on)),
            plain_dft(z[:, :n], n, -1),
            n,
        )
        assert_within_bound(
            on_device_and_serial(device, lambda on: dsp.ifft(x, n, -1, norm="forward", device=on)),
            plain_dft(x[:, :n], n, 1),
            n,
        )
        bins = on_device_and_serial(device, lambda on: dsp.rfft(x, n, -1, device=on))
        assert_within_bound(bins, plain_dft(x[:, :n], n, -1)[:, : n // 2 + 1], n)
        assert not bins[:, 0].imag.any()
        samples = on_device_and_serial(device, lambda on: dsp.irfft(z, n, -1, device=on))
        assert_within_bound(samples, np.fft.irfft(widest(z), n), n)


def test_long_transforms_are_accurate(device):
    for n in (4099, 30_000, 65_536, 100_003):
        z = noise((2, n), "complex64", n)
        assert_within_bound(
            on_device_and_serial(device, lambda on: dsp.fft(z, device=on)), np.fft.fft(z.astype(complex)), n
        )


@pytest.mark.parametrize("bits", range(4, 23))
def test_every_power_of_two_on_cuda(cuda, bits):
    for dtype in ("complex64", "complex128"):
        z = noise((max((1 << 16 >> bits) + 1, 2), 1 << bits), dtype, bits)
        on_device_and_serial(cuda, lambda on: dsp.ifft(z, axis=1, device=on))


@pytest.mark.parametrize("n", [1 << 16, 1 << 20])
def test_every_use_of_cudas_clusters(cuda, n):
    x, z = noise((3, 2 * n + 5), "float32"), noise((n - 7, 3), "complex64")
    prime = {1 << 16: 32_749, 1 << 20: 524_287}[n]
    for compute in (
        lambda on: dsp.fft(z, n, axis=0, device=on),
        lambda on: dsp.rfft(x, 2 * n, device=on),
        lambda on: dsp.irfft(z, 2 * n, axis=0, device=on),
        lambda on: dsp.fft(x, prime, device=on),
        lambda on: dsp.convolve(np.tile(x, 3), x[:, : n // 4], axis=-1, device=on),
        lambda on: dsp.convolve(z.ravel(), z[: n // 4, 0], "valid", device=on),
    ):
        on_device_and_serial(cuda, compute)


def test_a_row_has_the_same_bits_in_any_batch_and_on_any_axis(device):
    z = noise((17, 60, 18), "complex64")
    whole = dsp.fft(z, axis=1, device=device)
    assert np.array_equal(whole[5, :, 3], dsp.fft(z[5, :, 3], device=device))
    if device not in ("serial", "cpu"):
        assert np.array_equal(ik.to_device(dsp.fft(ik.to_device(z, device), axis=1), "cpu"), whole)
    assert dsp.fft(z, axis=1, out=z, device=device) is z
    assert np.array_equal(z, whole)


def placed(array, device):
    return array if device in ("serial", "cpu") else ik.to_device(array, device)


def assert_same_lines(result, expected, device):
    result = np.asarray(ik.to_device(result, "cpu"))
    assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
    if device == "webgpu":
        assert np.linalg.norm(result - expected) <= 32 * unit(result) * np.linalg.norm(expected)
    else:
        assert result.tobytes() == expected.tobytes()


@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft"])
def test_many_lines_along_any_axis_have_the_bits_of_each_alone(device, name):
    transform = getattr(dsp, name)
    for n, given in [(16, 16), (54, 54), (63, 70), (74, 74), (140, 133), (512, 512), (10_080, 10_080)]:
        lines = noise((2, 19 if n < 1000 else 2, given), "float32" if name == "rfft" else "complex64", n)
        expected = np.array([[transform(line, n, device="serial") for line in rows] for rows in lines])
        for axis in range(3):
            moved = placed(np.moveaxis(lines, 2, axis).copy(), device)
            assert_same_lines(
                transform(moved, n, axis, device=device), np.moveaxis(expected, 2, axis), device
            )


def test_views_have_the_bits_of_their_copies():
    for x in (noise((40, 3, 90), "float64"), noise((40, 3, 90), "complex64")):
        for view in (x.T, x[::2, :, 1::2], x[:, 1], x[::-1], x[..., ::-1], np.broadcast_to(x[:1], x.shape)):
            for axis in (0, -1):
                for compute in (
                    dsp.fft,
                    dsp.irfft,
                    lambda *given, axis: dsp.stft(*given, nperseg=6, axis=axis)[2],
                ):
                    assert_same_lines(compute(view, axis=axis), compute(view.copy(), axis=axis), "cpu")


@pytest.mark.parametrize(("segment", "nfft"), [(15, 18), (21, 21), (50, 50), (134, 134)])
def test_short_time_spectra_are_transforms_of_windowed_frames(device, segment, nfft):
    hop, window = segment // 3, dsp.get_window("hamming", segment)
    for dtype, transform in (("float32", dsp.rfft), ("complex64", dsp.fft)):
        x = noise((3, 40 * hop + segment % 2), dtype, segment)
        frames = np.lib.stride_tricks.sliding_window_view(
            np.pad(x, [(0, 0), (segment // 2, segment // 2)]), segment, axis=1
        )[:, ::hop]
        expected = transform(frames * window / window.sum(), nfft, axis=2).swapaxes(1, 2)
        options = {"window": "hamming", "nperseg": segment, "noverlap": segment - hop, "nfft": nfft}
        on_host = dsp.stft(x, axis=1, device="serial", **options)[2]
        assert np.abs(on_host - expected).max() < 8 * unit(x)
        for axis in (0, 1):
            spectra = dsp.stft(placed(np.moveaxis(x, 1, axis).copy(), device), axis=axis, **options)[2]
            assert_same_lines(spectra, np.moveaxis(on_host, 1, axis), device)
            back = dsp.istft(spectra, input_onesided=dtype == "float32", freq_axis=axis, **options)[1]
            assert np.abs(np.moveaxis(ik.to_device(back, "cpu"), axis, 1) - x).max() < 200 * unit(x)


@pytest.mark.parametrize(
    "n", [24, 100, 1000, 4099, 12_000, 1 << 14, 1 << 15, 50_000, 200_006, 3**12, 1 << 20]
)
def test_every_size_of_group_on_cuda(cuda, n):
    for real in ("float32", "float64"):
        for rows in (1, (3 << 20) // n):
            x = noise((rows, n), real, n)
            z = x + 1j * x[::-1, ::-1]
            for transform, given in ((dsp.fft, z), (dsp.rfft, x), (dsp.irfft, z)):
                expected = transform(given, n, 1, device="cpu")
                assert_same_lines(transform(placed(given, cuda), n, 1), expected, cuda)
                assert_same_lines(transform(placed(given.T.copy(), cuda), n, 0), expected.T, cuda)


@pytest.mark.parametrize(("n", "rows"), [(21, 50_000), (1000, 7), (2777, 300), (4096, 100), (216_000, 3)])
def test_a_repeated_transform_gets_its_own_kernel_on_cuda(cuda, n, rows, tmp_path, monkeypatch):
    ik.shutdown()
    for transform, dtype, axis in (
        (dsp.fft, "complex64", 1),
        (dsp.rfft, "float64", 1),
        (dsp.irfft, "complex64", 0),
    ):
        cache = tmp_path / transform.__name__
        monkeypatch.setenv("ISOKERN_CACHE_DIR", str(cache))
        given = noise((rows, n) if axis else (n, rows), dtype, n)
        expected = transform(given, n, axis, device="cpu")
        for is_compiled in (False, True):
            assert_same_lines(transform(placed(given, cuda), n, axis), expected, cuda)
            assert any(cache.glob("*")) == is_compiled


def test_halves_are_float32_signals(device, tmp_path):
    x, taps = noise((2, 300), "float16"), noise(7, "float16")
    for compute in (
        lambda x, _: dsp.rfft(x, device=device),
        lambda x, _: dsp.irfft(x, 60, device=device),
        lambda x, taps: dsp.stft(x, window=abs(taps), device=device)[2],
        lambda x, taps: dsp.correlate(x, taps, device=device),
        lambda x, taps: dsp.upfirdn(taps, x, 2, 3, device=device),
        lambda x, _: dsp.resample_poly(x, 1, 1, axis=1, device=device),
        lambda x, taps: dsp.Filter(taps, device=device).process(x),
    ):
        assert_same_lines(compute(x, taps), compute(x.astype("float32"), taps.astype("float32")), "cpu")
    np.save(tmp_path / "half.npy", x.T)
    dsp.write(tmp_path / "half.wav", x.T, 8000)
    for name in ("half.npy", "half.wav"):
        assert_same_lines(dsp.read(tmp_path / name).samples, x.T.astype("float32"), "cpu")


def test_rows_do_not_leak(device):
    x = noise((4, 100), "float32")
    clean = dsp.rfft(x, device=device)
    x[1, 7] = np.nan
    assert np.array_equal(dsp.rfft(x, device=device)[[0, 2, 3]], clean[[0, 2, 3]])


def test_the_imaginary_parts_that_cannot_be_are_ignored(device):
    for junk in (9, np.nan):
        bins = np.array([complex(1, junk), 2, complex(3, junk)], np.complex64)
        assert dsp.irfft(bins, device=device).tolist() == [2, -0.5, 0, -0.5]
        assert np.allclose(dsp.irfft(bins[:2], 3, device=device), [5 / 3, -1 / 3, -1 / 3])


def test_integers_become_float64(device):
    for dtype in ("bool", "int8", "uint16", "int32", "uint32", "int64", "uint64"):
        limits = (0, 1) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        x = np.array([[limits[0]], [limits[1]], [1]], dtype)
        result = dsp.fft(placed(x, device), axis=-1, device="cpu" if device == "webgpu" else device)
        assert np.array_equal(ik.to_device(result, "cpu"), x.astype(float)), dtype


def test_a_complex_field_of_records_is_read():
    records = np.zeros(4, [("z", "c8"), ("t", "f4")])
    records["z"] = [1, 2j, 3, 4]
    assert np.array_equal(dsp.fft(records["z"]), dsp.fft(records["z"].copy()))


def test_empty_inputs():
    assert dsp.fft(np.zeros((0, 5), np.float32)).shape == (0, 5)
    assert dsp.rfft(np.zeros((2, 0)), 4).tolist() == [[0, 0, 0]] * 2


def test_next_fast_len_is_the_least_smooth_length():
    def is_smooth(n, primes):
        return n == 1 or any(
            n % prime == 0 and is_smooth(n // prime, [p for p in primes if p >= prime]) for prime in primes
        )

    for real, primes in ((False, [2, 3, 5, 7, 11]), (True, [2, 3, 5])):
        for target in (*range(1, 70), 4099, 10_007):
            assert dsp.next_fast_len(target, real) == next(
                n for n in range(target, 2 * target + 1) if is_smooth(n, primes)
            )


def test_stft_frames_and_comes_back(device):
    for dtype in dtypes_on(device):
        x, window = noise((2, 101, 3), dtype), np.hanning(17)[1:-1]
        frequencies, times, spectra = dsp.stft(x, 50, window, noverlap=9, nfft=18, axis=1, device=device)
        padded = np.pad(x[1, :, 2], (7, 14))
        assert np.allclose(
            spectra[1, :, 2, 4],
            np.fft.fft(window * padded[24:39], 18)[: len(frequencies)] / window.sum(),
            atol=1e-6,
        )
        assert (frequencies[1], times[4], len(times)) == pytest.approx((50 / 18, 24 / 50, 18))
        options = {"window": window, "noverlap": 9, "nfft": 18, "input_onesided": dtype.startswith("f")}
        back = on_device_and_serial(
            device, lambda on: dsp.istft(spectra, length=101, freq_axis=1, device=on, **options)[1]
        )
        assert np.abs(back - x).max() < 60 * unit(x)


def test_stft_keeps_its_frame_for_a_short_signal():
    assert dsp.stft(np.ones(20))[2].shape == (129, 2)


def test_bad_arguments_are_named():
    x = np.ones(8)
    for attempt, reason in [
        (lambda: dsp.fft(x, 0), "n must be from 1"),
        (lambda: dsp.fft(x, 2**28 + 1), "n must be from 1 to 268435456"),
        (lambda: dsp.fft(x[:0]), "pass n"),
        (lambda: dsp.fft(1.0), "axis -1 does not exist"),
        (lambda: dsp.fft(x, norm="unit"), "unknown norm"),
        (lambda: dsp.rfft(x * 1j), "the input is complex"),
        (lambda: dsp.irfft(x[:1]), "one bin"),
        (lambda: dsp.fft(x, out=x), "out must be complex128"),
        (lambda: dsp.stft(x, nperseg=4, noverlap=4), "noverlap must be from 0 to 3"),
        (lambda: dsp.stft(x, nperseg=4, nfft=3), "nfft must be from 4"),
        (lambda: dsp.stft(x, window=np.ones(3), nperseg=4), "must be 4 real numbers"),
        (lambda: dsp.stft(x, window=np.zeros(4)), "the window's sum"),
        (lambda: dsp.istft(np.ones((5, 4)), noverlap=0), "no window covers sample 4"),
        (lambda: dsp.istft(np.ones((5, 4)), nperseg=12), "5 bins are not"),
        (lambda: dsp.istft(np.ones((5, 4)), length=13), "length must be from 0 to 12"),
        (lambda: ik.max(x * 1j), "complex128"),
        (lambda: ik.scan(x, segments=x * 1j), "complex128"),
    ]:
        with pytest.raises(ik.InvalidArgument, match=reason):
            attempt()
