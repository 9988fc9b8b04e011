import copy
import pickle

import numpy as np
import pytest

import isokern as ik
from signals import noise

dsp = ik.dsp
TAPS = noise(70, "float32", 1)


@pytest.fixture(params=["mono", "stereo", "iq"])
def signal(request, tmp_path):
    name, shape, dtype = {
        "mono": ("a.wav", 900, "float32"),
        "stereo": ("a.wav", (900, 2), "float32"),
        "iq": ("a_8k.cf32", 900, "complex64"),
    }[request.param]
    dsp.write(tmp_path / name, noise(shape, dtype), 8000)
    return dsp.read(tmp_path / name)


def filtered(x, h=TAPS, **options):
    running = dsp.Filter(h, latency=32, **options)
    parts = running.process(x), running.flush()
    return (dsp.Samples if all(type(part) is dsp.Samples for part in parts) else np.asarray)(
        np.concatenate(parts)
    )


OPERATIONS = [
    dsp.fft,
    dsp.ifft,
    dsp.irfft,
    filtered,
    lambda x, **axis: dsp.convolve(x, TAPS, "same", **axis),
    lambda x, **axis: dsp.correlate(x, x, **axis),
    lambda x, **axis: dsp.upfirdn(TAPS, x, 2, 3, **axis),
    lambda x, **axis: dsp.resample_poly(x, 2, 3, **axis),
]


def test_what_is_read_runs_along_time_and_so_do_its_results(signal):
    bare = np.asarray(signal.samples)
    for operation in OPERATIONS:
        expected = operation(bare, axis=0)
        assert type(expected) is np.ndarray
        assert np.array_equal(expected[:, -1], operation(bare[:, -1]))
        for result in (operation(signal), operation(signal.samples), operation(signal.samples, axis=0)):
            assert np.array_equal(result, expected)
            assert np.array_equal(dsp.fft(result), dsp.fft(expected, axis=0))
    assert dsp.choose_conv_method(signal, TAPS) == "fft"


def test_spectra_go_back_to_frames(signal, tmp_path):
    frequencies, _, spectra = dsp.stft(signal, nperseg=64)
    assert np.array_equal(spectra, dsp.stft(np.asarray(signal.samples), nperseg=64, axis=0)[2])
    assert frequencies[1] == 8000 / 64
    is_real = signal.samples.dtype.kind == "f"
    times, back = dsp.istft(spectra * 1, input_onesided=is_real, length=900)
    dsp.write(tmp_path / "back.npy", dsp.convolve(back, [1.0]))
    assert len(times) == 900
    assert np.allclose(dsp.read(tmp_path / "back.npy").samples, signal.samples, atol=1e-5)
    assert dsp.fft(spectra[:, 0]).shape == spectra[:, 0].shape
    assert np.array_equal(dsp.fft(spectra), dsp.fft(spectra, axis=-1))
    with pytest.raises(ik.InvalidArgument, match="pass freq_axis=0"):
        dsp.istft(np.asarray(spectra))


def test_what_is_read_serves_as_taps(signal, tmp_path):
    dsp.write(tmp_path / "room.wav", TAPS, 8000)
    room, rows = dsp.read(tmp_path / "room.wav"), np.asarray(signal.samples).T
    for x in (signal.samples, rows[0], rows):
        for h in (room, room.samples):
            assert np.array_equal(dsp.convolve(x, h), dsp.convolve(x, TAPS))
            assert np.array_equal(dsp.upfirdn(h, x, 2), dsp.upfirdn(TAPS, x, 2))
            assert np.array_equal(dsp.Filter(h, latency=8).process(x), dsp.Filter(TAPS, latency=8).process(x))
    assert np.array_equal(
        dsp.resample_poly(signal, 1, 2, window=room), dsp.resample_poly(signal, 1, 2, 0, TAPS)
    )
    assert np.array_equal(filtered(TAPS, signal.samples).squeeze(), filtered(TAPS, rows.T, axis=0).squeeze())
    assert np.array_equal(dsp.convolve(room, rows), dsp.convolve(TAPS, rows))
    with pytest.raises(ik.InvalidArgument, match="sample rates 8000 and 4000"):
        dsp.convolve(signal, dsp.Signal(room.samples, 4000))


