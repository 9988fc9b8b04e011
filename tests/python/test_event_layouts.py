"""NumPy archives, sizes in HDF5 and CSV, AEDAT 2 and 3, and triggers."""

import zipfile

import h5py
import numpy as np
import pytest

import event_writers as writers
import isokern as ik

ROWS = np.array([[1_000_001, 2_500_000, 2_500_000], [3, 0, 60], [4, 9, 0], [1, 0, 1]])
T, X, Y, P = ROWS
NAMED = dict(zip("txyp", ROWS, strict=True))


def check(path, sensor, rows=ROWS, /, **options):
    events = ik.events.read(path, **options)
    np.testing.assert_array_equal([events.t, events.x, events.y, events.p], rows)
    assert (events.width, events.height) == sensor


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return save


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_archives_of_columns_or_tables(tmp_path, save, monkeypatch):
    path = tmp_path / "a.npz"
    note = np.array({"any": "object"})
    for arrays, sensor, options in [
        (NAMED | {"note": note}, (61, 10), {}),
        (NAMED | {"Width": np.array([80], ">i2"), "height": 60.0}, (80, 60), {}),
        ({"ts": T / 1e6, "xs": X[:, None], "ys": Y.astype(">f4"), "ps": 2 * P - 1}, (61, 10), {}),
        ({"event_data": np.rec.fromarrays(ROWS, names="t,x,y,p"), "width": 70, "height": 50}, (70, 50), {}),
        ({"events": ROWS.T, "label": 3}, (61, 10), {}),
        ({"a": note, "b": ROWS[[1, 2, 0, 3]].T.copy()}, (61, 10), {"stream": "b", "order": "xytp"}),
    ]:
        save(path, **arrays)
        check(path, sensor, **options)
    # As for members past 4 GiB.
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    save(path, **NAMED)
    check(path.rename(tmp_path / "no extension"), (61, 10))
    for arrays, saying in [
        ({"a": T, "b": X}, 'has the arrays "a, b"'),
        (NAMED | {"y": Y[:2]}, "2 rows of y, where the times have 3"),
        (NAMED | {"x": ROWS.T}, "must be a vector"),
        (NAMED | {"t": T * 1.0}, "time_unit"),
        (NAMED | {"width": [1, 2], "height": 3}, "not one number"),
        (NAMED | {"width": 0, "height": 3}, "each side must be"),
    ]:
        save(path, **arrays)
        with pytest.raises(ik.FormatError, match=saying):
            ik.events.read(path)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("arrays", [NAMED, {"events": ROWS.T}], ids=["columns", "fortran"])
def test_no_damaged_byte_changes_an_archive(tmp_path, saved, save, arrays):
    save(tmp_path / "a.npz", **arrays)
    whole, refusals = (tmp_path / "a.npz").read_bytes(), 0
    for at in range(0, len(whole), 7):
        try:
            check(saved("b.npz", whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]), (61, 10))
        except ik.FormatError:
            refusals += 1
    assert refusals > 10
    with pytest.raises(ik.FormatError, match="is cut off"):
        ik.events.read(saved("b.npz", whole[:-30]))


def test_our_archives_keep_the_size_and_any_time(tmp_path):
    rows = ROWS + np.array([[1_700_000_000_000], [0], [0], [0]])
    events = ik.events.Events(*rows, 640, 480)
    for name in ("a.npz", "b.npz"):
        ik.events.write(tmp_path / name, [events[:1], events[1:]])
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.npz", "b.npz"]
    assert (tmp_path / "a.npz").read_bytes() == (tmp_path / "b.npz").read_bytes()
    check(tmp_path / "a.npz", (640, 480), rows)
    with np.load(tmp_path / "a.npz") as file:
        np.testing.assert_array_equal([file[name] for name in "txyp"], rows)
        assert (file["width"], file["height"]) == (640, 480)
    ik.events.write(tmp_path / "a.npz", events[:0])
    check(tmp_path / "a.npz", (640, 480), rows[:, :0])


