"""What test_mpi.py runs under mpirun. Each rank makes the whole input, and checks its part of the result."""

import contextlib
import itertools
import re
import signal
import sys
import time

import numpy as np
import pytest
from mpi4py import MPI

import isokern as ik
from copulas import random_edges, same_bits

comm = MPI.COMM_WORLD
RANK, SIZE = comm.rank, comm.size
DEVICES = sys.argv[1:]
DEVICE = DEVICES[RANK % len(DEVICES)]
rng = np.random.default_rng(SIZE)


def splits(count):
    """Even, random, and with everything on the first rank or the last."""
    random = np.sort(rng.integers(0, count + 1, SIZE - 1))
    for cuts in (np.arange(1, SIZE) * count // SIZE, random, [count] * (SIZE - 1), [0] * (SIZE - 1)):
        yield slice(*[0, *cuts, count][RANK : RANK + 2])


def numbers(count, dtype):
    if np.dtype(dtype).kind in "iu":
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, count, dtype)
    values = rng.standard_normal(count) * np.exp2(rng.integers(-20, 20, count))
    return (values + 1j * values[::-1] if np.dtype(dtype).kind == "c" else values).astype(dtype)


def check_scans_and_sums():
    for count, dtype in itertools.product(
        (0, 1, 7, 1024, 70_001), ("float32", "float64", "int8", "int32", "uint64")
    ):
        x, heads = numbers(count, dtype), rng.random(count) < 3 / (count + 3)
        for own in splits(count):
            # An exact sum of these uint64 would not fit.
            fitting = x >> 20 if dtype == "uint64" else x
            for terms, options in ((x, {}), (x, {"dtype": dtype}), (fitting, {"exact": True})):
                assert same_bits(
                    ik.mpi.sum(terms[own], comm, device=DEVICE, **options), ik.sum(terms, **options)
                )
            for options in ({}, {"op": "max", "exclusive": True}, {"initial": 3, "dtype": dtype}):
                assert same_bits(
                    ik.mpi.scan(x[own], comm, device=DEVICE, **options), ik.scan(x, **options)[own]
                )
            assert same_bits(ik.mpi.mean(x[own], comm, device=DEVICE), ik.mean(x))
            assert same_bits(ik.mpi.var(x[own], comm, ddof=1, device=DEVICE), ik.var(x, ddof=1))
            got = ik.mpi.scan(x[own], comm, segments=heads[own], initial=3, device=DEVICE)
            assert same_bits(got, ik.scan(x, segments=heads, initial=3)[own])
    for x in (np.array([-0.0] * 9), np.array([1, np.inf, 2, np.nan, 3]), np.ones(9)):
        for own in splits(len(x)):
            part = x[own].copy()
            assert same_bits(ik.mpi.sum(part, comm), ik.sum(x))
            assert same_bits(ik.mpi.scan(part, comm, segments=part == 1), ik.scan(x, segments=x == 1)[own])
            assert same_bits(ik.mpi.scan(part, comm, out=part), ik.scan(x)[own])


def check_scatters():
    index, values = (
        rng.integers(0, 30, 2000),
        numbers(2000, "float32") * np.float32(2) ** np.linspace(-60, 60, 2000, dtype="float32"),
    )
    for own in splits(2000):
        assert same_bits(
            ik.mpi.scatter_add(index[own], values[own], 30, comm, device=DEVICE),
            ik.scatter_add(index, values, 30),
        )
        got = ik.mpi.histogram(index[own], comm, 7, weights=values[own], device=DEVICE)
        assert all(map(same_bits, got, ik.histogram(index, 7, weights=values)))


def check_convolutions():
    shapes = [(1, 1), (5, 3), (40, 40), (30, 700), (9000, 16), (9000, 2500), (50_003, 300)]
    dtypes = [("float32", "float32"), ("float64", "complex64"), ("int16", "float32")]
    for (count, taps), (dtype, taps_dtype) in zip(shapes * 3, dtypes * 7, strict=True):
        x, h = numbers(count, dtype), numbers(taps, taps_dtype)
        for mode, method in itertools.product(
            ("full", "same", "valid", "circular"), ("auto", "direct", "fft")
        ):
            if (mode == "circular" and taps > count) or (method == "direct" and taps > 1000):
                continue
            whole = ik.dsp.convolve(x, h, mode, method)
            for own in splits(count):
                wanted = whole[own.start : None if RANK == SIZE - 1 else own.stop]
                assert same_bits(ik.mpi.convolve(x[own], h, comm, mode, method, device=DEVICE), wanted), (
                    count,
                    taps,
                    mode,
                )


