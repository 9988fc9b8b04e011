"""Loops that draw random numbers are unrolled, in a way that depends on the form of their indices."""

import numpy as np
import pytest

import isokern as ik

INDICES = {
    "aligned": lambda path, day: [path * 252 + day],
    "any phase": lambda path, day: [path * 251 + day + 3],
    "two a turn": lambda path, day: [2 * (path * 50 + day) + k for k in (0, 1)],
    "three a turn": lambda path, day: [path * 7 + day * 3 + k for k in (0, 1, 2)],
    "never aligned": lambda path, day: [(path * 2 + 1) + day * 2],
    "backwards": lambda path, day: [path * 100 + 99 - day],
    "two streams": lambda path, day: [path * 4 + day, path * 5 + day],
    "narrow": lambda path, day: [(path * 3 + day).astype("uint32") - np.uint32(9)],
}


def mixed(state, indices, dtype):
    for index in indices:
        state = state * np.uint64(31) + ik.random.bits_at(7, index, dtype=dtype)
    return state


CASES = [(device, form, "uint32") for device in ("serial", "cuda") for form in INDICES]
CASES += [(device, "any phase", "uint64") for device in ("serial", "cuda", "opencl", "webgpu")]


@pytest.mark.parametrize(("name", "form", "dtype"), CASES)
def test_a_loop_gives_what_its_turns_do_one_by_one(present, name, form, dtype):
    @ik.fuse
    def walk(path, days):
        def step(day, state):
            return mixed(state, INDICES[form](path, day), dtype)

        return [ik.fori_loop(first, days, step, path.astype("uint64")) for first in (0, path % 3)]

    path = np.arange(150)
    days = path % 23 - 3
    days[:4] = np.iinfo(np.int64).min + np.arange(4)
    for first, got in zip((0, path % 3), walk(path, days, device=present(name)), strict=True):
        expected = path.astype("uint64")
        for day in range(days.max()):
            stepped = mixed(expected, INDICES[form](path, day), dtype)
            expected = np.where((first <= day) & (day < days), stepped, expected)
        np.testing.assert_array_equal(got, expected)
