"""Windows, short-time transforms and estimates of spectra, beside SciPy's."""

import itertools

import numpy as np
import pytest

import isokern as ik
from isokern import dsp
from signals import noise, on_device_and_serial, unit

WINDOWS = [
    *["barthann", "bartlett", "blackman", "blackmanharris", "bohman", "boxcar", "cosine", "exponential"],
    *["flattop", "hamming", "hann", "lanczos", "nuttall", "parzen", "taylor", "triang", "tukey"],
    *["rect", "tri", "hann_symmetric", "bart_periodic", 7.5, ("ksr", 3), ("chebwin", 80), ("gaussian", 2.5)],
    *[("tukey", alpha) for alpha in (0, 0.25, 1, 2)],
    *[("general gaussian", 1.5, 7), ("general_hamming", 0.7), ("general_cosine", [0.5, 0.3, 0.2])],
    *[("exponential", None, 3), ("poisson_periodic", 2, 3), ("taylor", 6, 45, False)],
]


@pytest.fixture
def signal(library):
    return library("scipy.signal")


def assert_same(ours, theirs, roundings=100):
    for actual, expected in zip(ours, theirs, strict=True):
        assert actual.shape == expected.shape
        assert np.abs(actual - expected).max() <= roundings * unit(actual) * np.abs(expected).max()
    assert ours[-1].dtype == theirs[-1].dtype


def test_windows_are_scipys(signal):
    for window, length, periodic in itertools.product(WINDOWS, (1, 2, 3, 8, 31), (False, True)):
        error = dsp.get_window(window, length, periodic) - signal.get_window(window, length, periodic)
        # The polynomial of chebwin is steep at its peak.
        assert np.abs(error).max() < (1e-13 if window == ("chebwin", 80) else 64 * 2**-53), window
    assert_same([dsp.get_window(("kbd", 9), 32, False)], [signal.get_window(("kbd", 9), 32, False)])
    for width in (0.01, 0.1, 0.3):
        assert_same([dsp.firwin(41, 0.4, width=width)], [signal.firwin(41, 0.4, width=width)])


def test_windows_that_differ_in_a_later_parameter_are_cached_apart():
    x = noise(64, "float64")
    for window in (("exponential", None, 3), ("exponential", None, 9)):
        expected = dsp.welch(x, window=dsp.get_window(window, 16))[1]
        assert np.array_equal(dsp.welch(x, window=window, nperseg=16)[1], expected)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128"])
def test_welch_and_csd_are_scipys(signal, dtype):
    x, y = noise((2, 150, 3), dtype), noise((1, 131, 3), dtype, 1)
    padded = np.pad(y, [(0, 0), (0, 19), (0, 0)])
    for options in [
        {"nperseg": 32},
        {"nperseg": 15, "noverlap": 11, "nfft": 37, "detrend": "linear", "scaling": "spectrum", "fs": 8},
        {"window": np.hanning(22), "detrend": False, "return_onesided": False, "fs": 0.1},
        {"nperseg": 21, "return_onesided": False, "average": "median"},
        {"nperseg": 150, "average": "median"},
        {"nperseg": 20, "detrend": lambda segment: segment - segment[..., :1]},
    ]:
        assert_same(dsp.welch(x, axis=1, **options), signal.welch(x, axis=1, **options))
        assert_same(dsp.csd(y, x, axis=-2, **options), signal.csd(padded, x, axis=-2, **options))
    assert_same(dsp.csd(x[0].T, y[0, :, 0], nperseg=16), signal.csd(x[0].T, padded[0, :, 0], nperseg=16))
    for nfft in (None, 99, 200):
        assert_same(dsp.periodogram(x, 2, nfft=nfft, axis=1), signal.periodogram(x, 2, nfft=nfft, axis=1))


def test_a_real_signal_beside_a_complex_one_has_all_bins():
    x, y = noise(99, "float32"), noise(99, "complex128", 1)
    assert_same(dsp.csd(x, y, nperseg=16), dsp.csd(x.astype("complex128"), y, nperseg=16))


