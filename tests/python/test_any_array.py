"""Scans and reductions take any dtype, any axes and any layout, and the layout never shows in the bits."""

import numpy as np
import pytest

import isokern as ik


def assert_same(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.tobytes() == expected.tobytes()


def values(rng, shape, dtype):
    dtype = np.dtype(dtype)
    if dtype.kind == "c":
        return (rng.standard_normal(shape) + 1j * rng.standard_normal(shape)).astype(dtype)
    if dtype.kind == "f":
        return rng.standard_normal(shape).astype(dtype)
    return rng.integers(0, 2 if dtype.kind == "b" else 1 << 62, shape).astype(dtype)


def test_every_float16_is_widened_and_rounded_as_in_numpy(device):
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    halves = halves[~np.isnan(halves)][:, None]
    assert_same(ik.sum(halves, 1, np.float32, device=device), halves[:, 0].astype(np.float32))
    finite = np.unique(halves[np.isfinite(halves)]).astype(np.float32)
    ties = np.append((finite[1:] + finite[:-1]) / 2, np.float32([65520, 1e30, 1e-30]))
    near = np.concatenate([ties, np.nextafter(ties, np.inf), np.nextafter(ties, -np.inf)])
    with np.errstate(over="ignore"):
        assert_same(ik.sum(near[:, None], 1, np.float16, device=device), near.astype(np.float16))


def test_halves_are_summed_in_float32_and_rounded_once(device):
    assert ik.sum(np.ones(5000, np.float16), device=device) == 5000
    x = values(np.random.default_rng(1), (7, 3001), np.float16)
    wide = x.astype(np.float32)
    for axis in (0, 1):
        assert_same(ik.scan(x, axis=axis, device=device), ik.scan(wide, axis=axis).astype(np.float16))
        assert_same(ik.sum(x, axis, device=device), ik.sum(wide, axis).astype(np.float16))
        assert_same(ik.max(x, axis, device=device), x.max(axis))
        assert_same(ik.argmin(x, axis, device=device), x.argmin(axis))
    assert ik.scan(x, "min", exclusive=True, device=device)[0, 0] == np.inf
    assert_same(ik.sum(x, dtype=np.float32, exact=True, device=device), ik.sum(wide, exact=True))
    assert_same(ik.PartialSum(x, device=device).result(), ik.sum(wide, exact=True))
    with pytest.raises(ik.InvalidArgument, match="ask for the dtype float32"):
        ik.sum(x, exact=True)


def test_complex_numbers_are_summed_part_by_part(device):
    rng = np.random.default_rng(2)
    z = values(rng, (5, 1100), np.complex64)
    heads = rng.random(z.shape) < 0.01
    for work, of_imaginary in [
        (lambda x, **on: ik.sum(x, **on), None),
        (lambda x, **on: ik.sum(x.T, 1, exact=True, **on), None),
        (lambda x, **on: ik.scan(x, axis=0, **on), None),
        (lambda x, **on: ik.scan(x, segments=heads, **on), None),
        (lambda x, **on: ik.scan(x, initial=2, segments=heads, **on), lambda x: ik.scan(x, segments=heads)),
    ]:
        result = work(z, device=device)
        assert result.dtype == np.complex64
        assert_same(result.real, work(z.real))
        assert_same(result.imag, (of_imaginary or work)(z.imag))
    with pytest.raises(ik.InvalidArgument, match="real or the imaginary"):
        ik.max(z)
    with pytest.raises(ik.InvalidArgument, match="dtype must be complex"):
        ik.sum(z, dtype=np.float32)
    with pytest.raises(ik.InvalidArgument, match="at most 31 axes, not 32"):
        ik.sum(np.ones((1,) * 32, np.complex64))
    assert ik.sum(np.full((1,) * 31, 2j)) == 2j


@pytest.mark.parametrize("initial", [1 + 2j, np.complex64(1 + 2j), np.array(1 + 2j)])
def test_a_complex_initial_value_does_not_lose_a_part(initial):
    with pytest.raises(TypeError, match="a real number is needed"):
        ik.scan(np.ones(3, np.complex64), initial=initial)


def test_any_initial_value_but_zero_is_true(device):
    flags = np.array([False, True, False])
    assert ik.scan(flags, "max", initial=2, device=device).tobytes() == bytes([1, 1, 1])
    assert ik.scan(flags, "min", True, initial=2, device=device).tobytes() == bytes([1, 0, 0])


def test_any_byte_but_zero_counts_as_one(device):
    flags = ik.to_device(np.uint8([0, 2, 255, 1]).view(bool), device)
    assert np.asarray(ik.dsp.convolve(flags, [1, 1], device="cpu")).tolist() == [0, 1, 2, 2, 1]
    assert np.asarray(ik.dsp.fft(flags, device="cpu")).tolist() == [3, -1, -1, -1]
    assert np.asarray(ik.copula.pseudo_obs(flags, device="cpu")).tolist() == [0.2, 0.6, 0.6, 0.6]


def test_halves_are_drawn_as_their_values(tmp_path):
    grid = values(np.random.default_rng(3), (2, 5, 7), np.float16)
    ik.events.write_png(tmp_path / "half.png", grid)
    ik.events.write_png(tmp_path / "float.png", grid.astype(np.float32))
    assert (tmp_path / "half.png").read_bytes() == (tmp_path / "float.png").read_bytes()
