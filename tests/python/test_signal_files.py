import gzip
import hashlib
import io
import json
import lzma
import struct
import tarfile
import wave

import numpy as np
import pytest

import isokern as ik
from signals import noise

dsp = ik.dsp
LEVELS = np.int16([[0, 1], [-32768, 32767], [1000, -1000]])


def wav_bytes(before_data=b"", data_size=None, tag=1, bits=16):
    size = LEVELS.nbytes if data_size is None else data_size
    header = struct.pack("<4sIHHIIHH", b"fmt ", 16, tag, 2, 8000, 32000, 4, bits)
    body = b"WAVE" + header + before_data + struct.pack("<4sI", b"data", size) + LEVELS.tobytes()
    return b"RIFF" + struct.pack("<I", data_size or len(body)) + body


def sigmf(folder, data, captures=(), **fields):
    description = {
        "global": {f"core:{key}": value for key, value in fields.items()},
        "captures": list(captures),
    }
    (folder / "x.sigmf-meta").write_text(json.dumps(description))
    (folder / "x.sigmf-data").write_bytes(data)
    return folder / "x.sigmf-meta"


@pytest.mark.parametrize(
    "content",
    [
        wav_bytes(data_size=0xFFFFFFFF),
        wav_bytes(data_size=0),
        wav_bytes(b"junk\7\0\0\0seven..\0"),
        wav_bytes(bits=8),
        wav_bytes() + b"LIST\5\0\0\0INFOx",
        wav_bytes() + b"cue \1\0\0\0x\0id3 \2\0\0\0xx",
        wav_bytes() + b"TAG".ljust(128),
        wav_bytes() + b"ID3\4\0\0\0\0\0\2xx",
        wav_bytes().ljust(512, b"\0"),
    ],
)
def test_unusual_wav_files_are_read(tmp_path, content):
    (tmp_path / "A.WAV").write_bytes(content)
    assert np.array_equal(dsp.read(tmp_path / "A.WAV").samples, LEVELS / 32768)


@pytest.mark.parametrize(
    ("name", "encoding", "step"),
    [
        ("a.wav", None, 0),
        ("a.wav", "pcm8", 2**-7),
        ("a.wav", "pcm32", 2**-31),
        ("a.flac", None, 2**-23),
        ("a.flac", "pcm8", 2**-7),
        ("a.sigmf-data", None, 0),
    ],
)
def test_written_files_come_back(tmp_path, name, encoding, step):
    for frames in (0, 1001):
        samples = noise((frames, 3), "float64") / 8
        assert dsp.write(tmp_path / name, samples, 8000, encoding=encoding) == 0
        signal = dsp.read(tmp_path / name)
        assert (signal.rate, signal.samples.shape) == (8000, samples.shape)
        assert np.abs(signal.samples - samples).max(initial=0) <= step / 2


def test_pcm_rounds_to_even_and_counts_clips(tmp_path):
    with pytest.warns(UserWarning, match="2 values were clipped"):
        dsp.write(
            tmp_path / "a.wav",
            np.array([0.5, 1.5, 2.5, 32768, -32768, -np.inf]) / 32768,
            8000,
            encoding="pcm16",
        )
    with wave.open(str(tmp_path / "a.wav")) as file:
        assert np.frombuffer(file.readframes(9), np.int16).tolist() == [0, 2, 2, 32767, -32768, -32768]


def test_raw_iq_keeps_its_levels_and_takes_its_name(tmp_path):
    samples = np.array([-1 + 0.5j, 127 / 128], np.complex64)
    for extension in ("cu8", "cs8", "cs16", "cf32"):
        dsp.write(tmp_path / f"g1_433.92M_250k.{extension}", samples)
        signal = dsp.read(tmp_path / f"g1_433.92M_250k.{extension}")
        assert (signal.samples[:, 0].tolist(), signal.rate, signal.frequency) == (
            samples.tolist(),
            250e3,
            433.92e6,
        )
    (tmp_path / "dump.bin").write_bytes(bytes([127, 128]))
    assert dsp.read(tmp_path / "dump.bin", format="CU8", cu8_zero=127.5).samples.item() == (-1 + 1j) / 256