@pytest.mark.parametrize("mode", ["psd", "complex", "magnitude", "angle", "phase"])
def test_spectrogram_is_scipys(signal, mode):
    x = noise((300, 2), "complex128")
    for samples, options in [
        (x, {"nperseg": 40, "return_onesided": False, "detrend": False}),
        (
            x.real,
            {"nperseg": 33, "nfft": 35, "scaling": "spectrum", "detrend": "linear", "window": "hamming"},
        ),
    ]:
        ours, theirs = (each.spectrogram(samples, 5, axis=0, mode=mode, **options) for each in (dsp, signal))
        assert_same(ours, theirs, 1000)


def test_stft_and_istft_take_scipys_arguments(signal):
    x = noise((2, 53, 3), "float64")
    for boundary, padded, (length, detrend, onesided, scaling) in itertools.product(
        [None, "zeros", "constant", "even", "odd"],
        [False, True],
        [(12, False, True, "psd"), (11, "linear", True, "spectrum"), (9, "constant", False, "psd")],
    ):
        samples = x if onesided or padded else x + 1j * x[::-1]
        arguments = 4, "hamming", length, 7, 14, detrend, onesided, boundary, padded, 1, scaling
        ours = dsp.stft(samples, *arguments)
        assert_same(ours, signal.stft(samples, *arguments))
        for time_axis, freq_axis in [(-1, -2), (0, 2), (2, 0), (1, -1)]:
            spectra = np.moveaxis(ours[2], (-1, 1), (time_axis, freq_axis))
            back = *arguments[:5], onesided, boundary is not None, time_axis, freq_axis, scaling
            assert_same(dsp.istft(spectra, *back)[1:], signal.istft(spectra, *back)[1:])


def test_hilbert_is_scipys(signal):
    for dtype, length in itertools.product(["float32", "float64"], [None, 1, 2, 37, 64]):
        x = noise((50, 3), dtype)
        assert_same([dsp.hilbert(x, length, 0)], [signal.hilbert(x, length, 0)])
    x = noise((700, 512), "float64")
    assert_same([dsp.hilbert(x)], [signal.hilbert(x)])


def test_welch_has_the_bits_of_one_sum_however_it_is_cut(device):
    is_cpu, options = device in ("serial", "cpu"), {"window": "hann", "nperseg": 256, "noverlap": 100}
    for shape in [(3, 1_400_003), (700, 2000)] if is_cpu else [(2, 9001)]:
        x = noise(shape, "float32")
        powers = on_device_and_serial(device, lambda on, x=x: dsp.welch(x, device=on, **options)[1])
        frames = dsp.spectrogram(x, device="cpu", **options)[2]
        expected = ik.sum(frames, -1) / np.float32(frames.shape[-1])
        assert_same([powers], [expected], 16 if device == "webgpu" else 0)
        assert np.array_equal(dsp.welch(x[1], device=device, **options)[1], powers[1])


@pytest.mark.parametrize(
    ("dtype", "shape", "options"),
    [
        ("float32", (2**25 + 700,), {"nperseg": 1024}),
        ("float32", (3, 200_001), {"nperseg": 1000, "noverlap": 333, "detrend": "linear"}),
        ("float32", (5000, 300), {"nperseg": 61, "nfft": 64}),
        ("float32", (2, 300_000), {"nperseg": 32768, "detrend": False}),
        ("float64", (2, 300_000), {"nperseg": 256, "detrend": "linear"}),
        ("complex64", (9000,), {"nperseg": 37}),
    ],
)
def test_repeated_spectra_keep_their_bits_on_cuda(present, dtype, shape, options):
    device = present("cuda")
    x, y = noise(shape, dtype) + 3, noise(shape, dtype, 1)
    for compute in [
        lambda on: dsp.welch(x, device=on, **options)[1],
        lambda on: dsp.csd(x, y, device=on, **options)[1],
        lambda on: dsp.spectrogram(x[..., :99_999], mode="complex", device=on, **options)[2],
    ]:
        expected = compute("cpu").tobytes()
        # The more kernels a process has, the later a call gets its own.
        assert all(compute(device).tobytes() == expected for _ in range(9))


def test_other_spectra_have_the_same_bits_on_each_device(device):
    x, y = noise((2, 1000), "float32"), noise(900, "float32", 1)
    for compute in [
        lambda on: dsp.csd(x, y, return_onesided=False, device=on)[1],
        lambda on: dsp.stft(x, detrend="linear", boundary="even", device=on)[2],
        lambda on: dsp.hilbert(x, 256, device=on),
    ]:
        assert_same([on_device_and_serial(device, compute)], [compute("serial")], 16)


