"""Recordings that are read a stretch of time at a time."""

from __future__ import annotations

import os
import warnings
from collections.abc import Sequence
from typing import Any

from .. import _core
from .._arguments import optional_integer
from .._errors import InvalidArgument
from ..typing import NumPyArray
from ._events import Events, Windows
from ._files import Format, Path, ReadOptions, read_options
from ._options import Times, TimeUnit, window_options


class Recording:
    """A file of events from which any stretch of time is read quickly. :func:`open` makes one.

    Threads may share it, and workers may inherit it or get it in a pickle, which holds no events.
    """

    def __init__(
        self,
        path: Path,
        format: Format | None = None,
        sensor: Sequence[int] | None = None,
        stream: int | str | None = None,
        *,
        order: str | None = None,
        time_unit: TimeUnit | None = None,
    ) -> None:
        name = os.fsdecode(path)
        # A worker may have another current folder.
        whole = name if os.path.isabs(name) else os.path.join(os.getcwd(), name)
        self._load(whole, read_options(format, sensor, stream, None, None, order, time_unit), b"")
        for warning in self._opened().warnings:
            warnings.warn(warning, stacklevel=3)

    def _load(self, path: str, options: ReadOptions, handover: bytes) -> None:
        self._path, self._options = path, options
        self._file: _core.Recording | None = _core.Recording(path, options, handover)

    def _opened(self) -> _core.Recording:
        if (file := self._file) is None:
            raise InvalidArgument(f"the recording {self._path!r} has been closed")
        return file

    def __getstate__(self) -> tuple[str, ReadOptions, bytes]:
        return self._path, self._options, self._opened().handover()

    def __setstate__(self, state: tuple[str, ReadOptions, bytes]) -> None:
        self._load(*state)

    @property
    def path(self) -> str:
        """The file's absolute path."""
        return self._path

    @property
    def format(self) -> str:
        """The name of the file's format, such as ``"evt3"``."""
        return self._opened().format

    @property
    def sensor(self) -> tuple[int, int]:
        """The sensor's width and height in pixels."""
        return self._opened().sensor

    @property
    def width(self) -> int:
        """The sensor's width in pixels."""
        return self.sensor[0]

    @property
    def height(self) -> int:
        """The sensor's height in pixels."""
        return self.sensor[1]

    @property
    def t_first(self) -> int | None:
        """The earliest time in microseconds, or None if there are no events."""
        return self._opened().t_first

    @property
    def t_last(self) -> int | None:
        """The latest time in microseconds, or None if there are no events."""
        return self._opened().t_last

    def between(self, t_start: int | None = None, t_end: int | None = None) -> Events[NumPyArray]:
        """The events from ``t_start`` on and before ``t_end``, just as :func:`read` gives them.

        A range that lies before or after all events raises InvalidArgument.
        """
        times = optional_integer("t_start", t_start), optional_integer("t_end", t_end)
        return Events._of(*self._opened().between(*times))

    def windows(
        self,
        span_us: int | None = None,
        *,
        step_us: int | None = None,
        start_us: int | None = None,
        starts_us: Times | None = None,
        edges_us: Times | None = None,
        count: int | None = None,
        step: int | None = None,
    ) -> Windows[NumPyArray]:
        """Reads the windows that :meth:`Events.windows` would cut, and no other events.

        The file's times may fall. Each window then has its events in file order.
        """
        options = window_options(span_us, step_us, start_us, starts_us, edges_us, count, step)
        rows: Any
        edges: Any
        fields, rows, edges = self._opened().windows(options)
        batch = Windows(Events._of(*fields), rows, span_us, edges)
        first, last, times = self.t_first, self.t_last, batch.edges_us
        has_both = len(self) > 0 and len(batch) > 0
        if has_both and times is not None and (times.max() <= first or times.min() > last):
            message = f"the windows miss every event; their times are from {first} to {last} us"
            warnings.warn(message, stacklevel=2)
        return batch

    def close(self) -> None:
        """Closes the file, as losing the last reference does."""
        self._file = None

    def __enter__(self) -> Recording:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def __len__(self) -> int:
        return self._opened().size

    def __repr__(self) -> str:
        if self._file is None:
            return f"<closed recording {self._path!r}>"
        return f"<recording {self._path!r}: {len(self)} events of a {self.width}x{self.height} sensor>"


def open(
    path: Path,
    format: Format | None = None,
    sensor: Sequence[int] | None = None,
    stream: int | str | None = None,
    *,
    order: str | None = None,
    time_unit: TimeUnit | None = None,
) -> Recording:
    """Opens a recording for reading ranges and windows in any order. The options are those of :func:`read`.

    The first call reads the file through to index it. A long file's index is kept in the user's cache.
    """
    return Recording(path, format, sensor, stream, order=order, time_unit=time_unit)
