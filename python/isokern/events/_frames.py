"""Frames of counts, as tonic cuts them."""

from __future__ import annotations

from collections.abc import Sequence

from .._tracers import untraced
from ..typing import ArrayT, DeviceLike, DTypeLike
from ._batches import Input, batch_fields, expect_microseconds, is_stream
from ._options import optional_sensor
from ._representations import OutOfRange

_frames_call = untraced("frames")


def frames(
    events: Input[ArrayT],
    time_window: float | None = None,
    *,
    event_count: int | None = None,
    n_time_bins: int | None = None,
    n_event_bins: int | None = None,
    overlap: float = 0,
    include_incomplete: bool = False,
    start_time: float | None = None,
    end_time: float | None = None,
    from_edges: bool = False,
    dtype: DTypeLike = "int16",
    sensor: Sequence[int] | None = None,
    out_of_range: OutOfRange = "error",
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """Counts of shape (frames, 2, height, width), with OFF events in channel 0, as tonic's ``ToFrame``.

    Give one of the first four options. Cutting by time needs times that never fall. A batch gives
    (items, frames, 2, height, width), if each item has as many frames. The other arguments are as in
    :func:`count`.

    Args:
        time_window: Each frame's length in microseconds.
        event_count: Each frame's number of events.
        n_time_bins: So many frames of equal length.
        n_event_bins: So many frames of equal numbers of events.
        overlap: What a frame shares with the next: microseconds, events, or for the bins a fraction.
        include_incomplete: With ``time_window`` or ``event_count``: keeps a last frame that is not full.
        start_time: With ``time_window``: in place of the first event's time.
        end_time: With ``time_window``: in place of the last event's time.
        from_edges: Cuts each window from its start to its end, in place of its first and last event. Windows
            of one length then have equally many frames.
        sensor: tonic's ``sensor_size``. If it ends with 1, there is one channel for all events.
        dtype: A count that int16 cannot hold is an error. Any dtype of :func:`count` may be given.

    >>> ev = ik.events.Events([0, 5, 9, 12], [0, 0, 0, 0], [0, 0, 0, 0], [1, 1, 0, 1], width=1, height=1)
    >>> ik.events.frames(ev, event_count=2).reshape(2, 2).tolist()
    [[0, 2], [1, 1]]
    """
    cutting = (
        time_window,
        event_count,
        n_time_bins,
        n_event_bins,
        overlap,
        include_incomplete,
        start_time,
        end_time,
        from_edges,
        sensor is not None and tuple(sensor[2:]) == (1,),
    )
    expect_microseconds(events)
    batch = batch_fields(events, optional_sensor(sensor))
    return _frames_call(batch, not is_stream(events), cutting, dtype, out_of_range, device, out)
