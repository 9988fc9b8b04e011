"""The paddings of upfirdn and resample_poly."""

import itertools

import numpy as np
import pytest
import scipy.signal

import isokern as ik
from isokern import dsp
from signals import noise, on_device_and_serial

MODES = ["constant", "edge", "wrap", "symmetric", "antisymmetric", "reflect", "antireflect", "smooth", "line"]
STATISTICS = ["mean", "median", "minimum", "maximum"]


@pytest.mark.parametrize("mode", MODES)
def test_upfirdn_has_scipys_values(mode):
    cases = itertools.product([2, 5, 40], [1, 4, 31], [(1, 1), (3, 2), (2, 5)], ["float64", "complex128"])
    for length, count, rates, dtype in cases:
        arguments = noise(count, "float64", 1), noise((length, 3), dtype), *rates, 0, mode, 1.5
        np.testing.assert_allclose(
            dsp.upfirdn(*arguments), scipy.signal.upfirdn(*arguments), atol=1e-11, strict=True
        )


@pytest.mark.parametrize("padtype", MODES + STATISTICS)
def test_resample_poly_has_scipys_values(padtype):
    cval = -2.0 if padtype == "constant" else None
    windows = [("kaiser", 5.0), noise(8, "complex128")]
    for length, rates, window in itertools.product([3, 50], [(3, 2), (1, 4), (2, 2)], windows):
        arguments = noise((2, length), "float64") + 3, *rates, 1, window, padtype, cval
        np.testing.assert_allclose(
            dsp.resample_poly(*arguments), scipy.signal.resample_poly(*arguments), atol=1e-11, strict=True
        )


@pytest.mark.parametrize("padtype", ["antireflect", "mean"])
def test_paddings_on_a_device(device, padtype):
    x = noise((30, 2), "complex64") + 1
    actual = on_device_and_serial(device, lambda on: dsp.resample_poly(x, 3, 2, padtype=padtype, device=on))
    np.testing.assert_allclose(
        actual, scipy.signal.resample_poly(x, 3, 2, padtype=padtype), atol=1e-5, strict=True
    )


@pytest.mark.parametrize("mode", MODES)
def test_integers_stay_exact_where_their_padding_is_whole(mode):
    h, x = np.array([100, -90, 7, 1, 3], np.int8), np.array([-128, 127, 5, 124], np.int8)
    expected = scipy.signal.upfirdn(h.astype(float), x.astype(float), mode=mode, cval=0.25)
    assert np.array_equal(dsp.upfirdn(h, x, mode=mode, cval=0.25), expected)


@pytest.mark.parametrize("mode", ["edge", "symmetric", "reflect", "antireflect", "smooth"])
def test_a_nan_does_not_reach_the_other_end(mode):
    x = np.append(np.arange(20.0), np.nan)
    assert np.isfinite(dsp.upfirdn(np.ones(4), x, mode=mode)[:20]).all()


@pytest.mark.parametrize("mode", ["reflect", "antireflect", "smooth", "line"])
def test_one_sample_repeats(mode):
    assert dsp.upfirdn([1.0, 2.0], [5.0], mode=mode).tolist() == [15, 15]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: dsp.upfirdn(x, x, mode="mirror"), "antireflect"),
        (lambda x: dsp.upfirdn(x, x, mode="mean"), "resample_poly alone"),
        (lambda x: dsp.resample_poly(x, 2, 1, padtype="edge", cval=1), "takes a cval"),
        (lambda x: dsp.resample_poly(x * 1j, 2, 1, padtype="median"), "complex numbers"),
    ],
)
def test_bad_paddings(call, message):
    with pytest.raises(ik.InvalidArgument, match=message):
        call(np.ones(4))
