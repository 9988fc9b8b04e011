"""Usage: seeds.py FOLDER. Writes small valid inputs for each fuzzed parser, in a folder of its name."""

import io
import json
import os
import struct
import sys
import tarfile
from pathlib import Path

import h5py
import numpy as np

import isokern as ik

DATA = Path(os.environ.get("ISOKERN_TEST_DATA", "../shared")) / "data"
CONVERTED = DATA / "events/converted"


def head(path, size=1500):
    return path.read_bytes()[:size]


def event_words():
    paths = ["../sparklers.raw", "evt21.raw", "../driving_head.raw", "cd.dat", "../nmnist_sample.bin"]
    for choice, path in [*enumerate(paths), (1, "evt21_legacy.raw")]:
        yield bytes([choice]) + head(CONVERTED / path)


def aedat():
    yield from (head(path, 30_000) for path in CONVERTED.glob("*.aedat4"))
    records = np.array([[0x0102, 5], [0x8000, 6], [1 << 22 | 3 << 12, 7], [0x403, 8]], ">u4")
    yield b"#!AER-DAT2.0\r\n" + records[:2].tobytes()
    yield b"#!AER-DAT2.0\r\n# AEChip: a.Davis346B\r\n#End Of ASCII Header\r\n" + records.tobytes()
    packets = [struct.pack("<2h6i4i", kind, 1, 8, 4, 1, 2, 2, 2, 5, 1, 7 << 17 | 3, 2) for kind in range(3)]
    yield b"#!AER-DAT3.1\r\n#Format: RAW\r\n#Source 1: DVS128\r\n#!END-HEADER\r\n" + b"".join(packets)


def npz():
    table = np.arange(40).reshape(10, 4) % [99, 7, 5, 2]
    columns = dict(zip("txyp", table.T, strict=True), width=7, height=5)
    records = np.load(CONVERTED / "tonic.npy")[:20]
    for save in (np.savez, np.savez_compressed):
        for arrays in (columns, {"events": np.asfortranarray(table)}, {"event_data": records}):
            saved = io.BytesIO()
            save(saved, **arrays)
            yield saved.getvalue()


def event_index():
    yield bytes([6, 4, 4, 0, 2, 65, 0, 2, 200, 1, 0, 0, 0, 0, 10, 4])


def ecf():
    with h5py.File(CONVERTED / "prophesee_ecf.hdf5") as file:
        chunks = file["CD/events"].id
        return [chunks.read_direct_chunk(chunks.get_chunk_info(k).chunk_offset)[1] for k in range(2)]


def npy():
    records = [np.load(CONVERTED / name)[:20] for name in ("tonic.npy", "metavision.npy")]
    matrix = np.arange(40).reshape(10, 4)
    for array in [*records, matrix, matrix.T / 50, matrix.astype(">c8"), np.arange(9, dtype="u2")]:
        saved = io.BytesIO()
        np.save(saved, array)
        yield saved.getvalue()


def text():
    yield from (
        head(path, 400).rpartition(b"\n")[0] for path in [CONVERTED / "rpg.txt", *DATA.glob("copula/*.csv")]
    )
    yield b"t,x,y,p\n1,2,3,1\n5,2,3,0\n"
    yield b"t,x@640,y@480,on\n1,2,3,1\n"
    yield b"taps\n[0.25, -1e-3, 0.5]\n"
    yield b"frame;time\r\n0;0,5\r\n1;0,75\r\n"
    rows = "31.12.2020;1.234,5;2%\n4 Jan 2021 10:00 pm;#N/A;3 €\nTotal;;\n"
    yield f'\ufeffsep=;\nPrices\nDatum;"A;1";B\n{rows}'.encode()


def wav():
    for path in DATA.glob("dsp/wav_variants/*.wav"):
        yield head(path, 2000)
        yield b"ID3\4\0\0\0\0\0\2xx" + head(path, 200)
    yield (
        b"FORM\0\0\0\x32AIFFCOMM\0\0\0\x12\0\1\0\0\0\2\0\x10\x40\x0b\xfa"
        + bytes(7)
        + b"SSND\0\0\0\x0c"
        + bytes(12)
    )
    yield b"".join(b"OggS\0" + flags + bytes(20) + b"\1\2xx" for flags in (b"\2", b"\0", b"\4"))


def sigmf():
    about = {"datatype": "ci16_le", "num_channels": 2, "sample_rate": 1e6, "trailing_bytes": 8, "offset": 1}
    capture = {"core:sample_start": 1, "core:header_bytes": 8, "core:frequency": 1e9}
    metadata = json.dumps(
        {"global": {f"core:{k}": v for k, v in about.items()}, "captures": [capture]}
    ).encode()
    yield metadata
    for dialect in (tarfile.PAX_FORMAT, tarfile.GNU_FORMAT):
        saved = io.BytesIO()
        with tarfile.open(fileobj=saved, mode="w", format=dialect) as archive:
            for extension, content in (("meta", metadata), ("data", bytes(64))):
                member = tarfile.TarInfo(f"{'long' * 30}.sigmf-{extension}")
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
        yield saved.getvalue()[:5120]


def model():
    u = ik.copula.pseudo_obs(np.random.default_rng(1).standard_t(3, (200, 4)).cumsum(axis=1))
    for families in (["student"], ["joe", "frank"], ["clayton"], ["gumbel", "gaussian"]):
        vine = ik.copula.Vine.fit(u, families=families)
        yield from (each.to_json().encode() for each in (vine, vine.truncated(1)))


def state():
    events = ik.events.Events([0, 400, 900], [0, 1, 1], [1, 1, 0], [1, 0, 1], 2, 2)
    parts = [ik.PartialSum(np.array([1, 2], dtype)) for dtype in ("f4", "f8", "i4", "u8")]
    parts += [ik.events.PartialGrid(kind, events) for kind in (ik.events.count, ik.events.count_mask)]
    for kind in ("voxel_grid", "time_surface", "averaged_time_surface", "stacked_histogram"):
        times = {"t_start": 0, "t_end": 1000} if "surface" not in kind else {"t_end": 1000}
        parts.append(ik.events.PartialGrid(getattr(ik.events, kind), events, **times))
    return [part.state().tobytes() for part in parts]


def wgsl():
    yield b"@group(0) @binding(0) var<storage, read_write> x: array<atomic<u32>>; /* a /* b */ */"
    yield b"@binding(0u) @group(0) var<uniform> a: f32; // c\n@compute fn main() { b <<= 1.5e-3; }"


def argument():
    return b"30ms 1.5s 44.1k 2.4MHz kaiser:8.6 640x480 cuda:1".split()


for seeds in (event_words, aedat, ecf, npy, npz, event_index, text, wav, sigmf, model, state, wgsl, argument):
    folder = Path(sys.argv[1], seeds.__name__)
    folder.mkdir(parents=True, exist_ok=True)
    for number, content in enumerate(seeds()):
        (folder / f"seed-{number}").write_bytes(content)
