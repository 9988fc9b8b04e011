"""Filters and augmentations, of one stream or of a whole batch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeVar, cast

import numpy as np
import numpy.typing as npt

from .. import _core
from .._arguments import integer
from .._errors import InvalidArgument
from ..typing import ArrayLike, DeviceLike
from ._batches import Stream, as_stream, batch_fields, expect_microseconds, streams_in
from ._events import Events, Windows, record_names
from ._options import optional_sensor

#: A filter gives what it takes: events, windows, tonic's records, or a list of those.
Filtered = TypeVar("Filtered", bound=Stream | Windows | Sequence[Stream])
ForEachItem = int | Sequence[int] | npt.NDArray[np.integer[Any]]


def _records_like(given: npt.NDArray[np.void], events: Events) -> npt.NDArray[np.void]:
    """In its layout, and with -1 for OFF if it has that."""
    records = events.to_array(given.dtype)
    polarity = record_names(given.dtype)[3]
    if (given[polarity] < 0).any():
        records[polarity] = 2 * records[polarity] - 1
    return records


def _has_records(events: object) -> bool:
    return any(isinstance(stream, np.ndarray) for stream in streams_in(events))


def _apply(
    made: Any,
    events: Filtered,
    sensor: Sequence[int] | None,
    device: DeviceLike | None,
    table: object = None,
) -> Filtered:
    expect_microseconds(events)
    columns, size, rows = made.apply(batch_fields(events, optional_sensor(sensor)), table, device)
    whole = Events._of(columns, size)
    if isinstance(events, Windows):
        return cast("Filtered", Windows(whole, rows, events.span_us, events.edges_us))

    def like(given: Any, result: Events) -> Stream:
        if not isinstance(given, Events):
            return _records_like(given, result)
        result._window = given._window
        return result

    if isinstance(events, (list, tuple)):
        items = zip(events, rows.tolist(), strict=True)
        return cast("Filtered", [like(item, whole[begin:end]) for item, (begin, end) in items])
    return cast("Filtered", like(events, whole))


def _expect_sensor(operation: str, events: object, sensor: object) -> None:
    if sensor is None and _has_records(events):
        raise InvalidArgument(
            f"{operation}: an array does not tell the sensor's size; give sensor=(width, height)"
        )


def _for_each_item(name: str, values: Any) -> list[int]:
    values = values.tolist() if hasattr(values, "tolist") else values
    return [integer(name, value, 32) for value in (values if isinstance(values, Sequence) else [values])]


def denoise(
    events: Filtered,
    filter_time_us: int,
    *,
    sensor: Sequence[int] | None = None,
    device: DeviceLike | None = None,
) -> Filtered:
    """Keeps an event if one of its four neighbours fired less than ``filter_time_us`` before it.

    The result is that of tonic's ``Denoise``. As there, a pixel that has not fired yet counts as having fired
    at time 0.

    Args:
        events: :class:`Events` or a structured array. In :class:`Windows`, or a list of recordings, each item
            is filtered alone. The result is of the same kind, and on the same device.
        sensor: The width and height. Unless given: that of the Events, or the smallest that holds the arrays.
        device: Where to compute. Unless given: the GPU that holds the events, else the default device.

    >>> ev = ik.events.Events([100, 105, 200], [0, 1, 2], [0, 0, 0], [1, 1, 1], width=3, height=1)
    >>> ik.events.denoise(ev, 10).t
    array([105])
    """
    return _apply(_core.denoise(filter_time_us), events, sensor, device)


def refractory(
    events: Filtered, period_us: int, *, sensor: Sequence[int] | None = None, device: DeviceLike | None = None
) -> Filtered:
    """Keeps an event if its pixel last fired, kept or not, more than ``period_us`` before it.

    The result is that of tonic's ``RefractoryPeriod``. As there, a pixel's first event is kept if its time is
    above 0. The other arguments are as in :func:`denoise`.

    >>> ev = ik.events.Events([100, 105, 200], [0, 0, 0], [0, 0, 0], [1, 1, 1], width=1, height=1)
    >>> ik.events.refractory(ev, 10).t
    array([100, 200])
    """
    return _apply(_core.refractory(period_us), events, sensor, device)


def hot_pixels(
    events: Filtered, rate_hz: float, *, sensor: Sequence[int] | None = None, device: DeviceLike | None = None
) -> Filtered:
    """Drops the events of pixels that fire more than once, and more than ``rate_hz`` times a second.

    The rate is taken between the oldest and the newest of all events. The other arguments are as in
    :func:`denoise`.

    >>> ev = ik.events.Events([0, 1, 2, 1_000_000], [0, 0, 0, 1], [0] * 4, [1] * 4, width=2, height=1)
    >>> ik.events.hot_pixels(ev, rate_hz=2).x
    array([1], dtype=uint16)
    """
    return _apply(_core.hot_pixels(rate_hz), events, sensor, device)


def find_hot_pixels(
    events: Stream, rate_hz: float, *, sensor: Sequence[int] | None = None, device: DeviceLike | None = None
) -> npt.NDArray[np.int64]:
    """The pixels that :func:`hot_pixels` drops, as x and y in an array of shape (pixels, 2)."""
    size = optional_sensor(sensor)
    return np.asarray(_core.find_hot_pixels(as_stream(events, size)._fields(size), rate_hz, device))


def drop_pixels(
    events: Filtered,
    pixels: ArrayLike,
    *,
    sensor: Sequence[int] | None = None,
    device: DeviceLike | None = None,
) -> Filtered:
    """Drops the events of ``pixels``, a list of (x, y). The other arguments are as in :func:`denoise`."""
    _expect_sensor("drop_pixels", events, sensor)
    return _apply(_core.drop_pixels(), events, sensor, device, pixels)


def flip(
    events: Filtered,
    axes: str = "x",
    *,
    where: ArrayLike | None = None,
    sensor: Sequence[int] | None = None,
    device: DeviceLike | None = None,
) -> Filtered:
    """Mirrors the events. The other arguments are as in :func:`denoise`.

    Args:
        axes: Any of the letters ``x`` (left and right), ``y`` (top and bottom) and ``p`` (ON and OFF).
        where: For each item of a batch, whether it is flipped. All are, unless given.

    >>> ev = ik.events.Events([0, 5], [0, 1], [0, 0], [1, 0], width=4, height=1)
    >>> ik.events.flip(ev).x
    array([3, 2], dtype=uint16)
    """
    if not isinstance(axes, str) or not set(axes) <= set("xyp"):
        raise InvalidArgument(f"flip: axes must be letters among x, y and p, not {axes!r}")
    _expect_sensor("flip", events, sensor)
    chosen = None if where is None else [bool(value) for value in np.atleast_1d(np.asarray(where))]
    return _apply(_core.flip_events("x" in axes, "y" in axes, "p" in axes, chosen), events, sensor, device)


def crop(
    events: Filtered,
    left: ForEachItem,
    top: ForEachItem,
    width: int,
    height: int,
    *,
    sensor: Sequence[int] | None = None,
    device: DeviceLike | None = None,
) -> Filtered:
    """The events in a box within the sensor. The box becomes their sensor.

    ``left`` and ``top`` may have a value for each item of a batch. The other arguments are as in
    :func:`denoise`.

    >>> ev = ik.events.Events([0, 5], [0, 3], [0, 0], [1, 0], width=4, height=1)
    >>> ik.events.crop(ev, 2, 0, 2, 1).x
    array([1], dtype=uint16)
    """
    _expect_sensor("crop", events, sensor)
    size = integer("width", width), integer("height", height)
    return _apply(
        _core.crop(size, _for_each_item("left", left), _for_each_item("top", top)), events, sensor, device
    )


def downsample(
    events: Filtered,
    factor: int | None = None,
    *,
    size: Sequence[int] | None = None,
    sensor: Sequence[int] | None = None,
    device: DeviceLike | None = None,
) -> Filtered:
    """Moves the events to a coarser sensor, and drops none. The other arguments are as in :func:`denoise`.

    Args:
        factor: Coordinates are divided by it and rounded down. The sensor's sides are rounded up.
        size: In place of ``factor``, the new width and height.

    >>> ev = ik.events.Events([0, 5], [1, 4], [0, 0], [1, 0], width=5, height=1)
    >>> ik.events.downsample(ev, 2)
    <2 events of a 3x1 sensor, on cpu>
    """
    if (factor is None) == (size is None):
        raise InvalidArgument("downsample: give one of factor and size")
    target = optional_sensor(size)
    if target is None:
        return _apply(_core.downsample_by(factor), events, sensor, device)
    _expect_sensor("downsample", events, sensor)
    return _apply(_core.downsample_to(target), events, sensor, device)


def remap(
    events: Filtered, table: ArrayLike, *, size: Sequence[int] | None = None, device: DeviceLike | None = None
) -> Filtered:
    """Moves each event to the pixel that a table names, as in a rectification.

    Args:
        table: Of shape (height, width, 2), as DSEC's ``rectify_map``: each pixel's new x and y. They are
            rounded to the nearest, halves to even. Events that go off the sensor, or to NaN, are dropped.
        size: The new sensor's width and height, which are the old one's unless given.

    >>> ev = ik.events.Events([0, 5], [0, 1], [0, 0], [1, 0], width=2, height=1)
    >>> ik.events.remap(ev, [[[0.8, 0.0], [7.0, 0.0]]]).x
    array([1], dtype=uint16)
    """
    shape = np.shape(cast("npt.ArrayLike", table))
    sensor = shape[1::-1] if _has_records(events) and len(shape) == 3 else None
    return _apply(_core.remap(optional_sensor(size)), events, sensor, device, table)


def jitter(
    events: Filtered,
    pixels: float = 0,
    us: float = 0,
    *,
    seed: int,
    start: int = 0,
    sensor: Sequence[int] | None = None,
    device: DeviceLike | None = None,
) -> Filtered:
    """Moves x, y and t by independent normal numbers, which are cut at four deviations and rounded.

    Events that leave the sensor or their window are dropped. The rest keep their order, so after a move in
    time they may need :meth:`Events.sorted`. The other arguments are as in :func:`denoise`.

    Args:
        pixels: The standard deviation of x and of y.
        us: That of t.
        seed: An event's random numbers depend on this, on its time, and on its row in its item.
        start: The first event's row, for a stream that comes in chunks.
    """
    _expect_sensor("jitter", events, sensor)
    return _apply(_core.jitter(pixels, us, seed, start), events, sensor, device)


def drop(
    events: Filtered,
    probability: float,
    *,
    seed: int,
    start: int = 0,
    sensor: Sequence[int] | None = None,
    device: DeviceLike | None = None,
) -> Filtered:
    """Drops each event with this probability. The other arguments are as in :func:`jitter`."""
    return _apply(_core.drop_events(probability, seed, start), events, sensor, device)