@pytest.mark.parametrize(
    ("datasets", "group", "attributes", "sensor"),
    [
        ({}, "/", {}, (61, 10)),
        ({"events/width": 80, "events/height": [60]}, "/", {}, (80, 60)),
        ({"width": 80.0, "height": np.uint8(60)}, "/", {}, (80, 60)),
        ({}, "events", {"width": 80, "height": "60"}, (80, 60)),
        ({}, "/", {"width": np.float32(80), "height": [60]}, (80, 60)),
        ({}, "/", {"sensor_resolution": [50, 80]}, (80, 50)),
        ({}, "/", {"sensor_resolution": [80, 50]}, (80, 50)),
        ({}, "/", {"sensor_resolution": [0, 0]}, (61, 10)),
    ],
)
def test_hdf5_with_plural_names_and_a_size(tmp_path, datasets, group, attributes, sensor):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.update({"events/ts": T / 1e6, "events/xs": X, "events/ys": Y, "events/ps": P > 0} | datasets)
        file[group].attrs.update(attributes)
    check(tmp_path / "a.h5", sensor)
    check(tmp_path / "a.h5", (99, 98), sensor=(99, 98))


def test_faerys_header_gives_the_size(saved):
    lines = "".join(f"{t},{x},{y},{p}\r\n" for t, x, y, p in ROWS.T)
    check(saved("a.csv", f"t,x@640,y@480,on\r\n{lines}".encode()), (640, 480))
    check(saved("a.csv", f'"t",X@640,"y@480",on\n{lines}'.replace(",", ";").encode()), (640, 480))
    with pytest.raises(ik.FormatError, match="each side must be"):
        ik.events.read(saved("a.csv", f"t,x@0,y@480,on\n{lines}".encode()))


def test_aedat2(saved):
    # jAER mirrors both sides. The first address starts with the byte of "#".
    rows = np.array([[2**32 - 1, 2**32 + 1], [345, 0], [119, 259], [1, 0]])
    frame_sample, falling, rising = 1 << 31 | 5 << 22, 0x402, 0x403
    addresses = [140 << 22 | 1 << 11, frame_sample, falling, 345 << 12, rising]
    times = [2**32 - 1, 2**32 - 1, 0, 1, 2]
    settings = '# <entry key="a"/>\r\n' * 9000
    path = saved("a.aedat", writers.aedat2(addresses, times, f"# AEChip: a.b.Davis346red\n{settings}"))
    check(path, (346, 260), rows)
    assert ik.events.read_triggers(path).tolist() == [(2**32, 0, 0), (2**32 + 2, 0, 1)]
    path = saved("a.aedat", writers.aedat2(addresses, times, "#End Of ASCII Header\r\n"))
    check(path, (346, 260), rows, sensor=(346, 260))
    with pytest.raises(ik.FormatError, match="give the sensor"):
        ik.events.read(path)

    for header in ["", "# AEChip: ch.unizh.ini.jaer.chip.retina.DVS128\r\n"]:
        path = saved("a.dat", writers.aedat2([2 << 8 | 1 << 1, 1 << 15, 0x7FFF], [5, 6, 7], header))
        check(path, (128, 128), [[5, 7], [126, 0], [125, 0], [1, 0]])
        assert ik.events.read_triggers(path).tolist() == [(6, 0, 1)]
    for content, saying in [
        (writers.aedat2([0], [0], "# AEChip: a.CochleaAMS1c\r\n"), 'the chip "cochleaams1c"'),
        (writers.aedat2([0], [0], "\r\n# This is a raw AE data file\r\n"), "does not start with #"),
        (b"#!AER-DAT3.0\r\n", 'is AEDAT "3.0"'),
        (b"#!AER-DAT2.0\r\n# This is", "cut off in its header"),
        (bytes(range(60)), "AEDAT 1"),
    ]:
        with pytest.raises(ik.FormatError, match=saying):
            ik.events.read(saved("a.aedat", content))


