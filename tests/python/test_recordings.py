"""Ranges and windows of files, through their index."""

import multiprocessing
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
import pytest

import event_writers
import isokern as ik

pytestmark = pytest.mark.filterwarnings("ignore:.*cannot hold the sensor", "ignore:.*fork")


def table(events):
    return np.stack([events.t, events.x, events.y, events.p])


def sample(count, order="sorted", start=2**32 - 50_000):
    """Its times pass the wraps of the clocks of 24, 31 and 32 bits."""
    rng = np.random.default_rng(count)
    t = start + np.cumsum(rng.integers(0, 7, count))
    if order == "jittered":
        t -= rng.integers(0, 40, count)
    if order == "restarted":
        t[count // 2 :] -= (t[-1] - t[0]) // 3
    if order == "shuffled":
        t = rng.permutation(t)
    return np.stack([t, *rng.integers(0, [64, 48, 2], (count, 3)).T])


def save(folder, kind, rows):
    path = folder / {"fortran": "a.npy", "deflated": "a.npz"}.get(kind, f"a.{kind}")
    t, x, y, p = rows
    if kind in ("evt2", "evt21", "dat", "aedat3", "aedat4"):
        path = path.with_suffix(".raw") if kind.startswith("evt") else path
        path.write_bytes(getattr(event_writers, kind)(*rows))
    elif kind == "aedat":
        path.write_bytes(event_writers.aedat2(event_writers.davis_addresses(x, y, p), t))
    elif kind == "fortran":
        np.save(path, rows.T)
    elif kind == "deflated":
        np.savez_compressed(path, t=t, x=x, y=y, p=p)
    elif kind == "hdf5":
        with h5py.File(path, "w") as file:
            file["t"], file["x"], file["y"], file["p"] = rows
    else:
        ik.events.write(path, ik.events.Events(*rows, 64, 48))
    return path


def within(rows, start, end):
    return rows[:, (rows[0] >= start) & (rows[0] < end)]


def check_ranges(recording, rows, **options):
    rng = np.random.default_rng(1)
    first, last = rows[0].min(), rows[0].max()
    assert (len(recording), recording.t_first, recording.t_last) == (rows.shape[1], first, last)
    starts = [*rng.integers(first, last, 6), first, last]
    for start, length in zip(starts, [0, 1, 300, 9000, 70_000, 10**7, 1, 1], strict=True):
        found = recording.between(start, start + length)
        np.testing.assert_array_equal(table(found), within(rows, start, start + length))
        assert (found.t_start, found.t_end, (found.width, found.height)) == (
            start,
            start + length,
            recording.sensor,
        )
    found = ik.events.read(recording.path, t_start=starts[0], t_end=starts[0] + 20_000, **options)
    np.testing.assert_array_equal(table(found), within(rows, starts[0], starts[0] + 20_000))
    starts += [starts[0] + 100, starts[1], last + 5]
    for start, window in zip(starts, recording.windows(5000, starts_us=starts), strict=True):
        np.testing.assert_array_equal(table(window), within(rows, start, start + 5000))


FORMATS = [
    "evt2",
    "evt21",
    "raw",
    "dat",
    "aedat",
    "aedat3",
    "aedat4",
    "h5",
    "hdf5",
    "npy",
    "fortran",
    "npz",
    "deflated",
    "csv",
]


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("order", ["sorted", "restarted"])
def test_a_range_is_what_filtering_gives(tmp_path, kind, order):
    rows = sample(150_000, order)
    path = save(tmp_path, kind, rows)
    np.testing.assert_array_equal(table(ik.events.read(path)), rows)
    check_ranges(ik.events.open(path), rows)


@pytest.mark.parametrize(("kind", "order"), [("raw", "jittered"), ("npy", "shuffled"), ("csv", "shuffled")])
def test_times_may_fall_anywhere(tmp_path, kind, order):
    rows = sample(40_000, order, start=1000)
    check_ranges(ik.events.open(save(tmp_path, kind, rows)), rows)


def test_real_recordings(data):
    paths = [*(data / "data/events").glob("*.raw"), *(data / "data/events").glob("*.bin")]
    for path in [*paths, *(data / "data/events/converted").iterdir()]:
        whole = ik.events.read(path)
        with ik.events.open(path) as recording:
            assert recording.sensor == (whole.width, whole.height)
            check_ranges(recording, table(whole))
    with pytest.raises(ik.InvalidArgument, match="has been closed"):
        recording.between()


@pytest.mark.parametrize(
    "cut",
    [
        {"span_us": 9000},
        {"span_us": 700, "step_us": 20_000, "start_us": 500},
        {"span_us": 9000, "step_us": 4000},
        {"span_us": 3000, "starts_us": [50_000, 10, 49_000, 10]},
        {"span_us": 3000, "starts_us": []},
        {"edges_us": [-5, 100, 100, 30_000]},
        {"count": 7000},
        {"count": 7000, "step": 3000},
        {"count": 10, "step": 9000},
    ],
)
def test_windows_are_those_of_the_events_and_hold_no_others(tmp_path, cut):
    path = save(tmp_path, "raw", sample(30_000, start=0))
    found, wanted = ik.events.open(path).windows(**cut), ik.events.read(path).windows(**cut)
    assert (len(found), found.span_us) == (len(wanted), wanted.span_us)
    np.testing.assert_array_equal(found.edges_us, wanted.edges_us)
    assert len(found.events) == len({row for begin, end in wanted.rows for row in range(begin, end)})
    for ours, theirs in zip(found, wanted, strict=True):
        np.testing.assert_array_equal(table(ours), table(theirs))
    np.testing.assert_array_equal(ik.events.voxel_grid(found, 3), ik.events.voxel_grid(wanted, 3))


def test_empty_cut_and_missed(tmp_path):
    empty = ik.events.open(save(tmp_path, "h5", np.zeros((4, 0), int)))
    assert (len(empty), empty.t_first, empty.t_last, empty.sensor) == (0, None, None, (64, 48))
    assert (len(empty.between(0, 9)), len(empty.windows(5)), len(empty.windows(count=5))) == (0, 0, 0)
    path = save(tmp_path, "csv", sample(9, start=100))
    path.write_bytes(path.read_bytes()[:-5])
    for _ in range(2):
        with pytest.warns(UserWarning, match="cut off in line 10"):
            recording = ik.events.open(path)
    assert len(recording.between()) == 8
    with pytest.raises(ik.InvalidArgument, match=f"from {recording.t_first} to {recording.t_last} us"):
        recording.between(0, 50)
    with pytest.raises(ik.InvalidArgument, match="is after t_end"):
        recording.between(110, 105)
    with pytest.warns(UserWarning, match="miss every event"):
        recording.windows(10, starts_us=[9000])
    path.write_bytes(b"t,x,y,p\n")
    with pytest.raises(ik.FormatError, match="has changed since it was opened"):
        recording.between()


#: Prints the digest of a window, and the share of the file that was read for it.
WORKER = """
import os, pickle, sys, isokern as ik
def bytes_read():
    return int(open("/proc/self/io").readline().split()[1])
before = bytes_read()
recording = ik.events.open(sys.argv[1]) if sys.argv[1:] else pickle.load(sys.stdin.buffer)
window = recording.between(1_000_000, 1_010_000)
print(ik.digest(window.t), (bytes_read() - before) / os.path.getsize(recording.path))
"""


def start_worker(*arguments):
    command = [sys.executable, "-c", WORKER, *arguments]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd="/")


