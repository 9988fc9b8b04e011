import hashlib
import json
import resource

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


@pytest.mark.parametrize("name", RECORDINGS)
def test_render_matches_the_reference(cli, data, tmp_path, device, name):
    records = json.loads((data / "reference/events/representations.json").read_text())[name][
        "representations"
    ]
    records = [record for record in records if render_options(record)]
    assert len(records) == 8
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
        assert (list(result.shape), result.dtype.name) == (record["shape"], record["dtype"])
        assert hashlib.sha256(result.tobytes()).hexdigest() == record["sha256"]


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
    refused("events", "info", "text.raw", saying="no header that names its encoding")

    cli(*voxel, "--out-of-range", "drop")
    assert np.load(tmp_path / "a.npy").sum() == 1


def test_an_output_too_large_for_memory_is_refused(refused, tmp_path):
    write_evt2(tmp_path / "a.raw", [(0, 0, 0, 1)], geometry="10000x10000")

    def limit_memory():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    refused(
        *["events", "render", "a.raw", "--as", "voxel", "-o", "a.npy"],
        saying="cannot allocate",
        preexec_fn=limit_memory,
    )
