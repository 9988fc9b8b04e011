import hashlib
import json
import pickle
import re
import subprocess
import sys

import numpy as np
import pytest

import isokern as ik


@pytest.mark.parametrize("name", ["sparklers.raw", "driving_head.raw"])
def test_recordings_match_the_reference(data, device, name):
    events = ik.events.read(data / "data/events" / name).to(device)
    records = json.loads((data / "reference/events/representations.json").read_text())[name]
    checked = 0
    for record in records["representations"]:
        op, params = record["op"], record["params"]
        if op in ("count", "polarity"):
            result = getattr(ik.events, op)(events, device=device, **params)
        elif op.startswith("voxel"):
            options = {"window_us": params["window"]} if op == "voxel" else {"convention": op[6:]}
            result = ik.events.voxel_grid(events, params["bins"], device=device, **options)
        else:
            continue
        assert hashlib.sha256(np.asarray(result).tobytes()).hexdigest() == record["sha256"]
        checked += 1
    assert checked == 8


def test_stored_columns_are_shared_and_others_converted(columns, cpu_grid):
    t, x, y, p = columns
    events = ik.events.Events(t, x.astype(">i2"), y.tolist(), p > 0, width=64, height=48)
    assert events.t is t
    assert [column.dtype.name for column in (events.x, events.y, events.p)] == ["uint16", "uint16", "int8"]
    assert (len(events), events.device, events.to("serial")) == (t.size, "cpu", events)
    restored = pickle.loads(pickle.dumps(events))
    assert ik.digest(ik.events.voxel_grid(restored, 5)) == ik.digest(cpu_grid)


@pytest.mark.parametrize("dtype", ["i1", "u1", "?", "i8", "f4"])
def test_polarity_is_0_or_1_and_signed(device, dtype):
    p = np.array([0, 1, 127, -1, -128]).astype(dtype)
    t, xy = ik.to_device(np.arange(5), device), ik.to_device(np.zeros(5, np.uint16), device)
    stored = np.asarray(ik.events.Events(t, xy, xy, ik.to_device(p, device), 1, 1).p)
    np.testing.assert_array_equal(stored, (p > 0).astype(np.int8), strict=True)
    signs = 2 * stored - 1
    assert signs.tolist() == np.where(p > 0, 1, -1).tolist()
    assert ik.events.Events(*np.zeros((3, 5), int), signs, 1, 1).p.tolist() == stored.tolist()
    assert ik.events.Events(*np.zeros((3, 5), int), stored, 1, 1).p is stored


def test_signs_written_into_the_column_keep_their_meaning(device, columns, cpu_grid, tmp_path):
    events = ik.events.Events(*(column.copy() for column in columns), 64, 48)
    p, counts = events.p.copy(), ik.events.polarity(events)
    events.p[p == 0] = -1
    assert ik.digest(ik.events.voxel_grid(events, 5, device=device)) == ik.digest(cpu_grid)
    assert ik.digest(ik.events.polarity(events.to(device))) == ik.digest(counts)
    for name in "a.h5", "a.raw":
        ik.events.write(tmp_path / name, events[:99])
        np.testing.assert_array_equal(ik.events.read(tmp_path / name).p, p[:99], strict=True)


def test_counts_are_signed(device):
    events = ik.events.Events([0, 1], [0, 0], [0, 0], [0, 0], 1, 1)
    on, off = ik.events.polarity(events, device=device)
    assert ((on - off).item(), ik.events.count(events, device=device).dtype) == (-2, np.int64)


@pytest.mark.parametrize("gpu", ["cuda", "opencl", "webgpu"])
def test_events_on_a_gpu_give_results_there(present, gpu, columns, cpu_grid):
    events = ik.events.Events(*columns, 64, 48).to(present(gpu))
    grid = ik.events.voxel_grid(events, 5)
    assert isinstance(grid, ik.GpuArray)
    assert (grid.shape, grid.dtype, grid.device) == ((5, 48, 64), np.float32, events.device)
    assert np.asarray(grid).tobytes() == cpu_grid.tobytes()
    assert ik.digest(ik.scan(grid, out=grid)) == ik.digest(ik.scan(cpu_grid))
    np.testing.assert_array_equal(events.to("cpu").t, columns[0], strict=True)