def test_gqrx_names_give_the_format_the_rate_and_the_frequency(tmp_path):
    path = tmp_path / "gqrx_20240131_235959_433920000_1800000_fc.raw"
    noise(9, "complex64").tofile(path)
    signal = dsp.read(path)
    assert (signal.rate, signal.frequency) == (1.8e6, 433.92e6)
    assert np.array_equal(signal.samples[:, 0], np.fromfile(path, np.complex64))


def test_two_channels_are_iq_when_asked(tmp_path):
    path = tmp_path / "SDRSharp_20240131_235959Z_7100000Hz_IQ.wav"
    path.write_bytes(wav_bytes())
    signal = dsp.read(path, iq=True)
    assert (signal.rate, signal.frequency, signal.samples.dtype) == (8000, 7.1e6, np.complex64)
    assert np.array_equal(signal.samples, LEVELS @ [[1], [1j]] / 32768)
    dsp.write(tmp_path / "a.flac", signal, iq=True)
    assert np.array_equal(dsp.read(tmp_path / "a.flac").samples, LEVELS / 32768)
    dsp.write(tmp_path / "mono.wav", np.zeros(4), 8000)
    with pytest.raises(ik.FormatError, match="takes 2 channels; it has 1"):
        dsp.read(tmp_path / "mono.wav", iq=True)


def test_sigmf_skips_what_is_not_samples(tmp_path):
    captures = [
        {"core:sample_start": start, "core:header_bytes": 3, "core:frequency": 1e9} for start in (0, 1)
    ]
    data = b"abc" + LEVELS[:1].tobytes() + b"def" + LEVELS[1:].tobytes() + b"z"
    path = sigmf(
        tmp_path, data, captures, datatype="ri16_le", num_channels=2, trailing_bytes=1, sample_rate=5
    )
    for layout in (tarfile.PAX_FORMAT, tarfile.GNU_FORMAT):
        with tarfile.open(tmp_path / "x.sigmf", "w", format=layout) as archive:
            for name in ("x.sigmf-data", "x.sigmf-meta"):
                archive.add(tmp_path / name, "long" * 30 + name)
        for signal in (dsp.read(path), dsp.read(tmp_path / "x.sigmf")):
            assert (signal.samples.tolist(), signal.rate, signal.frequency) == (
                (LEVELS / 32768).tolist(),
                5,
                1e9,
            )


def test_sigmf_that_is_not_whole_is_refused(tmp_path):
    data = LEVELS.tobytes()
    digest = hashlib.sha512(data).hexdigest()
    optional = {"name": "antenna", "version": "1.0.0", "optional": True}
    for captures, fields in [
        ([{"core:sample_start": 2}], {"sha512": digest.upper(), "extensions": [optional]}),
        ([{"core:sample_start": 100}, {"core:sample_start": 102}], {"offset": 100}),
        ([{"core:sample_start": 0}], {"offset": 100, "extensions": {"antenna": "optional"}}),
    ]:
        assert len(dsp.read(sigmf(tmp_path, data, captures, datatype="ci16_le", **fields)).samples) == 3
    for captures, fields, reason in [
        ([{"core:sample_start": 0}, {"core:sample_start": 3}], {}, "cut off after 3 samples"),
        ([], {"sha512": digest[::-1]}, "does not have the core:sha512"),
        ([], {"extensions": [{**optional, "optional": False}]}, "requires the extension .antenna"),
        ([], {"extensions": {"antenna": "v1.0.0"}}, "requires the extension .antenna"),
    ]:
        path = sigmf(tmp_path, data, captures, datatype="ci16_le", **fields)
        with tarfile.open(tmp_path / "x.sigmf", "w") as archive:
            for name in ("x.sigmf-data", "x.sigmf-meta"):
                archive.add(tmp_path / name, name)
        for either in (path, tmp_path / "x.sigmf"):
            with pytest.raises(ik.FormatError, match=reason):
                dsp.read(either)


