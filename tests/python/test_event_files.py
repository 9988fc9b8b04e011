import multiprocessing
import struct

import h5py
import numpy as np
import pytest

import isokern as ik

T, X, Y, P = [1_000_001, 2_500_000, 2_500_000], [3, 0, 70], [4, 9, 0], [1, 0, 1]
ROWS = list(zip(T, X, Y, P, strict=True))
NAMED = {"t": T, "x": X, "y": Y, "p": P}


def rows(events):
    return list(
        zip(
            *(np.asarray(column).tolist() for column in (events.t, events.x, events.y, events.p)), strict=True
        )
    )


@pytest.fixture
def read_text(tmp_path):
    def read(text, **options):
        (tmp_path / "a.CSV").write_bytes(text.encode())
        return ik.events.read(tmp_path / "a.CSV", **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "1.000001 3 4 1\r2.5\t0\t9\t0\r25e-1  70 0 1",
        "Recording of 3 May\n\nX;Y;Pol;Time [s];note\n3;4;1;1,000001;a b\n;;;;\n0;9;-1;2,5;\n70;0;1;2,5;\n",
        '\ufeff"t","x","y","p"\r\n"1,000001","3","4","TRUE"\r\n"2,5",0,9,FALSE\r\n"2,5",70.0,0,TRUE\r\n',
        "row id,time_ms,x,y,on\n0, 1000.0005, 3, 4, 1\n1, 2500, 0, 9, 0\n2, 2500, 70, 0, 1\n",
        ",t,x,y,p\n0,1000001,3,4,1\n1,2500000,0,9,0\n2,2500000,70,0,1\n",
        "\tt\tx\ty\tp\n0\t1000001\t3\t4\t1\n1\t2500000\t0\t9\t0\n2\t2500000\t70\t0\t1\n",
        'file,t [µs],x (px),y (px),p\nrun 7,1000001,3,4,1\n,2500000,0,9,0\n"a,b",2500000,70,0,1\n',
        "1000001 3 4 1 a note of many words\n2500000 0 9 0\n2500000 70 0 1\n",
        "Time (sec) x y p\n1.000001 3 4 1 # first\n2.5 0 9 0\n2.5 70 0 1\n",
        "# columns: x y p t\n3 4 1 1000001\n% note\n0 9 0 2500000\n70 0 1 2500000\n",
    ],
)
def test_text_reads_the_same_however_it_was_saved(read_text, text):
    assert rows(read_text(text)) == ROWS


def test_text_times_are_exact_and_seconds_if_any_is_a_decimal(read_text):
    assert read_text("2 0 0 1\n" * 20_000 + "2.5 0 0 1\n").t[0] == 2_000_000
    assert read_text("1605537493.7183455 0 0 1\n-0.0000005 0 0 1\n").t.tolist() == [1605537493718346, -1]
    with pytest.warns(UserWarning, match="cut off in line 2"):
        assert len(read_text("1 0 0 1\n2 0")) == 1


@pytest.mark.parametrize(
    ("text", "saying"),
    [
        ("656,479,0,6437104\n", 'line 1: p "6437104" is not -1, 0 or 1'),
        ("col,row,sign,when\n1,1,1,1\n", "line 1: .* may name the columns"),
        ("1,2,3,1\n2,,3,1,0\n", 'line 2: x "" is not a whole number'),
        ("1 2.5 3 1\n", 'line 1: x "2.5" is not a whole number'),
        ("nan 2 3 1\n", 'line 1: t "nan" is no number'),
        ("1.6e15 2 3 1\n", "line 1: .* another unit"),
        ("t,x,y,p\n0,001,2,3,1\n", "line 2: there are 5 fields for 4 names"),
        ("t\tx\ty\tp\tq\n1\t\t3\t1\t1\n", 'line 2: x "" is not'),
        ("t;x;y;p\n1 234;2;0;1\n", 'line 2: t "1 234" is no number'),
        ("1,2,3,1\n#N/A,2,3,1\n", 'line 2: t "#N/A" is no number'),
        ("x y t pp\n1 2 300 1 0\n", "may name the columns"),
        ("t;x;y;p\n999;0;0;1\n1.000;0;0;1\n", "line 3: .* seconds or thousands"),
        ("1 2 ? ?\n2 0 0 1\n", "line 1: .* is not"),
        ("Dear reader\n", "neither an event nor"),
        ("t\0,\0x\0", "UTF-16"),
        ("1" * 70_000, "longer than the limit"),
    ],
    ids=range(16),
)
def test_bad_text_is_refused_by_line(read_text, text, saying):
    with pytest.raises(ik.FormatError, match=saying):
        read_text(text)


