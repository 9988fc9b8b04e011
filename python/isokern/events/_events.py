"""Streams of events, and their windows."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Generic, TypeVar, overload

import numpy as np
import numpy.typing as npt

from .. import _core
from .._arguments import optional_integer, sensor_size
from .._errors import InvalidArgument
from .._gpu_array import GpuArray
from .._kinds import NUMPY, kind_of
from .._placement import to_device
from ..typing import (
    ArrayLike,
    ArrayT,
    Cuda,
    DeviceLike,
    Host,
    JaxArray,
    KindT,
    NumPyArray,
    NumPyLike,
    TorchArray,
)
from ._options import Times, TimeUnit, optional_sensor, optional_text, window_options

#: The start, the end and the span.
Window = tuple[int | None, int | None, int | None]
NO_WINDOW: Window = (None, None, None)

_Movable = TypeVar("_Movable", bound=TorchArray | JaxArray)

TONIC_RECORD = np.dtype([("x", "i2"), ("y", "i2"), ("t", "i8"), ("p", "?")])


def _as_array(column: Any) -> Any:
    return NUMPY.export(column, None) if kind_of(column) is NUMPY else column


def record_names(layout: np.dtype[Any]) -> list[str]:
    """Those of t, x, y and p, which must be the only fields."""
    names = layout.names or ()
    own = [names[column] for column in _core.named_columns(names)]
    if others := [name for name in names if name not in own]:
        raise InvalidArgument(f"events have no field {others[0]}; take array[{own}] to leave it out")
    return own


def _side_for(coordinates: Any) -> int:
    return int(coordinates.max(initial=0)) + 1


class Events(Generic[KindT]):
    """Events as four equally long vectors on one device, in any order of time.

    The columns stay the kind of array that they are. Contiguous columns that have the dtypes of :attr:`t`,
    :attr:`x`, :attr:`y` and :attr:`p` are shared, and others are converted. ``p`` is shared only if it is on
    the host and all 0 or 1. A coordinate that is negative or too large for uint16 becomes 65535, which is off
    every sensor.

    Args:
        t: Times in microseconds, of any integer dtype.
        x: Pixels from the left, of any integer dtype.
        y: Pixels from the top, of any integer dtype.
        p: Polarities, of any dtype. Above 0 is ON.
        width: The sensor's width in pixels.
        height: The sensor's height in pixels.

    >>> ev = ik.events.Events([0, 10], [1, 2], [0, 0], [1, -1], width=3, height=1)
    >>> len(ev), ev.p
    (2, array([1, 0], dtype=int8))
    """

    __slots__ = ("_columns", "_is_sorted", "_sensor", "_window")
    _columns: tuple[KindT, KindT, KindT, KindT]

    # Without this, pyright would not know that lists give NumPy's arrays.
    if TYPE_CHECKING:

        def __new__(
            cls,
            t: ArrayLike[ArrayT],
            x: ArrayLike[ArrayT],
            y: ArrayLike[ArrayT],
            p: ArrayLike[ArrayT],
            width: int,
            height: int,
        ) -> Events[ArrayT]: ...

    def __init__(
        self: Events[ArrayT],
        t: ArrayLike[ArrayT],
        x: ArrayLike[ArrayT],
        y: ArrayLike[ArrayT],
        p: ArrayLike[ArrayT],
        width: int,
        height: int,
    ) -> None:
        self._sensor = sensor_size(width, height)
        _core.check_sensor(self._sensor)
        t, x, y, p = map(_as_array, (t, x, y, p))
        times = _core.stored_column(t, t, "t")
        columns: Any = (
            times,
            _core.stored_column(x, times, "x"),
            _core.stored_column(y, times, "y"),
            _core.stored_column(p, times, "p"),
        )
        self._columns = columns
        self._window = NO_WINDOW
        self._is_sorted = False

    @staticmethod
    def _of(columns: Iterable[Any], sensor: tuple[int, int], window: Window = NO_WINDOW) -> Events:
        """From columns that have their stored form."""
        self = object.__new__(Events)
        t, x, y, p = columns
        self._columns, self._sensor, self._window = (t, x, y, p), sensor, window
        self._is_sorted = False
        return self

    def _fields(self, sensor: tuple[int, int] | None = None) -> tuple[Any, tuple[int, int], Window]:
        """As the core takes them, on their own sensor or another."""
        return self._columns, sensor or self._sensor, self._window

    def __setstate__(self: Events, state: tuple[Any, dict[str, Any]]) -> None:
        # A pickle of 0.1.0 has no window, and any uint8 for a polarity.
        attributes, slots = state
        (t, x, y, p), (width, height) = slots["_columns"], slots["_sensor"]
        Events.__init__(self, t, x, y, p, width, height)
        self._window = slots.get("_window", NO_WINDOW)
        for name, value in (attributes or {}).items():
            setattr(self, name, value)

    @staticmethod
    def from_array(
        array: npt.ArrayLike,
        sensor: Sequence[int] | None = None,
        *,
        order: str | None = None,
        time_unit: TimeUnit | None = None,
    ) -> Events[NumPyArray]:
        """Events from a structured array, as tonic has them, or from one of shape (N, 4).

        The arguments are as in :func:`read`.

        >>> records = np.array([(2, 1, 0.5, True)], [("x", "i2"), ("y", "i2"), ("t", "f8"), ("p", "?")])
        >>> ik.events.Events.from_array(records).t
        array([500000])
        """
        array = np.asanyarray(array)
        names = array.dtype.names
        if names and array.ndim == 1:
            fields = [array[names[column]] for column in _core.named_columns(names)]
        elif not names and array.ndim == 2 and array.shape[1] == 4:
            fields = [array[:, column] for column in _core.column_order(optional_text(order))]
        else:
            raise InvalidArgument(f"events must be a vector of records or of shape (N, 4), not {array.shape}")
        if fields[0].ndim != 1 or any(field.shape != fields[0].shape for field in fields):
            raise InvalidArgument("each field of the events must be one number")
        columns = [NUMPY.export(field, None) for field in fields]
        size = optional_sensor(sensor)
        # With a known sensor, whole coordinates that are off it are for a representation to refuse or drop.
        kept = columns[1:3] if size and all(column.dtype.kind in "iu" for column in columns[1:3]) else None
        if kept:
            columns[1:3] = [np.zeros(len(array), np.uint8)] * 2
        table: Any = _core.convert_table(columns, optional_text(time_unit), not names and order is None)
        t, x, y, p = table[0]
        size = size or (_side_for(x), _side_for(y))
        x, y = kept or (x, y)
        return Events(t, x, y, p, *size)

    def to_array(self, dtype: npt.DTypeLike = TONIC_RECORD) -> npt.NDArray[np.void]:
        """A structured array in tonic's layout: int16 ``x`` and ``y``, int64 ``t``, and bool ``p``.

        Args:
            dtype: Other records of those four fields, such as a tonic dataset's ``dtype``. tonic's voxel grid
                needs a signed ``p``. A value that its field cannot hold is an error.

        >>> ik.events.Events([5], [2], [1], [1], width=3, height=2).to_array().tolist()
        [(2, 1, 5, True)]
        """
        layout = np.dtype(dtype)
        if layout == TONIC_RECORD:
            return np.asarray(_core.event_records(self._fields())).reshape(-1).view(TONIC_RECORD)
        records = np.zeros(len(self), layout)
        for name, column in zip(record_names(layout), self.to("cpu")._columns, strict=True):
            records[name] = values = np.asarray(column)
            if not np.array_equal(records[name].astype(np.int64), values):
                raise InvalidArgument(f"{layout[name]} cannot hold every value of the field {name}")
        return records

    @property
    def t(self) -> KindT:
        """The events' times in microseconds, as int64."""
        return self._columns[0]

    @property
    def x(self) -> KindT:
        """The events' pixels from the left, as uint16."""
        return self._columns[1]

    @property
    def y(self) -> KindT:
        """The events' pixels from the top, as uint16."""
        return self._columns[2]

    @property
    def p(self) -> KindT:
        """The events' polarities, as int8: 1 is ON and 0 is OFF."""
        return self._columns[3]

    @property
    def sensor(self) -> tuple[int, int]:
        """The sensor's width and height."""
        return self._sensor

    @property
    def width(self) -> int:
        """The sensor's width in pixels."""
        return self._sensor[0]

    @property
    def height(self) -> int:
        """The sensor's height in pixels."""
        return self._sensor[1]

    @property
    def t_start(self) -> int | None:
        """Where the window starts from which these events were cut or read, if there is one."""
        return self._window[0]

    @property
    def t_end(self) -> int | None:
        """Where that window ends, which is after every event."""
        return self._window[1]

    @property
    def device(self) -> str:
        """``cpu``, or the GPU that holds the columns."""
        return kind_of(self.t).device(self.t)

    @overload
    def to(self: Events[NumPyArray | GpuArray], device: Host) -> Events[NumPyArray]: ...
    @overload
    def to(self: Events[_Movable], device: Host | Cuda) -> Events[_Movable]: ...
    @overload
    def to(self, device: DeviceLike) -> Events: ...
    def to(self: Events, device: DeviceLike) -> Events:
        """These events if they are already there, else a copy on ``device``.

        The columns move as with :func:`isokern.to_device`.
        """
        columns = [to_device(column, device) for column in self._columns]
        return self if columns[0] is self.t else Events._of(columns, self._sensor, self._window)

    def replace(
        self,
        *,
        t: KindT | NumPyLike | None = None,
        x: KindT | NumPyLike | None = None,
        y: KindT | NumPyLike | None = None,
        p: KindT | NumPyLike | None = None,
        width: int | None = None,
        height: int | None = None,
    ) -> Events[KindT]:
        """Events with other columns or another sensor. They share the rest, and lose the window with ``t``.

        >>> ev = ik.events.Events([100, 105], [0, 1], [0, 0], [1, 0], width=2, height=1)
        >>> ev.replace(t=ev.t - 100).t
        array([0, 5])
        """
        fields: list[Any] = [
            old if new is None else new
            for old, new in zip((*self._columns, *self._sensor), (t, x, y, p, width, height), strict=True)
        ]
        replaced: Events = Events(*fields)
        if t is None:
            replaced._window, replaced._is_sorted = self._window, self._is_sorted
        return replaced

    def sorted(self) -> Events[KindT]:
        """A copy in the order of time. Events of one time keep their order."""
        result = self._with_rows(_core.sorted_events(self._fields()))
        result._is_sorted = True
        return result

    def _with_rows(self, columns: Any) -> Events:
        return Events._of(columns, self._sensor, self._window)

    def between(self, t_start: int, t_end: int) -> Events[KindT]:
        """The one window from ``t_start`` up to ``t_end``, as :meth:`windows` cuts it."""
        if t_start > t_end:
            raise InvalidArgument(f"between: t_start {t_start} is after t_end {t_end}")
        return self.windows(edges_us=[t_start, t_end])[0]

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
    ) -> Windows[KindT]:
        """Cuts the stream by ``span_us``, ``count`` or ``edges_us``, without a copy.

        A window holds its start and not its end. Empty windows are kept, and so is a partial last one.
        Cutting by time needs times that never fall. Such windows carry their edges, which are the time axis
        of their representations. The first cut by time checks all times; later ones cost a search.

        Args:
            span_us: Window k starts at ``start_us + k * step_us``, while that is not after the last event.
            step_us: ``span_us`` unless given; less makes windows overlap.
            start_us: The first event's time unless given.
            starts_us: With ``span_us``: a window starts at each of these times instead, in any order.
            edges_us: Window k goes from ``edges_us[k]`` to ``edges_us[k + 1]``.
            count: Window k has this many events, from row ``k * step``.
            step: ``count`` unless given.

        >>> ev = ik.events.Events([0, 10, 15], [0, 0, 0], [0, 0, 0], [1, 1, 1], width=1, height=1)
        >>> ik.events.count(ev.windows(span_us=10)).tolist()
        [[[[1]]], [[[2]]]]
        """
        options = window_options(span_us, step_us, start_us, starts_us, edges_us, count, step)
        rows: Any
        edges: Any
        rows, edges = _core.cut_windows(self._fields(), self._is_sorted, options)
        self._is_sorted |= count is None
        if len(self) > 0 and len(rows) > 0 and (rows.max() == 0 or rows.min() == len(self)):
            ends: tuple[Events, Events] = self[:1], self[-1:]
            first, last = (part.to("cpu").t[0] for part in ends)
            warnings.warn(
                f"the windows miss every event; their times are from {first} to {last} us", stacklevel=2
            )
        return Windows(self, rows, span_us, edges)

    def __getitem__(self, rows: slice | ArrayLike) -> Events[KindT]:
        """A slice of rows has no window, and shares the columns if the rows are consecutive.

        A mask of booleans, or a vector of indices, gives a copy that keeps the window.

        >>> ev = ik.events.Events([0, 5, 9], [0, 1, 1], [0, 0, 0], [1, 1, 0], width=2, height=1)
        >>> ev[ev.p == 1].t, ev[[2, 0]].t
        (array([0, 5]), array([9, 0]))
        """
        if not isinstance(rows, slice):
            if isinstance(rows, str):
                raise TypeError(f"the columns of Events are attributes; write ev.{rows}")
            # numpy.nonzero gives a tuple of one.
            chooser = _as_array(rows[0] if isinstance(rows, tuple) and len(rows) == 1 else rows)
            if len(chooser.shape) != 1:
                raise TypeError("Events take a slice, a mask or a vector of indices")
            if str(chooser.dtype).endswith("int8"):
                raise TypeError(
                    "8-bit integers could be a mask or indices; write ev[ev.p == 1], or widen them"
                )
            choose = _core.compress_events if "bool" in str(chooser.dtype) else _core.take_events
            return self._with_rows(choose(self._fields(), chooser))
        begin, end, step = rows.indices(len(self))
        if step != 1:
            return self[np.arange(begin, end, step)][:]
        columns = (kind_of(column).part(column, begin, max(begin, end)) for column in self._columns)
        part = Events._of(columns, self._sensor)
        part._is_sorted = self._is_sorted
        return part

    def __len__(self: Events) -> int:
        return int(self.t.shape[0])

    def __repr__(self) -> str:
        return f"<{len(self)} events of a {self.width}x{self.height} sensor, on {self.device}>"


