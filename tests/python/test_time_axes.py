"""Which events a representation holds, and where its time axis starts and ends."""

import pickle

import numpy as np
import pytest

import isokern as ik
from copulas import same_bits
from isokern.events import (
    Events,
    PartialGrid,
    averaged_time_surface,
    count,
    count_mask,
    polarity,
    stacked_histogram,
    time_surface,
    voxel_grid,
)

TIMED = [voxel_grid, stacked_histogram, time_surface, averaged_time_surface]
CALLS = [
    *((each, {}) for each in (count, polarity, count_mask, *TIMED)),
    *((voxel_grid, {"convention": name}) for name in ("eventcv", "e2vid", "tonic")),
    (voxel_grid, {"window_us": 9000}),
    (voxel_grid, {"t_start": 70_000}),
    (time_surface, {"t_end": 120_000}),
]
CUTS = [
    {"span_us": 50_000, "step_us": 40_000, "start_us": -60_000},
    {"span_us": 45_000, "starts_us": [1000, 90_000, 500_000]},
    {"edges_us": [0, 70_000, 70_000, 90_000, 260_000]},
    {"count": 1200},
]


def at(*times):
    return Events(times, *np.zeros((2, len(times)), int), np.ones(len(times)), 1, 1)


@pytest.fixture(scope="module")
def events():
    rng = np.random.default_rng(1)
    t, x, y, p = (rng.integers(0, end, 3000) for end in (2000, 8, 6, 2))
    return Events(100 * np.sort(t), x, y, p, 8, 6)


def test_a_voxel_grid_holds_every_event(data, device):
    recording = ik.events.read(data / "data/events/nmnist_sample.bin")
    all_on = Events(recording.t, recording.x, recording.y, np.ones(len(recording)), 34, 34)
    grid = voxel_grid(all_on, bins=5, device=device)
    assert round(grid.sum(dtype=float)) == 4325
    assert same_bits(grid, voxel_grid(all_on, convention="e2vid"))
    for options in {"window_us": 30_000}, {"convention": "eventcv"}:
        assert round(voxel_grid(all_on, bins=5, device=device, **options).sum(dtype=float)) == 237


def test_the_edges_of_a_window_are_its_time_axis(device):
    window = at(2000).to(device).windows(50_000, start_us=0)[0]
    assert (window.t_start, window.t_end, window[:].t_end) == (0, 50_000, None)
    assert same_bits(np.ravel(voxel_grid(window, 5)), np.float32([0.84, 0.16, 0, 0, 0]))
    assert np.ravel(stacked_histogram(window, 2)).tolist() == [0, 0, 1, 0]
    for surface in time_surface, averaged_time_surface:
        assert np.ravel(surface(window))[0] == pytest.approx(np.exp(-48 / 50), rel=1e-6)
    assert np.ravel(voxel_grid(window, 2, t_end=8000)).tolist() == [0.75, 0.25]
    assert np.ravel(voxel_grid(window, 2, convention="eventcv")).tolist() == [0, 1]


@pytest.mark.filterwarnings("ignore:.*leave out every event")
@pytest.mark.parametrize("cut", CUTS)
def test_each_item_equals_the_call_on_its_window(device, events, cut, tmp_path):
    ik.events.write(tmp_path / "a.raw", events)
    windows = events.to(device).windows(**cut)
    restored = pickle.loads(pickle.dumps(events.windows(**cut)))
    alone = [
        [window.to("cpu") for window in windows],
        pickle.loads(pickle.dumps(list(restored))),
        list(ik.events.iter_chunks(tmp_path / "a.raw", **cut)),
    ]
    for representation, options in CALLS:
        batch = np.asarray(representation(windows, **options))
        for items in alone:
            assert same_bits(batch, np.stack([representation(item, **options) for item in items]))
        assert same_bits(batch[::-2], np.asarray(representation(windows[::-2], **options)))
        assert same_bits(batch, representation(restored, device=device, **options))


