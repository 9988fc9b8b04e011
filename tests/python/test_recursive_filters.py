"""Recursive filters and linear scans, against SciPy and a wider type."""

import ctypes
import itertools
import platform

import numpy as np
import pytest

import isokern as ik
from isokern import dsp

RNG = np.random.default_rng(21)


@pytest.fixture
def signal(library):
    return library("scipy.signal")


def noise(*shape, dtype="float64"):
    values = np.random.default_rng(shape).standard_normal((*shape, 2))
    return (values.view(complex)[..., 0] if "complex" in dtype else values[..., 0]).astype(dtype)


def assert_close(found, expected, tolerance=1e-11):
    for ours, theirs in zip(
        *(each if isinstance(each, tuple) else (each,) for each in (found, expected)), strict=True
    ):
        assert (np.shape(ours), np.asarray(ours).dtype) == (np.shape(theirs), np.asarray(theirs).dtype)
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance * np.abs(theirs).max(initial=1e-300))


@pytest.mark.parametrize("order", [1, 2, 3, 6, 9])
def test_designs_are_those_of_scipy(signal, order):
    bands = {"low": 0.23, "highpass": 0.6, "bandpass": (0.1, 0.83), "stop": (0.31, 0.4), "band": (0.2, 0.27)}
    for (btype, edges), form in itertools.product(bands.items(), ("ba", "sos")):
        assert_close(
            dsp.butter(order, edges, btype, output=form), signal.butter(order, edges, btype, output=form)
        )
        options = {"btype": btype, "output": form, "fs": 2.5}
        assert_close(dsp.cheby1(order, 0.7, edges, **options), signal.cheby1(order, 0.7, edges, **options))
    assert_close(dsp.butter(order, (3, 40), "bs", True), signal.butter(order, (3, 40), "bs", True))
    assert_close(dsp.butter(order, 0.3, output="zpk"), signal.butter(order, 0.3, output="zpk"))
    assert_close(dsp.iirnotch(50, 3 * order, 1000), signal.iirnotch(50, 3 * order, 1000))


@pytest.mark.parametrize("length", [1, 479, 480, 481, 7680, 9000])
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_sections_and_their_states_are_those_of_scipy(signal, length, dtype):
    x = noise(3, length, 2, dtype=dtype)
    for order in (2, 3, 6, 11):
        sos = dsp.butter(order, 0.1, output="sos")
        zi = noise(len(sos), 3, 2, 2)
        assert_close(dsp.sosfilt(sos, x, 1, zi), signal.sosfilt(sos, x, 1, zi))
        assert_close(dsp.sosfilt_zi(sos), signal.sosfilt_zi(sos))


@pytest.mark.parametrize(
    ("zeros", "poles"), [(0, 0), (0, 1), (2, 0), (40, 0), (3, 2), (2, 7), (16, 16), (3, 30)]
)
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_any_order_is_that_of_scipy(signal, zeros, poles, dtype):
    b, a = noise(zeros + 1, dtype=dtype), noise(poles + 1, dtype=dtype) / (2 * poles + 1)
    a[0] = 1.5
    x, zi = noise(2, 1500), noise(1, max(zeros, poles))
    assert_close(dsp.lfilter(b, a, x, zi=zi), signal.lfilter(b, a, x, zi=zi))
    if zeros or poles:
        assert_close(dsp.filtfilt(b, a, x), signal.filtfilt(b, a, x))


def test_zero_phase_filters_are_those_of_scipy(signal):
    x, sos = noise(700, 3) + 5, dsp.butter(5, 0.2, output="sos")
    for padtype, padlen in itertools.product(("odd", "even", "constant", None), (None, 0, 699)):
        assert_close(
            dsp.sosfiltfilt(sos, x, 0, padtype, padlen), signal.sosfiltfilt(sos, x, 0, padtype, padlen)
        )
    for options in itertools.product((2, 7), (None, 5), ("iir", "fir"), (0,), (True, False)):
        assert_close(dsp.decimate(x, *options), signal.decimate(x, *options))
    assert_close(dsp.decimate(x.T.astype("float32"), 3), signal.decimate(x.T.astype("float32"), 3), 1e-5)


HARD = {
    "0.5 Hz high-pass": lambda: dsp.butter(4, 0.5, "high", output="sos", fs=48000),
    "20 Hz high-pass": lambda: dsp.butter(8, 20, "high", output="sos", fs=48000),
    "narrow low-pass": lambda: dsp.cheby1(6, 1, 0.004, output="sos"),
    "narrow band": lambda: dsp.butter(5, (0.3, 0.3005), "band", output="sos"),
    "near the Nyquist frequency": lambda: dsp.butter(4, 0.999, "high", output="sos"),
    "ordinary": lambda: dsp.butter(8, 0.3, output="sos"),
}