def test_time_stays_first_only_where_it_must():
    for samples in (dsp.Samples(noise((40, 2), "complex64")), dsp.Samples(noise((20, 20), "complex64"))):
        scaled = samples.copy()
        scaled *= 2
        for kept in (
            samples[3:],
            samples[:, :1],
            samples[:, [1, 0]],
            np.abs(samples) / 2,
            samples.real,
            samples.astype(complex),
            samples.mean(axis=1, keepdims=True),
            scaled,
            copy.deepcopy(samples),
            pickle.loads(pickle.dumps(samples)),
        ):
            assert np.array_equal(dsp.fft(kept), dsp.fft(np.asarray(kept), axis=0))
        for bare in (
            samples.T,
            samples.T * 2,
            samples.T.copy(),
            samples.reshape(-1, 20),
            samples[np.arange(18).reshape(2, 9), 0],
            samples[None, :, 0],
            np.moveaxis(samples, 0, 1),
        ):
            assert np.array_equal(dsp.fft(bare), dsp.fft(np.asarray(bare), axis=-1))
        assert type(samples[:, 0]) is np.ndarray
        assert type(samples.sum()) is np.complex64


def test_a_bare_matrix_that_may_be_frames_needs_its_axis():
    for shape in [(900, 1), (900, 2), (17, 16)]:
        x = np.ones(shape)
        for operation in (*OPERATIONS[:-1], dsp.rfft, dsp.stft, dsp.Filter, lambda h: dsp.convolve(TAPS, h)):
            with pytest.raises(ik.InvalidArgument, match="pass axis=0"):
                operation(x)
    for shape in [(2, 900), (900, 17), (4, 4), (900, 2, 2)]:
        assert dsp.convolve(np.ones(shape), [1, 1]).shape[-1] == shape[-1] + 1
    running = dsp.Filter([1.0, 1.0])
    assert [running.process(np.ones((4, n))).shape for n in (50, 1)] == [(4, 50), (4, 1)]
    with pytest.raises(ik.InvalidArgument, match="pass axis=0"):
        dsp.convolve(dsp.Samples(np.ones((50, 2))), np.ones((2, 9)))


def test_operands_of_two_ranks_need_their_axis():
    x = np.arange(9.0).reshape(3, 3)
    for operation in (dsp.convolve, dsp.correlate, dsp.choose_conv_method):
        for other in (x[None], np.ones((3, 1, 5))):
            with pytest.raises(ik.InvalidArgument, match="pass axis=-1"):
                operation(x, other)
    assert np.array_equal(dsp.convolve(x, x, axis=-1), [np.convolve(row, row) for row in x])
    assert np.array_equal(dsp.convolve(x, x[:1]), [np.convolve(row, x[0]) for row in x])


def test_a_stack_of_clips_needs_its_axis():
    clips = np.random.default_rng(1).standard_normal((3, 100, 1))
    for operation in (ik.dsp.fft, lambda x, **axis: ik.dsp.convolve(x, [1.0, 1.0], **axis)):
        with pytest.raises(ik.InvalidArgument, match="pass axis=-2"):
            operation(clips)
        np.testing.assert_array_equal(operation(clips, axis=-2)[..., 0], operation(clips[..., 0], axis=-1))


def test_samples_are_scanned_along_time():
    samples = ik.dsp.Samples([[1, 10], [2, 20]])
    assert ik.scan(samples).tolist() == [[1, 10], [3, 30]]
    assert ik.scan(samples, axis=-1).tolist() == [[1, 11], [2, 22]]


@pytest.mark.usefixtures("many_threads")
@pytest.mark.parametrize("shape", [(1575, 55), (8192, 13), (4096, 11), (1009, 20)])
@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_few_columns_on_many_threads_have_the_bits_of_rows(shape, dtype):
    x = noise(shape, dtype)
    for transform in dsp.ifft, dsp.irfft:
        rows = transform(np.ascontiguousarray(x.T), axis=1, device="serial")
        assert ik.digest(transform(x, axis=0, device="cpu")) == ik.digest(rows.T)
