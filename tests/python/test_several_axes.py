"""Transforms and convolutions over several axes, and SciPy's backend."""

import itertools

import numpy as np
import pytest
import scipy.fft
import scipy.signal

import isokern as ik
from isokern import dsp
from signals import dtypes_on, noise, on_device_and_serial, unit

TRANSFORMS = ["fftn", "ifftn", "rfftn", "irfftn"]
MODES = ["full", "same", "valid"]


def assert_near(actual, expected, units=30):
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    assert np.linalg.norm((actual - expected).ravel()) <= units * unit(actual) * np.linalg.norm(
        expected.ravel()
    )


@pytest.mark.parametrize("name", TRANSFORMS)
def test_transforms_have_scipys_values(name):
    rng = np.random.default_rng(1)
    for seed in range(150):
        shape = rng.integers(2, 14, rng.integers(1, 5))
        dtype = rng.choice(["float32", "float64"] + ([] if name == "rfftn" else ["complex64", "complex128"]))
        x = noise(shape, dtype, seed).transpose(rng.permutation(len(shape)))[:: rng.choice([1, -1])]
        axes = rng.permutation(x.ndim)[: rng.integers(1, x.ndim + 1)] - rng.choice([0, x.ndim])
        s = rng.choice([-1, 1, 4, 7, 16], len(axes))
        arguments = (
            *[(None, None), (s, None), (None, axes), (s, axes)][seed % 4],
            [None, "ortho", "forward"][seed % 3],
        )
        assert_near(getattr(dsp, name)(x, *arguments), getattr(scipy.fft, name)(x, *arguments))


def test_transforms_on_a_device_are_passes_from_the_last_axis(device):
    x = noise((6, 16, 10), dtypes_on(device)[1])
    spectrum = on_device_and_serial(device, lambda on: dsp.fftn(x, (8, 5), (0, 2), device=on))
    passes = dsp.fft(dsp.fft(x, 5, 2, device=device), 8, 0, device=device)
    assert spectrum.tobytes() == passes.tobytes()
    bins = on_device_and_serial(device, lambda on: dsp.rfft2(x.real, device=on))
    assert_near(on_device_and_serial(device, lambda on: dsp.irfft2(bins, device=on)), x.real)


def test_transform_in_place_and_into_a_view():
    x = noise((40, 24), "complex64")
    expected, wide = dsp.ifft2(x), np.zeros((40, 48), "complex64")
    assert np.array_equal(dsp.ifft2(x, out=wide[:, ::2]), expected)
    assert dsp.ifft2(x, out=x) is x
    assert np.array_equal(x, expected)


def test_overwrite_x_and_workers_change_nothing():
    x = noise((8, 20), "complex128")
    kept = x.copy()
    for transform in (dsp.fft, dsp.irfft, dsp.ifftn):
        assert np.array_equal(transform(x, overwrite_x=True, workers=-1), transform(kept))
    assert np.array_equal(x, kept)


def test_samples_run_along_time():
    x, h = dsp.Samples(noise((50, 2), "float64")), dsp.Samples(noise((7, 2), "float64", 1))
    for actual, expected in [
        (dsp.rfftn(x), dsp.rfft(x)),
        (dsp.fftshift(x), np.fft.fftshift(np.asarray(x), 0)),
        (dsp.fftconvolve(x, h), dsp.convolve(x, h)),
        (dsp.oaconvolve(x, h[:, 0], "same"), dsp.convolve(x, h[:, 0], "same")),
    ]:
        assert isinstance(actual, dsp.Samples)
        assert np.array_equal(actual, expected)
    assert type(dsp.fft2(x)) is np.ndarray


def test_frequencies_and_shifts(device):
    for n in (1, 2, 7, 10):
        assert np.array_equal(dsp.fftfreq(n, 0.3), np.fft.fftfreq(n, 0.3))
        assert np.array_equal(dsp.rfftfreq(n, 0.3), np.fft.rfftfreq(n, 0.3))
    x = np.arange(60, dtype=np.int32).reshape(3, 1, 4, 5)
    for axes in (None, -1, (2, 0)):
        assert np.array_equal(dsp.fftshift(x, axes, device=device), np.fft.fftshift(x, axes))
        assert np.array_equal(dsp.ifftshift(x, axes, device=device), np.fft.ifftshift(x, axes))
    assert dsp.fftshift(np.zeros((0, 3)), device=device).shape == (0, 3)


@pytest.mark.parametrize("mode", MODES)
def test_fftconvolve_has_scipys_values(mode):
    rng = np.random.default_rng(2)
    for seed in range(200):
        rank = rng.integers(1, 5)
        axes = rng.permutation(rank)[: rng.integers(1, rank + 1)]
        shapes = np.where(rng.random((2, rank)) < 0.3, 1, rng.integers(2, 4, rank))
        lengths = rng.choice([1, 2, 3, 6, 9, 20], (2, len(axes)))
        shapes[:, axes] = np.sort(lengths, 0)[:: rng.choice([1, -1])] if mode == "valid" else lengths
        x, h = (
            noise(shape, rng.choice(["float64", "complex128"]), seed + k) for k, shape in enumerate(shapes)
        )
        actual, expected = dsp.fftconvolve(x, h, mode, axes), scipy.signal.fftconvolve(x, h, mode, axes)
        np.testing.assert_allclose(actual, expected, atol=1e-12, rtol=1e-12, strict=True)


