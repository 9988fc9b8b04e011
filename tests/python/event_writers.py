"""Writes events in the formats that isokern only reads. Each takes vectors of t, x, y and p."""

import struct

import numpy as np


def evt2_words(t, x, y, p):
    """Each event with a word for its time."""
    return np.stack([8 << 28 | t >> 6 & (1 << 28) - 1, p << 28 | (t & 63) << 22 | x << 11 | y], 1).ravel()


def evt2(t, x, y, p):
    return b"% evt 2.0\n% geometry 64x48\n% end\n" + evt2_words(t, x, y, p).astype("<u4").tobytes()


def evt21(t, x, y, p):
    words = evt2_words(t, x, y, p).astype("<u8") << np.uint64(32)
    words[1::2] |= np.uint64(1)
    return b"% format EVT21;width=64;height=48;endianness=little\n% end\n" + words.tobytes()


def dat(t, x, y, p):
    return b"% Version 2\n\x0c\x08" + np.stack([t, p << 28 | y << 14 | x], 1).astype("<u4").tobytes()


def aedat2(addresses, times, header="# AEChip: eu.seebetter.ini.chips.davis.Davis346B\r\n"):
    return f"#!AER-DAT2.0\r\n{header}".encode() + np.stack([addresses, times], 1).astype(">u4").tobytes()


def davis_addresses(x, y, p, width=346, height=260):
    return (height - 1 - y) << 22 | (width - 1 - x) << 12 | p << 11


AEDAT3_HEADER = b"#!AER-DAT3.1\r\n#Format: RAW\r\n#Source 1: DVS128\r\n#Start-Time: 2016\r\n#!END-HEADER\r\n"


def aedat3_packet(kind, data, times, source=1, laps=0, spare=0):
    records = np.stack([data, times], 1).astype("<u4").tobytes() + b"\xff" * 8 * spare
    return struct.pack("<2h6i", kind, source, 8, 4, laps, len(data) + spare, len(data), len(data)) + records


def aedat3(t, x, y, p):
    data = x << 17 | y << 2 | p << 1 | 1
    ends = np.union1d(np.arange(0, len(t), 7001), np.flatnonzero(np.diff(t >> 31)) + 1)[1:]
    packets = zip(np.split(data, ends), np.split(t, ends), strict=True)
    return AEDAT3_HEADER + b"".join(aedat3_packet(1, a, b % 2**31, laps=b[0] >> 31) for a, b in packets)


def _flatbuffer(identifier, vector):
    """A table whose only field is the vector."""
    body = struct.pack("<I4s3H2xiI", 16, identifier, 6, 8, 4, 8, 4) + vector
    return struct.pack("<I", len(body)) + body


def aedat4(t, x, y, p, triggers=()):
    """The triggers are pairs of a time and a type."""
    size = '<node name="info"><attr key="sizeX">64</attr><attr key="sizeY">48</attr></node>'
    nodes = [
        f'<node name="{number}"><attr key="typeIdentifier">{kind}</attr>{size * (number == 0)}</node>'
        for number, kind in enumerate(["EVTS", "TRIG"])
    ]
    text = f'<dv><node name="outInfo">{"".join(nodes)}</node></dv>'.encode()
    header = struct.pack("<I4s5H2xiII", 20, b"IOHE", 10, 8, 0, 0, 4, 12, 4, len(text)) + text + b"\0"
    records = np.zeros(len(t), np.dtype("i8,i2,i2,u1", align=True))
    records["f0"], records["f1"], records["f2"], records["f3"] = t, x, y, p
    packets = [
        (0, _flatbuffer(b"EVTS", struct.pack("<I", len(part)) + part.tobytes()))
        for part in np.split(records, range(5000, len(t), 5000))
    ]
    count = len(triggers)
    links = [4 * (count - k) + 8 + 16 * k for k in range(count)]
    tables = b"".join(struct.pack("<iqb3x", 8 + 16 * k, *each) for k, each in enumerate(triggers))
    vector = struct.pack(f"<{count + 1}I4H", count, *links, 8, 16, 4, 12) + tables
    packets.insert(1, (1, _flatbuffer(b"TRIG", vector)))
    bodies = b"".join(struct.pack("<2i", stream, len(body)) + body for stream, body in packets)
    return b"#!AER-DAT4.0\r\n" + struct.pack("<I", len(header)) + header + bodies