def test_a_signal_is_written_with_its_rate_and_captures(tmp_path):
    captures = dsp.Capture(0, 1e9), dsp.Capture(2, 2e9)
    dsp.write(tmp_path / "a.sigmf-meta", dsp.Signal(np.ones(3, complex), 5, captures=captures))
    signal = dsp.read(tmp_path / "a.sigmf-meta")
    assert (signal.rate, signal.frequency, signal.captures) == (5, None, captures)
    for name, samples, reason in [
        ("b.sigmf-meta", 2, "within the 2 frames"),
        ("b_1000M.cf32", 3, "was retuned"),
    ]:
        with pytest.raises(ik.InvalidArgument, match=reason):
            dsp.write(tmp_path / name, dsp.Signal(signal.samples[:samples], captures=captures))


def test_a_written_matrix_comes_back_or_the_axis_is_asked_for(tmp_path):
    path = tmp_path / "a.npy"
    for shape in [(10, 64), (1, 2), (2, 2), (5, 3), (30, 40), (64, 10), (1, 1), (0, 3)]:
        samples = noise(shape, "float32")
        try:
            dsp.write(path, samples)
            outcome = dsp.read(path).samples
        except ik.Error as error:
            outcome = str(error)
        assert "axis" in outcome if isinstance(outcome, str) else np.array_equal(outcome, samples)
        dsp.write(path, samples, axis=0)
        assert np.array_equal(dsp.read(path, axis=0).samples, samples)
    rows = noise((2, 99), "float32")
    for name in ("a.wav", "a.npy"):
        dsp.write(tmp_path / name, rows, 8000, axis=-1)
        assert np.array_equal(dsp.read(tmp_path / name).samples, rows.T)
    assert np.array_equal(np.load(path), rows)


def test_npy_matrices_find_their_time_axis(tmp_path):
    samples = noise((40, 2), "complex64")
    for stored in (samples, samples.T, np.ascontiguousarray(samples.T), samples.astype(">c8")):
        np.save(tmp_path / "a.npy", stored)
        assert np.array_equal(dsp.read(tmp_path / "a.npy").samples, samples)
    np.save(tmp_path / "a.npy", np.ones((40, 30), np.int16))
    assert dsp.read(tmp_path / "a.npy", axis=-1).samples.shape == (30, 40)


@pytest.mark.parametrize(
    "text",
    [
        "0.25\n-0.5\n1e-3\n",
        "\ufeffLow pass, 3 taps\r\n\r\ntap\r\n0.25\r\n-.5\r\n+1E-3\r\n\r\n",
        "# made by hand\n0.25, -0.5, 0.001,",
        "0,25;-0,5;0,001\n;;\n",
        '"0,25"\n"-0,5"\n"0,001"',
        "float h[3] = {0.25,\n-0.5,\n0.001\n};",
        "[0.25, -0.5, 0.001]",
        "0.25\t-0.5\t0.001\r",
    ],
)
def test_numbers_in_text_are_read_as_people_save_them(tmp_path, text):
    (tmp_path / "taps.csv").write_bytes(text.encode())
    assert dsp.read(tmp_path / "taps.csv").samples[:, 0].tolist() == [0.25, -0.5, 0.001]


