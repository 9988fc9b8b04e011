"""Streams of events, from columns or from a file."""

import os
import warnings
from typing import Any

from .. import _core
from .._arguments import sensor_size
from .._call import call
from .._kinds import NUMPY, kind_of
from .._placement import to_device


def _as_array(column: Any) -> Any:
    return NUMPY.export(column, None) if kind_of(column) is NUMPY else column


def _stored(name: str, column: Any, t: Any) -> Any:
    converted = call(lambda gpu, arrays: _core.stored_column(gpu, arrays[0], arrays[1], name), (column, t))
    return column if converted is None else converted


class Events:
    """Events as four equally long vectors on one device, in any order of time.

    ``t`` (microseconds), ``x`` and ``y`` may be of any integer dtype, and ``p`` of any dtype: above 0
    is ON. They stay the kind of array that they are. Contiguous columns of the dtypes below are shared,
    and others converted. A coordinate that is negative or too large for uint16 becomes 65535, which is
    off every sensor.

    >>> ev = ik.events.Events([0, 10], [1, 2], [0, 0], [1, -1], width=3, height=1)
    >>> len(ev), ev.p
    (2, array([1, 0], dtype=uint8))
    """

    __slots__ = ("_columns", "_sensor")

    def __init__(self, t: Any, x: Any, y: Any, p: Any, width: int, height: int) -> None:
        self._sensor = sensor_size(width, height)
        _core.check_sensor(self._sensor)
        t, x, y, p = map(_as_array, (t, x, y, p))
        times = _stored("t", t, t)
        self._columns = times, _stored("x", x, times), _stored("y", y, times), _stored("p", p, times)

    @property
    def t(self) -> Any:
        """Microseconds, as int64."""
        return self._columns[0]

    @property
    def x(self) -> Any:
        """Pixels from the left, as uint16."""
        return self._columns[1]

    @property
    def y(self) -> Any:
        """Pixels from the top, as uint16."""
        return self._columns[2]

    @property
    def p(self) -> Any:
        """uint8: 0 is OFF, and anything else ON."""
        return self._columns[3]

    @property
    def width(self) -> int:
        return self._sensor[0]

    @property
    def height(self) -> int:
        return self._sensor[1]

    @property
    def device(self) -> str:
        """``cpu``, or the GPU that holds the columns."""
        return kind_of(self.t).device(self.t)

    def to(self, device: str) -> "Events":
        """These events if they are already there, else a copy on ``device``.

        The columns move as with :func:`isokern.to_device`.
        """
        t, x, y, p = (to_device(column, device) for column in self._columns)
        return self if t is self.t else Events(t, x, y, p, *self._sensor)

    def __len__(self) -> int:
        return int(self.t.shape[0])

    def __repr__(self) -> str:
        return f"<{len(self)} events of a {self.width}x{self.height} sensor, on {self.device}>"


def read(
    path: str | os.PathLike[str], format: str | None = None, sensor: tuple[int, int] | None = None
) -> Events:
    """Reads a Prophesee RAW recording (EVT 2.0 or 3.0) into NumPy columns, in file order.

    A file that is cut off in mid-word gives its whole events and a warning.

    Args:
        format: ``"evt2"`` or ``"evt3"``, for a file whose name or header does not tell.
        sensor: The width and height. Unless given: the file's, else the smallest that hold every event.
    """
    (t, x, y, p), size, damage = _core.read_events(
        os.fspath(path), format, None if sensor is None else sensor_size(*sensor)
    )
    for warning in damage:
        warnings.warn(warning, stacklevel=2)
    return Events(t, x, y, p, *size)