def test_aedat3(saved):
    data = X << 17 | Y << 2 | P << 1 | 1
    packets = [
        writers.aedat3_packet(1, [data[0], data[1] - 1], [T[0], 9], spare=2),
        writers.aedat3_packet(0, [2 << 1 | 1, 1, 7 << 1 | 1, 11 << 1 | 1, 2 << 1], [1, 2, 3, 4, 5], laps=1),
        writers.aedat3_packet(3, [1, 1], [1, 1]),
        writers.aedat3_packet(1, data[1:], T[1:]),
    ]
    whole = writers.AEDAT3_HEADER + b"".join(packets)
    check(saved("a.aedat", whole), (128, 128))
    triggers = ik.events.read_triggers(saved("a.aedat", whole))
    assert triggers.tolist() == [(2**31 + 1, 0, 1), (2**31 + 3, 1, 0), (2**31 + 4, 2, 1)]
    with pytest.warns(UserWarning, match="cut off in a packet"):
        check(saved("a.aedat", whole[:-1]), (128, 128), ROWS[:, :1])
    pair = whole.replace(b"#Start", b"#Source 2: DAVIS240C\r\n#Start")
    path = saved("a.aedat", pair + writers.aedat3_packet(1, data[:1], T[:1], source=2))
    check(path, (128, 128))
    check(path, (240, 180), ROWS[:, :1], stream=2)
    for content, saying in [
        (whole.replace(b"RAW", b"SerializedTS"), "only RAW"),
        (whole.replace(b"#!END-HEADER\r\n", b""), "END-HEADER"),
        (whole + bytes(40), "is damaged"),
    ]:
        with pytest.raises(ik.FormatError, match=saying):
            ik.events.read(saved("a.aedat", content))


def test_triggers_of_each_format(saved, tmp_path):
    wanted = [(4101, 3, 1), (4159, 0, 0)]
    words = np.array([0xA0000001, 8 << 28 | 64, 0xA0000301 | 5 << 22, 1 << 28, 0xA0000000 | 63 << 22], "<u4")
    evt3 = np.array([0xA001, 0x8001, 0x6005, 0xA301, 0x0001, 0x2001, 0x603F, 0xA000], "<u2")
    records = np.array([[4101, 3 << 26 | 1], [4159, 0]], "<u4")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["CD/events"] = np.rec.fromarrays(ROWS, names="t,x,y,p")
    assert len(ik.events.read_triggers(tmp_path / "a.h5")) == 0
    with h5py.File(tmp_path / "a.h5", "a") as file:
        dtype = np.dtype([("p", "i2"), ("t", "i8"), ("id", "i2")], align=True)
        file["EXT_TRIGGER/events"] = np.array([(p, t, channel) for t, channel, p in wanted], dtype)
    for path in [
        saved("a.raw", b"% evt 2.0\n% end\n" + words.tobytes()),
        saved("b.raw", b"% evt 2.1\n% endianness legacy\n% end\n" + words.astype("<u8").tobytes()),
        saved("c.raw", b"% evt 2.1\n% endianness little\n% end\n" + (words.astype("<u8") << 32).tobytes()),
        saved("d.raw", b"% evt 3.0\n% end\n" + evt3.tobytes()),
        saved("a.dat", b"% Version 2\n\x0e\x08" + records.tobytes()),
        tmp_path / "a.h5",
    ]:
        assert ik.events.read_triggers(path)[["t", "id", "p"]].tolist() == wanted
        assert ik.events.read_triggers(path, t_start=4101, t_end=4159).tolist() == wanted[:1]
    path = saved("e.raw", b"% evt 3.0\n% t0 1000\n% end\n" + evt3.tobytes())
    assert ik.events.read_triggers(path)["t"][0] == ik.events.read(path).t[0] == 5101
    path = saved("a.aedat4", writers.aedat4(*ROWS, triggers=[(5, 1), (6, 6), (7, 2), (2**50, 3)]))
    assert ik.events.read_triggers(path).tolist() == [(5, 0, 1), (7, 0, 0), (2**50, 0, 1)]
    with pytest.raises(ik.FormatError, match="read_triggers"):
        ik.events.read(tmp_path / "a.dat")
    for path in [saved("b.dat", writers.dat(*ROWS)), saved("a.csv", b"1,2,3,1\n")]:
        with pytest.raises(ik.InvalidArgument, match="holds no triggers"):
            ik.events.read_triggers(path)
