"""What release 0.1.0 stored, through tests/stored/0.1.0/write.py, opens whole and keeps its meaning."""

import pickle
import subprocess
import tarfile
from pathlib import Path

import h5py
import numpy as np
import pytest

import isokern as ik
from copulas import same_bits

ARCHIVE = Path(__file__).resolve().parents[1] / "stored/0.1.0/stored.tar.xz"

with tarfile.open(ARCHIVE) as archive:
    VALUES = pickle.load(archive.extractfile("values.pickle"))


@pytest.fixture(scope="session")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder, filter="data")
    return folder


def unpickled(path):
    return pickle.loads(path.read_bytes())


def assert_same_values(got, wanted):
    """Integers may have another dtype. Floats keep theirs, and their bits."""
    assert got.shape == wanted.shape
    assert got.tolist() == wanted.tolist() if wanted.dtype.kind in "iu" else same_bits(got, wanted)


def assert_events(ev, columns, sensor):
    assert (ev.width, ev.height) == sensor
    for got, wanted in zip((ev.t, ev.x, ev.y, ev.p), columns, strict=True):
        assert_same_values(got, wanted)


@pytest.mark.parametrize("path", VALUES["events"])
def test_recordings(stored, path):
    columns, sensor = VALUES["events"][path]
    assert_events(ik.events.read(stored / path), columns, sensor)
    t = columns[0]
    if len(t) == 0:
        return
    assert np.array_equal(np.concatenate([ev.t for ev in ik.events.iter_chunks(stored / path, count=7)]), t)
    start, end = np.sort(t)[[len(t) // 3, 2 * len(t) // 3]].tolist()
    for t_end in {max(end, start + 1), end + 1}:
        part = ik.events.read(stored / path, t_start=start, t_end=t_end)
        assert_events(part, [column[(t >= start) & (t < t_end)] for column in columns], sensor)


def arrays_in(path):
    if path.suffix == ".npy":
        return {"": np.load(path)}
    with h5py.File(path) as file:
        return {name: file[name][...] for name in file}


@pytest.mark.parametrize("path", VALUES["frames"])
def test_frames_are_those_of_the_stored_recording(stored, build, tmp_path, path):
    again = tmp_path / Path(path).name
    command = [build / "bin/isokern", "events", "render", stored / "events/sorted.h5", "-o", again]
    subprocess.run([*command, *VALUES["frames"][path].split()], check=True)
    got = arrays_in(again)
    for name, wanted in arrays_in(stored / path).items():
        assert_same_values(got[name], wanted)


@pytest.mark.parametrize("path", VALUES["signals"])
def test_signals(stored, path):
    samples, rate, frequency = VALUES["signals"][path]
    signal = ik.dsp.read(stored / path)
    assert_same_values(np.asarray(signal.samples), samples)
    assert (signal.rate, signal.frequency) == (rate, frequency)


@pytest.mark.parametrize("name", VALUES["vines"])
def test_vines(stored, name):
    names, order, edges, fitted, u, log_pdf = VALUES["vines"][name]
    for vine in ik.copula.Vine.load(stored / f"{name}.json"), unpickled(stored / f"{name}.pickle"):
        assert (vine.names, vine.order, vine.fitted) == (names, order, fitted)
        assert vine.edges() == [(*edge[:3], ik.copula.Pair(*edge[3:])) for edge in edges]
        assert same_bits(vine.sample(len(u), seed=3), u)
        assert same_bits(vine.log_pdf(u), log_pdf)


def checked_parts(kind, name, values):
    """Both halves from their states and from their pickle; each also after it was stored again."""
    for halves in (
        [kind.from_state(np.load(f"{name}.{k}.npy")) for k in range(2)],
        unpickled(Path(f"{name}.pickle")),
    ):
        for parts in halves, [kind.from_state(half.state()) for half in halves]:
            for part, (count, result) in zip((*parts, sum(parts)), values, strict=True):
                assert part.count == count
                assert_same_values(part.result(), result)
        yield from halves[:1]


@pytest.mark.parametrize("name", VALUES["sums"])
def test_partial_sums_add_to_new_ones(stored, name):
    x, values = VALUES["sums"][name]
    new = ik.PartialSum(np.split(x, 2)[1])
    for old in checked_parts(ik.PartialSum, stored / name, values):
        for total in old + new, new + old:
            assert total.count == len(x)
            assert_same_values(total.result(), values[-1][1])


@pytest.mark.parametrize("name", VALUES["grids"])
def test_partial_grids(stored, name):
    for old in checked_parts(ik.events.PartialGrid, stored / name, VALUES["grids"][name]):
        assert old.result().dtype == VALUES["grids"][name][0][1].dtype


@pytest.fixture(params=["2.pickle", "5.pickle"])
def things(request, stored):
    return unpickled(stored / "pickles" / request.param)


def test_pickled_events(things):
    columns, sensor = VALUES["pickles"]["events"]
    assert_events(things["events"], columns, sensor)
    new = ik.events.Events(*columns, *sensor)
    assert things["events"].p.dtype == new.p.dtype
    assert same_bits(ik.events.voxel_grid(things["events"][5:]), ik.events.voxel_grid(new[5:]))
    assert (things["any_byte_is_on"].p > 0).tolist() == [False, True, True, True]
    assert ik.events.polarity(things["any_byte_is_on"]).ravel().tolist() == [3, 1]


@pytest.mark.parametrize("name", ["windows_by_time", "windows_by_count"])
def test_pickled_windows(things, name):
    rows, counts = VALUES["pickles"][name]
    windows = things[name]
    assert_same_values(windows.rows, rows)
    assert_same_values(ik.events.count(windows), counts)
    assert_same_values(ik.events.count(windows[1:]), counts[1:])
    assert_same_values(ik.events.count(windows[1]), counts[1])
    assert same_bits(ik.events.voxel_grid(windows)[1], ik.events.voxel_grid(windows[1]))


@pytest.mark.parametrize(("name", "path"), [("signal", "tuned.sigmf-meta"), ("stereo", "float32.wav")])
def test_pickled_signals(things, name, path):
    samples, rate, frequency = VALUES["signals"][f"signals/{path}"]
    signal = things[name]
    assert_same_values(np.asarray(signal.samples), samples)
    assert (signal.rate, signal.frequency) == (rate, frequency)
    assert same_bits(ik.dsp.fft(signal.samples, axis=0), ik.dsp.fft(samples, axis=0))
    assert repr(signal).startswith("Signal(")


def test_pickled_copulas(things):
    *law, fitted = VALUES["pickles"]["fitted_pair"]
    assert things["pair"] == ik.copula.Pair("clayton", [2], 270)
    assert things["fitted_pair"] == ik.copula.Pair(*law)
    assert things["fitted_pair"].fitted == things["summary"] == fitted
    assert things["edge"] == ik.copula.Edge(0, 2, (1,), ik.copula.Pair(*law))
    assert same_bits(things["gaussian_pair"].log_pdf, VALUES["pickles"]["gaussian_pair"][0])


def test_pickled_reports_and_errors(things):
    assert not things["availability"]
    assert things["availability"].reason == "no driver"
    assert things["selftest"].passed
    assert [str(error) for error in things["errors"]] == VALUES["pickles"]["errors"]
    assert isinstance(things["errors"][0], ik.InvalidArgument)
    assert isinstance(things["errors"][1], FileNotFoundError)