@pytest.mark.parametrize("name", HARD)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_error_is_within_twice_that_of_scipy(signal, name, dtype):
    if np.finfo(np.longdouble).eps > 1e-18:
        pytest.skip("this machine has no float wider than float64")
    sos, x = HARD[name]().astype(dtype), noise(8, 130_000, dtype=dtype)
    for samples in (x, x + 10):
        exact = signal.sosfilt(sos.astype(np.longdouble), samples)
        ours, theirs = (np.linalg.norm(each.sosfilt(sos, samples) - exact) for each in (dsp, signal))
        assert ours <= 2 * theirs


def test_a_direct_form_that_cancels_much_is_as_accurate_as_in_scipy(signal):
    (b, a), x = dsp.butter(10, 0.05), noise(4, 20_000)
    exact = signal.lfilter(b.astype(np.longdouble), a, x)
    assert np.linalg.norm(dsp.lfilter(b, a, x) - exact) <= 2 * np.linalg.norm(signal.lfilter(b, a, x) - exact)


def test_every_device_gives_the_same_bits(device, widest_float):
    sos, x = dsp.butter(6, 0.1, output="sos").astype(widest_float), noise(3, 9000, dtype=widest_float)
    comb = np.zeros(20, widest_float)
    comb[[0, -1]] = 1, 0.5
    for call in (
        lambda on: dsp.sosfilt(sos, x, zi=x[:, :6].reshape(3, 3, 2), device=on),
        lambda on: (dsp.lfilter(comb[:1], comb, x[:, :3000], device=on),),
        lambda on: (ik.linear_scan(x[0, :300] / 2, x[:, :300], device=on),),
    ):
        if device == "webgpu":
            assert_close(call(device), call("serial"), 1e-5)
        else:
            assert list(map(ik.digest, call(device))) == list(map(ik.digest, call("serial")))


@pytest.mark.parametrize("place", ["cpu", "cuda"])
@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64"])
def test_bits_depend_on_no_batch_prefix_or_chunk(present, place, dtype):
    x = noise(37, 140_000, dtype=dtype)[: 37 if dtype == "float32" else 2]
    sos = dsp.butter(10, 0.001, "high", output="sos").astype(x.real.dtype)
    whole = dsp.sosfilt(sos, x, device="serial")
    assert ik.digest(dsp.sosfilt(sos, x, device=present(place))) == ik.digest(whole)
    assert ik.digest(dsp.sosfilt(sos, x[1, :123_456], device=place)) == ik.digest(whole[1, :123_456])
    stream = dsp.SosFilter(sos, axis=0, device=place)
    for cuts in ([0, 1, 480, 480, 961, 7680, 122_880], np.sort(RNG.integers(0, 140_000, 40))):
        outputs = [stream.process(chunk) for chunk in np.split(x[:2].T, cuts)]
        assert ik.digest(np.concatenate(outputs)) == ik.digest(whole[:2].T)
        stream.reset()


@pytest.mark.parametrize("order", [1, 4, 8, 13])
def test_each_order_has_the_bits_of_the_cpu_on_cuda(cuda, order):
    for dtype in ("float32", "float64", "complex64"):
        (b, a), x = (each.astype(dtype) for each in dsp.butter(order, 0.45)), noise(70, 8000, dtype="float32")
        b = b * 1j if dtype == "complex64" else b
        assert ik.digest(dsp.filtfilt(b, a, x, device=cuda)) == ik.digest(dsp.filtfilt(b, a, x))


def test_special_values_spoil_only_what_follows():
    x = np.zeros(20_000)
    x[15_000], x[15_700] = 1, np.nan
    for y in (dsp.lfilter([1], [1, -1.5], x), ik.linear_scan(1.5, x)):
        assert not y[:15_000].any()
        np.testing.assert_allclose(y[15_000:15_700], 1.5 ** np.arange(700))
        assert np.isnan(y[15_700:]).all()
    assert np.isnan(dsp.lfilter([1, 2, 1], 1, x)).sum() == 3


