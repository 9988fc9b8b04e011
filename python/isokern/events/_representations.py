"""Tensors of shape (channels, height, width) from events, in integer arithmetic."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from .. import _core
from .._errors import InvalidArgument
from ..typing import ArrayT, DeviceLike, DTypeLike
from ._batches import Input, Stream, as_stream, batch_fields
from ._events import Events
from ._options import optional_sensor

OutOfRange = Literal["error", "drop"]


class Hooked(NamedTuple):
    """Events that are part of a stream. ``way`` picks what the core does with a representation of them."""

    events: Stream
    way: Callable[[_core.Representation], Callable[..., Any]]


def _render(representation: Any, events: Input[ArrayT] | Hooked, sensor: Any, *selection: Any) -> ArrayT:
    """``selection`` is out_of_range, t_start, t_end, device and out."""
    result: ArrayT
    size = optional_sensor(sensor)
    if isinstance(events, (Events, np.ndarray)):
        result, warning = representation.render_stream(as_stream(events, size)._fields(size), selection)
        if warning:
            warnings.warn(warning, stacklevel=3)
    elif isinstance(events, Hooked):
        if size is None and isinstance(events.events, np.ndarray):
            raise InvalidArgument("a part does not tell the sensor's size; give sensor=(width, height)")
        result = events.way(representation)(as_stream(events.events, size)._fields(size), selection)
    else:
        result = representation.render_batch(batch_fields(events, size), selection)
    return result


def count(
    events: Input[ArrayT],
    *,
    normalize: bool = False,
    dtype: DTypeLike | None = None,
    sensor: Sequence[int] | None = None,
    out_of_range: OutOfRange = "error",
    t_start: int | None = None,
    t_end: int | None = None,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """The number of events at each pixel, in an array of shape (1, height, width).

    The result is of the columns' kind, and on their device.

    Args:
        events: :class:`Events` or a structured array. :class:`Windows`, or a list of recordings, give
            (items, channels, height, width), each item with the bits of a call of its own.
        normalize: Scales to uint8, with the largest count at 255.
        dtype: Any float, or any integer of 32 or 64 bits; int64 unless given.
        sensor: The width and height. Unless given: that of the Events, or the smallest that holds the arrays.
        out_of_range: Whether an event off the sensor raises InvalidArgument or is dropped.
        t_start: Earlier events are left out.
        t_end: Events from this time on are left out. A range that misses all events gives a warning.
        device: Where to compute. Unless given: the GPU that holds the events, else the default device.
        out: Takes the result.

    >>> ev = ik.events.Events([0, 5, 9], [0, 1, 1], [0, 0, 0], [1, 1, 0], width=2, height=1)
    >>> ik.events.count(ev, dtype="float32")
    array([[[1., 2.]]], dtype=float32)
    """
    return _render(_core.count(normalize, dtype), events, sensor, out_of_range, t_start, t_end, device, out)


def polarity(
    events: Input[ArrayT],
    *,
    normalize: bool = False,
    dtype: DTypeLike | None = None,
    sensor: Sequence[int] | None = None,
    out_of_range: OutOfRange = "error",
    t_start: int | None = None,
    t_end: int | None = None,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """The number of ON events at each pixel in channel 0, and that of OFF events in channel 1.

    The arguments are as in :func:`count`.

    >>> ev = ik.events.Events([0, 5, 9], [0, 1, 1], [0, 0, 0], [1, 1, 0], width=2, height=1)
    >>> ik.events.polarity(ev).tolist()
    [[[1, 1]], [[0, 1]]]
    """
    return _render(
        _core.polarity(normalize, dtype), events, sensor, out_of_range, t_start, t_end, device, out
    )


def voxel_grid(
    events: Input[ArrayT],
    bins: int | None = None,
    *,
    window_us: int | None = None,
    convention: Literal["eventcv", "e2vid", "tonic"] | None = None,
    separate_polarities: bool = False,
    dtype: DTypeLike | None = None,
    sensor: Sequence[int] | None = None,
    out_of_range: OutOfRange = "error",
    t_start: int | None = None,
    t_end: int | None = None,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """A float32 grid with a channel for each bin, oldest first.

    Each event, +1 if ON and -1 if OFF, is spread linearly over two neighbouring bins. The bins span the
    given range, else the edges of the events' window, else the events. The other arguments are as in
    :func:`count`.

    Args:
        bins: Unless given: 9, or 5 for e2vid and 10 for tonic.
        window_us: Covers only this much time before ``t_end`` or the newest event, as eventcv does. For that
            convention it is the span of a window unless given, else 30 ms. The other two ignore it.
        convention: That library's grid, which ignores a window's edges. ``eventcv`` leaves out old events,
            ``e2vid`` spans the oldest to the newest, and ``tonic`` too, but loses the newest.
        separate_polarities: Gives the bins of ON events and then those of OFF events, in which each event
            counts +1.
        dtype: float16 and bfloat16 round the float32 result.
        t_start: The time of the first bin. Earlier events are left out.
        t_end: The time of the last bin. Events from this time on are left out.

    >>> ev = ik.events.Events([0, 25, 100], [0, 0, 0], [0, 0, 0], [1, 1, 0], width=1, height=1)
    >>> ik.events.voxel_grid(ev, bins=3).ravel()
    array([ 1.5,  0.5, -1. ], dtype=float32)
    """
    grid = _core.voxel_grid(bins, window_us, convention, separate_polarities, dtype)
    return _render(grid, events, sensor, out_of_range, t_start, t_end, device, out)


def count_mask(
    events: Input[ArrayT],
    *,
    pct: float = 99,
    white: bool = False,
    sensor: Sequence[int] | None = None,
    out_of_range: OutOfRange = "error",
    t_start: int | None = None,
    t_end: int | None = None,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """Three uint8 channels: the level of ON events, 255 where there is any event, and that of OFF events.

    The other arguments are as in :func:`count`.

    Args:
        pct: The percentile of the non-zero counts at which a level is full.
        white: Inverts the result, for a white background.

    >>> ev = ik.events.Events([0, 5, 9], [0, 1, 1], [0, 0, 0], [1, 1, 0], width=2, height=1)
    >>> ik.events.count_mask(ev).tolist()
    [[[255, 255]], [[255, 255]], [[0, 255]]]
    """
    return _render(_core.count_mask(pct, white), events, sensor, out_of_range, t_start, t_end, device, out)


def stacked_histogram(
    events: Input[ArrayT],
    bins: int = 10,
    *,
    cutoff: int = 10,
    exact: bool = False,
    sensor: Sequence[int] | None = None,
    out_of_range: OutOfRange = "error",
    t_start: int | None = None,
    t_end: int | None = None,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """uint8 counts in equal spans of time: the bins of OFF events, oldest first, then those of ON events.

    The other arguments are as in :func:`voxel_grid`.

    Args:
        cutoff: The largest count.
        exact: Finds an event's bin in integers, not in float32 as RVT does.

    >>> ev = ik.events.Events([0, 5, 9], [0, 1, 1], [0, 0, 0], [1, 1, 0], width=2, height=1)
    >>> ik.events.stacked_histogram(ev, bins=2).tolist()
    [[[0, 0]], [[0, 1]], [[1, 0]], [[0, 1]]]
    """
    histogram = _core.stacked_histogram(bins, cutoff, exact)
    return _render(histogram, events, sensor, out_of_range, t_start, t_end, device, out)


def time_surface(
    events: Input[ArrayT],
    tau_us: int | None = None,
    *,
    dtype: DTypeLike | None = None,
    sensor: Sequence[int] | None = None,
    out_of_range: OutOfRange = "error",
    t_start: int | None = None,
    t_end: int | None = None,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """float32 ``exp(-age / tau)`` of each pixel's newest ON event in channel 0 and OFF event in channel 1.

    A cell without events is 0. The other arguments are as in :func:`count`.

    Args:
        tau_us: Unless given: the span of a window, else 30 ms.
        dtype: float16 and bfloat16 round the float32 result.
        t_end: Ages count back from this time, else from the end of the window, else from the newest event.

    >>> ev = ik.events.Events([0, 5, 9], [0, 1, 1], [0, 0, 0], [1, 1, 0], width=2, height=1)
    >>> ik.events.time_surface(ev, tau_us=9).round(3).ravel()
    array([0.368, 0.641, 0.   , 1.   ], dtype=float32)
    """
    return _render(
        _core.time_surface(tau_us, dtype), events, sensor, out_of_range, t_start, t_end, device, out
    )


def averaged_time_surface(
    events: Input[ArrayT],
    tau_us: int | None = None,
    *,
    dtype: DTypeLike | None = None,
    sensor: Sequence[int] | None = None,
    out_of_range: OutOfRange = "error",
    t_start: int | None = None,
    t_end: int | None = None,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """The mean of ``exp(-age / tau)`` over each pixel's ON events in channel 0 and OFF events in channel 1.

    The arguments are as in :func:`time_surface`.
    """
    return _render(
        _core.averaged_time_surface(tau_us, dtype), events, sensor, out_of_range, t_start, t_end, device, out
    )
