"""The commands' filters give what the calls give on the whole recording."""

import numpy as np
import pytest

import isokern as ik
from isokern import events as ev


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """Of many chunks, with a hot pixel."""
    rng, count = np.random.default_rng(3), 7_000_000
    x, y = rng.integers(0, 120, count), rng.integers(0, 90, count)
    x[::50], y[::50] = 7, 8
    events = ev.Events(np.arange(count) // 2, x, y, rng.integers(0, 2, count), 120, 90)
    path = tmp_path_factory.mktemp("filters") / "noise.raw"
    ev.write(path, events)
    return path, ev.read(path)


def test_convert_applies_every_filter_in_order(cli, recording, tmp_path):
    path, events = recording
    table = np.stack(np.meshgrid(np.arange(120) * 0.9, np.arange(90) + 3.2), axis=-1)
    np.save(tmp_path / "map.npy", table)
    options = "--drop 0.2 --jitter 1 --seed 5 --flip x,p --downsample 2 --crop 100x80+4+6 --denoise 1ms"
    more = "--refractory", "500us", "--hot-pixels", "5000", "--remap", tmp_path / "map.npy"
    cli("events", "convert", path, tmp_path / "out.npy", *options.split(), *more)
    events = ev.denoise(ev.refractory(ev.hot_pixels(events, 5000), 500), 1000)
    events = ev.flip(ev.downsample(ev.crop(ev.remap(events, table), 4, 6, 100, 80), 2), "xp")
    expected = ev.drop(ev.jitter(events, 1, seed=5), 0.2, seed=5)
    assert len(expected) > 100_000
    assert np.array_equal(ev.read(tmp_path / "out.npy").to_array(), expected.to_array())


@pytest.mark.parametrize(
    ("span", "step"), [(2_400_000, 900_000), (1_900_000, 1_900_000), (50_000, 1_400_000)]
)
def test_windows_are_cut_from_the_filtered_stream(cli, recording, tmp_path, span, step):
    path, events = recording
    options = f"--as voxel --bins 2 --separate-polarities --denoise 2ms --span {span}us --every {step}us"
    cli("events", "render", path, *options.split(), "-o", tmp_path / "grids.npy")
    windows = ev.denoise(events, 2000).windows(span, step_us=step, start_us=0)
    assert ik.digest(np.load(tmp_path / "grids.npy")) == ik.digest(
        ev.voxel_grid(windows, 2, separate_polarities=True)
    )


def test_filters_do_not_move_the_windows(cli, tmp_path):
    ev.write(tmp_path / "in.h5", ev.Events([3, 27, 48], [0, 1, 0], [0, 0, 0], [1, 1, 1], 2, 1))
    options = "--as count --dtype float16 --every 10us --crop 1x1+1+0 -o counts.npy"
    cli("events", "render", "in.h5", *options.split())
    counts = np.load(tmp_path / "counts.npy")
    assert (counts.dtype, counts.ravel().tolist()) == (np.float16, [0, 0, 1, 0, 0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--crop 10x10+5", "WIDTHxHEIGHT"),
        ("--crop 100x10+50+0", "left must be from 0 to 20"),
        ("--flip z", "letters"),
        ("--drop 2", "probability"),
        ("--seed 1", "applies only"),
        ("--denoise 5", "unit"),
        ("--denoise 5ms --sensor 10x10", "off the 10x10 sensor"),
    ],
)
def test_bad_filters_leave_no_output(cli, recording, tmp_path, options, message):
    done = cli("events", "convert", recording[0], tmp_path / "out.npy", *options.split(), code=2)
    assert message in done.stderr
    assert not list(tmp_path.iterdir())