def npy_bytes(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.wav", b"", "is empty"),
        ("a.wav", wav_bytes()[:46], "before its first frame"),
        ("a.wav", wav_bytes()[:40], "is cut off before its samples"),
        ("a.wav", b"ID3\4\0\0\0\0\1\0" + wav_bytes(), "ends within its ID3 tag"),
        ("a.wav", wav_bytes(data_size=4), "announces 4 bytes of samples, and 8 more follow"),
        ("a.wav", wav_bytes() + bytes(18_000), "18000 more follow"),
        ("a.wav", wav_bytes() + b"LIST\4\0\0\0" + bytes(range(200)), "208 more follow"),
        ("a.wav", wav_bytes() * 2, "56 more follow"),
        ("a.wav", wav_bytes(tag=2, bits=4), "is compressed"),
        ("a.wav", wav_bytes(tag=7, bits=8), "8 bits in 2 bytes"),
        ("a.iq", b"\xff\xfb\x90\0" * 999, "for raw IQ, name the format"),
        ("a.raw", bytes(16), "for raw IQ, name the format"),
        ("a.sigmf.gz", gzip.compress(bytes(1024)), "compressed with gzip; unpack"),
        ("a.sigmf", lzma.compress(bytes(1024)), "compressed with xz; unpack"),
        ("a.sigmf.zip", b"PK\3\4" + bytes(999), "with `unzip`"),
        ("a.iq", bytes(range(200)), "for raw IQ, name the format"),
        ("a.cs16", bytes(6), "not whole samples"),
        ("a.sigmf", bytes(range(256)) * 4, "not a plain tar archive"),
        ("a.sigmf-meta", b"{", "is not JSON"),
        ("a.sigmf-meta", b"[]", "is not SigMF"),
        ("a.sigmf-meta", b'{"global": {"core:dataset": "../x"}}', "not a bare file name"),
        ("a.npy", npy_bytes(np.ones((40, 30))), "give the axis"),
        ("a.npy", npy_bytes(np.ones((2, 2, 2))), "a signal has one axis"),
        ("a.txt", b"0 0.5\n1 0.25\n", "form a table"),
        ("a.txt", b"0,5\n1,25\n", "decimal commas or separators"),
        ("a.txt", b"tap\nabout 0.5\n0.25\n", "line 2"),
        ("a.txt", "\uff10.\uff15\n0.25\n".encode(), "line 1"),
        ("a.txt", b"O.5\n0.25\n", "line 1"),
        ("a.txt", b"(1+2j)\n0.25\n", "line 1"),
        ("a.txt", b"0.5x\n0.25\n", "line 1"),
        ("a.txt", b"0.5\nNaN\n", "line 2"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_are_named(tmp_path, name, content, reason):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ik.FormatError, match=reason):
        dsp.read(tmp_path / name)


def test_a_cut_rf64_file_gives_its_whole_frames(data, tmp_path):
    whole = data / "reference/dsp/files/rf64.wav"
    (tmp_path / "a.wav").write_bytes(whole.read_bytes()[:-41])
    with pytest.warns(UserWarning, match="cut off"):
        part = dsp.read(tmp_path / "a.wav").samples
    assert len(part) > 0
    assert np.array_equal(part, dsp.read(whole).samples[: len(part)])


def test_a_flac_file_need_not_know_its_length(tmp_path):
    dsp.write(tmp_path / "a.flac", noise(5000, "float32") / 8, 8000)
    content = bytearray((tmp_path / "a.flac").read_bytes())
    content[22:26] = bytes(4)
    (tmp_path / "b.flac").write_bytes(content)
    assert np.array_equal(dsp.read(tmp_path / "b.flac").samples, dsp.read(tmp_path / "a.flac").samples)


def test_what_cannot_be_written_leaves_no_file(tmp_path):
    x = np.zeros(4)
    for name, samples, options, reason in [
        ("a.wav", x, {}, "need a sample rate"),
        ("a.wav", x, {"rate": 0.5}, "whole sample rate"),
        ("a.wav", x * 1j, {"rate": 8000}, "these are complex"),
        ("a.wav", x.astype(np.int16), {"rate": 8000}, "scale them"),
        ("a.flac", x + np.nan, {"rate": 8000}, "has a NaN"),
        ("a.flac", x, {"rate": 8000, "encoding": "float32"}, "FLAC holds"),
        ("a_250k.cu8", x * 1j, {"rate": 8000}, "choose another name"),
        ("a.wav", np.zeros((2, 99)), {"rate": 8000}, "transpose it"),
        ("a.wav", x, {"rate": 8000, "iq": True}, "one complex channel"),
        ("gqrx_20240101_120000_100_200_fc.raw", x * 1j, {"rate": 8000}, "choose another name"),
        ("a.cu8", x, {}, "one complex channel"),
        ("a.mp3", x, {}, "must end in"),
    ]:
        with pytest.raises(ik.InvalidArgument, match=reason):
            dsp.write(tmp_path / name, samples, **options)
    assert not list(tmp_path.iterdir())
