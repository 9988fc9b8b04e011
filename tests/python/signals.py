"""What the tests of signals share."""

import numpy as np


def noise(shape, dtype, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.standard_normal(shape)
    return (values + 1j * rng.standard_normal(shape) if np.dtype(dtype).kind == "c" else values).astype(dtype)


def dtypes_on(device):
    return ["float32", "complex64"] + ([] if device == "webgpu" else ["float64", "complex128"])


def unit(array):
    return np.finfo(array.dtype).eps / 2


def widest(array):
    return np.asarray(array).astype(np.clongdouble)


def on_device_and_serial(device, compute):
    """The device's result, which must have the bits of `serial` unless it is WebGPU's."""
    result = compute(device)
    if device not in ("serial", "webgpu"):
        expected = compute("serial")
        assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
        assert result.tobytes() == expected.tobytes()
    return result