@pytest.mark.filterwarnings("ignore:.*leave out every event")
def test_a_list_may_mix_windows_of_any_length(device, events):
    items = [events.windows(9000)[3], events, *events.windows(50_000)[1:3], events.windows(count=99)[1]]
    for representation, options in CALLS:
        wanted = np.stack([representation(item, **options) for item in items])
        assert same_bits(representation(items, device=device, **options), wanted)


@pytest.mark.parametrize("representation", TIMED)
def test_a_range_is_one_time_axis_however_it_is_given(device, events, representation, tmp_path):
    ik.events.write(tmp_path / "a.raw", events)
    start, end = int(events.t[500]), int(events.t[2500])
    wanted = representation(events, t_start=start, t_end=end, device=device)
    for clip in (
        events.windows(edges_us=[start, end])[0],
        ik.events.read(tmp_path / "a.raw", t_start=start, t_end=end),
    ):
        assert same_bits(representation(clip, device=device), wanted)
        assert same_bits(PartialGrid(representation, clip, device=device).result(), wanted)


def test_adjacent_ranges_hold_each_event_once(device, events):
    edges = [0, *events.t[[700, 700, 1900]].tolist(), 200_000]
    ranges = [{"t_start": edges[k], "t_end": edges[k + 1]} for k in range(4)]
    assert same_bits(sum(count(events, device=device, **each) for each in ranges), count(events))
    for representation, options in CALLS[:-2]:
        with_end, without = (
            representation(each, t_start=0, t_end=10, device=device, **options) for each in (at(3, 10), at(3))
        )
        assert same_bits(with_end, without)


def test_a_range_that_misses_all_events_says_their_times(device):
    for options in {"t_start": 21}, {"t_end": 10}, {"t_end": -(2**63)}:
        for representation in count, voxel_grid, time_surface:
            with pytest.warns(UserWarning, match="from 10 to 20 us"):
                assert not np.any(np.asarray(representation(at(10, 20).to(device), **options)))


@pytest.mark.filterwarnings("error")
def test_a_gap_and_a_window_may_be_empty(device):
    assert count(at(10, 20), t_start=11, t_end=20, device=device).item() == 0
    assert count(at(10, 20).windows(5)[0], t_start=20, device=device).item() == 0


def test_times_that_have_left_their_window_are_refused(device):
    windows = at(1000, 1005).windows(10)
    windows.events.t[:] -= 1000
    for given in windows, windows[0]:
        with pytest.raises(ik.InvalidArgument, match="0 to 5 us, have left the window"):
            voxel_grid(given, device=device)


@pytest.mark.parametrize("edges", [[0, 1000, 2000], [9000, 9500]])
def test_windows_that_miss_the_recording_say_so(device, edges):
    events = ik.events.Events([5000, 8000], [0, 0], [0, 0], [1, 1], 1, 1).to(device)
    with pytest.warns(UserWarning, match="from 5000 to 8000 us"):
        events.windows(edges_us=edges)


@pytest.mark.parametrize("shape", [(1, 2), (2, 2), (8, 8), (3, 16), (0, 2)])
@pytest.mark.parametrize("stream", ["Filter", "SosFilter"])
def test_a_stream_does_not_take_a_few_frames_for_rows(stream, shape):
    sos = ik.dsp.butter(2, 0.2, output="sos")
    x = np.random.default_rng(1).normal(size=(40, shape[1]))
    make = getattr(ik.dsp, stream)
    coefficients = sos if stream == "SosFilter" else sos[0]
    with pytest.raises(ik.InvalidArgument, match=r"may be \(frames, channels\); pass axis=0"):
        make(coefficients).process(x[: shape[0]])
    told = make(coefficients, axis=0)
    outputs = np.concatenate([told.process(part) for part in np.split(x, [shape[0]])])
    assert ik.digest(outputs) == ik.digest(make(coefficients).process(x.T).T)


def test_scipy_s_order_of_rate_and_samples_is_named(tmp_path):
    with pytest.raises(TypeError, match="the samples and then the rate"):
        ik.dsp.write(tmp_path / "sound.wav", 8000, np.zeros(5))