def test_numpy_files_and_arrays_go_by_name_or_order(tmp_path):
    records = np.zeros(
        3,
        np.dtype(
            [
                ("Y", ">i2"),
                ("note", "U3"),
                ("day", "M8[D]"),
                ("pair", "u1", 2),
                ("X", "f4"),
                ("ts", "f8"),
                ("on", "?"),
            ],
            align=True,
        ),
    )
    records["Y"], records["X"], records["ts"], records["on"] = Y, X, np.divide(T, 1e6), P
    plain = np.array(ROWS)
    for array, options in [
        (records, {}),
        (plain, {}),
        (np.asfortranarray(plain[:, [1, 2, 0, 3]]), {"order": "xytp"}),
        (plain * [1000, 1, 1, 1] - [500, 0, 0, 0], {"time_unit": "ns"}),
    ]:
        np.save(tmp_path / "a.npy", array)
        assert rows(ik.events.read(tmp_path / "a.npy", **options)) == ROWS
        assert rows(ik.events.Events.from_array(array, **options)) == ROWS
    (tmp_path / "a.npy").write_bytes((tmp_path / "a.npy").read_bytes()[:-1])
    with pytest.warns(UserWarning, match="2 of its 3 events"):
        assert len(ik.events.read(tmp_path / "a.npy")) == 2
    for array, saying in [
        (plain - [0, 1, 0, 0], "row 1: x -1 is not"),
        (plain[:, :3], "shape"),
        (records[["Y", "X"]], "names"),
    ]:
        np.save(tmp_path / "a.npy", array)
        with pytest.raises(ik.FormatError, match=saying):
            ik.events.read(tmp_path / "a.npy")
        with pytest.raises(ik.InvalidArgument, match=saying):
            ik.events.Events.from_array(array)


def test_hdf5_layouts(tmp_path):
    path = tmp_path / "a.h5"
    with h5py.File(path, "w") as file:
        for name, values in {
            "TS": np.divide(T, 1e6),
            "x": np.array(X, ">u2"),
            "y": Y,
            "polarity": np.array(P, bool),
        }.items():
            file.create_dataset(
                name, data=values, compression="lzf", shuffle=True, chunks=(500,), maxshape=(None,)
            )
        file["davis/right/events"] = np.array([X, Y, np.divide(T, 1e6), np.multiply(P, 2) - 1]).T
        file["own/records"] = np.rec.fromarrays([P, T, X, Y], formats="i1,>i8,u2,u2", names="p,t,x,y")
        for name, values in (NAMED | {"t": np.subtract(T, 9)}).items():
            file[f"second/events/{name}"] = values
        file["second/t_offset"] = 9
        file.attrs["geometry"] = np.bytes_("80x60")
    for stream in [None, "right", "/own/records", "second"]:
        events = ik.events.read(path, stream=stream)
        assert (rows(events), events.width) == (ROWS, 80)
    with pytest.raises(ik.FormatError, match='no events under "left"'):
        ik.events.read(path, stream="left")


@pytest.mark.parametrize(
    ("settings", "saying"),
    [
        ({"data": [1, 0]}, "has 2 rows, where the times have 3"),
        ({"shape": (2**40,), "dtype": "u1", "chunks": (1024,)}, "does not hold them all"),
        (
            {"shape": (3,), "dtype": "u1", "compression": 32015, "allow_unknown_filter": True},
            "needs the filter 32015",
        ),
        ({"data": ["a", "b", "c"]}, "does not hold plain numbers"),
    ],
)
def test_bad_hdf5_is_refused_in_silence(tmp_path, capfd, settings, saying):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["t"], file["x"], file["y"] = T, X, Y
        file.create_dataset("p", **settings)
    with pytest.raises(ik.FormatError, match=saying):
        ik.events.read(tmp_path / "a.h5")
    assert capfd.readouterr().err == ""


def ecf_times():
    """A run of 1 at the origin, a long step of 0x16E35F, and a run of 2 whose length is spelled out."""
    return struct.pack("<q", T[0]) + bytes([0x01, 0xFF, 0xF5, 0xF3, 0xFE, 0xF6, 0xF1, 0x0F, 2, 0])