def check_frames_gaps_and_integers():
    for count, taps in [(9000, 300), (100, 700)]:
        gapped = numbers(2 * count, "float32").reshape(count, 2)
        gapped[[count // 2, -1], [0, 1]] = np.nan, np.inf
        for x, h in [
            (gapped, numbers(2 * taps, "float32").reshape(taps, 2)),
            (numbers(count, "int32")[:, None], numbers(taps, "int8")),
        ]:
            whole = ik.dsp.convolve(x, h, method="fft", axis=0)
            x, h = ik.dsp.Samples(x), ik.dsp.Samples(h) if h.ndim == 2 else h
            for own in splits(count):
                part = ik.mpi.convolve(x[own], h, comm, method="fft", device=DEVICE)
                assert type(part) is ik.dsp.Samples
                np.testing.assert_array_equal(part, whole[own.start : None if RANK == SIZE - 1 else own.stop])
    with pytest.raises(ik.InvalidArgument, match="pass the axis"):
        ik.mpi.convolve(np.ones((50, 2)), [1], comm)


def check_events():
    count = 30_000
    columns = [
        np.sort(rng.integers(0, 80_000, count)),
        *(rng.integers(0, side, count) for side in (33, 20, 2)),
    ]
    # The newest event is off the sensor, so it must not set the time axis.
    columns[0][-1], columns[1][-1] = 10**6, 32
    whole = ik.events.Events(*columns, 32, 20)
    for representation, options in [
        (ik.events.count, {"normalize": True}),
        (ik.events.polarity, {"t_start": 500}),
        (ik.events.count_mask, {"pct": 80}),
        (ik.events.voxel_grid, {}),
        (ik.events.voxel_grid, {"convention": "tonic", "bins": 3}),
        (ik.events.stacked_histogram, {"cutoff": 3}),
        (ik.events.time_surface, {}),
        (ik.events.averaged_time_surface, {"tau_us": 9000}),
    ]:
        wanted = representation(whole, out_of_range="drop", **options)
        for own in splits(count):
            part = ik.events.Events(*(column[own] for column in columns), 32, 20)
            got = ik.mpi.accumulate(representation, part, comm, out_of_range="drop", device=DEVICE, **options)
            assert same_bits(got, wanted), representation
    known = whole[:-1]
    options = {"out_of_range": "drop", "device": DEVICE}
    window = known.windows(edges_us=[-5000, 90_000])[0]
    shares = known.windows(edges_us=np.linspace(-5000, 90_000, comm.size + 1).astype(int))
    own = shares[comm.rank]
    for part, wanted in (own[:].windows(edges_us=[-5000, 90_000])[0], window), (own, known):
        got = ik.mpi.accumulate(ik.events.voxel_grid, part, comm, **options)
        assert same_bits(got, ik.events.voxel_grid(wanted if comm.size > 1 else window, **options))


def check_vines():
    vine = ik.copula.Vine(4, random_edges(rng, 4))
    u = vine.sample(3001, seed=9, start=4)
    for own in splits(len(u)):
        assert same_bits(
            ik.mpi.sample(vine, own.stop - own.start, comm, seed=9, start=4, device=DEVICE), u[own]
        )
        assert ik.mpi.log_likelihood(vine, u[own], comm, device=DEVICE) == vine.log_likelihood(u)


def expect_error(kind, saying, usual, odd):
    """The last rank does the odd thing. All must raise, and then go on together."""
    with pytest.raises(kind, match=re.escape(saying)):
        (odd if RANK == SIZE - 1 else usual)()
    assert ik.mpi.sum([1], comm) == SIZE


class Unloadable:
    def __array__(self, *_, **__):
        raise MemoryError("no room")


def check_signals():
    """A handler raises on rank 0 while it waits for the others, which must not be left waiting in turn."""
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    if RANK == 0:
        signal.setitimer(signal.ITIMER_REAL, 0.1)
    with contextlib.suppress(KeyboardInterrupt, ik.BackendError):
        time.sleep(0.3 if RANK else 0)
        ik.mpi.scan([1.0], comm)
        time.sleep(0 if RANK else 0.3)
    assert ik.mpi.sum([1], comm) == SIZE


def check_errors():
    x, last = np.ones(100), f"rank {SIZE - 1}: "

    def scan(part=x, **options):
        return lambda: ik.mpi.scan(part, comm, **options)

    def grid(column=0, **options):
        events = ik.events.Events([0], [column], [0], [1], 4, 4)
        return lambda: ik.mpi.accumulate(ik.events.voxel_grid, events, comm, **options)

    expect_error(ik.InvalidArgument, last + "scan: the dtype complex64", scan(), scan(x.astype("c8")))
    expect_error(ik.InvalidArgument, last + "scan: out overlaps", scan(), scan(x[1:], out=x[:-1]))
    expect_error(ik.InvalidArgument, "is not supported", scan(), scan(["text"]))
    expect_error(ik.DeviceUnavailable, "cuda:99", scan(), scan(device="cuda:99"))
    expect_error(ik.OutOfMemory, last, scan(), scan(np.broadcast_to(1.0, 2**57)))
    expect_error(ik.InvalidArgument, last + "voxel_grid: event 0 (x 9", grid(), grid(9))
    expect_error(ik.InvalidArgument, last + "voxel_grid: bins must be", grid(), grid(bins=0))
    expect_error((TypeError, ik.InvalidArgument), "bins must be an integer", grid(), grid(bins=1.5))
    expect_error(MemoryError, "no room", scan(), scan(Unloadable()))
    expect_error(
        (TypeError, ik.InvalidArgument),
        "a representation of",
        grid(),
        lambda: ik.mpi.accumulate(len, x, comm),
    )
    if SIZE == 1:
        return
    expect_error(
        ik.InvalidArgument, f"ranks 0 and {SIZE - 1} differ in the dtype", scan(), scan(x.astype("f4"))
    )
    expect_error(ik.InvalidArgument, "differ in the representation or its options", grid(), grid(bins=2))
    expect_error(ik.InvalidArgument, "called another operation", scan(), lambda: ik.mpi.sum(x, comm))
    expect_error(
        ik.InvalidArgument, "differ in the taps", *(lambda h=h: ik.mpi.convolve(x, [h], comm) for h in (1, 2))
    )


for check in (
    check_scans_and_sums,
    check_scatters,
    check_convolutions,
    check_frames_gaps_and_integers,
    check_events,
    check_vines,
    check_errors,
    check_signals,
):
    check()
if comm.allreduce(1) == SIZE and RANK == 0:
    print(f"{SIZE} ranks agree")
