"""Tensors of shape (channels, height, width) from events. Each cell is an exact integer sum."""

import os
from collections.abc import Callable, Sequence
from typing import Any, Literal

from .. import _core
from .._arguments import device_name, dtype_name, integer, optional_integer
from .._call import call
from ._events import Events

OutOfRange = Literal["error", "drop"]


def _selection(
    out_of_range: str, t_start: Any, t_end: Any, device: Any
) -> tuple[str, int | None, int | None, str | None]:
    return (
        str(out_of_range),
        optional_integer("t_start", t_start),
        optional_integer("t_end", t_end),
        device_name(device),
    )


def _render(function: Callable[..., Any], events: Events, out: Any, *options: Any) -> Any:
    if not isinstance(events, Events):
        raise TypeError(f"expected isokern.events.Events, not {type(events).__name__}")
    sensor = events.width, events.height
    columns = events.t, events.x, events.y, events.p
    return call(lambda gpu, arrays: function(gpu, arrays[:4], arrays[4], sensor, *options), columns, out)


def count(
    events: Events,
    *,
    normalize: bool = False,
    dtype: Any = None,
    out_of_range: OutOfRange = "error",
    t_start: int | None = None,
    t_end: int | None = None,
    device: str | None = None,
    out: Any = None,
) -> Any:
    """Events per pixel, in one channel. The result is of the columns' kind, and on their device.

    Args:
        normalize: Scales to uint8, with the largest count at 255.
        dtype: Any 32- or 64-bit type; uint64 unless given.
        out_of_range: Whether an event off the sensor raises InvalidArgument or is dropped.
        t_start: Earlier events are left out.
        t_end: Later events are left out.
        device: Where to compute. Unless given: the GPU that holds the events, else the default device.
        out: Takes the result.

    >>> ev = ik.events.Events([0, 5, 9], [0, 1, 1], [0, 0, 0], [1, 1, 0], width=2, height=1)
    >>> ik.events.count(ev, dtype="float32")
    array([[[1., 2.]]], dtype=float32)
    """
    selection = _selection(out_of_range, t_start, t_end, device)
    return _render(_core.count, events, out, False, bool(normalize), dtype_name(dtype), *selection)


def polarity(
    events: Events,
    *,
    normalize: bool = False,
    dtype: Any = None,
    out_of_range: OutOfRange = "error",
    t_start: int | None = None,
    t_end: int | None = None,
    device: str | None = None,
    out: Any = None,
) -> Any:
    """ON events per pixel in channel 0, and OFF events in channel 1. See :func:`count`.

    >>> ev = ik.events.Events([0, 5, 9], [0, 1, 1], [0, 0, 0], [1, 1, 0], width=2, height=1)
    >>> ik.events.polarity(ev).tolist()
    [[[1, 1]], [[0, 1]]]
    """
    selection = _selection(out_of_range, t_start, t_end, device)
    return _render(_core.count, events, out, True, bool(normalize), dtype_name(dtype), *selection)


def voxel_grid(
    events: Events,
    bins: int | None = None,
    *,
    window_us: int = 30_000,
    convention: Literal["eventcv", "e2vid", "tonic"] = "eventcv",
    out_of_range: OutOfRange = "error",
    t_start: int | None = None,
    t_end: int | None = None,
    device: str | None = None,
    out: Any = None,
) -> Any:
    """A float32 grid with a channel for each bin, oldest first.

    Each event, +1 if ON and -1 if OFF, is spread linearly over two neighbouring bins. The other
    arguments are as in :func:`count`.

    Args:
        bins: Unless given: 9 for eventcv, 5 for e2vid and 10 for tonic.
        window_us: The time before the newest event that the eventcv convention covers.
        convention: ``e2vid`` spans the oldest to the newest event; ``tonic`` too, but loses the newest.
        t_start: Stands in for the oldest event's time, so that parts of a stream share one time axis.
        t_end: Stands in for the newest event's time.

    >>> ev = ik.events.Events([0, 25, 100], [0, 0, 0], [0, 0, 0], [1, 1, 0], width=1, height=1)
    >>> ik.events.voxel_grid(ev, bins=3, convention="e2vid").ravel()
    array([ 1.5,  0.5, -1. ], dtype=float32)
    """
    binning = optional_integer("bins", bins, 32), integer("window_us", window_us), str(convention)
    return _render(_core.voxel_grid, events, out, *binning, *_selection(out_of_range, t_start, t_end, device))


def write_png(path: str | os.PathLike[str], representation: Any, *, labels: Sequence[str] = ()) -> None:
    """Draws a representation with a labelled panel for each channel, and a colour scale that fits it."""
    call(lambda gpu, arrays: _core.write_png(gpu, arrays[0], path, list(labels)), (representation,))
