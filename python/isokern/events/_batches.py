"""What representations and filters take: a stream, its windows, or a list of streams."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NoReturn, TypeAlias

import numpy as np
import numpy.typing as npt

from .. import _core
from .._errors import InvalidArgument
from ..typing import KindT
from ._events import Events, Windows

#: Events, or tonic's records.
Stream: TypeAlias = Events[KindT] | npt.NDArray[np.void]
#: A stream, or a batch of them. Windows are a sequence too.
Input: TypeAlias = Stream[KindT] | Sequence[Stream[KindT]]
Size = tuple[int, int]


def _refuse(given: object) -> NoReturn:
    raise TypeError(f"expected isokern.events.Events or a structured array, not {type(given).__name__}")


def as_stream(given: object, sensor: Size | None) -> Events:
    if isinstance(given, Events):
        return given
    if isinstance(given, np.ndarray) and given.dtype.names:
        return Events.from_array(given, sensor)
    _refuse(given)


def streams_in(events: object) -> Sequence[object]:
    return events if isinstance(events, (list, tuple)) else [events]


def expect_microseconds(events: object) -> None:
    """tonic takes times as microseconds and our files take floats as seconds, so floats could be either."""
    for stream in streams_in(events):
        names = stream.dtype.names if isinstance(stream, np.ndarray) else None
        if (
            names
            and isinstance(stream, np.ndarray)
            and stream.dtype[_core.named_columns(names)[0]].kind == "f"
        ):
            raise InvalidArgument(
                "the array's times are floats; say their unit, as in Events.from_array(array, time_unit='us')"
            )


def is_stream(given: object) -> bool:
    return isinstance(given, (Events, np.ndarray))


def batch_fields(events: object, sensor: Size | None) -> tuple[list[Any], Any, int | None, Any]:
    """As the core takes a batch. A stream is a list of one."""
    if isinstance(events, Windows):
        return (
            [as_stream(events.events, sensor)._fields(sensor)],
            events.rows,
            events.span_us,
            events.edges_us,
        )
    if is_stream(events):
        events = [events]
    if not isinstance(events, (list, tuple)):
        _refuse(events)
    if not events:
        raise InvalidArgument("the list of events is empty, so it has no sensor size")
    streams = [as_stream(item, sensor) for item in events]
    if sensor is None and not any(isinstance(item, Events) for item in events):
        sensor = max(stream.width for stream in streams), max(stream.height for stream in streams)
    return [stream._fields(sensor) for stream in streams], None, None, None
