"""Recordings and pictures in files."""

from __future__ import annotations

import itertools
import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

import numpy as np
import numpy.typing as npt

from .. import _core
from .._arguments import optional_integer
from .._errors import InvalidArgument
from ..typing import ArrayLike, NumPyArray
from ._events import Events
from ._options import Times, TimeUnit, optional_sensor, optional_text, window_options

Path = str | os.PathLike[str]
Format = Literal[
    "evt2", "evt21", "evt3", "dat", "aedat2", "aedat3", "aedat4", "nmnist", "hdf5", "npy", "npz", "text"
]
ReadOptions = tuple[
    str | None, tuple[int, int] | None, str | None, int | None, int | None, str | None, str | None
]
TRIGGER = np.dtype([("t", "<i8"), ("id", "<i2"), ("p", "i1")])


def read_options(
    format: str | None = None,
    sensor: Sequence[int] | None = None,
    stream: int | str | None = None,
    t_start: int | None = None,
    t_end: int | None = None,
    order: str | None = None,
    time_unit: str | None = None,
) -> ReadOptions:
    return (
        optional_text(format),
        optional_sensor(sensor),
        optional_text(stream),
        optional_integer("t_start", t_start),
        optional_integer("t_end", t_end),
        optional_text(order),
        optional_text(time_unit),
    )


def _chunks(recording: _core.EventInput, whole: bool, stacklevel: int) -> Iterator[Events]:
    while True:
        result = recording.read(whole)
        for warning in recording.take_warnings():
            warnings.warn(warning, stacklevel=stacklevel)
        if result is None:
            return
        yield Events._of(*result)


def read(
    path: Path,
    format: Format | None = None,
    sensor: Sequence[int] | None = None,
    stream: int | str | None = None,
    t_start: int | None = None,
    t_end: int | None = None,
    order: str | None = None,
    time_unit: TimeUnit | None = None,
) -> Events[NumPyArray]:
    """Reads a recording into NumPy columns, in file order.

    A file that is cut off gives its whole events and a warning. A range is found by the file's index, as
    after :func:`open`.

    Args:
        format: For a file whose content and name do not tell: ``evt2``, ``evt21``, ``evt3``, ``dat``,
            ``aedat2``, ``aedat3``, ``aedat4``, ``nmnist``, ``hdf5``, ``npy``, ``npz`` or ``text``.
        sensor: The width and height. Unless given: the file's, else the smallest that hold every event.
        stream: A number in AEDAT 3 and 4, an array's name in ``.npz``, or in HDF5 ``left``, ``right`` or a
            path.
        t_start: Earlier events are left out.
        t_end: Events from this time on are left out. A range that lies before or after all events raises
            InvalidArgument.
        order: Of columns that have no names; ``txyp`` unless given.
        time_unit: ``s``, ``ms``, ``us`` or ``ns``. Otherwise integers are microseconds and floats seconds.
    """
    options = read_options(format, sensor, stream, t_start, t_end, order, time_unit)
    return next(_chunks(_core.EventInput(os.fspath(path), options), True, 3))


def read_triggers(
    path: Path,
    format: Format | None = None,
    *,
    stream: int | str | None = None,
    t_start: int | None = None,
    t_end: int | None = None,
) -> npt.NDArray[np.void]:
    """The external triggers of a Prophesee or AEDAT file, as records in file order.

    ``t`` is in microseconds on the events' clock, ``id`` is the channel, and ``p`` is 1 for a rising edge or
    a pulse and 0 for a falling edge. A kind of file that cannot hold triggers raises InvalidArgument.
    """
    options = read_options(format, None, stream, t_start, t_end)
    table, messages = _core.read_triggers(os.fspath(path), options)
    for warning in messages:
        warnings.warn(warning, stacklevel=2)
    triggers = np.empty(len(np.asarray(table)), TRIGGER)
    triggers["t"], triggers["id"], triggers["p"] = np.asarray(table).T
    return triggers


def iter_chunks(
    path: Path,
    span_us: int | None = None,
    *,
    step_us: int | None = None,
    start_us: int | None = None,
    starts_us: Times | None = None,
    edges_us: Times | None = None,
    count: int | None = None,
    step: int | None = None,
    format: Format | None = None,
    sensor: Sequence[int] | None = None,
    stream: int | str | None = None,
    t_start: int | None = None,
    t_end: int | None = None,
    order: str | None = None,
    time_unit: TimeUnit | None = None,
) -> Iterator[Events[NumPyArray]]:
    """Reads a recording a window at a time, in bounded memory.

    The windows are those of :meth:`Events.windows`, or else chunks of about a million events. The arguments
    from ``format`` on are those of :func:`read`.
    """
    options = read_options(format, sensor, stream, t_start, t_end, order, time_unit)
    recording = _core.EventInput(os.fspath(path), options)
    cuts = span_us, step_us, start_us, starts_us, edges_us, count, step
    if any(cut is not None for cut in cuts):
        recording.cut(window_options(*cuts))
    return _chunks(recording, False, 2)


def write(path: Path, events: Events | Iterable[Events]) -> None:
    """Writes events, or their chunks in a row, as ``.h5``, ``.npz``, ``.npy``, ``.csv`` or ``.raw`` (EVT3).

    Events that the format cannot hold raise InvalidArgument, and leave no file. ``.npy`` and ``.csv`` cannot
    hold the sensor's size, so there is a warning if the events alone would give another one.
    """
    path = os.fspath(path)
    chunks = map(_checked, [events] if isinstance(events, Events | np.ndarray) else events)
    first = next(chunks, None)
    if first is None:
        raise InvalidArgument("write: there are no chunks, and so no sensor size")
    sensor = first.width, first.height
    output = _core.EventOutput(path, sensor)
    try:
        for chunk in itertools.chain([first], chunks):
            if (chunk.width, chunk.height) != sensor:
                raise InvalidArgument(f"write: {chunk!r} do not fit the first chunk, {first!r}")
            output.write(chunk._fields())
        output.commit()
    finally:
        output.close()
    for warning in output.take_warnings():
        warnings.warn(warning, stacklevel=2)


def _checked(chunk: object) -> Events:
    if not isinstance(chunk, Events):
        raise TypeError(f"expected isokern.events.Events, not {type(chunk).__name__}; see Events.from_array")
    return chunk


def write_png(
    path: Path,
    representation: ArrayLike,
    *,
    labels: Sequence[str] = (),
    rgb: bool = False,
    magnitudes: bool = False,
    limit: float | None = None,
) -> None:
    """Draws a representation as a PNG file, with a labelled panel for each channel and a colour scale.

    Args:
        representation: An array of shape (channels, height, width), such as :func:`voxel_grid` gives.
        labels: A title for each panel.
        rgb: Makes three uint8 channels, such as a count mask's, the picture itself.
        magnitudes: Draws floats on the scale of counts, as suits time surfaces.
        limit: Ends the scale at this magnitude, so that pictures can be compared. Unless given, the scale
            fits the values.
    """
    _core.write_png(os.fspath(path), representation, list(labels), bool(rgb), bool(magnitudes), limit)


def write_video(
    path: Path,
    batch: ArrayLike,
    fps: float = 30,
    *,
    labels: Sequence[str] = (),
    rgb: bool = False,
    magnitudes: bool = False,
    limit: float | None = None,
) -> None:
    """Draws representations of shape (items, channels, height, width) as a ``.mp4`` or ``.gif`` file.

    The pictures are those of :func:`write_png`, and share one scale. It needs the ``ffmpeg`` program.
    """
    _core.write_video(os.fspath(path), batch, list(labels), bool(rgb), bool(magnitudes), limit, fps)
