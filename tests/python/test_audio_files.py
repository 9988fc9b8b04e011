"""The audio formats that are only read, and files that are cut, tagged or joined."""

import contextlib
import ctypes
import ctypes.util
import struct

import numpy as np
import pytest

import isokern as ik
from signals import noise

dsp = ik.dsp

RATE = 48_000
TONES = (np.sin(np.arange(3 * RATE)[:, None] * [0.05, 0.08]) * 8192).round().astype(np.float32) / 32768
ID3 = b"ID3\4\0\0\0\0\1\2" + b"x" * 130
# libsndfile's codes, and how far each format may stray from the tones.
FORMATS = {
    "pcm.wav": (0x010002, 0),
    "ulaw.wav": (0x010010, 0.01),
    "alaw.wav": (0x130011, 0.01),
    "pcm.aiff": (0x020003, 0),
    "float.aiff": (0x020006, 0),
    "a.flac": (0x170002, 0),
    "vorbis.ogg": (0x200060, 0.05),
    "opus.ogg": (0x200064, 0.05),
    "a.mp3": (0x230082, 0.05),
}


def encoded(path, samples=TONES):
    library = ctypes.CDLL(ctypes.util.find_library("sndfile"))
    library.sf_open.restype = ctypes.c_void_p
    about = ctypes.create_string_buffer(struct.pack("q6i", 0, RATE, 2, FORMATS[path.name][0], 0, 0, 0))
    file = ctypes.c_void_p(library.sf_open(bytes(path), 0x20, about))
    if not file:
        pytest.skip(f"this libsndfile cannot write {path.name}")
    if path.name.startswith(("pcm", "a.flac")):
        library.sf_writef_short(file, np.int16(samples * 32768).ctypes, ctypes.c_int64(len(samples)))
    else:
        library.sf_writef_float(file, samples.ctypes, ctypes.c_int64(len(samples)))
    library.sf_close(file)
    return path.read_bytes()


def read_bytes(path, content):
    path.write_bytes(content)
    return dsp.read(path).samples


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", FORMATS)
def test_whole_tagged_and_cut_files_are_read(tmp_path, name):
    path = tmp_path / name
    content = encoded(path)
    whole = dsp.read(path)
    assert (whole.rate, whole.samples.shape, whole.samples.dtype) == (RATE, TONES.shape, np.float32)
    assert np.abs(whole.samples - TONES)[1000:-1000].max() <= FORMATS[name][1]
    assert np.array_equal(dsp.read(path, float64=True).samples, whole.samples)
    for tagged in (ID3 + content, ID3 + ID3 + bytes(9) + content + b"TAG".ljust(128)):
        assert np.array_equal(read_bytes(tmp_path / "tagged", tagged), whole.samples)
    with pytest.warns(UserWarning, match="is cut off") as told:
        part = read_bytes(path, content[: len(content) * 4 // 5 + 1])
    assert [f"; {len(part)} frames" in str(each.message) for each in told] == [True]
    assert len(TONES) // 4 < len(part) < len(TONES)
    assert np.array_equal(part, whole.samples[: len(part)])


@pytest.mark.parametrize(
    ("tag", "codes", "levels"),
    [(7, b"\xff\xfe\x80\0", [0, 8, 32124, -32124]), (6, b"\xd5\x55\xaa\x2a", [8, -8, 32256, -32256])],
)
def test_companded_samples_have_the_levels_of_g711(tmp_path, tag, codes, levels):
    header = struct.pack("<4sI8sIHHIIHH4sI", b"RIFF", 40, b"WAVEfmt ", 16, tag, 1, 8, 8, 1, 8, b"data", 4)
    assert (read_bytes(tmp_path / "a.wav", header + codes)[:, 0] * 32768).tolist() == levels


def test_aiff_keeps_a_fractional_rate_and_an_odd_length(tmp_path):
    rate = struct.pack(">HQ", 16383 + 14, int(22254.5 * 2**49))
    body = b"AIFF" + struct.pack(">4sIHIH", b"COMM", 18, 1, 3, 8) + rate
    body += struct.pack(">4sI8x3bx", b"SSND", 11, 64, -128, 1)
    (tmp_path / "a.aif").write_bytes(b"FORM" + struct.pack(">I", len(body)) + body)
    signal = dsp.read(tmp_path / "a.aif")
    assert (signal.rate, signal.samples[:, 0].tolist()) == (22254.5, [0.5, -1, 1 / 128])


def test_an_mp3_file_with_no_length_is_read_to_its_end(tmp_path):
    # A loud start, from whose bit rate a decoder would guess too few frames.
    samples = TONES.copy()
    samples[:9000] = noise((9000, 2), "float32") / 8
    content = encoded(tmp_path / "a.mp3", samples)
    second_frame = content.index(b"\xff\xfb", content.index(b"LAME"))
    assert len(TONES) <= len(read_bytes(tmp_path / "a.mp3", content[second_frame:])) <= len(TONES) + 3 * 1152


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("pcm.aiff", "more follow"),
        ("vorbis.ogg", "several Ogg streams"),
        ("a.mp3", "were joined"),
        ("a.flac", "were joined"),
    ],
)
def test_joined_files_are_not_read_in_part(tmp_path, name, reason):
    with pytest.raises(ik.FormatError, match=reason):
        read_bytes(tmp_path / name, encoded(tmp_path / name) * 2)


@pytest.mark.parametrize("kept", [1, 0.9])
def test_damage_within_flac_is_not_taken_for_a_cut(tmp_path, kept):
    content = bytearray(encoded(tmp_path / "a.flac"))
    middle = len(content) // 2
    content[middle : middle + 50] = bytes(50)
    with pytest.raises(ik.FormatError, match="is damaged"):
        read_bytes(tmp_path / "a.flac", content[: int(kept * len(content))])


@pytest.mark.filterwarnings("ignore:.*is cut off")
@pytest.mark.parametrize("name", FORMATS)
def test_a_damaged_header_is_refused_or_gives_no_more_than_the_file_holds(tmp_path, name):
    content = np.frombuffer(ID3 + encoded(tmp_path / name, TONES[:2000]), np.uint8)
    rng = np.random.default_rng(1)
    for _ in range(40):
        damaged = content.copy()
        damaged[rng.integers(0, len(ID3) + 100, 3)] = rng.choice([0, 1, 127, 255], 3)
        with contextlib.suppress(ik.FormatError):
            assert read_bytes(tmp_path / name, damaged.tobytes()).size <= 4 * TONES[:2000].size