def share_read_by(worker, rows, pickled=b""):
    digest, share = worker.communicate(pickled, timeout=100)[0].decode().split()
    assert digest == ik.digest(within(rows, 1_000_000, 1_010_000)[0].copy())
    return float(share)


@pytest.mark.parametrize(("kind", "cache"), [("csv", "off"), ("evt2", "/dev/null/x"), ("deflated", "cache")])
def test_a_spawned_worker_does_not_index_again(tmp_path, monkeypatch, kind, cache):
    monkeypatch.setenv("ISOKERN_CACHE_DIR", cache if cache == "off" else str(tmp_path / cache))
    monkeypatch.chdir(tmp_path)
    rows = sample(1_100_000, start=0) * [[1], [kind != "deflated"], [kind != "deflated"], [1]]
    pickled = pickle.dumps(ik.events.open(save(tmp_path, kind, rows).name))
    assert len(pickled) < 2000
    # The index of a deflated file is a good part of so short a one.
    assert share_read_by(start_worker(), rows, pickled) < (0.9 if kind == "deflated" else 0.2)


def test_a_kept_index_survives_races_damage_and_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("ISOKERN_CACHE_DIR", str(tmp_path / "cache"))
    rows = sample(600_000, start=0)
    (tmp_path / "data").mkdir()
    path = save(tmp_path / "data", "evt2", rows)
    assert max(share_read_by(worker, rows) for worker in [start_worker(path), start_worker(path)]) > 1
    assert list(path.parent.iterdir()) == [path]
    (kept,) = (tmp_path / "cache/indexes").iterdir()
    assert share_read_by(start_worker(path), rows) < 0.1
    whole = kept.read_bytes()
    kept.write_bytes(whole[:200] + bytes([whole[200] ^ 1]) + whole[201:])
    assert share_read_by(start_worker(path), rows) > 1
    assert kept.read_bytes() == whole

    pickled, before = pickle.dumps(ik.events.open(path)), path.stat()
    rows[0] += 500_000
    save(path.parent, "evt2", rows)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    check_ranges(pickle.loads(pickled), rows)
    path = save(path.parent, "csv", rows[:, :50_000])
    for unit, scale in [("us", 1), ("ms", 1000)]:
        assert ik.events.open(path, time_unit=unit).t_last == rows[0, 49_999] * scale


@pytest.mark.unsanitized
@pytest.mark.parametrize("kind", ["raw", "h5", "deflated", "csv"])
def test_threads_and_forks_share_a_recording(tmp_path, kind):
    rows = sample(200_000, start=0)
    recording = ik.events.open(save(tmp_path, kind, rows))

    def is_right(start):
        return np.array_equal(
            table(recording.between(start, start + 9000)), within(rows, start, start + 9000)
        )

    starts = np.random.default_rng(2).integers(0, recording.t_last, 24)
    context = multiprocessing.get_context("fork")
    workers = [context.Process(target=lambda: sys.exit(not all(map(is_right, starts[:6])))) for _ in range(2)]
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(is_right, starts)
        for worker in workers:
            worker.start()
        assert all(results)
    for worker in workers:
        worker.join(60)
    assert [worker.exitcode for worker in workers] == [0, 0]