def test_windows_and_lists_give_a_batch(device, columns):
    events = ik.events.Events(*columns, 64, 48).to(device)
    windows = events.windows(span_us=20_000, step_us=10_000)
    assert (len(windows), windows.rows[0, 0], windows[::2].span_us) == (5, 0, 20_000)
    for render in [ik.events.time_surface, ik.events.averaged_time_surface]:
        batch = np.asarray(render(windows, device=device))
        np.testing.assert_array_equal(batch, render(list(windows), device=device))
        np.testing.assert_array_equal(batch[[3, 1]], render(windows[[3, 1]], device=device))
        np.testing.assert_array_equal(batch[-1], render(windows[-1].to("cpu"), 20_000))


@pytest.mark.parametrize("polarity", ["?", "u1", "i1"])
def test_tonics_arrays_go_in_as_they_are(polarity):
    records = np.array(
        [(0, 0, 0, 0), (0, 0, 10, 1)], [("x", "i2"), ("y", "i2"), ("t", "i8"), ("p", polarity)]
    )
    assert ik.events.voxel_grid(records, 2, convention="tonic").ravel().tolist() == [-1, 0]
    assert records["p"].tolist() == [0, 1]
    records["x"][0] = -1
    assert ik.events.count(records, sensor=(1, 1), out_of_range="drop").item() == 1
    records["x"][0] = 0
    assert ik.events.stacked_histogram([records, records[:0]], sensor=(34, 30, 2)).shape == (2, 20, 30, 34)


def test_the_simulator_returns_events_where_the_frames_are(device):
    frames = np.random.default_rng(1).random((3, 6, 8), np.float32)
    events = ik.events.simulate(ik.to_device(frames, device), [0, 0.01, 0.02], seed=3, device=device)
    simulator = ik.events.Simulator(seed=3, device=device)
    parts = [simulator.process(frame, 10_000 * k).t for k, frame in enumerate(frames)]
    assert (events.device, events.width) == (events.to(device).device, 8)
    assert len(events) > 100
    np.testing.assert_array_equal(events.t, np.concatenate(parts))


def test_frames_on_another_scale_need_their_white(device):
    def times(frames, **options):
        moved = ik.to_device(frames, device)
        return np.asarray(ik.events.simulate(moved, [0, 9000, 18_000], device=device, **options).t).tolist()

    levels = np.random.default_rng(1).integers(0, 16, (3, 6, 8))
    linear = np.float32(levels / 16)
    rgb = np.stack([linear] * 3, axis=-1)
    for frames, white, clean in [
        (linear * 256, 256, linear),
        (np.float64(rgb) * 256, 256, rgb),
        (np.uint16(levels * 273), 4095, np.uint8(levels * 17)),
        (linear * 8 - 4, 1, np.clip(linear * 8 - 4, 0, 1)),
    ]:
        with pytest.raises(ik.InvalidArgument, match="white="):
            times(frames if ik.is_available(device, frames.dtype) else np.float32(frames))
        assert times(frames, white=white) == times(clean) != []
    assert times(linear * 1.2 - 0.1) == times(np.clip(linear * 1.2 - 0.1, 0, 1))
    fade_in = np.uint8(levels * [[[1]], [[3]], [[17]]])
    assert times(np.uint16(fade_in) * 257) == times(fade_in)


def test_what_is_no_film_is_refused():
    with pytest.raises(ik.InvalidArgument, match=r"\(240, 320, 3\) looks like one picture"):
        ik.events.simulate(np.zeros((240, 320, 3), np.uint8), np.arange(240))
    assert ik.events.simulate(np.zeros((9, 8, 3, 1), np.uint8), np.arange(9)).width == 3
    with pytest.raises(ik.InvalidArgument, match="white must be"):
        ik.events.Simulator(white=0)
    with pytest.raises(ik.InvalidArgument, match="cannot have a white of 4095"):
        ik.events.Simulator(white=4095).process(np.zeros((2, 2), np.uint8), 0)
    camera = ik.events.Simulator()
    camera.process(np.zeros((1, 1, 4), np.uint16), 0)
    with pytest.raises(ik.InvalidArgument, match="reaches only 1023"):
        camera.process(np.uint16([[[1023, 0, 0, 65535]]]), 100)
    camera.process(np.uint16([[60_000]]), 1000)
    assert len(camera.process(np.uint16([[1023]]), 90_000)) > 0


