import hashlib
import json
import resource
import struct
import subprocess
import sys

import h5py
import numpy as np
import pytest
from PIL import Image

RECORDINGS = ["sparklers.raw", "driving_head.raw"]


def write_evt2(path, events, geometry="4x3"):
    words = []
    for t, x, y, p in events:
        words += [0x8 << 28 | t >> 6, p << 28 | (t & 63) << 22 | x << 11 | y]
    path.write_bytes(f"% evt 2.0\n% geometry {geometry}\n% end\n".encode() + np.array(words, "<u4").tobytes())


def render_options(record):
    op, params = record["op"], record["params"]
    if op in ("count", "polarity"):
        return ["--as", op] + ["--normalize"] * params.get("normalize", False)
    if op == "voxel":
        return ["--as", "voxel", "--bins", params["bins"], "--window", f"{params['window'] / 1000}ms"]
    if op.startswith("voxel_"):
        return ["--as", "voxel", "--bins", params["bins"], "--convention", op.removeprefix("voxel_")]
    if op == "count_mask":
        return ["--as", "count-mask", "--pct", params["pct"]] + ["--white"] * params["white"]
    if op == "stacked_histogram":
        return ["--as", "stacked-histogram", "--bins", params["bins"], "--cutoff", params["cutoff"]] + [
            "--exact"
        ] * params.get("exact", False)
    return None


@pytest.mark.parametrize("name", RECORDINGS)
def test_info_matches_the_reference(cli, data, name):
    expected = json.loads((data / "reference/events/recordings.json").read_text())[name]
    expected |= {"t_first": expected["first"][0], "t_last": expected["last"][0]}
    info = json.loads(cli("events", "info", data / "data/events" / name, "--json").stdout)
    for key in ["format", "events", "on", "width", "height", "t_first", "t_last"]:
        assert info[key] == expected[key]
    assert (
        f"{expected['width']}x{expected['height']}"
        in cli("events", "info", data / "data/events" / name).stdout
    )


def test_render_matches_the_reference(cli, data, tmp_path, device):
    name = "sparklers.raw"
    records = json.loads((data / "reference/events/representations.json").read_text())[name][
        "representations"
    ]
    records = [record for record in records if render_options(record)]
    assert len(records) == 12
    for record in records:
        cli(
            "events",
            "render",
            data / "data/events" / name,
            *render_options(record),
            "-o",
            "a.npy",
            "--device",
            device,
        )
        result = np.load(tmp_path / "a.npy")
        assert (list(result.shape), result.dtype.name) == (
            record["shape"],
            record["dtype"].replace("uint64", "int64"),
        )
        assert hashlib.sha256(result.tobytes()).hexdigest() == record["sha256"]


def test_windows_match_the_reference_in_each_kind_of_file(cli, data, tmp_path):
    reference = json.loads((data / "reference/events/representations.json").read_text())["sparklers.raw"][
        "windows"
    ]
    render = ["events", "render", data / "data/events/sparklers.raw", "--as", "voxel", "--bins", 3]
    for record, cut in zip(
        reference,
        [["--every", "10ms"], ["--every", "20ms", "--span", "30ms"], ["--every-events", 100_000]],
        strict=True,
    ):
        cli(*render, *cut, "--convention", "eventcv", "-o", "a.npy")
        assert (
            hashlib.sha256(np.load(tmp_path / "a.npy").tobytes()).hexdigest()
            == record["batches"][1]["sha256"]
        )
    cli(*render, *cut, "--convention", "eventcv", "-o", "a.h5")
    with h5py.File(tmp_path / "a.h5") as file:
        np.testing.assert_array_equal(file["frames"], np.load(tmp_path / "a.npy"), strict=True)
    for output in ["m.png", "m.npy"]:
        cli(*render[:3], "--as", "count-mask", "--every", "40ms", "-o", output)
    pictures = [np.asarray(Image.open(path)) for path in sorted(tmp_path.glob("m_00000?.png"))]
    np.testing.assert_array_equal(pictures, np.load(tmp_path / "m.npy").transpose(0, 2, 3, 1))