def concatenate(parts: Iterable[Events[KindT]]) -> Events[KindT]:
    """The events of all parts in a row, with no window. The parts share a sensor and a device.

    >>> ev = ik.events.Events([0, 5], [0, 1], [0, 0], [1, 0], width=2, height=1)
    >>> ik.events.concatenate([ev, ev]).t
    array([0, 5, 0, 5])
    """
    streams = [parts] if isinstance(parts, Events) else list(parts)
    for part in streams:
        if not isinstance(part, Events):
            raise TypeError(f"concatenate takes isokern.events.Events, not {type(part).__name__}")
    columns: Any = _core.concatenate_events([part._fields() for part in streams])
    return Events._of(columns, streams[0]._sensor)


def _pairs(name: str, table: Any) -> npt.NDArray[np.int64]:
    pairs = np.asarray(table).astype(np.int64, casting="same_kind", copy=False)
    if pairs.ndim != 2 or pairs.shape[1] != 2:
        raise InvalidArgument(f"{name} must be of shape (windows, 2), not {pairs.shape}")
    return pairs


class Windows(Sequence[Events[KindT]]):
    """Parts of one stream, as :meth:`Events.windows` cuts them. A representation renders all in one call.

    An index gives one window's events. A slice or an array of indices gives those windows.

    Attributes:
        events: The whole stream.
        rows: int64 of shape (windows, 2): each window's first row, and the row after its last.
        span_us: The windows' length, if they were cut by one.
        edges_us: int64 of shape (windows, 2): each window's start and end, if they were cut by time.
    """

    edges_us: npt.NDArray[np.int64] | None = None

    def __init__(
        self,
        events: Events[KindT],
        rows: npt.ArrayLike,
        span_us: int | None = None,
        edges_us: npt.ArrayLike | None = None,
    ) -> None:
        self.events = events
        self.rows = _pairs("rows", rows)
        self.span_us = optional_integer("span_us", span_us)
        if edges_us is not None:
            self.edges_us = _pairs("edges_us", edges_us)
            if len(self.edges_us) != len(self):
                raise InvalidArgument(f"there are edges for {len(self.edges_us)} of {len(self)} windows")

    def sorted(self) -> Windows[KindT]:
        """A copy in which each window's events are in the order of time."""
        batch = [self.events._fields()], self.rows, self.span_us, self.edges_us
        done: Any = _core.sorting_by_time().apply(batch, None, None)
        columns, _, rows = done
        return Windows(self.events._with_rows(columns)[:], rows, self.span_us, self.edges_us)

    def __len__(self) -> int:
        return len(self.rows)

    @overload
    def __getitem__(self, index: int) -> Events[KindT]: ...
    @overload
    def __getitem__(self, index: slice | Sequence[int] | NumPyArray) -> Windows[KindT]: ...
    def __getitem__(self, index: int | slice | Sequence[int] | NumPyArray) -> Events[KindT] | Windows[KindT]:
        rows: Any = self.rows[index]
        edges: Any = None if self.edges_us is None else self.edges_us[index]
        if rows.ndim != 1:
            return Windows(self.events, rows, self.span_us, edges)
        start, end = (None, None) if edges is None else edges.tolist()
        part = self.events[rows[0] : rows[1]]
        part._window = start, end, self.span_us
        return part

    def __repr__(self) -> str:
        return f"<{len(self)} windows of {self.events!r}>"
