import io
import json
import signal
import struct
import subprocess
import tarfile
import time
import zlib

import h5py
import numpy as np
import pytest

import isokern as ik

HUGE = 1 << 40


def limited(build, folder, limit, *arguments):
    command = ["prlimit", limit, build / "bin/isokern", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False, timeout=60)


@pytest.fixture
def inputs(tmp_path):
    rng = np.random.default_rng(1)
    np.save(tmp_path / "in.npy", rng.uniform(-0.5, 0.5, 20_000))
    np.save(
        tmp_path / "events.npy", np.column_stack([np.arange(9000), rng.integers(0, [64, 48, 2], (9000, 3))])
    )
    np.savetxt(tmp_path / "table.csv", rng.random((99, 3)).cumsum(axis=1), delimiter=",")
    ik.copula.Vine(2, [(0, 1, [], ik.copula.Pair("clayton", [2.0]))]).save(tmp_path / "model.json")


@pytest.mark.parametrize(
    "command",
    [
        "scan in.npy -o out.npy",
        *(f"dsp resample in.npy --input-rate 8k --rate 8k -o out.{kind}" for kind in ("flac", "wav")),
        "dsp spectrogram in.npy -o out.png",
        *(f"events convert events.npy out.{kind}" for kind in ("h5", "npy", "csv", "raw")),
        *(f"events render events.npy --as voxel -o out.{kind}" for kind in ("h5", "npy", "png")),
        "copula fit table.csv -o out.json",
        "copula sample model.json -n 9000 -o out.csv",
    ],
)
@pytest.mark.usefixtures("inputs")
def test_a_full_disk_leaves_the_older_output(build, cli, tmp_path, command):
    cli(*command.split())
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    output = tmp_path / command.split()[-1]
    for room in (len(before[output]) - 100, len(before[output]) // 2, 10):
        done = limited(build, tmp_path, f"--fsize={room}", *command.split())
        assert (done.returncode, output.name in done.stderr) == (2, True), done.stderr
        assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("sent", [signal.SIGKILL, signal.SIGTERM])
@pytest.mark.usefixtures("inputs")
def test_a_kill_during_a_write_leaves_the_older_output(build, tmp_path, sent):
    (tmp_path / "out.csv").write_text("older")
    command = [build / "bin/isokern", *f"copula sample model.json -n {10**9} -o out.csv".split()]
    with subprocess.Popen(command, cwd=tmp_path) as writer:
        while writer.poll() is None and not any(part.stat().st_size for part in tmp_path.glob(".isokern-*")):
            time.sleep(0.002)
        writer.send_signal(sent)
    assert writer.returncode == -sent
    assert (tmp_path / "out.csv").read_text() == "older"
    assert len(list(tmp_path.glob(".isokern-*"))) == (sent == signal.SIGKILL)


def npy_of_shape(*shape):
    saved = io.BytesIO()
    np.lib.format.write_array_header_1_0(saved, {"descr": "<f8", "fortran_order": False, "shape": shape})
    return saved.getvalue() + bytes(64)


def long_wav():
    sizes = b"ds64" + struct.pack("<IQQQI", 28, HUGE + 72, HUGE, HUGE // 2, 0)
    layout = b"fmt " + struct.pack("<IHHIIHH", 16, 1, 1, 8000, 16000, 2, 16)
    return b"RF64\xff\xff\xff\xffWAVE" + sizes + layout + b"data\xff\xff\xff\xff" + bytes(64)


def long_archive():
    member = tarfile.TarInfo("a.sigmf-meta")
    member.size = 1 << 32
    return member.tobuf() + bytes(1024)


def long_hdf5():
    saved = io.BytesIO()
    with h5py.File(saved, "w") as file:
        for name in "txyp":
            file.create_dataset(f"events/{name}", (HUGE,), "i8", chunks=(1024,))
    return saved.getvalue()


def wide_png():
    header = b"IHDR" + struct.pack(">IIBBBBB", 20_000, 20_000, 8, 0, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n\0\0\0\x0d" + header + struct.pack(">I", zlib.crc32(header)) + b"\0\0\0\0IDAT"


def wide_model():
    model = json.loads(ik.copula.Vine(2, []).to_json())
    model["structure"]["array"]["d"] = 2_000_000_000
    return json.dumps(model).encode()


@pytest.mark.unsanitized
def test_a_wav_file_that_claims_a_huge_size_is_read_in_little_memory(build, tmp_path):
    (tmp_path / "a.wav").write_bytes(long_wav())
    done = limited(build, tmp_path, f"--as={1 << 30}", "dsp", "fft", "a.wav", "-o", "b.npy")
    assert (done.returncode, "32 frames of it are read" in done.stderr) == (0, True), done.stderr


CLAIMS = [
    ("a.npy", lambda: npy_of_shape(HUGE), "scan a.npy -o b.npy", "cut off"),
    ("a.npy", lambda: npy_of_shape(HUGE, 4), "copula fit a.npy -o b.json", "cut off"),
    ("a.npy", lambda: npy_of_shape(HUGE, HUGE), "dsp fft a.npy -o b.npy", "a.npy"),
    ("a.npy", lambda: b"\x93NUMPY\2\0\xff\xff\xff\x7f{", "reduce a.npy", "header"),
    ("a.sigmf", long_archive, "dsp fft a.sigmf -o b.npy", "cut off"),
    ("a.sigmf-meta", lambda: b"[" * 20_000_000, "dsp fft a.sigmf-meta -o b.npy", "limit of 32 levels"),
    ("a.aedat4", lambda: b"#!AER-DAT4.0\r\n\xff\xff\xff\x7f" + bytes(64), "events info a.aedat4", "header"),
    ("a.raw", lambda: b"% evt 3.0\n% geometry 99999999x99999999\n% end\n", "events info a.raw", "99999999"),
    ("a.h5", long_hdf5, "events info a.h5", "a.h5"),
    ("a.png", wide_png, "events simulate . --fps 30 -o b.csv", "past the limit"),
    ("a.json", wide_model, "copula sample a.json -n 1 -o b.csv", "4096"),
    ("a.json", lambda: b'{"a":' * 4_000_000, "copula sample a.json -n 1 -o b.csv", "limit of 32 levels"),
]


@pytest.mark.unsanitized
@pytest.mark.parametrize(("name", "content", "command", "saying"), CLAIMS, ids=[each[2] for each in CLAIMS])
def test_a_file_that_claims_a_huge_size_is_refused_in_little_memory(
    build, tmp_path, name, content, command, saying
):
    (tmp_path / name).write_bytes(content())
    done = limited(build, tmp_path, f"--as={1 << 30}", *command.split())
    assert (done.returncode, saying in done.stderr) == (2, True), done.stderr
