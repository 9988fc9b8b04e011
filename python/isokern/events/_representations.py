"""Tensors of shape (channels, height, width) from events. Each cell is an exact integer sum."""

import os
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from .. import _core
from .._call import call
from ._events import Events

OutOfRange = Literal["error", "drop"]


def _columns(events: Events) -> tuple[Any, Any, Any, Any]:
    if not isinstance(events, Events):
        raise TypeError(f"expected isokern.events.Events, not {type(events).__name__}")
    return events.t, events.x, events.y, events.p


def _dtype_name(dtype: Any) -> str | None:
    if dtype is None:
        return None
    # NumPy does not know PyTorch's dtypes, which print as "torch.float32".
    return str(dtype).removeprefix("torch.") if type(dtype).__module__ == "torch" else np.dtype(dtype).name


def _count(events: Events, out: Any, *options: Any) -> Any:
    return call(
        lambda gpu, arrays: _core.count(gpu, arrays[:4], arrays[4], (events.width, events.height), *options),
        _columns(events),
        out,
    )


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
    return _count(
        events, out, False, bool(normalize), _dtype_name(dtype), out_of_range, t_start, t_end, device
    )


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
    return _count(
        events, out, True, bool(normalize), _dtype_name(dtype), out_of_range, t_start, t_end, device
    )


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
    options = bins, window_us, convention, out_of_range, t_start, t_end, device
    return call(
        lambda gpu, arrays: _core.voxel_grid(
            gpu, arrays[:4], arrays[4], (events.width, events.height), *options
        ),
        _columns(events),
        out,
    )


def write_png(path: str | os.PathLike[str], representation: Any, *, labels: Sequence[str] = ()) -> None:
    """Draws a representation with a labelled panel for each channel, and a colour scale that fits it."""
    call(lambda gpu, arrays: _core.write_png(gpu, arrays[0], path, list(labels)), (representation,))
