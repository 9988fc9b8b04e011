"""HDF5 files that were edited or damaged, and the helper processes that read and write them."""

import os
import signal
import subprocess
import sys
import time

import h5py
import numpy as np
import pytest

import isokern as ik

SENSOR = (64, 48)
# Past this, a file's word on its order is sampled and not checked in full.
LONG = (1 << 22) + 50_000
RECORD = np.dtype({"names": list("xypt"), "formats": ["u2", "u2", "i2", "i8"], "offsets": [0, 2, 4, 8]})


def steady(count):
    index = np.arange(count)
    return ik.events.Events(index, index % 61, index % 47, index % 2, *SENSOR)


def columns(events):
    return np.stack([events.t, events.x, events.y, events.p])


def save(path, layout, events):
    if layout == "ours":
        return ik.events.write(path, events)
    with h5py.File(path, "w") as file:
        if layout == "prophesee":
            records = np.rec.fromarrays([events.x, events.y, events.p, events.t], dtype=RECORD)
            file.create_dataset("CD/events", data=records, chunks=(16384,), maxshape=(None,))
            file["CD/indexes"] = np.zeros(len(events) // 2000 + 2, "u8,i8")
            return None
        for name in "txyp":
            file.create_dataset(
                f"events/{name}", data=getattr(events, name), chunks=(65536,), maxshape=(None,)
            )
        if layout == "dsec":
            file["ms_to_idx"] = np.arange(0, len(events), 1000)
        else:
            file.attrs["sorted"] = "t"
    return None


def set_times(path, times):
    """Writes the rows that differ, and repeats the first rows' addresses for new ones."""
    with h5py.File(path, "r+") as file:
        for dataset in [file["CD/events"]] if "CD" in file else file["events"].values():
            extra = len(times) - len(dataset)
            dataset.resize((len(times),))
            if extra:
                dataset[-extra:] = dataset[:extra]
        if "CD" in file:
            records = file["CD/events"][:]
            records["t"] = times
            file["CD/events"][:] = records
        else:
            changed = np.flatnonzero(file["events/t"][:] != times)
            file["events/t"][changed[0] : changed[-1] + 1] = times[changed[0] : changed[-1] + 1]


def edited(edit, count):
    times = np.arange(count)
    if edit == "appended":
        return np.concatenate([times, times[count // 2 : count // 2 + 3000]])
    if edit == "second half restarted":
        times[count // 2 :] -= count // 4
    if edit == "swapped near the range":
        times[[count // 2 + 5, count // 2 + 9000]] = times[[count // 2 + 9000, count // 2 + 5]]
    if edit == "one far row":
        times[count // 7] = count // 2
    return times


def check_range(path, times, start, end):
    found = ik.events.read(path, sensor=SENSOR, t_start=start, t_end=end)
    np.testing.assert_array_equal(found.t, times[(times >= start) & (times < end)])


@pytest.mark.parametrize("layout", ["ours", "flagged", "dsec", "prophesee"])
@pytest.mark.parametrize(
    ("edit", "count"),
    [
        ("appended", 200_000),
        ("one far row", 200_000),
        ("appended", LONG),
        ("second half restarted", LONG),
        ("swapped near the range", LONG),
    ],
)
def test_a_range_of_an_edited_file_has_all_its_events(tmp_path, layout, edit, count):
    path = tmp_path / "a.h5"
    save(path, layout, steady(count))
    # Long enough for what a read learns of the file to be kept.
    time.sleep(0.03)
    check_range(path, np.arange(count), count // 2, count // 2 + 2000)
    set_times(path, edited(edit, count))
    check_range(path, edited(edit, count), count // 2, count // 2 + 2000)


@pytest.mark.parametrize("layout", ["ours", "flagged"])
def test_one_changed_time_is_noticed_in_a_long_file_of_ours(tmp_path, layout):
    save(tmp_path / "a.h5", layout, steady(LONG))
    set_times(tmp_path / "a.h5", edited("one far row", LONG))
    check_range(tmp_path / "a.h5", edited("one far row", LONG), LONG // 2, LONG // 2 + 9)


def test_a_range_is_refused_only_after_every_time_was_seen(tmp_path):
    save(tmp_path / "a.h5", "dsec", steady(LONG))
    times = np.arange(LONG)
    times[LONG // 7] = 2 * LONG
    set_times(tmp_path / "a.h5", times)
    check_range(tmp_path / "a.h5", times, LONG, 3 * LONG)


def test_a_cameras_small_steps_back_are_found(tmp_path):
    events = steady(LONG)
    times = events.t - np.arange(LONG) % 3 * 1000
    save(tmp_path / "a.h5", "prophesee", ik.events.Events(times, events.x, events.y, events.p, *SENSOR))
    for start in (16384 * 9 - 1500, 16384 * 9, LONG - 3000):
        check_range(tmp_path / "a.h5", times, start, start + 1400)


def test_a_long_indexed_file_is_searched_and_not_read_through(tmp_path):
    events = steady(LONG)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        times = events.t.astype(float)
        times[LONG // 64] = np.nan
        file["t"], file["x"], file["y"], file["p"] = times, events.x, events.y, events.p
        file["ms_to_idx"] = np.arange(0, LONG, 1000)
    assert len(ik.events.read(tmp_path / "a.h5", sensor=SENSOR, t_start=LONG - 9, time_unit="us")) == 9
    with pytest.raises(ik.FormatError, match="t nan"):
        ik.events.read(tmp_path / "a.h5", time_unit="us")


def damage(path, whole, position, value):
    path.write_bytes(whole[:position] + bytes([value]) + whole[position + 1 :])
    return path


@pytest.mark.parametrize(
    ("position", "value"), [(2075, 255), (2097, 14), (2051, 255), (824, 0), (825, 255), (845, 84), (6320, 6)]
)
def test_a_damaged_attribute_or_type_is_refused(data, tmp_path, capfd, position, value):
    source = data / "data/events/converted/prophesee_ecf.hdf5"
    with pytest.raises(ik.FormatError, match="is damaged"):
        ik.events.read(damage(tmp_path / "a.h5", source.read_bytes(), position, value))
    assert ik.events.read(source).width == 640
    assert capfd.readouterr().err == ""


def test_sigterm_ends_a_hang(build, data, tmp_path):
    whole = (data / "data/events/converted/prophesee_ecf.hdf5").read_bytes()
    command = [build / "bin/isokern", "events", "info", damage(tmp_path / "a.h5", whole, 2097, 14)]
    with subprocess.Popen(command) as process:
        time.sleep(0.3)
        process.terminate()
        assert process.wait(60) == -signal.SIGTERM


def outcomes(path, whole, positions, rng):
    """The events of each damaged copy that is not refused."""
    for position in positions:
        try:
            yield ik.events.read(damage(path, whole, position, whole[position] ^ rng.integers(1, 256)))
        except ik.FormatError:
            continue


def test_no_damaged_byte_changes_a_file_of_ours(tmp_path):
    events, rng = steady(500), np.random.default_rng(1)
    ik.events.write(tmp_path / "a.h5", events)
    whole = (tmp_path / "a.h5").read_bytes()
    positions = [*rng.choice(np.flatnonzero(np.frombuffer(whole, "u1")), 60), whole.index(b"64x48")]
    for found in outcomes(tmp_path / "b.h5", whole, positions, rng):
        np.testing.assert_array_equal(columns(found), columns(events))
        assert (found.width, found.height) == SENSOR
    with pytest.raises(ik.FormatError, match="checksum"):
        ik.events.read(damage(tmp_path / "b.h5", whole, whole.index(b"64x48"), ord("7")))


@pytest.mark.parametrize("name", ["prophesee_ecf.hdf5", "dsec_blosc.h5", "dsec_gzip.h5", "mvsec.hdf5"])
def test_damaged_headers_are_refused_or_keep_the_size(data, tmp_path, name):
    source, rng = data / "data/events/converted" / name, np.random.default_rng(2)
    whole, events = source.read_bytes(), ik.events.read(source)
    with h5py.File(source) as file:
        # Uncompressed events have no checksum.
        end = file["davis/left/events"].id.get_offset() if "davis" in file else 3500
    positions = rng.choice(np.flatnonzero(np.frombuffer(whole, "u1", end)), 25)
    sizes = [
        (len(each), each.width, each.height) for each in outcomes(tmp_path / "a.h5", whole, positions, rng)
    ]
    assert set(sizes) <= {(len(events), events.width, events.height)}
    assert len(sizes) < len(positions)


def test_our_files_are_repeatable_and_may_be_edited(tmp_path):
    ik.events.write(tmp_path / "a.h5", steady(9))
    time.sleep(1)
    ik.events.write(tmp_path / "b.h5", steady(9))
    assert (tmp_path / "a.h5").read_bytes() == (tmp_path / "b.h5").read_bytes()
    with h5py.File(tmp_path / "a.h5", "r+") as file:
        assert all(column.fletcher32 for column in file["events"].values())
        file.attrs["geometry"] = "1280x720"
    assert ik.events.read(tmp_path / "a.h5").width == 1280
    with h5py.File(tmp_path / "a.h5", "r+") as file:
        del file.attrs["geometry"]
        file["x_offset"] = 3
    assert ik.events.read(tmp_path / "a.h5").width == 9


def test_units_are_in_doubt_only_in_the_files_of_others(tmp_path):
    events = ik.events.Events([1_700_000_000_000_000_000], [0], [0], [1], *SENSOR)
    save(tmp_path / "a.h5", "ours", events)
    assert ik.events.read(tmp_path / "a.h5").t[0] == events.t[0]
    save(tmp_path / "a.h5", "flagged", events)
    with pytest.raises(ik.FormatError, match="time_unit"):
        ik.events.read(tmp_path / "a.h5")


def test_a_range_follows_links_and_their_changes(tmp_path):
    events = steady(100_000)
    save(tmp_path / "r.h5", "flagged", events)
    with h5py.File(tmp_path / "r.h5", "a") as file:
        file.copy("events", "other")
        file["other/t"][:] = events.t[::-1]
    for name in ("events", "other"):
        with h5py.File(tmp_path / f"{name}.h5", "w") as file:
            file["events"] = h5py.ExternalLink("r.h5", name)
    time.sleep(0.05)  # Files that have just been written are not remembered.
    check_range(tmp_path / "events.h5", events.t, 10, 20)
    check_range(tmp_path / "other.h5", events.t[::-1], 10, 20)
    set_times(tmp_path / "r.h5", events.t[::-1])
    check_range(tmp_path / "events.h5", events.t[::-1], 10, 20)


def test_external_storage_is_found_from_the_current_folder(tmp_path, monkeypatch):
    for start in (0, 100):
        (tmp_path / str(start)).mkdir()
        monkeypatch.chdir(tmp_path / str(start))
        with h5py.File("a.h5", "w") as file:
            file.create_dataset("events", data=[[start, 1, 2, 1]], external="rows.bin")
        assert ik.events.read("a.h5").t.tolist() == [start]


def test_limits_are_named(tmp_path):
    def read(note, **settings):
        with h5py.File(tmp_path / "a.h5", "w") as file:
            records = np.ones(2, [*((name, "i4") for name in "txyp"), ("note", note)])
            records["note"] = b"a"
            dataset = file.create_dataset("events", records.shape, records.dtype, **settings)
            if not settings:
                dataset[:] = records
        return ik.events.read(tmp_path / "a.h5")

    assert read("S1008").x.tolist() == read(h5py.string_dtype()).x.tolist() == [1, 1]
    with pytest.raises(ik.FormatError, match="records of 1025 bytes, past the limit of 1 KiB"):
        read("S1009")
    with pytest.raises(ik.FormatError, match="chunks of 2 GiB, past the limit of 1 GiB"):
        read("S16", chunks=(1 << 26,), maxshape=(None,), compression="gzip")


def run_python(code, folder):
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=folder, capture_output=True, text=True, timeout=200, check=False
    )
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.unsanitized
def test_a_fork_reads_and_writes_while_other_threads_do(tmp_path):
    ik.events.write(tmp_path / "a.h5", steady(1_100_000))
    code = """
import os, signal, threading, warnings, isokern as ik
warnings.simplefilter("ignore")
events, done = ik.events.read("a.h5"), threading.Event()
def repeat(work):
    while not done.is_set():
        work()
works = [lambda: ik.events.read("a.h5"), lambda: (ik.events.write("b.h5", events), ik.events.read("b.h5"))]
threads = [threading.Thread(target=repeat, args=[work]) for work in works]
for thread in threads:
    thread.start()
chunks = ik.events.iter_chunks("a.h5")
rest = len(events) - len(next(chunks))
codes = []
for _ in range(6):
    if (child := os.fork()) == 0:
        signal.alarm(60)
        ik.events.write("c.h5", ik.events.read("a.h5", t_end=500))
        os._exit(0 if (len(ik.events.read("c.h5")), len(next(chunks))) == (500, rest) else 1)
    codes.append(os.waitpid(child, 0)[1])
done.set()
assert (codes, len(next(chunks))) == ([0] * 6, rest)
"""
    run_python(code, tmp_path)


def test_helpers_leave_the_caller_alone(tmp_path):
    ik.events.write(tmp_path / "a.h5", steady(9))
    code = """
import os, signal, isokern as ik
def handlers():
    return [line for line in open("/proc/self/status") if line.startswith(("SigCgt", "SigIgn", "SigBlk"))]
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
before, (pipe, inherited) = handlers(), os.pipe()
os.set_inheritable(inherited, True)
assert len(ik.events.read("a.h5")) == 9
os.close(inherited)
os.set_blocking(pipe, False)
assert (os.read(pipe, 1), handlers()) == (b"", before)
assert os.wait()[1] == 0
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
assert len(ik.events.read("a.h5")) == 9
ik.shutdown()
assert len(ik.events.read("a.h5")) == 9
"""
    run_python(code, tmp_path)


def test_many_files_may_be_open_and_one_may_be_removed(tmp_path):
    paths = [tmp_path / f"{count}.h5" for count in range(1, 41)]
    for count, path in enumerate(paths, 1):
        ik.events.write(path, steady(count))
    readers = [ik.events.iter_chunks(path) for path in paths]
    os.remove(paths[-1])
    assert [len(next(reader)) for reader in reversed(readers)] == list(range(40, 0, -1))
    del readers
    ik.shutdown()
