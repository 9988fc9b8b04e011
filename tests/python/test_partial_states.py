import math
import pickle
import subprocess
import sys

import numpy as np
import pytest

import isokern as ik
from copulas import same_bits
from isokern.events import PartialGrid

REPRESENTATIONS = [
    (ik.events.count, {"dtype": "float64"}),
    (ik.events.polarity, {"normalize": True}),
    (ik.events.count_mask, {"pct": 70, "white": True}),
    (ik.events.voxel_grid, {"convention": "eventcv", "t_end": 49_000}),
    (ik.events.voxel_grid, {"t_start": 7, "t_end": 49_000}),
    (ik.events.voxel_grid, {"convention": "e2vid", "t_start": 100, "t_end": 4_000_000}),
    (ik.events.stacked_histogram, {"t_start": 0, "t_end": 50_000, "cutoff": 200}),
    (ik.events.time_surface, {"t_end": 50_000, "tau_us": 700}),
    (ik.events.averaged_time_surface, {"t_end": 50_000}),
]


def shuffled_sum(parts):
    order = np.random.default_rng(1).permutation(len(parts))
    return sum(pickle.loads(pickle.dumps(parts[k])) for k in order)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "uint64"])
def test_parts_of_a_sum_merge_in_any_order(device, dtype):
    rng = np.random.default_rng(2)
    x = (
        np.ldexp(rng.standard_normal(5000), rng.integers(-99, 99, 5000))
        if "f" in dtype
        else rng.integers(2**51, size=5000)
    )
    parts = np.split(x.astype(dtype), [0, 1, 1, 700, 4096])
    there = device if ik.is_available(device, dtype) else "cpu"
    total = shuffled_sum([ik.PartialSum(part, device=there) for part in parts])
    assert total.count == 5000
    assert total.result().dtype == np.zeros(1, dtype).sum().dtype
    assert same_bits(total.result(), ik.sum(x.astype(dtype), exact=True))
    assert same_bits(total.state(), ik.PartialSum(x.astype(dtype)).state())
    assert dtype != "float64" or total.result() == math.fsum(x)


def test_infinities_and_overflow_wait_for_the_end():
    def total(*values):
        return sum(ik.PartialSum([value]) for value in values).result()

    assert total(1e308, 1e308, -1e308) == 1e308
    assert total(np.inf, 1.0) == np.inf
    assert np.isnan(total(np.inf, -np.inf))


@pytest.mark.parametrize(("representation", "options"), REPRESENTATIONS)
def test_parts_of_a_grid_merge_in_any_order(device, columns, representation, options):
    t, x, y, p = columns
    # One pixel is hot enough to wrap narrow cells.
    hot = np.arange(len(t)) % 2 == 0
    columns = t, np.where(hot, 3, x), np.where(hot, 4, y), np.where(hot, 1, p)
    pieces = [
        ik.events.Events(*piece, 64, 48)
        for piece in zip(*(np.split(c, [0, 9, 120_000]) for c in columns), strict=True)
    ]
    parts = [PartialGrid(representation, piece, device=device, **options) for piece in pieces]
    total = shuffled_sum(parts)
    assert total.count == len(t)
    wanted = representation(ik.events.Events(*columns, 64, 48), **options)
    assert total.result().dtype == wanted.dtype
    assert same_bits(total.result(), wanted)
    assert same_bits(
        parts[2].state(), PartialGrid(representation, pieces[2], device="serial", **options).state()
    )


def test_stored_states_keep_their_meaning():
    one = [0x494B53554D000001, 9, 1, 0, 0, 0, 0, 0, 1 << 21, *[0] * 6]
    assert ik.PartialSum(np.float32([1])).state().tolist() == one
    assert ik.PartialSum.from_state(one).result() == 1
    options = [1, 1, 1, 2, 9, 1, 0, 0, 0, 10, 0, 10, 0, 10, 0, 0, 0x4059000000000000, 0]
    grid = [0x494B475249440001, 1, *options, 7, 3]
    event = ik.events.Events([3], [0], [0], [1], 1, 1)
    new = PartialGrid(ik.events.voxel_grid, event, bins=2, window_us=10, t_end=10)
    # Word 13 is the last time that counts.
    assert new.state().tolist() == [*grid[:13], 9, *grid[14:]]
    assert same_bits(PartialGrid.from_state(grid).result(), np.float32([[[0.7]], [[0.3]]]))
    assert b"_partial" not in pickle.dumps([ik.PartialSum.from_state(one), PartialGrid.from_state(grid)])


def test_parts_that_held_their_end_add_to_new_ones():
    """The states are of 0.1.0, for one event at t_end=10."""
    event = ik.events.Events([5], [0], [0], [1], 1, 1)
    head, tail = [0x494B475249440001, 1], [0, 0, 0x4059000000000000, 0]
    voxels = PartialGrid.from_state([*head, 1, 1, 1, 2, 9, 1, 0, 0, 0, 10, 0, 10, 0, 10, *tail, 0, 10])
    for options in {"window_us": 10}, {"t_start": 0}:
        new = PartialGrid(ik.events.voxel_grid, event, bins=2, t_end=10, **options)
        assert (voxels + new).result().ravel().tolist() == [0.5, 1.5]
        assert same_bits((voxels + new).state(), (new + voxels).state())
    counts = PartialGrid.from_state([*head, 0, 1, 1, 1, 8, 0, 0, 0, 0, 0, 0, 10, 0, 1, *tail, 1])
    total = counts + PartialGrid(ik.events.count, event, t_start=0, t_end=11)
    np.testing.assert_array_equal(total.result(), np.int64([[[2]]]), strict=True)
    with pytest.raises(ik.InvalidArgument, match="the same representation"):
        counts + PartialGrid(ik.events.count, event, t_start=0, t_end=10)


def test_a_damaged_state_is_refused_or_harmless():
    event = ik.events.Events([3], [0], [0], [1], 2, 1)
    parts = [
        ik.PartialSum([1.5]),
        *(PartialGrid(each, event, **options) for each, options in REPRESENTATIONS),
    ]
    for part in parts:
        state = part.state()
        for damaged in (state[:-1], state[1:], state[:0], state.astype(float), np.append(state, 0)):
            with pytest.raises(ik.FormatError, match="no state of a partial"):
                type(part).from_state(damaged)
        for place, value in np.ndindex(min(len(state), 24), 5):
            damaged = state.copy()
            damaged[place] = (-(2**63), -1, 2, 70_000, 2**63 - 1)[value]
            try:
                again = type(part).from_state(damaged)
                (again + again).result()
            except (ik.FormatError, ik.InvalidArgument):
                continue
            assert place > 0


def test_parts_that_do_not_belong_together_are_refused():
    event = ik.events.Events([3], [0], [0], [1], 2, 1)
    with pytest.raises(ik.InvalidArgument, match="give t_start and t_end"):
        PartialGrid(ik.events.voxel_grid, event)
    with pytest.raises(ik.InvalidArgument, match="the same representation, sensor and options"):
        sum(PartialGrid(ik.events.voxel_grid, event, t_start=0, t_end=end) for end in (5, 6))
    with pytest.raises(ik.InvalidArgument, match="of int64 cannot be added to one of float64"):
        ik.PartialSum([1.0]) + ik.PartialSum([1])
    with pytest.raises(TypeError):
        ik.PartialSum([1.0]) + PartialGrid(ik.events.count, event)


def test_the_dask_example(library, root):
    library("dask")
    done = subprocess.run([sys.executable, root / "examples/dask_parts.py"], capture_output=True, text=True)
    assert done.stdout.startswith("400000 values sum to"), done.stderr