@pytest.mark.unsanitized
def test_a_window_longer_than_memory_allows_is_streamed(build, tmp_path):
    words = np.arange(1 << 20, dtype="<u4") % 8
    with open(tmp_path / "a.raw", "wb") as file:
        file.write(b"% evt 2.0\n% geometry 1x8\n% end\n")
        for high in range(48):
            file.write((0x8 << 28 | high).to_bytes(4, "little") + words.tobytes())
    render = [
        build / "bin/isokern",
        "events",
        "render",
        "a.raw",
        "--as",
        "count",
        "--every",
        "2560us",
        "-o",
        "a.npy",
    ]
    peak = "import os, subprocess, sys; print(os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0)[2].ru_maxrss)"
    assert int(subprocess.check_output([sys.executable, "-c", peak, *render], cwd=tmp_path)) < 256 << 10
    assert np.load(tmp_path / "a.npy").sum(axis=(1, 2, 3)).tolist() == [40 << 20, 8 << 20]


def test_convert_keeps_the_events_or_writes_nothing(cli, refused, data, tmp_path):
    source = data / "data/events/converted/zstd.aedat4"
    cli("events", "convert", source, "a.h5")
    assert (
        cli("events", "info", "a.h5").stdout.splitlines()[1:]
        == cli("events", "info", source).stdout.splitlines()[1:]
    )
    refused("events", "convert", source, "a.raw", saying="EVT3 cannot hold event 0")
    refused("events", "convert", source, "a.dat", saying="must end in")
    refused("events", "info", source, "--stream", 0, saying='no event stream "0"; it has 1')
    (tmp_path / "old.aedat").write_bytes(b"#!AER-DAT1.0\r\n")
    refused("events", "info", "old.aedat", saying='is AEDAT "1.0"')
    misaligned = struct.pack("<I4s6x5H3I8x", 24, b"IOHE", 10, 12, 0, 0, 8, 10, 0, 5)
    (tmp_path / "odd.aedat4").write_bytes(b"#!AER-DAT4.0\r\n" + struct.pack("<I", 44) + misaligned)
    refused("events", "info", "odd.aedat4", saying="has a damaged header")

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    for output in ["a.h5", "a.csv", "a.npz"]:
        refused(
            "events",
            "convert",
            data / "data/events/sparklers.raw",
            output,
            saying="File too large",
            preexec_fn=fill_the_disk,
        )


def test_simulate_takes_a_stack_or_a_folder(cli, refused, tmp_path):
    frames = np.random.default_rng(1).integers(0, 256, (11, 6, 8, 3), np.uint8)
    np.save(tmp_path / "frames.npy", frames)
    refused("events", "simulate", "frames.npy", "-o", "a.csv", saying="give --fps or --times")
    refused(
        "events", "simulate", "frames.npy", "--fps", 9, "--pos", 0, "-o", "a.csv", saying="pos must be from"
    )
    (tmp_path / "clip").mkdir()
    for number, frame in enumerate(frames):
        Image.fromarray(frame).save(tmp_path / f"clip/frame{number}.png")
    (tmp_path / "clip/timestamps.txt").write_text("time\r\n" + "".join(f"{k / 50}\r\n" for k in range(11)))
    cli("events", "simulate", "frames.npy", "--fps", 50, "--seed", 4, "-o", "a.csv")
    cli("events", "simulate", "clip", "--seed", 4, "-o", "b.csv")
    assert (tmp_path / "a.csv").read_text() == (tmp_path / "b.csv").read_text()
    (tmp_path / "t.csv").write_text(
        "#frame,file,time [ms]\n" + "".join(f"{k},a {k}.png,{20 * k}\n" for k in range(11))
    )
    cli("events", "simulate", "frames.npy", "--times", "t.csv", "--seed", 4, "-o", "b.csv")
    assert (tmp_path / "a.csv").read_text() == (tmp_path / "b.csv").read_text()
    for name in ["a.ppm", "a.bmp"]:
        path = tmp_path / "clip" / name
        Image.fromarray(frames[0]).save(path)
        cli("events", "simulate", "clip", "--fps", 9, "-o", "d.csv")
        path.write_bytes(path.read_bytes()[:-9])
        assert "is cut off" in cli("events", "simulate", "clip", "--fps", 9, "-o", "d.csv", code=2).stderr
        path.unlink()
    np.save(tmp_path / "cut.npy", np.float32([0, 1]).reshape(2, 1, 1))
    assert "27 events" in cli("events", "simulate", "cut.npy", "--fps", 50, "--ideal", "-o", "c.raw").stderr


