"""Events as a table, their filters, and frames, against plain loops and NumPy."""

import pickle

import numpy as np
import pytest

import isokern as ik
from isokern import events as ev

WIDTH, HEIGHT = 23, 17


def random_events(count=4000, seed=0, first=-300, last=20_000, width=WIDTH, height=HEIGHT):
    rng = np.random.default_rng(seed)
    t = np.sort(rng.integers(first, last, count))
    return ev.Events(t, *(rng.integers(0, side, count) for side in (width, height, 2)), width, height)


def rows_of(events):
    host = events.to("cpu")
    return list(
        zip(*(np.asarray(column).tolist() for column in (host.t, host.x, host.y, host.p)), strict=True)
    )


def denoised(events, duration):
    latest, kept = {}, []
    for t, x, y, p in rows_of(events):
        around = [(x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1)]
        around = [(u, v) for u, v in around if 0 <= u < events.width and 0 <= v < events.height]
        if any(t - latest.get(pixel, 0) < duration for pixel in around):
            kept.append((t, x, y, p))
        latest[x, y] = t
    return kept


def rested(events, period):
    latest, kept = {}, []
    for t, x, y, p in rows_of(events):
        if t - latest.get((x, y), -period) > period:
            kept.append((t, x, y, p))
        latest[x, y] = t
    return kept


def test_events_are_a_table(device):
    host = random_events().between(0, 15_000)
    rows, events = rows_of(host), host.to(device)
    mask = np.asarray(host.p == 1)
    assert rows_of(events[mask]) == [row for row in rows if row[3] == 1]
    assert (events[mask].t_start, events[mask].t_end, events[mask].device) == (0, 15_000, events.device)
    assert rows_of(events[[5, -1, 5]]) == [rows[5], rows[-1], rows[5]]
    assert rows_of(events[::-3]) == rows[::-3]
    assert rows_of(events[::-1].sorted()) == sorted(rows_of(events[::-1]), key=lambda row: row[0])
    assert rows_of(ev.concatenate([events[10:], events[:10]])) == rows[10:] + rows[:10]
    assert len(events[np.zeros(len(events), bool)].sorted()) == len(events[[]]) == 0
    assert events.to_array().tolist() == [(x, y, t, p == 1) for t, x, y, p in rows]


def test_the_table_s_rules():
    events = random_events().between(0, 15_000)
    assert events.to_array().dtype == np.dtype([("x", "i2"), ("y", "i2"), ("t", "i8"), ("p", "?")])
    assert rows_of(ev.Events.from_array(events.to_array())) == rows_of(events)
    assert events.replace(p=1 - events.p).t is events.t
    assert (events.replace(width=99).t_end, events.replace(t=events.t + 1).t_end) == (15_000, None)
    for index, message in [([len(events)], "no row"), ([True], "does not fit"), ([0.5], "integers")]:
        with pytest.raises(ik.InvalidArgument, match=message):
            events[index]
    with pytest.raises(ik.InvalidArgument, match="end at 32767"):
        ev.Events([0], [40_000], [0], [1], 50_000, 1).to_array()
    with pytest.raises(ik.InvalidArgument, match="one size"):
        ev.concatenate([events, events.replace(width=99)])


def test_windows_start_in_any_order_and_notice_a_shuffle():
    events = random_events()
    starts = [9000, -200, 15_000, 9000]
    for start, window in zip(starts, events.windows(700, starts_us=starts), strict=True):
        assert rows_of(window) == [row for row in rows_of(events) if start <= row[0] < start + 700]
    np.random.default_rng(0).shuffle(events.t)
    for shuffled in (events, pickle.loads(pickle.dumps(events))):
        with pytest.raises(ik.InvalidArgument, match="steps back"):
            shuffled.windows(700)


@pytest.mark.parametrize(("function", "model"), [(ev.denoise, denoised), (ev.refractory, rested)])
def test_filters_by_time_match_a_loop(device, function, model):
    ordered = random_events()
    shuffled = ordered[np.random.default_rng(1).permutation(len(ordered))]
    unix = ordered.replace(t=ordered.t + 1_600_000_000_000_000)
    for events, duration in [(ordered, 500), (ordered, 0), (shuffled, 900), (unix, 1200), (ordered[:0], 5)]:
        assert rows_of(function(events, duration, device=device)) == model(events, duration)
    windows = ordered.to(device).windows(4000, starts_us=[9000, 50_000, 0, 10_000])
    result = function(windows, 800)
    assert [rows_of(window) for window in result] == [model(window, 800) for window in windows]
    assert (result[2].t_start, result[2].t_end, result[2].device) == (0, 4000, windows.events.device)


