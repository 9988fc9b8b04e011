"""What events and signals make of a table: its layout, its unit of time and the order of its columns."""

import h5py
import numpy as np
import pytest

import isokern as ik


def recording(count, span_us, start_us=0):
    """Columns t, x, y and p."""
    rng = np.random.default_rng(1)
    t = start_us + np.sort(rng.integers(0, span_us, count))
    return np.stack([t, *(rng.integers(0, side, count) for side in (640, 480, 2))], axis=1)


@pytest.fixture(params=["array", "npy", "hdf5", "text"])
def read_matrix(request, tmp_path):
    def read(matrix, **options):
        if request.param == "array":
            return ik.events.Events.from_array(matrix, **options)
        path = tmp_path / {"npy": "a.npy", "hdf5": "a.h5", "text": "a.txt"}[request.param]
        if request.param == "npy":
            np.save(path, matrix)
        elif request.param == "text":
            np.savetxt(path, matrix, "%.18e" if matrix.dtype.kind == "f" else "%d")
        else:
            with h5py.File(path, "w") as file:
                file["events"] = matrix
        return ik.events.read(path, **options)

    return read


UNIX_US = 1_700_000_000_000_000


@pytest.mark.parametrize(
    ("start_us", "scale", "unit"),
    [
        (0, 1.0, "us"),
        (913_000_000, 1.0, "us"),
        (UNIX_US, 1.0, "us"),
        (UNIX_US, 1e-3, "ms"),
        (UNIX_US, 1000, "ns"),
        (UNIX_US // 1000, 1, "us"),
        (0, 1 + 1e-9, "us"),
    ],
)
def test_times_whose_guessed_unit_is_absurd_need_the_unit(read_matrix, start_us, scale, unit):
    events = recording(3000, 300_000, start_us)
    matrix = events * [scale, 1, 1, 1]
    with pytest.raises((ik.FormatError, ik.InvalidArgument), match="time_unit"):
        read_matrix(matrix)
    assert np.array_equal(read_matrix(matrix, time_unit=unit).t, events[:, 0])


@pytest.mark.parametrize("start_us", [0, 913_000_000, UNIX_US])
def test_seconds_and_microseconds_need_no_unit(read_matrix, start_us):
    events = recording(3000, 300_000, start_us)
    assert np.array_equal(read_matrix(events).t, events[:, 0])
    assert np.array_equal(read_matrix(events / [1e6, 1, 1, 1]).t, events[:, 0])


@pytest.mark.parametrize("name", ["a.csv", "a.npy", "a.h5"])
def test_our_own_files_never_hold_unix_milliseconds(tmp_path, name):
    events = ik.events.Events(*recording(3000, 300_000, UNIX_US // 1000).T, 640, 480)
    ik.events.write(tmp_path / name, events)
    assert np.array_equal(ik.events.read(tmp_path / name).t, events.t)


def read_with_attribute(path, place, name, value, **options):
    with h5py.File(path, "w") as file:
        file.update({f"events/{role}": [2000 if role == "t" else 1] for role in "txyp"})
        file[place].attrs[name] = value
    return ik.events.read(path, **options).t[0]


@pytest.mark.parametrize(
    ("place", "name", "value", "time"),
    [
        ("events/t", "units", "ns", 2),
        ("events/t", "unit", np.bytes_("Milliseconds since 1970"), 2_000_000),
        ("events", "time_unit", "s", 2_000_000_000),
        ("/", "time_unit", "nanosecond", 2),
        ("events", "units", "pixels", 2000),
    ],
)
def test_an_attribute_gives_the_unit(tmp_path, place, name, value, time):
    assert read_with_attribute(tmp_path / "a.h5", place, name, value) == time


@pytest.mark.parametrize(
    "attribute", [("events/t", "unit", "ticks"), ("/", "units", "10 ns"), ("/", "time_unit", 1e-9)]
)
def test_an_attribute_of_another_unit_needs_the_unit(tmp_path, attribute):
    with pytest.raises(ik.FormatError, match="give time_unit"):
        read_with_attribute(tmp_path / "a.h5", *attribute)
    assert read_with_attribute(tmp_path / "a.h5", *attribute, time_unit="ns") == 2


def test_falling_times_show_their_column(read_matrix):
    events = recording(3000, 5000)[::-1]
    assert np.array_equal(read_matrix(events).t, events[:, 0])
    with pytest.raises((ik.FormatError, ik.InvalidArgument), match="give their order"):
        read_matrix(events[:, [1, 2, 0, 3]])


def test_a_few_whole_seconds_need_no_unit(read_matrix):
    assert read_matrix(np.array([[0.0, 1, 2, 1], [3, 0, 0, 0]])).t.tolist() == [0, 3_000_000]


@pytest.mark.parametrize("order", ["xytp", "xtyp", "xypt"])
@pytest.mark.parametrize(("count", "span_us"), [(5, 50_000), (3000, 50_000), (3000, 900), (3000, 10**6)])
@pytest.mark.parametrize("scale", [1, 1.0, 1e6])
def test_another_order_of_columns_needs_the_order(read_matrix, order, count, span_us, scale):
    events = recording(count, span_us)
    matrix = (events / [scale, 1, 1, 1] if isinstance(scale, float) else events)[
        :, list(map("txyp".find, order))
    ]
    with pytest.raises((ik.FormatError, ik.InvalidArgument), match="give their order"):
        read_matrix(matrix)
    read = read_matrix(matrix, order=order, time_unit="s" if scale == 1e6 else "us")
    assert np.array_equal(np.stack([read.t, read.x, read.y, read.p], axis=1), events)


@pytest.mark.parametrize("span_us", [900, 50_000])
def test_shuffled_events_need_no_order(read_matrix, span_us):
    events = np.random.default_rng(2).permutation(recording(3000, span_us))
    assert np.array_equal(read_matrix(events).t, events[:, 0])


def test_the_simulator_doubts_the_same_times():
    frames = np.random.default_rng(3).integers(0, 255, (3, 4, 4), np.uint8)
    for times in ([0.0, 20_000.0, 40_000.0], [1000 * UNIX_US + 20_000_000 * k for k in range(3)]):
        with pytest.raises(ik.InvalidArgument, match="time_unit"):
            ik.events.simulate(frames, np.array(times))


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "a.csv").write_bytes(text.encode())
        return tmp_path / "a.csv"

    return save


@pytest.mark.parametrize(
    "text",
    [
        "t,x,y,p\nms,px,px,\n1,3,4,1\n2,0,9,0\n",
        '"t\r\n[ms]",x,y,p,note\r\n1,3,4,1,"two\r\nlines"\r\n2,0,9,0,\r\n',
        't,x,y,p,note\n1000,3,4,1,a 5" disk\n2000,0,9,0,"\n',
        "Camera,DAVIS,346,260\nExposure,0.5\n\nt,x,y,p\n1000,3,4,1\n2000,0,9,0\n\nSource: a camera\n",
        "# id,t,x,y,p\n0,1000,3,4,1\n1,2000,0,9,0\n",
        "# columns: x y p time_ms\n3 4 1 1 7\n0 9 0 2 7\n",
        "%t x y p\n1000,3,4,1 # first\n2000 0 9 0\n",
        "t x y p\n1000;3;4;1\n2000;0;9;0\n",
        "t|x|y|p\n1000|3|4|1\n2000|0|9|0\n",
        "1000\t\t3\t4\t1\n2000\t0\t\t9\t0\n",
        "1000\t3,4 1\n2000\t0,9 0\n",
        '"# made by hand, twice"\n240 180\nt,x,y,p\n1000,3,4,1\n####\n2000,0,9,0\n',
        "# times in us, exposure time in ms: 5\n1000 3 4 1\n2000 0 9 0\n",
    ],
)
def test_events_as_people_save_them(saved, text):
    events = ik.events.read(saved(text))
    assert np.stack([events.t, events.x, events.y, events.p], 1).tolist() == [
        [1000, 3, 4, 1],
        [2000, 0, 9, 0],
    ]


@pytest.mark.parametrize(
    ("text", "saying"),
    [
        ("# time in ms\n1 3 4 1\n", "line 1: the times may be in ms; give time_unit"),
        ("t,x,y,p\nmin,,,\n1,3,4,1\n", 'line 2: t "min" is no number'),
        ('t,x,y,p,note\n1,3,4,1,"a\nb"\n2,-1,4,1\n', 'line 4: x "-1"'),
        ("abc 3 4 1\n2 0 9 0\n", 'line 1: t "abc" is no number'),
        ("1 3 4 1\nsome words\n2 0 9 0\n", "line 2: text stands between"),
    ],
)
def test_doubtful_events_are_refused_by_line(saved, text, saying):
    with pytest.raises(ik.FormatError, match=saying):
        ik.events.read(saved(text))


def test_quoted_line_breaks_may_fall_anywhere_in_a_long_file(saved):
    text = "t,x,y,p,note\n" + "".join(f'{t},1,2,1,"a\r\n{t},1,2,1"\r\n' for t in range(20_000))
    assert np.array_equal(ik.events.read(saved(text)).t, np.arange(20_000))


STEREO = [[512, 498], [515, 502]]


@pytest.mark.parametrize(
    ("text", "samples"),
    [
        ("left,right\n512,498\n515,502\n", STEREO),
        ("Take 2\n\nleft, right\n512,498\n\n515,502\n", STEREO),
        ("# left right\n512 498\n515 502\n", STEREO),
        ("a;b\n512,0;498\n515;502,0\n", STEREO),
        ("left,right\n512,498\n", STEREO[:1]),
        ("left,right\n0,5\n1,7\n2,9\n", [[0, 5], [1, 7], [2, 9]]),
        ("b0,b1,b2\n1,2,1\n", [[1], [2], [1]]),
        ("level\n512,498\n515,502\n", [[512.498], [515.502]]),
        ("# 1/3 octave, phase shift = 90, 12/05/2020\n2\n4\n", [[2], [4]]),
        ("tap\n1,5\n2,25\n", [[1.5], [2.25]]),
        ("Low pass, 2 taps\n0,25\n-0,5\n", [[0.25], [-0.5]]),
        ("Low pass, 2 taps\n0.25,\n-0.5,\n", [[0.25], [-0.5]]),
        ("1,05\n2,5\n", [[1.05], [2.5]]),
        (";0,25\n;0,5\n", [[0.25], [0.5]]),
        ("1\r\r\n2\r\r\n3\r\r\n", [[1], [2], [3]]),
        ("radix=10;\ncoefdata=\n10,\n20,\n30;\n", [[10], [20], [30]]),
        ("# 60 dB, linear phase\n# scale: 1.0\n0.25\n0.5 # the middle\n", [[0.25], [0.5]]),
        ("```\nleft,note,right\n512,fine,498\n515,,502\n```\n", STEREO),
        ("Filter v1.2\n1,2,1\n", [[1], [2], [1]]),
        ("Lowpass\nLength: 3\n1\n2\n1\n", [[1], [2], [1]]),
        ("0\n" * 300 + "0,5\n", [[0]] * 300 + [[0.5]]),
    ],
    ids=range(21),
)
def test_signals_have_the_columns_that_a_header_names(saved, text, samples):
    assert ik.dsp.read(saved(text)).samples.tolist() == samples


def test_a_blank_line_is_no_cell_in_plain_text(tmp_path):
    (tmp_path / "a.txt").write_text("0.5\n\n0.25\n1\n")
    assert ik.dsp.read(tmp_path / "a.txt").samples.tolist() == [[0.5], [0.25], [1]]


@pytest.mark.parametrize(
    ("text", "saying"),
    [
        ("512,498\n515,502\n", "line 1: .* decimal commas or separators"),
        ("My recording\n512,49\n515,5\n", "line 2: .* decimal commas or separators"),
        ("512,498\n515,-502\n", "line 2: the numbers form a table"),
        ("level\n1,005\n1,010\n999\n1,002\n", "line 2: .* decimal mark or group thousands"),
        *(
            (f"# {title}\n10\n20\n", "what the numbers mean")
            for title in ("values x 1000", "shift = 15", "/32768")
        ),
        ("left,right\n1,2\n,4\n5,6\n", 'line 3, column "left": the cell is empty'),
        ("left,right\n1,2\n3,\n5,6\n", 'line 3, column "right": the cell is empty'),
        ("left,right\n1,\n3,\n", 'line 2, column "right": the cell is empty'),
        ("left,right\n1,2\n,\n5,6\n", "line 3: empty cells"),
        ("left,right\n,\n1,2\n5,6\n", "line 2: empty cells"),
        ('0.5\n""\n0.25\n', "line 2: empty cells"),
        ("0.5\n\n0.25\n1\n", "line 2: an empty cell"),
        ("0.5,,0.25\n", "line 1, column 2: the cell is empty"),
        ("level\nabout 512\n498\n500\n", "line 2"),
        ("level\n\uff0d\uff11\n2\n", "line 2"),
        ("0.5\n#N/A\n0.25\n", "line 2"),
        ("radix=16;\ncoefdata=\n10,\n20;\n", "line 1: .* what the numbers mean"),
        ("# Q15\n8192\n16384\n", "line 1: .* what the numbers mean"),
        ("taps\n# scale = 0.001\n250\n500\n", "line 2: .* what the numbers mean"),
        ("gain (dB)\n-3.5\n-6\n", "line 1: .* what the numbers mean"),
        ("I,Q\n0.5,0.25\n0.25,0.5\n", "line 1: .* what the numbers mean"),
        ("real,imag\n0.5,0.25\n0.25,0.5\n", "line 1: .* what the numbers mean"),
        ("time,volts\n0.1,3\n0.2,1\n", 'line 1: column "time" only rises'),
        (",tap\n0,25\n1,12\n", "line 1: column 1 only rises"),
    ],
)
def test_doubtful_signals_are_refused_by_line(saved, text, saying):
    with pytest.raises(ik.FormatError, match=saying):
        ik.dsp.read(saved(text))
