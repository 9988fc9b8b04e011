"""Wrote stored.tar.xz, when run with isokern 0.1.0. Later releases read that file and never write it again.

Beside what 0.1.0 stored, the archive holds values.pickle: what 0.1.0 read back, as plain arrays and tuples.
"""

import pickle
import subprocess
import tarfile
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np

import isokern as ik
from isokern import copula, dsp, events

rng = np.random.default_rng(10)


def recording(times, width=16, height=12):
    count = len(times)
    x, y, p = (rng.integers(0, bound, count) for bound in (width, height, 2))
    return events.Events(np.asarray(times, np.int64), x, y, p, width, height)


def columns_of(ev):
    return [np.asarray(column) for column in (ev.t, ev.x, ev.y, ev.p)], (ev.width, ev.height)


def write_recordings():
    rising = np.sort(rng.integers(0, 50_000, 300)) // 100 * 100
    recordings = {
        "sorted": recording(rising),
        "unsorted": recording(rising + rng.integers(0, 900, 300)),
        "one": recording([7]),
        "none": recording([]),
        "unix": recording(1_700_000_000_000_000 + rising[::10]),
        "negative": recording(rising[::10] - 30_000),
        "hours": recording(rising[::10] * 400_000),
        "instant": recording([5] * 20),
        "below_two": recording([0] * 9 + [1] * 9),
        "one_pixel": recording(range(20), 1, 1),
        "tiny": recording([0, 0, 1, 1], 2, 2),
        "narrow": recording(range(30), 2, 2000),
        "flat": recording(range(30), 60_000, 1),
    }
    values = {}
    for name, ev in recordings.items():
        for path in (f"events/{name}.{extension}" for extension in ("h5", "raw", "npy", "csv")):
            try:
                events.write(path, ev)
            except ik.InvalidArgument:
                assert path.endswith("raw")
            else:
                values[path] = columns_of(events.read(path))
    return values


def write_frames():
    commands = {
        "frames/count.h5": "--as count --every 10ms",
        "frames/histogram.h5": "--as stacked-histogram --bins 3",
        "frames/surface.npy": "--as time-surface",
    }
    for path, options in commands.items():
        subprocess.run(
            ["isokern", "events", "render", "events/sorted.h5", "-o", path, *options.split()], check=True
        )
    return commands


def write_signals():
    real = rng.integers(-99, 99, (40, 2)).astype(np.float32) / 128
    iq = real.view(np.complex64)
    signals = {
        "float32.wav": (real, 8000, {}),
        "float64.wav": (real[:, 0].astype(float) / 3, 44_100, {}),
        "empty.wav": (real[:0], 8000, {}),
        **{f"pcm{bits}.wav": (real[:39, :1], 8000, {"encoding": f"pcm{bits}"}) for bits in (8, 16, 24, 32)},
        "stereo.flac": (real, 48_000, {}),
        "vector.npy": (real[:, 0], None, {}),
        "stereo.npy": (real, None, {}),
        "column.npy": (real[:, :1], None, {}),
        "complex.npy": (iq.astype(complex), None, {}),
        "tuned.sigmf-meta": (iq, 2e6, {"frequency": 1090e6}),
        "stereo.sigmf-data": (real.astype(float), None, {}),
        **{f"x_433.92M_250k.{kind}": (iq, 250e3, {}) for kind in ("cu8", "cs8", "cs16", "cf32")},
    }
    values = {}
    for name, (samples, rate, options) in signals.items():
        dsp.write(f"signals/{name}", samples, rate, **options)
        signal = dsp.read(f"signals/{name}")
        values[f"signals/{name}"] = signal.samples, signal.rate, signal.frequency
    return values


def write_vines():
    laws = [("gaussian", [0.6]), ("student", [-0.4, 4.5]), ("clayton", [2], 90), ("gumbel", [1.7], 180)]
    laws += [
        ("frank", [-3]),
        ("joe", [1.4], 270),
        ("indep",),
        ("clayton", [0.5]),
        ("gumbel", [1.1]),
        ("joe", [2]),
    ]
    places = [
        (first, first + gap, range(first + 1, first + gap)) for gap in range(1, 5) for first in range(5 - gap)
    ]
    edges = [(*place, copula.Pair(*law)) for place, law in zip(places, laws, strict=True)]
    named = copula.Vine(5, edges, ["DAX", "%chg", 'a "b", c', "Zürich", "two\nlines"])
    vines = {"named": named, "truncated": copula.Vine(5, edges).truncated(2), "no_trees": copula.Vine(5, [])}
    vines["fitted"] = copula.Vine.fit(named.sample(300), truncation=3)
    values = {}
    for name, vine in vines.items():
        vine.save(f"vines/{name}.json")
        Path(f"vines/{name}.pickle").write_bytes(pickle.dumps(vine))
        u = vine.sample(4, seed=3)
        edges = [
            (*edge[:3], edge.pair.family, edge.pair.parameters, edge.pair.rotation) for edge in vine.edges()
        ]
        fitted = vine.fitted and tuple(vine.fitted)
        values[f"vines/{name}"] = vine.names, vine.order, edges, fitted, u, vine.log_pdf(u)
    return values


def write_parts(name, parts):
    for k, part in enumerate(parts):
        np.save(f"{name}.{k}.npy", part.state())
    Path(f"{name}.pickle").write_bytes(pickle.dumps(parts))
    return [(part.count, part.result()) for part in (*parts, sum(parts))]


