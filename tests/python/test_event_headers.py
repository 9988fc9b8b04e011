"""What the headers of camera files say, ranges of times, and sizes that a format cannot hold."""

import struct
import subprocess
import warnings

import numpy as np
import pytest

import isokern as ik


def rows(events):
    return np.column_stack([events.t, events.x, events.y, events.p]).tolist()


@pytest.fixture
def read(tmp_path):
    def read(name, header, data, **options):
        (tmp_path / name).write_bytes(header.encode() + data)
        return ik.events.read(tmp_path / name, **options)

    return read


@pytest.mark.parametrize(
    "header",
    ["% Version 1\n", "% version 0\r\n", "% Version 1.0\n", "% Date 2012\n", "% Width 512\n% Height 256\n"],
)
def test_old_dat_files_have_short_addresses(read, header):
    records = struct.pack("<4I", 7, 100 + (50 << 9) + (1 << 17), 8, 511 + (255 << 9))
    assert rows(read("a.dat", header, b"\0\x08" + records)) == [[7, 100, 50, 1], [8, 511, 255, 0]]


@pytest.mark.parametrize("header", ["% Version 2\n", "% Date 2020\n"])
def test_other_dat_files_have_long_addresses(read, header):
    assert rows(read("a.dat", header, b"\0\x08" + struct.pack("<2I", 7, 1279 + (3 << 14)))) == [
        [7, 1279, 3, 0]
    ]


@pytest.mark.parametrize(
    ("name", "header", "data"),
    [
        ("a.dat", "% Version 2\n% T0 {}\n", b"\x0c\x08" + struct.pack("<2I", 69, 3 + (4 << 14) + (1 << 28))),
        ("a.dat", "% Version 1\n% T0 {}\n", b"\x0c\x08" + struct.pack("<2I", 69, 3 + (4 << 9) + (1 << 17))),
        ("a.raw", "% evt 2.0\n% t0 {}\n", struct.pack("<2I", 0x80000001, 0x11401804)),
        ("a.raw", "% format EVT2.1\n% t0 {}\n", struct.pack("<4I", 0x80000001, 0, 0x11401804, 1)),
        ("a.raw", "% evt 3.0\n% t0 {}\n", struct.pack("<4H", 0x8000, 0x6045, 4, 0x2803)),
    ],
    ids=["dat2", "dat1", "evt2", "evt21", "evt3"],
)
def test_t0_is_added_to_the_times(read, name, header, data):
    for t0 in (900_000_000, 1_700_000_000_000_000):
        assert rows(read(name, header.format(t0), data, t_start=t0 + 69)) == [[t0 + 69, 3, 4, 1]]
    for t0 in ("1.5s", 2**63 - 1):
        with pytest.raises(ik.FormatError, match="t0"):
            read(name, header.format(t0), data)


@pytest.mark.parametrize("name", ["evt21.raw", "evt21_legacy.raw"])
@pytest.mark.parametrize("header", ["% evt 2.1\n% end\n", "% format EVT21\n% system_ID 64\n% end\n"])
def test_evt21_without_an_endianness(read, data, name, header):
    path = data / "data/events/converted" / name
    words = path.read_bytes().split(b"% end\n", 1)[1]
    assert rows(read("a.raw", header, words)) == rows(ik.events.read(path))


def test_headers_that_cannot_be_followed_are_refused(read):
    with pytest.raises(ik.FormatError, match='endianness "big"'):
        read("a.raw", "% evt 2.1\n% endianness big\n% end\n", b"")
    with pytest.raises(ik.FormatError, match='version "one"'):
        read("a.dat", "% Version one\n", b"\0\x08")


def test_aedat_tells_limits_from_damage(read, data):
    whole = (data / "data/events/converted/plain.aedat4").read_bytes()
    header = whole[: 18 + struct.unpack_from("<I", whole, 14)[0]]
    long = (64 << 20) + 1
    with pytest.raises(ik.FormatError, match="that is past the limit of 64 MiB"):
        read("a.aedat4", "", header + struct.pack("<2i", 0, long) + bytes(long))
    with pytest.raises(ik.FormatError, match=r"that is damaged$"):
        read("a.aedat4", "", header + struct.pack("<2i", 0, 9) + bytes(9))
    with pytest.raises(ik.FormatError, match='sensor size "6 0x480"'):
        read("a.aedat4", "", whole.replace(b">640<", b">6 0<"))


@pytest.mark.parametrize("name", ["a.h5", "a.npy", "a.csv", "a.raw"])
def test_a_range_that_misses_the_recording_is_refused(build, tmp_path, name):
    path = tmp_path / name
    ik.events.write(path, ik.events.Events([1000, 1010, 2000], [0, 1, 2], [0, 0, 0], [1, 1, 1], 3, 1))
    for start, end in [(2001, None), (None, 1000), (0, 500), (3000, 3000)]:
        for call in (ik.events.read, ik.events.iter_chunks):
            with pytest.raises(ik.InvalidArgument, match="from 1000 to 2000 us"):
                list(call(path, t_start=start, t_end=end))
    for start, end, count in [
        (1011, 2000, 0),
        (1000, 1000, 0),
        (2000, None, 1),
        (None, 1001, 1),
        (0, 9000, 3),
    ]:
        assert len(ik.events.read(path, t_start=start, t_end=end)) == count
    render = ["render", name, "--as", "count", "-o", "b.npy"]
    for command in (["info", name], ["convert", name, "b.h5"], render, [*render, "--every", "1ms"]):
        arguments = [build / "bin/isokern", "events", *command, "--t-start", "1s"]
        done = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert (done.returncode, "from 1000 to 2000 us" in done.stderr) == (2, True), done.stderr
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("name", ["a.npy", "a.csv"])
def test_writing_says_when_the_size_is_lost(build, tmp_path, name):
    events = ik.events.Events([0, 1], [606, 0], [0, 479], [1, 0], 640, 480)
    saying = "640x480 is lost and will read back as 607x480"
    with pytest.warns(UserWarning, match=saying):
        ik.events.write(tmp_path / name, [events[:1], events[1:]])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        ik.events.write(tmp_path / name, ik.events.read(tmp_path / name))
        ik.events.write(tmp_path / "a.h5", events)
    command = [build / "bin/isokern", "events", "convert", "a.h5", name]
    assert saying in subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