@pytest.mark.parametrize("name", ["convolve", "correlate"])
def test_arrays_of_one_rank_meet_on_all_axes(name):
    shapes = [
        ((7, 9), (4, 4)),
        ((2, 3), (5, 8)),
        ((5, 8), (5, 1)),
        ((4, 1, 6, 7), (3, 1, 2, 5)),
        ((3, 1, 4), (4, 4, 5)),
    ]
    for pair, mode, method, dtype in itertools.product(
        shapes, MODES, ["direct", "fft"], ["complex128", "int32"]
    ):
        x, h = ((noise(shape, "complex128", k) * 1e3) for k, shape in enumerate(pair))
        x, h = (x, h) if dtype == "complex128" else (x.real.astype(dtype), h.real.astype(dtype))
        actual, expected = (
            getattr(dsp, name)(x, h, mode, method),
            getattr(scipy.signal, name)(x, h, mode, "fft"),
        )
        assert actual.shape == expected.shape
        np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-7 if dtype == "complex128" else 0)
    assert getattr(dsp, name)(3.0, 2j) == getattr(scipy.signal, name)(3.0, 2j)


@pytest.mark.parametrize("method", ["direct", "fft"])
def test_images_on_a_device(device, method):
    x, h = noise((20, 33), "float32"), noise((3, 4), "float32", 1)
    actual = on_device_and_serial(device, lambda on: dsp.correlate(x, h, "same", method, device=on))
    assert_near(actual, scipy.signal.correlate(x, h, "same"))


def test_a_nan_in_an_image_spoils_its_neighbours_alone():
    x, h = noise((30, 30), "float64"), noise((3, 5), "float64", 1)
    x[10, 29] = np.nan
    spoiled = np.isnan(scipy.signal.convolve(x, h, method="direct"))
    assert np.array_equal(np.isnan(dsp.convolve(x, h)), spoiled)
    rows = np.isnan(dsp.convolve(x, h, method="fft")).any(1)
    assert np.flatnonzero(rows).tolist() == [10, 11, 12]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: dsp.fftn(x, axes=(0, -2)), "named twice"),
        (lambda x: dsp.fftn(x, (2, 2, 2)), "3 lengths for 2 axes"),
        (lambda x: dsp.fftn(x, (2, 2), 0), "2 lengths for 1 axes"),
        (lambda x: dsp.fftn(x, (0, 2)), "the length along axis 0"),
        (lambda x: dsp.fftn(x, (2.5, 2)), "s must be an integer"),
        (lambda x: dsp.fft2(x[0]), "axis -2"),
        (lambda x: dsp.rfftn(x, axes=()), "at least one axis"),
        (lambda x: dsp.rfftn(x * 1j), "complex"),
        (lambda x: dsp.fft(x, workers=0), "workers"),
        (lambda x: dsp.fftshift(x, out=x), "overlap"),
        (lambda x: dsp.fftfreq(4, 0), "not zero"),
        (lambda x: dsp.fftconvolve(x, x[0]), "as many axes"),
        (lambda x: dsp.fftconvolve(x, x.T, "valid"), "fit within"),
        (lambda x: dsp.fftconvolve(x, x.T, axes=0), "do not broadcast"),
        (lambda x: dsp.convolve(x, x, "circular"), "one axis"),
        (lambda x: dsp.convolve(np.ones((100, 2)), x[:, :2]), "frames, channels"),
        (lambda x: dsp.convolve(*[np.full((2, 2), 2**26)] * 2, method="direct"), "2\\^53"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ik.InvalidArgument, match=message):
        call(np.ones((3, 4)))


def test_scipy_sends_its_transforms_to_the_backend():
    x = noise((40, 6), "float32")
    with scipy.fft.set_backend(dsp.scipy_backend, only=True):
        for kind in ("fft", "ifft", "rfft", "irfft"):
            assert (
                getattr(scipy.fft, kind)(dsp.Samples(x)).tobytes() == getattr(dsp, kind)(x, axis=-1).tobytes()
            )
            for name in (kind + "2", kind + "n"):
                assert (
                    getattr(scipy.fft, name)(x=x, s=(9, 8), workers=2).tobytes()
                    == getattr(dsp, name)(x, (9, 8)).tobytes()
                )
        assert np.array_equal(scipy.fft.fft(x.astype(">f4"), 7, 0, "ortho", True), dsp.fft(x, 7, 0, "ortho"))


@pytest.mark.parametrize(
    "call", [scipy.fft.dct, scipy.fft.hfft, lambda x: scipy.fft.fft(x.astype(np.longdouble))]
)
def test_the_backend_declines_what_it_lacks(call):
    x = noise(8, "float64")
    with scipy.fft.set_backend(dsp.scipy_backend):
        actual = call(x)
    assert np.array_equal(actual, call(x))
    with scipy.fft.set_backend(dsp.scipy_backend, only=True), pytest.raises(NotImplementedError):
        call(x)