def test_pytorch_events_and_frames_give_tensors(library, cuda, columns):
    torch = library("torch")
    host = ik.events.Events(*columns, 64, 48)
    events = ik.events.Events(*(torch.from_numpy(column).cuda() for column in columns), 64, 48)
    assert ik.digest(ik.events.count_mask(events.windows(9000)).cpu()) == ik.digest(
        ik.events.count_mask(host.windows(9000))
    )
    frames = torch.rand(3, 6, 8)
    assert torch.equal(
        ik.events.simulate(frames.cuda(), [0, 500, 900]).t.cpu(), ik.events.simulate(frames, [0, 500, 900]).t
    )


def test_the_data_loader_example_has_one_digest_for_any_workers(library, root):
    library("torch")
    options = ["--megabytes", "4", "--batches", "3", "--workers", "0", "2"]
    lines = subprocess.check_output([sys.executable, root / "examples/data_loader.py", *options], text=True)
    digests = re.findall(r"digest (\w+)", lines)
    assert len(digests) >= 2
    assert set(digests) == {"8c45f24873ff8bb6"}


def test_no_events_give_zeros_in_out(device):
    out = np.ones((1, 2, 3), np.float32)
    assert (
        ik.events.count(ik.events.Events([], [], [], [], 3, 2), dtype=np.float32, device=device, out=out)
        is out
    )
    assert not out.any()


def test_bad_events_are_refused():
    with pytest.raises(ValueError, match="t has 2 rows and y has 1"):
        ik.events.Events([0, 1], [0, 0], [0], [1, 1], 1, 1)
    with pytest.raises(ValueError, match="microseconds"):
        ik.events.Events([0.5], [0], [0], [1], 1, 1)
    with pytest.raises(ValueError, match="from 1 to 65535"):
        ik.events.Events([], [], [], [], 0, 1)
    with pytest.raises(TypeError, match="Events"):
        ik.events.count(np.zeros((3, 4)))
    stray = ik.events.Events([0, 1], [0, -1], [0, 0], [1, 1], 1, 1)
    with pytest.raises(ValueError, match="event 1 "):
        ik.events.voxel_grid(stray)
    assert ik.events.count(stray, out_of_range="drop").item() == 1


def test_files_raise_the_built_in_errors_and_warnings(tmp_path):
    path = tmp_path / "a.raw"
    with pytest.raises(FileNotFoundError):
        ik.events.read(path)
    path.write_bytes(b"\x01\x80\x02\x00\x03\x20\x00")
    with pytest.raises(ik.FormatError, match="no header"):
        ik.events.read(path)
    with pytest.warns(UserWarning, match="mid-word"):
        events = ik.events.read(str(path), format="evt3", sensor=(8, 6))
    assert (events.t.tolist(), events.width) == ([4096], 8)
    ik.events.write_png(tmp_path / "a.png", ik.events.polarity(events), labels=["ON", "OFF"])
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("span", [1, 3, 65_536, 65_537, 300_000_000])
def test_cuda_finds_the_bins_of_many_events_at_any_span(cuda, span):
    rng = np.random.default_rng(span)
    events = ik.events.Events(*(rng.integers(0, end, 1 << 22) for end in (span + 1, 90, 70, 2)), 90, 70)
    for bins, convention in [(1, "e2vid"), (5, "e2vid"), (5, "tonic")]:
        grids = [ik.events.voxel_grid(events.to(on), bins, convention=convention) for on in (cuda, "cpu")]
        assert ik.digest(grids[0]) == ik.digest(grids[1])