def write_sums():
    inputs = {
        "float32": np.ldexp(rng.standard_normal(40), rng.integers(-60, 60, 40)).astype(np.float32),
        "float64": np.ldexp(rng.standard_normal(40), rng.integers(-600, 600, 40)),
        "infinite": np.array([1, np.inf, 2, 3]),
        "empty": np.zeros(0),
        "int32": rng.integers(-(2**25), 2**20, 40, np.int32),
        "uint32": rng.integers(2**26, 2**26 + 2**25, 40, np.uint32),
        "int64": rng.integers(-(2**57), 2**50, 40, np.int64),
        "uint64": rng.integers(2**58, 2**58 + 2**57, 40, np.uint64),
    }
    return {
        f"sums/{name}": (x, write_parts(f"sums/{name}", [ik.PartialSum(half) for half in np.split(x, 2)]))
        for name, x in inputs.items()
    }


def write_grids():
    # Events lie before, at and after both ends of the range, and further than 30 ms from its end.
    ev = recording(np.repeat(np.arange(0, 60_001, 2500), 4), 4, 3)
    axis = {"t_start": 5000, "t_end": 50_000}
    grids = {
        "count": (events.count, {}),
        "count_range": (events.count, axis),
        "count_float": (events.count, {"dtype": "float32", "t_end": 50_000}),
        "count_uint32": (events.count, {"dtype": "uint32", "t_start": 5000}),
        "polarity": (events.polarity, axis),
        "polarity_normalized": (events.polarity, {"normalize": True}),
        "count_mask": (events.count_mask, {"pct": 70, "white": True, **axis}),
        "voxel_default": (events.voxel_grid, {"t_end": 50_000}),
        "voxel_range": (events.voxel_grid, {"bins": 5, **axis}),
        "voxel_window": (events.voxel_grid, {"bins": 3, "window_us": 10_000, "t_end": 50_000}),
        "voxel_e2vid": (events.voxel_grid, {"convention": "e2vid", **axis}),
        "voxel_tonic": (events.voxel_grid, {"convention": "tonic", **axis}),
        "histogram": (events.stacked_histogram, {"bins": 4, "cutoff": 2, **axis}),
        "histogram_exact": (events.stacked_histogram, {"exact": True, **axis}),
        "surface": (events.time_surface, {"t_end": 50_000}),
        "surface_averaged": (events.averaged_time_surface, {"tau_us": 9000, **axis}),
    }
    halves = [events.Events(ev.t[k::2], ev.x[k::2], ev.y[k::2], ev.p[k::2], 4, 3) for k in range(2)]
    return {
        f"grids/{name}": write_parts(
            f"grids/{name}", [events.PartialGrid(render, half, **options) for half in halves]
        )
        for name, (render, options) in grids.items()
    }


def error_of(function, *arguments):
    try:
        function(*arguments)
    except ik.Error as error:
        return error


def write_pickles():
    ev = events.read("events/sorted.h5")[:60]
    u = copula.Vine.load("vines/named.json").sample(200)
    pair = copula.Pair.fit(u[:, 1], u[:, 2])
    things = {
        "events": ev,
        "any_byte_is_on": events.Events([1, 2, 3, 4], [0] * 4, [0] * 4, np.uint8([0, 1, 128, 255]), 1, 1),
        "windows_by_time": ev.windows(span_us=2000),
        "windows_by_count": ev.windows(count=25),
        "signal": dsp.read("signals/tuned.sigmf-meta"),
        "stereo": dsp.read("signals/float32.wav"),
        "pair": copula.Pair("clayton", [2], 270),
        "fitted_pair": pair,
        "summary": pair.fitted,
        "edge": copula.Edge(0, 2, (1,), pair),
        "gaussian_pair": copula.gaussian_pair([0.2], [0.9], 0.7),
        "availability": ik.Availability(False, "no driver"),
        "selftest": ik.SelftestResult("scan", "ab", "ab"),
        "errors": [error_of(copula.Pair, "bb1"), error_of(events.read, "missing.h5")],
    }
    for protocol in (2, 5):
        Path(f"pickles/{protocol}.pickle").write_bytes(pickle.dumps(things, protocol))
    return {
        "events": columns_of(ev),
        "windows_by_time": (things["windows_by_time"].rows, events.count(things["windows_by_time"])),
        "windows_by_count": (things["windows_by_count"].rows, events.count(things["windows_by_count"])),
        "fitted_pair": (pair.family, pair.parameters, pair.rotation, tuple(pair.fitted)),
        "gaussian_pair": tuple(things["gaussian_pair"]),
        "errors": [str(error) for error in things["errors"]],
    }


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


if __name__ == "__main__":
    assert ik.__version__ == "0.1.0"
    archive = Path(__file__).resolve().with_name("stored.tar.xz")
    writers = {
        "events": write_recordings,
        "frames": write_frames,
        "signals": write_signals,
        "vines": write_vines,
        "sums": write_sums,
        "grids": write_grids,
        "pickles": write_pickles,
    }
    with tempfile.TemporaryDirectory() as folder, chdir(folder), tarfile.open(archive, "w:xz") as tar:
        values = {}
        for kind, write in writers.items():
            Path(kind).mkdir()
            values[kind] = write()
        Path("values.pickle").write_bytes(pickle.dumps(values))
        for name in (*writers, "values.pickle"):
            tar.add(name, filter=anonymous)