@pytest.mark.parametrize("detrend", ["constant", "linear"])
def test_an_offset_costs_no_accuracy(detrend):
    x = noise(5000, "float32") + np.float32(1e6)
    options = {"nperseg": 1000, "detrend": detrend}
    exact = dsp.welch(x.astype("float64") - 1e6, **options)[1]
    assert np.abs(dsp.welch(x, **options)[1] / exact - 1).max() < 32 * unit(x)


def test_samples_run_along_time_at_their_rate():
    frames = noise((500, 2), "float64")
    recording = dsp.Signal(dsp.Samples(frames), 8000)
    for call in (dsp.welch, dsp.periodogram, dsp.spectrogram):
        ours = call(recording)
        assert isinstance(ours[-1], dsp.Samples)
        assert_same(ours, call(frames, 8000, axis=0), 0)
    assert_same(dsp.csd(frames[:, 0], recording), dsp.csd(frames[:, :1], frames, 8000, axis=0), 0)
    out = np.empty((500, 2), complex)
    assert dsp.hilbert(recording, out=out) is out
    assert np.array_equal(out, dsp.hilbert(frames, axis=0))
    out = np.empty((2, 129)).T
    assert dsp.welch(recording, out=out)[1] is out
    assert np.array_equal(out, dsp.welch(recording)[1])


def test_short_and_empty_signals():
    with pytest.warns(UserWarning, match="greater than signal length 20") as caught:
        frequencies, powers = dsp.welch(np.ones(20))
    assert frequencies.shape == powers.shape == (11,)
    assert caught[0].filename == __file__
    assert dsp.welch(np.ones((3, 0)))[1].shape == (3, 0)
    assert dsp.spectrogram(np.ones((0, 300)))[2].shape == (0, 129, 1)
    assert dsp.stft(np.ones((0, 300)), return_onesided=False)[2].shape == (0, 256, 4)


def test_bad_arguments_are_named():
    x = np.ones(300)
    for attempt, reason in [
        (lambda: dsp.welch(x, 0), "fs must be a positive"),
        (lambda: dsp.welch(x, window=np.ones(301)), "the signal only 300"),
        (lambda: dsp.welch(x, window=np.zeros(8)), "the window's energy"),
        (lambda: dsp.welch(x, average="mode"), "unknown average"),
        (lambda: dsp.welch(x, detrend=True), "detrend must be"),
        (lambda: dsp.welch(np.ones((300, 2))), "may be .frames, channels"),
        (lambda: dsp.csd(np.ones((2, 300)), np.ones((3, 300))), "cannot be broadcast"),
        (lambda: dsp.csd(dsp.Signal(x, 1), dsp.Signal(x, 2)), "rates 1 and 2 differ"),
        (lambda: dsp.spectrogram(x[:0]), "no elements"),
        (lambda: dsp.stft(x[:9], boundary="odd"), "too few"),
        (lambda: dsp.stft(x[:9], boundary=None, padded=False), "too few"),
        (lambda: dsp.istft(np.ones((5, 4)), time_axis=0), "cannot be freq_axis"),
        (lambda: dsp.istft(np.ones((5, 4)), boundary=False), "no window covers sample 0"),
        (lambda: dsp.hilbert(x * 1j), "must be real"),
        (lambda: dsp.get_window(("hann", 1), 5), "takes no parameter"),
        (lambda: dsp.get_window(("general_gaussian", 1), 5), "needs its power and width"),
        (lambda: dsp.get_window(("tukey", np.nan), 5), "finite"),
        (lambda: dsp.get_window(("kbd", 4), 6), "only symmetric"),
    ]:
        with pytest.raises(ik.InvalidArgument, match=reason):
            attempt()


def test_lengths_may_be_whole_floats():
    x = np.arange(100.0) % 7
    for function in (ik.dsp.welch, ik.dsp.spectrogram, ik.dsp.stft):
        assert np.array_equal(
            function(x, nperseg=16.0, noverlap=16 / 2)[-1], function(x, nperseg=16, noverlap=8)[-1]
        )