def test_samples_run_along_time_and_empty_signals_keep_their_state():
    x, sos = noise(50, 2), dsp.butter(2, 0.2, output="sos")
    for function in (dsp.sosfilt, dsp.sosfiltfilt, lambda sos, x: dsp.SosFilter(sos).process(x)):
        y = function(sos, dsp.Samples(x))
        assert isinstance(y, dsp.Samples)
        assert np.array_equal(y, function(sos, x.T).T)
    y, zf = dsp.sosfilt(sos, [], zi=[[1, 2]])
    assert (y.shape, zf.tolist()) == ((0,), [[1, 2]])
    assert dsp.sosfilt(sos, x.T, out=(out := np.empty((2, 50)))) is out


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: dsp.sosfilt(dsp.butter(3, 0.1), [1]), r"shape \(sections, 6\)"),
        (lambda: dsp.sosfilt([[1, 0, 0, 2, 0, 0]], [1]), "all ones"),
        (lambda: dsp.lfilter([1], [0, 1], [1]), r"a\[0\] must not be 0"),
        (lambda: dsp.lfilter([1], [1, 1], [1], zi=[0, 0]), r"zi must have the shape \(1,\)"),
        (lambda: dsp.lfilter([1], [1, 1], np.ones((50, 2))), "frames, channels"),
        (lambda: dsp.filtfilt([1], [1, 0.5], np.ones(6)), "more than padlen, which is 6"),
        (lambda: dsp.filtfilt([1], [1, -1], np.ones(9)), "pole at 1"),
        (lambda: dsp.butter(4, 30_000, fs=48_000), "half the sample rate"),
        (lambda: dsp.butter(4, (0.2, 0.1), "band"), "two edges that rise"),
        (lambda: ik.linear_scan([1, 2], [1, 2], initial=[1, 2]), "does not fit"),
    ],
)
def test_mistakes_are_named(call, cause):
    with pytest.raises(ik.InvalidArgument, match=cause):
        call()


@pytest.mark.parametrize("length", [1, 7, 8, 9, 33, 128, 1003])
def test_a_linear_scan_is_its_loop(length):
    a, b, h = noise(length, 3) / 2, noise(2, length, 3), noise(2, 1)
    found = ik.linear_scan(a, b, h, axis=1)
    assert_close(found, np.stack([h := a[i] * h + b[:, i] for i in range(length)], 1), 1e-14)
    assert ik.digest(ik.linear_scan(a[:-3, 1], b[1, :-3, 1], noise(2, 1)[1, 0])) == ik.digest(
        found[1, :-3, 1]
    )


def test_a_slow_decay_is_as_accurate_as_its_loop(signal):
    a, b = np.float32(0.99993), noise(8, 100_000, dtype="float32")
    exact = signal.lfilter([1], [1, -float(a)], b)
    loop = signal.lfilter(np.float32([1]), np.float32([1, -a]), b)
    found = ik.linear_scan(float(a), b)
    assert found.dtype == np.float32
    assert np.linalg.norm(found - exact) <= np.linalg.norm(loop - exact)


def test_a_linear_scan_runs_along_time_and_keeps_an_infinity():
    assert ik.linear_scan(1, dsp.Samples(np.ones((4, 1)))).ravel().tolist() == [1, 2, 3, 4]
    b = np.zeros(20_001, np.float32)
    b[0] = np.inf
    assert np.array_equal(ik.linear_scan(-0.5, b), np.resize([np.inf, -np.inf], len(b)))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the flag's number is that of x86")
@pytest.mark.parametrize(("order", "edge"), [(2, 0.1), (4, 0.05), (8, 0.02), (8, 0.1), (8, 0.4)])
def test_noise_makes_no_subnormal_numbers_which_are_slow(order, edge):
    libm, underflow = ctypes.CDLL("libm.so.6"), 0x10
    sos = ik.dsp.butter(order, edge, output="sos").astype(np.float32)
    x = np.random.default_rng(1).standard_normal(20_000, np.float32)
    ik.dsp.sosfilt(sos, x, device="serial")  # It makes the tables.
    libm.feclearexcept(underflow)
    ik.dsp.sosfilt(sos, x, device="serial")
    assert libm.fetestexcept(underflow) == 0


def test_a_section_of_tiny_gain_keeps_its_history():
    sos = ik.dsp.butter(4, 0.01, output="sos")
    x = np.random.default_rng(1).standard_normal(5000, np.float32)
    quiet = sos.copy()
    quiet[1, :3] *= 2.0**-75
    plain, scaled = (ik.dsp.sosfilt(each.astype(np.float32), x) for each in (sos, quiet))
    assert np.abs(scaled.astype(np.float64) * 2.0**75 - plain).max() < 1e-4 * np.abs(plain).max()
