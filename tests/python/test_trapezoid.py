import numpy as np
import pytest

import isokern as ik


@pytest.mark.parametrize(("shape", "axis"), [((1000,), 0), ((30, 7, 5), 1), ((4, 1), -1), ((0, 3), 0)])
def test_trapezoid_has_numpy_s_values_and_the_cpu_s_bits(wide_device, shape, axis):
    y = np.random.default_rng(1).integers(-100, 100, shape, dtype=np.int8)
    result = ik.trapezoid(y, dx=0.1, axis=axis, device=wide_device)
    np.testing.assert_allclose(result, np.trapezoid(y.astype(float), dx=0.1, axis=axis), atol=1e-11)
    assert ik.digest(result) == ik.digest(ik.trapezoid(y, dx=0.1, axis=axis, device="serial"))


def test_trapezoid_fills_out_and_names_a_bad_axis():
    y, out = np.ones((2, 5), np.float32), np.empty(2, np.float32)
    assert ik.trapezoid(y, out=out) is out
    assert out.tolist() == [4, 4]
    with pytest.raises(ik.InvalidArgument, match="trapezoid: axis 2"):
        ik.trapezoid(y, axis=2)
    with pytest.raises(TypeError, match="trapezoid: argument 3 must be an integer"):
        ik.trapezoid(y, axis=None)


def test_trapezoid_rounds_float16_once():
    result = ik.trapezoid(np.float16([40000, 40000]))
    assert (result, result.dtype) == (40000, np.float16)