def test_threads_share_a_batch():
    recordings = [
        random_events(count, count, width=200, height=150) for count in (30_000, 200, 0, 9000, 50, 20_000)
    ]
    assert [rows_of(item) for item in ev.denoise(recordings, 3000)] == [
        denoised(item, 3000) for item in recordings
    ]


def test_events_move_to_other_pixels(device):
    events = random_events(1500)
    rows = rows_of(events)
    assert rows_of(ev.flip(events, "xyp", device=device)) == [
        (t, WIDTH - 1 - x, HEIGHT - 1 - y, 1 - p) for t, x, y, p in rows
    ]
    box = ev.crop(events, 3, 2, 10, 5, device=device)
    assert rows_of(box) == [(t, x - 3, y - 2, p) for t, x, y, p in rows if 3 <= x < 13 and 2 <= y < 7]
    coarse = ev.downsample(events, 4, device=device)
    assert rows_of(coarse) == [(t, x // 4, y // 4, p) for t, x, y, p in rows]
    assert (box.width, box.height, coarse.width, coarse.height) == (10, 5, 6, 5)
    assert rows_of(ev.downsample(events, size=(7, 17), device=device)) == [
        (t, x * 7 // WIDTH, y, p) for t, x, y, p in rows
    ]
    table = np.random.default_rng(2).integers(-8, 50, (HEIGHT, WIDTH, 2)) / 2
    table[3], table[4] = np.nan, 1e30
    moved = [(t, *np.rint(table[y, x]), p) for t, x, y, p in rows]
    assert rows_of(ev.remap(events, table, size=(20, 12), device=device)) == [
        row for row in moved if 0 <= row[1] < 20 and 0 <= row[2] < 12
    ]


def test_hot_pixels_are_found_and_dropped(device):
    quiet = random_events(2000, first=0, last=1_000_000)
    x, y = quiet.x.copy(), quiet.y.copy()
    x[::10], y[::10], x[1::20], y[1::20] = 4, 9, 22, 0
    events = quiet.replace(x=x, y=y)
    hot = ev.find_hot_pixels(events, 50, device=device)
    assert hot.tolist() == [[22, 0], [4, 9]]
    expected = [row for row in rows_of(events) if list(row[1:3]) not in hot.tolist()]
    assert rows_of(ev.drop_pixels(events, hot, device=device)) == expected
    items = ev.hot_pixels([quiet, events[:0], events, events[:1]], 50, device=device)
    assert [rows_of(item) for item in items] == [rows_of(quiet), [], expected, rows_of(events[:1])]


def test_an_item_is_augmented_as_it_is_alone(device):
    windows = random_events().windows(3000, starts_us=[8000, 0, 90_000, 1000])
    lefts, flips = [0, 5, 2, 13], [True, False, True, True]

    def augmented(events, left, where, device):
        events = ev.jitter(
            ev.drop(events, 0.3, seed=2**64 - 1, device=device), 1.5, 200, seed=8, device=device
        )
        return ev.crop(ev.flip(events, "yp", where=where, device=device), left, 1, 10, 12, device=device)

    together = augmented(windows, lefts, flips, device)
    alone = [augmented(*each, "serial") for each in zip(windows, lefts, flips, strict=True)]
    assert [rows_of(item) for item in together] == [rows_of(item) for item in alone]
    assert len(alone[0]) > 50
    assert ik.digest(ev.voxel_grid(together, 3)) == ik.digest(ev.voxel_grid(alone, 3))


def test_jitter_is_normal_and_drop_is_fair():
    count = 400_000
    middle = np.full(count, 2000)
    events = ev.Events(np.arange(count) // 7, middle, middle, np.ones(count), 4000, 4000)
    moved = ev.jitter(events, 100, 5000, seed=1)
    shifts = np.stack([(moved.x - 2000.0) / 100, (moved.y - 2000.0) / 100, (moved.t - events.t) / 5000])
    assert np.abs(shifts.mean(axis=1)).max() < 0.006
    assert np.abs(np.cov(shifts) - np.eye(3)).max() < 0.008
    assert np.abs((shifts**4).mean(axis=1) - 3).max() < 0.06
    assert abs(np.corrcoef(shifts[0, 1:], shifts[0, :-1])[0, 1]) < 0.006
    assert not np.array_equal(moved.x, ev.jitter(events, 100, seed=2).x)
    assert [len(ev.drop(events, share, seed=1)) for share in (0, 1)] == [count, 0]
    kept = ev.drop(events, 0.25, seed=1)
    assert abs(len(kept) / count - 0.75) < 0.003
    chunks = [
        ev.drop(events[row : row + 150_000], 0.25, seed=1, start=row) for row in range(0, count, 150_000)
    ]
    assert np.array_equal(ev.concatenate(chunks).t, kept.t)


def test_filters_give_what_they_take_and_share_nothing():
    events = random_events()
    records = ev.denoise(events.to_array(), 500)
    assert records.tolist() == ev.denoise(events, 500).to_array().tolist()
    assert not np.shares_memory(ev.flip(events).t, events.t)
    assert len(ev.denoise(events.windows(10, starts_us=[]), 5)) == 0


def test_records_keep_their_layout():
    events = random_events()
    records = events.to_array([("t", "i4"), ("x", "i8"), ("y", "u1"), ("p", "i8")])
    records["p"] = 2 * records["p"] - 1
    result = ev.denoise(records, 500)
    assert result.dtype == records.dtype
    assert result.tolist() == [(t, x, y, 2 * p - 1) for t, x, y, p in denoised(events, 500)]
    assert len(events[np.nonzero(events.p)]) == events.p.sum()
    with pytest.raises(TypeError, match="mask or indices"):
        events[events.p]


def test_windows_are_sorted_and_framed_from_their_edges(device):
    starts = [9000, 90_000, 0, 9500]
    moved = ev.jitter(random_events().to(device).windows(1000, starts_us=starts), us=200, seed=1)
    windows = moved.sorted()
    assert [rows_of(item) for item in windows] == [
        sorted(rows_of(item), key=lambda row: row[0]) for item in moved
    ]
    for options, bins in [({"time_window": 250}, 4), ({"n_time_bins": 7}, 7)]:
        frames = ik.to_device(ev.frames(windows, from_edges=True, **options), "cpu")
        for start, item, own in zip(starts, windows, frames, strict=True):
            host = item.to("cpu")
            assert np.array_equal(
                own, counted(host, [(host.t - start) * bins // 1000 == k for k in range(bins)])
            )
    merged = ev.frames(windows[0].to_array(), n_event_bins=1, sensor=(WIDTH, HEIGHT, 1))
    assert np.array_equal(merged[0], ev.count(windows[0].to("cpu")))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda e: ev.denoise(e, -1), "filter_time_us must be from 0"),
        (lambda e: ev.denoise(e.replace(width=5), 1), r"denoise: event \d+ \(x \d+, y \d+\) is off the 5x17"),
        (lambda e: ev.flip([e[:0], e], sensor=(5, 17)), "flip, item 1: event"),
        (lambda e: ev.flip(e.to_array()), "give sensor="),
        (lambda e: ev.denoise(e.to_array([(name, "f8") for name in "txyp"]), 1), "from_array"),
        (lambda e: ev.denoise(np.zeros(3, [(name, "i8") for name in "txypq"]), 1), "no field q"),
        (lambda e: e.to_array([(name, "i1") for name in "txyp"]), "int8 cannot hold"),
        (lambda e: ev.frames(e, 100, from_edges=True), "a start and an end"),
        (lambda e: ev.flip(e, "z"), "letters"),
        (lambda e: ev.flip(e.windows(5000), where=[True, False]), "2 values for 5 items"),
        (lambda e: ev.crop(e, 20, 0, 10, 10), "left must be from 0 to 13"),
        (lambda e: ev.downsample(e, 0), "factor"),
        (lambda e: ev.remap(e, np.zeros((WIDTH, HEIGHT, 2))), r"shape \(17, 23, 2\)"),
        (lambda e: ev.drop(e, np.nan, seed=1), "probability"),
        (lambda e: ev.jitter(e, -1, seed=1), "deviation"),
        (lambda e: ev.drop_pixels(e, [(23, 0)]), "x must be from 0 to 22"),
        (lambda e: ev.frames(e), "give one of"),
        (lambda e: ev.frames(e, 100, overlap=100), "overlap"),
        (lambda e: ev.frames(e[::-1], 100), "steps back"),
        (lambda e: ev.frames([e, e[:900]], 1000), "item 1 has"),
        (lambda e: ev.voxel_grid(e, dtype="float64"), "float32, float16 or bfloat16"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ik.InvalidArgument, match=message):
        call(random_events())


def counted(events, parts):
    counts = np.zeros((len(parts), 2, events.height, events.width), int)
    for frame, rows in zip(counts, parts, strict=True):
        np.add.at(frame, (events.p[rows], events.y[rows], events.x[rows]), 1)
    return counts


def test_frames_are_cut_as_tonic_cuts_them(device):
    events = random_events(1003, first=0)
    t, first = events.t, events.t[0]
    length = (t[-1] - first) // 4 * 1.25
    cases = [
        ({"time_window": 6000}, [(t >= first + k * 6000) & (t < first + k * 6000 + 6000) for k in range(3)]),
        (
            {"time_window": 9000, "overlap": 1000, "include_incomplete": True, "start_time": -50},
            [(t >= start) & (t < start + 9000) for start in (-50, 7950, 15_950)],
        ),
        (
            {"n_time_bins": 4, "overlap": 0.25},
            [(t >= first + k * length * 0.75) & (t < first + k * length * 0.75 + length) for k in range(4)],
        ),
        ({"event_count": 400, "include_incomplete": True}, [slice(k, k + 400) for k in (0, 400, 800)]),
        ({"event_count": 5000}, [slice(None)]),
        ({"n_event_bins": 2}, [slice(0, 501), slice(501, 1002)]),
    ]
    for options, parts in cases:
        frames = ev.frames(events, device=device, **options)
        assert frames.dtype == np.int16
        assert np.array_equal(frames, counted(events, parts)), options
    out = np.empty((3, 2, 2, HEIGHT, WIDTH), np.float32)
    items = [events, events[:0], events[100:]]
    assert ev.frames(items, n_time_bins=2, dtype="float32", device=device, out=out) is out
    assert np.array_equal(out, [ev.frames(item, n_time_bins=2) for item in items])


def test_a_frame_does_not_wrap():
    zeros = np.zeros(40_000, int)
    events = ev.Events(zeros, zeros, zeros, zeros, 1, 1)
    with pytest.raises(ik.InvalidArgument, match="40000 events, which int16 cannot hold"):
        ev.frames(events, n_event_bins=1)
    assert ev.frames(events, n_event_bins=1, dtype="int32").ravel().tolist() == [40_000, 0]


@pytest.mark.parametrize(("count", "side"), [(3000, 20), (3000, 150), (200_000, 70)])
def test_each_polarity_has_a_grid(device, count, side):
    events = random_events(count, width=side, height=side)
    # The oldest and the newest event fix the time axis, in a row that is not compared.
    events.y[[0, -1]] = 0
    ends = np.isin(np.arange(count), [0, count - 1])
    for convention in (None, "tonic"):
        on, off = (ev.voxel_grid(events[ends | (events.p == p)], 3, convention=convention) for p in (1, 0))
        grid = ev.voxel_grid(events, 3, convention=convention, separate_polarities=True, device=device)
        assert np.array_equal(grid[:, 1:], np.concatenate([on, -off])[:, 1:])


def test_halves_round_the_result(device):
    windows = random_events().windows(8000)
    for function in (ev.voxel_grid, ev.time_surface, ev.count):
        half = function(windows, dtype="float16", device=device)
        assert ik.digest(half) == ik.digest(function(windows, dtype="float32").astype(np.float16))


def test_parts_keep_their_polarities_and_dtype():
    events = random_events()
    options = {"bins": 2, "t_start": 0, "t_end": 9000, "separate_polarities": True, "dtype": "float16"}
    early, late = (ev.PartialGrid(ev.voxel_grid, part, **options) for part in (events[:900], events[900:]))
    whole = pickle.loads(pickle.dumps(early + late)).result()
    assert ik.digest(whole) == ik.digest(ev.voxel_grid(events, **options))


def test_results_are_of_the_columns_kind(gpu):
    host = random_events()
    events = ev.Events(*(gpu.upload(column) for column in (host.t, host.x, host.y, host.p)), WIDTH, HEIGHT)
    result = ev.jitter(ev.denoise(events[events.p > 0].windows(5000), 900), 1, seed=1)
    assert type(result.events.t) is type(events.t)
    expected = ev.jitter(ev.denoise(host[host.p > 0].windows(5000), 900), 1, seed=1)
    assert ik.digest(ev.frames(result, n_time_bins=2)) == ik.digest(ev.frames(expected, n_time_bins=2))