def test_a_picture_shows_on_red_and_off_blue(cli, tmp_path, device):
    write_evt2(tmp_path / "a.raw", [(0, 0, 0, 1), (9, 3, 2, 0)])
    options = ["events", "render", "a.raw", "--as", "voxel", "--bins", 1]
    cli(*options, "-o", "a.PNG", "--device", device)
    cli(*options, "-o", "b.png", "--device", "serial")
    assert (tmp_path / "a.PNG").read_bytes() == (tmp_path / "b.png").read_bytes()
    picture = Image.open(tmp_path / "a.PNG")
    on, nothing, off = (picture.getpixel(point) for point in [(48, 72), (128, 152), (288, 232)])
    assert on[0] > 2 * on[2]
    assert nothing == (255, 255, 255)
    assert off[2] > 2 * off[0]
    cli("events", "render", "a.raw", "--as", "time-surface", "-o", "c.png")
    assert Image.open(tmp_path / "c.png").getpixel((128, 152)) == (0, 0, 0)
    cli("events", "render", "a.raw", "--as", "count", "-o", "c.png")
    assert Image.open(tmp_path / "c.png").getpixel((128, 152)) == (0, 0, 0)


def test_voxels_span_the_range_or_the_window_or_the_events(cli, refused, tmp_path):
    write_evt2(tmp_path / "a.raw", [(t, 0, 0, 1) for t in (1000, 26_000, 201_000)], "1x1")
    render = ["events", "render", "a.raw", "--as", "voxel", "--bins", 2, "-o", "a.npy"]
    for options, wanted in [
        ([], [1.875, 1.125]),
        (["--convention", "eventcv"], [0, 1]),
        (["--t-start", "1ms", "--t-end", "51ms"], [1.5, 0.5]),
        (["--t-start", "30ms", "--t-end", "40ms"], [0, 0]),
        (["--every", "100ms"], [1.75, 0.25, 0, 0, 1, 0]),
    ]:
        cli(*render, *options)
        assert np.load(tmp_path / "a.npy").ravel().tolist() == wanted
    for cut in [], ["--every", "1ms"], ["--every-events", 2]:
        refused(*render, "--t-start", "5s", *cut, saying="from 1000 to 201000 us")


def test_simulate_needs_the_white_of_frames_on_another_scale(cli, refused, tmp_path):
    options = ["--fps", 50, "--ideal", "-o", "a.csv"]
    for dtype, white in (np.float32, 255), (np.uint16, 4095):
        np.save(tmp_path / "cut.npy", np.array([0, white], dtype).reshape(2, 1, 1))
        refused("events", "simulate", "cut.npy", *options, saying="--white")
        assert "27 events" in cli("events", "simulate", "cut.npy", "--white", white, *options).stderr
    np.save(tmp_path / "fade.npy", np.uint16([9, 65535]).reshape(2, 1, 1))
    assert "27 events" in cli("events", "simulate", "fade.npy", *options).stderr
    np.save(tmp_path / "picture.npy", np.zeros((24, 32, 3), np.uint8))
    refused("events", "simulate", "picture.npy", *options, saying="(24, 32, 3) looks like one picture")


def test_a_recording_cut_in_mid_word_gives_its_whole_events(cli, tmp_path):
    write_evt2(tmp_path / "a.raw", [(0, 0, 0, 1), (9, 1, 1, 1)])
    (tmp_path / "a.raw").write_bytes((tmp_path / "a.raw").read_bytes()[:-1])
    done = cli("events", "info", "a.raw", "--json")
    assert json.loads(done.stdout)["events"] == 1
    assert done.stderr.count("cut off in mid-word") == 1


def test_a_recording_without_events_gives_zeros(cli, tmp_path, device):
    write_evt2(tmp_path / "a.raw", [])
    assert json.loads(cli("events", "info", "a.raw", "--json").stdout)["t_first"] is None
    cli("events", "render", "a.raw", "--as", "voxel", "-o", "a.npy", "--device", device)
    np.testing.assert_array_equal(np.load(tmp_path / "a.npy"), np.zeros((9, 3, 4)))