@pytest.mark.parametrize(
    ("flags", "addresses", "expected"),
    [
        (
            0,
            struct.pack("<4H2B", 4 << 5 | 1, 9 << 5 | 2, 3 << 5, 7 << 5 | 2, 129, 2),
            [(3, 4, 1), (7, 9, 0), (11, 9, 0)],
        ),
        (
            1,
            struct.pack("<5H", 4 << 5 | 31, 3, 7 << 4 | 5, 0x12 << 8 | 0x34, 0xA000),
            [(3, 4, 1), (146, 4, 1), (1306, 4, 0)],
        ),
        (
            2,
            struct.pack("<3I", 0x004007 << 8 | 0x25, 0x0091 << 16 | 0x3A34, 0x12 << 24),
            [(3, 4, 1), (146, 9, 1), (1306, 291, 0)],
        ),
    ],
    ids=["masked", "packed x", "packed x and y"],
)
def test_each_kind_of_ecf_chunk(tmp_path, flags, addresses, expected):
    def read(chunk):
        dtype = np.dtype(
            {"names": list("xypt"), "formats": ["u2", "u2", "i2", "i8"], "offsets": [0, 2, 4, 8]}
        )
        with h5py.File(tmp_path / "a.h5", "w") as file:
            dataset = file.create_dataset(
                "CD/events",
                (3,),
                dtype,
                chunks=(16384,),
                maxshape=(None,),
                compression=0x8ECF,
                allow_unknown_filter=True,
            )
            dataset.id.write_direct_chunk((0,), chunk)
        return rows(ik.events.read(tmp_path / "a.h5"))

    chunk = struct.pack("<I", 3 << 2 | flags) + ecf_times() + addresses
    assert read(chunk) == [(t, *address) for t, address in zip(T, expected, strict=True)]
    with pytest.raises(ik.FormatError, match="cannot be read"):
        read(chunk[:-1])


@pytest.mark.parametrize("extension", [".h5", ".npy", ".csv", ".raw"])
@pytest.mark.filterwarnings("ignore:.*cannot hold the sensor")
def test_written_files_read_back_whole_and_by_range(tmp_path, columns, extension):
    t, x, y, p = columns
    events = ik.events.Events(t * 1000 + 2**33, x, y, p, 64, 48)
    path = tmp_path / f"a{extension}"
    ik.events.write(path, [events[:777], events[777:777], events[777:]])
    assert rows(ik.events.read(path)) == rows(events)
    start, end = events.t[5000], events.t[150_000]
    assert rows(ik.events.read(path, t_start=start, t_end=end)) == rows(
        events.windows(edges_us=[start, end])[0]
    )
    windows = events.windows(span_us=9_000_000)
    assert [len(chunk) for chunk in ik.events.iter_chunks(path, span_us=9_000_000)] == [
        len(window) for window in windows
    ]
    ik.events.write(path, events[:0])
    assert len(ik.events.read(path)) == 0


@pytest.mark.filterwarnings("ignore:.*cannot hold the sensor")
def test_other_programs_read_what_is_written(tmp_path):
    events = ik.events.Events(T, X, Y, np.uint8([7, 0, 1]), 80, 60)
    for name in ["a.h5", "a.npy", "a.csv"]:
        ik.events.write(tmp_path / name, events)
    with h5py.File(tmp_path / "a.h5") as file:
        tables = [
            file["events"],
            np.load(tmp_path / "a.npy"),
            np.genfromtxt(tmp_path / "a.csv", int, delimiter=",", names=True),
        ]
        assert all({name: table[name][:].tolist() for name in NAMED} == NAMED for table in tables)
        assert file.attrs["geometry"] == "80x60"


@pytest.mark.parametrize(
    ("t", "x", "saying"),
    [
        ([-1], [0], "from 0 to"),
        ([1_600_000_000_000_000], [0], "Unix"),
        ([0], [2048], "below 2048"),
        ([2**24, 0], [0, 0], "event 1 .* step back"),
    ],
)
def test_evt3_refuses_what_it_cannot_hold(tmp_path, t, x, saying):
    with pytest.raises(ik.InvalidArgument, match=saying):
        ik.events.write(tmp_path / "a.raw", ik.events.Events(t, x, [0] * len(t), [1] * len(t), 8, 8))
    assert not list(tmp_path.iterdir())


def digest_of_windows(path):
    return ik.digest(ik.events.time_surface(ik.events.read(path).windows(span_us=200)))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_forked_workers_read_and_render(data):
    path = data / "data/events/converted/dsec_blosc.h5"
    expected = digest_of_windows(path)
    context = multiprocessing.get_context("fork")
    results = context.Queue()
    workers = [context.Process(target=lambda: results.put(digest_of_windows(path))) for _ in range(2)]
    for worker in workers:
        worker.start()
    assert [results.get(timeout=60) for _ in workers] == [expected] * 2
    for worker in workers:
        worker.join()