def test_bad_input_is_refused(cli, refused, tmp_path):
    write_evt2(tmp_path / "a.raw", [(0, 0, 0, 1), (9, 4, 0, 1)])
    (tmp_path / "text.raw").write_text("t,x,y,p\n")
    voxel = ["events", "render", "a.raw", "--as", "voxel", "-o", "a.npy"]
    refused(*voxel, saying="event 1 (x 4, y 0) is off the 4x3 sensor")
    refused(*voxel, "--window", "30", saying="such as 30ms")
    refused(*voxel, "--window", "0.5us", saying="whole number of microseconds")
    refused(*voxel, "--window", "1s", "--convention", "tonic", saying="only to the eventcv convention")
    refused(*voxel, "--bins", 0, saying="bins must be from 1")
    refused(*voxel, "--sensor", "640", saying="such as 640x480")
    refused(*voxel, "--sensor", "60000x60000", saying="too large")
    refused("events", "render", "a.raw", "--as", "count", "--bins", 3, "-o", "a.npy", saying="only to voxel")
    refused("events", "render", "a.raw", "--as", "count", "-o", "a.jpg", saying=".npy or .png")
    refused(*voxel[:-1], "a.png", "--every", "5us", saying="in window 1, voxel_grid: event 0")
    refused("events", "info", "text.raw", saying="no header that names its encoding")

    cli(*voxel, "--out-of-range", "drop")
    assert np.load(tmp_path / "a.npy").sum() == 1


@pytest.mark.unsanitized
def test_an_output_too_large_for_memory_is_refused(refused, tmp_path):
    write_evt2(tmp_path / "a.raw", [(0, 0, 0, 1)], geometry="10000x10000")

    def limit_memory():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    refused(
        *["events", "render", "a.raw", "--as", "voxel", "-o", "a.npy"],
        saying="cannot allocate",
        preexec_fn=limit_memory,
    )


def test_the_pictures_of_a_sequence_share_a_scale(cli, tmp_path):
    write_evt2(tmp_path / "a.raw", [(0, 0, 0, 1), (10, 0, 0, 1), *[(11, 1, 0, 1)] * 5])
    cli("events", "render", "a.raw", "--as", "count", "--every", "10us", "-o", "a.png")
    first, second = (Image.open(tmp_path / f"a_00000{number}.png") for number in range(2))
    assert first.getpixel((48, 72)) == second.getpixel((48, 72)) != second.getpixel((128, 72))


def test_videos_are_rendered_and_simulated(cli, refused, ffmpeg, tmp_path):
    write_evt2(tmp_path / "a.raw", [(t, t % 5, t % 3, 1) for t in range(0, 70, 3)], "5x3")
    render = ["events", "render", "a.raw", "--as", "count-mask", "--every", "10us"]
    cli(*render, "--fps", 20, "--output=-a:%d.mp4")
    command = [ffmpeg, "-v", "error", "-i", tmp_path / "-a:%d.mp4", "-f", "rawvideo", "-pix_fmt", "gray", "-"]
    assert len(subprocess.check_output(command)) == 7 * 6 * 4
    cli(*render, "--fps", 20, "-o", "a.gif")
    cli(*render, "-o", "a.npy")
    np.save(tmp_path / "a.npy", np.load(tmp_path / "a.npy").transpose(0, 2, 3, 1))
    cli("events", "simulate", "a.gif", "--gamma", 2.2, "-o", "a.npz")
    cli("events", "simulate", "a.npy", "--gamma", 2.2, "--fps", 20, "-o", "b.npz")
    assert (tmp_path / "a.npz").read_bytes() == (tmp_path / "b.npz").read_bytes()

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))

    refused(*render[:-2], "-o", "b.mp4", saying="give --every")
    refused(*render, "--fps", 9, "-o", "b.npy", saying="only to .mp4 and .gif")
    refused(*render, "--sensor", "2x2", "-o", "a.gif", saying="in window 0")
    refused(*render, "-o", "a.gif", saying="needs the program ffmpeg", code=3, env={"PATH": ""})
    refused(
        "events", "simulate", "a.gif", "-o", "a.npz", saying="needs the program", code=3, env={"PATH": ""}
    )
    large = [*render[:4], "voxel", "--bins", 2, "--every", "3us", "-o", "a.gif"]
    refused(*large, saying="cannot write", preexec_fn=fill_the_disk)


def test_triggers_are_listed(cli, tmp_path):
    words = np.array([0x8001, 0x6005, 0xA301, 0x6007, 0xA000], "<u2")
    (tmp_path / "a.raw").write_bytes(b"% evt 3.0\n% end\n" + words.tobytes())
    assert cli("events", "triggers", "a.raw").stdout == "t,id,p\n4101,3,1\n4103,0,0\n"
